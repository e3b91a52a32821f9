"""Opening the engine that the settings name. Each one is imported only when it is used."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ...schemas.settings import EngineSettings, Settings
from ..files.checksums import read_checksummed

# A lookup needs nothing of a store, and a sync with no change nothing of a reader.
if TYPE_CHECKING:
    from ...schemas.runs import Problem
    from .engine import IndexReader
    from .store import Store

# In the state folder, if the last sync wrote to a cluster. See `handover`.
_LAST_ENGINE = "engine.json"


def open_reader(settings: Settings, cached_reader: "IndexReader | None" = None) -> "IndexReader":
    """Return `cached_reader` if it is still current, or else open the latest published state.

    Raises IndexUnavailableError if there is none, or it is damaged or of another format.
    """
    if settings.engine:
        from .opensearch.client import connect
        from .opensearch.reader import open_cluster_reader

        return open_cluster_reader(connect(settings.engine, settings.folder), cached_reader)
    from .tantivy.reader import TantivyReader, current_reader

    return current_reader(
        settings.state, cached_reader if isinstance(cached_reader, TantivyReader) else None
    )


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


def erase_local_index(settings: Settings) -> "list[Problem]":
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
