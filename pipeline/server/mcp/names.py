"""From what a model calls a record to its id or its file, or else to what it should send."""

from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from ....analyzers.folding import name_key
from ....schemas.errors import (
    AmbiguousError,
    DeniedError,
    IndexUnavailableError,
    NotFoundError,
    UsageError,
)
from ....schemas.settings import Settings
from ..identity import BoundCatalog

_SUGGESTED, _SEARCHED = 3, 10
_LEAST_LIKENESS = 0.7
_NAME_CHARS = 200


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
    nearest = nearest_ids(catalog, name)
    return NotFoundError(f"There is no such record. {nearest}") if nearest else error


def nearest_ids(catalog: BoundCatalog, name: str) -> str:
    """Return a sentence that lists the records with a name much like this one, or else nothing.

    A record that only mentions the name is left out: it would pass for the page that was wanted.
    """
    words = _bare(name.rpartition(":")[2].strip("[]"))[:_NAME_CHARS]
    with suppress(UsageError, IndexUnavailableError, DeniedError):
        hits = catalog.search(words.replace("-", " "), _SEARCHED, log=False).hits
        ids = [h.id for h in hits if _is_like(words, h.title) or _is_like(words, _bare(h.path))]
        if ids:
            return f"The nearest ids: {'; '.join(ids[:_SUGGESTED])}."
    return ""


def _bare(path: str) -> str:
    return PurePosixPath(path).name.removesuffix(".md")


def _is_like(asked: str, name: str) -> bool:
    asked, name = name_key(asked), name_key(name[:_NAME_CHARS])
    return asked in name or SequenceMatcher(None, asked, name).ratio() >= _LEAST_LIKENESS


def location_of(catalog: BoundCatalog, settings: Settings, name: str) -> str:
    """Return where a page is, or a folder of a source. Any other name is taken to be a path."""
    with suppress(IndexUnavailableError):
        if id := id_of(catalog, name):
            source, _, inner = id.partition(":")
        else:
            source, inner = _folder(catalog, name.rpartition(":")[2].strip("/"))
        if source and (path := settings.sources[source].path):
            root = settings.resolve(path)
            return str(root if root.is_file() else root / inner)
    return name


def _folder(catalog: BoundCatalog, name: str) -> tuple[str, str]:
    """Return the source and the path of the folder with this path, or of the one that ends so."""
    if not name:
        return "", ""
    if hits := catalog.list(1, kind="page", path=f"/{name}/**").hits:
        return hits[0].source, name
    deeper = catalog.list(1, kind="page", path=f"**/{name}/**")
    for hit in deeper.hits:
        above, found, _ = hit.path.partition(f"/{name}/")
        inside = catalog.list(1, kind="page", source=hit.source, path=f"/{above}/{name}/**")
        if found and inside.total == deeper.total:
            return hit.source, f"{above}/{name}"
    return "", ""
