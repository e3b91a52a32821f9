"""The search log, and what `mulu searches` makes of it."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from mulu import DeniedError
from mulu.pipeline.cli.app import cli
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.evaluation.datasets.names import Names
from mulu.pipeline.evaluation.datasets.query_file import read_queries
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from mulu.pipeline.usage import log

PAGES = {"backup.md": "# Backup\n\nBackups run nightly.", "disk.md": "# Disk\n\nA backup disk."}
POLICY = '[caller.ana]\n[caller.bo]\n[[rule]]\neffect = "allow"\n'


@pytest.fixture
def logged(kb, monkeypatch):
    kb.configure(before="log_searches = true")
    kb.index(PAGES)
    monkeypatch.chdir(kb.folder)
    return kb


def printed(*arguments):
    return CliRunner().invoke(cli, ["searches", *arguments], catch_exceptions=False).stdout


def test_nothing_is_logged_unless_it_is_set(kb):
    kb.index(PAGES)
    kb.catalog.search("backup")
    kb.catalog.show("backup.md")
    assert not list(kb.state.glob("searches*"))
    assert not kb.catalog.searches().enabled


def test_a_search_is_kept_with_its_tokens_and_what_was_read(logged):
    context = logged.catalog.context("backup", 300, also="nightly")
    logged.catalog.show("disk.md")
    logged.catalog.search("backup", log=False)
    (search,) = logged.catalog.searches().searches
    assert (search.query, search.also, search.outcome) == ("backup", ["nightly"], "ok")
    assert (search.tokens, search.read) == (context.tokens, ["wiki:disk.md"])
    assert stat.S_IMODE((logged.state / "searches.jsonl").stat().st_mode) == 0o600
    logged.catalog.sync()
    assert logged.catalog.check().ok and logged.catalog.searches(since="1d").searches
    assert not logged.catalog.searches(since="2999-01-01").searches
    printed("--clear")
    assert not list(logged.state.glob("searches*"))


def test_of_an_agents_calls_only_a_search_and_a_read_count(logged):
    answer = answerer(Replies(logged.catalog, ReplySettings()))
    for tool, arguments in [
        ("search", {"queries": ["backup", "备份"]}),
        ("lint", {"ids": ["disk.md"]}),
        ("read", {"id": "bakup"}),
        ("read", {"ids": ["backup.md"]}),
    ]:
        answer(tool, arguments, Identity(None, None))
    (search,) = logged.catalog.searches().searches
    assert (search.query, search.also, search.read) == ("backup", ["备份"], ["wiki:backup.md"])


def test_gaps_are_listed_by_language_until_they_are_answered(logged):
    for query in ("zebra", "Zebra ", "年假申请", "backup", "backup giraffe walrus penguin"):
        logged.catalog.search(query)
    assert [(g.lang, g.outcome, g.count) for g in logged.catalog.searches().gaps] == [
        ("en", "no_match", 2),
        ("en", "weak", 1),
        ("zh", "no_match", 1),
    ]
    assert "Chinese: 1 in all, 1 found nothing" in printed()
    logged.index({"zebra.md": "zebra"})
    logged.catalog.search("zebra")
    assert "zebra" not in printed().lower()


def test_a_refusal_is_logged_and_a_read_labels_only_its_own_callers_search(logged):
    logged.write("policy.toml", POLICY)
    logged.configure(before='policy = "policy.toml"')
    with pytest.raises(DeniedError):
        logged.catalog.search("backup", caller="eve")
    logged.catalog.search("backup", caller="ana")
    logged.catalog.search("nightly backup", caller="bo")
    logged.catalog.show("backup.md", caller="ana")
    assert [(g.outcome, g.callers) for g in logged.catalog.searches().gaps] == [("denied", ["eve"])]
    (query,) = logged.catalog.searches_as_queries()
    assert (query.query, query.caller, query.expected) == ("backup", "ana", ["wiki:backup.md"])


def test_eval_reads_the_query_file_and_a_query_stays_text(logged):
    query = '=backup "\x1b[2J\n```\n\u202e,'
    logged.catalog.search(query)
    for page in PAGES:
        logged.catalog.show(page)
    logged.catalog.search("zebra\x1b]0;x\x07\n\udcff")
    (logged.folder / "wiki/disk.md").unlink()
    logged.catalog.sync()
    text = printed("--as-queries")
    assert "zebra" in printed() and not {*"\x1b\x07\u202e"} & {*printed(), *text}
    assert json.loads(text)["query"] == query
    record = logged.catalog._searcher(None, None).record("wiki:backup.md")
    names = Names([record], load_settings(logged.folder))
    splits = read_queries(logged.write("queries.csv", text), names)
    (read,) = splits["dev"] + splits["test"]
    assert (read.relevant, read.kind) == ({"wiki:backup.md": 1}, "labelled-by-reads")


def test_the_log_is_bounded_and_whole_with_several_writers(logged, monkeypatch):
    monkeypatch.setattr(log, "MAX_FILE_BYTES", 20_000)
    settings = load_settings(logged.folder)
    with ThreadPoolExecutor(4) as pool:  # each opens the file for itself, as a process does
        list(pool.map(lambda n: log.log_read(settings, f"wiki:{n}.md", None), range(1000)))
    logged.catalog.search("backup")
    assert 20_000 <= sum(file.stat().st_size for file in logged.state.glob("searches*")) < 50_000
    report = logged.catalog.searches()
    assert (len(report.searches), report.warnings) == (1, [])


def test_a_log_that_is_cut_short_or_unwritable_costs_no_reply(logged):
    file = logged.write(".mulu/searches.jsonl", '{"crc32":"0')
    assert logged.paths("nightly") == ["backup.md"]
    report = logged.catalog.searches()
    assert len(report.searches) == len(report.warnings) == 1
    file.unlink()
    file.mkdir()
    assert logged.paths("nightly") == ["backup.md"]
