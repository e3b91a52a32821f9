"""What each reader makes of a document."""

import textwrap

import pytest
import sample_pdf
from document_files import docx, epub, notebook, pdf, pptx, xlsx, zipped
from mulu.pipeline.formats.documents import office
from mulu.pipeline.formats.page import page_record
from mulu.pipeline.formats.table import Extracted, format_of
from mulu.schemas.errors import InputError


def extract(name, content, encoding=None):
    content = content if isinstance(content, bytes) else content.encode()
    return format_of(name, documents=True).extract(content, encoding, pytest.fail)


def pages_of(extracted):
    lines, starts = extracted.markdown.split("\n"), extracted.page_starts
    ends = [*starts[1:], len(lines) + 1]
    return ["\n".join(lines[a - 1 : b - 1]).strip() for a, b in zip(starts, ends, strict=True)]


def test_the_sample_is_what_its_source_makes():
    assert sample_pdf.PATH.read_bytes() == sample_pdf.CONTENT


def test_a_pdf_has_its_pages_its_bookmarks_and_whole_chinese_lines():
    extracted = extract("a.pdf", sample_pdf.CONTENT)
    first, second, third = pages_of(extracted)
    assert extracted.properties == {"title": sample_pdf.TITLE}
    assert "按什么顺序操作" in first
    assert second.startswith("## 备用电源\n") and "九十秒内自动启动" in second
    assert third.startswith("## Switching off the racks\n")


def test_an_empty_page_keeps_its_number_and_a_junk_title_is_dropped():
    extracted = extract("a.pdf", pdf("Boats are moored.", "", "Nets are dried.", title="tmp1.doc"))
    assert [page.lstrip("# ") for page in pages_of(extracted)] == [
        "Boats are moored.",
        "",
        "Nets are dried.",
    ]
    assert extracted.properties == {}


def test_a_word_split_at_a_line_end_is_whole_again():
    text = "The harbour master fol-\nlows every well-known boat and each well-\nknown net."
    markdown = extract("a.pdf", pdf(text)).markdown
    assert "follows" in markdown and markdown.count("well-known") == 2


@pytest.mark.parametrize(
    ("text", "width", "space"),
    [
        (" ".join(f"boat {n} is moored by the north wall" for n in range(9)), 36, " "),
        ("".join(f"第{n}条船每天傍晚停靠在北面的码头旁边" for n in "一二三四五六七八"), 18, ""),
    ],
)
def test_short_columns_are_read_one_after_the_other(text, width, space):
    lines = textwrap.wrap(text, width)
    page = "\n".join(["# Harbour rules", *lines[:4], "\t", *lines[4:]])
    title, _, rest = extract("a.pdf", pdf(page)).markdown.strip().partition("\n")
    assert (title, space.join(rest.split())) == ("# Harbour rules", text)


def test_radicals_are_shown_as_the_characters_that_they_look_like():
    assert extract("a.docx", docx("执⾏很⻓的⾨槛")).markdown.strip() == "执行很长的門槛"


def test_slides_count_in_the_order_of_the_presentation():
    slides = ["first", "", "第三页", r"C:\Users\a\b.jpg"]
    assert pages_of(extract("a.pptx", pptx(*slides))) == ["first", "", "第三页", ""]


def test_a_presentation_with_no_slides_is_empty_and_not_damaged():
    assert extract("a.pptx", pptx()).markdown == ""


def test_a_sheet_is_a_table_with_no_empty_rows():
    markdown = extract("a.xlsx", xlsx(["port", "use"], ["", ""], ["22", "ssh"])).markdown
    assert markdown.strip().split("\n")[-1] == "| 22 | ssh |" and "port" in markdown
    assert "|  |  |" not in markdown.partition("---")[2]


def test_a_book_has_its_title_and_whole_chinese_lines():
    extracted = extract("a.epub", epub("Nets &amp; boats", "<p>每晚备份数\n据库。</p>"))
    assert extracted.properties == {"title": "Nets & boats"}
    assert "每晚备份数据库。" in extracted.markdown


def test_pictures_do_not_count_towards_the_limit_on_unpacked_size(monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED_BYTES", 2**20)
    parts = office._unpack(docx("boats"))
    assert "boats" in extract("a.docx", zipped(parts | {"word/media/a.png": "x" * 2**21})).markdown
    with pytest.raises(InputError, match="unpacked, it is over the limit of 1 MiB"):
        extract("a.docx", zipped(parts | {"word/b.xml": "x" * 2**21}))


def test_a_saved_page_loses_its_menus_and_keeps_its_prose():
    page = """<title>Nets - Harbour</title><nav>Sign in</nav><script>track()</script>
        <div><a href="/a">Home</a> | <a href="/b">About</a></div><form><h1>Nets</h1>
        <p>Dry the <a href="/nets">nets</a> as <a href="https://example.org/a">this</a> says, and
        mend them. 每晚备份数
        据库。</p><pre>数据\n库</pre></form><footer>Copyright</footer>"""
    extracted = extract("a.html", page)
    assert extracted.properties == {"title": "Nets"}
    for kept in ("Dry the nets as [this](https://example.org/a)", "备份数据库", "数据\n库"):
        assert kept in extracted.markdown
    for gone in ("Sign in", "track", "About", "Copyright"):
        assert gone not in extracted.markdown


def test_a_page_that_is_nested_too_deep_says_that_text_is_missing():
    warnings = []
    found = format_of("a.htm", True).extract(b"<font>nets " * 2000, None, warnings.append)
    assert "nets" in found.markdown and ["left out" in each for each in warnings] == [True]


def test_a_page_of_bookmarks_keeps_them():
    page = '<h1>Saved</h1><p><a href="https://example.org">How to mend the nets of a trawler</a>'
    assert "trawler" in extract("a.html", page).markdown


def test_a_notebook_has_its_text_outputs_cut_and_no_images():
    outputs = [
        {"data": {"image/png": "iVBORw0", "text/plain": ["<Figure>"]}},
        {"text": ["\x1b[31mloss\x1b[0m 0.1\n"] * 1000},
    ]
    markdown = extract("a.ipynb", notebook("# Fit\nText", "# train\nfit()", outputs)).markdown
    assert markdown.startswith("# Fit\nText\n\n```\n# train\nfit()\n```\n\n```\nloss 0.1\n")
    assert len(markdown) < 2100 and "Figure" not in markdown


PROSE = "数据库每天晚上备份一次，备份文件保存三十天。\n\nThe backup is kept for thirty days.\n"
TEXTS = {
    "a.txt": PROSE,
    "a.ipynb": notebook(PROSE),
    "a.html": f"<html>\n<body>\n<pre>{PROSE}</pre>\n</body></html>",
    "says-utf8.html": f'<html><meta charset="utf-8">\n<body>\n<p>{PROSE}</p></body></html>',
    "says-gb.html": f'<html><meta charset="gb2312">\n<body>\n<p>{PROSE}</p></body></html>',
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_formats_read_the_same_in_every_encoding_and_line_ending(name):
    clean = extract(name, TEXTS[name])
    assert "保存三十天" in clean.markdown
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "gbk"):
        for end in ("\n", "\r\n", "\r"):
            assert extract(name, TEXTS[name].replace("\n", end).encode(encoding)) == clean, encoding


@pytest.mark.parametrize(("charset", "word"), [("gb2312", "内嵌"), ("shift_jis", "港の船")])
def test_a_page_that_is_nearly_ascii_is_read_as_it_declares(charset, word):
    page = f'<meta charset="{charset}"><p>{"Plain words. " * 50}{word}</p>'
    assert word in extract("a.html", page.encode(charset)).markdown


def test_no_dialect_applies_to_a_document():
    text = "---\ntags: [a]\n---\n\nSee [[1]], #include and {{< x >}} %% kept %%.\n\nkey:: value\n"
    record = page_record("w", "a.txt", Extracted(text, [], {"format": "txt"}), pytest.fail)
    assert (record.tags, record.links, record.properties) == ([], [], {"format": ["txt"]})
    assert "See [[1]], #include and {{< x >}} %% kept %%." in record.body
