import shutil

from sync_support import assert_equals_fresh_build, generation, pages, records


def test_deleted_documents_are_compacted_away_without_their_sources(kb):
    kb.write("tools/s.json", {"tools": [{"name": "kept", "inputSchema": {}}]})
    kb.index(pages(30))
    shutil.rmtree(kb.folder / "tools")
    assert not kb.index(pages(1, "once")).compacted
    run = kb.index(pages(12, "twice"))
    assert run.compacted and run.cost.files_analyzed == 12 and "compact" in run.cost.stages
    assert generation(kb.state).slots == generation(kb.state).records == 31
    assert kb.catalog.search("kept").hits[0].stale


def test_workers_compact_to_the_same_records(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    kb.index(pages(100))
    assert kb.index(pages(40, "edited")).compacted
    assert len(records(kb.state)) == 100
    assert_equals_fresh_build(kb.catalog, ["edited", "common topic70"])
