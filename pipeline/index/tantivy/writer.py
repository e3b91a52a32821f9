"""Writing the next generation.

New documents go into parts: small indexes of their own, which any process can write. A commit
links the base's segments, applies the deletions to them, and links the parts' segments in. Parts
lie outside the draft, in `*.part/`, so that the next run can take over those of a killed one.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....schemas import fields
from ....schemas.errors import IndexDamagedError, WriteError
from ....schemas.record import file_key
from ....schemas.settings import IndexAnalysis
from ...files.background import BackgroundCall
from ...files.checksums import file_crc, flush_folder, replace_file, with_checksum, write_file
from ..store import FileTable, PartWriter
from ..summary import IndexSummary
from . import file_table, generations, packs, parity
from . import schema as engine
from .generations import ENGINE_META, FILE_TABLE, PART_SUFFIX, Checksum, Generation, Manifest

# The engine is imported where it is used, since a sync with no change needs none.
if TYPE_CHECKING:
    import tantivy

    from ..documents import Document

Segment = dict[str, Any]

# A part starts a new segment when it has used this much. Few large segments are quicker to search.
_PART_HEAP_BYTES = 128_000_000
_SMALLEST_HEAP_BYTES = 15_000_000
_SEGMENT_SUFFIXES = ("idx", "pos", "term", "store", "fast", "fieldnorm")
# Tantivy merges whenever a writer sees this many segments of up to 10,000 documents. It takes no
# other policy from Python, so a writer is shown that many only when they should be merged.
_MERGED_FROM_SEGMENTS = 8
_SMALL_SEGMENT_SHARE = 1 / 16
_SMALL_SEGMENT_DOCUMENTS = 200
# A pack under this size is copied and extended, so that small syncs do not each add a file.
_SMALL_PACK_BYTES = 1_000_000


def segment_files(segment: Segment) -> list[str]:
    """Return the names of a segment's files."""
    stem = segment["segment_id"].replace("-", "")
    names = [f"{stem}.{suffix}" for suffix in _SEGMENT_SUFFIXES]
    return names + ([f"{stem}.{segment['deletes']['opstamp']}.del"] if segment["deletes"] else [])


def read_meta(folder: Path) -> dict[str, Any]:
    """Return Tantivy's own list of the schema and the segments in `folder`."""
    return dict(json.loads((folder / ENGINE_META).read_bytes()))


@contextmanager
def failures_as_write_errors(state: Path) -> Iterator[None]:
    """Turn Tantivy's errors into a WriteError that names the likely causes."""
    try:
        yield
    except BaseException as error:
        if not engine.is_engine_failure(error):
            raise
        import shutil

        free = shutil.disk_usage(state).free >> 20
        # Tantivy often says only that its thread died.
        cause = "a write failed" if "writer was killed" in str(error) else error
        raise WriteError(
            f"The index could not be written to {state}, which has {free} MiB free: {cause}. "
            "The last good index is untouched. Make room, or raise any limit on memory or file "
            "size, and run `mulu sync` again."
        ) from None


def _open_writer(folder: Path, heap_bytes: int) -> "tantivy.IndexWriter":
    import tantivy

    index = tantivy.Index(engine.schema(), str(folder))
    index.config_reader("manual")
    return index.writer(heap_bytes, 1)


class SegmentWriter:
    """Implements `PartWriter` as an index in a folder of its own."""

    def __init__(self, folder: Path, pack_number: int) -> None:
        self.folder, self.pack_number = folder, pack_number
        self._pack: packs.PackWriter | None = None
        self._state = folder.parent
        self._writer: tantivy.IndexWriter | None = None
        self._writing: BackgroundCall[None] | None = None

    def add(self, documents: Sequence["Document"]) -> None:
        """Hand the documents to Tantivy's indexing thread."""
        import tantivy

        with failures_as_write_errors(self._state):
            self._writer = self._writer or _open_writer(self.folder, _PART_HEAP_BYTES)
            self._pack = self._pack or packs.PackWriter(self.folder, self.pack_number)
            for texts, numbers, record, analysis in documents:
                document = tantivy.Document()
                for name, values in texts.items():
                    for text in values:
                        document.add_text(name, text)
                for name, number in numbers.items():
                    document.add_unsigned(name, number)
                document.add_bytes(engine.STORED_RECORD, record)
                document.add_unsigned(packs.LOCATION_FIELD, self._pack.add(analysis))
                self._writer.add_document(document)

    def finish(self, wait: bool = True) -> None:
        """Write the pack and the segments out, which takes 20 ms even for one document."""
        # They are handed over, so that `abandon` cannot touch them while another thread has them.
        pack, writer, self._pack, self._writer = self._pack, self._writer, None, None
        if pack and writer:
            self._writing = BackgroundCall(lambda: self._write_out(pack, writer))
        if wait:
            self.await_finish()

    def await_finish(self) -> None:
        """Wait for a `finish` that did not, and raise its error."""
        if self._writing:
            self._writing.result()

    def _write_out(self, pack: packs.PackWriter, writer: "tantivy.IndexWriter") -> None:
        closing = BackgroundCall(pack.close)  # which mostly waits for the disk
        try:
            with failures_as_write_errors(self._state):
                try:
                    writer.commit()
                finally:
                    writer.wait_merging_threads()  # which also closes its files
        finally:
            closing.wait()
        closing.result()

    def abandon(self) -> None:
        """Close the files, which hold their disk space for as long as a traceback holds them."""
        if self._writing:
            self._writing.wait()
        if self._pack:
            with suppress(OSError, ValueError):
                self._pack.close()
        writer, self._writer = self._writer, None
        if writer:
            with suppress(WriteError), failures_as_write_errors(self._state):
                writer.wait_merging_threads()


class GenerationWriter:
    """Implements `IndexWriter` as a folder that nothing points to yet."""

    def __init__(self, state: Path, base: Generation | None, run: int) -> None:
        taken = (int(folder.name[4:]) + 1 for folder in generations.generation_folders(state))
        self._folder = state / f"gen-{max([run, *taken]):06d}"
        self._base, self._run = base, run
        self._parts: list[SegmentWriter] = []
        self._included: list[SegmentWriter] = []
        self._removed: list[str] = []
        base_files = base.manifest.checksums if base else {}
        self._base_packs = [name for name in base_files if name.endswith(packs.SUFFIX)]
        self.format = generations.FORMAT_VERSION
        self.left_parts = generations.part_folders(state)
        # The CRC-32 that each file was made with, if it is known without reading the file.
        self._crcs: dict[str, int] = {}
        self._meta: dict[str, Any] = {}
        self._committed: Generation | None = None

    def new_part(self) -> SegmentWriter:
        """Make a part's folder, under a name that no part of a killed run has."""
        folder = self._folder.with_name(os.urandom(6).hex() + PART_SUFFIX)
        folder.mkdir()
        self._parts.append(SegmentWriter(folder, self._choose_pack(folder)))
        return self._parts[-1]

    def _choose_pack(self, part_folder: Path) -> int:
        """Return a part's pack number. The first part extends a copy of a small last pack."""
        last = max(map(packs.pack_number, self._base_packs), default=0)
        if self._base and last and not self._parts:
            name = packs.pack_name(last)
            is_small = self._base.manifest.checksums[name].size < _SMALL_PACK_BYTES
            if is_small and not self._base.damage(thorough=True, names=[name]):
                (part_folder / name).write_bytes((self._base.folder / name).read_bytes())
                return last
        return max([last, *(part.pack_number for part in self._parts)]) + 1

    def adopt(self, folder: Path) -> bool:
        """Include a part of a killed run, unless another part has the number of its pack."""
        (number,) = (packs.pack_number(path.name) for path in folder.glob(f"*{packs.SUFFIX}"))
        if any(part.pack_number == number for part in self._parts):
            return False
        self._parts.append(SegmentWriter(folder, number))
        self.include(self._parts[-1])
        return True

    def include(self, part: PartWriter) -> None:
        """Note the part, for `commit` to link its segments in."""
        assert isinstance(part, SegmentWriter)
        self._included.append(part)

    def remove(self, source: str, file: str) -> None:
        """Note the file, for `commit` to delete its documents from the base's segments."""
        self._removed.append(file_key(source, file))

    def commit(
        self,
        old_entries: FileTable,
        new_entries: FileTable,
        analysis: IndexAnalysis,
        unconfirmed: dict[str, list[str]],
    ) -> None:
        """Write the generation. The manifest comes last, and marks it as whole."""
        import tantivy

        from .search import count_groups

        folder, base = self._folder, self._base
        folder.mkdir(exist_ok=True)
        with failures_as_write_errors(folder.parent):
            segments = self._merge_small(self._inherit_segments() + self._link_parts())
            meta = {**self._meta, "segments": segments}
            write_file(folder / ENGINE_META, json.dumps(meta).encode())
            groups = count_groups(engine.open_index(folder).searcher(), tantivy.Query.all_query())
        names = [ENGINE_META, *(name for segment in segments for name in segment_files(segment))]
        names += [name for name in os.listdir(folder) if name.endswith(packs.SUFFIX)]
        # Nothing will write here again, so Tantivy's bookkeeping goes with the dead segments.
        for name in set(os.listdir(folder)) - {*names, engine.READER_LOCK}:
            generations.remove_temporary(folder / name)
        table_parts, source_bytes = file_table.write(
            folder, base.folder if base else None, old_entries, new_entries
        )
        if base:  # a part of the table that has the same name is the same file
            self._crcs |= {name: c.crc for name, c in base.manifest.sync_checksums.items()}
        parity_groups = self._write_parity([*names, FILE_TABLE, *table_parts])
        checksums = {name: self._checksum(name) for name in [*names, FILE_TABLE]}
        sync_checksums = {name: self._checksum(name) for name in table_parts}
        table_bytes = sum(checksum.size for checksum in sync_checksums.values())
        sync_checksums |= {name: self._checksum(name) for name in parity_groups}
        size = table_bytes + sum(checksum.size for checksum in checksums.values())
        # An index that was built nearly empty starts with a ratio that says nothing.
        ratio = size / max(source_bytes, 1)
        manifest = Manifest(
            format=self.format,
            run=self._run,
            analysis=analysis,
            groups=groups,
            unconfirmed=unconfirmed,
            engine=meta,
            checksums=checksums,
            table_bytes=table_bytes,
            source_bytes=source_bytes,
            fresh_ratio=min(ratio, base.manifest.fresh_ratio) if base else ratio,
            sync_checksums=sync_checksums,
            parity=parity_groups,
        )
        stored = with_checksum(manifest._asdict() | {"analysis": vars(analysis)})
        write_file(folder / generations.MANIFEST_COPY, stored, durable=False)
        flush_folder(folder)  # so that no manifest is on disk before the files that it names
        replace_file(folder / generations.MANIFEST, stored)
        flush_folder(folder.parent)
        self._committed = Generation(folder, manifest)

    def publish(self) -> IndexSummary:
        """Swap the pointer, and remove the other generations and all parts."""
        assert self._committed
        generations.publish(self._committed)
        generations.remove_generations(self._folder.parent, keep=[self._folder])
        generations.remove_parts(self._folder.parent)
        return self._committed.summary

    def close(self) -> None:
        """Remove an uncommitted draft. A failed commit is never retried: it would lose records."""
        for part in self._parts:
            part.abandon()
        if not self._committed and self._folder.exists():
            generations.remove_generation(self._folder)

    def _inherit_segments(self) -> list[Segment]:
        """Link the base's files, and return its segments without the removed files' documents."""
        if not self._base:
            import tantivy

            tantivy.Index(engine.schema(), str(self._folder))
            self._meta = read_meta(self._folder)
            return []
        self._meta = self._base.manifest.engine
        segments: list[Segment] = self._meta["segments"]
        for name in self._base_packs + [n for segment in segments for n in segment_files(segment)]:
            generations.link_or_copy(name, self._base.folder, self._folder)
            self._crcs[name] = self._base.manifest.checksums[name].crc
        if not self._removed:
            return segments
        # A commit copies the lists of deletions, so damage there would get a new checksum.
        lists = [name for name in self._crcs if name.endswith(".del")]
        if damage := self._base.damage(thorough=True, names=lists):
            raise IndexDamagedError(*damage[0])
        step = _MERGED_FROM_SEGMENTS - 1
        groups = [segments[at : at + step] for at in range(0, len(segments), step)]
        return [segment for group in groups for segment in self._edit(group, self._removed)]

    def _link_parts(self) -> list[Segment]:
        segments = []
        for part in self._included:
            part.await_finish()
            if not (part.folder / ENGINE_META).exists():
                continue  # it was given no document
            written = read_meta(part.folder)["segments"]
            names = [name for segment in written for name in segment_files(segment)]
            for name in [*names, packs.pack_name(part.pack_number)]:
                if self._crcs.pop(name, None) is not None:  # a pack that the part has extended
                    (self._folder / name).unlink()
                generations.link_or_copy(name, part.folder, self._folder)
            segments += written
        return segments

    def _merge_small(self, segments: list[Segment]) -> list[Segment]:
        """Merge the segments that small syncs left, once there are enough of them."""
        total = sum(segment["max_doc"] for segment in segments)
        limit = max(total * _SMALL_SEGMENT_SHARE, _SMALL_SEGMENT_DOCUMENTS)
        small = [segment for segment in segments if segment["max_doc"] < limit]
        if len(small) < _MERGED_FROM_SEGMENTS:
            return segments
        # A merge would copy damage under a new checksum. The next full sync repairs it instead.
        names = self._crcs.keys() & {name for segment in small for name in segment_files(segment)}
        if self._base and self._base.damage(thorough=True, names=names):
            return segments
        return [segment for segment in segments if segment not in small] + self._edit(small, [])

    def _edit(self, segments: list[Segment], removed: list[str]) -> list[Segment]:
        """Commit deletions with a writer that sees only these segments. Return what they become."""
        (self._folder / ENGINE_META).write_text(json.dumps({**self._meta, "segments": segments}))
        # Otherwise the writer would delete what an earlier one wrote for other segments.
        (self._folder / ".managed.json").unlink(missing_ok=True)
        writer = _open_writer(self._folder, _SMALLEST_HEAP_BYTES)
        for key in removed:
            writer.delete_documents_by_term(fields.FILE.name, key)
        writer.commit()
        writer.wait_merging_threads()
        self._meta = read_meta(self._folder)
        return list(self._meta["segments"])

    def _write_parity(self, files: list[str]) -> parity.Groups:
        """Link the base's parity files whose groups are unchanged, and cover all other files."""
        groups: parity.Groups = {}
        inherited = self._crcs.keys() & files
        for name, members in self._base.manifest.parity.items() if self._base else ():
            if inherited.issuperset(members):
                assert self._base
                generations.link_or_copy(name, self._base.folder, self._folder)
                groups[name] = members
        covered = {member for members in groups.values() for member in members}
        others = [name for name in files if name not in covered]
        return groups | parity.write_groups(self._folder, others, self._crcs)

    def _checksum(self, name: str) -> Checksum:
        """Return a file's checksum. A linked file keeps the one that it was made with."""
        info = os.stat(f"{self._folder}/{name}")
        crc = self._crcs[name] if name in self._crcs else file_crc(self._folder / name)
        return Checksum(info.st_size, info.st_mtime_ns, crc)
