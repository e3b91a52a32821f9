import json

import pytest
from mulu.pipeline.sources.reader import read_records
from mulu.schemas.errors import InputError

URL = "https://agent.example/a2a"
SKILL = {"id": "ocr", "name": "发票识别", "description": "提取金额", "tags": ["Finance"]}
OLD = {"name": "old", "url": URL, "capabilities": {"streaming": True}, "skills": [SKILL]}
NEW = {"name": "new", "supportedInterfaces": [{"url": URL + "/1"}], "skills": [SKILL]}


def read(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_records("cards", "cards", "a.json", text.encode())


def test_old_and_new_cards_give_endpoint_and_skill(kb):
    other = {"id": "chat", "name": "闲聊", "description": "随便说说"}
    kb.write("cards/old.json", OLD | {"skills": [other, SKILL]})
    kb.write("cards/new.json", NEW)
    kb.catalog.sync()
    assert {(h.id, h.endpoint, h.skill) for h in kb.catalog.search("发票").hits} == {
        ("cards:old.json#old", URL, "ocr"),
        ("cards:new.json#new", URL + "/1", "ocr"),
    }


@pytest.mark.parametrize(
    "content",
    [
        [OLD, NEW],
        {"agents": [OLD, NEW]},
        [{"agentCard": OLD}, {"agentCard": NEW}],
        f"{json.dumps(OLD)}\n\n{json.dumps(NEW)}\n",
        f"// two cards\n[{json.dumps(OLD)}, /* next */ {json.dumps(NEW)},]",
        f"```json\n{json.dumps([OLD, NEW])}\n```\n",
    ],
)
def test_containers(content):
    records, warnings = read(content)
    assert [record.detail.endpoint for record in records] == [URL, URL + "/1"]
    assert warnings == []


def test_signals_and_text():
    skill = SKILL | {"examples": ["读这张票"], "input_modes": ["application/pdf"]}
    extra = {"defaultOutputModes": ["text/plain"], "provider": {"organization": "Acme"}, "x": 1}
    (record,), _ = read(OLD | extra | {"skills": [skill]})
    assert set(record.signals) == {
        *("tag:finance", "skill:ocr", "skill:发票识别"),
        *("in:application/pdf", "out:text/plain", "cap:streaming"),
    }
    assert record.body.split() == ["提取金额", "·", "读这张票", "Acme"]


@pytest.mark.parametrize(
    "odd",
    [
        {"skills": [SKILL, None, 3], "description": None, "capabilities": ["streaming"]},
        {"skills": {"ocr": {"name": "发票识别"}}},
        {"skills": SKILL},
        {"capabilities": {"skills": [SKILL]}},
    ],
)
def test_odd_shapes_keep_their_skills(odd):
    (record,), _ = read({"name": "a"} | odd)
    assert [(s["id"], s["name"]) for s in record.detail.skills] == [("ocr", "发票识别")]


def test_the_digest_follows_content_not_key_order():
    cards = [OLD, dict(reversed(OLD.items())), OLD | {"url": URL + "/moved"}]
    same, reordered, moved = (read(card)[0][0].digest for card in cards)
    assert same == reordered != moved


def test_repeated_names_and_bad_entries_are_reported():
    records, warnings = read([OLD, {"skills": []}, OLD])
    assert [record.id for record in records] == ["cards:a.json#old", "cards:a.json#old~2"]
    assert "`old` is repeated" in warnings[0]
    assert "card 2 was skipped" in warnings[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"name": "package", "version": "1.0"}, "no `skills`"),
        ({"tools": []}, "no `name` or `skills`; move it to a `tools` source"),
        ({"name": " ", "skills": []}, "`name`"),
        ("<html>", "not valid JSON"),
        ("", "empty"),
    ],
)
def test_what_is_missing_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_binding_and_a_tenant_are_shown_with_the_endpoint(kb):
    interface = {"url": "https://a.invalid", "protocolBinding": "GRPC", "tenant": "acme"}
    kb.write("cards/a.json", {"name": "Billing", "skills": [], "supportedInterfaces": [interface]})
    kb.catalog.sync()
    for found in (kb.catalog.search("billing").hits[0], kb.catalog.show("cards:a.json#Billing")):
        assert [found.endpoint, found.binding, found.tenant] == list(interface.values())
    assert '"binding":"GRPC","tenant":"acme"' in kb.catalog.context("billing", 500).text
