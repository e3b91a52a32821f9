"""The engine's own copy of the approvals, if it is one that several machines share."""

from typing import TYPE_CHECKING

from ...schemas.settings import Settings

if TYPE_CHECKING:
    from .opensearch.approvals import ClusterApprovals


def shared_approvals(settings: Settings) -> "ClusterApprovals | None":
    """Return the cluster's copy, or None if the index is in the state folder."""
    if not settings.engine:
        return None
    from .opensearch.approvals import ClusterApprovals
    from .opensearch.client import connect

    return ClusterApprovals(connect(settings.engine, settings.folder))
