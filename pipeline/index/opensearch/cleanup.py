"""Deleting what no reader can need any more.

Everything here goes by numbers that were given out before the writer last wrote the pointer. So a
writer that stalls and wakes up cannot delete its successor's work.
"""

import secrets

from .client import WRITE_PATIENCE_S, Cluster, Json, TemporaryError
from .lease import Lease
from .mapping import ENTRY_PART, FILE_VERSION, PART
from .pointer import GRACE_S, Pointer, cluster_time, index_numbers


def new_index_name(cluster: Cluster, number: int) -> str:
    """Return a name for an index of records that no earlier one had."""
    return f"{cluster.settings.name}.records-{number}-{secrets.token_hex(4)}"


def remove_leftovers(cluster: Cluster, lease: Lease) -> None:
    """Delete unpublished work, and what was replaced more than `GRACE_S` ago."""
    cutoff = cluster_time(cluster) - GRACE_S

    def give_up_old_states(pointer: Pointer) -> None:
        due = (
            [each.by for each in pointer.state.retired if each.at <= cutoff]
            if pointer.state
            else []
        )
        pointer.oldest_whole_state = max([pointer.oldest_whole_state, *due])

    # First, so that a slow reader can tell that its state is no longer whole.
    pointer = lease.update(give_up_old_states)
    state, oldest, last = pointer.state, pointer.oldest_whole_state, pointer.next - 1
    retired = state.retired if state else []
    waiting = [each for each in retired if each.by > oldest]
    needed = {state and state.index_name, *(each.index_name for each in waiting)}
    indexes = index_numbers(cluster)
    for index, number in indexes.items():
        if index not in needed and number <= last:
            cluster.request("DELETE", f"/{index}", allow=[404], patience_s=WRITE_PATIENCE_S)
    if not state:
        return
    versions = [v for each in retired if each.by <= oldest for v in each.records + each.entries]
    parts = [
        n
        for n in (*state.unpublished_parts, *range(state.number + 1, last + 1))
        if n > pointer.cleaned_up_to
    ]
    if (versions or parts) and state.index_name in indexes:
        sets = {FILE_VERSION: versions, PART: parts, ENTRY_PART: parts}
        any_set = [{"terms": {name: values}} for name, values in sets.items()]
        _delete(cluster, state.index_name, {"bool": {"should": any_set}})

    def forget(pointer: Pointer) -> None:
        pointer.state, pointer.cleaned_up_to = state._replace(retired=waiting), last

    if parts or waiting != retired:
        lease.update(forget)


def refresh(cluster: Cluster, index: str) -> None:
    """Make all that was written searchable, on every copy of every shard that is up."""

    def check(reply: Json) -> None:
        if reply["_shards"]["failed"]:
            raise TemporaryError("a shard was not refreshed")

    cluster.request("POST", f"/{index}/_refresh", patience_s=WRITE_PATIENCE_S, check=check)


def _delete(cluster: Cluster, index: str, query: Json) -> None:
    """Delete the matches, and see that they are gone before any filter stops hiding them."""

    def check(reply: Json) -> None:
        if reply["hits"]["hits"]:
            raise TemporaryError("replaced records are still there")

    refresh(cluster, index)
    path = f"/{index}/_delete_by_query?conflicts=proceed&scroll_size=5000"
    cluster.request("POST", path, {"query": query}, patience_s=WRITE_PATIENCE_S)
    refresh(cluster, index)
    path = f"/{index}/_search?allow_partial_search_results=false"
    cluster.request("POST", path, {"query": query, "size": 1}, check=check)
