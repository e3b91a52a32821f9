"""Which run is told of a problem as new."""

import threading

from mulu.schemas.runs import Run

BAD = "---\ntitle: never closed\n"


def first_watched_run(kb):
    stop, runs = threading.Event(), []
    kb.catalog.watch(stop, on_run=lambda run: (runs.append(run), stop.set()))
    return runs[0]


def new_paths(run):
    return [problem.path for problem in run.new_problems]


def test_a_server_and_a_watcher_leave_a_new_problem_to_the_nightly_sync(kb):
    kb.index({"a.md": "apple"})
    kb.write("wiki/b.md", BAD)
    assert new_paths(kb.catalog.sync(started_by="server")) == ["b.md"]
    kb.write("wiki/c.md", BAD)
    assert new_paths(first_watched_run(kb)) == ["c.md"]
    assert new_paths(kb.catalog.sync()) == ["b.md", "c.md"]
    assert new_paths(kb.catalog.sync()) == []
    starters = [run.started_by for run in kb.catalog.runs().runs]
    assert starters == ["command", "server", "watcher", "command", "command"]


def test_every_problem_is_new_to_the_first_command_after_a_server_built_the_index(kb):
    kb.write("wiki/b.md", BAD)
    kb.catalog.sync(started_by="server")
    assert new_paths(kb.catalog.sync()) == ["b.md"]


def test_a_stored_entry_that_names_no_starter_is_known_by_its_cause():
    entry = {"id": 1, "started": ""}
    assert Run.from_dict(entry).started_by == "command"
    assert Run.from_dict({**entry, "cause": "watch"}).started_by == "watcher"
