import re

from hypothesis import given
from hypothesis import strategies as st
from mulu.pipeline.formats.page import page_record
from mulu.pipeline.formats.table import Extracted
from mulu.pipeline.models.chunks import chunks_of, clip
from mulu.pipeline.sources.cards import read_cards
from mulu.pipeline.sources.tools import read_tools


def page_chunks(text, max_bytes=1200):
    record = page_record("wiki", "", Extracted(text, [], {}), print)
    return chunks_of(record, record.title, max_bytes)


def test_a_short_page_is_one_chunk_with_its_title_once():
    chunks = page_chunks("# Backup\n\nRun it *nightly*.\n\n## Restore\n\nStop first.\n")
    assert chunks == [(3, "Backup\nRun it nightly.\nRestore\nStop first.")]


def test_a_long_page_is_cut_by_section_under_its_headings():
    one, two = "a" * 90, "b" * 90
    text = f"# T\n\nIntro.\n\n## Up\n\n### Deep\n\n{one}\n\n## Down\n\n{two}\n"
    assert page_chunks(text, 160) == [
        (3, "T\nIntro."),
        (9, f"T > Up > Deep\n{one}"),
        (13, f"T > Down\n{two}"),
    ]


def test_a_long_section_is_cut_evenly_between_sentences():
    sentence = "这一句话正好十个字。"
    assert [c.text for c in page_chunks(sentence * 12, 320)] == [sentence * 6] * 2


def test_an_empty_page_has_no_chunk_and_a_bare_title_has_one():
    assert page_chunks("") == []
    assert page_chunks("# Backup\n") == [(1, "Backup")]


@given(st.text("ab 数据。.\n😀", max_size=900), st.integers(100, 300))
def test_chunks_fit_and_lose_nothing(text, max_bytes):
    record = page_record("wiki", "", Extracted(text, [], {}), print)
    chunks = chunks_of(record, "", max_bytes)
    assert all(0 < len(chunk.text.encode()) <= max_bytes for chunk in chunks)
    joined = "".join(chunk.text for chunk in chunks)
    assert re.sub(r"\s", "", joined) == re.sub(r"\s", "", record.body)


def test_a_tool_is_its_name_in_words_and_its_description():
    tool = {"name": "getHTTPStatus_v2", "description": "Probe a URL.", "inputSchema": {}}
    (record,) = read_tools("tools", "monitor.json", [tool], print)
    assert chunks_of(record, record.title, 1200) == [(1, "get HTTP Status v2\nProbe a URL.")]


def test_an_agent_has_a_chunk_for_each_skill():
    skills = [{"name": "Refund", "description": "Pay back."}, {"name": "Invoice"}]
    card = {"name": "Clerk", "description": "Keeps books.", "skills": skills}
    (record,) = read_cards("cards", "clerk.json", [card], print)
    assert chunks_of(record, record.title, 1200) == [
        (1, "Clerk\nKeeps books."),
        (1, "Clerk > Refund\nPay back."),
        (2, "Clerk > Invoice\nInvoice"),
    ]


def test_clip_never_cuts_inside_a_character():
    assert clip("数据库", 8) == "数据"
