"""How much is embedded, and what a sync would send. Nothing here writes or sends."""

from collections.abc import Iterator
from contextlib import closing, suppress

from ...schemas.errors import IndexUnavailableError, PolicyError
from ...schemas.record import Record, digest_of
from ...schemas.runs import ToEmbed
from ...schemas.settings import EmbeddingSettings, Settings
from ...schemas.status import Embedded
from ..index.engines import open_reader
from ..models.embedder import estimate_tokens
from ..models.vector_cache import CacheError, open_cache
from .apply import Update
from .job_reader import JobReader
from .jobs import EXTRACTED, TextCache
from .sendable import embedded_sources, read_each, sendable, texts_of


def count_embedded(settings: Settings, config: EmbeddingSettings, records: int) -> Embedded:
    """Divide the index's records into those with vectors, those due to get them, and the rest."""
    reader, (listed, _) = open_reader(settings), _cached(settings, config)
    keys = embedded_sources(settings, reader)
    missing, pending = [pair for pair in keys if pair[0] not in listed], 0
    with suppress(PolicyError):  # which `status` reports
        may_send = sendable(settings)
        pending = sum(may_send(record) for _, _, record in read_each(reader, missing))
    embedded = len(keys) - len(missing)
    return Embedded(embedded, pending, withheld=records - embedded - pending)


def estimate(settings: Settings, config: EmbeddingSettings, updates: list[Update]) -> ToEmbed:
    """Count the texts that a dry run would send, were it a real one."""
    try:
        may_send = sendable(settings)
    except PolicyError:
        return ToEmbed()
    listed, known = _cached(settings, config)
    tokens: dict[str, int] = {}
    for record in _records_after(settings, updates, listed):
        if may_send(record):
            hashes = {digest_of(text): text for _, text in texts_of(record, config)}
            tokens |= {h: estimate_tokens([text]) for h, text in hashes.items() if h not in known}
    total, rate = sum(tokens.values()), config.price_per_million_tokens
    return ToEmbed(len(tokens), total, None if rate is None else round(total * rate / 1e6, 9))


def _cached(settings: Settings, config: EmbeddingSettings) -> tuple[set[int], set[str]]:
    """Return the listed records and the embedded texts: none, if the cache cannot be read."""
    with suppress(CacheError), open_cache(settings.state, config, reading=True) as cache:
        return set(cache.records()), cache.text_hashes()
    return set(), set()


def _records_after(settings: Settings, updates: list[Update], listed: set[int]) -> Iterator[Record]:
    """Yield the records that the updates would write, and those that stay and are not listed."""
    replaced = set()
    with closing(JobReader(TextCache(settings.state / EXTRACTED, False))) as files:
        for update in updates:
            name = update.changes.name
            replaced |= {(name, file) for file, entry in update.entries.items() if entry is None}
            for job in update.changes.jobs:
                if job.action == "read" and job.file not in update.kept:
                    replaced.add((name, job.file))
                    yield from files.read(job)[1]
    with suppress(IndexUnavailableError):  # there is none yet, or the sync would rebuild it
        reader = open_reader(settings)
        missing = [pair for pair in embedded_sources(settings, reader) if pair[0] not in listed]
        for _, _, record in read_each(reader, missing):
            if (record.source, record.file) not in replaced:
                yield record
