"""After the keyword commit: embed what the vector cache lacks. A failure here undoes nothing."""

import time
from contextlib import suppress
from itertools import islice
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...schemas import fields
from ...schemas.record import Record, digest_of
from ...schemas.runs import Problem, Recovery, Run
from ...schemas.settings import EmbeddingSettings, Settings
from ..files.sealed import file_crc, read_sealed, replace_file, seal
from ..index.engine import IndexReader, each_record, open_reader
from ..index.facts import IndexFacts
from ..models.chunks import chunks_of
from ..models.vector_cache import (
    CACHE_NAME,
    CacheError,
    Part,
    VectorCache,
    open_cache,
    recipe_of,
    repair_cache,
)

# The client and the page reader are slow to import, and a sync with no change needs neither.
if TYPE_CHECKING:
    from ..models.batches import Batches

_RECEIPT = "vectors-receipt.json"


def embed_missing(settings: Settings, index: IndexFacts, run: Run) -> None:
    """Embed new texts and prune old vectors. A failure makes `run` partial, and is named in it."""
    config, state = settings.embedding, settings.state
    if config is None:
        return
    with suppress(OSError, ValueError):
        *receipt, prune_at = read_sealed(state / _RECEIPT)
        if receipt == _receipt(state, index, config) and time.time() < (prune_at or inf):
            return
    try:
        if fault := repair_cache(state):
            _note_recovery(run, f"{CACHE_NAME} {fault}")
        with open_cache(state, config) as cache:
            problems, used = _fill(cache, config, open_reader(settings), run)
            prune_at = cache.prune(used, time.time())
        if not problems:
            receipt = [*_receipt(state, index, config), prune_at]
            replace_file(state / _RECEIPT, seal(receipt), durable=False)
    except CacheError as error:
        problems = [Problem(CACHE_NAME, str(error))]
    except OSError as error:
        cause = CacheError(f"cannot be written ({error.strerror})", damaged=False)
        problems = [Problem(CACHE_NAME, str(cause))]
    if problems:
        run.problems = run.problems + problems
        run.outcome = "partial"


def _receipt(state: Path, index: IndexFacts, config: EmbeddingSettings) -> list[Any]:
    """Identify an index and the cache file that is complete for it, so a sync can skip both."""
    made = [index.run, index.size_bytes, index.groups]
    return [digest_of(str(made)), recipe_of(config), file_crc(state / CACHE_NAME)]


def _note_recovery(run: Run, damage: str) -> None:
    run.cause = f"{run.cause}; {damage}" if run.recovery else damage
    run.kind, run.recovery = "recovery", run.recovery or Recovery()
    run.recovery.damage.append(damage)


def _fill(
    cache: VectorCache, config: EmbeddingSettings, reader: IndexReader, run: Run
) -> tuple[list[Problem], set[str]]:
    """Embed the unlisted records. Return the problems, and the hash of every text in use."""
    keys = reader.keys()
    wanted = dict(zip(reader.numbers(fields.DIGEST_KEY, keys), keys, strict=True))
    listed = cache.records()
    cache.forget(listed.keys() - wanted.keys())
    used = {text_hash for key in listed.keys() & wanted.keys() for _, text_hash in listed[key]}
    if not (missing := sorted(wanted.keys() - listed.keys())):
        return [], used
    from ..models.batches import Batches

    batches = Batches(config, run.cost, cache.dimensions())
    queue = _Queue(cache, batches)
    # To the end even if the endpoint is down, since a record may need no new vector.
    records = each_record(reader, [wanted[key] for key in missing])
    for key, record in zip(missing, records, strict=True):
        chunks = chunks_of(record, _written_title(record), config.max_input_bytes)
        used |= queue.put(key, [(line, config.document_prefix + text) for line, text in chunks])
    queue.finish()

    problems = []
    for key, parts in queue.waiting.items():
        if refusal := next((batches.refused[h] for _, h in parts if h in batches.refused), None):
            record = reader.records([wanted[key]])[0]
            message = f"{record.id} has no vectors. {refusal}"
            problems.append(Problem(record.path, message, record.source))
    if batches.failure:
        message = f"{batches.failure} Keywords are up to date, and the next sync embeds the rest."
        problems.append(Problem("[embedding]", message))
    return problems, used


def _written_title(record: Record) -> str:
    """Return the author's own title, never a file's name, so that a rename costs nothing."""
    if record.kind != "page":
        return record.title
    from ..formats.page import read_page

    return read_page(record.source, "", record.text, lambda warning: None).title


class _Queue:
    """Gathers texts into batches, and lists each record in the commit that completes it."""

    def __init__(self, cache: VectorCache, batches: "Batches") -> None:
        self._cache, self._batches = cache, batches
        self._known = cache.text_hashes()
        self._unsent: dict[str, str] = {}
        self._complete: dict[int, list[Part]] = {}
        self.waiting: dict[int, list[Part]] = {}

    def put(self, key: int, chunks: list[tuple[int, str]]) -> set[str]:
        """Queue a record's new texts, send each full batch, and return all of its texts' hashes."""
        parts = [(line, digest_of(text)) for line, text in chunks]
        new = {h: c[1] for (_, h), c in zip(parts, chunks, strict=True) if h not in self._known}
        if not new:
            self._complete[key] = parts
        elif not self._batches.failure:
            self.waiting[key] = parts
            self._unsent |= {h: text for h, text in new.items() if h not in self._batches.refused}
            while len(self._unsent) >= self._batches.size:
                self._send()
        return {text_hash for _, text_hash in parts}

    def finish(self) -> None:
        """Send and commit what is left."""
        while self._unsent:
            self._send()
        self._commit({})

    def _send(self) -> None:
        batch = {h: self._unsent.pop(h) for h in list(islice(self._unsent, self._batches.size))}
        for vectors in self._batches.embed(batch):
            self._commit(vectors)

    def _commit(self, vectors: dict[str, bytes]) -> None:
        self._known.update(vectors)
        for key, parts in list(self.waiting.items()):
            if all(text_hash in self._known for _, text_hash in reversed(parts)):
                self._complete[key] = self.waiting.pop(key)
        self._cache.add(vectors, self._complete)
        self._complete = {}
