"""Small model-written wikis, each with something that people write or type, and what must result.

A case has a `query` with any `args`, the path that must be `first`, and perhaps its `title` and a
path that must be `absent`. Or it has a `command`, and strings that its JSON `has` and `lacks`.
"""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from mulu.pipeline.cli.app import cli

LINES = Path(__file__).with_name("note_cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["name"])
def test_case(kb, case):
    assert kb.index(case["files"]).problems == []
    command = case.get("command") or ["search", case["query"], *case.get("args", [])]
    reply = json.loads(CliRunner().invoke(cli, ["-C", str(kb.folder), *command, "--json"]).stdout)
    if "command" in case:
        written = json.dumps(reply, ensure_ascii=False)
        assert [text for text in case["has"] if text not in written] == [], written
        assert [text for text in case["lacks"] if text in written] == [], written
        return
    paths = [hit["path"] for hit in reply["hits"]]
    assert paths[:1] == [case["first"]]
    assert case.get("absent") not in paths
    assert case.get("title") in (None, reply["hits"][0]["title"])
