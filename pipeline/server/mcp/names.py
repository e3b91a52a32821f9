"""From what a model calls a record to its id or its file, or else to what it should send."""

from contextlib import suppress
from pathlib import PurePosixPath

from ....schemas.errors import (
    AmbiguousError,
    DeniedError,
    IndexUnavailableError,
    NotFoundError,
    UsageError,
)
from ....schemas.settings import Settings
from ..identity import BoundCatalog

_SUGGESTED = 3


def id_of(catalog: BoundCatalog, name: str) -> str | None:
    """Return the id that a name means, if the caller may see one. Raises AmbiguousError."""
    try:
        return catalog.links(name, neighbors=False).id  # `show` would be logged as a read
    except AmbiguousError:
        raise
    except (NotFoundError, DeniedError):
        return None


def with_suggestions(catalog: BoundCatalog, name: str, error: NotFoundError) -> NotFoundError:
    """If no record has the name, return an error that gives the ids of the likeliest ones."""
    if isinstance(error, AmbiguousError) or id_of(catalog, name.partition("#")[0]):
        return error  # which lists the choices, or the record's sections
    with suppress(UsageError):
        words = PurePosixPath(name.rpartition(":")[2].strip("[]")).name.removesuffix(".md")
        found = catalog.search(words.replace("-", " "), _SUGGESTED, log=False)
        if found.hits and not found.weak:
            ids = "; ".join(hit.id for hit in found.hits)
            return NotFoundError(f"There is no such record. The nearest ids: {ids}.")
    return error


def location_of(catalog: BoundCatalog, settings: Settings, name: str) -> str:
    """Return where a page is, or a folder of a source. Any other name is taken to be a path."""
    with suppress(IndexUnavailableError):
        if id := id_of(catalog, name):
            source, _, inner = id.partition(":")
        else:
            inner = name.rpartition(":")[2].strip("/")
            hits = catalog.list(1, kind="page", path=f"/{inner}/**").hits if inner else []
            source = hits[0].source if hits else ""
        if source and (path := settings.sources[source].path):
            root = settings.resolve(path)
            return str(root if root.is_file() else root / inner)
    return name
