import json
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import MCPError
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.pipeline.server.auth import Authenticator
from mulu.schemas.errors import DeniedError, UsageError
from server.serving import (
    call,
    call_text,
    found,
    hashed,
    http_server,
    over_http,
    over_stdio,
    owner_token,
)
from support import MULU, Kb

pytestmark = pytest.mark.anyio

POLICY = f"""
[caller.ana]
purposes = ["audit"]
token_sha256 = ["{hashed("ana-token")}"]
[caller.bo]
token_sha256 = ["{hashed("bo-token")}"]

[[rule]]
effect = "allow"
paths = ["open/**"]
[[rule]]
effect = "allow"
callers = ["bo"]
[[rule]]
effect = "allow"
purposes = ["audit"]
[[rule]]
effect = "allow"
actions = ["discover", "invoke"]
callers = ["ana"]
sources = ["tools"]
"""
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
TOOL = {"name": "create_issue", "description": "Open a ticket.", "inputSchema": SCHEMA}
TOOL_ID = "tools:t.json#create_issue"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


def fill(kb):
    kb.set_policy(POLICY)
    kb.write("tools/t.json", {"tools": [TOOL]})
    kb.index(
        {f"secret/{n}.md": f"# Payroll {n}\n\npayroll payroll classified{n}" for n in range(100)}
        | {
            "open/backup.md": "每晚对数据库做全量备份",
            "open/weak.md": "A long page that names payroll once. " + "Filler words. " * 50,
            "open/huge.md": "# 容量规划\n\n" + "容量规划需要预估流量。" * 1819,
        }
    )
    return kb


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    kb = fill(Kb(tmp_path_factory.mktemp("served")))
    with http_server(kb.folder, "--tokenizer", "o200k_base") as url:
        yield kb, url


@pytest.fixture(scope="module", params=["stdio auto", "stdio legacy", "http auto", "http legacy"])
async def ana(request, served, anyio_backend):
    (kb, url), (transport, mode) = served, request.param.split()
    async with (
        over_http(url, "ana-token", mode)
        if transport == "http"
        else over_stdio(kb.folder, "--caller", "ana", "--tokenizer", "o200k_base", mode=mode)
    ) as client:
        yield client


def post(url, token=None, message=PING, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.post(url, json=message, headers=headers, trust_env=False, timeout=60)


async def test_the_read_only_tools_are_brief_and_take_no_caller(ana):
    tools = (await ana.list_tools()).tools
    assert [tool.name for tool in tools] == ["search", "read", "list", "lint", "authorize"]
    sent = [tool.model_dump_json(by_alias=True, exclude_none=True) for tool in tools]
    assert load_tokenizer("o200k_base").count(",".join(sent)) <= 1100
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert tool.output_schema is None
        assert not {"caller", "purpose"} & set(tool.input_schema["properties"])
    refusal = await call(ana, "search", query="payroll", caller="bo")
    assert refusal["error"] == "usage"
    assert refusal["message"].startswith("unknown key `caller`. The arguments: query, queries,")
    with pytest.raises(MCPError, match="No such tool"):
        await ana.call_tool("sync", {})


async def test_words_inside_a_chinese_sentence_over_mcp(ana):
    for query in ("备份", "数据库", "数据库备份"):
        assert await found(ana, query) == ["wiki:open/backup.md"]


async def test_hidden_matches_over_mcp(ana):
    assert await found(ana, "payroll", k=1) == ["wiki:open/weak.md"]
    for word in ("classified7", "zanzibar7"):  # a hidden page has the first, and none the second
        reply = await call(ana, "search", query=word)
        assert reply == {"status": "no_match", "missing_words": [word]}
    hidden = await call(ana, "read", id="wiki:secret/7.md")
    assert hidden["error"] == "not_found"
    assert hidden == await call(ana, "read", id="wiki:secret/none.md")
    assert (await call(ana, "list", kind="page"))["total"] == 3
    assert (await call(ana, "lint"))["pages"] == 3
    assert (await call(ana, "lint", ids=["secret"]))["error"] == "usage"


async def test_the_whole_reply_fits_over_mcp(ana):
    count = load_tokenizer("o200k_base").count
    text = await call_text(ana, "search", query="容量规划", budget=300)
    assert 200 < count(text) <= 300
    assert json.loads(text)["candidates"][0]["cut"] is True
    text = await call_text(ana, "read", id="wiki:open/huge.md", budget=300)
    assert 200 < count(text) <= 300
    assert json.loads(text)["record"][0]["cut"] is True


async def test_search_then_read_then_authorize(ana):
    assert await found(ana, "open a ticket", kind="tool") == [TOOL_ID]
    (record,) = (await call(ana, "read", id=TOOL_ID))["record"]
    assert record["definition"] == TOOL
    assert (await call(ana, "authorize", id=TOOL_ID, digest=record["digest"]))["allowed"] is True
    assert (await call(ana, "authorize", id="create_issue", digest=record["digest"]))["allowed"]
    assert (await call(ana, "authorize", id=TOOL_ID, digest="0" * 32))["allowed"] is False
    assert (await call(ana, "authorize", id=TOOL_ID, digest=""))["error"] == "usage"


async def test_a_token_names_the_caller_and_a_header_the_purpose(served):
    _, url = served
    async with over_http(url, "bo-token") as bo, over_http(url, "ana-token") as ana:
        assert await found(bo, "classified7") == ["wiki:secret/7.md"]
        assert await found(ana, "classified7") == []
    audit = {"Mulu-Purpose": "audit"}
    async with over_http(url, "ana-token", headers=audit) as ana:
        assert await found(ana, "classified7") == ["wiki:secret/7.md"]
    async with over_http(url, "bo-token", headers=audit) as bo:
        assert (await call(bo, "search", query="payroll"))["error"] == "denied"


def test_http_checks_token_host_origin_and_size(served):
    _, url = served
    assert urlsplit(url).hostname == "127.0.0.1"
    assert post(url, "ana-token").status_code == 200
    for token in (None, "wrong", hashed("ana-token")):
        refusal = post(url, token)
        assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
    for era in ({}, {"MCP-Protocol-Version": "2026-07-28"}):
        assert post(url, "ana-token", Host="other.invalid", **era).status_code == 421
        assert post(url, "ana-token", Origin="http://other.invalid", **era).status_code == 403
    assert post(url, "ana-token", Origin="http://localhost:3000").status_code == 200
    assert post(url, "ana-token", PING | {"params": {"x": "x" * 300_000}}).status_code == 413


async def test_edits_hold_from_the_next_request(kb):
    fill(kb)
    with http_server(kb.folder, "--no-watch") as url:
        async with over_http(url, "ana-token") as ana:
            assert await found(ana, "备份") == ["wiki:open/backup.md"]
            kb.write("policy.toml", f'{POLICY}[[rule]]\neffect = "deny"\npaths = ["backup.md"]')
            assert await found(ana, "备份") == []
            kb.index({"open/new.md": "备份 again"})
            assert await found(ana, "备份") == ["wiki:open/new.md"]
            kb.catalog.rebuild()
            assert await found(ana, "备份") == ["wiki:open/new.md"]

        made = kb.json("serve", "--new-token")
        kb.write("policy.toml", POLICY.replace(hashed("ana-token"), made["token_sha256"]))
        assert post(url, "ana-token").status_code == 401
        assert post(url, made["token"]).status_code == 200

        kb.write("policy.toml", POLICY + "secret_key = 1")
        refusal = post(url, "bo-token")
        assert refusal.status_code == 503
        assert "secret_key" not in refusal.text and str(kb.folder) not in refusal.text

        config = (kb.folder / "mulu.toml").read_text()
        kb.write("mulu.toml", config.replace('policy = "policy.toml"', ""))
        assert post(url).status_code == post(url, "bo-token").status_code == 401


async def test_without_a_policy_the_owners_token_holds_until_one_appears(kb):
    kb.index({"a.md": "backup"})
    with http_server(kb.folder, "--workers", "2") as url:
        assert post(url).status_code == post(url, "wrong").status_code == 401
        async with over_http(url, token := owner_token(kb.folder)) as client:
            assert await found(client, "backup") == ["wiki:a.md"]
        taken = kb.cli("serve", "--http", "--port", urlsplit(url).port)
        assert taken.returncode == 1 and "Change --port" in taken.stderr
        fill(kb)
        assert post(url).status_code == post(url, token).status_code == 401


def test_serving_beyond_loopback_needs_tokens(kb):
    with pytest.raises(UsageError, match="needs a bearer token"):
        Authenticator(kb.folder, None, exposed=True)
    refused = kb.cli("serve", "--http", "--port", 0, "--allow-host", "wiki.invalid")
    assert refused.returncode == 2 and "--new-token" in refused.stderr
    kb.set_policy("[caller.ana]")
    with pytest.raises(UsageError, match="needs a bearer token"):
        Authenticator(kb.folder, None, exposed=True)
    with pytest.raises(DeniedError, match="no caller in the policy has a token"):
        Authenticator(kb.folder, None, exposed=False)
    kb.write("policy.toml", POLICY)
    with pytest.raises(UsageError, match="anyone who can connect"):
        Authenticator(kb.folder, "ana", exposed=True)
    assert Authenticator(kb.folder, None, exposed=True).identify("bearer bo-token") == "bo"


def test_stdio_refuses_an_unknown_caller_at_launch(served):
    refused = served[0].cli("serve", "--caller", "eve", stdin=subprocess.DEVNULL)
    assert (refused.returncode, refused.stdout) == (6, "")


def test_stdio_loads_nothing_of_the_web_page(kb):
    command = [sys.executable, "-X", "importtime", *MULU[1:], "-C", kb.folder, "serve"]
    done = subprocess.run(command, input=json.dumps(PING), capture_output=True, text=True)
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "mulu.pipeline.server.stdio" in loaded
    assert not loaded & {"fastapi", "jinja2", "markdown_it", "mulu.pipeline.server.web"}


def test_stdio_stops_on_sigterm_with_its_input_open(kb):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*MULU, "-C", kb.folder, "serve"], **pipes) as server:
        server.stdin.write(json.dumps(PING).encode() + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.terminate()
        server.wait(60)
