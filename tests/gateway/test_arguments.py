import json
from contextlib import closing

import pytest
from mulu.pipeline.gateway.arguments import SchemaChecker, parse_arguments
from mulu.pipeline.remote.loop import BackgroundLoop
from mulu.schemas.errors import UsageError
from sources.live_servers import scripted_server


@pytest.fixture(scope="module")
def check():
    checker = SchemaChecker()
    with closing(BackgroundLoop()) as loop:
        yield lambda schema, given: loop.run(checker.check(schema, parse_arguments(given), "ana"))
        loop.run(checker.close())


def having(**properties):
    return {"type": "object", "properties": properties}


SNAKE_CASE = {"patternProperties": {"^([a-z]+_?)+$": {"type": "string"}}}
TAG = {"oneOf": [{"type": "string", "pattern": "^(?!latest$)[a-z]+$"}, {"const": "latest"}]}
NO_SECRET = {"not": {"pattern": "^(?=.*secret)"}}
NO_WORD = {"pattern": r"^[^\w]+$"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "arguments", "named"),
    [
        ({"required": ["city"]}, None, '"city" is a required'),
        (having(a={}) | {"additionalProperties": False}, {"ctiy": 1}, "'ctiy' was unexpected"),
        (having(a=having(b={"items": {"enum": [1]}})), {"a": {"b": [1, 2]}}, r"`a\.b\[1\]`"),
        (having(a={"$ref": "#/$defs/n"}) | {"$defs": {"n": {"minimum": 1}}}, {"a": 0}, "`a`"),
        (having(a={"pattern": r"^\p{Han}+$"}), {"a": "x"}, "`a`"),
        (having(a={"pattern": "^(a+)+$"}), {"a": "a" * 9999 + "!"}, "does not match"),
        (having(a={"type": "str"}, b={"type": "string"}), {"a": 1, "b": 1}, "`b`"),
        (having(a={"$ref": "#/gone"}, b={"type": "string"}), {"a": 1, "b": 1}, "`b`"),
        (having(a={"items": [{"type": "string"}]}) | DRAFT_7, {"a": [1]}, r"`a\[0\]`"),
        (SNAKE_CASE | {"additionalProperties": False}, {"a" * 99 + "-": ""}, "was unexpected"),
        (SNAKE_CASE, {"env_name": 1}, "`env_name`"),
        (having(a=TAG), {"a": "Latest"}, "`a`"),
        (having(a=NO_SECRET), {"a": "my secret"}, "`a`"),
        (having(a=NO_WORD), {"a": "word"}, "`a`"),
        ({}, "[1]", "one JSON object"),
        ({}, '{"a": NaN}', "not valid JSON"),
        ({}, '{"a": "\\ud800"}', "not valid JSON"),
    ],
)
def test_arguments_that_do_not_fit_are_named(check, schema, arguments, named):
    with pytest.raises(UsageError, match=named) as error:
        check(schema, arguments)
    assert len(str(error.value)) < 400


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (SNAKE_CASE, {"a" * 99 + "-": 1}),
        (TAG, "latest"),
        (NO_SECRET, "hello"),
        (NO_WORD, "中文"),
        ({"format": "email"}, "a format is only a hint"),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(check, schema, value):
    with pytest.raises(UsageError, match="`b`"):
        check(having(a=schema, b=False), {"a": value, "b": 1})
    assert check(having(a=schema), {"a": value}) is None


@pytest.mark.parametrize(
    "broken",
    [
        {"type": "str"},
        {"required": True},
        {"required": [1]},
        {"pattern": "("},
        {"not": {"pattern": "("}},
        {"oneOf": [{"$ref": "#/gone"}, {}]},
        7,
    ],
)
def test_a_keyword_that_cannot_be_checked_is_left_to_the_server(check, broken):
    schema = having(a=broken, b=broken) | {"additionalProperties": False}
    assert check(schema, {"a": {}, "b": "x"}) is None


def test_a_reference_is_neither_fetched_nor_read_from_a_file(check, tmp_path):
    (file := tmp_path / "a.json").write_text(json.dumps({"type": "string"}))
    assert check(having(a={"$ref": file.as_uri()}), {"a": 1}) is None
    with scripted_server(lambda asked: asked.reply(200, {"type": "string"})) as server:
        schema = having(a={"$ref": f"{server.url}/a"}) | {"$schema": f"{server.url}/dialect"}
        assert check(schema, {"a": 1}) is None
        assert check(having(a={"$ref": "a"}) | {"$id": f"{server.url}/"}, {"a": 1}) is None
    assert server.seen == []


def test_a_schema_that_explodes_is_stopped_and_the_next_check_works(check):
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    schema = having(a={"$ref": "#/$defs/d0"}) | {"$defs": levels | {"d60": {"type": "string"}}}
    with pytest.raises(UsageError, match="too much time or memory"):
        check(schema, {"a": 1})
    with pytest.raises(UsageError, match="`a`"):
        check(having(a=False), {"a": 1})
