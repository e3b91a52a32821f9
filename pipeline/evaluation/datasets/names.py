"""The ways in which a person, or another system, names a record."""

import posixpath
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from ....schemas.errors import InputError
from ....schemas.record import Record
from ....schemas.settings import Settings


class Names:
    """Finds a record by its id, its path from the source or from mulu.toml, or its name."""

    def __init__(self, records: Iterable[Record], settings: Settings) -> None:
        self.ids: set[str] = set()
        self._meanings: dict[str, set[str]] = {}
        for record in records:
            self.ids.add(record.id)
            source = settings.sources.get(record.source)
            root = source.path if source and source.path else ""
            absolute = settings.resolve(root) / record.path
            spellings = [record.path, posixpath.join(root, record.path), str(absolute)]
            if record.kind == "page":
                spellings += [posixpath.splitext(path)[0] for path in spellings]
            else:
                spellings += [record.title, f"{record.path}#{record.title}"]
            for spelling in (record.id, *spellings):
                self._meanings.setdefault(_tidy(spelling), set()).add(record.id)

    def knows(self, name: str) -> bool:
        """Tell whether a name stands for at least one record."""
        return _tidy(name) in self._meanings

    def find(self, name: str) -> str | None:
        """Return the id that a name stands for. Raises InputError if it fits several."""
        if name in self.ids:
            return name
        meanings = sorted(self._meanings.get(_tidy(name), ()))
        if len(meanings) > 1:
            raise InputError(f"`{name}` may be `{meanings[0]}` or `{meanings[1]}`; give the id")
        return meanings[0] if meanings else None

    def require(self, name: str, suggest: bool = True) -> str:
        """Like `find`, but an unknown name is an error, which may suggest the nearest one."""
        if found := self.find(name):
            return found
        close = get_close_matches(_tidy(name), self._meanings, n=1, cutoff=0.8) if suggest else []
        hint = f" (did you mean `{close[0]}`?)" if close else ""
        raise InputError(
            f"`{name.strip()}` is not in the index{hint}; correct it or run `mulu sync`"
        )


def _tidy(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name).strip().replace("\\", "/"))
