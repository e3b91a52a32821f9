"""What goes wrong in one call reaches no other, and its caller is told what happened."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from mulu.pipeline.server.public_errors import public_message
from mulu.schemas.errors import CallError, UsageError
from support import until

over_http = pytest.mark.parametrize("scripted", ["http", "sse"], indirect=True)
everywhere = pytest.mark.parametrize("scripted", ["stdio", "http", "sse"], indirect=True)


def session(result):
    assert not result.is_error
    return result.content[0]["text"]


@contextmanager
def another_call(scripted, tmp_path):
    """Keep a call under way. It must finish, and its session must go on."""
    hold = tmp_path / "hold"
    with ThreadPoolExecutor() as threads:
        held = threads.submit(scripted.call, {"hold": str(hold)})
        until(hold.exists)
        try:
            yield
        finally:
            hold.unlink()
        assert session(held.result()) == session(scripted.call())


def told(scripted, arguments):
    with pytest.raises(CallError) as error:
        scripted.call(arguments)
    return public_message(error.value)


@everywhere
def test_an_error_of_any_code_is_the_tools_own(scripted, tmp_path):
    with another_call(scripted, tmp_path):
        for code in (-32000, -32001, -32603, -32700):
            result = scripted.call({"reply": {"error": {"code": code, "message": "No issue 42"}}})
            assert result.is_error and f"{code}: No issue 42" in result.content[0]["text"]


@over_http
def test_a_failed_request_fails_alone_and_is_not_repeated(scripted, tmp_path):
    with another_call(scripted, tmp_path):
        limited = {"status": 429, "headers": {"Retry-After": "7"}}
        assert told(scripted, limited).startswith("Wait 7 s, then call again.")
        assert told(scripted, {"status": 429}).startswith("Wait a minute or so")
        for status in (401, 403):
            assert f"was not authorized (HTTP {status})" in told(scripted, {"status": status})
        for status in (400, 500, 503):
            assert f"may have had its effect (HTTP {status})" in told(scripted, {"status": status})
        assert "may have had its effect" in told(scripted, {"drop": True})
        assert sum(b'"tools/call"' in asked.body for asked in scripted.server.seen) == 9

        scripted.script.refusal, before = limited, scripted.posts()
        assert told(scripted, {}).startswith("Wait 7 s")
        assert scripted.posts() == before + 1
        scripted.script.refusal = {}


def test_a_call_that_is_refused_halfway_may_have_had_its_effect(scripted):
    unfinished = {"result": {"resultType": "input_required", "requestState": "half"}}
    scripted.server.respond = lambda asked: (
        asked.reply(401) if asked.body.count(b"half") > 1 else scripted.script(asked)
    )
    assert "may have had its effect (HTTP 401)" in told(scripted, {"reply": unfinished})


def test_a_rate_limit_on_connecting_says_to_wait(scripted):
    scripted.script.refusal = {"status": 429, "headers": {"Retry-After": "2.5"}}
    assert told(scripted, {}).startswith("Wait 3 s")
    scripted.script.refusal = {}
    assert session(scripted.call())


def test_a_slow_pattern_holds_up_no_other_call(kb, scripted):
    async def race():
        slow = kb.catalog.call_async("mcp:s#do", {"slow": "a" * 99 + "!"}, caller="ana")
        first = asyncio.create_task(slow)
        await asyncio.sleep(0)
        assert session(await kb.catalog.call_async("mcp:s#do", caller="ana"))
        with pytest.raises(UsageError, match=r"was not called.*too much time"):
            await first

    scripted.call()
    asyncio.run(race())
    assert [call.outcome for call in kb.catalog.calls().calls].count("invalid") == 1
    slow, quick = sorted(kb.catalog.calls().calls[1:], key=lambda call: call.outcome)
    assert quick.wall_s < slow.wall_s


@everywhere
def test_callers_do_not_share_a_session(scripted):
    ana, bob, ana_again = (session(scripted.call(caller=name)) for name in ("ana", "bob", "ana"))
    assert ana == ana_again != bob
