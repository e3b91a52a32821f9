"""Meeting an index of an earlier format. test_stored_release.py has what must carry over."""

import re
import shutil
import subprocess
import sys

import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.index.engine import Search
from mulu.pipeline.index.tantivy import schema
from mulu.pipeline.index.tantivy.reader import current_reader
from mulu.schemas.errors import IndexDamagedError
from mulu.schemas.fields import WORDS, EngineField
from mulu.schemas.query import Scored, Term, any_of
from support import MULU, ROOT
from sync_support import damage, fresh_build, litter, records, undated

KILLED_BEFORE_PUBLISHING = """
import os, sys
from mulu.pipeline import Catalog
from mulu.pipeline.index.tantivy import generations

generations.publish = lambda generation: os._exit(9)
Catalog.open(sys.argv[1]).sync()
"""


both_formats = pytest.mark.parametrize("old", ["0.1.0", "0.2.0"], indirect=True)


@pytest.fixture(params=["0.1.0"])
def old(request, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored" / request.param, tmp_path / "kb")
    (folder / "state").rename(folder / ".mulu")
    config = (folder / "mulu.toml").read_text(encoding="utf-8")
    config = re.sub(r"policy = .*|\[embedding\][\s\S]*", "", config)
    (folder / "mulu.toml").write_text(config, encoding="utf-8")
    return Catalog.open(folder)


def kinds(catalog):
    return [run.kind for run in catalog.runs().runs[2:]]


def test_first_lookups_at_the_same_time_all_answer_with_no_source_present(old):
    for source in ("wiki", "cards", "tools"):
        shutil.rmtree(old.folder / source)
    command = [*MULU, "-C", old.folder, "search", "云枢网关"]
    lookups = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert all("wiki:firewall.md" in lookup.communicate(timeout=120)[0] for lookup in lookups)
    assert (kinds(old), old.status().records, litter(old.folder / ".mulu")) == (
        ["migration"],
        8,
        [],
    )


def test_the_migrated_records_and_the_next_sync_equal_a_fresh_build(old):
    assert old.status().pending.rebuild
    fresh = records(fresh_build(old.folder).folder / ".mulu")
    assert records(old.folder / ".mulu") == fresh
    run = old.sync()
    assert (run.full, run.added, run.updated, run.removed) == (True, 0, 0, 0)
    assert records(old.folder / ".mulu") == fresh
    assert not old.sync().full


@both_formats
def test_a_sync_migrates_in_one_run_and_keeps_a_missing_source(old):
    assert old.sync(dry_run=True).records == 8 and kinds(old) == []
    shutil.rmtree(old.folder / "tools")
    run = old.sync()
    assert (kinds(old), run.outcome, run.records, run.added) == (["migration"], "partial", 8, 0)
    assert old.search("get_weather").hits[0].stale


@both_formats
def test_a_killed_migration_leaves_the_old_index_whole(old):
    def old_files():
        return {path: path.read_bytes() for path in old.folder.glob(".mulu/gen-000002/*")}

    before = old_files()
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_PUBLISHING, old.folder])
    assert (killed.returncode, old_files()) == (9, before)
    assert old.search("cat").hits
    assert old.sync().records == 8
    assert [run.outcome for run in old.runs().runs[2:4]] == ["interrupted", "ok"]


@pytest.mark.parametrize("old", ["0.2.0"], indirect=True)
def test_format_2_is_read_as_it_is_until_a_sync_which_needs_no_source(old):
    fresh = undated(records(fresh_build(old.folder).folder / ".mulu"))
    for source in ("wiki", "cards", "tools"):
        (old.folder / source).rename(old.folder / f"{source}-away")
    assert old.search("cat").hits and old.status().pending.rebuild and kinds(old) == []
    run = old.sync()
    assert (run.kind, run.records, run.added, run.updated, run.removed) == ("migration", 8, 0, 0, 0)
    assert undated(records(old.folder / ".mulu")) == fresh


@pytest.mark.parametrize("old", ["0.2.0"], indirect=True)
def test_a_field_that_format_2_lacks_matches_nothing(old, monkeypatch):
    later = EngineField("later", "words", positions=True)
    monkeypatch.setattr(schema, "FIELDS", (later, *schema.FIELDS))
    reader, cat = current_reader(old.folder / ".mulu"), Term(WORDS, "cat")
    assert reader.count([Term(later, "cat"), cat]) == [0, 1]
    either = any_of([Scored(Term(later, "cat"), 1.0, False), Scored(cat, 1.0, False)])
    assert [found.path for found in reader.search([Search(either, 5)])[0]] == ["pets.md"]


@both_formats
@pytest.mark.parametrize("pattern", ["*.term", "files.json", "manifest.json"])
def test_a_damaged_old_index_is_left_to_a_sync_which_keeps_its_records(old, pattern):
    damage(next(old.folder.glob(f".mulu/gen-*/{pattern}")), "remove", None)
    shutil.rmtree(old.folder / "wiki")
    with pytest.raises(IndexDamagedError):
        old.search("cat")
    assert not old.check().ok
    run = old.sync()
    assert (run.kind, run.records, run.recovery.lost["records"]) == ("recovery", 8, 0)
    assert old.search("cat").hits[0].id == "wiki:pets.md"
