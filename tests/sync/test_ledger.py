import random
from dataclasses import asdict

import pytest
from mulu.pipeline.files.checksums import verify_checksum, with_checksum
from mulu.pipeline.sync.meter import Meter
from mulu.schemas.errors import ConfigError, IndexUnavailableError, UsageError
from mulu.schemas.runs import Cost
from sync_support import DAMAGE, damage, generation, index_bytes, pages, tools


def test_every_run_is_an_entry_with_its_cost(kb):
    kb.write("tools/bad.json", "{")
    made = [kb.index(pages(3)), kb.index({"p0.md": "edited"}), kb.catalog.rebuild()]
    made.append(kb.catalog.sync())
    kb.catalog.sync(dry_run=True)
    history = kb.json("runs")
    assert history["runs"] == [asdict(run) for run in made]
    assert [run.kind for run in made] == ["build", "sync", "rebuild", "sync"]
    assert {kind: total["runs"] for kind, total in history["totals"].items()} == {
        "build": 1,
        "sync": 2,
        "rebuild": 1,
    }
    cost = made[0].cost
    assert (cost.files_analyzed, cost.bytes_read) == (4, sum(map(len, pages(3).values())) + 1)
    assert {"check", "scan", "analyze", "commit", "publish"} <= cost.stages.keys()
    assert min(cost.wall_s, cost.cpu_s, cost.peak_rss_bytes) > 0
    manifest = generation(kb.state).folder / "manifest.json"
    assert made[-1].cost.index_bytes == index_bytes(kb.state) - 2 * manifest.stat().st_size
    assert "rebuild" in kb.cli("runs").stdout


def test_the_peak_of_memory_adds_up_only_the_workers_that_ran_together():
    meter, terabyte = Meter(Cost()), 10**12
    meter.worker_used(1, 100, 2 * terabyte)
    for successor in (2, 3, 4):
        meter.worker_used(successor, 100, 3 * terabyte)
        meter.worker_ended(successor)
    meter.update()
    assert (meter.cost.peak_rss_bytes // terabyte, meter.cost.cpu_s // 100) == (5, 4)


def test_since_takes_a_date(kb):
    kb.catalog.sync()
    assert len(kb.catalog.runs(since="2001-01-01").runs) == 1
    assert kb.catalog.runs(since="2999-01-01T03:00").totals == {}
    with pytest.raises(UsageError, match="not a date"):
        kb.catalog.runs(since="last spring")


def test_a_recovery_names_the_runs_it_repairs_and_the_work_lost(kb):
    def stop_at_three(done, total):
        if done == 3:
            raise KeyboardInterrupt

    kb.index(pages(1))
    for path, text in pages(5, "edited").items():
        kb.write(f"wiki/{path}", text)
    with pytest.raises(KeyboardInterrupt):
        kb.catalog.sync(progress=stop_at_three)
    kb.configure(after='[analysis]\nuser_dict = "words.txt"')
    with pytest.raises(ConfigError):
        kb.catalog.sync()
    kb.write("words.txt", "")
    run = kb.catalog.sync()
    assert (run.kind, run.cause) == ("recovery", "run 2 was interrupted; run 3 failed")
    assert run.recovery.repairs_runs == [2, 3]
    assert (run.recovery.lost["files_analyzed"], run.recovery.redone["files_analyzed"]) == (3, 5)
    _, stopped, failed, _ = kb.catalog.runs().runs
    assert "Ctrl-C" in stopped.error and "words.txt" in failed.error
    assert run.recovery.summary.startswith("Kept 0 of 5 records. Analyzed 5 files. It took")
    assert f"run 3 failed. {run.recovery.summary}" in kb.cli("runs").stdout
    assert kb.catalog.sync().kind == "sync"


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_ledger_is_named_and_repaired_without_a_rebuild(kb, how):
    for number in range(4):
        kb.index({"a.md": f"version {number}"})
    damage(kb.state / "ledger.jsonl", how, random.Random(1))
    assert [problem.path for problem in kb.catalog.check().problems] == ["ledger.jsonl"]
    assert kb.paths("version") == ["a.md"]
    run = kb.catalog.sync()
    assert (run.id, run.kind, run.cost.files_analyzed) == (5, "recovery", 0)
    assert kb.catalog.check().ok
    if how in ("flip", "rot"):
        assert len(kb.catalog.runs().runs) == 4
        assert (kb.state / "ledger.damaged").read_bytes()


def test_run_numbers_go_on_when_ledger_and_pointer_are_both_lost(kb):
    for number in range(3):
        kb.index({"a.md": f"version {number}"})
    (kb.state / "ledger.jsonl").unlink()
    (kb.state / "current.json").unlink()
    assert kb.catalog.sync().id == 4
    assert kb.catalog.check().ok


def test_a_damaged_note_of_a_killed_run_is_recovered_from(kb):
    kb.index(pages(1))
    (kb.state / "running.json").write_bytes(b"")
    assert [problem.path for problem in kb.catalog.check().problems] == ["running.json"]
    assert kb.catalog.sync().kind == "recovery"
    assert kb.catalog.check().ok


def test_a_newer_ledger_is_left_alone(kb):
    kb.catalog.sync()
    (kb.state / "ledger.jsonl").write_bytes(with_checksum({"v": 99}))
    with pytest.raises(IndexUnavailableError, match="Upgrade"):
        kb.catalog.sync()
    assert (kb.state / "ledger.jsonl").read_bytes() == with_checksum({"v": 99})


def test_keys_that_a_later_release_added_to_the_ledger_are_left_out(kb):
    run = kb.catalog.sync()
    entry = verify_checksum((kb.state / "ledger.jsonl").read_bytes())
    entry |= {"later": 1, "cost": entry["cost"] | {"later": 2}}
    (kb.state / "ledger.jsonl").write_bytes(with_checksum(entry))
    assert kb.catalog.runs().runs == [run]


def test_a_run_names_the_first_200_ids_of_each_change(kb):
    kb.write("tools/s.json", tools("kept", "edited", "dropped"))
    build = kb.index(pages(210))
    assert (build.added, len(build.changes.added)) == (213, 200)
    catalog = tools("kept", "edited", "new")
    catalog["tools"][1]["description"] = "other"
    kb.write("tools/s.json", catalog)
    (kb.folder / "wiki/p0.md").rename(kb.folder / "wiki/C# 笔记.md")
    kb.catalog.sync()
    assert kb.json("runs")["runs"][1]["changes"] == {
        "added": ["wiki:C%23 笔记.md", "tools:s.json#new"],
        "updated": ["tools:s.json#edited"],
        "removed": ["wiki:p0.md", "tools:s.json#dropped"],
    }
    assert len(kb.catalog.runs(1).changes) == 213
    assert kb.cli("runs", 2).stdout.endswith(
        "added    tools:s.json#new\n"
        "changed  tools:s.json#edited\n"
        "moved    wiki:p0.md -> wiki:C%23 笔记.md\n"
        "removed  tools:s.json#dropped\n"
    )


def test_a_run_under_a_clock_that_was_ahead_has_no_negative_age(kb):
    kb.catalog.sync()
    entry = verify_checksum((kb.state / "ledger.jsonl").read_bytes())
    (kb.state / "ledger.jsonl").write_bytes(
        with_checksum(entry | {"started": "2999-01-01T00:00:00+00:00"})
    )
    assert kb.catalog.status().last_good_age_s == 0
