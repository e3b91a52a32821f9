"""The MCP tools for browsing: filters, `read` by name and in parts, `list` and `lint`."""

import json

import pytest
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from support import Kb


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


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("browsing"))
    pages = {
        f"notes/n{n}.md": f"---\ntags: [all, t{n % 2}]\nupdated: 2024-01-1{n}\n---\n[[hub]] [[x]]"
        for n in range(8)
    }
    log = "".join(f"## Day {n}\n### Detail {n}\n{'entry ' * 20}\n" for n in range(20))
    kb.index(pages | {"hub.md": "# Backup hub\n\nShort.", "log.md": log + "The end."})
    answer = answerer(Replies(kb.catalog, ReplySettings()))
    return lambda name, **given: json.loads(answer(name, given, Identity(None, None))[0])


def test_several_pages_share_a_budget_and_a_wrong_name_spoils_none(tool):
    log, hub, wrong = tool("read", ids=["log", "[[hub]]", "backup-hubs"], budget=700)["record"]
    assert (hub["id"], hub["text"]) == ("wiki:hub.md", "# Backup hub\n\nShort.")
    assert wrong["error"] == "not_found" and "wiki:hub.md" in wrong["message"]
    assert log["cut"] and len(log["text"]) > 1200  # more than a third of the budget
    assert "Day 15" in log["sections"] and "Detail 15" not in log["sections"]
    assert len(log["sections"]) + log["more_sections"] == 40


def test_the_last_lines_keep_their_end_when_they_are_cut(tool):
    (tail,) = tool("read", id="log", lines="-3:")["record"]
    assert tail["lines"] == "59:61" and "cut" not in tail
    (tail,) = tool("read", id="log", lines="-999:", budget=200)["record"]
    assert tail["cut"] and tail["text"].endswith("The end.") and tail["lines"].endswith(":61")
    assert "-30:" in tool("read", id="log", lines=-3)["message"]


def test_many_links_are_counted_unless_they_are_asked_for(tool):
    (hub,) = tool("read", id="hub")["record"]
    assert hub["more_links"] == 8 and "backlinks" not in hub
    assert len(tool("read", id="hub", links=True)["record"][0]["backlinks"]) == 8


def test_list_sorts_counts_and_goes_on(tool):
    first = tool("list", tag="all", k=3)
    assert [row["id"] for row in first["records"]] == [f"wiki:notes/n{n}.md" for n in (7, 6, 5)]
    assert (first["total"], first["tags"]) == (8, {"all": 8, "t0": 4, "t1": 4})
    rest = tool("list", tag="all", offset=first["next_offset"])
    assert len(rest["records"]) == 5 and "next_offset" not in rest
    assert tool("list", sort="title")["records"][0]["page"] == "Backup hub"
    assert "'title'" in tool("list", sort="name")["message"]


@pytest.mark.parametrize(("name", "given"), [("list", {}), ("search", {"query": "hub"})])
def test_a_filter_that_nothing_has_is_warned_of(tool, name, given):
    (warning,) = tool(name, tag="alll", **given)["warnings"]
    assert "`all`" in warning


def test_lint_takes_names_paths_and_folders_and_goes_on(tool):
    for name in ("n3", "wiki:notes/n3.md", "wiki/notes/n3.md"):
        (finding,) = tool("lint", ids=[name], rule="broken-link")["findings"]
        assert (finding["id"], finding["line"]) == ("wiki:notes/n3.md", 5)
    first = tool("lint", ids=["notes", "nowhere"], rule="broken-link", budget=300)
    assert first["counts"] == {"broken-link": 8} and "nowhere" in first["warnings"][0]
    rest = tool("lint", rule="broken-link", offset=first["next_offset"])
    assert len(first["findings"]) + len(rest["findings"]) == 8


def test_a_title_that_is_cut_says_so(kb, ask):
    kb.index({"long.md": f"# {'长' * 81}\n\nText.", "whole.md": f"# {'长' * 80}\n\nText."})
    for name, title in (("long.md", "长" * 80 + "…"), ("whole.md", "长" * 80)):
        assert json.loads(ask("read", id=name))["record"][0]["page"] == title
        assert json.loads(ask("list", path=name))["records"][0]["page"] == title


def test_the_nearest_ids_have_a_like_name_and_do_not_just_mention_it(kb, ask):
    kb.index({"db.md": "# Database\n\nThe schema has an index."})
    assert "db.md" not in ask("read", id="SCHEMA.md")
    for tool in ("read", "lint"):
        assert "The nearest ids: wiki:restore.md." in ask(tool, ids=["restoer.md"])


def test_lint_takes_a_folder_by_its_name_if_only_one_has_it(kb, ask):
    kb.index({"a/ideas/1.md": "[[x]]", "a/old/2.md": "[[x]]", "b/old/3.md": "[[x]]"})
    (finding,) = json.loads(ask("lint", ids="ideas/", rule="broken-link"))["findings"]
    assert finding["id"] == "wiki:a/ideas/1.md"
    assert json.loads(ask("lint", ids="old"))["error"] == "usage"


def test_a_list_may_come_as_json_text_and_a_page_named_twice_is_read_once(tool):
    records = tool("read", ids='["hub", "[[hub]]", "n1"]')["record"]
    assert [record["id"] for record in records] == ["wiki:hub.md", "wiki:notes/n1.md"]
    assert tool("list", tag='["all", "t0"]')["total"] == 4


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("read", {"id": "hub", "lines": [3, 5]}, "Give `lines` as a string (10:40,"),
        ("read", {"ids": [{"id": "hub"}]}, "Give `ids` as a list of strings."),
        ("search", {"queries": ["", " "]}, "Give `query`"),
    ],
)
def test_an_argument_of_the_wrong_shape_is_told_the_right_one(tool, name, given, message):
    assert tool(name, **given)["message"].startswith(message)


def test_a_section_may_be_named_as_the_page_writes_it(tool):
    assert tool("read", id="log", section="### Detail 0")["record"][0]["lines"] == "2:3"


@pytest.mark.parametrize("lines", ["1:", "-999:"])
def test_a_cut_text_has_just_the_lines_that_it_names(tool, lines):
    for budget in (400, 410, 420):
        (cut,) = tool("read", id="log", lines=lines, budget=budget)["record"]
        assert cut["cut"]
        assert cut["text"] == tool("read", id="log", lines=cut["lines"])["record"][0]["text"]
