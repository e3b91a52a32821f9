"""The cluster's copy of the approvals, so that every machine holds the same tools."""

from functools import lru_cache

from ....schemas.record import content_hash
from .client import WRITE_PATIENCE_S, Cluster, Json
from .pointer import control_index, write_alias


class ClusterApprovals:
    """The bytes of mulu.lock, as one document of the control index."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def read(self) -> bytes | None:
        """Return the copy, if there is one. It is fetched only when it has changed."""
        digest = _get(self._cluster, "digest").get("digest")
        return _content(self._cluster, digest) if digest else None

    def write(self, content: bytes) -> None:
        """Replace the copy. The caller holds the writer's lease."""
        path = f"/{write_alias(control_index(self._cluster))}/_doc/approvals?require_alias=true"
        document = {"digest": content_hash(content), "approvals": content.decode()}
        self._cluster.request("PUT", path, document, patience_s=WRITE_PATIENCE_S)


@lru_cache(maxsize=2)
def _content(cluster: Cluster, digest: str) -> bytes:
    return str(_get(cluster, "approvals").get("approvals", "")).encode()


def _get(cluster: Cluster, key: str) -> Json:
    path = f"/{control_index(cluster)}/_doc/approvals?_source_includes={key}"
    source: Json = cluster.request("GET", path, allow=[404]).get("_source", {})
    return source
