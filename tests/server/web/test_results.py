"""What the search page says of its hits, its order and its filters."""

from datetime import date
from urllib.parse import urlencode

import pytest
from server.browser import CHROMIUM, chromium
from server.serving import web_server
from support import Kb

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH")

PAGES = {
    "out-of-memory.md": "# 内存不足排查\n\n内存不足时先看日志。",
    "limit.md": "# Rate limiting\n\nA token bucket does the rate limiting.",
    "backup.md": "---\ntags: [資料庫, ProjectAlpha/Ops]\n---\n# 备份\n\n每晚备份。",
    "tar.md": "# Archives\n\nRun `tar -xzf file` to unpack a lighthouse.",
    "plan.md": f"---\nupdated: {date.today().year + 2}-01-01\n---\n# Plan\n\nA tar pit.",
    **{f"n{n}.md": f"# Note {n}\n\nquokka {n}" for n in range(10)},
}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """Searches, with scripts off, and returns the text of each element that a selector fits."""
    kb = Kb(tmp_path_factory.mktemp("results"))
    kb.write("tools/t.json", [{"name": "count", "description": "Count", "inputSchema": {}}])
    kb.index(PAGES)
    with web_server(kb.folder, "--no-token", "--no-watch") as url, chromium() as browser:
        page = browser.new_page(java_script_enabled=False)

        def texts(selector, language="en", **parameters):
            page.context.add_cookies([{"name": "mulu_lang", "value": language, "url": url}])
            page.goto(f"{url}?{urlencode(parameters)}")
            return page.locator(selector).all_text_contents()

        yield texts


@pytest.mark.parametrize(
    ("query", "title", "ways"),
    [
        ("内存不足", "内存不足排查", []),
        ("記憶體不足", "内存不足排查", ["Found in the other script"]),
        ("備份", "备份", ["Found in the other script"]),
        ("out of memory", "内存不足排查", ["Found by translation"]),
        ("beifen", "备份", ["Found by pinyin"]),
        ("xianliu", "Rate limiting", ["Found by pinyin", "Found by translation"]),
        ("lighthuose", "Archives", ["Spelling corrected"]),
        ("lighth", "Archives", ["Word completed"]),
        ("tar -xzf", "Archives", []),
    ],
)
def test_a_hit_says_how_it_was_found(texts, query, title, ways):
    assert texts(".hits li:first-child:has(mark) :is(h2, .badge)", q=query) == [title, *ways]


def test_an_order_that_leaves_records_out_counts_them(texts):
    assert "leaves out 1 of 2 records" in texts(".remark", q="tar unpack", sort="title")[0]
    assert texts(".remark", q="quokka", sort="title") == []
    assert "leaves out 2 of 16 records" in texts(".remark")[0]
    assert "Plan" not in texts(".hits h2", k=30) + texts(".hits h2", since="7d", k=30)
    assert len(texts(".hits h2", sort="title", k=30)) == 16


def test_more_is_offered_only_if_there_is_more(texts):
    assert texts("#more", q="quokka") == []
    assert texts("#more", q="quokka", k=9) == ["More results"]


def test_tags_are_listed_as_written_and_chosen_in_any_spelling(texts):
    assert set(texts(".tag span")) == {"資料庫", "ProjectAlpha", "ProjectAlpha/Ops"}
    assert texts(".tag [aria-current] span", q="tag:projectalpha") == ["ProjectAlpha"]


def test_a_chosen_kind_leaves_the_others_to_choose(texts):
    assert texts(".kind span", kind="tool") == ["Page", "Tool"]


def test_a_warning_is_in_the_readers_language_with_its_names_as_code(texts):
    notice, name, *_ = texts("main .notice, .notice code", language="zh", tag="<i>projectalpa")
    assert notice.startswith("没有记录带有标签 <i>projectalpa。最接近的有：ProjectAlpha")
    assert name == "<i>projectalpa" and notice.endswith("。")
