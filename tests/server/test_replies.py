import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from endpoints import Endpoint, failure
from hypothesis import given, settings
from hypothesis import strategies as st
from mulu.pipeline.context.quoting import NOTICE
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.pipeline.server import staleness
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.arguments import MIN_BUDGET
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from support import Kb, delete_index_folder

NOBODY = Identity(None, None)
PAGE = (
    "# 备份\n\n## Plan\n\n" + '每晚 backup "全量"\\。' * 150 + "\n\n## Restore\n\nRun the restore."
)
SCHEMA = {"properties": {f"p{n}": {"type": "string"} for n in range(60)}}


def replies_for(kb, tokenizer=None, budget=1500, max_budget=8000, ranker="blend"):
    return Replies(kb.catalog, ReplySettings(tokenizer, budget, max_budget, ranker))


def ask(replies, tool, **arguments):
    return json.loads(answerer(replies)(tool, arguments, NOBODY)[0])


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("replies"))
    kb.write("tools/t.json", [{"name": "backup", "description": "备份", "inputSchema": SCHEMA}])
    headings = "".join(f"## 第{n}节 backup\n\ntext\n\n" for n in range(40))
    kb.index({"a.md": PAGE, "b.md": headings, "empty.md": "", "old.md": "backup before"})
    kb.write("wiki/old.md", "changed, so that every reply also carries the stale note")
    return kb


IDS = st.sampled_from(["wiki:a.md", "wiki:b.md", "wiki:old.md", "tools:t.json#backup", "无" * 99])
CALLS = st.one_of(
    st.tuples(
        st.just("search"),
        st.fixed_dictionaries(
            {"query": st.sampled_from(["backup", "备份", "zzz"])},
            optional={"lang": st.text(), "k": st.integers(-1, 9)},
        ),
    ),
    st.tuples(
        st.just("read"),
        st.fixed_dictionaries(
            {"id": IDS},
            optional={
                "section": st.sampled_from(["Plan", "无" * 200]),
                "offset": st.integers(0, 300),
            },
        ),
    ),
    st.tuples(
        st.just("read"),
        st.fixed_dictionaries({"ids": st.lists(IDS)}, optional={"lines": st.just("-30:")}),
    ),
    st.tuples(st.just("list"), st.fixed_dictionaries({}, optional={"tag": st.text()})),
    st.tuples(st.just("lint"), st.fixed_dictionaries({"ids": st.lists(IDS, max_size=2)})),
)


@settings(max_examples=200)
@given(CALLS, st.integers(MIN_BUDGET, 600), st.sampled_from([None, "o200k_base"]))
def test_no_reply_exceeds_its_budget_errors_included(filled, call, budget, tokenizer):
    tool, arguments = call
    text, *_ = answerer(replies_for(filled, tokenizer))(
        tool, arguments | {"budget": budget}, NOBODY
    )
    assert load_tokenizer(tokenizer).count(text) <= budget
    assert json.loads(text)


def test_the_launch_sets_the_default_budget_and_its_ceiling(filled):
    replies, count = replies_for(filled, budget=200, max_budget=400), load_tokenizer(None).count
    assert 150 < count(answerer(replies)("read", {"id": "wiki:a.md"}, NOBODY)[0]) <= 200
    assert (
        350
        < count(answerer(replies)("read", {"id": "wiki:a.md", "budget": "9999"}, NOBODY)[0])
        <= 400
    )


@pytest.mark.parametrize("id", ["wiki:a.md", "tools:t.json#backup"])
def test_a_cut_record_can_be_read_to_its_end(filled, id):
    replies, parts, offset = replies_for(filled), [], 0
    while offset is not None:
        (record,) = ask(replies, "read", id=id, offset=offset, budget=300)["record"]
        parts.append(record["text"])
        offset = record.get("next_offset")
    assert len(parts) > 2
    assert "".join(parts) == filled.catalog.show(id).text
    assert record["digest"] == filled.catalog.show(id).digest


def test_reading_a_part(filled):
    replies = replies_for(filled)
    (cut,) = ask(replies, "read", id="wiki:a.md", budget=300)["record"]
    assert cut["sections"] == ["备份", "Plan", "Restore"]
    (part,) = ask(replies, "read", id="wiki:a.md", section="Restore", lines="", budget=None)[
        "record"
    ]
    assert (part["text"], part["lines"]) == ("## Restore\n\nRun the restore.", "7:9")
    for lines, read in ((5, "5:5"), ("1-3", "1:3")):
        assert ask(replies, "read", id="wiki:a.md", lines=lines)["record"][0]["lines"] == read
    assert ask(replies, "read", id="wiki:empty.md")["record"][0]["text"] == ""
    assert ask(replies, "read", id="wiki:a.md", section="Nope")["notice"] == NOTICE


@pytest.mark.parametrize("without", ["tape", ["tape", "violin"]])
def test_a_search_can_leave_out_words(kb, without):
    kb.index({"a.md": "backup to tape", "b.md": "backup to disk"})
    (hit,) = ask(replies_for(kb), "search", query="backup", without=without)["candidates"]
    assert hit["id"] == "wiki:b.md"


def test_no_match_is_told_apart_from_nothing_fitted(kb):
    kb.index({"长" * 60 + ".md": "backup"})
    assert ask(replies_for(kb), "search", query="violin") == {
        "status": "no_match",
        "missing_words": ["violin"],
    }
    assert ask(replies_for(kb), "search", query="backup", budget=50) == {"status": "over_budget"}


def test_replies_say_when_the_index_is_stale(kb):
    kb.index({"a.md": "backup"})
    running = replies_for(kb)
    assert "index_stale" not in ask(running, "search", query="backup")
    kb.write("wiki/new.md", "violin")
    assert ask(replies_for(kb), "search", query="violin") == {
        "status": "no_match",
        "missing_words": ["violin"],
        "index_stale": True,
    }
    kb.write("wiki/a.md", "backup, edited")
    search, read = ask(running, "search", query="backup"), ask(running, "read", id="wiki:a.md")
    assert search["index_stale"] and search["candidates"][0]["stale"]
    assert read["index_stale"] and read["record"][0]["stale"]
    kb.catalog.sync()
    assert "index_stale" not in ask(replies_for(kb), "search", query="backup")


def test_a_server_that_syncs_each_save_still_notices_what_it_was_not_told(kb, monkeypatch):
    clock = itertools.count()  # so a check takes a second, and the usual rest is 50
    monkeypatch.setattr(staleness, "time", SimpleNamespace(monotonic=clock.__next__))
    kb.index({"a.md": "backup"})

    def calls_until_stale(has_every_save):
        answer = answerer(replies_for(kb))
        ask = partial(answer, "search", {"query": "violin"}, NOBODY, has_every_save)
        assert "index_stale" not in ask().text + ask().text
        kb.write(f"wiki/{has_every_save}.md", "new")
        calls = next(n for n in range(1, 1000) if "index_stale" in ask().text)
        kb.catalog.sync()
        return calls

    assert (calls_until_stale(False), calls_until_stale(True)) == (49, 499)


def test_faults_of_the_server_are_logged_and_not_told(kb, caplog):
    kb.index({"a.md": "backup"})
    replies = replies_for(kb)
    calls = [
        ("search", {"query": "a"}),
        ("read", {"id": "a"}),
        ("authorize", {"id": "a", "digest": "0"}),
    ]

    def codes():
        answers = [ask(replies, tool, **arguments) for tool, arguments in calls]
        assert not any(word in str(answers) for word in (kb.folder.parent.name, ".toml", "hr"))
        return {answer["error"] for answer in answers}

    delete_index_folder(kb.state)
    assert codes() == {"index_missing"}
    kb.set_policy('[[rule]]\neffect = "deny"\nsources = ["hr"]')
    assert codes() == {"policy"}
    assert "names the source `hr`" in caplog.text


def test_threads_get_the_same_answers_as_one(filled):
    replies = replies_for(filled)

    def candidates(query):
        return ask(replies, "search", query=query)["candidates"]

    queries = ["backup", "备份", "restore"] * 10
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(candidates, queries)) == list(map(candidates, queries))


def test_a_repeated_heading_is_read_alone_with_names_for_the_others(kb):
    kb.index({"a.md": "## v2\n### Fixed\ntwo\n## v1\n### Fixed\none"})
    (first,) = ask(replies_for(kb), "read", id="wiki:a.md", section="Fixed")["record"]
    assert (first["text"], first["other_sections"]) == ("### Fixed\ntwo", ["v1 > Fixed"])


def test_a_fall_back_to_keywords_is_told_to_the_client_and_its_cause_to_the_owner(kb, caplog):
    with Endpoint() as endpoint:
        kb.configure(after=endpoint.table(retries=0))
        kb.index({"a.md": "backup"})
        replies = replies_for(kb, ranker="hybrid")
        assert "keywords_only" not in ask(replies, "search", query="backup")
        endpoint.usual = failure(503)
        answers = [ask(replies, "search", query=query) for query in ("a backup", "violin")]
    assert [answer["keywords_only"] for answer in answers] == [True, True]
    assert "503" not in str(answers)
    assert caplog.text.count("from keywords alone") == 1


def test_search_takes_several_wordings_and_needs_one(kb):
    kb.index({"a.md": "Backups run nightly.", "b.md": "Snapshots are hourly."})
    found = ask(replies_for(kb), "search", queries=["backups", "snapshots"])
    assert {candidate["id"] for candidate in found["candidates"]} == {"wiki:a.md", "wiki:b.md"}
    assert "`queries`" in ask(replies_for(kb), "search", k=3)["message"]
