"""An optional source that is out of reach is a problem, and fails nothing."""

import json
import shutil

import pytest
from cluster_support import serving
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from sync_support import pages

CARD = {"name": "Forecaster", "description": "Gives the weather", "skills": []}


@pytest.mark.parametrize("optional", [True, False])
def test_a_dead_agent_fails_the_run_and_marks_the_wiki_only_if_it_is_needed(kb, optional):
    status = [200]
    with serving(lambda request: (status[0], CARD)) as url:
        keys = f'name = "agent"\nkind = "cards"\nurl = "{url}/card.json"'
        kb.configure(after=f"[[source]]\n{keys}\noptional = {json.dumps(optional)}")
        kb.index({"a.md": "apple"})
        status[0] = 404
        run = kb.catalog.sync(strict=True)
    assert run.outcome == ("ok" if optional else "partial")
    assert [problem.source for problem in run.new_problems] == ["agent"]
    assert [hit.stale for hit in kb.catalog.search("weather").hits] == [True]
    ask = answerer(Replies(kb.catalog, ReplySettings()))
    reply, *_ = ask("search", {"query": "apple"}, Identity(None, None))
    assert ("index_stale" in json.loads(reply)) is not optional


def test_a_missing_optional_folder_is_no_failure_but_a_mass_deletion_is(kb):
    kb.configure(after='[[source]]\nname = "usb"\nkind = "wiki"\npath = "usb"\noptional = true')
    files = [kb.write(f"usb/{path}", text) for path, text in pages(12).items()]
    kb.catalog.sync()
    for file in files[1:]:
        file.unlink()
    assert kb.catalog.sync().outcome == "partial"
    shutil.rmtree(kb.folder / "usb")
    run = kb.catalog.sync()
    assert (run.outcome, run.records, len(run.problems)) == ("ok", 12, 1)
