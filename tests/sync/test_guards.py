import os
import shutil

import pytest
from sync_support import assert_equals_fresh_build, ids, pages, tools

either_command = pytest.mark.parametrize("command", ["sync", "rebuild"])


def delete(kb, numbers):
    for number in numbers:
        (kb.folder / f"wiki/p{number}.md").unlink()


def stale(kb):
    return sorted(hit.id for hit in kb.catalog.search("common", k=50).hits if hit.stale)


def test_an_unmounted_folder_is_not_a_deletion(kb):
    kb.index(pages(20))
    (kb.folder / "wiki").rename(kb.folder / "away")
    done = kb.cli("sync", "--allow-mass-delete")
    assert done.returncode == 3 and "source `wiki` cannot be read" in done.stderr
    assert len(stale(kb)) == 20
    (kb.folder / "wiki").mkdir()  # a mount point with nothing mounted
    done = kb.cli("sync")
    assert done.returncode == 3 and "--allow-mass-delete" in done.stderr
    assert len(stale(kb)) == 20
    assert kb.cli("sync", "--allow-mass-delete").returncode == 0
    assert ids(kb.state) == [] and kb.catalog.search("common").status == "no_match"


def test_the_last_page_of_a_small_wiki_can_be_deleted(kb):
    kb.index(pages(1))
    delete(kb, [0])
    assert (kb.catalog.sync().outcome, ids(kb.state)) == ("ok", [])


@either_command
def test_other_sources_sync_while_one_is_missing(kb, command):
    kb.index(pages(3))
    (kb.folder / "wiki").rename(kb.folder / "away")
    kb.write("tools/s.json", tools("a"))
    run = getattr(kb.catalog, command)()
    assert (run.outcome, run.records, run.added, run.removed) == ("partial", 4, 1, 0)
    (kb.folder / "away").rename(kb.folder / "wiki")
    assert len(stale(kb)) == 3  # the same bytes, but no sync has confirmed them
    assert kb.catalog.sync().outcome == "ok"
    assert stale(kb) == []
    assert_equals_fresh_build(kb.catalog, ["common"])


@either_command
@pytest.mark.parametrize(("had", "deleted", "left"), [(9, 9, 0), (10, 5, 5), (10, 6, 10)])
def test_the_guard_starts_above_half_of_ten_records(kb, command, had, deleted, left):
    kb.index(pages(had))
    delete(kb, range(deleted))
    run = getattr(kb.catalog, command)()
    assert (run.outcome, len(ids(kb.state))) == ("partial" if left == had else "ok", left)


@either_command
def test_a_catalog_that_shrinks_is_held_while_other_edits_apply(kb, command):
    kb.write("tools/s.json", tools(*"abcdefghijkl"))
    kb.catalog.sync()
    kb.write("tools/s.json", tools("a"))
    kb.write("tools/t.json", tools("z"))
    for _ in range(2):
        run = getattr(kb.catalog, command)()
        assert (run.outcome, run.records) == ("partial", 13)
    assert "tools:t.json#z" not in stale(kb) and len(stale(kb)) == 12
    assert getattr(kb.catalog, command)(allow_mass_delete=True).removed == 11
    assert_equals_fresh_build(kb.catalog, ["common"])


@either_command
@pytest.mark.parametrize(("deleted", "added"), [(8, 4), (12, 12), (7, 40)])
def test_new_files_do_not_end_a_hold(kb, command, deleted, added):
    kb.index(pages(12))
    delete(kb, range(deleted))
    for number in range(added):
        kb.write(f"wiki/new/{number}.md", f"arrival {number}")
    for _ in range(3):
        run = getattr(kb.catalog, command)()
        assert (run.outcome, run.records) == ("partial", 12 + added)
        (kb.folder / "wiki").rename(kb.folder / "away")
        assert kb.catalog.sync().records == 12 + added
        (kb.folder / "away").rename(kb.folder / "wiki")
    assert kb.catalog.sync(allow_mass_delete=True).removed == deleted


def test_a_hold_ends_when_most_of_the_files_are_back(kb):
    kb.index(pages(20))
    delete(kb, range(20))
    assert kb.catalog.sync().outcome == "partial"
    run = kb.index(pages(13))
    assert (run.outcome, run.removed) == ("ok", 7)
    kb.index({f"new/{path}": f"new {text}" for path, text in pages(30).items()})
    delete(kb, range(13))
    assert kb.catalog.sync().removed == 13


def mount(kb, name, count):
    shutil.rmtree(kb.folder / "wiki")
    (kb.folder / "wiki").mkdir()
    run = kb.index({f"{name}/{path}": f"{name} {text}" for path, text in pages(count).items()})
    return run.outcome, run.records


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("wrong", [[30], [30, 0], [12, 40]])
def test_a_wrong_mount_that_is_put_right_leaves_nothing(kb, size, wrong):
    mount(kb, "real", size)
    for _ in range(2):
        for number, count in enumerate(wrong):
            mount(kb, f"wrong{number}", count)
        assert mount(kb, "real", size) == ("ok", size)


def test_files_that_came_during_a_hold_are_guarded_too(kb):
    mount(kb, "old", 12)
    assert mount(kb, "new", 30) == mount(kb, "none", 0) == ("partial", 42)


def test_moving_every_page_loses_nothing(kb):
    kb.index({f"old/{path}": text for path, text in pages(12).items()})
    (kb.folder / "wiki/old").rename(kb.folder / "wiki/new")
    run = kb.catalog.sync()
    assert (run.outcome, run.added, run.removed) == ("ok", 12, 12)


def test_one_copy_does_not_vouch_for_many_deleted_pages(kb):
    kb.index(dict.fromkeys(pages(12), "the same text"))
    delete(kb, range(12))
    assert kb.index({"copy.md": "the same text"}).outcome == "partial"


@either_command
def test_an_invalid_file_keeps_its_records_and_stays_a_problem(kb, command):
    kb.write("tools/s.json", tools("a", "b"))
    kb.catalog.sync()
    kb.write("tools/s.json", '{"tools": [')
    runs = [kb.catalog.sync(), getattr(kb.catalog, command)(), kb.catalog.sync()]
    assert [[problem.path for problem in run.problems] for run in runs] == [["s.json"]] * 3
    assert [len(run.new_problems) for run in runs] == [1, 0, 0]
    assert {run.outcome for run in runs} == {"ok"}
    assert stale(kb) == ["tools:s.json#a", "tools:s.json#b"]
    assert kb.catalog.sync(strict=True).outcome == "partial"
    kb.write("tools/s.json", tools("a", "b"))
    assert (kb.catalog.sync().problems, stale(kb)) == ([], [])


def test_a_file_that_turns_unreadable_keeps_its_record(kb):
    kb.index(pages(2))
    delete(kb, [0])
    os.mkfifo(kb.folder / "wiki/p0.md")  # unlike a mode of 000, this also stops root
    for _ in range(2):
        assert [problem.path for problem in kb.catalog.sync().problems] == ["p0.md"]
        assert stale(kb) == ["wiki:p0.md"]


@pytest.mark.skipif(os.getuid() == 0, reason="root can read any folder")
def test_a_folder_that_turns_unreadable_keeps_its_records(kb):
    kb.index({"sub/a.md": "common"})
    (kb.folder / "wiki/sub").chmod(0)
    try:
        assert kb.catalog.sync(allow_mass_delete=True).outcome == "partial"
    finally:
        (kb.folder / "wiki/sub").chmod(0o755)
    assert stale(kb) == ["wiki:sub/a.md"]


def test_quiet_prints_new_problems_once_and_everything_on_a_bad_exit(kb):
    def quiet():
        done = kb.cli("sync", "--quiet")
        return done.returncode, done.stdout + done.stderr

    kb.index(pages(1))
    kb.write("tools/bad.json", "{")
    code, output = quiet()
    assert code == 0 and "bad.json" in output and len(output.splitlines()) == 1
    assert quiet() == (0, "")
    shutil.rmtree(kb.folder / "wiki")
    kb.catalog.sync()
    code, output = quiet()
    assert code == 3 and "bad.json" in output and "source `wiki`" in output


def test_a_missing_glossary_is_reported_by_the_nightly_run(kb):
    kb.configure(after='[analysis]\nglossary = "terms.txt"')
    run = kb.index({"a.md": "text"})
    assert (run.outcome, [problem.path for problem in run.new_problems]) == ("ok", ["terms.txt"])
    kb.write("terms.txt", "限流 = throttling")
    assert kb.catalog.sync().problems == []


def test_a_source_that_goes_away_during_the_run_is_no_good_run(kb, monkeypatch):
    # A batch is read whole before any progress is reported, so each file gets its own.
    monkeypatch.setattr("mulu.pipeline.sync.jobs.BATCH_BYTES", 1)

    def unmount(done, total):
        if done == 2:
            (kb.folder / "wiki").rename(kb.folder / "away")

    for path, text in pages(6).items():
        kb.write(f"wiki/{path}", text)
    run = kb.catalog.sync(progress=unmount)
    assert (run.outcome, run.records) == ("partial", 2)
    (kb.folder / "away").rename(kb.folder / "wiki")
    assert kb.catalog.sync().added == 4


def test_many_warnings_of_one_kind_are_summed_up(kb):
    for number in range(7):
        kb.write(f"tools/{number}.json", "\n" * number + "{")
    kb.write("cards/other.json", tools("a"))
    lines = kb.cli("sync").stderr.splitlines()
    assert len(lines) == 5 and "other.json" in lines[0]
    assert "tools:2.json" in lines[3] and "4 more like these, 7 in all" in lines[4]
    assert len(kb.json("sync")["problems"]) == 8


def test_a_page_is_not_taken_to_have_moved_to_its_identical_translation(kb):
    english = {f"en/{name}": text for name, text in pages(11).items()}
    kb.index(english | {"zh/p0.md": english["en/p0.md"]})
    (kb.folder / "wiki/en").rename(kb.folder / "away")
    run = kb.catalog.sync([kb.folder / "wiki/en"])
    assert (run.outcome, run.removed, len(ids(kb.state))) == ("partial", 0, 12)
