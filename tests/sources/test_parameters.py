import json

from mulu.pipeline.sources.reader import read_records
from mulu.schemas.parameters import parameters_of

SCHEMA = {
    "allOf": [{"$ref": "#/$defs/Trip"}],
    "oneOf": [{"properties": {"seat": {"type": ["integer", "null"]}}, "required": ["seat"]}],
    "$defs": {
        "Trip": {"properties": {"by": {"$ref": "#/$defs/a~1b"}}, "required": ["by"]},
        "a/b": {
            "description": "How",
            "anyOf": [{"const": "ferry", "title": "Boat"}, {"type": "string", "enum": ["tram"]}],
        },
    },
}


def test_parameters_are_found_behind_references_and_combinations():
    assert sorted(parameters_of(SCHEMA)) == [
        ("by", "string", True, "How", ["ferry", "tram"]),
        ("seat", "integer|null", False, "", []),
    ]


def test_they_are_indexed_and_the_schema_is_kept_as_written():
    content = json.dumps({"name": "book", "inputSchema": SCHEMA}).encode()
    (record,), _ = read_records("tools", "tools", "t.json", content)
    assert {"param:by", "param:seat"} <= set(record.signals)
    assert {"ferry", "Boat", "tram"} <= set(record.body.split())
    assert record.detail.input_schema == SCHEMA


def test_cycles_and_doubling_references_end():
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(5000)}
    levels["5000"] = {"$ref": "#", "properties": {"a": {"$ref": "#/$defs/0"}}}
    assert [found.name for found in parameters_of({"$ref": "#/$defs/0", "$defs": levels})] == ["a"]


def test_a_schema_of_the_wrong_shape_has_no_parameters():
    assert (
        parameters_of({"$ref": "other.json#/a", "allOf": 1, "properties": [], "required": 2}) == []
    )
