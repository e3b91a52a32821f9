import os
import random
import shutil
from contextlib import suppress

import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.index.tantivy import parity, reader, schema
from mulu.pipeline.index.tantivy.salvage import stored_records
from mulu.schemas.errors import IndexDamagedError, IndexMissingError
from support import delete_index_folder
from sync_support import DAMAGE, damage, generation, ids, litter, pages, records, tools, undated

SEGMENT = ("*.idx", "*.pos", "*.term", "*.store", "*.fast", "*.fieldnorm", "*.del", "*.terms")
FILES = (*SEGMENT, "meta.json", "files.json", "manifest.json", "../current.json")


@pytest.fixture
def built(kb):
    """Two segments, one of them with a deleted document."""
    kb.index(pages(30))
    kb.index({"p0.md": "common edited"})
    return kb


def largest(kb, pattern):
    return max(generation(kb.state).folder.glob(pattern), key=lambda path: path.stat().st_size)


def remove_parity(kb):
    for path in kb.state.glob("gen-*/*.parity"):
        path.unlink()


def contents(kb):
    return {path.name: path.read_bytes() for path in generation(kb.state).folder.iterdir()}


def test_each_file_is_restored_byte_for_byte_after_merges_and_a_compaction(built, monkeypatch):
    monkeypatch.setattr(parity, "_PIECE_BYTES", 1000)
    monkeypatch.setattr(parity, "_LARGE_FROM_BYTES", 3000)
    runs = [built.index(pages(12, "twice"))]
    runs += [built.index({f"new{number}.md": "common"}) for number in range(9)]
    built.index({"p20.md": "edited"})
    assert runs[0].compacted and len(generation(built.state).manifest.engine["segments"]) < 8
    before, rng = contents(built), random.Random(1)
    folder = generation(built.state).folder
    for name in sorted(name for name, content in before.items() if content):
        damage(folder / name, rng.choice(DAMAGE), rng)
        assert [p.path for p in built.catalog.check().problems] == [f"{folder.name}/{name}"]
        run = built.catalog.sync()
        assert (run.kind, run.full, run.cost.files_analyzed) == ("recovery", False, 0)
        assert contents(built) == before
    assert run.recovery.summary.startswith(
        "Kept 39 of 39 records. Restored 1 damaged file of the index. Analyzed no file. It took"
    )


@pytest.mark.parametrize("pattern", ["*.parity", "manifest-copy.json", "files-*"])
def test_damage_to_what_only_a_sync_reads_stops_no_lookup(built, pattern):
    damage(largest(built, pattern), "remove", None)
    assert Catalog.open(built.folder).search("topic7").hits and not built.catalog.check().ok


@pytest.mark.parametrize("lost", ["segment", "pack"])
def test_damage_beyond_parity_redoes_only_the_files_that_it_hit(kb, lost, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.index.tantivy.writer._SMALL_PACK_BYTES", 0)
    kb.index(pages(30))
    old = set(contents(kb))
    kb.write("tools/s.json", tools("away"))
    kb.index({"zh/p1.md": "# 第一页\n\n常见", "new.md": "new"})
    before, folder = records(kb.state), generation(kb.state).folder
    for name in contents(kb).keys() - old:
        if name.endswith((".idx", ".term", ".pos") if lost == "segment" else ".terms"):
            (folder / name).unlink()
    remove_parity(kb)
    shutil.rmtree(kb.folder / "tools")
    run = kb.catalog.sync()
    assert (run.full, run.cost.files_analyzed, run.recovery.kept["records"]) == (False, 2, 31)
    assert (records(kb.state), litter(kb.state)) == (before, []) and kb.catalog.check().ok
    assert kb.paths("topic7") == ["p7.md"] and kb.ids("away")


def test_rot_never_enters_a_parity_file(built):
    before = records(built.state)
    damage(largest(built, "*.fieldnorm"), "rot", random.Random(1))
    for number in range(12):  # until one of them has to read that file
        page = built.write("wiki/p0.md", f"edit {number}")
        with suppress(IndexDamagedError):
            built.catalog.sync(paths=[page])
    built.index({"p0.md": "common edited"})
    assert undated(records(built.state)) == undated(before) and built.catalog.check().ok
    assert max(run.cost.files_analyzed for run in built.catalog.runs().runs[1:]) == 1


@pytest.mark.parametrize("pattern", FILES)
def test_damage_is_named_refused_and_recovered_from(built, pattern, capfd):
    rng = random.Random(pattern)
    for number, how in enumerate(DAMAGE):
        built.index({"p0.md": f"common edited {number}"})
        before, path = records(built.state), largest(built, pattern)
        damage(path, how, rng)
        catalog = Catalog.open(built.folder)
        assert [p.path.rpartition("/")[2] for p in catalog.check().problems] == [path.name]
        for method, *arguments in (
            (catalog.search, "common"),
            (catalog.context, "common", 500),
            (catalog.show, "wiki:p1.md"),
        ):
            with pytest.raises(IndexDamagedError, match=f"{path.name}.*mulu sync"):
                method(*arguments)
        run = catalog.sync()
        assert (run.kind, run.outcome) == ("recovery", "ok")
        assert path.name in run.recovery.damage[0]
        assert (run.cost.files_analyzed, run.recovery.redone["index_files"]) == (0, 1)
        assert catalog.check().ok
        assert (records(built.state), litter(built.state)) == (before, [])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("has_parity", [True, False])
@pytest.mark.parametrize("pattern", FILES)
def test_the_records_of_a_missing_source_outlive_damage(built, pattern, has_parity):
    before = records(built.state)
    shutil.rmtree(built.folder / "wiki")
    if not has_parity and pattern != "*.store":  # which has the only other copy of the records
        remove_parity(built)
    damage(largest(built, pattern), "remove", None)
    run = built.catalog.sync()
    assert (run.outcome, run.recovery.lost["records"]) == ("partial", 0)
    assert records(built.state) == before


def test_records_outlive_a_list_of_deletions_whose_checksum_holds_but_not_its_footer(built):
    before, path = records(built.state), largest(built, "*.del")
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content.replace(b'"version"', b'"vErsion"'))
    shutil.rmtree(built.folder / "wiki")
    remove_parity(built)
    assert built.catalog.sync().recovery.lost["records"] == 0
    assert records(built.state) == before


def test_a_loss_is_reported_when_the_stored_copy_and_the_source_are_both_gone(built):
    (built.folder / "wiki").rename(built.folder / "away")
    damage(largest(built, "*.store"), "cut", random.Random(1))
    remove_parity(built)
    run = built.catalog.sync()
    assert (run.outcome, run.records, run.recovery.lost["records"]) == ("partial", 1, 29)
    assert sum("were lost" in problem.message for problem in run.problems) == 29
    (built.folder / "away").rename(built.folder / "wiki")
    assert built.catalog.sync().added == 29


def test_salvaging_a_damaged_store_is_silent_and_invents_nothing(built, capfd):
    sound, path = records(built.state), largest(built, "*.store")
    content, rng = path.read_bytes(), random.Random(1)
    for _ in range(20):
        # The table of blocks lies near the end, and a flip there makes the engine panic.
        damaged = bytearray(content)
        damaged[-rng.randrange(1, 200)] ^= 1 << rng.randrange(8)
        path.unlink()
        path.write_bytes(damaged)
        others = {record.text for record in stored_records(path.parent) if record not in sound}
        assert others <= {pages(1)["p0.md"]}  # the version that was replaced
    assert capfd.readouterr().err == ""


def test_a_cut_meta_json_gives_a_clear_error_and_rebuild_recovers(built):
    damage(largest(built, "meta.json"), "cut", random.Random(1))
    for command in (("search", "common"), ("check",), ("status",)):
        done = built.cli(*command)
        assert done.returncode == 5 and "meta.json" in done.stderr
        assert "mulu sync" in done.stdout + done.stderr and "Traceback" not in done.stderr
    assert built.cli("rebuild").returncode == 0
    assert built.paths("topic7") == ["p7.md"]


@pytest.mark.parametrize("pattern", ["*.term", "*.terms", "files-*"])
def test_rot_that_a_lookup_does_not_look_for_is_found_by_the_next_sync(built, pattern, monkeypatch):
    monkeypatch.setattr(reader, "_VERIFIED_UP_TO_BYTES", 0)
    before, path = records(built.state), largest(built, pattern)
    damage(path, "rot", random.Random(1))
    assert path.name in built.catalog.check().problems[0].path
    assert path.name in built.catalog.sync().recovery.damage[0]
    assert records(built.state) == before


def test_an_open_catalog_notices_a_file_resized_in_place(built):
    """After a cut, reading on through the old mapping would end the process with SIGBUS."""
    assert built.paths("topic7") == ["p7.md"]
    # This file grows, since a thread of Tantivy's may still be reading it, and a cut would kill it.
    path = largest(built, "*.term")
    before = path.stat()
    os.truncate(path, before.st_size + 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(IndexDamagedError):
        built.paths("topic7")
    built.catalog.sync()
    assert built.paths("topic7") == ["p7.md"]


def test_a_bad_pointer_is_repaired_from_the_newest_finished_generation(built, tmp_path):
    old = generation(built.state).folder
    shutil.copytree(old, tmp_path / "old")
    built.index({"new.md": "new"})
    shutil.copytree(tmp_path / "old", old)
    shutil.copytree(old, built.state / "gen-000099", ignore=shutil.ignore_patterns("manifest*"))
    (built.state / "current.json").write_text("{}")
    run = built.catalog.sync()
    assert (run.kind, run.cost.files_analyzed) == ("recovery", 0)
    assert (len(ids(built.state)), litter(built.state)) == (31, [])


def test_a_pointer_from_an_older_backup_is_repaired(built):
    pointer = (built.state / "current.json").read_bytes()
    built.index({"new.md": "new"})
    (built.state / "current.json").write_bytes(pointer)
    shutil.rmtree(built.folder / "wiki")
    assert "which is missing" in built.catalog.check().problems[0].message
    assert built.catalog.sync().records == len(ids(built.state)) == 31


def test_a_deleted_generation_is_rebuilt(built):
    delete_index_folder(generation(built.state).folder)
    assert not built.catalog.check().ok
    assert (built.catalog.sync().kind, len(ids(built.state))) == ("recovery", 30)


def test_no_index_is_not_damage(kb):
    for method in (kb.catalog.check, kb.catalog.status, lambda: kb.catalog.search("x")):
        with pytest.raises(IndexMissingError, match="mulu sync"):
            method()


def test_a_damaged_cache_is_simply_made_again(built):
    (built.state / "stat-cache.bin").write_text("{")
    assert built.catalog.check().ok
    run = built.catalog.sync()
    assert (run.kind, run.cost.files_analyzed) == ("sync", 0)


def test_a_lock_file_that_comes_late_does_not_fail_a_scratch_folder(monkeypatch):
    """Tantivy's thread writes it between the listing of the folder and its removal."""
    remove = os.rmdir

    def remove_after_the_lock(path, **options):
        with suppress(FileNotFoundError):
            (folder / schema.READER_LOCK).touch()
        remove(path, **options)

    with schema.scratch_folder() as folder:
        monkeypatch.setattr(os, "rmdir", remove_after_the_lock)
    assert not folder.parent.exists()
