"""Kills, signals, dead workers and failed writes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.index.engines import open_store
from mulu.schemas.errors import IndexMissingError
from support import delete_index_folder
from sync_support import assert_equals_fresh_build, generation, ids, litter, pages, records

# Copies the state folder before every change to it, which is what a kill just then would leave.
CRASH_IMAGES = """
import os, subprocess, sys, threading
from mulu.pipeline import Catalog

folder, images, command = sys.argv[1:]
CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.truncate"}

def copy(event, arguments):
    writes = event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and ".mulu" in str(arguments[0]) and threading.current_thread().name == "MainThread":
        image = f"{images}/{len(os.listdir(images)):03}"
        subprocess.run(["cp", "-Rp", f"{folder}/.mulu", image], capture_output=True)

sys.addaudithook(copy)
getattr(Catalog.open(folder), command)()
"""

# The real command, which signals itself when it has taken in its third file.
SIGNALLED = """
import os, sys
from mulu.pipeline.cli import main
from mulu.pipeline.sync import runner

number, runner._WORKERS_FROM_BYTES = int(sys.argv.pop()), 0
run = runner.JobRunner.run

def signal_at_three(done, total):
    if done == 3:
        os.killpg(0, number)

runner.JobRunner.run = lambda self, jobs, progress=None: run(self, jobs, signal_at_three)
main()
"""


def signalled(kb, command, number):
    """Returns once no worker holds its error stream, so an orphan would time out."""
    return subprocess.run(
        [sys.executable, "-c", SIGNALLED, "-C", kb.folder, command, str(int(number))],
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def write(kb, texts):
    for path, text in texts.items():
        kb.write(f"wiki/{path}", text)


def workers():
    return [p for p in psutil.Process().children() if "sync.worker" in " ".join(p.cmdline())]


@pytest.mark.parametrize("run", ["first build", "sync and compaction", "rebuild"])
def test_a_kill_between_any_two_writes_needs_only_a_sync(kb, tmp_path, run):
    before = None
    if run != "first build":
        kb.write("tools/s.json", {"tools": [{"name": "kept", "inputSchema": {}}]})
        kb.index(pages(6))
        shutil.rmtree(kb.folder / "tools")
        before = records(kb.state)
    write(kb, pages(3, "edited"))
    (images := tmp_path / "images").mkdir()
    command = "rebuild" if run == "rebuild" else "sync"
    subprocess.run([sys.executable, "-c", CRASH_IMAGES, kb.folder, images, command], check=True)
    assert kb.catalog.runs().runs[-1].compacted == (run == "sync and compaction")
    after, seen = records(kb.state), []
    for image in sorted(images.iterdir()):
        delete_index_folder(kb.state)
        image.rename(kb.state)
        try:
            seen.append(records(kb.state))
            assert kb.catalog.check().ok
        except IndexMissingError:
            seen.append(None)
        killed = [r.id for r in kb.catalog.runs().runs if r.outcome == "interrupted"]
        recovery = kb.catalog.sync().recovery
        assert (recovery and (recovery.repairs_runs, recovery.damage)) == (
            (killed, []) if killed else None
        )
        assert (records(kb.state), litter(kb.state)) == (after, [])
    swap = seen.index(after)
    assert swap > 5 and seen == [before] * swap + [after] * (len(seen) - swap)


def test_a_kill_between_any_two_writes_of_a_repair_loses_nothing(kb, tmp_path):
    kb.index(pages(6))
    shutil.rmtree(kb.folder / "wiki")
    before = records(kb.state)
    for pattern in ("gen-*/*.store", "gen-*/manifest.json", "current.json"):
        next(kb.state.glob(pattern)).unlink()
    (images := tmp_path / "images").mkdir()
    subprocess.run([sys.executable, "-c", CRASH_IMAGES, kb.folder, images, "sync"], check=True)
    assert kb.catalog.runs().runs[-1].recovery.redone["index_files"] == 3
    for image in sorted(images.iterdir()):
        delete_index_folder(kb.state)
        image.rename(kb.state)
        kb.catalog.sync()
        assert (records(kb.state), litter(kb.state)) == (before, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_tidies_up_and_is_recorded(kb, number):
    kb.index(pages(5))
    write(kb, pages(200, "edited"))
    done = signalled(kb, "sync", number)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    assert len(kb.paths("common")) == 5
    assert {name.partition(".")[2] for name in litter(kb.state)} == {"part"}
    stopped = kb.catalog.runs().runs[-1]
    assert (stopped.outcome, stopped.cost.files_analyzed) == ("interrupted", 3)
    done = kb.cli("sync")
    assert "with the finished work on" in done.stdout and litter(kb.state) == []
    assert kb.catalog.runs().runs[-1].recovery.repairs_runs == [stopped.id]


def test_a_rebuild_killed_midway_leaves_the_old_index_answering(kb):
    kb.index(pages(200))
    done = signalled(kb, "rebuild", signal.SIGKILL)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, "")
    assert kb.paths("topic7") == ["p7.md"]
    killed = kb.catalog.runs().runs[-1]
    assert (killed.kind, killed.outcome) == ("rebuild", "interrupted")


def test_a_killed_writer_needs_no_clean_up(kb):
    kb.index(pages(5))
    write(kb, pages(200, "edited"))
    signalled(kb, "sync", signal.SIGKILL)
    done = kb.cli("sync", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [run.kind for run in kb.catalog.runs().runs] == ["build", "sync", "recovery"]
    assert (len(ids(kb.state)), litter(kb.state)) == (200, [])


def test_a_killed_worker_is_replaced_and_its_files_are_done(kb):
    def kill_the_workers(done, total):
        if done == 1:
            for worker in workers():
                worker.kill()

    write(kb, pages(1600))
    run = kb.catalog.sync(progress=kill_the_workers)
    assert (run.outcome, run.records, run.problems) == ("ok", 1600, [])
    assert run.cost.workers_lost >= 1
    assert len(set(ids(kb.state))) == len(ids(kb.state)) == 1600
    assert workers() == []


def test_workers_end_with_the_run_though_its_error_is_kept(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    write(kb, pages(200))
    with pytest.raises(ZeroDivisionError) as kept:
        kb.catalog.sync(progress=lambda done, total: 1 / 0)
    assert kept.traceback and workers() == []
    assert list(kb.state.glob("gen-*")) == []
    failed = kb.catalog.runs().runs[-1]
    assert failed.outcome == "failed" and "ZeroDivisionError" in failed.error


def limited_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def noise(seed):
    return " ".join(f"{n:x}" for n in random.Random(seed).sample(range(10**9), 300))


def test_a_failed_write_keeps_every_record(kb):
    """Retried on the same writer, the commit would apply the deletes without the adds."""
    kb.index(pages(40))
    before = records(kb.state)
    write(kb, {f"p{n}.md": noise(n) for n in range(30)})
    done = kb.cli("sync", **limited_to(30_000))
    assert done.returncode == 1 and "untouched" in done.stderr and "Traceback" not in done.stderr
    assert (records(kb.state), litter(kb.state)) == (before, [])
    assert kb.catalog.runs().runs[-1].outcome == "failed"
    assert Catalog.open(kb.folder).sync().kind == "recovery"
    assert_equals_fresh_build(kb.catalog, ["common"])


def test_changes_are_published_though_compaction_finds_no_room(kb):
    kb.index({f"p{n}.md": noise(n) for n in range(30)})
    for number in range(10):
        os.remove(kb.folder / f"wiki/p{number}.md")
    done = kb.cli("sync", "--quiet", **limited_to(30_000))
    assert done.returncode == 0 and "compacted copy" in done.stderr
    assert (len(ids(kb.state)), litter(kb.state)) == (20, [])
    assert kb.catalog.sync().compacted


def test_parity_that_finds_no_room_is_written_by_the_next_change(kb):
    def uncovered():
        manifest = generation(kb.state).manifest
        return manifest.checksums.keys() - {n for names in manifest.parity.values() for n in names}

    kb.index({f"p{n}.md": noise(n) for n in range(30)})
    os.remove(kb.folder / "wiki/p0.md")
    assert kb.cli("sync", **limited_to(30_000)).returncode == 0 and uncovered()
    kb.index({"new.md": "new"})
    assert not uncovered() and kb.catalog.check().ok


DIES_ON_ONE_FILE = """
import os, sys
from mulu.pipeline.sync.worker import serve

sys.addaudithook(lambda event, of: event == "open" and "p77.md" in str(of[0]) and os._exit(1))
serve()
"""


def test_a_file_that_keeps_killing_workers_costs_only_itself(kb, monkeypatch):
    def start(command, **options):
        return real([sys.executable, "-c", DIES_ON_ONE_FILE], **options)

    real = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    run = kb.index(pages(450))
    assert [(p.path, "killing a worker" in p.message) for p in run.problems] == [("p77.md", True)]
    assert len(set(ids(kb.state))) == len(ids(kb.state)) == run.records == 449


def test_a_heartbeat_that_is_being_written_is_no_leftover(kb, monkeypatch):
    kb.index({"a.md": "apple"})
    monkeypatch.setattr("mulu.pipeline.index.tantivy.generations.remove_temporary", lambda _: None)
    for name in ("running.json.tmp", "other.tmp"):
        kb.write(f".mulu/{name}", "")
    problems = open_store(load_settings(kb.folder)).remove_leftovers()
    assert [problem.path for problem in problems] == [".mulu/other.tmp"]
