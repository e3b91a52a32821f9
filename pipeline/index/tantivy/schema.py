"""Tantivy's schema, opening an index, and its failures as ours."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....schemas.errors import IndexDamagedError
from ....schemas.fields import FIELDS, EngineField
from .packs import LOCATION_FIELD

# It is imported where it is used, since a sync with no change needs no engine.
if TYPE_CHECKING:
    import tantivy

STORED_RECORD = "record"
READER_LOCK = ".tantivy-meta.lock"


def _detail(field: EngineField) -> str:
    return "position" if field.positions else "freq" if field.frequencies else "basic"


@cache
def schema() -> "tantivy.Schema":
    """Build Tantivy's schema from the shared list of fields."""
    import tantivy

    builder = tantivy.SchemaBuilder()
    for field in FIELDS:
        if field.holds == "number":
            builder.add_unsigned_field(field.name, fast=True)
            continue
        builder.add_text_field(
            field.name,
            fast=field.holds == "label",
            tokenizer_name="whitespace" if field.holds == "words" else "raw",
            index_option=_detail(field),
        )
    builder.add_bytes_field(STORED_RECORD, stored=True)
    builder.add_unsigned_field(LOCATION_FIELD, fast=True)
    return builder.build()


def has_our_schema(meta: dict[str, Any]) -> bool:
    """Tell whether an index has our fields. If not, Tantivy refuses to write to it."""
    stored = [(f["name"], f["options"].get("indexing", {}).get("record")) for f in meta["schema"]]
    ours = [(f.name, None if f.holds == "number" else _detail(f)) for f in FIELDS]
    return stored == [*ours, (STORED_RECORD, None), (LOCATION_FIELD, None)]


def with_our_fields(meta: dict[str, Any]) -> dict[str, Any] | None:
    """Add the fields that an older index lacks to its `meta.json`, so that they match nothing.

    Returns None if it lacks none. Each takes the options of a stored field of its kind.
    """
    stored = {field["name"]: field for field in meta["schema"]}
    of_kind = {field[1:]: stored[field.name] for field in FIELDS if field.name in stored}
    added = [of_kind[f[1:]] | {"name": f.name} for f in FIELDS if f.name not in stored]
    return meta | {"schema": meta["schema"] + added} if added else None


def open_index(folder: Path, meta: dict[str, Any] | None = None) -> "tantivy.Index":
    """Open a generation for reading, even if this user may not write to it.

    With `meta`, that is read in place of its own `meta.json`.
    """
    lock = folder / READER_LOCK
    if not folder.is_dir() or (not meta and os.access(lock if lock.exists() else folder, os.W_OK)):
        return _open(folder)
    # Tantivy writes a lock file while it opens an index, and then needs only what it has mapped.
    with scratch_folder() as links:
        if meta:
            (links / "meta.json").write_text(json.dumps(meta))
        for name in set(os.listdir(folder)) - {READER_LOCK, *os.listdir(links)}:
            os.symlink(folder.absolute() / name, links / name)
        return _open(links)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a temporary folder to open an index in.

    Opening starts a thread of Tantivy's, which may write the lock file again at any later moment.
    So the folder is renamed before it is emptied, and a file that still slips in is no error.
    """
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="mulu-index-", ignore_cleanup_errors=True) as parent:
        folder = Path(parent, "open")
        folder.mkdir()
        try:
            yield folder
        finally:
            folder.rename(Path(parent, "closed"))


def _open(folder: Path) -> "tantivy.Index":
    import tantivy

    index = tantivy.Index.open(str(folder))
    index.config_reader("manual")  # a generation never changes, so nothing need watch it
    return index


def is_engine_failure(error: BaseException) -> bool:
    """Tell whether Tantivy raised an error: a ValueError, or a panic, which is no Exception."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


@contextmanager
def failures_as_damage() -> Iterator[None]:
    """Turn Tantivy's failures in a read into IndexDamagedError."""
    try:
        yield
    except BaseException as error:
        if is_engine_failure(error):
            raise IndexDamagedError("its data", f"cannot be read ({error})") from None
        raise
