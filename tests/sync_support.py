"""Looking into a state folder, and damaging one. For the sync tests and the fault campaign."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from mulu.pipeline import Catalog
from mulu.pipeline.index.engine import all_records
from mulu.pipeline.index.tantivy.generations import load_generation, read_pointer
from mulu.pipeline.index.tantivy.reader import current_reader

DAMAGE = ("flip", "rot", "cut", "empty", "remove")
_KEPT = {
    *(".gitignore", "source-folders.json"),
    *("current.json", "ledger.jsonl", "ledger.reserve", "ledger.damaged", "writer.lock"),
    *("stat-cache.bin", "vectors-1.sqlite", "vectors-receipt.json"),
}


def generation(state):
    return load_generation(read_pointer(state))


def records(state):
    """Every record, whole and by id. A list, so that one stored twice shows."""
    return sorted(all_records(current_reader(state)), key=lambda record: record.id)


def undated(records):
    """A file that is touched, or written again with the same bytes, keeps its record's date."""
    return [replace(record, updated=None) for record in records]


def ids(state):
    return [record.id for record in records(state)]


def fresh_build(folder):
    """A new catalog, beside `folder`, of the same sources and settings."""
    twin = Path(tempfile.mkdtemp(prefix="fresh-", dir=folder.parent))
    for path in folder.iterdir():
        if path.name != ".mulu":
            (twin / path.name).symlink_to(path)
    catalog = Catalog.open(twin)
    catalog.sync()
    return catalog


def ranking(catalog, query, ranker="signals"):
    hits = catalog.search(query, ranker=ranker).hits
    return [(hit.id, round(hit.score, 4)) for hit in hits]


def assert_equals_fresh_build(catalog, queries=()):
    """Returns how many times a fresh build's size the index has."""
    fresh = fresh_build(catalog.folder)
    state, fresh_state = catalog.folder / ".mulu", fresh.folder / ".mulu"
    assert undated(records(state)) == undated(records(fresh_state))
    assert generation(state).manifest.groups == generation(fresh_state).manifest.groups
    for query in queries:
        assert ranking(catalog, query) == ranking(fresh, query)
    ratio = index_bytes(state) / index_bytes(fresh_state)
    shutil.rmtree(fresh.folder)
    return ratio


def index_bytes(state):
    """On disk, whatever the manifest says."""
    return sum(path.stat().st_size for path in state.glob("gen-*/*"))


def litter(state):
    current = generation(state)
    known = {*current.every_checksum, "manifest.json", "manifest-copy.json", ".tantivy-meta.lock"}
    stray = set(os.listdir(state)) - _KEPT - {current.folder.name}
    return sorted(stray | (set(os.listdir(current.folder)) - known))


def damage(path, how, rng):
    """`rot` flips a bit and leaves the mtime, as a failing disk does."""
    before, content = path.stat(), bytearray(path.read_bytes())
    # A new file: cutting one that this process has mapped would kill it.
    path.unlink()
    if how == "remove":
        return
    if how in ("flip", "rot"):
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    else:
        del content[rng.randrange(1, len(content)) if how == "cut" else 0 :]
    path.write_bytes(content)
    mtime_ns = before.st_mtime_ns + (0 if how == "rot" else 10**9)
    os.utime(path, ns=(before.st_atime_ns, mtime_ns))


def pages(count, word="common"):
    return {f"p{n}.md": f"# Page {n}\n\n{word} topic{n}\n" for n in range(count)}


def tools(*names, **extra):
    listed = [{"name": n, "description": f"common tool {n}", "inputSchema": {}} for n in names]
    return {"tools": listed, **extra}
