"""`mulu sync PATH...`"""

import shutil
import unicodedata

import pytest
from mulu.schemas.errors import UsageError
from sync_support import assert_equals_fresh_build, damage, generation, ids, pages, tools


def test_only_the_named_files_and_folders_are_synced(kb):
    kb.index({"a.md": "a", "ab.md": "b", "old/c.md": "c", "old-too/d.md": "d", "e.md": "e"})
    for path in ("a.md", "ab.md", "new/deep/f.md", "g.md"):
        kb.write(f"wiki/{path}", "edited")
    for folder in ("old", "old-too"):
        shutil.rmtree(kb.folder / "wiki" / folder)
    run = kb.json("sync", "wiki/a.md", "wiki/old/", "./wiki/new", "wiki/new/deep/f.md")
    assert run["changes"] == {
        "added": ["wiki:new/deep/f.md"],
        "updated": ["wiki:a.md"],
        "removed": ["wiki:old/c.md"],
    }
    assert (run["outcome"], run["records"], run["problems"]) == ("ok", 5, [])
    rest = kb.catalog.sync()
    assert (rest.added, rest.updated, rest.removed, rest.paths) == (1, 1, 1, None)
    assert_equals_fresh_build(kb.catalog, ["edited"])


def test_a_path_may_be_spelled_in_any_way(kb, tmp_path, monkeypatch):
    name = unicodedata.normalize("NFD", "é.md")
    kb.index({name: "first"})
    (tmp_path / "link").symlink_to(kb.folder / "wiki")
    monkeypatch.chdir(kb.folder / "wiki")
    composed = unicodedata.normalize("NFC", name)
    spellings = [name, composed, f"wiki/{name}", tmp_path / "link" / name, "..", kb.folder / "wiki"]
    for number, path in enumerate(spellings):
        kb.write(f"wiki/{name}", f"version {number}")
        run = kb.catalog.sync(paths=path)
        assert (run.updated, run.records, run.problems) == (1, 1, [])


def test_a_wrong_path_is_refused_or_warned_of(kb, tmp_path):
    kb.index(pages(1))
    with pytest.raises(UsageError, match="in no source"):
        kb.catalog.sync([tmp_path / "elsewhere.md"])
    kb.write("wiki/ops/a.md", "a")
    for as_printed in ("ops/a.md", "wiki:ops/a.md"):
        with pytest.raises(UsageError, match=r"source's folder: `wiki/ops/a\.md`"):
            kb.catalog.sync([as_printed])
    (problem,) = kb.catalog.sync(["wiki/typo.md"]).problems
    assert (problem.path, problem.message[:21]) == ("typo.md", "there is no such file")


def test_a_named_file_that_the_source_leaves_out_stays_out(kb):
    source = 'name = "wiki"\nkind = "wiki"\npath = "wiki"\nexclude = ["raw/**"]\ngitignore = true'
    kb.write("mulu.toml", f"[[source]]\n{source}\n")
    kb.index({".gitignore": "drafts/", "a.md": "a", "b.md": "b"})
    left_out = ["raw/a.md", "drafts/deep/a.md", ".hidden/a.md", "a.txt"]
    assert kb.catalog.sync([kb.write(f"wiki/{path}", "text") for path in left_out]).added == 0
    kb.catalog.sync([kb.write("wiki/.gitignore", "b.md")])
    assert ids(kb.state) == ["wiki:a.md", "wiki:drafts/deep/a.md"]


def test_the_guards_hold_against_the_whole_source(kb):
    kb.write("tools/s.json", tools(*"abcdefghijkl"))
    kb.index(
        {f"{folder}/{p}": t for folder, n in (("a", 12), ("b", 3)) for p, t in pages(n).items()}
    )
    shutil.rmtree(kb.folder / "wiki/b")
    assert kb.catalog.sync(["wiki/b"]).removed == 3
    shutil.rmtree(kb.folder / "wiki/a")
    run = kb.catalog.sync(["wiki/a", kb.write("tools/s.json", tools("a"))])
    assert (run.outcome, run.records, len(run.problems)) == ("partial", 24, 2)
    kb.catalog.sync([kb.write("wiki/new.md", "new")])
    assert len(generation(kb.state).manifest.unconfirmed["wiki"]) == 12
    shutil.rmtree(kb.folder / "wiki")
    assert kb.catalog.sync(["wiki/new.md"], allow_mass_delete=True).removed == 0


def test_a_folder_that_comes_back_untouched_is_found_by_the_next_full_sync(kb):
    kb.index({"sub/a.md": "a", "b.md": "b"})
    kb.catalog.sync()
    (kb.folder / "wiki/sub").rename(kb.folder / "away")
    assert kb.catalog.sync(["wiki/sub"]).removed == 1
    (kb.folder / "away").rename(kb.folder / "wiki/sub")
    assert kb.catalog.sync().added == 1


def test_one_file_reads_and_writes_one_part_of_the_table(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.index.tantivy.file_table._PART_ENTRIES", 4)
    kb.index(pages(40))
    before = {path.name for path in generation(kb.state).folder.glob("files-*")}
    run = kb.catalog.sync([kb.write("wiki/p7.md", "edited")])
    after = {path.name for path in generation(kb.state).folder.glob("files-*")}
    assert (len(before), len(before - after), len(after - before)) == (10, 1, 1)
    assert run.cost.bytes_read == 2 * len("edited")
    for number in range(20):
        kb.write(f"wiki/p1/{number}.md", "new")
    assert kb.catalog.sync(["wiki/p1"]).added == 20
    shutil.rmtree(kb.folder / "wiki/p1")
    assert kb.catalog.sync(["wiki/p1"]).removed == 20
    assert kb.catalog.sync().cost.files_analyzed == 0


def test_an_index_that_needs_building_or_repair_gets_a_whole_sync(kb):
    kb.write("wiki/b.md", "b")
    assert kb.catalog.sync([kb.write("wiki/a.md", "a")]).records == 2
    damage(next(generation(kb.state).folder.glob("files-*")), "remove", None)
    run = kb.catalog.sync(["wiki/a.md"])
    assert (run.kind, run.records, run.paths) == ("recovery", 2, None)


def test_the_nightly_alerts_and_the_last_good_run_are_those_of_whole_syncs(kb):
    kb.write("tools/bad.json", "{")
    nightly = kb.index(pages(1))
    assert kb.catalog.sync([kb.write("wiki/a.md", "a")], strict=True).outcome == "ok"
    status = kb.catalog.status()
    assert (status.last_good_run, status.problems) == (nightly, nightly.problems)
    assert kb.catalog.sync().new_problems == []
    kb.catalog.sync([kb.write("tools/bad.json", tools("a"))])
    assert kb.catalog.status().problems == []
