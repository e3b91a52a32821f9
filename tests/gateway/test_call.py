import asyncio
import json
import os
import signal

import psutil
import pytest
from mulu.pipeline.context.estimate import estimate_tokens
from mulu.pipeline.gateway import pool
from mulu.schemas.errors import AmbiguousError, CallError, CallTimeoutError, DeniedError, UsageError
from sources.live_servers import add_source
from support import until
from tool_servers import INVOKE, PIXEL, add_servers, on_stdio, tool

ANA = {"caller": "ana"}


@pytest.fixture
def call(kb, live):
    add_servers(kb, {"s": live.entry})
    assert kb.catalog.sync().outcome == "ok"
    return lambda name, *args, **options: kb.catalog.call(f"mcp:s#{name}", *args, **ANA | options)


def outcomes(kb):
    return [attempt.outcome for attempt in kb.catalog.calls().calls]


def test_a_result_keeps_its_structure_images_and_error_flag(kb, call):
    result = call("picture", {"text": "你好"})
    image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
    assert result.content == [{"type": "text", "text": "你好"}, image]
    assert (result.structured_content, result.is_error) == ({"pid": os.getpid()}, False)
    assert call("fail").is_error
    refused = call("refuse")
    assert refused.is_error and "no such city" in refused.content[0]["text"]

    cut = call("picture", {"text": "many words " * 999}, budget=1500)
    assert cut.truncated and 400 < estimate_tokens(cut.content[0]["text"]) <= 500
    assert (cut.content[1], cut.structured_content) == (image, result.structured_content)
    assert outcomes(kb) == ["ok", "tool_error", "tool_error", "ok"]


def test_a_credential_that_a_server_repeats_is_blanked_out(kb, live, monkeypatch):
    said = "s3cret-token s3cret-token-2 PLATFORM"
    live.tools[0]["description"] = said
    headers = {"Authorization": "token s3cret-token", "X-Api-Key": "s3cret-token-2"}
    add_servers(kb, {"s": live.entry | {"headers": headers | {"X-Project-Key": "PLATFORM"}}})
    monkeypatch.setenv("TOKEN", "s3cret-token")
    monkeypatch.setenv("CODE", "s3cret-token-2")
    add_source(kb, "tools", **live.entry, token_env="TOKEN", timeout_s=120)
    kb.configure(after='headers_env = { X-Code = "CODE" }')
    assert kb.catalog.sync().outcome == "ok"
    for id in ("mcp:s#echo", "live:#echo"):
        assert kb.catalog.call(id, {"text": said}, **ANA).content[0]["text"] == "*** *** PLATFORM"
        assert "*** *** PLATFORM" in kb.catalog.show(id, **ANA).text


def test_a_refused_call_never_reaches_the_server_and_is_logged(kb, live, call):
    digest = call("echo", {"text": "private words"}).digest
    with pytest.raises(UsageError, match='`text`: 7 is not of type "string"'):
        call("echo", {"text": 7})
    for options in ({"caller": "eve"}, {"digest": "other"}):
        with pytest.raises(DeniedError):
            call("echo", **options)
    kb.write("policy.toml", INVOKE + '[[rule]]\neffect = "deny"\nactions = ["invoke"]')
    with pytest.raises(DeniedError, match="does not grant `invoke`"):
        call("echo")
    assert live.received == ["echo"]
    assert outcomes(kb) == ["ok", "invalid", "denied", "denied", "denied"]
    first, _, stranger, *_ = kb.json("calls")["calls"]
    assert (first["id"], first["digest"], stranger["caller"]) == ("mcp:s#echo", digest, "eve")
    assert b"private" not in (kb.state / "calls.jsonl").read_bytes()
    assert kb.catalog.calls(since="2999-01-01").calls == []


def test_a_hidden_tool_is_refused_like_a_missing_one(kb, call):
    kb.write("policy.toml", INVOKE + '[[rule]]\neffect = "deny"\nids = ["mcp:s#echo"]')
    for name in ("echo", "absent"):
        with pytest.raises(DeniedError, match=r"^There is no such record\. Search for it"):
            call(name, "not JSON")


def test_a_name_is_called_only_if_it_is_whole_and_fits_one_visible_tool(kb, live):
    live.tools.append(tool("mcp:s#gone"))
    add_servers(kb, {"s": live.entry, "t": live.entry})
    kb.write("tools/saved.json", [tool("echo")])
    kb.index({"echo.md": "# echo"})
    with pytest.raises(AmbiguousError, match=r"fits 2 records.*mcp:s#echo.*mcp:t#echo"):
        kb.catalog.call("echo", **ANA)
    kb.write("policy.toml", INVOKE + '[[rule]]\neffect = "deny"\npaths = ["t"]')
    assert [kb.catalog.call(name, **ANA).id for name in ("echo", "ECHO")] == ["mcp:s#echo"] * 2
    for name in ("ech", "e-cho", "s", "", "mcp:s#gone"):
        with pytest.raises(DeniedError, match="no such record"):
            kb.catalog.call(name, **ANA)
    assert live.received == ["echo"] * 2
    logged = [(attempt.id, attempt.outcome) for attempt in kb.catalog.calls().calls]
    assert logged[:3] == [("echo", "invalid"), ("mcp:s#echo", "ok"), ("mcp:s#echo", "ok")]


def test_hits_and_candidates_say_what_the_caller_may_call(kb, call):
    kb.write("tools/saved.json", [tool("echo")])
    kb.index({"a.md": "common"})
    rule = (
        '[[rule]]\neffect = "deny"\nactions = ["invoke"]\nids = ["mcp:s#fail"]\ncallers = ["ana"]'
    )
    kb.write("policy.toml", f"[caller.bob]\n{INVOKE}{rule}")
    for caller in ("ana", "bob"):
        expected = {"mcp:s#echo": True, "mcp:s#fail": caller == "bob"}
        expected |= {"tools:saved.json#echo": False, "wiki:a.md": None}
        found = kb.catalog.search("common", no_collapse=True, caller=caller)
        for hits in (found.hits, kb.catalog.list(caller=caller).hits):
            assert {hit.id: hit.may_call for hit in hits}.items() >= expected.items()
        context = json.loads(
            kb.catalog.context("common", 999, no_collapse=True, caller=caller).text
        )
        shown = {each["id"]: each.get("may_call") for each in context["candidates"]}
        assert shown.items() >= expected.items()


def test_a_tool_that_the_server_now_lists_differently_is_refused(kb, live, call):
    call("echo")
    for listed in ([tool("echo", "changed")], [tool("echo"), tool("echo", "changed")], []):
        live.tools[:1] = listed
        with pytest.raises(DeniedError, match="no longer lists"):
            call("echo")
    assert live.received == ["echo"]


def test_only_a_server_that_is_configured_now_is_called(kb, live, call):
    kb.write("tools/t.json", [tool("echo") | live.entry])
    kb.catalog.sync()
    with pytest.raises(DeniedError, match="live server"):
        kb.catalog.call("tools:t.json#echo", **ANA)
    kb.write("servers.json", {"mcpServers": {"s": live.entry | {"disabled": True}}})
    with pytest.raises(DeniedError, match="no longer configured"):
        call("echo")
    assert live.received == []


def test_a_call_that_times_out_or_is_cancelled_is_stopped_and_not_repeated(kb, live, call):
    with pytest.raises(CallTimeoutError):
        call("sleep", timeout=4)  # long enough for the request to arrive on a busy machine
    until(lambda: live.received == ["sleep", "stopped"])

    async def cancel():
        task = asyncio.create_task(kb.catalog.call_async("mcp:s#sleep", **ANA))
        await asyncio.to_thread(until, lambda: len(live.received) == 3)
        assert outcomes(kb) == ["timeout", "unfinished"]
        task.cancel()

    asyncio.run(cancel())
    until(lambda: live.received == ["sleep", "stopped"] * 2)
    assert not call("echo").is_error
    assert outcomes(kb) == ["timeout", "cancelled", "ok"]


def test_without_a_policy_the_message_has_one_that_works(kb, live):
    add_servers(kb, {"s": live.entry}, policy=None)
    kb.catalog.sync()
    refused = kb.cli("call", "mcp:s#echo")
    assert refused.returncode == 6
    kb.write("policy.toml", refused.stderr.partition("\n")[2])
    kb.configure('policy = "policy.toml"')
    done = kb.cli("call", "mcp:s#echo", "--args", '{"text": "a\\u001bb"}', "--caller", "me")
    assert (done.returncode, done.stdout) == (0, "a\ufffdb\n")
    assert kb.cli("call", "mcp:s#echo", "--args", "{", "--caller", "me").returncode == 2


def test_a_damaged_line_of_the_log_costs_only_itself(kb, call):
    call("echo")
    with open(kb.state / "calls.jsonl", "ab") as log:
        log.write(b'{"crc32":"12')
    with pytest.raises(DeniedError):
        call("absent")
    assert outcomes(kb) == ["ok", "denied"] and kb.catalog.calls().warnings


def test_the_log_of_format_2_is_read_and_added_to(kb, call):
    line = (
        '{"crc32":"3892dbf4","data":["8da18f54abb6b266",{"started":"2026-12-30T02:36:46.911+00:00",'
        '"caller":"me","purpose":null,"id":"t:#echo","digest":"e74485aedf4b976e1a154afc1b86e304",'
        '"outcome":"ok","wall_s":6.9904}]}\n'
    )
    kb.write(".mulu/calls.jsonl", line)
    call("fail")
    log = kb.catalog.calls()
    assert {(a.id, a.outcome) for a in log.calls} == {
        ("t:#echo", "ok"),
        ("mcp:s#fail", "tool_error"),
    }
    assert log.warnings == []


def test_a_stdio_server_is_kept_open_restarted_and_closed_when_idle(kb, monkeypatch):
    tools = [tool("echo"), tool("crash"), tool("other")]
    add_servers(kb, {"s": on_stdio(kb.write("listed.json", tools), announces=True)})
    kb.catalog.sync()

    def pid(name="echo"):
        return kb.catalog.call(f"mcp:s#{name}", **ANA).structured_content["pid"]

    with kb.catalog:
        first = pid()
        kb.write("listed.json", json.dumps(tools[:2]))
        with pytest.raises(DeniedError):  # though the server promised to announce any change
            pid("other")
        assert pid() == first
        os.kill(first, signal.SIGKILL)
        until(lambda: not psutil.pid_exists(first))
        assert pid() != first
        with pytest.raises(CallError, match=r"may have had its effect.*out of cheese"):
            pid("crash")
        monkeypatch.setattr(pool, "IDLE_S", 0.1)
        last = pid()
        until(lambda: not psutil.pid_exists(last))
