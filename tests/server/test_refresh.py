"""Keeping the index fresh beside a server."""

from queue import SimpleQueue

from mulu.pipeline.server.refresh import refreshing


def test_refreshing_builds_the_index_and_follows_an_edit_in_silence(kb, capfd):
    kb.write("wiki/a.md", "apple")
    runs = SimpleQueue()
    with refreshing(kb.catalog, runs.put):
        first = runs.get(timeout=60)
        assert (first.added, first.started_by) == (1, "server")
        kb.write("wiki/a.md", "quokka")
        assert runs.get(timeout=60).updated == 1
    assert [hit.id for hit in kb.catalog.search("quokka").hits] == ["wiki:a.md"]
    assert capfd.readouterr().out == ""
