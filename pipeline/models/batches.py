"""Embedding many texts at an endpoint whose limits are not known.

A batch that is refused (400, 413, 422, or a 500 that outlasts the retries) is halved, and the
smaller size is kept for the run. A text is blamed only if it is refused alone while the word `test`
is not.
"""

from collections.abc import Iterator

from ...schemas.runs import Cost
from ...schemas.settings import EmbeddingSettings
from .embedder import Embedder, EndpointError, RefusedError

_PROBE = "test"
# Past this many, the settings are at fault and not the texts.
_MAX_REFUSED = 1000


class Batches:
    """Halves a refused batch until the rest is embedded and each bad text is set aside."""

    def __init__(self, config: EmbeddingSettings, cost: Cost, dimensions: int | None) -> None:
        self._embedder = Embedder(config, cost, dimensions)
        # The largest batch that is worth sending.
        self.size = config.batch_size
        # Why a text was refused even alone, by its key.
        self.refused: dict[str, str] = {}
        # Why the endpoint was given up on. Once it is set, nothing more is sent.
        self.failure: str | None = None

    def embed(self, texts: dict[str, str]) -> Iterator[dict[str, bytes]]:
        """Yield the vectors of each reply as it comes, under the keys of their texts."""
        try:
            if not self.failure:
                yield from self._embed_by_halves(texts, retry=True)
        except EndpointError as error:
            self.failure = str(error)

    def _embed_by_halves(self, texts: dict[str, str], retry: bool) -> Iterator[dict[str, bytes]]:
        try:
            vectors = self._embedder.embed(list(texts.values()), retry)
        except RefusedError as error:
            if len(texts) == 1:
                self._set_aside(next(iter(texts)), error)
                return
            # A 500 that outlasted its retries would outlast them in each half too.
            retry = retry and error.status != 500
        else:
            yield dict(zip(texts, vectors, strict=True))
            return
        items, half = list(texts.items()), (len(texts) + 1) // 2
        yield from self._embed_by_halves(dict(items[:half]), retry)
        yield from self._embed_by_halves(dict(items[half:]), retry)
        # No text was at fault, so the size was.
        if self.refused.keys().isdisjoint(texts):
            self.size = min(self.size, half)

    def _set_aside(self, key: str, error: RefusedError) -> None:
        """Blame a text only if a harmless one is embedded: a broken endpoint refuses that too."""
        self._embedder.embed([_PROBE])
        if len(self.refused) >= _MAX_REFUSED:
            raise error
        self.refused[key] = str(error)
