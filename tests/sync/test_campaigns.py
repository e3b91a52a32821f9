"""Short seeded slices of the fault campaign and of the history replay."""

import random

import pytest
from benchmarks import faults, history
from mulu.schemas.errors import WriteError
from sync_support import ids, litter


def test_kills_at_random_moments(tmp_path):
    assert sum(faults.kill_campaign(tmp_path, 3, random.Random(1))["kills"].values()) == 3


def test_kills_of_a_build_and_of_the_runs_that_resume_it(tmp_path):
    assert faults.resume_campaign(tmp_path, 1, random.Random(1))["kills"]


def test_damaged_files(tmp_path):
    assert sum(faults.damage_campaign(tmp_path, 10, random.Random(1))["files"].values()) == 10


def test_small_syncs_stay_within_twice_a_fresh_build(tmp_path):
    assert faults.wear_campaign(tmp_path, 40, random.Random(1))["largest"] <= 2


def test_a_full_disk(tmp_path):
    try:
        assert faults.full_disk_campaign(tmp_path, 3, random.Random(1))["runs that failed"]
    except faults.CannotMount as reason:
        pytest.skip(str(reason))


def test_each_night_on_a_disk_that_stays_full_is_recorded(tmp_path):
    try:
        with faults.small_file_system(tmp_path / "disk") as disk:
            wiki = faults.Wiki(disk / "kb", 10, random.Random(1))
            wiki.recover()
            faults.fill(disk / "ballast")
            assert wiki.catalog.sync().outcome == "ok"  # nothing changed, so nothing needs room
            (wiki.folder / "wiki/p0.md").unlink()
            for _ in range(12):
                faults.fill(disk / "ballast")
                with pytest.raises(WriteError, match="mulu sync"):
                    wiki.catalog.sync()
            assert [run.outcome for run in wiki.catalog.runs().runs[2:]] == ["failed"] * 12
            assert (len(ids(wiki.state)), litter(wiki.state)) == (15, [])
    except faults.CannotMount as reason:
        pytest.skip(str(reason))


def test_a_real_history_ends_as_a_fresh_build(tmp_path, shared):
    runs, comparisons = history.replay(shared / "history/karmada", tmp_path, 30, 40)
    assert (len(runs), comparisons[30]["records"]) == (31, 494)
    assert history.passes(comparisons[30]), comparisons
