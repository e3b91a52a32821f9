"""`mulu serve` keeps the index fresh: a day's work, shared folders, and what it leaves alone."""

import json
import subprocess
import time
from contextlib import contextmanager

import anyio
import psutil
import pytest
from document_files import pdf
from endpoints import Endpoint
from mulu.pipeline.index.lock import is_writing, writer_lock
from mulu.pipeline.server import freshness, refresh
from mulu.pipeline.server.identity import Identity
from mulu.pipeline.server.mcp.replies import Replies, ReplySettings
from mulu.pipeline.server.mcp.tools import answerer
from mulu.pipeline.server.refresh import refreshing
from mulu.schemas.status import Pending
from server.serving import call, found, http_server, over_http, over_stdio, owner_token
from server.test_workers import has_ended
from support import MULU, delete_index_folder, until
from tool_servers import add_servers, on_stdio, tool

pytestmark = pytest.mark.anyio

LOG = "".join(f"## [2025-03-{day:02}] query | tides\n- Answered.\n" for day in range(1, 29))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a first sync can outlast a request's usual wait."""
    monkeypatch.setattr(freshness, "_MOST_WAIT_S", 60)


def page(title, body, source="raw/articles/almanac.md"):
    keys = f"title: {title}\ncreated: 2025-03-01\nupdated: 2025-03-01\ntype: concept"
    return f"---\n{keys}\ntags: [sea]\nsources: [{source}]\nconfidence: high\n---\n{body}\n"


WIKI = {
    "SCHEMA.md": "# Schema\n\n## Tag Taxonomy\n\n- Topics: sea, weather\n",
    "index.md": "# Index\n\n- [[tides]]\n- [[harbour]]\n",
    "log.md": LOG,
    "raw/articles/almanac.md": "# Almanac\n\nTables of high water.",
    "concepts/tides.md": page("Tides", "Spring tides come every 14 days. See [[harbour]]."),
    "concepts/harbour.md": page("Harbour", "港口的水深是九米。See [[tides]]."),
}


def write(kb, files):
    for path, content in files.items():
        kb.write(f"wiki/{path}", content)


async def save(kb, files):
    """Write pages, and wait until a server has synced them."""
    write(kb, files)
    await anyio.to_thread.run_sync(
        until, lambda: kb.catalog.status().pending == Pending() and not is_writing(kb.state)
    )


async def test_a_day_on_an_llm_wiki_with_no_sync_of_its_own(kb):
    write(kb, WIKI)
    async with over_stdio(kb.folder) as client:

        async def ask(name, **arguments):
            reply = await call(client, name, **arguments)
            if "being built" in reply.get("message", ""):  # on a slow machine
                reply = await call(client, name, **arguments)
            assert not {"error", "index_stale", "warnings"} & reply.keys(), reply
            return reply

        # Orient. There is no index yet.
        schema, index = (await ask("read", ids=["SCHEMA.md", "index.md"]))["record"]
        assert "Tag Taxonomy" in schema["text"] and "[[harbour]]" in index["text"]
        (log,) = (await ask("read", id="log.md", lines="-2:"))["record"]
        assert log["text"] == "## [2025-03-28] query | tides\n- Answered."
        assert (await ask("list", path="concepts/**"))["tags"] == {"sea": 2}

        answer = await ask("search", queries=["How deep is the harbour?", "港口 水深"])
        assert "九米" in json.dumps(answer["candidates"][0], ensure_ascii=False)

        # Check for a paper, and ingest it.
        assert (await ask("search", query="dredging", path="raw/**"))["status"] == "no_match"
        await save(kb, {"raw/papers/silt.pdf": pdf("Silt settles.", "Dredging is due in May.")})
        assert await found(client, "dredging", path="raw/**") == ["wiki:raw/papers/silt.pdf"]
        assert "May" in (await ask("read", id="silt.pdf", page=2))["record"][0]["text"]

        silt = page("Silting", "It fills the [[harbor-basin]].", "raw/papers/silt.pdf")
        harbour = page("Harbour", "港口的水深是八米。See [[tides]] and [[silting]].")
        entry = "## [2025-03-29] ingest | silt"
        edits = {"concepts/silting.md": silt, "concepts/harbour.md": harbour, "log.md": LOG + entry}
        await save(kb, edits)
        assert "八米" in (await ask("read", id="Harbour"))["record"][0]["text"]
        assert (await ask("read", id="log", lines="-1:"))["record"][0]["text"] == entry

        findings = (await ask("lint", ids=["Silting", "[[harbour]]"]))["findings"]
        assert [(each["rule"], each["id"]) for each in findings] == [
            ("broken-link", "wiki:concepts/silting.md"),
            ("not-in-index", "wiki:concepts/silting.md"),
        ]
        mended = silt.replace("harbor-basin", "harbour")
        await save(
            kb, {"concepts/silting.md": mended, "index.md": WIKI["index.md"] + "- [[silting]]"}
        )
        assert (await ask("lint"))["findings"] == []
    runs = kb.catalog.runs().runs
    assert [(run.kind, run.started_by) for run in runs] == [("build", "server"), ("sync", "server")]


async def test_servers_share_a_folder_and_one_goes_on_when_the_other_ends(kb):
    kb.index({"a.md": "apple"})
    with http_server(kb.folder, "--workers", "2") as url:
        async with over_http(url, owner_token(kb.folder)) as staying:
            async with over_stdio(kb.folder) as leaving:
                assert await found(leaving, "apple") == await found(staying, "apple")
                assert len(kb.catalog.runs().runs) == 1  # starting them was no run
                await save(kb, {"b.md": "---\nbad: [\n---\npear"})
                assert await found(leaving, "pear") == await found(staying, "pear") == ["wiki:b.md"]
            await save(kb, {"a.md": "quince"})
            assert await found(staying, "quince") == ["wiki:a.md"]
            assert [problem.path for problem in kb.catalog.sync(wait=60).new_problems] == ["b.md"]


@contextmanager
def searching(kb, watch=None):
    with refreshing(kb.folder, watch) as refresher:
        yield freshness.fresh_answerer(refresher, answerer(Replies(kb.catalog, ReplySettings())))


def search(answer, query, caller=None):
    return json.loads(answer("search", {"query": query}, Identity(caller, None))[0])


def test_no_live_source_or_embedding_endpoint_is_contacted_and_their_records_stay(kb):
    listed = kb.write("listed.json", [tool("echo")])
    with Endpoint() as endpoint:
        add_servers(kb, {"s": on_stdio(listed)})
        kb.configure(after=endpoint.table())
        nightly = kb.index({"a.md": "apple"})
        kb.write("listed.json", [tool("shout")])
        kb.write("wiki/b.md", "pear")
        sent = len(endpoint.requests)
        with searching(kb) as answer:
            assert search(answer, "pear", "ana")["candidates"]
            (hit,) = kb.catalog.list(kind="tool", caller="ana").hits
            assert (hit.title, hit.stale) == ("echo", False)
            # This setting calls for a rebuild.
            kb.configure(after="[analysis]\nmax_signals = 40")
            until(lambda: kb.catalog.runs().runs[-1].kind == "rebuild")
        assert [hit.title for hit in kb.catalog.list(kind="tool", caller="ana").hits] == ["echo"]
        assert len(endpoint.requests) == sent
        assert kb.catalog.status().last_good_run.id == nightly.id
        run = kb.catalog.sync()
        assert (run.added, run.removed, run.records) == (1, 1, 3)
        assert len(endpoint.requests) > sent


def test_a_wait_for_a_build_is_bounded_and_a_deleted_index_is_built_again(kb, monkeypatch):
    kb.write("wiki/a.md", "apple")
    with searching(kb, watch=False) as answer:
        assert "mulu sync" in search(answer, "apple")["message"]
    with monkeypatch.context() as patch, writer_lock(kb.state, 0), searching(kb) as answer:
        patch.setattr(freshness, "_MOST_WAIT_S", 0.1)
        assert "being built" in search(answer, "apple")["message"]
    with searching(kb) as answer:
        assert search(answer, "apple")["candidates"]
        delete_index_folder(kb.state)
        assert search(answer, "apple")["candidates"]


def test_a_killed_server_lets_its_sync_finish_and_leaves_no_process(kb):
    for number in range(200):
        kb.write(f"wiki/{number}.md", f"第{number}页的数据库备份 backup " * 20)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([*MULU, "-C", kb.folder, "serve"], **pipes) as server:
        until(lambda: is_writing(kb.state))
        (refresher,) = server.children()
        server.kill()
        assert server.stdout.read() == b""
    until(lambda: has_ended(refresher))
    assert [(run.outcome, run.added) for run in kb.catalog.runs().runs] == [("ok", 200)]


def test_a_new_page_can_be_read_and_linted_at_once(kb):
    class SyncsWhenAwaited:
        started_at = current_at = time.monotonic()

        def wait_for(self, moment, until):
            kb.catalog.sync()
            return True

    def ask(name, **given):
        refresher.current_at = time.monotonic() - 0.001
        return answer(name, given, Identity(None, None)).text

    kb.index({"tides.md": "# Tides\n\nTwice a day."})
    refresher = SyncsWhenAwaited()
    answer = freshness.fresh_answerer(refresher, answerer(Replies(kb.catalog, ReplySettings())))
    kb.write("wiki/silt.md", "# Silt\n\nIt settles.")
    assert "settles" in ask("read", id="silt.md")
    kb.write("wiki/mud.md", "# Mud\n\nSee [[nowhere]].")
    assert "broken-link" in ask("lint", ids=["mud.md"])


def test_only_a_record_that_was_not_found_is_asked_for_again(kb):
    schema = {"type": "object", "default": {"error": "not_found"}}
    kb.write("tools/t.json", {"tools": [tool("probe", schema=schema)]})
    kb.index({"a.md": "apple"})
    usual, replies = answerer(Replies(kb.catalog, ReplySettings())), []

    def noting(*given):
        replies.append(usual(*given))
        return replies[-1]

    class UpToDate:
        current_at = float("inf")

        def wait_for(self, moment, until):
            return True

    answer = freshness.fresh_answerer(UpToDate(), noting)
    assert '"error":"not_found"' in answer("read", {"id": "probe"}, Identity(None, None)).text
    assert len(replies) == 1
    for ids in (["new.md"], ["a.md", "new.md"]):
        replies.clear()
        answer("read", {"ids": ids}, Identity(None, None))
        assert len(replies) == 2


def test_a_request_waits_for_what_was_saved_half_a_second_before_it():
    class Behind:
        started_at = current_at = time.monotonic() - 0.5

        def wait_for(self, moment, until):
            self.current_at = moment

    refresher, asked = Behind(), time.monotonic()
    freshness.wait_for_saves(refresher)
    assert refresher.current_at > asked - 0.5 + 0.01


def test_the_process_that_syncs_is_started_again_if_it_dies(kb, monkeypatch, caplog):
    kb.index({"a.md": "apple"})
    monkeypatch.setattr(refresh, "_RESTART_S", 0.01)
    others = psutil.Process().children()

    def children():
        return [child for child in psutil.Process().children() if child not in others]

    with searching(kb) as answer:
        assert search(answer, "apple")["candidates"]
        (first,) = children()
        first.kill()
        until(lambda: "has ended" in caplog.text)
        kb.write("wiki/b.md", "pear")
        until(lambda: search(answer, "pear").get("candidates"))
    assert children() == []
