import json

import pytest
from mulu.pipeline.sources.reader import read_records
from mulu.schemas.errors import InputError

CITY = {"type": "string", "description": "城市名称"}
SCHEMA = {"type": "object", "properties": {"city": CITY}}
TOOL = {"name": "get_weather", "description": "查询天气", "inputSchema": SCHEMA}
REPLY = {"jsonrpc": "2.0", "id": 2, "result": {"tools": [TOOL]}}
HANDSHAKE = {"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "2025-06-18"}}


def lines(*values):
    return "\n".join(map(json.dumps, values))


def read(content, path="weather.json"):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_records("tools", "tools", path, text.encode())[0]


@pytest.mark.parametrize(
    "content",
    [
        TOOL,
        [TOOL],
        {"tools": [TOOL], "nextCursor": None},
        {"tools": {"get_weather": {"input_schema": SCHEMA}}},
        [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}],
        [{"name": "get_weather", "arguments": [{"name": "city", "desc": "城市名称"}]}],
        [{"name": "get_weather", "parameters": [{"name": "city"} | CITY]}],
        REPLY,
        REPLY | {"error": None},
        lines(HANDSHAKE, REPLY),
        lines({"tools": [], "nextCursor": "2"}, {"tools": [TOOL]}),
        f"event: message\ndata: {json.dumps(REPLY)}\n\n",
    ],
)
def test_envelopes(content):
    (record,) = read(content)
    assert (record.id, record.body) == ("tools:weather.json#get_weather", "city 城市名称")
    assert record.signals == ["server:weather", "param:city"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"tools": [TOOL], "nextCursor": ""}, "incomplete"),
        ({"jsonrpc": "2.0", "error": {"code": -1}}, "JSON-RPC error"),
        (lines(HANDSHAKE, HANDSHAKE), "no reply has `tools`"),
        ({"name": "io.example/server", "packages": []}, "no `tools` array"),
        ({"name": "agent", "skills": []}, "move it to a `cards` source"),
        ({"tools": "none"}, "not an array"),
        ([{"description": "nameless"}], "`name` is missing"),
    ],
)
def test_what_is_missing_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_an_empty_list_is_a_catalog():
    assert read([]) == read({"tools": []}) == []


def test_titles_hints_and_nested_parameters():
    schema = {
        "properties": {"unit": {"anyOf": [{"enum": ["celsius", 1]}, {"$ref": "#/$defs/At"}]}},
        "$defs": {"At": {"properties": {"city": CITY}}},
    }
    annotations = {"title": "Weather", "readOnlyHint": True, "destructiveHint": False}
    (record,) = read([TOOL | {"inputSchema": schema, "annotations": annotations}], "sky/tools.json")
    assert record.aliases == ["Weather"]
    assert record.signals == ["server:sky", "param:unit", "hint:readonly"]
    assert record.body.split() == ["city", "城市名称", "unit", "celsius"]
    assert record.detail.input_schema == schema


def test_key_order_changes_nothing():
    first, second = (
        read([TOOL | {"inputSchema": {"properties": dict.fromkeys(names, CITY)}}])
        for names in ("ab", "ba")
    )
    assert first == second


def test_the_digest_covers_the_server():
    first, second = (read({"server_name": name, "tools": [TOOL]})[0] for name in "ab")
    assert first.digest != second.digest


def test_values_that_json_cannot_carry_are_replaced():
    (record,) = read(r'{"name": "a\ud800", "inputSchema": {"minimum": NaN, "maximum": 1e999}}')
    assert record.title == "a\ufffd"
    assert record.detail.input_schema == {"minimum": None, "maximum": None}
