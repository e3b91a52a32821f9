"""A restricted caller's status, runs and revision are right, and hint at nothing."""

import json
from dataclasses import asdict

import pytest
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from mulu.pipeline.sync.joining import joined
from mulu.schemas.runs import RecordChanges, Run

POLICY = """
[caller.ana]
[[rule]]
effect = "allow"
[[rule]]
effect = "deny"
paths = ["hr/**"]
"""


@pytest.fixture
def kb(kb):
    kb.set_policy(POLICY)
    return kb


def pages(text):
    """More than a run lists, with the hidden ones first."""
    return {
        f"{top}/{n}.md": text for top, count in (("hr", 30), ("open", 210)) for n in range(count)
    }


def counts(kb):
    runs = kb.catalog.runs(caller="ana").runs
    return [(run.id, run.records, run.added, run.updated) for run in runs]


def test_counts_go_past_the_ids_that_a_run_lists(kb):
    kb.index(pages("one"))
    kb.index(pages("two") | {"open/new.md": "new"})
    assert counts(kb) == [(1, 210, 210, 0), (2, 211, 1, 210)]
    for caller in ("ana", None):
        changes = asdict(kb.catalog.runs(caller=caller).runs[-1])["changes"]
        assert {name: len(ids) for name, ids in changes.items()} == {
            "added": 1,
            "updated": 200,
            "removed": 0,
        }


def test_a_ledger_with_only_the_first_ids_gives_no_count_of_those(kb, monkeypatch):
    monkeypatch.setattr(Run, "to_dict", asdict)
    kb.index(pages("one"))
    kb.index(pages("two"))
    assert counts(kb) == [(1, 210, 210, 0), (2, 210, 0, 0)]


def test_joined_runs_keep_every_id():
    ids = [f"wiki:{n}.md" for n in range(300)]
    runs = [Run(1, "", changes=RecordChanges.of([], part, [])) for part in (ids[:250], ids[100:])]
    assert joined(runs).changes.whole() == [[], ids, []]


def reports(kb):
    status = asdict(kb.catalog.status(caller="ana")) | {"last_good_age_s": 0}
    ask = answerer(Replies(kb.catalog, ReplySettings()))
    reply, *_ = ask("search", {"query": "violin"}, Identity("ana", None))
    return {
        "status": status,
        "runs": kb.catalog.runs(caller="ana"),
        "revision": kb.catalog.revision(caller="ana"),
        "index_stale": "index_stale" in json.loads(reply),
    }


def test_changes_to_hidden_files_show_nowhere(kb):
    kb.index({"a.md": "apple", "hr/pay.md": "pay", "hr/old.md": "old"})
    before = reports(kb)
    changed = [kb.write("wiki/hr/pay.md", "more pay"), kb.write("wiki/hr/new.md", "new")]
    changed.append(kb.folder / "wiki/hr/old.md")
    changed[-1].unlink()
    assert reports(kb) == before
    kb.catalog.sync(changed)
    assert reports(kb) == before
    kb.write("wiki/hr/bad.md", "---\ntitle: x\n\ntext")
    assert kb.catalog.sync(strict=True).outcome == "partial"
    after = reports(kb)
    assert [(run.id, run.outcome) for run in after["runs"].runs] == [(1, "ok"), (2, "ok")]
    assert (after["revision"], after["index_stale"]) == (before["revision"], False)


def test_changes_to_visible_files_show(kb):
    kb.index({"a.md": "apple", "b.md": "pear", "c.md": "plum", "hr/pay.md": "pay"})
    before = reports(kb)
    kb.write("wiki/a.md", "apples")
    kb.write("wiki/new.md", "new")
    (kb.folder / "wiki/b.md").unlink()
    waiting = reports(kb)
    assert waiting["status"]["pending"] == {"added": 1, "updated": 1, "removed": 1, "rebuild": None}
    assert waiting["index_stale"] and not before["index_stale"]
    kb.catalog.sync()
    synced = reports(kb)
    assert len({each["revision"] for each in (before, waiting, synced)}) == 3
    assert not synced["index_stale"]
