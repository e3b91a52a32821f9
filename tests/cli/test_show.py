import json

import pytest
from mulu.schemas.errors import NotFoundError, UsageError
from support import Kb

PAGE = "---\ntitle: T\n---\n# Top\n\n## 設定\none\n### Deeper\ntwo\n## Last\nthree\n"
CARD = {"url": "https://a.example", "name": "a", "skills": [{"id": "ocr", "name": "识别"}]}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("show") / "kb")
    kb.write("cards/a.json", CARD)
    kb.index({"a.md": PAGE, "long.md": "每晚备份数据库。\n" * 500})
    return kb


def test_a_page_is_printed_as_written(kb):
    assert kb.cli("show", "wiki:a.md").stdout == PAGE


@pytest.mark.parametrize(
    ("options", "text", "lines"),
    [
        ({"section": "设定"}, "## 設定\none\n### Deeper\ntwo", (6, 9)),
        ({"section": "last"}, "## Last\nthree", (10, 11)),
        ({"lines": "7"}, "one", (7, 7)),
        ({"lines": ":2"}, "---\ntitle: T", (1, 2)),
        ({"lines": "11:"}, "three", (11, 11)),
        ({"lines": (11, 99)}, "three", (11, 11)),
    ],
)
def test_a_part_of_a_page(kb, options, text, lines):
    shown = kb.catalog.show("wiki:a.md", **options)
    assert (shown.text, shown.lines, shown.total_lines) == (text, lines, 11)
    assert not shown.truncated


@pytest.mark.parametrize(
    "options",
    [
        *({"lines": lines} for lines in ("", "0:3", "5:2", "12:", "1-2")),
        {"budget": 0},
        {"lines": "1:2", "section": "Top"},
    ],
)
def test_a_bad_request_is_refused(kb, options):
    with pytest.raises(UsageError):
        kb.catalog.show("wiki:a.md", **options)


def test_a_missing_section_lists_the_others(kb):
    with pytest.raises(NotFoundError, match="Top; 設定; Deeper; Last"):
        kb.catalog.show("wiki:a.md", section="none")


def test_an_id_is_never_opened_as_a_path(kb):
    with pytest.raises(NotFoundError):
        kb.catalog.show("wiki:../mulu.toml")


def test_a_budget_cuts_the_text_and_says_where(kb):
    result = kb.cli("show", "wiki:long.md", "--budget", 50)
    kept = result.stdout.splitlines()
    assert 2 <= len(kept) <= 10
    assert f"at line {len(kept)} of 500" in result.stderr


def test_a_card_is_its_json_with_the_name_first(kb):
    shown = kb.catalog.show("cards:a.json#a")
    assert (json.loads(shown.text), shown.endpoint) == (CARD, CARD["url"])
    assert shown.text.startswith('{\n "name"')
    assert json.loads(kb.catalog.show(shown.id, section="ocr").text)["name"] == "识别"


def test_a_repeated_heading_shows_the_section_that_matched(kb):
    kb.index({"a.md": "# T\n## Setup\none\n## Setup\ntwo pelican\n## Last\nend\n"})
    (hit,) = kb.catalog.search("pelican").hits
    shown = kb.catalog.show(hit.id, section=hit.section)
    assert (shown.text, shown.lines) == ("## Setup\none\n## Setup\ntwo pelican", (2, 5))
