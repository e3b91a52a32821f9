"""How a search uses the engine: few calls, no node taken on trust, and nothing kept too long."""

import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.files.globs import glob_matcher
from mulu.pipeline.index.engine import IndexReader, all_records
from mulu.pipeline.index.engines import open_reader
from mulu.pipeline.search import searcher
from mulu.schemas.query import PathGlob

METHODS = [name for name, value in vars(IndexReader).items() if callable(value) and name[0] != "_"]


class CountingReader:
    def __init__(self, reader, calls):
        self._reader, self._calls = reader, calls

    def __getattr__(self, name):
        self._calls += [name] * (name in METHODS)
        return getattr(self._reader, name)


@pytest.mark.parametrize(
    "query",
    [
        "how do I restore a database backup",
        "記憶體不足",
        "限流",
        "code review",
        "北京明天天气怎么样",
    ],
)
def test_a_usual_search_makes_five_calls_at_most(demo, monkeypatch, query):
    calls, reader = [], open_reader(load_settings(demo.folder))
    demo.close()
    monkeypatch.setattr(
        searcher, "open_reader", lambda _, held: held or CountingReader(reader, calls)
    )
    try:
        demo.search("index")  # the first to meet an llm-wiki's index page asks if it is one
        calls.clear()
        assert demo.search(query).hits
    finally:
        demo.close()
    assert "search" in calls and len(calls) <= 5, calls


@pytest.mark.parametrize("query", ["数据库告警", "备份的东西一般保留多长时间？"])
def test_chinese_with_no_mistake_costs_no_call_for_homophones(kb, monkeypatch, query):
    kb.index({"a.md": "# 数据库\n\n备份每晚一次。", "b.md": "# 告警\n\n保留三十天。数据库也有。"})
    calls = []
    reader = CountingReader(open_reader(load_settings(kb.folder)), calls)
    monkeypatch.setattr(searcher, "open_reader", lambda *_: reader)
    kb.catalog.search("每晚告警")  # the first to need them lists the Chinese titles
    calls.clear()
    assert kb.catalog.search(query).hits
    assert [call for call in calls if call != "records"] == ["terms", "count", "search", "search"]


def test_an_unknown_node_is_an_error_and_not_a_match(demo):
    with pytest.raises(AssertionError):
        open_reader(load_settings(demo.folder)).count([object()])


def test_the_engine_resolves_a_glob_as_gitignore_does(kb):
    paths = [
        "a.md",
        "a/a.md",
        "a/b.md",
        "a/b/a.md",
        "a/b/c/b.md",
        "b/a/b.md",
        "ab/a b.md",
        "b/中.md",
    ]
    kb.index(dict.fromkeys(paths, "text"))
    reader = open_reader(load_settings(kb.folder))
    parts = st.sampled_from(
        ["a", "b", "*", "**", "?", "a*", "[ab]", "a.md", "*.md", "a b.md", "中.md"]
    )
    globs = st.builds(
        lambda start, middle, end: start + "/".join(middle) + end,
        st.sampled_from(["", "/", "./"]),
        st.lists(parts, min_size=1, max_size=3),
        st.sampled_from(["", "/"]),
    )

    @given(st.lists(globs, min_size=1, max_size=2))
    def check(patterns):
        found = {record.path for record in all_records(reader, PathGlob(tuple(patterns)))}
        assert found == set(filter(glob_matcher(*patterns), paths))

    check()


def test_a_replaced_generation_is_let_go_without_a_garbage_collection(kb):
    kb.index({"a.md": "# 数据库\n\nbefore"})
    gc.disable()
    try:
        for query in ("before", "befroe", "shujuku", '"before"'):
            kb.catalog.search(query)
            kb.catalog.context(query, 200)
        held = weakref.ref(kb.catalog._latest.reader)
        kb.index({"a.md": "after"})
        assert kb.paths("after") == ["a.md"]
        assert held() is None
    finally:
        gc.enable()


def test_thousands_of_identical_pages_are_one_hit_with_a_bounded_list(kb):
    kb.index({f"{n}.md": "# Meeting notes" for n in range(1200)} | {"b.md": "A meeting room"})
    first, second = kb.catalog.search("meeting").hits
    assert (len(first.copies), second.path) == (200, "b.md")
