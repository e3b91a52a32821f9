"""What an experiment runs on: an index, and queries whose answers are known."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from ....schemas.errors import InputError, UsageError
from ...catalog import Catalog
from ...config.loading import load_settings
from ...files.decoding import decode
from ...search.parameters import Parameters
from ...search.searcher import Searcher
from .names import Names


@dataclass(frozen=True)
class Query:
    """A query and its right answers."""

    id: str
    text: str
    # The grade of each right answer, by label.
    relevant: dict[str, int]
    kind: str | None = None
    caller: str | None = None
    purpose: str | None = None
    # Texts of which a reply should show one. With none, and no record, nothing should be found.
    answers: tuple[str, ...] = ()


@dataclass
class Dataset:
    """An index that is ready to search, and the queries to ask of it."""

    catalog: Catalog
    queries: list[Query]
    # The label that judgments and run files use for each record id.
    labels: dict[str, str]
    # Only for a person's own index, whose labels are its record ids.
    names: Names | None = None
    warnings: list[str] = field(default_factory=list)
    # Whether copies and translations fold into one hit. A public set judges each document alone.
    collapse: bool = False
    # The ranking constants to measure.
    parameters: Parameters = field(default_factory=Parameters)
    _latest: Searcher | None = None

    def searcher(self, query: Query) -> Searcher:
        """Open the index as the query's caller sees it."""
        settings = load_settings(self.catalog.folder)
        self._latest = Searcher.open(
            settings, query.caller, query.purpose, self._latest, self.parameters
        )
        return self._latest


def shuffle_key(seed: object, name: str) -> bytes:
    """Return a sort key for a seeded order, the same on any machine and in any list."""
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()


def read_text(path: Path) -> str:
    """Read a text file in any encoding. Raises UsageError, naming it, if that fails."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except InputError:
        raise UsageError(f"{path} is not readable text. Save it as UTF-8 text or CSV.") from None
