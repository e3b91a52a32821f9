"""Reading the records back from a generation of any format, healthy or not."""

import json
import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import tantivy

from ....schemas import fields
from ....schemas.record import Record, file_key
from ...files.checksums import read_checksummed
from ..older import format1
from ..older.upgrade import OLDER_FORMATS
from ..store import FileTable, InSource, OlderFormat, add_to_table, files_lacking_records
from ..stored_record import unpack_record
from . import packs
from . import schema as engine
from .generations import ENGINE_META, FILE_TABLE, MANIFEST, PARITY_SUFFIX, Generation
from .writer import Segment, failures_as_write_errors, read_meta, segment_files

_HEAP_BYTES = 1_000_000_000  # a limit, never reached: the blank documents must make one segment
_FOOTER_END = (1337).to_bytes(4, "little")


class IndexedRecords:
    """Implements `StoredRecords` by lookups in an undamaged generation."""

    def __init__(self, folder: Path, older: OlderFormat | None) -> None:
        self._folder, self._older = folder, older

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexedRecords, (self._folder, self._older)

    @cached_property
    def _opened(self) -> tuple[tantivy.Schema, tantivy.Searcher]:
        index = engine.open_index(self._folder)
        return index.schema, index.searcher()

    def of_file(self, source: str, file: str) -> list[Record]:
        """Return the file's records, in the order in which they were added."""
        schema, searcher = self._opened
        term = (fields.FILE.name, file_key(source, file))
        query = tantivy.Query.term_query(schema, *term, "basic")
        return list(_matching(searcher, query, searcher.doc_freq(*term), self._older))


class SalvagedRecords:
    """Implements `StoredRecords` with what one pass over a damaged generation finds."""

    def __init__(self, folder: Path, files: Collection[InSource]) -> None:
        self._found: dict[InSource, list[Record]] = {file: [] for file in files}
        for record in stored_records(folder):
            self._found.get((record.source, record.file), []).append(record)

    def of_file(self, source: str, file: str) -> list[Record]:
        """Return the records that were found for the file."""
        return self._found[source, file]


def undamaged_rest(
    generation: Generation, damaged: set[str], table: FileTable
) -> tuple[Generation, set[InSource]]:
    """Return a generation without its damaged segments and packs, and the files that it lost."""
    manifest = generation.manifest
    segments = [s for s in manifest.engine["segments"] if damaged.isdisjoint(segment_files(s))]
    meta = manifest.engine | {"segments": segments}
    with engine.failures_as_damage():
        index = engine.open_index(generation.folder, meta)
        clauses = [(tantivy.Occur.Must, tantivy.Query.all_query())]
        for name in (name for name in damaged if name.endswith(packs.SUFFIX)):
            in_pack = tantivy.Query.range_query(
                index.schema,
                packs.LOCATION_FIELD,
                tantivy.FieldType.Unsigned,
                *packs.locations_in(packs.pack_number(name)),
            )
            clauses.append((tantivy.Occur.MustNot, in_pack))
        whole = tantivy.Query.boolean_query(clauses)
        counts = dict(index.searcher().terms_with_prefix(fields.FILE.name, "", whole))
    rest = manifest._replace(
        engine=meta,
        checksums={name: c for name, c in manifest.checksums.items() if name not in damaged},
        parity={name: files for name, files in manifest.parity.items() if name not in damaged},
    )
    return generation._replace(manifest=rest), files_lacking_records(table, counts)


def salvaged_table(folder: Path, older: OlderFormat | None) -> FileTable:
    """Make a file table from format 1's, or else from the stored records alone."""
    if older and older.number == 1:
        with suppress(OSError, ValueError):
            return format1.file_table(read_checksummed(folder / FILE_TABLE), stored_records(folder))
    table: FileTable = {}
    add_to_table(table, stored_records(folder))
    return table


def older_format(folder: Path) -> OlderFormat | None:
    """Tell an earlier format by the manifest or, if that is damaged, by the fields and files."""
    with suppress(OSError, ValueError):
        return OLDER_FORMATS.get(read_checksummed(folder / MANIFEST)["format"])
    names = [field["name"] for field in _engine_meta(folder).get("schema", ())]
    if not names or any(folder.glob(f"*{PARITY_SUFFIX}")):
        return None
    return OLDER_FORMATS[1 if format1.has_its_fields(names) else 2]


def stored_records(folder: Path) -> Iterator[Record]:
    """Yield every record that can be read. Each segment is opened alone, so damage stays local."""
    meta, older = _engine_meta(folder), older_format(folder)
    for segment in meta.get("segments", ()):
        files = {name.rpartition(".")[2]: folder / name for name in segment_files(segment)}
        if not files["store"].exists():
            continue
        records = _segment_records(files, meta, segment, older)
        if _is_intact(files["store"]):
            yield from records
        else:
            with _without_panic_messages():
                readable = list(records)
            yield from readable


def _segment_records(
    files: dict[str, Path], meta: dict[str, Any], segment: Segment, older: OlderFormat | None
) -> Iterator[Record]:
    with engine.scratch_folder() as scratch:
        searcher = _open_store(files, scratch, meta, segment)
    if searcher:
        yield from _matching(searcher, tantivy.Query.all_query(), searcher.num_docs, older)


def _matching(
    searcher: tantivy.Searcher, query: tantivy.Query, at_most: int, older: OlderFormat | None
) -> Iterable[Record]:
    """Yield the records that match and pass their checksums."""
    unpack = older.unpack_record if older else unpack_record
    hits = searcher.search(query, at_most, count=False).hits if at_most else []
    for address in sorted((address for _, address in hits), key=lambda address: address.doc):
        try:
            record = unpack(searcher.doc(address).get_first(engine.STORED_RECORD) or b"")
        except BaseException as error:
            if not engine.is_engine_failure(error):
                raise
        else:
            yield record


@contextmanager
def _without_panic_messages() -> Iterator[None]:
    """Silence stderr: Tantivy prints a panic for each record of a damaged block, though caught."""
    errors = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def _engine_meta(folder: Path) -> dict[str, Any]:
    """Return the list of segments. The manifest's copy has a checksum, so it comes first."""
    with suppress(OSError, ValueError, LookupError):
        return dict(read_checksummed(folder / MANIFEST)["engine"])
    try:
        engine.open_index(folder)  # only parses it
        return read_meta(folder)
    except (OSError, ValueError):
        return {}


def _open_store(
    files: dict[str, Path], scratch: Path, meta: dict[str, Any], segment: Segment
) -> tantivy.Searcher | None:
    """Open a segment's stored documents as part of a blank one, so no other file is needed."""
    blank = _write_blank_segment(scratch, meta, segment["max_doc"])
    variants = [blank]
    # Deletions only hide older versions, so a segment whose list of them is unusable does without.
    if "del" in files and _is_intact(files["del"]):
        variants.insert(0, {**blank, "deletes": segment["deletes"]})
    for name in segment_files(variants[0]):
        if (suffix := name.rpartition(".")[2]) in ("store", "del"):
            (scratch / name).unlink(missing_ok=True)
            (scratch / name).symlink_to(files[suffix].absolute())
    for variant in variants:
        (scratch / ENGINE_META).write_text(json.dumps({**meta, "segments": [variant]}))
        try:
            return engine.open_index(scratch).searcher()
        except BaseException as error:
            if not engine.is_engine_failure(error):
                raise
    return None


def _write_blank_segment(scratch: Path, meta: dict[str, Any], documents: int) -> Segment:
    """Write a segment of empty documents. A failure is the disk's, not a loss of records."""
    (scratch / ENGINE_META).write_text(json.dumps({**meta, "segments": []}))
    with failures_as_write_errors(scratch):
        writer = engine.open_index(scratch).writer(_HEAP_BYTES, 1)
        for _ in range(documents):
            writer.add_document(tantivy.Document())
        writer.commit()
        writer.wait_merging_threads()
    return dict(read_meta(scratch)["segments"][0])


def _is_intact(path: Path) -> bool:
    """Verify Tantivy's own footer: `body | JSON with the body's CRC | its length | 1337`."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        content = path.read_bytes()
        start = -8 - int.from_bytes(content[-8:-4], "little")
        footer = json.loads(content[start:-8])
        return content.endswith(_FOOTER_END) and footer["crc"] == zlib.crc32(content[:start])
    return False
