"""Vectors by model and text, and the texts that make up each record, in one SQLite file.

SQLite does not notice a changed byte inside a row, so each row has a checksum of its own.

The tables of `vectors-1.sqlite`, whose number is the format's version:

- `vectors`: `model` (with `dimensions`, if set), `text_hash` (128 bits of SHA-256, in hex),
  `vector` (little-endian float32) and `crc`, the CRC-32 of the row's other columns.
- `records`: `recipe` (a hash of the model and of how texts are made), `digest_key` (60 bits of the
  record's digest), `chunks` (JSON: `[line, text_hash]` pairs) and `crc`. A record is listed only
  when all of its vectors are there.
- `unused`, made when first needed: `model`, `text_hash` and `since`, the Unix time at which a sync
  first found no record using it.

A damaged header costs the whole cache.
"""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ...schemas.errors import IndexUnavailableError
from ...schemas.record import digest_of
from ...schemas.runs import Problem
from ...schemas.settings import EmbeddingSettings
from .chunks import CHUNKING_VERSION

# The format's version is in the name, so that no release mistakes another's file for damage.
CACHE_NAME = "vectors-1.sqlite"
_SCHEMA = """
    BEGIN;
    CREATE TABLE vectors (model TEXT, text_hash TEXT, vector BLOB, crc INTEGER,
        PRIMARY KEY (model, text_hash));
    CREATE TABLE records (recipe TEXT, digest_key INTEGER, chunks TEXT, crc INTEGER,
        PRIMARY KEY (recipe, digest_key));
    COMMIT;
"""
# Made on first use, so that a cache from before pruning opens as it is.
_UNUSED_TABLE = """CREATE TABLE IF NOT EXISTS unused (model TEXT, text_hash TEXT, since REAL,
    PRIMARY KEY (model, text_hash))"""
_KEEP_UNUSED_S = 30 * 24 * 3600
_BUSY_S = 60
_MAX_UNREADABLE_ROWS = 20_000
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# A chunk's first line in the record's body, and the hash of its text.
Part = tuple[int, str]


class CacheError(IndexUnavailableError):
    """The cache cannot be used. If it is `damaged`, a sync can repair it."""

    def __init__(self, fault: str, damaged: bool = True) -> None:
        check = "" if damaged else "Check free space and permissions. "
        super().__init__(f"The vector cache {CACHE_NAME} {fault}. {check}Run `mulu sync`.")
        self.fault, self.damaged = fault, damaged


def model_of(config: EmbeddingSettings) -> str:
    """Name the model that vectors are kept under. Its address is left out: that may change."""
    return config.model + (f" {config.dimensions}" if config.dimensions else "")


def recipe_of(config: EmbeddingSettings) -> str:
    """Hash the settings that decide which vectors a record has."""
    cut = f"{CHUNKING_VERSION} {config.max_input_bytes}"
    return digest_of(model_of(config), cut, config.document_prefix)[:16]


class VectorCache:
    """One model's part of the file. A record is listed only once all of its vectors are there."""

    def __init__(self, database: sqlite3.Connection, config: EmbeddingSettings) -> None:
        self._database = database
        self._model, self._recipe = model_of(config), recipe_of(config)

    def dimensions(self) -> int | None:
        """Return the size of this model's vectors, if it has any."""
        query = "SELECT length(vector) / 4 FROM vectors WHERE model = ? LIMIT 1"
        row = self._database.execute(query, [self._model]).fetchone()
        return row[0] if row else None

    def text_hashes(self) -> set[str]:
        """Return the hashes of the texts that have a vector."""
        query = "SELECT text_hash FROM vectors WHERE model = ?"
        return {text_hash for (text_hash,) in self._database.execute(query, [self._model])}

    def vector(self, text_hash: str) -> bytes:
        """Return a text's vector. Raises CacheError if it is missing or damaged."""
        query = "SELECT * FROM vectors WHERE model = ? AND text_hash = ?"
        row = self._database.execute(query, [self._model, text_hash]).fetchone()
        if not _is_undamaged(row):
            raise CacheError("has a vector that is missing or fails its checksum")
        return bytes(row[2])

    def records(self) -> dict[int, list[Part]]:
        """Return the chunks of each listed record, by the key of its digest."""
        query = "SELECT * FROM records WHERE recipe = ?"
        rows = self._database.execute(query, [self._recipe]).fetchall()
        if not all(map(_is_undamaged, rows)):
            raise CacheError("has a record that fails its checksum")
        return {key: json.loads(chunks) for _, key, chunks, _ in rows}

    def add(self, vectors: dict[str, bytes], records: dict[int, list[Part]]) -> None:
        """Store vectors and list records, in one commit."""
        with self._database:
            _insert(self._database, "vectors", [(self._model, *item) for item in vectors.items()])
            rows = [(self._recipe, key, json.dumps(parts)) for key, parts in records.items()]
            _insert(self._database, "records", rows)

    def forget(self, keys: Iterable[int]) -> None:
        """Unlist records. Their vectors stay until `prune`, since the text may come back."""
        with self._database:
            self._database.execute("DELETE FROM records WHERE recipe != ?", [self._recipe])
            query = "DELETE FROM records WHERE recipe = ? AND digest_key = ?"
            self._database.executemany(query, [(self._recipe, key) for key in keys])

    def prune(self, used: set[str], now: float) -> float | None:
        """Delete the vectors, of any model, that have been out of use for 30 days.

        `used` holds the hash of every text that a record has now. Returns the time at which the
        next vector falls due, if one does.
        """
        database = self._database
        database.execute(_UNUSED_TABLE)
        noted = {(m, h): since for m, h, since in database.execute("SELECT * FROM unused")}
        unused = {
            (model, text_hash): min(noted.get((model, text_hash), now), now)
            for model, text_hash in database.execute("SELECT model, text_hash FROM vectors")
            if model != self._model or text_hash not in used
        }
        kept = {key: since for key, since in unused.items() if now - since < _KEEP_UNUSED_S}
        expired = unused.keys() - kept.keys()
        with database:
            one = "WHERE model = ? AND text_hash = ?"
            database.executemany(f"DELETE FROM vectors {one}", expired)
            database.executemany(f"DELETE FROM unused {one}", noted.keys() - kept.keys())
            rows = [(*key, since) for key, since in kept.items() - noted.items()]
            database.executemany("INSERT OR REPLACE INTO unused VALUES (?, ?, ?)", rows)
        if len(expired) * 4 > len(used):  # a smaller gap is soon filled by new vectors
            database.execute("VACUUM")
        return min(kept.values()) + _KEEP_UNUSED_S if kept else None


def _crc(row: tuple[Any, ...]) -> int:
    value = row[2] if isinstance(row[2], bytes) else str(row[2]).encode()
    return zlib.crc32(value, zlib.crc32(f"{row[0]}\0{row[1]}\0".encode()))


def _is_undamaged(row: tuple[Any, ...] | None) -> bool:
    return row is not None and len(row) == 4 and _crc(row) == row[3]


def _insert(database: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    query = f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?, ?)"
    database.executemany(query, ((*row[:3], _crc(row)) for row in rows))


@contextmanager
def _connect(path: Path, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    """Open the file, for writing even to read: a killed sync's last write must be rolled back."""
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, _BUSY_S, uri=True)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            yield database
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        damaged = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 255 in _DAMAGE_CODES
        raise CacheError(f"cannot be used ({error})", damaged) from None


@contextmanager
def open_cache(
    state: Path, config: EmbeddingSettings, reading: bool = False
) -> Iterator[VectorCache]:
    """Open the cache in a state folder, for the model that `config` names."""
    with _connect(state / CACHE_NAME) as database:
        if reading:
            database.execute("BEGIN")  # one lock for all rows, instead of one for each
        yield VectorCache(database, config)


def purge_cache(state: Path, records: set[int], texts: set[str]) -> None:
    """Keep only the vectors of these records and texts, and no trace of the rest in free pages."""
    with _connect(state / CACHE_NAME) as database:
        database.execute(_UNUSED_TABLE)
        rows = database.execute("SELECT * FROM records").fetchall()
        if not all(map(_is_undamaged, rows)):
            raise CacheError("has a record that fails its checksum")
        kept = texts | {h for row in rows if row[1] in records for _, h in json.loads(row[2])}
        database.create_function("is_kept", 1, lambda key: key in kept or key in records)
        with database:
            database.execute("DELETE FROM records WHERE NOT is_kept(digest_key)")
            database.execute("DELETE FROM vectors WHERE NOT is_kept(text_hash)")
            database.execute("DELETE FROM unused WHERE NOT is_kept(text_hash)")
        database.execute("VACUUM")


def cache_damage(state: Path) -> list[Problem]:
    """Check every row. A missing file is not damage: the next sync makes one."""
    try:
        if (state / CACHE_NAME).exists():
            _verify(state / CACHE_NAME)
    except CacheError as error:
        return [Problem(CACHE_NAME, error.fault)]
    return []


def _verify(path: Path) -> None:
    with _connect(path) as database:
        database.execute("BEGIN")
        if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise CacheError("fails SQLite's integrity check")
        for query in (
            "SELECT model, text_hash, vector, crc FROM vectors",
            "SELECT recipe, digest_key, chunks, crc FROM records",
        ):
            if not all(map(_is_undamaged, database.execute(query))):
                raise CacheError("has a row that fails its checksum")


def repair_cache(state: Path) -> str | None:
    """Create the file, or replace a damaged one by its intact vectors and say what was wrong.

    Only for a writer that holds the lock.
    """
    path, fault = state / CACHE_NAME, None
    try:
        if path.exists():
            _verify(path)
            return None
    except CacheError as error:
        if not error.damaged:
            raise
        fault = error.fault
    fresh = state / "vectors.tmp"
    for leftover in (fresh, state / "vectors.tmp-journal", state / f"{CACHE_NAME}-journal"):
        leftover.unlink(missing_ok=True)
    with _connect(fresh, "rwc") as database:
        database.executescript(_SCHEMA)
    if fault:
        with _connect(fresh) as database, _connect(path) as damaged, database:
            _insert(database, "vectors", _undamaged_vectors(damaged))
    os.replace(fresh, path)
    return fault


def _undamaged_vectors(database: sqlite3.Connection) -> Iterator[tuple[Any, ...]]:
    """Yield the rows that pass their checksum, one by one, since a scan ends at a bad page."""
    database.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
    query = "SELECT rowid, * FROM vectors WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    number = unreadable = 0
    while unreadable < _MAX_UNREADABLE_ROWS:
        number, unreadable = number + 1, unreadable + 1
        try:
            row = database.execute(query, [number]).fetchone()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            continue
        if row is None:
            return
        if row[0] >= number and _is_undamaged(row[1:]):
            number, unreadable = row[0], 0
            yield row[1:]
