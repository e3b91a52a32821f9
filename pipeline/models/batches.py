"""Getting many texts past an endpoint whose limits are not known."""

from collections.abc import Iterator
from typing import Any

from ...schemas.runs import Cost
from .embedder import Embedder, EndpointError, RefusedError

_PROBE = "test"
_MAX_REFUSED = 100


class Batches:
    def __init__(self, config: dict[str, Any], cost: Cost, dimensions: int | None) -> None:
        self._embedder = Embedder(config, cost, dimensions)
        self._has_answered = False
        self.size: int = config["batch_size"]
        # Why a text was refused even alone, by its key.
        self.refused: dict[str, str] = {}
        # Once set, nothing more is sent.
        self.failure: str | None = None

    def embed(self, texts: dict[str, str]) -> Iterator[dict[str, bytes]]:
        """The vectors of each reply as it comes, under the keys of their texts."""
        try:
            if not self.failure:
                yield from self._halving(texts)
        except EndpointError as error:
            self.failure = str(error)

    def _halving(self, texts: dict[str, str]) -> Iterator[dict[str, bytes]]:
        try:
            vectors = self._embedder.embed(list(texts.values()))
        except RefusedError as error:
            if len(texts) == 1:
                self._set_aside(next(iter(texts)), error)
                return
        else:
            self._has_answered = True
            yield dict(zip(texts, vectors, strict=True))
            return
        items, half = list(texts.items()), (len(texts) + 1) // 2
        yield from self._halving(dict(items[:half]))
        yield from self._halving(dict(items[half:]))
        # No text was at fault, so the size was.
        if self.refused.keys().isdisjoint(texts):
            self.size = min(self.size, half)

    def _set_aside(self, key: str, error: RefusedError) -> None:
        # A wrong model name gets the same status as a bad text. Then this is refused too.
        if not self._has_answered:
            self._embedder.embed([_PROBE])
            self._has_answered = True
        if len(self.refused) >= _MAX_REFUSED:
            raise error
        self.refused[key] = str(error)
