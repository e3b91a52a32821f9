import os
import shutil
import time

import pytest
from mulu.pipeline.files.checksums import read_checksummed, with_checksum
from mulu.schemas.errors import IndexUnavailableError, NotFoundError
from sync_support import assert_equals_fresh_build, generation, ids, pages, records, tools


def counts(run):
    return run.added, run.updated, run.removed


def tree(folder):
    paths = [folder, *folder.rglob("*")]
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths}


def let_the_clock_tick():
    """A file read in the tick it was written in is not trusted to the stat cache."""
    time.sleep(0.05)


def test_a_dictionary_edit_is_noticed(kb):
    kb.write("words.txt", "")
    kb.configure(after='[analysis]\nuser_dict = "words.txt"')
    kb.index({"a.md": "启用云枢网关", "b.md": "网关与云"})
    kb.write("words.txt", "云枢网关\n")
    assert kb.catalog.status().pending.rebuild == "the user dictionary changed"
    assert "user dictionary" in kb.catalog.search("云枢网关").warnings[0]
    run = kb.catalog.sync()
    assert (run.kind, run.cause) == ("rebuild", "the user dictionary changed")
    assert kb.paths("云枢网关", ranker="signals") == ["a.md"]
    assert_equals_fresh_build(kb.catalog, ["云枢网关", "网关"])
    assert kb.catalog.sync().kind == "sync"


def test_deleted_and_edited_pages_are_stale(kb):
    kb.index(pages(3))
    (kb.folder / "wiki/p0.md").unlink()
    kb.write("wiki/p1.md", "edited")
    (kb.folder / "wiki/p2.md").touch()
    kb.write("wiki/new.md", "new")
    stale = {hit.path: hit.stale for hit in kb.catalog.search("common").hits}
    assert stale == {"p0.md": True, "p1.md": True, "p2.md": False}
    assert kb.catalog.show("wiki:p0.md").stale
    assert kb.json("status")["pending"] == {"added": 1, "updated": 1, "removed": 1, "rebuild": None}


def test_moved_and_deleted_pages_leave_the_index(kb):
    config = (kb.folder / "mulu.toml").read_text()
    kb.write("mulu.toml", config.replace('path = "wiki"', 'path = "wiki"\nexclude = ["raw/**"]'))
    kb.index(pages(4))
    wiki = kb.folder / "wiki"
    (wiki / "p0.md").rename(wiki / "renamed.md")
    (wiki / "raw").mkdir()
    (wiki / "p1.md").rename(wiki / "raw/p1.md")
    (wiki / "p2.md").unlink()
    assert counts(kb.catalog.sync()) == (1, 0, 3)
    assert ids(kb.state) == ["wiki:p3.md", "wiki:renamed.md"]
    assert_equals_fresh_build(kb.catalog, ["common"])


def test_only_what_changed_is_analyzed(kb):
    assert kb.index(pages(1000)).cost.files_analyzed == 1000
    assert kb.catalog.sync().cost.files_analyzed == 0
    assert kb.index({"p1.md": "edited"}).cost.files_analyzed == 1
    let_the_clock_tick()
    kb.catalog.sync()
    page = kb.folder / "wiki/p2.md"
    before = page.stat()
    page.write_text(page.read_text().replace("common", "zephyr"))
    os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert page.stat().st_size == before.st_size
    run = kb.catalog.sync()
    assert (run.cost.files_analyzed, counts(run)) == (1, (0, 1, 0))
    assert kb.paths("zephyr") == ["p2.md"]


def test_dropped_tools_go_and_an_incomplete_dump_deletes_nothing(kb):
    kb.write("tools/s.json", tools("a", "b"))
    kb.catalog.sync()
    kb.write("tools/s.json", tools("c"))
    assert counts(kb.catalog.sync()) == (1, 0, 2)
    assert ids(kb.state) == ["tools:s.json#c"]
    kb.write("tools/s.json", tools("d", nextCursor="2"))
    run = kb.catalog.sync()
    assert "incomplete" in run.problems[0].message
    assert (run.removed, ids(kb.state)) == (0, ["tools:s.json#c"])


def test_an_edit_made_during_the_run_is_found_by_the_next(kb):
    def edit_what_was_read(done, total):
        if done == total:
            kb.write("wiki/a.md", "later")

    kb.write("wiki/a.md", "first")
    kb.catalog.sync(progress=edit_what_was_read)
    assert kb.catalog.search("first").hits[0].stale
    assert kb.catalog.sync().updated == 1
    assert kb.paths("later") == ["a.md"]


def test_a_fresh_checkout_is_hashed_once_and_never_analyzed(kb):
    size = sum(map(len, pages(20).values()))
    kb.index(pages(20))
    built = generation(kb.state).folder
    shutil.rmtree(kb.folder / "wiki")
    for path, text in pages(20).items():
        kb.write(f"wiki/{path}", text)
    let_the_clock_tick()
    runs = [kb.catalog.sync(), kb.catalog.sync(), kb.catalog.sync(verify=True)]
    assert [run.cost.bytes_read for run in runs] == [size, 0, size]
    assert [run.cost.files_analyzed for run in runs] == [0, 0, 0]
    assert generation(kb.state).folder == built


def test_a_dry_run_reports_and_writes_nothing(kb):
    kb.write("wiki/first.md", "first")
    assert kb.json("sync", "--dry-run")["added"] == 1
    assert not kb.state.exists()
    kb.index(pages(3))
    (kb.folder / "wiki/p0.md").unlink()
    kb.write("wiki/p1.md", "edited")
    kb.write("wiki/new.md", "new")
    before = tree(kb.folder)
    assert counts(kb.catalog.sync(dry_run=True)) == (1, 1, 1)
    assert tree(kb.folder) == before
    (generation(kb.state).folder / "files.json").unlink()
    before = tree(kb.folder)
    assert kb.catalog.sync(dry_run=True).kind == "recovery"
    assert tree(kb.folder) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=0), "the index format changed"),
        (lambda manifest: manifest["engine"]["schema"][0].update(name="x"), "format changed"),
        (lambda manifest: manifest["analysis"].update(analyzer="0"), "the analyzer changed"),
        (lambda manifest: manifest["analysis"].update(max_signals=9), "`max_signals` changed"),
        (lambda manifest: manifest["analysis"].update(segmenter="jieba"), "`segmenter` changed"),
    ],
)
def test_an_index_made_another_way_is_rebuilt_with_its_records(kb, change, cause):
    kb.index(pages(3))
    path = generation(kb.state).folder / "manifest.json"
    manifest = read_checksummed(path)
    change(manifest)
    path.write_bytes(with_checksum(manifest))
    if "format" in cause:
        with pytest.raises(IndexUnavailableError, match="mulu sync"):
            kb.catalog.search("common")
    shutil.rmtree(kb.folder / "wiki")
    run = kb.catalog.sync()
    assert run.kind == "rebuild" and cause in run.cause
    assert len(kb.paths("common")) == 3


def test_a_source_that_is_no_longer_configured_is_hidden_and_then_removed(kb):
    kb.write("tools/s.json", tools("a"))
    kb.index(pages(12))
    kb.write("mulu.toml", '[[source]]\nname = "tools"\nkind = "tools"\npath = "tools"\n')
    with pytest.raises(NotFoundError):
        kb.catalog.show("wiki:p0.md")
    assert kb.catalog.status().pending.removed == 12
    assert counts(kb.catalog.sync()) == (0, 0, 12)


def test_a_change_of_kind_outlasts_a_run_without_the_source(kb):
    kb.write("mulu.toml", '[[source]]\nname = "s"\nkind = "wiki"\npath = "s.json"\n')
    file = kb.write("s.json", tools("a"))
    kb.catalog.sync()
    kb.write("mulu.toml", '[[source]]\nname = "s"\nkind = "tools"\npath = "s.json"\n')
    file.rename(kb.folder / "away")
    assert kb.catalog.sync().outcome == "partial"
    (kb.folder / "away").rename(file)
    kb.catalog.sync()
    assert ids(kb.state) == ["s:s.json#a"]


def test_status_counts_what_is_indexed(kb):
    kb.write("tools/s.json", tools("a"))
    long = " ".join(f"word{n}" for n in range(100))
    build = kb.index({"a.md": long, "b.md": "每晚对数据库做全量备份", "c.md": "a short page"})
    kb.catalog.sync()
    status = kb.catalog.status()
    assert status.by_source == {"tools": 1, "wiki": 3}
    assert status.by_kind == {"tool": 1, "page": 3}
    assert (status.by_lang["zh-Hans"], status.capped_share) == (1, 0.25)
    assert (status.last_full_build, status.last_good_run.id) == (build, 2)
    assert status.last_good_age_s >= 0
    printed = kb.cli("status").stdout
    assert "By kind          tool 1, page 3" in printed and "signal" not in printed


def test_a_change_of_encoding_reads_the_source_again(kb):
    source = '[[source]]\nname = "wiki"\nkind = "wiki"\npath = "wiki"\nencoding = "{}"\n'
    kb.write("mulu.toml", source.format("gbk"))
    kb.index({"a.md": "防火牆".encode("big5")})
    let_the_clock_tick()
    kb.catalog.sync()
    kb.write("mulu.toml", source.format("big5"))
    assert kb.catalog.sync().updated == 1
    assert kb.catalog.show("wiki:a.md").text == "防火牆"


def test_a_record_has_the_time_at_which_its_file_last_changed(kb):
    page = kb.write("wiki/a.md", "text")
    os.utime(page, (0, 1_700_000_000))
    kb.catalog.sync()
    page.touch()
    kb.catalog.sync()
    assert records(kb.state)[0].updated == "2023-11-14T22:13:20Z"
