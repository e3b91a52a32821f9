"""The MCP tools' filters by date and property, and `read` by name with a page's links."""

import json

import pytest
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer


@pytest.fixture
def ask(kb):
    plan = "---\ntitle: Backup plan\nstatus: done\nupdated: 2024-01-01\n---\nSee [[restore]]."
    kb.index({"plan.md": plan, "restore.md": "Restore a backup. [[plan]]"})
    replies = Replies(kb.catalog, ReplySettings(None, 1000, 1000, "blend"))
    return lambda tool, **given: answerer(replies)(tool, given, Identity(None, None))[0]


@pytest.mark.parametrize("given", [{"where": ["status=done"]}, {"until": "2024-06-01"}])
def test_search_takes_the_filters(ask, given):
    text = ask("search", query="backup", **given)
    assert "wiki:plan.md" in text and "wiki:restore.md" not in text


def test_read_takes_a_name_and_gives_the_id_and_the_links(ask):
    (record,) = json.loads(ask("read", id="Backup plan"))["record"]
    assert record["id"] == "wiki:plan.md"
    assert record["links"] == record["backlinks"] == ["wiki:restore.md"]
