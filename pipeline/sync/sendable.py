"""Which records' texts may go to the embedding endpoint, and what those texts are."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from ...schemas import fields
from ...schemas.query import OneOf
from ...schemas.record import Record, content_hash, digest_of
from ...schemas.settings import EmbeddingSettings, Settings
from ..access.approvals import listing_of, load_approvals, pinned_versions
from ..access.served import served_to_anyone
from ..index.engine import IndexReader, each_record
from ..index.record_terms import DocKey
from ..models.chunks import Chunk, chunks_of
from ..sources.local import locate


def sendable(settings: Settings) -> Callable[[Record], bool]:
    """Make the test for a record that may be sent. Raises PolicyError for an unreadable policy.

    Its source must allow it, and some caller must be able to see it. A tool that awaits approval is
    not sent. Nor is a record whose file has gone, since that may have moved to a hidden folder.
    """
    is_served = served_to_anyone(settings)
    approvals = load_approvals(settings)
    pinned = tuple(prefix.start for prefix in pinned_versions(settings, approvals))

    def awaits_approval(record: Record) -> bool:
        # A dry run meets first listings, which the sync itself would approve.
        is_first = not approvals.lost and listing_of(record.id) not in approvals.listings
        is_approved = is_first or approvals.of(record.id)[0] == record.digest
        return record.id.startswith(pinned) and not is_approved

    def has_gone(record: Record) -> bool:
        path = settings.sources[record.source].path
        if path is None or not os.path.exists(root := settings.resolve(path)):
            return False  # a source that is wholly out of reach is still served
        return not os.path.exists(locate(root, record.file))

    return lambda record: (
        is_served(record)
        and settings.sources[record.source].embed
        and not (awaits_approval(record) or has_gone(record))
    )


def rules_digest(settings: Settings) -> str:
    """Hash the settings and files that `sendable` depends on."""
    policy = ""
    if settings.policy:
        with suppress(OSError):
            policy = content_hash(settings.resolve(settings.policy).read_bytes())
    approved = load_approvals(settings).listings if settings.has_pins else {}
    return digest_of(str([settings.sources, settings.policy, policy, approved]))


def embedded_sources(settings: Settings, reader: IndexReader) -> list[tuple[int, DocKey]]:
    """List the records of the sources without `embed = false`, each after its digest's key."""
    names = tuple(source.name for source in settings.sources.values() if source.embed)
    keys = reader.keys(OneOf(fields.SOURCE, names))
    return list(zip(reader.numbers(fields.DIGEST_KEY, keys), keys, strict=True))


def read_each(
    reader: IndexReader, keys: list[tuple[int, DocKey]]
) -> Iterator[tuple[int, DocKey, Record]]:
    """Read the records that `embedded_sources` lists, or some of them."""
    records = each_record(reader, [key for _, key in keys])
    return ((*pair, record) for pair, record in zip(keys, records, strict=True))


def texts_of(record: Record, config: EmbeddingSettings) -> list[Chunk]:
    """Return a record's texts just as they are sent."""
    chunks = chunks_of(record, _written_title(record), config.max_input_bytes)
    return [Chunk(line, config.document_prefix + text) for line, text in chunks]


def _written_title(record: Record) -> str:
    """Return the author's own title, never a file's name, so that a rename costs nothing."""
    if record.kind != "page":
        return record.title
    from ..formats.page import extracted_from, page_record  # most syncs do without the parser

    return page_record(record.source, "", extracted_from(record), lambda warning: None).title
