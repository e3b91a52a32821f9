"""After the keyword commit: embed what the vector cache lacks. A failure here undoes nothing."""

import time
from contextlib import suppress
from itertools import islice
from math import inf
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ...schemas import fields
from ...schemas.errors import PolicyError
from ...schemas.record import digest_of
from ...schemas.runs import Problem, Recovery, Run
from ...schemas.settings import EmbeddingSettings, Settings
from ..files.checksums import file_crc, read_checksummed, replace_file, with_checksum
from ..index.documents import key_of
from ..index.engine import IndexReader, all_records
from ..index.engines import open_reader
from ..index.record_terms import DocKey
from ..index.summary import IndexSummary
from ..models.chunks import Chunk
from ..models.vector_cache import (
    CACHE_NAME,
    CacheError,
    Part,
    VectorCache,
    open_cache,
    purge_cache,
    recipe_of,
    repair_cache,
)
from .sendable import embedded_sources, read_each, rules_digest, sendable, texts_of

# The client is slow to import, and a sync with no change does not need it.
if TYPE_CHECKING:
    from ..models.batches import Batches

# It says that the cache is complete for one state of the index, so the next sync need not look.
_RECEIPT = "vectors-receipt.json"


class _Filled(NamedTuple):
    """What came of embedding the records that had no vectors."""

    problems: list[Problem]
    # The hash of every text that is in use.
    used: set[str]
    # Whether nothing more can be due until the index or the rules change.
    is_complete: bool


def embed_missing(settings: Settings, index: IndexSummary, run: Run) -> None:
    """Embed new texts and prune old vectors. A failure makes `run` partial, and is named in it."""
    config, state = settings.embedding, settings.state
    if config is None:
        return
    with suppress(OSError, ValueError):
        *receipt, prune_at = read_checksummed(state / _RECEIPT)
        if receipt == _receipt(settings, index, config) and time.time() < (prune_at or inf):
            return
    try:
        was_deleted = (state / _RECEIPT).exists() and not (state / CACHE_NAME).exists()
        if fault := repair_cache(state) or ("is missing" if was_deleted else None):
            _note_recovery(run, f"{CACHE_NAME} {fault}")
        with open_cache(state, config) as cache:
            problems, used, is_complete = _fill(cache, config, settings, run)
            prune_at = cache.prune(used, time.time())
        if is_complete:
            receipt = [*_receipt(settings, index, config), prune_at]
            replace_file(state / _RECEIPT, with_checksum(receipt), durable=False)
    except CacheError as error:
        problems = [Problem(CACHE_NAME, str(error))]
    except OSError as error:
        cause = CacheError(f"cannot be written ({error.strerror})", damaged=False)
        problems = [Problem(CACHE_NAME, str(cause))]
    if problems:
        run.problems = run.problems + problems
        run.outcome = "partial"


def _receipt(settings: Settings, index: IndexSummary, config: EmbeddingSettings) -> list[Any]:
    """Identify an index, what of it may be sent, and the cache file that is complete for that."""
    made = [index.run, index.size_bytes, index.groups, rules_digest(settings)]
    return [digest_of(str(made)), recipe_of(config), file_crc(settings.state / CACHE_NAME)]


def _note_recovery(run: Run, damage: str) -> None:
    run.cause = f"{run.cause}; {damage}" if run.recovery else damage
    run.kind, run.recovery = "recovery", run.recovery or Recovery()
    run.recovery.damage.append(damage)


def _fill(cache: VectorCache, config: EmbeddingSettings, settings: Settings, run: Run) -> _Filled:
    """Embed the unlisted records that may be sent.

    A record that has its vectors keeps them while it is hidden, so that showing it again is free.
    """
    reader, listed = open_reader(settings), cache.records()
    indexed = _digest_keys(reader)
    cache.forget(listed.keys() - indexed)
    used = {text_hash for key in listed.keys() & indexed for _, text_hash in listed[key]}
    missing = [pair for pair in embedded_sources(settings, reader) if pair[0] not in listed]
    if not missing:
        return _Filled([], used, is_complete=True)
    try:
        may_send = sendable(settings)
    except PolicyError:
        message = f"Nothing was sent, since the policy cannot be read. Correct {settings.policy}."
        return _Filled([Problem("[embedding]", message)], used, is_complete=False)
    from ..models.batches import Batches

    batches = Batches(config, run.cost, cache.dimensions())
    queue, is_complete = _Queue(cache, batches), True
    wanted: dict[int, DocKey] = {}
    # To the end even if the endpoint is down, since a record may need no new vector.
    for digest_key, key, record in read_each(reader, sorted(missing, key=itemgetter(0))):
        if not may_send(record):
            # Only a scan of everything notes in the index which files are ignored or gone.
            is_complete = run.paths is None
        elif digest_key not in wanted:
            wanted[digest_key] = key
            used |= queue.put(digest_key, texts_of(record, config))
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
    return _Filled(problems, used, is_complete and not problems)


def _digest_keys(reader: IndexReader) -> set[int]:
    return set(reader.numbers(fields.DIGEST_KEY, reader.keys()))


def purge_vectors(settings: Settings, run: Run) -> None:
    """Erase the vectors of the texts that no record has now, even if `[embedding]` has gone."""
    if not (settings.state / CACHE_NAME).exists():
        return
    reader, config, texts = open_reader(settings), settings.embedding, set()
    try:
        if config:  # an edited record is not listed, yet most of its texts may have vectors
            with open_cache(settings.state, config) as cache:
                listed = cache.records()
            unlisted = (r for r in all_records(reader) if key_of(r.digest) not in listed)
            texts = {digest_of(text) for r in unlisted for _, text in texts_of(r, config)}
        purge_cache(settings.state, _digest_keys(reader), texts)
    except CacheError as error:
        message = (
            f"it {error.fault}, so vectors of deleted text remain. Rebuild again, or delete it"
        )
        run.problems, run.outcome = [*run.problems, Problem(CACHE_NAME, message)], "partial"


class _Queue:
    """Gathers texts into batches, and lists each record in the commit that completes it."""

    def __init__(self, cache: VectorCache, batches: "Batches") -> None:
        self._cache, self._batches = cache, batches
        self._known = cache.text_hashes()
        self._unsent: dict[str, str] = {}
        self._complete: dict[int, list[Part]] = {}
        self.waiting: dict[int, list[Part]] = {}

    def put(self, key: int, chunks: list[Chunk]) -> set[str]:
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
