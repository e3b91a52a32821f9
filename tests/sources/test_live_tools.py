import json
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from mulu.pipeline.remote import mcp as client
from sources import live_servers
from sources.live_servers import add_source, asgi_server, scripted_server, sdk_server, sse_app
from starlette.responses import JSONResponse
from support import MULU, until

NAMES = ["a", "b", "c", "d", "e"]
# Starts a child that ignores SIGTERM, and writes down both processes' ids.
WITH_A_CHILD = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
open("pids.tmp", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.tmp", "pids")
"""
ANSWERING = """
import json, os, sys
print("Starting up…", flush=True)
print("noise " * 50_000, file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "tools/list":
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "method": "ping"}), flush=True)
        assert json.loads(input())["result"] == {}
    if "id" in message:
        tools = [{"name": name} for name in os.environ if name.startswith("MULU_TEST")] + [7]
        print(json.dumps({"id": message["id"], "result": {"tools": tools}}), flush=True)
"""


def listed(kb):
    return sorted(id.removeprefix("live:#") for id in kb.ids("天气"))


def weather(name):
    return {"name": name, "description": "天气"}


def answer(asked, number, **outcome):
    asked.reply(200, {"jsonrpc": "2.0", "id": number, **outcome}, Content_Type="application/json")


def paging(page_for):
    """Responds as a server whose reply to tools/list is `page_for(cursor)`."""

    def respond(asked):
        message = json.loads(asked.body)
        if message["method"] != "tools/list":
            return answer(asked, message.get("id"), result={})
        return answer(asked, message["id"], **page_for(message.get("params", {}).get("cursor")))

    return respond


def page(names, cursor):
    return {"result": {"tools": list(map(weather, names)), "nextCursor": cursor}}


def add_script(kb, script, **keys):
    kb.write("server.py", script)
    add_source(kb, "tools", command=[sys.executable, "server.py", "--token", "letters"], **keys)


def all_ended(kb):
    for pid in (kb.folder / "pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_lists_every_page_of_an_sdk_server_on_stdio(kb):
    kb.write("names", " ".join(NAMES))
    add_source(kb, "tools", command=[sys.executable, live_servers.__file__, "names"], timeout_s=120)
    run = kb.catalog.sync()
    assert (run.outcome, run.cost.requests, run.cost.failed_requests) == ("ok", 4, 0)
    assert listed(kb) == NAMES


@pytest.mark.parametrize(
    "options", [{}, {"json_response": True, "stateless_http": True}], ids=["events", "json"]
)
def test_follows_an_sdk_server_over_http(kb, options):
    names = list(NAMES)
    with asgi_server(sdk_server(lambda: names).streamable_http_app(**options)) as url:
        add_source(kb, "tools", pin=False, url=f"{url}/mcp")
        assert kb.catalog.sync().cost.failed_requests == 0
        assert listed(kb) == NAMES
        names.reverse()
        assert kb.catalog.sync().cost.files_analyzed == 0

        names[:] = ["a", "b", "broken"]
        run = kb.catalog.sync()
        assert (run.outcome, run.removed, run.cost.failed_requests) == ("partial", 0, 1)
        assert "the database is down" in kb.catalog.runs().runs[-1].problems[0].message
        assert listed(kb) == NAMES
        assert kb.catalog.show("live:#e").stale

        names[:] = ["a", "b", "c", "d", "f"]
        run = kb.catalog.sync()
        assert (run.outcome, run.added, run.removed) == ("ok", 1, 1)
        assert listed(kb) == names


def test_lists_a_server_that_knows_no_handshake(kb):
    app = sdk_server(lambda: NAMES).streamable_http_app()

    async def modern_only(scope, receive, send):
        refuse = (
            scope["type"] == "http"
            and (b"mcp-protocol-version", b"2026-07-28") not in scope["headers"]
        )
        error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32022, "message": "too old"}}
        await (JSONResponse(error, 400) if refuse else app)(scope, receive, send)

    with asgi_server(modern_only) as url:
        add_source(kb, "tools", url=f"{url}/mcp")
        assert kb.catalog.sync().outcome == "ok"
    assert listed(kb) == NAMES


def test_an_event_stream_that_stays_open_is_left_once_it_has_answered(kb):
    def respond(asked):
        if "id" not in (message := json.loads(asked.body)):
            return asked.reply(202)
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": {"tools": [weather("a")]}}
        log = json.dumps({"jsonrpc": "2.0", "method": "log"})
        events = f": hello\r\n\r\ndata: {log}\r\n\r\ndata: {json.dumps(answer)}\r\n\r\n"
        asked.reply(200, events.encode(), Content_Type="text/event-stream")
        return asked.rfile.read()

    with scripted_server(respond) as server:
        add_source(kb, "tools", url=server.url)
        assert kb.catalog.sync().outcome == "ok"
    assert listed(kb) == ["a"]


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        (lambda n: {"result": {"tools": [], "nextCursor": "x"}}, "in a circle"),
        (lambda n: {"result": {"tools": ["x" * 999], "nextCursor": str(n)}}, "is over"),
        (lambda n: {"result": {}}, "no `tools` array"),
        (lambda n: {"hello": 1}, "not an MCP answer"),
        (lambda n: {"error": {"code": 1, "message": "bad key-4711"}}, "bad ***"),
    ],
)
def test_a_listing_that_cannot_end_well_is_given_up(kb, monkeypatch, outcome, cause):
    def respond(asked):
        number = json.loads(asked.body).get("id")
        answer(asked, number, **outcome(number))

    monkeypatch.setattr(client, "MAX_CATALOG_BYTES", 10_000)
    with scripted_server(respond) as server:
        add_source(kb, "tools", url=f"{server.url}/mcp?key=key-4711")
        (problem,) = kb.catalog.sync().problems
    assert cause in problem.message
    assert problem.path == server.url


@pytest.mark.parametrize(
    ("page_for", "names"),
    [
        (lambda cursor: page("ab", ""), "ab"),
        (lambda cursor: page("cd", "") if cursor else page("ab", "2"), "abcd"),
        (lambda cursor: page("ab" if cursor is None else "", ""), "ab"),
        (lambda c: page("a", "") if c is None else {"error": {"code": -32602, "message": ""}}, "a"),
        (lambda cursor: page("", ""), ""),
        (lambda cursor: {"result": {"tools": None}}, ""),
        (lambda cursor: {"error": {"code": -32601, "message": "Method not found"}}, ""),
    ],
)
def test_a_list_may_end_in_an_empty_cursor_or_have_no_tools(kb, page_for, names):
    with scripted_server(paging(page_for)) as server:
        add_source(kb, "tools", url=server.url)
        run = kb.catalog.sync()
    assert (run.outcome, run.problems, run.records) == ("ok", [], len(names))
    assert listed(kb) == list(names)


def test_a_server_may_ping_and_resume_its_stream(kb):
    answered, waiting = threading.Event(), []

    def event(message):
        return f"id: 7\nretry: 1\ndata: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode()

    def respond(asked):
        if asked.command == "GET":
            assert asked.headers["Last-Event-ID"] == "7" and answered.wait(60)
            result = event({"id": waiting[0], **page("a", None)})
            return asked.reply(200, result, Content_Type="text/event-stream")
        message = json.loads(asked.body)
        if message.get("method") == "tools/list":
            waiting.append(message["id"])
            ping = event({"id": "p", "method": "ping"})
            return asked.reply(200, ping, Content_Type="text/event-stream")
        if message.get("id") == "p":
            answered.set()
        return answer(asked, message["id"], result={}) if "params" in message else asked.reply(202)

    with scripted_server(respond) as server:
        add_source(kb, "tools", url=server.url)
        assert kb.catalog.sync().problems == []
    assert listed(kb) == ["a"]


def test_lists_a_server_that_speaks_only_sse(kb):
    with asgi_server(sse_app(sdk_server(lambda: NAMES))) as url:
        add_source(kb, "tools", url=f"{url}/sse")
        assert kb.catalog.sync().problems == []
    assert listed(kb) == NAMES


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(401, b"", "OAuth login"), (404, b"", "HTTP 404"), (200, b" " * 20_000, "over 10,000 bytes")],
)
def test_an_http_failure_is_named(kb, monkeypatch, status, body, cause):
    monkeypatch.setattr(client, "MAX_CATALOG_BYTES", 10_000)
    with scripted_server(
        lambda a: a.reply(status, body, Content_Type="application/json")
    ) as server:
        add_source(kb, "tools", url=server.url)
        assert cause in kb.catalog.sync().problems[0].message


def test_a_listing_outlasts_a_brief_outage(kb):
    def respond(asked):
        is_first = len(server.seen) == 1
        return (
            asked.reply(503, Retry_After="0")
            if is_first
            else paging(lambda _: page("a", None))(asked)
        )

    with scripted_server(respond) as server:
        add_source(kb, "tools", url=server.url)
        run = kb.catalog.sync()
    assert (run.outcome, run.records, run.cost.failed_requests) == ("ok", 1, 1)


def test_a_command_gets_only_the_variables_named_and_may_be_untidy(kb, monkeypatch):
    add_script(kb, ANSWERING, env=["MULU_TEST_GIVEN"], timeout_s=120)
    assert "MULU_TEST_GIVEN is not set" in kb.catalog.sync().problems[0].message
    monkeypatch.setenv("MULU_TEST_GIVEN", "1")
    monkeypatch.setenv("MULU_TEST_WITHHELD", "1")
    run = kb.catalog.sync()
    assert run.records == 1 and "was skipped" in run.problems[0].message
    assert kb.catalog.show("live:#MULU_TEST_GIVEN")


@pytest.mark.parametrize(
    ("script", "timeout_s", "cause"),
    [
        ("import os; exit('no login for ' + os.environ['MULU_TEST_KEY'])", 60, "no login for ***"),
        (
            "import sys; exit('Error: no module x\\n' + '    at f\\n' * 9 + 'Node.js v22')",
            60,
            "module x",
        ),
        ("import os\nwhile True: os.write(1, b'x' * 9999)", 60, "is over 100,000 bytes"),
        ("import sys; sys.stdin.read()", 0.2, "did not answer in time"),
        ("import sys; exit('refused ' + sys.argv[2])", 60, "stderr ends: refused ***"),
    ],
    ids=["exits", "stack", "floods", "hangs", "argument"],
)
def test_a_command_that_fails_says_why(kb, monkeypatch, script, timeout_s, cause):
    monkeypatch.setenv("MULU_TEST_KEY", "key-4711")
    monkeypatch.setattr(client, "MAX_CATALOG_BYTES", 100_000)
    add_script(kb, script, env=["MULU_TEST_KEY"], timeout_s=timeout_s)
    run = kb.catalog.sync()
    assert (run.outcome, run.cost.failed_requests) == ("partial", 1)
    assert cause in run.problems[0].message


def test_a_missing_command_costs_only_its_source(kb):
    add_source(kb, "tools", command=["./absent", "--key=4711"])
    run = kb.index({"a.md": "backup"})
    assert (run.outcome, run.added, run.problems[0].path) == ("partial", 1, "absent")
    assert "cannot be started" in run.problems[0].message


@pytest.mark.parametrize("ending", ["", "time.sleep(600)"], ids=["exits", "stays"])
def test_no_process_outlives_a_listing(kb, ending):
    add_script(kb, WITH_A_CHILD + ANSWERING + ending, timeout_s=120)
    kb.catalog.sync()
    until(lambda: all_ended(kb))


def test_no_process_outlives_a_killed_sync(kb):
    add_script(kb, WITH_A_CHILD + "input(); open('asked', 'w'); time.sleep(600)", timeout_s=600)
    with subprocess.Popen([*MULU, "-C", kb.folder, "sync"]) as sync:
        try:
            until((kb.folder / "asked").exists)
        finally:
            sync.kill()
    until(lambda: all_ended(kb))
