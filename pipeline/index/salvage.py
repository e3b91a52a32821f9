"""Reading what can still be read of a generation, healthy or not."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tantivy

from ...schemas.errors import IndexUnavailableError
from ...schemas.record import Record
from . import engine
from .documents import unpack_record
from .draft import link_or_copy, segment_files
from .generations import ENGINE_META, load_generation

SCRATCH = "salvage.tmp"


def stored_records(folder: Path) -> Iterator[Record]:
    """Each segment is opened alone and each record is checksummed, so damage stays local."""
    meta = _engine_meta(folder)
    scratch = folder.parent / SCRATCH
    for segment in meta.get("segments", ()):
        try:
            searcher, addresses = _open_segment(folder, scratch, meta, segment)
        except BaseException as error:
            if not (engine.is_engine_failure(error) or isinstance(error, FileNotFoundError)):
                raise
            continue
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        for address in addresses:
            try:
                record = unpack_record(searcher.doc(address).get_first(engine.STORED_RECORD) or b"")
            except BaseException as error:
                if not engine.is_engine_failure(error):
                    raise
                continue
            yield record


def _engine_meta(folder: Path) -> dict[str, Any]:
    try:
        return load_generation(folder).manifest.engine
    except IndexUnavailableError:
        try:
            meta = json.loads((folder / ENGINE_META).read_bytes())
            for segment in meta["segments"]:
                segment_files(segment)
        except (OSError, ValueError, LookupError, TypeError):
            return {}
        return dict(meta)


def _open_segment(
    folder: Path, scratch: Path, meta: dict[str, Any], segment: dict[str, Any]
) -> tuple[tantivy.Searcher, list[tantivy.DocAddress]]:
    scratch.mkdir(exist_ok=True)
    for name in segment_files(segment):
        if (folder / name).exists():
            link_or_copy(folder / name, scratch / name)
    (scratch / ENGINE_META).write_text(json.dumps({**meta, "segments": [segment]}))
    searcher = engine.open_index(scratch).searcher()
    hits = searcher.search(tantivy.Query.all_query(), max(searcher.num_docs, 1), count=False).hits
    return searcher, sorted((address for _, address in hits), key=lambda address: address.doc)
