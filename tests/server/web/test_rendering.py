"""From a page's file to safe HTML, and from the search box to a query."""

import re
import tomllib
from collections import Counter
from html import unescape
from itertools import takewhile
from textwrap import dedent
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup
from mulu.pipeline.formats.markdown.display import displayed
from mulu.pipeline.formats.markdown.parser import parse_markdown
from mulu.pipeline.server.web.markdown import render_markdown
from mulu.pipeline.server.web.sanitize import Sanitizer
from mulu.pipeline.server.web.search_state import SearchState
from starlette.datastructures import QueryParams
from support import ROOT

TARGETS = {"Backups#How to": "w:b.md", "../a%20b.md": "w:a b.md", "gone": None, "a.pdf": None}
GONE = {
    "ops/old/index.md": "old",
    "ops/rate-limit/README.md": "rate-limit",
    "ops/page.mdx": "page",
    "TCP/IP": "TCP/IP",
    "-draft idea": "draft idea",
    "tag:foo": "tag foo",
    "C# notes#Setup": "C# notes",
}


def numbered_html_of(text):
    html, _ = render_markdown(displayed(text), "Title")
    return Sanitizer("w:p.md", TARGETS, {"gone", *GONE}, "s-", False).clean(html, "Task")


def html_of(text):
    numbers = r'<span data-line="\d+"></span>| data-line="\d+"'
    return Markup(re.sub(numbers, "", numbered_html_of(text)))


def code_of(text):
    blocks = re.findall(r"<pre[^>]*>(.*?)</pre>", html_of(text), re.S)
    return [unescape(re.sub("<[^>]*>", "", block)) for block in blocks]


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
        ("## Set-up {#first}", '<h2 id="s-first"><a id="s-setup"'),
        ("![alt|200](a.png)", 'alt="alt" width="200"'),
        ("![2024](a.png)", 'alt="2024" loading'),
        ("a ==**b** c== d", 'a <span class="highlight"><strong>b</strong> c</span> d'),
        ("``a `b` ==c==``", "<code>a `b` ==c==</code>"),
        ('```py title="a.py"\nx\n```', '<div class="code-title">a.py</div><pre'),
        ("[x](zotero://select/items/1)", 'href="zotero://select/items/1"'),
        ("[x](obsidian://open?vault=v)", 'href="obsidian://open?vault=v"'),
        ("[x](obsidian://new?file=a&overwrite)", '<a rel="noopener noreferrer">x'),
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


CODE = """
spec:
    a ==b== c ^block1
\t# {{< x >}} {{% param v %}} %%c%% <Tip> <!-- $$

        :::note
!!! tip
""".replace("\\t", "\t")


def indented(text, margin):
    return "\n".join(margin + line for line in text.split("\n"))


FENCED = f"```yaml{CODE}```"


@pytest.mark.parametrize(
    "text",
    [
        FENCED,
        f"<Tabs>\n<TabItem value='a'>\n\n{FENCED}\n\n</TabItem>\n</Tabs>",
        f"<Tabs>\n  <TabItem value='a'>\n{indented(FENCED, '    ')}\n  </TabItem>\n</Tabs>",
        f'=== "A"\n\n{indented(FENCED, "    ")}',
        f"1. Step\n\n{indented(FENCED, '   ')}\n2. Step",
        f"- {indented(FENCED, '  ')[2:]}",
        f"> [!note]\n{indented(FENCED, '> ')}",
        f"<details><summary>More</summary>\n{FENCED}\n</details>",
        f"{{{{% tab A %}}}}\n{FENCED} {{{{% /tab %}}}}",
        f"{{{{< highlight yaml >}}}}{CODE}{{{{< /highlight >}}}}",
        f'{{{{< tab header="A" lang="yaml" >}}}}{CODE}{{{{< /tab >}}}}',
        f"{{% highlight yaml linenos %}}{CODE}{{% endhighlight %}}",
    ],
    ids=lambda text: text[:12],
)
def test_code_is_shown_as_it_is_written(text):
    assert code_of(f"Before\n\n{text}\n\nAfter") == [CODE[1:]]
    assert words_of(f"{text}\n\nAfter").endswith("!!! tip" + " Step" * ("Step" in text) + " After")


def fenced_blocks(text):
    """Yields the code in each fence outside comments, by rules that know nothing of a dialect."""
    lines, in_comment = iter(text.split("\n")), False
    for line in lines:
        opener = re.match(r"((?:[ \t>]|[-*+] |\d+[.)] )*)(`{3,}(?!.*`)|~{3,})(.*)", line)
        if not opener:
            marks = re.findall("<!--|-->", re.sub("`[^`]*`", "", line))
            in_comment = marks[-1] == "<!--" if marks else in_comment
            continue
        margin, fence, language = opener.groups()
        closer = rf"\s{{0,{len(margin) + 3}}}{fence}{fence[0]}*\s*(\{{\{{.*)?"
        unquoted = (re.sub(rf"^(\s*>){{{margin.count('>')}}}", "", each) for each in lines)
        code = "\n".join(takewhile(lambda each, end=closer: not re.fullmatch(end, each), unquoted))
        if not in_comment and language.strip() != "math":
            yield code
        in_comment = in_comment and "-->" not in code


def without_margin(code):
    return dedent(code).strip("\n")


@pytest.mark.parametrize("folder", ["opentelemetry/pages", "karmada/pages/current/en"])
def test_the_code_of_real_pages_is_shown_as_it_is_written(shared, folder):
    count = 0
    for file in (shared / "wikis" / folder).rglob("*.md*"):
        text = file.read_text(encoding="utf-8-sig")
        if written := list(map(without_margin, fenced_blocks(text))):
            assert not Counter(written) - Counter(map(without_margin, code_of(text))), file
            count += len(written)
    assert count > 500


@pytest.mark.parametrize(
    "code", ["if a ==b== c: ^block1", "{{< x >}}\n:::note\n<!-- a", "$$\nx\n$$", "a\n```\nb\n```"]
)
def test_indented_code_is_shown_as_it_is_written(code):
    assert code_of(f"Before\n\n{indented(code, '    ')}\n\nAfter") == [f"{code}\n"]


@pytest.mark.parametrize(
    "text",
    ["<Tabs>\n\n```\n{}\n```\n\n</Tabs>", "{{{{< highlight yaml >}}}}\n{}\n{{{{< /highlight >}}}}"],
)
def test_the_index_has_such_code_as_it_is_written_too(text):
    parsed = parse_markdown(text.format("a:\n    __b__: 1\n# c"))
    assert "\n    __b__: 1" in parsed.body and parsed.sections == []


@pytest.mark.parametrize(
    ("text", "mathml"),
    [
        (r"$\arg\max_x f$", "<mi>arg</mi>"),
        (r"$\R \bm{x} \mathbf y$", "<mi>ℝ</mi><mi>𝒙</mi><mi>𝐲</mi>"),
        (r"$\cancel{y}$", '<menclose notation="updiagonalstrike">'),
        (r"$\color{red}{y}$", 'mathcolor="#FF0000"'),
        (r"$\sum_{\substack{a \\ b}} \mbox{c}$", "</mtr><mtr>"),
        (r"$$a \label{e} \tag{7}$$", "<mtext>(7)</mtext>"),
        ("$$\\begin{equation} a \\end{equation}$$\n" * 2, "<mtext>(2)</mtext>"),
        (r"$$a \\ b$$", "</mtr><mtr>"),
        (r"$$\begin{split} a &= 1 \\ &= 2 \end{split}$$", 'data-style="text-align: right'),
        ("Text\n$$\ny\n=\na\n+ b\n\n- c ^2345\n$$\nmore", "<mi>b</mi><mo>−</mo><msup><mi>c</mi>"),
        ("> $$\n> x\n> $$", '<math display="block"><mi>x</mi></math>'),
        ("A $$\nx\n$$\n\nprose\n\nB $$\ny\n$$", "<p>prose</p>"),
        (r"So \(x^2\).", "<msup>"),
        ("\\[\nx\n\\]", '<math display="block">'),
        ("```math\nx\n```", '<math display="block">'),
    ],
)
def test_common_maths_becomes_mathml(text, mathml):
    html = html_of(text)
    assert mathml in html and not re.search(r"\\|\$|<code|<li|<h\d", html)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"file\(s\), \[1\] and \(default=1\)", "file(s), [1] and (default=1)"),
        ("$$ is the shell's id\n\nso run echo $$", "$$ is the shell's id so run echo $$"),
        (r"$\def\a{{\a}}\a$", r"\def\a{{\a}}\a"),
    ],
)
def test_what_is_no_formula_or_defines_a_macro_stays_text(text, words):
    assert words_of(text) == words


def test_what_starts_a_line_has_its_number():
    text = (
        "---\na: b\n---\n# Title\n:::note\nL6\nL7\n:::\n## L9\n\n```py\nL12\n\nL14\n```\n"
        "- L16\n  - L17\n\n|L19|\n|-|\n|L21|\n\n<table>\n<tr><td>L24</td></tr>\n</table>\n\n"
        "    L27\n    L28\n\nL30[^n]\n\n[^n]: L32"
    )
    found = re.findall(r'data-line="(\d+)"(?:(?!data-line).)*?L(\d+)', numbered_html_of(text), re.S)
    assert found == [(line, line) for line in re.findall(r"L(\d+)", text)]


HEADINGS = """
## C++
## C
## C#
## Version 1.10
## Version 11.0
## Notes
## Notes
## Custom title {#custom-id}
<a name="old-anchor"></a>

<h2>In HTML</h2>
"""


@pytest.mark.parametrize(
    ("link", "line"),
    [
        *(("[[#C++]]", 2), ("[[#C]]", 3), ("[x](#c-1)", 3), ("[[#C#]]", 4), ("[x](#c-2)", 4)),
        *(("[x](#version-110)", 5), ("[[#Version 11.0]]", 6), ("[[#Notes]]", 7)),
        *(("[x](#notes-1)", 8), ("[[#Custom title]]", 9), ("[x](#custom-id)", 9)),
        *(("[x](#old-anchor)", 10), ("[[#Notes#In HTML]]", 12)),
    ],
)
def test_a_link_reaches_its_own_heading(link, line):
    html = unescape(numbered_html_of(f"{HEADINGS}\n{link}"))
    (name,) = map(unquote, re.findall('href="#([^"]*)"', html))
    (target,) = re.finditer(f'(?:id|name)="{re.escape(name)}"', html)
    assert re.findall(r'data-line="(\d+)"', html[: target.start()])[-1] == str(line)


@pytest.mark.parametrize(("target", "words"), GONE.items())
def test_a_broken_link_searches_for_the_name_of_its_page(target, words):
    link = f"[x]({target})" if "." in target else f"[[{target}]]"
    assert f'href="/?q={words}&' in unquote(html_of(link))


def test_an_html_links_target_is_read_without_its_escapes():
    assert parse_markdown('<a href="Q&amp;A.md">x</a>').links[0].target == "Q&A.md"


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
    *("\ufdd50", "==", " ^abcd", "\\[", "\\]", "<h2>", "</h2>", "\n$$\n", "\n```\n"),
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
        ("backup tag:ops without:mysql", "backup", {"tag": ["ops"], "without": ["mysql"]}),
        (
            'tag："a b" without:“主 从” without:备份',
            "",
            {"tag": ["a b"], "without": ["主 从", "备份"]},
        ),
        ('tar -xzf --all a-b "tag:x y"', None, {}),
        ("backup tag:", None, {}),
    ],
)
def test_the_box_takes_filters(box, query, filters):
    state = SearchState.from_url(QueryParams(q=box))
    assert (state.query, state.filters()) == (box if query is None else query, filters)


def test_each_text_has_both_languages_with_the_same_blanks():
    messages = tomllib.loads((ROOT / "pipeline/server/web/messages.toml").read_text("utf-8"))
    for english, chinese in messages.values():
        assert {*re.findall(r"\{\w+", english)} == {*re.findall(r"\{\w+", chinese)}
