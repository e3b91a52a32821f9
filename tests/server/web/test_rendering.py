"""From a page's file to safe HTML, and from the search box to a query."""

import re
import tomllib
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mulu.pipeline.formats.markdown.display import displayed
from mulu.pipeline.server.web.markdown import render_markdown
from mulu.pipeline.server.web.sanitize import Sanitizer
from mulu.pipeline.server.web.search_state import SearchState
from starlette.datastructures import QueryParams
from support import ROOT

TARGETS = {"Backups#How to": "w:b.md", "../a%20b.md": "w:a b.md", "gone": None, "a.pdf": None}


def html_of(text):
    html, _ = render_markdown(displayed(text), "Title")
    return Sanitizer("w:p.md", TARGETS, {"gone"}, "s-", False).clean(html, "Task")


def words_of(text):
    return " ".join(html_of(text).striptags().split())


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("| a |\n|--:|\n| 1 |", '<td align="right">1</td>'),
        ("```python\nreturn 1\n```", '<span class="hl-k">return</span>'),
        ("```nonsense\n<b>\n```", "&lt;b&gt;"),
        ("- [x] done", 'checked=""'),
        ("a[^n]\n\n[^n]: note", '<a href="#s-fn1" id="s-fnref1"'),
        ("$x^2$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        (r"$$\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}$$", "</mtr><mtr>"),
        ("Far down. ^a1-b2", 'down.<span id="s-a1b2"></span>'),
        ("[x](#^a1-b2)", 'href="#s-a1b2"'),
        ("$\\frac{$", "<code>\\frac{</code>"),
        ("**注意：**正文", "<strong>注意：</strong>正文"),
        ("[[Backups#How to|see]]", 'href="/page?id=w:b.md#s-howto"'),
        ("[x](../a%20b.md)", 'href="/page?id=w:a%20b.md"'),
        ('<a href="../a%20b.md">x</a>', 'href="/page?id=w:a%20b.md"'),
        ('[x]({{< relref "../a b.md" >}})', 'href="/page?id=w:a%20b.md"'),
        ("[[gone]]", 'href="/?q=gone&amp;broken=1"'),
        ("## Set-up {#first}\n[x](#first)", '<h2 id="s-first">Set-up</h2>\n<p><a href="#s-first"'),
        ("![[图 1.png|300]]", 'target=%E5%9B%BE%201.png" alt="图 1.png" width="300"'),
        ('{{< figure src="a.png" >}}', 'src="/image?id=w:p.md&amp;target=a.png"'),
        ("![x](//other.invalid/a.png)", 'src="/static/image.svg"'),
    ],
)
def test_markdown_is_rendered(text, html):
    assert html in html_of(text)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("详见 {}，明天提交。", "https://a.invalid/a"),
        ("文档在{}里面", "http://a.invalid/my_docs?v=1"),
        ("（{}）之后", "https://a.invalid/b"),
        ("见(**{}**)", "https://a.invalid/b"),
        ("见{}. Next", "https://a.invalid/Go_(game)"),
        ("见 {}。", "https://a.invalid/wiki/北京"),
        ("{}", "https://a.invalid/wiki/2008年奥运会?q=C语言+备份"),
        ("见：{} 然后", "https://a.invalid/文档/第1章.html"),
        ("访问{}了解详情。", "https://a.invalid/"),
        ("访问 {}了解详情。", "https://a.invalid"),
        ("[见https://b.invalid。]({})", "https://a.invalid"),
    ],
)
def test_a_bare_url_ends_where_the_chinese_goes_on(text, url):
    html = html_of(text.format(url))
    assert list(map(unquote, re.findall('href="([^"]*)"', html))) == [url]


@pytest.mark.parametrize(
    "text",
    [
        "> [!tip]- Mind\n> the gap\n\nafter",
        ":::tip Mind\nthe gap\n:::\nafter",
        ":::tip[Mind]\n\nthe gap\n\n:::\n\nafter",
        '!!! tip "Mind"\n    the gap\n\nafter',
        '{{% alert title="Mind" color="tip" %}} the gap {{% /alert %}} after',
        'import Tip from "./tip";\n\n<Tip title="Mind">\n    the gap\n</Tip>\n\nafter',
    ],
)
def test_every_dialects_admonition_is_a_callout(text):
    inside, after = re.fullmatch(
        r"\s*<blockquote>(.*)</blockquote>(.*)", html_of(text), re.S
    ).groups()
    assert 'data-kind="tip"' in inside and "after" in after
    assert words_of(text) == "Mind the gap after"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\nv: 2\n---\n# Title\n\n{{% param v %}} {{% param w %}} {{< toc >}}", "2 ‹w›"),
        ("a %%hidden%% <!-- hidden --> b ^block1", "a b"),
        ("List<Order>, <pod name> and an open <script> tag", None),
        ("From $5 to $6, if a == b == c", None),
        ("折行的\n中文 and\nEnglish", "折行的中文 and English"),
        ("```\n:::note\n{{< x >}} [[a]] ==b==\n```", ":::note {{< x >}} [[a]] ==b=="),
    ],
)
def test_the_reader_sees_the_text_and_no_litter(text, words):
    assert words_of(text) == (words or text)


def test_headings_keep_their_lines_and_get_anchors_of_their_own():
    text = "---\na: b\n---\n# Title\n:::note\nx\n:::\n## Same\n## Same"
    _, headings = render_markdown(displayed(text), "Title")
    assert [(h.anchor, h.line) for h in headings] == [("same", 8), ("same1", 9)]


@pytest.mark.parametrize("text", ["a" * 1_000_001, "<div>" * 10_001], ids=["long", "tags"])
def test_a_page_past_a_limit_is_plain_text(text):
    assert html_of(text).startswith("<pre") and words_of(text) == text


def test_a_page_that_is_slow_to_parse_is_plain_text(monkeypatch):
    monkeypatch.setattr("mulu.pipeline.server.web.markdown._MAX_CPU_S", -1)
    assert words_of("**a** <b>") == "**a** <b>"


PIECES = [
    *("\n", "\n\n", "    ", "> ", "- ", "# ", "```", "`", "**", "中", "a", "$", "$$", "|", "[^a]"),
    *("[[", "]]", "![", "](", ")", ":::", "!!! note", "[!tip]", "{{< tab ", ">}}", "<Tip>", '"'),
    *("</Tip>", "<script>", "</script>", "<img src=x onerror=a>", "<math>", "<svg>", "<!--", "-->"),
    *("<a href=javascript:a>", "javascript:a", "\\text{", "}", "<p style=a>", "\ufdd0", "\ufdd1"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_page_renders_with_nothing_that_runs(text):
    tags = re.findall(r'<(?:"[^"]*"|[^>"])*>', html_of(text))
    unsafe = r'<(script|svg)|\b(on\w+|style)=|(href|src)="javascript'
    assert not [tag for tag in tags if re.search(unsafe, re.sub(r'="(?!javas)[^"]*"', "=", tag))]


@pytest.mark.parametrize(
    ("box", "query", "filters"),
    [
        ("backup tag:ops -mysql", "backup", {"tag": ["ops"], "without": ["mysql"]}),
        ('tag："a b" -“主 从” -备份', "", {"tag": ["a b"], "without": ["主 从", "备份"]}),
        ('ls -l --all -1 a-b - "rm -rf x"', None, {}),
        ("backup tag:", "backup", {}),
    ],
)
def test_the_box_takes_operators(box, query, filters):
    found = SearchState.from_url(QueryParams(q=box)).request()
    assert found == (box if query is None else query, filters)


def test_each_text_has_both_languages_with_the_same_blanks():
    messages = tomllib.loads((ROOT / "pipeline/server/web/messages.toml").read_text("utf-8"))
    for english, chinese in messages.values():
        assert {*re.findall(r"\{\w+", english)} == {*re.findall(r"\{\w+", chinese)}
