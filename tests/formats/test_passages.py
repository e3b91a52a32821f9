"""A record's passages, and their text as the author wrote it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mulu.pipeline.formats.passage_text import PassageText
from mulu.pipeline.sources.reader import read_records


def record_of(text, kind="wiki"):
    (record,), _ = read_records("s", kind, "a.md" if kind == "wiki" else "a.json", text.encode())
    return record


def passages(text, kind="wiki"):
    """Each passage's kind, its text and the text of its header."""
    record = record_of(text, kind)
    reader = PassageText(record)
    texts = {passage.first_line: reader.of(passage) for passage in record.passages} | {0: ""}
    return [(p.kind, reader.of(p), texts[p.header_line]) for p in record.passages]


def test_passages_have_the_lines_of_the_file():
    record = record_of("---\ntitle: T\n---\n# Ports\n\nOne\ntwo.\n\n```\na\n\nb\n```\n")
    assert list(record.passages) == [
        ("heading", 4, 4, 0),
        ("paragraph", 6, 7, 0),
        ("code", 10, 12, 6),
    ]
    found = [record.passages.at(line) for line in (0, 3, 4, 7, 8, 11, 99)]
    assert [p and p.first_line for p in found] == [None, None, 4, 6, None, 10, None]


def test_a_row_has_its_header_and_keeps_its_columns():
    assert passages(
        "Ports\n\n| Name | Port |\n|---|---|\n| **web** | `80` |\n| | 81 |\n| | |\n"
    ) == [
        ("paragraph", "Ports", ""),
        ("table_header", "Name | Port", "Ports"),
        ("row", "web | 80", "Name | Port"),
        ("row", "| 81", "Name | Port"),
    ]


def test_an_html_table_has_rows_too():
    text = "<table>\n<tr>\n<th>Name</th>\n<th>Port</th>\n</tr>\n<tr>\n<td>web</td>\n<td>\n<p>80</p>"
    assert passages(text + "\n</td>\n</tr>\n</table>\nAfter") == [
        ("table_header", "Name | Port", ""),
        ("row", "web | 80", "Name | Port"),
        ("paragraph", "After", ""),
    ]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_an_item_has_its_parent_or_the_sentence_that_announces_its_list(gap):
    lines = ["You need:", "- tea", "  - green", "  - black", "- milk", "# Then", "- wait"]
    assert passages(gap.join(lines)) == [
        ("paragraph", "You need:", ""),
        ("item", "tea", "You need:"),
        ("item", "green", "tea"),
        ("item", "black", "tea"),
        ("item", "milk", "You need:"),
        ("heading", "Then", ""),
        ("item", "wait", ""),
    ]


def test_an_item_has_its_number_which_is_not_searched():
    text = " 9. Stop\n10. Copy\n\t1) [ ] keys\n\t- logs\n\n> 7. Start\n"
    shown = ["9. Stop", "10. Copy", "1) [ ] keys", "logs", "7. Start"]
    assert [passage for _, passage, _ in passages(text)] == shown
    assert record_of(text).body.split() == ["Stop", "Copy", "keys", "logs", "Start"]


def test_code_within_an_item_is_a_passage_between_its_two_parts():
    assert passages("1. Run\n   ```\n   make\n   ```\n   and wait.\n") == [
        ("item", "1. Run", ""),
        ("code", "make", "1. Run"),
        ("paragraph", "and wait.", ""),
    ]


@pytest.mark.parametrize(
    "form", ["```yaml\n{}\n{}\n```", "    {}\n    {}", "> ```\n> {}\n> {}\n> ```"]
)
def test_code_keeps_its_addresses_and_its_spacing(form):
    lines = "cluster: ==a==", "  server: https://api.example:5443/v1"
    assert passages(form.format(*lines)) == [("code", "\n".join(lines), "")]


def test_prose_keeps_written_addresses_and_loses_markup():
    text = (
        "See `http://a.example/x`, [the ==guide==](https://b.example). ^ab12cd\n\nhttps://c.example"
    )
    assert [text for _, text, _ in passages(text + "\n\n<!-- no -->\n\n{{< toc >}}\n")] == [
        "See http://a.example/x, the guide.",
        "https://c.example",
    ]
    assert "example" not in record_of(text).body


def test_highlights_lose_their_marks_and_comparisons_keep_theirs():
    assert (
        passages("见==重点==吧, ==a=b==. if a==b or c==d")[0][1] == "见重点吧, a=b. if a==b or c==d"
    )


def test_skills_and_parameters_are_passages():
    skills = [{"id": "a", "name": "Scan", "description": "Reads https://a.example/x"}, {"id": "b"}]
    card = {"name": "OCR", "skills": skills, "provider": {"organization": "Acme"}}
    assert passages(json.dumps(card), "cards") == [
        ("skill", "Scan: Reads https://a.example/x", ""),
        ("skill", "b", ""),
        ("paragraph", "Acme", ""),
    ]
    schema = {"properties": {"url": {"description": "Like https://a.example"}, "depth": {}}}
    assert passages(json.dumps({"name": "get", "inputSchema": schema}), "tools") == [
        ("parameter", "depth", ""),
        ("parameter", "url Like https://a.example", ""),
    ]


def test_a_page_may_have_more_lines_than_two_bytes_count():
    assert list(record_of("\n" * 70_000 + "end").passages) == [("paragraph", 70_001, 70_001, 0)]


PIECES = (
    *("\n", "\n", "\n\n", "  ", "    ", "- ", "1. ", "> ", "# ", "```", "===", "a", "b:", "中"),
    *("| a | b |\n|-|-|\n", "|", "<pre>", "</pre>", "<tr>", "</table>", "<p>", "<!--", "-->"),
    *("[^1]: ", "http://a.b", "[a](\nb)", "`", "{{< a >}}"),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_each_line_of_text_is_in_one_passage(text):
    record = record_of(text)
    held = [n for p in record.passages for n in range(p.first_line, p.last_line + 1)]
    assert held == sorted(set(held))
    assert {
        n for n in range(1, record.body.count("\n") + 2) if PassageText(record).line(n).strip()
    } <= set(held)
    starts = {passage.first_line for passage in record.passages} | {0}
    assert all(p.header_line in starts and p.header_line < p.first_line for p in record.passages)
