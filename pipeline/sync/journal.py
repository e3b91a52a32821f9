"""A part's journal, from which the next run takes over the work of one that was killed.

A part that ended every few seconds would need none, but each part is a segment, and each segment
slows every search. So a long run saves each batch in its part's folder, as it is analyzed:

- `documents` has the batch's documents. It is deleted when the part is finished.
- `<run key>.rows` has a `Row` for each file that was written.
- `receipt.json` marks a finished part, and has the CRC-32 of each file in the folder.

A batch is its length, its CRC-32, and plain values in `marshal` form. Nothing is flushed to disk,
since work that fails its checksum is simply done again.
"""

import marshal
import os
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from ...schemas.quick_classes import NamedTuple
from ..files.checksums import file_crc, read_checksummed, replace_file, with_checksum
from ..index.store import FileEntry
from .jobs import AnalyzedFile, Job, SavedDocuments

_DOCUMENTS = "documents"
_RECEIPT = "receipt.json"
_HEADER = struct.Struct("<QI")
_KNOWN, _LOCATION, _ORIGINAL, _SAVED = map(
    Job._fields.index, ("known", "location", "original_page", "saved")
)


class Row(NamedTuple):
    """What a job gave, and where its documents are, unless they came from another journal."""

    result: AnalyzedFile
    documents: SavedDocuments | None


def job_key(job: Job) -> bytes:
    """Return all that decides a job's documents, but for its files' bytes."""
    values: list[Any] = list(job)
    values[_KNOWN], values[_LOCATION], values[_SAVED] = tuple(job.known), None, None
    values[_ORIGINAL] = job.original_page and job_key(job.original_page)
    return marshal.dumps(values, 2)  # in this version, equal values give equal bytes


class Journal:
    """Writes one part's journal. Without room for it, the run goes on and only cannot resume."""

    def __init__(self, folder: Path, run_key: str) -> None:
        self._folder, self._rows = folder, _rows_file(folder, run_key)
        self._has_failed = False

    def add(self, batch: Sequence[tuple[Job, AnalyzedFile, Sequence[tuple[Any, ...]]]]) -> None:
        """Save some jobs, each with its result and its documents."""
        if self._has_failed:
            return
        rows, documents = [], list[list[tuple[Any, ...]]]()
        for job, result, of_job in batch:
            if result.written:
                place = None if result.resumed else len(documents)
                rows.append((job_key(job), tuple(result.entry), result.original_hash, place))
                documents += [] if result.resumed else [list(map(tuple, of_job))]
        try:
            _append(self._rows, (_append(self._folder / _DOCUMENTS, documents), rows))
        except OSError:
            self._has_failed = True
            for path in (self._rows, self._folder / _DOCUMENTS):
                path.unlink(missing_ok=True)

    def finish(self) -> None:
        """Write the receipt of a part that the engine has finished."""
        with suppress(OSError):
            names = set(os.listdir(self._folder)) - {_DOCUMENTS}
            crcs = {name: file_crc(self._folder / name) for name in names}
            replace_file(self._folder / _RECEIPT, with_checksum(crcs), durable=False)
            (self._folder / _DOCUMENTS).unlink()


def read_rows(folder: Path, run_key: str) -> dict[bytes, Row]:
    """Return a journal's rows by `job_key`, up to any damage. One of another run key has none."""
    found, documents = {}, folder / _DOCUMENTS
    has_documents = documents.exists()
    with suppress(OSError, ValueError), open(_rows_file(folder, run_key), "rb") as file:
        while True:
            offset, rows = _read_batch(file)
            for key, entry, original_hash, place in rows:
                result = AnalyzedFile(FileEntry(*entry), None, True, original_hash, resumed=True)
                is_saved = has_documents and place is not None
                saved = SavedDocuments(result, str(documents), offset, place) if is_saved else None
                found[key] = Row(result, saved)
    return found


def is_finished(folder: Path) -> bool:
    """Tell whether a part has a receipt, and every file that it names is undamaged."""
    with suppress(OSError, ValueError):
        crcs = read_checksummed(folder / _RECEIPT)
        return all(file_crc(folder / name) == crc for name, crc in crcs.items())
    return False


def read_documents(saved: SavedDocuments) -> list[tuple[Any, ...]] | None:
    """Return the values of one job's documents, or None if they are gone or damaged."""
    with suppress(OSError, ValueError):
        return list(_batch_at(saved.path, saved.offset)[saved.place])
    return None


@lru_cache(maxsize=2)  # jobs come in about the order in which they were saved
def _batch_at(path: str, offset: int) -> Any:
    with open(path, "rb") as file:
        file.seek(offset)
        return _read_batch(file)


def _rows_file(folder: Path, run_key: str) -> Path:
    return folder / f"{run_key}.rows"


def _append(path: Path, value: Any) -> int:
    """Add a batch to a file, and return its offset."""
    content = marshal.dumps(value, 2)  # later versions spend time looking for repeated objects
    with open(path, "ab") as file:
        offset = file.tell()
        file.writelines([_HEADER.pack(len(content), zlib.crc32(content)), content])
    return offset


def _read_batch(file: BinaryIO) -> Any:
    """Read the next batch. Raises ValueError at the file's end, or if the batch is damaged."""
    if len(header := file.read(_HEADER.size)) == _HEADER.size:
        size, crc = _HEADER.unpack(header)
        is_possible = 0 < size <= os.fstat(file.fileno()).st_size
        if is_possible and zlib.crc32(content := file.read(size)) == crc:
            return marshal.loads(content)
    raise ValueError("the journal ends here")
