"""The ledger tells a move from a removal, and what became of a record over several runs."""

import random

import pytest
from cluster_support import temporary_indexes
from mulu.pipeline.sync.joining import joined
from mulu.schemas.changes import Change, changes_of, count_by_kind, keep_removals, net_changes
from mulu.schemas.errors import NotFoundError
from mulu.schemas.runs import RecordChanges, Run
from sync_support import pages


def steps(title, *extra):
    return "\n\n".join([f"# {title}", *(f"Step {n} of the restore." for n in range(6)), *extra])


def told(kb):
    return {(c.old, c.new, c.title) for c in changes_of(kb.catalog.runs().runs[-1])}


@pytest.fixture(params=["tantivy", "opensearch"])
def any_engine(request, kb):
    if request.param == "tantivy":
        yield kb
    else:
        with temporary_indexes() as indexes:
            kb.configure(after=indexes.table())
            yield kb


def test_moves_and_titles_are_kept_until_a_rebuild_erases_the_titles(any_engine):
    kb = any_engine
    kb.index(pages(3) | {"restore.md": steps("Restore")})
    kb.move("p0.md", "old/p0.md")
    for name in ("p1.md", "restore.md"):
        (kb.folder / "wiki" / name).unlink()
    run = kb.index({"ops/db.md": steps("Restore", "Then check."), "new.md": "# New\n\nother"})
    assert (run.added, run.removed, run.moved) == (3, 3, 2)
    kept = {
        ("", "wiki:new.md", ""),
        ("wiki:p0.md", "wiki:old/p0.md", ""),
        ("wiki:restore.md", "wiki:ops/db.md", ""),
    }
    assert told(kb) == kept | {("wiki:p1.md", "", "Page 1")}
    (kb.folder / "wiki/p2.md").unlink()
    kb.catalog.rebuild()
    _, amended, rebuild = kb.catalog.runs().runs
    assert amended == run
    assert {(c.old, c.new, c.title) for c in changes_of(amended)} == kept | {("wiki:p1.md", "", "")}
    assert [(c.old, c.title) for c in changes_of(rebuild)] == [("wiki:p2.md", "")]


def test_copies_move_to_their_namesakes_and_an_excluded_page_leaves_no_title(kb):
    kb.index({"a.md": "same", "b.md": "same", "pay.md": "# Salaries"})
    kb.move("a.md", "z/a.md")
    kb.move("b.md", "y/b.md")
    config = kb.folder / "mulu.toml"
    config.write_text(
        config.read_text().replace('path = "wiki"', 'path = "wiki"\nexclude = ["pay.md"]')
    )
    kb.catalog.sync()
    assert told(kb) == {
        ("wiki:a.md", "wiki:z/a.md", ""),
        ("wiki:b.md", "wiki:y/b.md", ""),
        ("wiki:pay.md", "", ""),
    }


def entry(*changes):
    run = Run(1, "")
    run.changes = RecordChanges.of(
        [c.new for c in changes if c.kind in ("added", "moved")],
        [c.new for c in changes if c.kind == "changed"],
        [c.old for c in changes if c.kind in ("removed", "moved")],
    )
    keep_removals(run.changes, changes)
    return run


def test_a_page_counts_once_in_a_watchers_entry():
    edits = [entry(Change("w:a", "w:a", True))] * 5
    passing = [entry(Change("", "w:b")), entry(Change("w:b", ""))]
    moves = [entry(Change("w:c", "w:d")), entry(Change("w:d", "w:e"))]
    assert count_by_kind(joined(edits + passing + moves)) == {"changed": 1, "moved": 1}


@pytest.mark.parametrize("seed", range(40))
def test_net_changes_lead_from_the_first_state_to_the_last_however_runs_are_joined(seed):
    rng, ids = random.Random(seed), [f"w:{n}" for n in range(4)]
    first, runs = set(ids[:2]), []
    present = set(first)
    for _ in range(12):
        old = rng.choice(["", *sorted(present)])
        new = rng.choice([id for id in ["", *ids] if id == old or id not in present])
        present = (present - {old} | {new}) - {""}
        runs += [entry(Change(old, new, old == new))] if old or new else []
    shared = runs[0]
    for run in runs[1:]:
        shared = Run.from_dict(joined([shared, run]).to_dict())
    for net in (net_changes(runs), changes_of(shared)):
        old, new = [c.old for c in net if c.old], [c.new for c in net if c.new]
        assert set(old) <= first and len(set(old)) == len(old)
        assert sorted([*(first - set(old)), *new]) == sorted(present)


def test_the_table_is_short_and_has_no_billing_without_vectors(kb):
    kb.index(pages(2))
    for _ in range(15):
        kb.catalog.sync(started_by="server")
    kb.move("p0.md", "q.md")
    kb.catalog.sync()
    shown = kb.cli("runs").stdout
    header, *rows = shown.split("\n\n")[0].splitlines()
    assert len(rows) == 15 and "leaves out 2 earlier" in shown
    assert rows[0].split()[3] == "server"
    assert rows[-1].split()[3:-2] == ["command", "sync", "ok", "1"]
    assert rows[-1][header.index("moved") + 4] == "1"
    assert "token" not in shown and "price" not in shown
    with pytest.raises(NotFoundError, match="no run 18"):
        kb.catalog.runs(18)
