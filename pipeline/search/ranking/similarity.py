"""The cosine of a query to every record that the caller may see."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....schemas import fields
from ....schemas.query import OneOf, all_of, none_of
from ....schemas.runs import Cost
from ....schemas.settings import EmbeddingSettings
from ...index.documents import key_of
from ...index.record_terms import RecordTerms
from ...models.chunks import clip
from ...models.embedder import Embedder
from ...models.vector_cache import CACHE_NAME, CacheError, open_cache, recipe_of
from .ranker import RankingInput


class VectorTable(NamedTuple):
    """Unit vectors, a row for each chunk. Record `n` has rows `starts[n]` to `starts[n + 1]`."""

    matrix: NDArray[np.float32]
    lines: list[int]
    starts: list[int]
    # Each record's number, by its `DIGEST_KEY`. One with no text has -1.
    numbers: dict[int, int]
    # The settings and the state of the cache that it was read from.
    stamp: object


def current_table(
    state: Path, settings: EmbeddingSettings, cached: VectorTable | None
) -> VectorTable:
    """Read the vector cache, unless `cached` is still what it holds."""
    try:
        info = (state / CACHE_NAME).stat()
    except OSError:
        raise CacheError("has not been made yet") from None
    stamp = recipe_of(settings), info.st_ino, info.st_size, info.st_mtime_ns
    if cached and cached.stamp == stamp:
        return cached
    content = bytearray()
    lines: list[int] = []
    starts, numbers = [0], {}
    with open_cache(state, settings, reading=True) as cache:
        size = cache.dimensions() or 1
        for key, parts in cache.records().items():
            numbers[key] = len(starts) - 1 if parts else -1
            for line, text_hash in parts:
                content += cache.vector(text_hash)
                lines.append(line)
            starts += [len(lines)] if parts else []
    if len(content) != 4 * size * len(lines):
        raise CacheError("has vectors of different sizes")
    matrix = np.frombuffer(content, "<f4").reshape(len(lines), size)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    return VectorTable(matrix, lines, starts, numbers, stamp)


class Similarities:
    """The similarity of each allowed record that has vectors, by its best chunk."""

    def __init__(
        self,
        given: RankingInput,
        table: VectorTable,
        settings: EmbeddingSettings,
        unembedded: tuple[str, ...],
        cost: Cost,
    ) -> None:
        """Embed the query, and add what that took to `cost`. `unembedded` sources take no part."""
        self._reader, self._table, self._unembedded = given.reader, table, unembedded
        others = [OneOf(fields.SOURCE, unembedded)] if unembedded else []
        allowed = given.reader.keys(all_of([given.allowed, none_of(others)]))
        numbers = list(map(table.numbers.get, given.reader.numbers(fields.DIGEST_KEY, allowed)))
        self.complete = None not in numbers
        self.allowed = given.reader.count([given.allowed])[0] if others else len(allowed)
        kept = [at for at, number in enumerate(numbers) if number is not None and number >= 0]
        if not self.complete and not kept:
            raise CacheError("has no vectors for these records yet")
        self._keys = [allowed[at] for at in kept]
        self.values: NDArray[np.float64] = np.zeros(0)
        if kept:
            text = settings.query_prefix + clip(given.plan.text.strip(), settings.max_input_bytes)
            (packed,) = Embedder(settings, cost, table.matrix.shape[1], for_query=True).embed(
                [text]
            )
            query = np.frombuffer(packed, "<f4")
            self._of_chunks = table.matrix @ np.asarray(query / np.linalg.norm(query), np.float32)
            best = np.maximum.reduceat(self._of_chunks, table.starts[:-1])
            # The last digits depend on a row's place in the matrix, and copies must tie.
            self._of_records = best.astype(np.float64).round(5)
            self.values = self._of_records[np.array([numbers[at] for at in kept], dtype=np.intp)]

    def top(self, depth: int, floor: float) -> tuple[list[RecordTerms], bool]:
        """Return the most similar records, and whether no other reaches the floor."""
        rows = np.flatnonzero(self.values >= floor)
        exhausted = len(rows) <= depth
        if not exhausted:
            rows = rows[self.values[rows] >= np.partition(self.values[rows], -depth)[-depth]]
            ties = self._reader.numbers(fields.ID_KEY, [self._keys[row] for row in rows])
            rows = rows[np.lexsort((ties, -self.values[rows]))[:depth]]
        return self._reader.record_terms([self._keys[row] for row in rows]), exhausted

    def of(self, record: RecordTerms) -> tuple[float, list[tuple[int, float]]] | None:
        """Return a record's similarity, and each chunk's with its first line, if it has vectors."""
        number = self._table.numbers.get(key_of(record.digest), -1)
        if number < 0 or record.source in self._unembedded:
            return None
        start, end = self._table.starts[number : number + 2]
        chunks = zip(self._table.lines[start:end], self._of_chunks[start:end].tolist(), strict=True)
        return float(self._of_records[number]), list(chunks)
