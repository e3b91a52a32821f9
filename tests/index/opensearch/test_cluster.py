"""What only a cluster has: other machines, a lease, a faulty network, and a change of engine."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx2
import pytest
from cluster_support import serving, temporary_indexes
from endpoints import Endpoint
from mulu.pipeline import Catalog
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.index.engine import Search, all_records
from mulu.pipeline.index.engines import open_reader
from mulu.pipeline.index.opensearch import cleanup, client, lease, listing, ranked, reader, snapshot
from mulu.schemas import fields
from mulu.schemas.errors import BusyError, DeniedError, IndexUnavailableError, WriteError
from mulu.schemas.query import EVERYTHING, Prefix, Term
from server.serving import found, over_stdio, owner_token, web_server
from support import ROOT

# Syncs, and kills itself when it calls the method that is put in.
KILLED_SYNC = """
import os, sys
from mulu.pipeline import Catalog
from mulu.pipeline.index.opensearch import lease, ledger, writer
lease.LEASE_S = 3
%s = lambda *_: os.kill(os.getpid(), 9)
Catalog.open(sys.argv[1]).sync()
"""


@pytest.fixture
def indexes():
    with temporary_indexes() as indexes:
        yield indexes


@pytest.fixture
def clustered(kb, indexes):
    kb.configure(after=indexes.table())
    return kb


@pytest.fixture
def relay(kb, indexes):
    """Put a relay between `kb` and the node. Its `answer` may pass a request on, or not."""

    class Relay:
        def forward(self, request):
            headers = {"Content-Type": "application/json"}
            reply = indexes.http.request(
                request.command, request.path, content=request.body, headers=headers
            )
            return reply.status_code, reply.json()

        answer = forward

    relay = Relay()
    with serving(lambda request: relay.answer(request)) as url:
        relay.url = url
        kb.configure(after=indexes.table(urls=[url]))
        yield relay


def other_machine(kb, with_files):
    folder = kb.folder.parent / "other"
    left_out = [".mulu"] + ["wiki", "cards", "tools"] * (not with_files)
    shutil.copytree(kb.folder, folder, ignore=shutil.ignore_patterns(*left_out))
    return Catalog.open(folder)


def set_engine(kb, table):
    text = (kb.folder / "mulu.toml").read_text(encoding="utf-8")
    kb.write("mulu.toml", f"{text.partition('[engine]')[0]}\n{table}")


def kill_sync_at(kb, method):
    killed = subprocess.run([sys.executable, "-c", KILLED_SYNC % method, kb.folder])
    assert killed.returncode == -signal.SIGKILL


def reader_of(kb):
    return open_reader(load_settings(kb.folder))


def test_lookups_answer_as_on_tantivy_in_five_round_trips(demo, indexes, tmp_path):
    sources = {kind: ROOT / "data" / "demo" / kind for kind in ("wiki", "cards", "tools")}
    catalog = Catalog.init(tmp_path, **sources)
    with open(tmp_path / "mulu.toml", "a", encoding="utf-8") as config:
        config.write("\n" + indexes.table(shards=2))
    catalog.sync()
    page = "wiki:ops/database-backup.md"
    for ask in (
        lambda c: c.search("databse bakup", facets=True),
        lambda c: c.search("backup", path="ops/*", sort="updated"),
        lambda c: c.search("beifen"),
        lambda c: c.search("weather forecast", ranker="signals").hits,
        lambda c: c.search("weather forecast", ranker="signals-scan").hits,
        lambda c: c.context("如何备份数据库", budget=800).text,
        lambda c: c.list(k=5, offset=3),
        lambda c: c.show(page),
        lambda c: c.links(page),
        lambda c: c.glossary(),
        lambda c: c.status().by_lang,
    ):
        assert ask(catalog) == ask(demo)
    cluster = client.connect(load_settings(tmp_path).engine, catalog.folder)
    for query in ("rotate a certificate", "数据库备份", "weather", "on-call", "review code"):
        before = cluster.round_trips
        assert catalog.search(query) == demo.search(query)
        assert 3 <= cluster.round_trips - before <= 5


def test_a_translation_that_was_not_ranked_is_shown_with_no_further_round_trip(clustered):
    pages = {f"en/{n}.md": f"# Zephyr {n}\n\nZephyr zephyr gateway." for n in range(60)}
    filler = "这一页讲的是别的事情。" * 80
    clustered.index(pages | {f"zh/{n}.md": f"第 {n} 页。{filler} Zephyr" for n in range(60)})
    cluster = client.connect(load_settings(clustered.folder).engine, clustered.catalog.folder)
    clustered.catalog.search("warming up")
    before = cluster.round_trips
    hits = clustered.catalog.search("zephyr 的", k=3).hits
    assert {hit.lang for hit in hits} == {"zh-Hans"} and cluster.round_trips - before <= 5


def test_vectors_are_made_from_the_cluster_with_no_request_for_each_record(clustered):
    with Endpoint() as endpoint:
        clustered.configure(after=endpoint.table())
        cluster = client.connect(load_settings(clustered.folder).engine, clustered.catalog.folder)
        pages = {f"{n}.md": f"Bread needs yeast, {n} grams." for n in range(150)}
        clustered.index(pages | {"cat.md": "The cat sleeps."})
        assert 0 < cluster.round_trips < len(pages)
        for ranker in ("vector", "hybrid"):
            assert clustered.paths("feline", ranker=ranker) == ["cat.md"]


def test_a_machine_with_no_files_searches_and_calls_nothing_stale(clustered):
    clustered.index({"a.md": "apple"})
    other = other_machine(clustered, with_files=False)
    assert [(hit.path, hit.stale) for hit in other.search("apple").hits] == [("a.md", False)]
    assert other.check().ok and other.status().records == 1 and len(other.runs().runs) == 1
    clustered.index({"b.md": "pear"})
    assert other.search("pear").hits and not (other.folder / ".mulu").exists()
    (clustered.folder / "wiki/a.md").unlink()
    assert clustered.catalog.search("apple").hits[0].stale


def test_a_server_writes_to_a_cluster_only_when_told_to_watch(clustered):
    clustered.index({"a.md": "apple"})
    clustered.write("wiki/b.md", "pear")

    async def search(*options):
        async with over_stdio(clustered.folder, *options) as client:
            return await found(client, "pear")

    assert asyncio.run(search()) == []
    assert asyncio.run(search("--watch")) == ["wiki:b.md"]


def test_the_web_page_is_served_from_a_machine_with_no_files(clustered):
    clustered.index({"a.md": "# Orchard\n\napple [[b]]", "b.md": "pear"})
    other = other_machine(clustered, with_files=False)
    with web_server(other.folder) as url, httpx2.Client(trust_env=False, timeout=60) as http:
        http.headers["Authorization"] = f"Bearer {owner_token(other.folder)}"
        home = httpx2.URL(url)
        for route in ("/?q=apple", "/page?id=wiki:a.md", "/page?id=wiki:b.md"):
            assert "Orchard" in http.get(home.join(route)).raise_for_status().text
        assert http.get(home.join("/status")).is_success


def test_each_change_of_engine_carries_an_absent_source_over(kb, indexes):
    def local_files():
        return {path: path.read_bytes() for path in kb.state.glob("gen-*/*")}

    kb.write("tools/t.json", {"tools": [{"name": "peel", "description": "Peel a fruit"}]})
    kb.index({"a.md": "apple"})
    shutil.rmtree(kb.folder / "tools")
    before = local_files()
    set_engine(kb, indexes.table())
    run = kb.index({"b.md": "pear"})
    assert (run.kind, run.outcome, run.records) == ("build", "partial", 3)
    assert kb.catalog.search("peel").hits[0].stale and local_files() == before
    assert kb.catalog.sync().kind == "sync"
    shutil.rmtree(kb.folder / "wiki")
    stored = indexes.documents()
    with temporary_indexes() as second:
        for table in (second.table(), ""):
            set_engine(kb, table)
            assert kb.catalog.sync().records == 3
            assert kb.paths("pear") == ["b.md"] and kb.ids("peel") and kb.catalog.check().ok
    assert indexes.documents() == stored and kb.catalog.sync().kind == "sync"


def test_leaving_a_cluster_that_is_gone_says_what_was_not_carried(kb, relay):
    kb.index({"a.md": "apple"})
    relay.answer = lambda _: (401, {})
    set_engine(kb, "")
    (problem,) = kb.catalog.sync().problems
    assert "no records were carried over" in problem.message and kb.paths("apple") == ["a.md"]


@pytest.mark.parametrize("from_here", [True, False])
def test_the_run_after_a_killed_one_records_the_recovery(clustered, indexes, from_here):
    clustered.index({"a.md": "apple"})
    clustered.write("wiki/b.md", "pear")
    catalog = clustered.catalog if from_here else other_machine(clustered, with_files=True)
    kill_sync_at(clustered, "writer.StateWriter.publish")
    assert not clustered.paths("pear")
    run = catalog.sync(wait=0 if from_here else 30)
    assert (run.kind, run.recovery.repairs_runs, run.added) == ("recovery", [2], 1)
    assert run.recovery.redone["files_analyzed"] == 1
    assert [r.outcome for r in catalog.runs().runs] == ["ok", "interrupted", "ok"]
    assert clustered.paths("pear") == ["b.md"]
    assert indexes.documents() == 4  # a record and an entry for each file


def test_a_run_that_is_killed_after_publishing_loses_nothing(clustered):
    clustered.write("wiki/a.md", "apple")
    kill_sync_at(clustered, "ledger.ClusterLedger.append")
    run = clustered.catalog.sync()
    assert (run.kind, run.added, run.recovery.lost["files_analyzed"]) == ("recovery", 0, 0)
    assert clustered.paths("apple") == ["a.md"] and clustered.catalog.check().ok


def test_a_renewed_lease_keeps_another_machine_out(clustered, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_S", 2)
    clustered.write("wiki/a.md", "apple")
    other, seen = other_machine(clustered, with_files=True), []

    def meanwhile(*_):
        with pytest.raises(BusyError):
            other.sync(wait=3)
        seen.append(other.runs().runs[-1].outcome)

    assert clustered.catalog.sync(progress=meanwhile).outcome == "ok" and seen == ["running"]


def test_a_stalled_writer_cannot_publish_or_undo_its_successor(clustered, monkeypatch):
    clustered.index({"a.md": "apple"})
    other = other_machine(clustered, with_files=True)
    (other.folder / "wiki/a.md").write_text("winner")
    clustered.write("wiki/a.md", "loser")

    def stall(*_):
        monkeypatch.undo()
        other.sync(wait=30)

    monkeypatch.setattr(lease, "LEASE_S", 1)
    monkeypatch.setattr(lease.Lease, "_renew_until", lambda *_: None)
    with pytest.raises(BusyError, match="took over"):
        clustered.catalog.sync(progress=stall)
    assert [record.text for record in all_records(reader_of(clustered))] == ["winner"]
    assert [r.outcome for r in other.runs().runs] == ["ok", "interrupted", "ok"]
    assert other.check().ok


def test_what_was_replaced_goes_later_and_a_slow_reader_is_told(clustered, indexes, monkeypatch):
    with temporary_indexes() as neighbour:  # whose name starts with ours
        neighbour.name = f"{indexes.name}-b"
        neighbour.http.put(f"/{neighbour.name}.records-1-00000000")
        clustered.index({"a.md": "one", "b.md": "other"})
        clustered.catalog.rebuild()
        slow = reader_of(clustered)
        clustered.index({"a.md": "two"})
        assert len(indexes.of_records()) == 2 and len(slow.keys()) == 2
        monkeypatch.setattr(cleanup, "GRACE_S", -5)
        clustered.catalog.sync()
        assert len(indexes.of_records()) == 1 and indexes.documents() == 4
        assert neighbour.of_records()
    slow.snapshot.current_at = time.time() - snapshot.GRACE_S
    with pytest.raises(IndexUnavailableError, match="Run it again"):
        slow.keys()
    assert clustered.paths("two") == ["a.md"] and clustered.catalog.check().ok


@pytest.mark.parametrize("lost", ["a record", "the entries", "the index", "the pointer"])
def test_a_sync_recovers_from_what_was_deleted_behind_its_back(clustered, indexes, lost):
    clustered.write("tools/t.json", {"tools": [{"name": "peel", "description": "Peel a fruit"}]})
    clustered.index({"a.md": "apple", "b.md": "pear"})
    shutil.rmtree(clustered.folder / "tools")
    (index,) = indexes.of_records()
    queries = {
        "a record": {"term": {"path": "a.md"}},
        "the entries": {"exists": {"field": "entry_part"}},
    }
    if lost in queries:
        indexes.http.post(f"/{index}/_delete_by_query?refresh=true", json={"query": queries[lost]})
    else:
        indexes.http.delete(f"/{index}" if lost == "the index" else f"/{indexes.name}.control")
    assert lost == "the pointer" or not clustered.catalog.check().ok
    run = clustered.catalog.sync()
    assert run.kind == ("build" if lost == "the pointer" else "recovery")
    assert (run.full, run.cost.files_analyzed) == (
        lost not in queries,
        1 if lost == "a record" else 2,
    )
    assert clustered.catalog.check().ok and clustered.paths("apple") == ["a.md"]
    assert bool(clustered.ids("peel")) == (lost in queries)


def test_a_glob_that_the_cluster_refuses_denies(clustered):
    rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["*a%s"]' % ("?" * 24)
    clustered.write("policy.toml", f"[caller.me]\n{rules}")
    clustered.configure(before='policy = "policy.toml"')
    assert "too complex" in clustered.index({"a.md": "apple"}).problems[0].message
    with pytest.raises(DeniedError, match="too complex"):
        clustered.paths("apple", caller="me")


def test_long_answers_come_in_pages(clustered, monkeypatch):
    def answers():
        index = reader_of(clustered)
        prefixes = [(Prefix(fields.WORDS, start), EVERYTHING) for start in ("w", "w1", "x")]
        (found,) = index.search([Search(EVERYTHING, 11)])
        counts = index.count([Term(fields.WORDS, "w1"), Term(fields.WORDS, "zz")])
        return index.terms(prefixes), index.keys(), [record.id for record in found], counts

    clustered.index({f"{n}.md": f"w{n} x{n % 2} zz" for n in range(14)})
    whole = answers()
    assert list(map(len, whole[0])) == [14, 5, 2] and whole[3] == [1, 14]
    monkeypatch.setattr(listing, "_TERMS_AT_A_TIME", 3)
    monkeypatch.setattr(snapshot, "MAX_HITS", 3)
    monkeypatch.setattr(ranked, "MAX_HITS", 3)
    monkeypatch.setattr(reader, "_AGGREGATED_UP_TO_RECORDS", 3)
    assert answers() == whole


def test_a_missing_shard_is_the_error_even_beside_nodes_that_are_down(kb, relay, indexes):
    def without_a_shard(request):
        status, reply = relay.forward(request)
        for response in reply.get("responses", ()):
            response["_shards"]["total"] += 1
        return status, reply

    kb.index({"a.md": "apple"})
    relay.answer = without_a_shard
    with serving(relay.forward) as first, serving(relay.forward) as second:
        set_engine(kb, indexes.table(urls=[relay.url, first, second]))
    with pytest.raises(IndexUnavailableError, match="1 of 2 shards"):
        kb.paths("apple")


@pytest.mark.parametrize("status", [429, 400, 201])
def test_a_bulk_is_read_item_by_item(kb, relay, status):
    def dropping_the_first_item(request):
        if "_bulk" not in request.path:
            return relay.forward(request)
        relay.answer, request.body = relay.forward, request.body.split(b"\n", 2)[2]
        item = {"status": status} | ({"error": {"type": "refused"}} if status > 201 else {})
        return 200, {"items": [{"index": item}, *relay.forward(request)[1]["items"]]}

    kb.index({"a.md": "apple"})
    relay.answer = dropping_the_first_item
    with ExitStack() as stack:
        if status != 429:
            stack.enter_context(pytest.raises(WriteError, match=r"refused|1 of the 2 documents"))
        kb.index({"b.md": "pear b", "c.md": "pear c"})
    assert len(kb.paths("pear")) == (2 if status == 429 else 0) and kb.catalog.check().ok


def test_a_sync_survives_losing_the_answer_to_each_write_once(kb, relay):
    seen = set()

    def losing_first_answers(request):
        reply = relay.forward(request)
        is_pointer = request.command == "PUT" and "pointer" in request.path
        what = json.loads(request.body)["token"] if is_pointer else (request.path, request.body)
        is_lost = request.command != "GET" and what not in seen
        seen.add(what)
        return (504, {}) if is_lost else reply

    kb.index({"a.md": "apple"})
    relay.answer = losing_first_answers
    assert kb.index({"a.md": "pear"}).updated == 1
    relay.answer = relay.forward
    assert [record.text for record in all_records(reader_of(kb))] == ["pear"]
    assert kb.catalog.check().ok and [r.outcome for r in kb.catalog.runs().runs] == ["ok", "ok"]
