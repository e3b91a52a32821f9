"""`sync --watch`, with real files and the system's own notifications."""

import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.index.engines import open_store
from mulu.pipeline.sync import polling, watch
from mulu.pipeline.sync.scope import parts_inside
from support import MULU, until

PATIENCE_S = 60


def finds(kb, query, *paths):
    until(lambda: sorted(kb.paths(query, ranker="bm25")) == sorted(paths))


@pytest.fixture
def watched(kb):
    """Three pages, and a watcher in a thread, whose reports are in `runs` and `errors`."""
    kb.index({"a.md": "apple", "b.md": "banana", "sub/c.md": "cherry"})
    stop, kb.runs, kb.errors = threading.Event(), [], []
    reports = {"on_run": kb.runs.append, "on_error": kb.errors.append}
    thread = threading.Thread(target=kb.catalog.watch, args=[stop], kwargs=reports)
    thread.start()
    try:
        until(lambda: kb.runs)
        yield kb
    finally:
        stop.set()
        thread.join(PATIENCE_S)
    assert not thread.is_alive()


def test_each_way_of_saving_is_synced_and_all_share_one_entry(watched):
    kb, wiki = watched, watched.folder / "wiki"
    kb.write("wiki/a.md", "written")
    finds(kb, "written", "a.md")
    kb.write("wiki/.a.md.tmp", "renamed").replace(wiki / "a.md")
    finds(kb, "renamed", "a.md")
    kb.write("wiki/4913", "").unlink()  # as vim does
    (wiki / "a.md").rename(wiki / "a.md~")
    kb.write("wiki/a.md", "vim")
    (wiki / "a.md~").unlink()
    finds(kb, "vim", "a.md")
    (wiki / "sub").rename(wiki / "moved")
    finds(kb, "cherry", "moved/c.md")
    kb.write("wiki/moved/新/页.md", "damson")
    finds(kb, "damson", "moved/新/页.md")
    (wiki / "b.md").unlink()
    until(lambda: "wiki:b.md" in kb.runs[-1].changes.removed)

    history = kb.catalog.runs()
    *_, entry = history.runs
    saves = kb.runs[1:]
    assert len(history.runs) <= 4  # the build, the first scan, the saves, and one for midnight
    assert history.totals["sync"]["runs"] > len(saves) >= 6
    assert history.totals["sync"]["files_analyzed"] == sum(r.cost.files_analyzed for r in saves)
    assert entry.cause == "watch" and "wiki:b.md" in entry.paths
    assert kb.catalog.check().ok and not kb.errors


def test_a_full_scan_finds_what_no_notification_told(monkeypatch, request):
    monkeypatch.setattr(watch, "FULL_SCAN_EVERY_S", 0.2)
    monkeypatch.setattr(watch, "_may_matter", lambda *_: False)
    kb = request.getfixturevalue("watched")
    kb.write("wiki/a.md", "unnoticed")
    finds(kb, "unnoticed", "a.md")
    until(lambda: any(run.syncs > 2 for run in kb.catalog.runs().runs))
    assert len(kb.runs) == 2  # scans that find nothing are not reported


def test_polling_serves_a_file_system_with_no_notifications(monkeypatch, request):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    kb = request.getfixturevalue("watched")
    kb.write("wiki/sub/d.md", "damson")
    finds(kb, "damson", "sub/d.md")
    page = kb.folder / "wiki/a.md"
    before = page.stat()
    page.write_text("melon")  # the same size, and then the same mtime
    os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))
    finds(kb, "melon", "a.md")
    kb.write("wiki/.gitignore", "b.md")
    until(lambda: "wiki:b.md" in kb.runs[-1].changes.removed)
    assert kb.runs[-1].paths and not kb.errors


def test_polling_enters_only_the_folders_that_a_sync_reads(kb, monkeypatch):
    for folder in (".git", "node_modules", "sub"):
        kb.write(f"wiki/{folder}/a.md", "apple")
    entered, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.add(Path(path).name) or scandir(path))
    next(polling.poll(load_settings(kb.folder), threading.Event(), 0))
    assert entered == {"wiki", "sub", "cards", "tools"}


def test_polling_looks_again_at_a_file_whose_clock_ticks_in_seconds(kb, monkeypatch):
    listings = iter([{}, *[{"a.md": f"5 {10**9} {10**9} 7"}] * 3])
    monkeypatch.setattr(polling, "_signatures", lambda _: next(listings))
    monkeypatch.setattr(polling, "_CLOCK_TICK_S", 0)
    batches = polling.poll(load_settings(kb.folder), threading.Event(), 0)
    assert [next(batches) for _ in range(4)] == [set(), {"a.md"}, {"a.md"}, set()]


def test_a_folder_may_be_spelt_in_another_case_where_that_is_the_same_folder(tmp_path):
    (tmp_path / "wiki").mkdir()
    page, written = str(tmp_path / "wiki/a.md"), tmp_path / "Wiki"
    if not written.exists():  # the file system tells case apart, so a link stands in for macOS
        written.mkdir()
        assert parts_inside(page, written) is None
        written.rmdir()
        written.symlink_to("wiki")
    assert parts_inside(page, written) == ("a.md",)
    assert watch._may_matter(page, {str(written)})


def test_an_editors_temporary_file_is_no_problem(watched):
    watched.write("wiki/sedUsxrDt", "streamed").replace(watched.folder / "wiki/a.md")
    watched.write("wiki/draft.md", "").unlink()
    watched.write("wiki/b.md", "last")
    until(lambda: any("wiki:b.md" in run.changes.updated for run in watched.runs))
    assert watched.paths("streamed") == ["a.md"]
    assert [problem for run in watched.runs for problem in run.problems] == []


def test_a_folder_is_followed_to_a_backups_name_and_back(watched):
    wiki = watched.folder / "wiki"
    (wiki / "sub").rename(wiki / "sub.bak")
    finds(watched, "cherry", "sub.bak/c.md")
    (wiki / "sub.bak").rename(wiki / "sub")
    until(lambda: "wiki:sub.bak/c.md" in watched.runs[-1].changes.removed)
    finds(watched, "cherry", "sub/c.md")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_checkout_is_followed(watched):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
        subprocess.run(command, cwd=watched.folder / "wiki", check=True, capture_output=True)

    for arguments in ("init -b one", "add .", "commit -m one", "checkout -b two", "rm b.md"):
        git(*arguments.split())
    watched.write("wiki/new/d.md", "damson")
    git("add", ".")
    git("commit", "-m", "two")
    finds(watched, "banana damson", "new/d.md")
    git("checkout", "one")
    finds(watched, "banana damson", "b.md")


def test_a_vanished_folder_keeps_its_records_and_is_watched_again_when_it_returns(watched):
    wiki, away = watched.folder / "wiki", watched.folder / "away"
    wiki.rename(away)
    until(lambda: watched.runs[-1].outcome == "partial")
    assert watched.paths("apple") == ["a.md"]
    shutil.copytree(away, watched.folder / "copy")
    (watched.folder / "copy").rename(wiki)
    until(lambda: watched.runs[-1].outcome == "ok")
    watched.write("wiki/a.md", "returned")
    finds(watched, "returned", "a.md")


def test_edited_settings_and_ignore_rules_take_effect(watched):
    watched.write("wiki/.gitignore", "b.md")
    finds(watched, "banana")
    config = (watched.folder / "mulu.toml").read_text(encoding="utf-8")
    watched.write("mulu.toml", "[[source")
    until(lambda: watched.errors)
    watched.write("more/e.md", "elder")
    watched.write("mulu.toml", f'{config}\n[[source]]\nname = "more"\nkind = "wiki"\npath = "more"')
    finds(watched, "elder", "e.md")
    watched.write("more/f.md", "fig")
    finds(watched, "fig", "f.md")


def test_a_change_waits_for_another_writer(watched):
    with open_store(load_settings(watched.folder)).lock(0):
        watched.write("wiki/a.md", "patient")
        until(lambda: watched.errors)
    finds(watched, "patient", "a.md")
    assert [error.code for error in watched.errors] == ["busy"]


def test_the_command_prints_each_run_and_ends_cleanly(kb):
    command = [*MULU, "-C", kb.folder, "sync", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        timer = threading.Timer(PATIENCE_S, process.kill)
        timer.start()
        try:
            assert json.loads(process.stdout.readline())["kind"] == "build"
            kb.write("wiki/a.md", "apple")
            assert json.loads(process.stdout.readline())["changes"]["added"] == ["wiki:a.md"]
        finally:
            process.send_signal(signal.SIGTERM)
            code = process.wait()
            timer.cancel()
    assert code == 0
    assert kb.cli("sync", "--watch", "--dry-run").returncode == 2
