"""The public wikis, cards and tool lists."""

import random
import re

import pytest
from mulu.pipeline.sources.reader import read_records
from mulu.schemas.errors import InputError


def read(kind, path):
    return read_records("real", kind, path.name, path.read_bytes())[0]


def test_pages_keep_their_lines(shared):
    for wiki in sorted(path for path in (shared / "wikis").iterdir() if path.is_dir()):
        for path in random.Random(0).sample(sorted(wiki.rglob("*.md")), 80):
            (record,) = read("wiki", path)
            source, body = record.text.split("\n"), record.body.split("\n")
            assert record.title
            assert len(source) == len(body), path
            for section in record.sections:
                letters = set(re.findall(r"\w", section.name))
                assert not letters or letters & set(source[section.line - 1]), path


def test_every_card_is_read(shared):
    records = [r for p in (shared / "cards/licensed").rglob("*.json") for r in read("cards", p)]
    assert len(records) == 170
    assert sum(record.detail.endpoint is None for record in records) == 1


def test_a_lookalike_is_refused(shared):
    with pytest.raises(InputError, match="no `skills`"):
        read("cards", shared / "cards/lookalikes/commandlayer__agent-cards.json")


def test_every_tool_is_read(shared):
    assert sum(len(read("tools", path)) for path in (shared / "mcp").rglob("*.json")) == 9_529
