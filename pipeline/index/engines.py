"""Opening the engine that the settings name. Each one is imported only when it is used."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ...schemas.runs import Problem
from ...schemas.settings import EngineSettings, Settings
from ..files.checksums import read_checksummed

if TYPE_CHECKING:
    from .store import Store

# In the state folder, if the last sync wrote to a cluster. See `handover`.
_LAST_ENGINE = "engine.json"


def open_store(settings: Settings) -> "Store":
    """Return the store that the settings name, with a handover if they named another before."""
    note, last = settings.state / _LAST_ENGINE, None
    with suppress(OSError, ValueError, TypeError):
        last = EngineSettings(**read_checksummed(note))
    store = _store_of(settings, settings.engine)
    if last == settings.engine:
        return store
    from .handover import Handover

    return Handover(lambda: _store_of(settings, last), store, settings.engine, note)


def erase_local_index(settings: Settings) -> list[Problem]:
    """Delete the local index that a move to a cluster left, and name what cannot be deleted.

    Only for a writer that holds the lock, and has published to the cluster.
    """
    from .tantivy import generations

    if generations.generation_folders(settings.state):
        generations.publish_nothing(settings.state)
    return _store_of(settings, None).remove_leftovers(with_parts=True)


def _store_of(settings: Settings, engine: EngineSettings | None) -> "Store":
    """Return the store in a cluster, or with None the one in the state folder."""
    if engine:
        from .opensearch.client import connect
        from .opensearch.store import ClusterStore

        return ClusterStore(connect(engine, settings.folder), settings.state)
    from .tantivy.store import TantivyStore

    return TantivyStore(settings.state)
