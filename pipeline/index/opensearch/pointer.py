"""The one document that says what readers see, and who may write.

Documents never change. Each belongs to a numbered part, and a published state names the parts and
the versions of files that count. So one conditional write of the pointer publishes a whole sync.
The lease is in the same document, so a writer that has lost it cannot publish.

The pointer has the format of the state that it names. So an earlier release goes on searching while
a migration runs or after one is killed, and is told to upgrade once the new state is published.
"""

import json
import re
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....schemas.errors import IndexMissingError, IndexUnavailableError
from ....schemas.settings import IndexAnalysis
from ..store import OlderFormat
from ..summary import GroupTotals, IndexSummary
from .client import WRITE_PATIENCE_S, Cluster, Json

FORMAT = 3
_FIRST_FORMAT = 2
# What a sync replaces stays this long, for the readers that are still using it.
GRACE_S = 300.0
# Past these, the filter of live records slows every search, so the index is written afresh.
_MAX_RETIRED_FILES = 10_000
_MAX_UNPUBLISHED_PARTS = 1_000


class Retired(NamedTuple):
    """What one published state replaced."""

    # That state's number, and the cluster's time when it was published.
    by: int
    at: float
    # The `FILE_VERSION`s of records and of entries, or else a whole index.
    records: list[str]
    entries: list[str]
    index_name: str | None = None


class State(NamedTuple):
    """One published state of the index."""

    index_name: str
    fingerprint: str
    # The highest part that counts. No two states have the same one, so it numbers them too.
    number: int
    # Lower parts that were never published.
    unpublished_parts: list[int]
    retired: list[Retired]
    # The number of entries in the file table.
    entries: int
    run: int
    analysis: Json
    groups: list[Any]
    unconfirmed: dict[str, list[str]]
    size_bytes: int
    format: int = FORMAT

    @property
    def older(self) -> OlderFormat | None:
        """Its format, if that is an earlier one."""
        if self.format == FORMAT:
            return None
        from ..older.upgrade import OLDER_FORMATS

        return OLDER_FORMATS[self.format]

    @property
    def token(self) -> str:
        """A name that no other state has, in this cluster or another."""
        return f"{self.index_name}/{self.number}"

    @property
    def summary(self) -> IndexSummary:
        """What the rest of mulu may know of it."""
        retired = sum(len(each.records) for each in self.retired)
        return IndexSummary(
            self.run,
            IndexAnalysis(**self.analysis),
            list(map(GroupTotals._make, self.groups)),
            self.unconfirmed,
            self.size_bytes,
            needs_compaction=retired > _MAX_RETIRED_FILES
            or len(self.unpublished_parts) > _MAX_UNPUBLISHED_PARTS,
            shared_as=self.token,
        )


@dataclass
class Pointer:
    """The pointer as it was read."""

    state: State | None = None
    # The next number for a part or an index.
    next: int = 1
    # States numbered below this may have lost documents.
    oldest_whole_state: int = 0
    # Parts up to this one have been published or deleted.
    cleaned_up_to: int = 0
    # The holder's `owner` token, its `place`, and the cluster's time when it `expires`.
    lease: Json = field(default_factory=dict)
    # The query string that makes a write conditional on nobody else having written.
    condition: str = "op_type=create"


def control_index(cluster: Cluster) -> str:
    """Return the name of the index that holds the pointer and the ledger."""
    return f"{cluster.settings.name}.control"


def write_alias(index: str) -> str:
    """Return the alias to write through. A late write to a deleted index would create it again."""
    return f"{index}.write"


def index_numbers(cluster: Cluster) -> dict[str, int]:
    """Return the number of each index of records that this catalog has in the cluster."""
    start = f"{cluster.settings.name}.records-"
    ours = re.compile(re.escape(start) + r"(\d+)-[0-9a-f]{8}")
    listed = cluster.request("GET", f"/{start}*/_alias")
    return {name: int(match[1]) for name in listed if (match := ours.fullmatch(name))}


def create_index(cluster: Cluster, index: str, definition: Json) -> None:
    """Create an index with its write alias, unless it is there."""
    body = {**definition, "aliases": {write_alias(index): {}}}
    reply = cluster.request("PUT", f"/{index}", body, allow=[400], patience_s=WRITE_PATIENCE_S)
    if "error" in reply and "resource_already_exists" not in json.dumps(reply["error"]):
        raise cluster.failure(400, reply["error"])


def create_control_index(cluster: Cluster) -> None:
    """Create the index for the pointer and the ledger."""
    settings = {"number_of_shards": 1, "number_of_replicas": cluster.settings.replicas}
    properties = {"run": {"type": "long"}, "ended": {"type": "boolean"}, "now": {"type": "date"}}
    mappings = {"dynamic": False, "properties": properties}
    create_index(cluster, control_index(cluster), {"settings": settings, "mappings": mappings})


def read_pointer(cluster: Cluster) -> Pointer:
    """Return the pointer, which is blank if there is none."""
    reply = _get(cluster, "")
    if not reply.get("found"):
        return Pointer()
    stored = reply["_source"]
    if not _FIRST_FORMAT <= stored["format"] <= FORMAT:
        raise IndexUnavailableError(f"A newer mulu wrote the index in {cluster}. Upgrade mulu.")
    state = None
    if stored["state"]:
        values = unpack(stored["state"])
        values["retired"] = list(map(Retired._make, values["retired"]))
        state = State(unpublished_parts=values.pop("void"), format=stored["format"], **values)
    condition = f"if_seq_no={reply['_seq_no']}&if_primary_term={reply['_primary_term']}"
    counters = stored["next"], stored["floor"], stored["swept"]
    return Pointer(state, *counters, stored["lease"], condition)


def current_token(cluster: Cluster) -> str | None:
    """Return the token of the published state, without fetching the state."""
    token: str | None = _get(cluster, "?_source_includes=token").get("_source", {}).get("token")
    return token


def write_pointer(cluster: Cluster, pointer: Pointer) -> bool:
    """Write the pointer if it is still as it was read, and tell whether it was."""
    state = pointer.state
    values = state._asdict() if state else {"unpublished_parts": [], "format": FORMAT}
    values["void"] = values.pop("unpublished_parts")
    stored = {
        "format": values.pop("format"),
        "token": state and state.token,
        "state": state and pack(values),
        "next": pointer.next,
        "floor": pointer.oldest_whole_state,
        "swept": pointer.cleaned_up_to,
        "lease": pointer.lease,
    }
    path = f"/{write_alias(control_index(cluster))}/_doc/pointer?require_alias=true"
    reply = cluster.request(
        "PUT", f"{path}&{pointer.condition}", stored, allow=[409], patience_s=WRITE_PATIENCE_S
    )
    return "error" not in reply


def cluster_time(cluster: Cluster) -> float:
    """Return the cluster's time in seconds, so that no machine's own clock matters."""
    clock = {"date_range": {"field": "now", "ranges": [{"to": "now"}]}}
    path = f"/{control_index(cluster)}/_search?allow_partial_search_results=false"
    reply = cluster.request("POST", path, {"size": 0, "aggs": {"clock": clock}})
    return float(reply["aggregations"]["clock"]["buckets"][0]["to"]) / 1000


def missing(cluster: Cluster) -> IndexMissingError:
    """Return the error for a cluster in which nothing is published."""
    name = cluster.settings.name
    return IndexMissingError(f"There is no index `{name}` in {cluster}. Run `mulu sync`.")


def pack(value: Any) -> str:
    """Return any JSON value as short text with a checksum."""
    return b64encode(zlib.compress(json.dumps(value).encode(), 1)).decode()


def unpack(text: str) -> Any:
    """Read what `pack` wrote."""
    return json.loads(zlib.decompress(b64decode(text)))


def _get(cluster: Cluster, options: str) -> Json:
    return cluster.request("GET", f"/{control_index(cluster)}/_doc/pointer{options}", allow=[404])
