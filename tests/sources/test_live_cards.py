import time
from dataclasses import replace

import pytest
from a2a.server.routes import create_agent_card_routes
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.files.json_files import canonical
from mulu.pipeline.sources.live_cards import fetch_card
from mulu.schemas.record import digest_of
from mulu.schemas.runs import Cost
from sources.live_servers import add_source, asgi_server, scripted_server
from starlette.applications import Starlette

CARD = {"name": "Billing", "description": "发票识别", "skills": []}
ID = "live:#Billing"


@pytest.mark.parametrize(
    ("path", "requests"), [("/.well-known/agent-card.json", 1), ("/.well-known/agent.json", 2)]
)
def test_syncs_from_the_a2a_sdk_at_either_path(kb, path, requests):
    with scripted_server(lambda asked: asked.reply(200)) as named_in_card:
        card = AgentCard(
            name="Billing",
            description="Handles bills.",
            version="1",
            documentation_url=named_in_card.url,
            supported_interfaces=[
                AgentInterface(
                    url=named_in_card.url, protocol_binding="JSONRPC", protocol_version="1.0"
                )
            ],
            capabilities=AgentCapabilities(streaming=True),
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[AgentSkill(id="ocr", name="发票识别", description="识别发票", tags=["ocr"])],
        )
        with asgi_server(Starlette(routes=create_agent_card_routes(card, card_url=path))) as url:
            add_source(kb, "cards", url=url, pin=False)
            first = kb.catalog.sync()
            assert (first.outcome, first.added, first.cost.requests) == ("ok", 1, requests)
            (hit,) = kb.catalog.search("发票").hits
            assert (hit.id, hit.skill, hit.endpoint, hit.stale) == (
                ID,
                "ocr",
                named_in_card.url,
                False,
            )

            second = kb.catalog.sync()
            assert (second.records, second.cost.bytes_read, second.cost.files_analyzed) == (1, 0, 0)
            card.description = "Handles refunds."
            assert kb.catalog.sync().updated == 1
            assert kb.ids("refunds") == [ID]
    assert named_in_card.seen == []


def test_an_etag_that_misses_an_edit_is_trusted_only_for_a_while(kb):
    card = dict(CARD)

    def respond(asked):
        if asked.headers["If-None-Match"] == '"v1"':
            return asked.reply(304)
        return asked.reply(200, card, ETag='"v1"')

    with scripted_server(respond) as server:
        add_source(kb, "cards", url=f"{server.url}/card.json")
        kb.catalog.sync()
        card["description"] = "refunds"
        assert kb.catalog.sync().updated == 0
        assert kb.catalog.rebuild().updated == 1
        assert {asked.path for asked in server.seen} == {"/card.json"}

        source = load_settings(kb.folder).sources["live"]
        _, known = fetch_card(source, None, Cost())
        assert fetch_card(source, known, Cost()) == (None, known)
        old = known | {"fetched": str(int(time.time()) - 4 * 86400)}
        assert fetch_card(source, old, Cost())[0]
        moved = replace(source, url=f"{server.url}/other.json")
        assert fetch_card(moved, known, Cost())[0]


@pytest.mark.parametrize(
    ("status", "content", "cause"),
    [
        (503, b"", "HTTP 503"),
        (404, b"", "HTTP 404"),
        (200, b"<html>", "a web page"),
        (200, b'{"name": "Bil', "not valid JSON"),
    ],
)
def test_a_failed_fetch_keeps_the_last_good_card(kb, status, content, cause):
    with scripted_server(lambda asked: asked.reply(200, CARD)) as server:
        add_source(kb, "cards", url=server.url)
        kb.catalog.sync()
        healthy = server.respond
        server.respond = lambda asked: asked.reply(status, content, Retry_After="0")
        run = kb.catalog.sync()
        assert (run.outcome, run.removed) == ("partial", 0)
        assert cause in kb.catalog.runs().runs[-1].problems[0].message
        assert kb.catalog.show(ID).stale
        server.respond = healthy
        assert kb.catalog.sync().outcome == "ok"
        assert not kb.catalog.show(ID).stale


def test_secrets_come_from_the_environment_and_are_never_stored(kb, monkeypatch):
    with scripted_server(lambda asked: asked.reply(200, CARD, ETag='"1"')) as server:
        add_source(kb, "cards", url=server.url, token_env="MULU_TEST_TOKEN")
        kb.configure(after='headers_env = { X-Api-Key = "MULU_TEST_KEY" }')
        monkeypatch.setenv("MULU_TEST_KEY", "key-4711")
        assert "MULU_TEST_TOKEN is not set" in kb.catalog.sync().problems[0].message
        monkeypatch.setenv("MULU_TEST_TOKEN", "token-4711")
        assert kb.catalog.sync().added == 1
    (asked,) = server.seen
    assert asked.headers["Authorization"] == "Bearer token-4711"
    assert asked.headers["X-Api-Key"] == "key-4711"
    assert not any(b"-4711" in path.read_bytes() for path in kb.state.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "path", ["/a2a/billing", "/a2a/billing/.well-known/agent.json", "/.well-known/agent-card.json"]
)
def test_a_card_is_found_at_its_own_address_under_it_or_at_the_root(kb, path):
    def respond(asked):
        if asked.path == path:
            return asked.reply(200, CARD)
        return (
            asked.reply(200, {"status": "up"}) if asked.path == "/a2a/billing" else asked.reply(404)
        )

    with scripted_server(respond) as server:
        add_source(kb, "cards", url=f"{server.url}/a2a/billing")
        assert kb.catalog.sync().changes.added == [ID]


def test_the_card_at_the_root_does_not_stand_in_during_an_outage(kb):
    def respond(asked):
        if asked.path.startswith("/.well-known"):
            return asked.reply(200, CARD)
        return asked.reply(503 if asked.path == "/other" else 404, Retry_After="0")

    with scripted_server(respond) as server:
        add_source(kb, "cards", url=f"{server.url}/other")
        run = kb.catalog.sync()
    assert run.records == 0 and "HTTP 503" in run.problems[0].message


def test_signing_a_card_again_is_no_change(kb):
    kb.write("cards/a.json", CARD)
    kb.catalog.sync()
    unsigned = kb.catalog.show("cards:a.json#Billing").digest
    assert unsigned == digest_of("agent", canonical(CARD))
    for signature in ("one", "two"):
        kb.write(
            "cards/a.json", CARD | {"signatures": [{"protected": "e30", "signature": signature}]}
        )
        assert kb.catalog.sync().updated == 0
        shown = kb.catalog.show("cards:a.json#Billing")
        assert (shown.digest, shown.stale, signature in shown.text) == (unsigned, False, True)


@pytest.mark.parametrize(
    ("path", "open_path", "status"),
    [("/a2a", "/.well-known/agent-card.json", 401), ("", "/.well-known/agent.json", 403)],
)
def test_a_public_card_is_found_beside_paths_that_need_a_key(kb, path, open_path, status):
    def respond(asked):
        return asked.reply(200, CARD) if asked.path == open_path else asked.reply(status)

    with scripted_server(respond) as server:
        add_source(kb, "cards", url=server.url + path)
        assert kb.catalog.sync().outcome == "ok"
    assert kb.ids("发票") == [ID]


@pytest.mark.parametrize(
    ("endpoint", "keys", "is_found"),
    [
        ("/other", {}, False),
        ("", {"token_env": "KEY"}, False),
        ("/a2a/", {"token_env": "KEY"}, True),
    ],
)
def test_another_agents_card_does_not_stand_in_for_one_that_needs_a_key(
    kb, monkeypatch, endpoint, keys, is_found
):
    def respond(asked):
        card = CARD | ({"url": server.url + endpoint} if endpoint else {})
        return asked.reply(200, card) if asked.path.startswith("/.well") else asked.reply(401)

    monkeypatch.setenv("KEY", "expired")
    with scripted_server(respond) as server:
        add_source(kb, "cards", url=f"{server.url}/a2a", **keys)
        run = kb.catalog.sync()
    assert run.added == is_found
    assert is_found or "give the card's own address" in run.problems[0].message
