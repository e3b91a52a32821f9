"""The lexicon: tables in the user's cache, each compiled when it is first needed.

All but one take a fraction of a second. The English table takes seconds, so a newcomer does not
wait for it: its rows are worked out word by word until a large sync or a busy process compiles it.
"""

import os
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from mmap import ACCESS_READ, mmap
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from ...data import cache_folder, read_bytes
from ...schemas.quick_classes import NamedTuple
from ..garbage import collector_paused
from .table import DamagedTableError, Table, pack
from .word_lists import STOP_WORDS, cedict_path, jieba_path

if TYPE_CHECKING:
    from .to_chinese import EntryFinder

# Raise this when `build` would give other lines.
_LEXICON_VERSION = 5
# The functions of `build` whose tables are all that a compiled lexicon reads.
_TABLES = ("frequencies", "terms", "senses", "sounds", "english")
# A process that has worked out this many English words is likely to need many more.
_WORDS_BEFORE_COMPILING = 40
# An index of this many records takes long enough to build that the lexicon is not the whole wait.
_RECORDS_BEFORE_COMPILING = 1_000
CEDICT = "cc-cedict"
# Up to this trust, an equivalent of CC-CEDICT's is a rare sense or one word of a longer gloss.
FAR_FETCHED = 0.55
# jieba's tags for pronouns, conjunctions, particles, prepositions, numerals, adverbs, set phrases,
# and words of place and time. It gives them to some rarer technical terms too.
_FUNCTION_TAGS = tuple("rcupmdlft")
_FUNCTION_WORDS_FROM = 1_200

_T = TypeVar("_T")
_lock = threading.RLock()
_open_tables: dict[str, Table] = {}
# A text's frequency as a word of jieba's: 0 if it only starts some words, and -1 if not even that.
_starts: dict[str, int] = {}
_CACHED_STARTS = 50_000


class Equivalent(NamedTuple):
    """Another way to say a term, the lexicon that gives it, and how far it is trusted."""

    origin: str
    trust: float
    term: str


@cache
def _fingerprint() -> int:
    sizes = [os.path.getsize(path) for path in (cedict_path(), jieba_path())]
    return zlib.crc32(f"{_LEXICON_VERSION} {sizes} ".encode() + read_bytes("glossary.txt"))


def table_path(name: str) -> str:
    """Return a table's file, whose name changes with anything that the lexicon is made from."""
    return os.path.join(cache_folder(), f"lexicon-{_fingerprint():08x}.{name}")


def _compile(name: str) -> bytes:
    """Build a table, and store it if the cache folder can be written."""
    from . import build

    with collector_paused():
        content = pack(getattr(build, name)())
    path = table_path(name)
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(temporary, "wb") as file:
                file.write(content)
            os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)
    return content


def compile_for(records: int) -> None:
    """Compile the whole lexicon for a large index, if it can be stored, so that no lookup waits."""
    for name in _TABLES if records >= _RECORDS_BEFORE_COMPILING else ():
        if not os.path.exists(path := table_path(name)):
            with suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
            if os.access(os.path.dirname(path), os.W_OK):
                with _lock:
                    _compile(name)


def _open(name: str) -> Table:
    with suppress(OSError, ValueError), open(table_path(name), "rb") as file:
        return Table(mmap(file.fileno(), 0, access=ACCESS_READ))
    return Table(_compile(name))


def _read(name: str, read: Callable[[Table], _T]) -> _T:
    """Read from a table. One that is missing or damaged is compiled first."""
    with _lock:
        if name not in _open_tables:
            _open_tables[name] = _open(name)
        try:
            return read(_open_tables[name])
        except DamagedTableError:
            _open_tables[name] = Table(_compile(name))
            return read(_open_tables[name])


def _values(name: str, key: str) -> list[str]:
    """Return the distinct values that a table has for a key."""
    return list(dict.fromkeys(_read(name, lambda table: table.starting_with(f"{key}\t"))))


@cache
def _entry_finder() -> "EntryFinder":
    from .to_chinese import EntryFinder

    return EntryFinder(_read("cedict", Table.text))


@cache
def _rows_with(stem: str) -> dict[str, str]:
    """Work out English rows from the entries that have a stem. Keys with that stem are whole."""
    from .to_chinese import english_rows

    return english_rows(_entry_finder().entries_with(stem), _frequency)


@lru_cache(maxsize=10_000)
def _english_row(key: str) -> list[str]:
    """Return an English key's everyday use, and then its translations."""
    if (
        "english" in _open_tables
        or os.path.exists(table_path("english"))
        or _rows_with.cache_info().currsize >= _WORDS_BEFORE_COMPILING
    ):
        _entry_finder.cache_clear()  # these hold tens of megabytes
        _rows_with.cache_clear()
        row = "".join(_values("english", key))
    else:
        rarest = max(key.split(" "), key=lambda stem: (stem not in STOP_WORDS, len(stem)))
        row = _rows_with(rarest).get(key, "") if rarest.isalnum() else ""
    return (row or "0").split("\t")


@lru_cache(maxsize=20_000)
def equivalents_of(key: str) -> tuple[Equivalent, ...]:
    """Return the listed equivalents of a `glossary.term_key`, then CC-CEDICT's, best first."""
    rows = (line.split("\t") for line in _values("terms", key))
    listed = [Equivalent(origin, 1.0, term) for origin, term in rows]
    if key.isascii():
        found = [(each[3:], int(each[:3]) / 100) for each in _english_row(key)[1:]]
    else:
        found = _to_english(key)
    best: dict[str, float] = {}
    for term, trust in sorted(found, key=itemgetter(1), reverse=True):
        best.setdefault(term, trust)
    return (*listed, *(Equivalent(CEDICT, trust, term) for term, trust in best.items()))


def _to_english(word: str, follow: bool = True) -> list[tuple[str, float]]:
    from .cedict import cross_reference, glosses  # late, since every sync imports this module

    # An entry is `[pinyin] /sense/sense`, and a name's pinyin has a capital.
    entries = [(entry.partition("] /")[2], entry[1].isupper()) for entry in _values("senses", word)]
    found = [gloss for senses, is_name in entries for gloss in glosses(senses, is_name)]
    if not found and follow and (other := cross_reference("/".join(s for s, _ in entries))):
        return _to_english(other, follow=False)
    return found


@lru_cache(maxsize=10_000)
def words_with_sound(pinyin: str) -> list[str]:
    """Return the words or characters that are read so. `pinyin` has no tones and no spaces."""
    return _values("sounds", pinyin) if pinyin.isascii() else []


@lru_cache(maxsize=10_000)
def sounds_of(character: str) -> list[str]:
    """Return each reading of a character, in pinyin without tones."""
    return [] if character.isascii() else _values("sounds", character)


def _frequency(word: str) -> int:
    values = _values("frequencies", word)
    return int(values[-1].partition("\t")[0]) if values else 0


def dictionary_words_in(run: str) -> dict[str, int]:
    """The words of jieba's dictionary that occur in a Han run, with their frequencies."""
    return _read("frequencies", partial(_words_in, run))


def _words_in(run: str, table: Table) -> dict[str, int]:
    if len(_starts) > _CACHED_STARTS:
        _starts.clear()
    words = {}
    for start in range(len(run)):
        for end in range(start + 1, len(run) + 1):
            if (frequency := _starts.get(word := run[start:end])) is None:
                row = table.find(word)
                frequency = -1 if row is None else int(row.partition("\t")[0] or 0)
                _starts[word] = frequency
            if frequency < 0:
                break
            if frequency:
                words[word] = frequency
    return words


@lru_cache(maxsize=20_000)
def part_of_speech(word: str) -> str:
    """Return jieba's tag for a Chinese word, such as `n` for a noun, or "" if it lacks the word."""
    return "".join(_values("frequencies", word)[-1:]).partition("\t")[2]


def is_function_word(word: str) -> bool:
    """Tell whether a Chinese word only holds a sentence together, as 已经 and 自己 do."""
    is_usual = everyday_use(word) >= _FUNCTION_WORDS_FROM
    return is_usual and part_of_speech(word).startswith(_FUNCTION_TAGS)


def total_frequency() -> int:
    """Return the sum of all frequencies in jieba's dictionary."""
    return _frequency("")


@lru_cache(maxsize=20_000)
def everyday_use(key: str) -> int:
    """How often jieba's corpus has the word or, for an English stem, its usual translations."""
    return int(_english_row(key)[0]) if key.isascii() else _frequency(key)
