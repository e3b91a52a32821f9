"""A run takes over what a killed one finished, and redoes whatever is in doubt."""

import random
import shutil

import pytest
from mulu.pipeline.index.tantivy import generations
from mulu.pipeline.sync import recovery
from sync_support import assert_equals_fresh_build, damage, ids, litter, pages, records

FILES = 100


@pytest.fixture(autouse=True)
def batches_of_ten(monkeypatch):
    for module in ("jobs", "runner"):
        monkeypatch.setattr(f"mulu.pipeline.sync.{module}.BATCH_BYTES", 10_000)


@pytest.fixture
def wiki(kb):
    for path, text in pages(FILES).items():
        kb.write(f"wiki/{path}", text)
    return kb


def stop(command, at):
    def progress(done, total):
        if done == at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        command(progress=progress)


def stop_before_publishing(command, monkeypatch):
    def interrupt(generation):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generations, "publish", interrupt)
        command()


def finish(kb, command=None):
    run = (command or kb.catalog.sync)()
    assert (run.kind, litter(kb.state)) == ("recovery", []) and kb.catalog.check().ok
    assert_equals_fresh_build(kb.catalog, ["common topic7"])
    return run


@pytest.mark.parametrize("work", ["first build", "rebuild", "many edits", "repair"])
def test_a_stopped_run_is_resumed(wiki, work):
    if work != "first build":
        wiki.catalog.sync()
    if work == "many edits":
        for path, text in pages(FILES, "common edited").items():
            wiki.write(f"wiki/{path}", text)
    if work == "repair":
        for path in wiki.state.glob("gen-*/manifest*"):
            path.unlink()
    command = wiki.catalog.rebuild if work == "rebuild" else wiki.catalog.sync
    stop(command, at=70)
    run = finish(wiki, command)
    assert (run.cost.files_analyzed, run.recovery.lost["files_analyzed"]) == (30, 0)
    assert run.recovery.kept == {"records": 70, "files_resumed": 70}
    assert run.recovery.summary.startswith(
        "Kept 70 of 100 records, with the finished work on 70 files. Analyzed 30 files."
    )


def test_a_finished_part_is_adopted_without_writing_it_again(wiki, monkeypatch):
    stop_before_publishing(wiki.catalog.sync, monkeypatch)
    (segment,) = (path.name for path in wiki.state.glob("*.part/*.store"))
    assert finish(wiki).cost.files_analyzed == 0
    assert [path.name for path in wiki.state.glob("gen-*/*.store")] == [segment]


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("doubt", ["edit", "delete", "exclude", "settings", "encoding", "damage"])
def test_what_is_in_doubt_is_redone(wiki, doubt, is_finished, monkeypatch):
    if is_finished:
        stop_before_publishing(wiki.catalog.sync, monkeypatch)
    else:
        stop(wiki.catalog.sync, at=FILES)
    page, config = wiki.folder / "wiki/p7.md", (wiki.folder / "mulu.toml").read_text("utf-8")
    if doubt == "edit":  # with its size and its mtime as they were
        damage(page, "rot", random.Random(1))
    elif doubt == "delete":
        page.unlink()
    elif doubt == "settings":
        wiki.configure(after="[analysis]\nmax_signals = 3")
    elif doubt == "damage":
        (saved,) = wiki.state.glob("*.part/*.idx" if is_finished else "*.part/documents")
        damage(saved, "rot", random.Random(1))
    else:
        key = 'exclude = ["p7.md"]' if doubt == "exclude" else 'encoding = "gbk"'
        wiki.write("mulu.toml", config.replace('path = "wiki"', f'path = "wiki"\n{key}'))
    run = finish(wiki)
    redone = {"edit": 1, "delete": 0, "exclude": 0, "damage": 10}.get(doubt, FILES)
    assert run.cost.files_analyzed == (run.records if is_finished else redone)
    assert ("wiki:p7.md" in ids(wiki.state)) == (doubt not in ("delete", "exclude"))


@pytest.mark.parametrize("is_finished", [False, True])
def test_work_in_another_index_format_is_redone(wiki, is_finished, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(generations, "FORMAT_VERSION", generations.FORMAT_VERSION + 1)
        if is_finished:
            stop_before_publishing(wiki.catalog.sync, monkeypatch)
        else:
            stop(wiki.catalog.sync, at=FILES)
    assert finish(wiki).cost.files_analyzed == FILES


def test_a_translation_is_redone_when_its_original_has_changed(wiki):
    original = wiki.write("wiki/en/gate.md", "# Sluice\n\nThe sluice opens.")
    wiki.write("wiki/zh/gate.md", "# 水闸\n\n水闸打开。")
    stop(wiki.catalog.sync, at=FILES + 2)
    damage(original, "rot", random.Random(3))
    assert finish(wiki).cost.files_analyzed == 2


def test_a_stopped_rebuild_still_keeps_a_source_that_is_away(wiki, monkeypatch):
    wiki.catalog.sync()
    before = records(wiki.state)
    shutil.rmtree(wiki.folder / "wiki")
    stop_before_publishing(wiki.catalog.rebuild, monkeypatch)
    assert wiki.catalog.rebuild().recovery.kept["files_resumed"] == FILES
    assert records(wiki.state) == before


def test_after_two_kills_workers_finish_parts_early_so_that_the_build_ends(wiki, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    # The number of parts depends on the clock, and a merge of many would rename their segments.
    monkeypatch.setattr("mulu.pipeline.index.tantivy.writer._MERGED_FROM_SEGMENTS", FILES)
    real = recovery.likely_time_limit
    for at in (20, 40):
        stop(wiki.catalog.sync, at)
    assert not list(wiki.state.glob("*.part/receipt.json"))
    with monkeypatch.context() as patch:  # as if the limit were far shorter than these runs
        patch.setattr(recovery, "likely_time_limit", lambda past: real(past) / 1000)
        stop(wiki.catalog.sync, at=80)
    finished = {path.name for path in wiki.state.glob("*.part/*.store") if is_finished(path)}

    assert finish(wiki).cost.files_analyzed <= 20
    assert finished and finished < {path.name for path in wiki.state.glob("gen-*/*.store")}


def test_a_long_build_ends_parts_as_it_goes_so_that_journals_stay_small(wiki, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    monkeypatch.setattr("mulu.pipeline.sync.workers._PART_BYTES", 25_000)
    monkeypatch.setattr("mulu.pipeline.sync.workers.worker_count", lambda: 1)
    stop(wiki.catalog.sync, at=70)
    assert len(list(wiki.state.glob("*.part/receipt.json"))) == 2
    assert len(list(wiki.state.glob("*.part/documents"))) == 1
    assert finish(wiki).cost.files_analyzed == 30


def is_finished(path):
    return path.with_name("receipt.json").exists()


def test_a_run_that_needs_none_of_the_parts_removes_them(wiki):
    wiki.catalog.sync()
    stop(wiki.catalog.rebuild, at=50)
    assert list(wiki.state.glob("*.part"))
    assert finish(wiki).cost.files_analyzed == 0
