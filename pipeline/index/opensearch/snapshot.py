"""Requests that see one published state: all of it and nothing else, or an error."""

import secrets
import time
from base64 import b64decode
from collections.abc import Iterator, Sequence

from ....schemas.errors import IndexDamagedError, IndexUnavailableError
from ....schemas.record import Record
from ..stored_record import unpack_record
from .client import Cluster, Json, NoSuchIndexError, TemporaryError, to_line
from .mapping import ENTRY_PART, FILE_VERSION, KEY, PART
from .pointer import GRACE_S, State, read_pointer

# The most hits that a cluster gives for one search.
MAX_HITS = 10_000
_HITS_WITH_BYTES = 1_000


def multi_search(cluster: Cluster, header: Json, bodies: Sequence[Json]) -> list[Json]:
    """Send searches in one round trip. A missing shard is an error, never a shorter answer."""

    def check(reply: Json) -> None:
        for response in reply["responses"]:
            if "error" in response:
                raise cluster.failure(response.get("status", 500), response["error"])
            shards = response["_shards"]
            if shards["successful"] < shards["total"] or response["timed_out"]:
                raise TemporaryError(f"{shards['successful']} of {shards['total']} shards answered")

    head = to_line({**header, "allow_partial_search_results": False})
    content = b"".join(head + to_line(body) for body in bodies)
    path = f"/{header['index']}/_msearch"
    return list(cluster.request("POST", path, content, check=check)["responses"]) if bodies else []


def loading(stored: str | None) -> Json:
    """Return the options that have each hit carry one stored field, or none."""
    return {"stored_fields": [stored] if stored else "_none_", "track_total_hits": False}


def stored_bytes(hit: Json, name: str) -> bytes:
    """Return a stored field of a hit."""
    return b64decode(hit["fields"][name][0])


class Snapshot:
    """One state of the index. Threads may share it, and it can be pickled."""

    def __init__(self, cluster: Cluster, state: State) -> None:
        """The state must be the published one, or a draft of the caller's."""
        self.cluster, self.state = cluster, state
        # When the state was last known to be the published one.
        self.current_at = time.time()
        # The same copies of the shards answer each request, so that pages of hits fit together.
        self._header = {"index": state.index_name, "preference": secrets.token_hex(4)}
        self.retired = [version for each in state.retired for version in each.records]
        self._live_records = self._live(PART, self.retired)

    def _live(self, part: str, retired: list[str]) -> Json:
        hidden = {part: self.state.unpublished_parts, FILE_VERSION: retired}
        return {
            "filter": {"range": {part: {"lte": self.state.number}}},
            "must_not": [{"terms": {name: values}} for name, values in hidden.items() if values],
        }

    def unpack_record(self, packed: bytes) -> Record:
        """Read a stored record, in this state's format. Raises ValueError if it is damaged."""
        older = self.state.older
        return older.unpack_record(packed) if older else unpack_record(packed)

    def records(self, query: Json) -> Json:
        """Narrow a query to this state's records."""
        return {"bool": {"must": query, **self._live_records}}

    def entries(self, query: Json) -> Json:
        """Narrow a query to this state's entries of the file table."""
        retired = [version for each in self.state.retired for version in each.entries]
        return {"bool": {"must": query, **self._live(ENTRY_PART, retired)}}

    def ask(self, bodies: Sequence[Json], scored: bool = False) -> list[Json]:
        """Send searches in one round trip. `scored` has all shards use the same statistics."""
        header = self._header | ({"search_type": "dfs_query_then_fetch"} if scored else {})
        try:
            responses = multi_search(self.cluster, header, bodies)
        except NoSuchIndexError:
            self._check_still_whole()
            raise IndexDamagedError(self.state.index_name, "is missing from the cluster") from None
        # Nothing of a state is deleted until `GRACE_S` after the next one is published.
        if abs(time.time() - self.current_at) > GRACE_S / 2:
            self._check_still_whole()
        return responses

    def _check_still_whole(self) -> None:
        asked_at, pointer = time.time(), read_pointer(self.cluster)
        if pointer.oldest_whole_state > self.state.number:
            raise IndexUnavailableError(
                "A sync replaced the index while this command was reading it. Run it again."
            )
        if pointer.state and pointer.state.token == self.state.token:
            self.current_at = asked_at

    def scan(self, query: Json, stored: str | None = None, **options: object) -> Iterator[Json]:
        """Yield every hit in the order of its key, which is the hit's first `sort` value."""
        size = _HITS_WITH_BYTES if stored else MAX_HITS
        body = {"query": query, "size": size, "sort": [KEY], **loading(stored), **options}
        while True:
            hits = self.ask([body])[0]["hits"]["hits"]
            yield from hits
            if len(hits) < size:
                return
            body["search_after"] = hits[-1]["sort"]

    def count(self, queries: Sequence[Json]) -> list[int]:
        """Count each query's matches, with a search for each."""
        bodies = [{"query": query, "size": 0, "track_total_hits": True} for query in queries]
        return [response["hits"]["total"]["value"] for response in self.ask(bodies)]
