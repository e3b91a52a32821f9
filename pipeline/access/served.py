"""Which records may be served at all, to anyone. No other text may leave the machine."""

from collections.abc import Callable

from ...schemas.record import Record, record_id
from ...schemas.settings import Settings
from ..files.globs import glob_matcher
from .nodes import matches
from .policy import every_access


def served_to_anyone(settings: Settings) -> Callable[[Record], bool]:
    """Make the test for a record that is not excluded, and that some caller may see.

    The record need not be indexed. Raises PolicyError if the policy cannot be read.
    """
    filters = {access.node([""]) for access in every_access(settings)}

    def is_served(record: Record) -> bool:
        if (source := settings.sources.get(record.source)) is None:
            return False
        names = {record.path: record.id}
        if target := record.detail.get("target"):
            names[target] = record_id(source.name, target) + "".join(record.id.partition("#")[1:])
        if source.path and any(map(glob_matcher(*source.exclude), names)):
            return False
        return any(
            all(matches(node, source.name, record.kind, *name) for name in names.items())
            for node in filters
        )

    return is_served
