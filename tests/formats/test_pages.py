import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mulu.pipeline.sources.reader import read_records


def code_lines(record):
    return [(first, last) for kind, first, last, _ in record.passages if kind == "code"]


def page(text, path="notes/file.md"):
    (record,), _ = read_records("wiki", "wiki", path, text.encode())
    return record


def words(text):
    return " ".join(page(text).body.split())


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\nTitle: Declared\n---\n# Heading\n", "Declared"),
        ('+++\ntitle = "声明"\n+++\n# Heading\n', "声明"),
        ("---\ntitle: ''\n---\nIntro.\n\n# First *one*\n", "First one"),
        ("Underlined\n===\n", "Underlined"),
        ('<h1 class="x">HTML &amp; more</h1>\n', "HTML & more"),
        ("# Anchored {#anchor .wide}\n", "Anchored"),
        ("# GET /users/{id}\n", "GET /users/{id}"),
        ("```sh\n# a comment\n```\n", "file"),
        ("备份手册\n\n每晚备份。\n", "备份手册"),
        ("This is a sentence.\n\nAnd another.\n", "file"),
        ("#draft #ops\n\nText.\n", "file"),
        ("import A from './a'\n\nThis is a sentence.\n", "file"),
        ("", "file"),
    ],
)
def test_title(text, title):
    assert page(text).title == title


@pytest.mark.parametrize(
    ("text", "indexed"),
    [
        ("数据**库**备份 un*believ*able", "数据库备份 unbelievable"),
        ("[[Target]] [[page|label]]", "Target page label"),
        ("[text](https://a.example/x) ![alt](pic.png)", "text alt"),
        ("see https://a.example/x_(y)_z?q=1 now", "see now"),
        ("见https://a.example/x。然后", "见 。然后"),
        ("x data:image/png;base64,AAAA== y", "x y"),
        ("> [!warning]- Mind\n> the gap", "Mind the gap"),
        (":::tip Hint\ninside\n:::", "Hint inside"),
        ("`arn:aws:s3:::bucket` and `ls [!ab]`", "arn:aws:s3:::bucket and ls [!ab]"),
        ("| a | b |\n|---|---|\n| 甲 | 乙 |", "a b 甲 乙"),
        ("```yaml\nkey: <value> # note\n```", "key: <value> # note"),
        ("<table><tr><td>one</td><td>t<b>w</b>o</td></tr></table>", "one two"),
        ("<style>p { color: red }</style>\n\nshown", "shown"),
        ("a <!-- hidden --> b\n\n<!--\nhidden\n\nhidden\n-->\nc", "a b c"),
        ("<div><!-- x\n\n# x\n\n```\nx\n```\n\n`x` --> shown\n</div>", "shown"),
        ("a --> b\n\n<div><!-- never closed\n\nshown", "a --> b <!-- never closed shown"),
        ("a %%hidden%% b {/* hidden */} c", "a b c"),
        ('{{% alert title="Note" color="red" %}}Read{{% /alert %}}', "Note Read"),
        ("`{{<Ctrl c>}}` {{path/to/file}}", "{{<Ctrl c>}} {{path/to/file}}"),
        ("- ```\n  {{< kept >}}\n  ```\n\n{{< dropped >}}", "{{< kept >}}"),
        ("import T from '@theme/T';\n\nexport const a = 1;\n\n<T>\n\ninside\n\n</T>", "inside"),
        ("Use\nexport default with care", "Use export default with care"),
        ("```js\nimport a from 'a'\n```", "import a from 'a'"),
        ("A claim. ^[raw/articles/x.md]", "A claim."),
        ("```\n\x1b[31merror\x1b[0m\n```", "error"),
    ],
)
def test_what_is_indexed(text, indexed):
    assert words(text) == indexed


def test_front_matter_keys():
    record = page(
        "---\nTAGS: [Backup, 2024]\nCategory: 运维，数据库\naliases:\n- 备份\n- /old/path\n"
        "Description: See https://a.example/x\nkeywords:\nlast_updated: 2025-01-02\n---\n"
        "Text #灾备 and #123, C# or #a1b2c3.\n"
    )
    assert record.aliases == ["备份"]
    assert record.signals == [
        *("tag:backup", "tag:2024", "tag:灾备", "category:运维", "category:数据库")
    ]
    assert record.detail.written_date == "2025-01-02"
    assert record.summary.split() == [
        *("See", "Backup", "2024", "运维", "数据库", "a.example", "notes/file")
    ]


def test_a_byline_gives_title_category_and_date():
    record = page("检索边界\n\nai/x.md\n\n分类：ai / notes · 更新：2025-03-04 09:09\n\n## 小节\n")
    assert record.title == "检索边界"
    assert {"category:ai", "category:notes"} <= set(record.signals)
    assert record.detail.written_date == "2025-03-04 09:09"


def test_rules_around_prose_are_not_front_matter():
    assert words("---\nJust some prose\n---\nmore") == "Just some prose more"


def test_sections_have_their_source_lines():
    text = "---\na: b\n---\n# One\n\n```\n# no\n```\n<div>\n<h2>Two</h2>\n<h3>三</h3>\n</div>\n"
    assert page(text).sections == [("One", 4, 1), ("Two", 10, 2), ("三", 11, 3)]


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Nobody has translated this page.", "en"),
        ("这个页面说明数据库备份。\n\n```\n" + "english code " * 99 + "\n```", "zh-Hans"),
        ("這個頁面說明防火牆設定。", "zh-Hant"),
        ("参考资料：" + "https://a.example/some/long/path/name " * 20, "zh-Hans"),
        ("12345", "und"),
    ],
)
def test_language_comes_from_the_prose(text, lang):
    assert page(text, "zh/a.md").lang == lang


def test_words_split_by_a_wrap_or_emphasis_are_found(kb):
    kb.index({"wrap.md": "部署到生\n产环境", "bold.md": "检查防**火**墙"})
    assert kb.paths("生产") == ["wrap.md"]
    assert kb.paths("防火墙") == ["bold.md"]


def test_bad_front_matter_costs_only_itself(kb):
    run = kb.index(
        {
            "alias.md": "---\ntitle: *x*\n---\naardvark",
            "date.md": "---\ntitle: 2025-01-02\n---\nbadger",
            "unclosed.md": "---\ntitle: Open\n\ncheetah",
            "sound.md": "---\ntitle: Sound\n---\ndolphin",
            "toml.md": "+++\ntitle = bare\n+++\nelephant",
        }
    )
    found = [kb.paths(word) for word in ("aardvark", "badger", "cheetah", "dolphin", "elephant")]
    assert found == [["alias.md"], ["date.md"], ["unclosed.md"], ["sound.md"], ["toml.md"]]
    assert kb.catalog.show("wiki:date.md").title == "2025-01-02"
    problems = {problem.path: problem.message for problem in run.problems}
    assert sorted(problems) == ["alias.md", "toml.md", "unclosed.md"]
    assert "invalid YAML on line 2" in problems["alias.md"]
    assert "no closing `---`" in problems["unclosed.md"]
    assert run.outcome == "ok"


SYNTAX = [
    *("\n", "\n", "\n\n", "# ", "> ", "- ", "    ", "\t", "```", "`", "---", "**", "|", "|-|"),
    *("[[", "]]", "[a](", ")", "[^1]", "[^1]: ", "\\", "https://a.b", "字", "&#10;"),
    *("<div>", "</div>", "<!--", "-->", "<h2>", "</h2>", "<b\n>"),
    *("{{< a", ">}}", "%%", " {#a}", ":::", "!!! a", "\n\t- ", "a:: ", "a: ", "+++", "![", '="'),
    *("<ruby>", "<rt>", "</ruby>", "<script>", "<pre>", "<A title='", "'>", "<?", "<img alt="),
    *("<Tab>", "</Tab>", "<Tab a={", "}"),
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(SYNTAX), max_size=25))
def test_any_markup_keeps_the_lines(pieces):
    record = page("".join(pieces) + "\n\nlast")
    lines = record.body.split("\n")
    assert len(lines) == record.text.count("\n") + 1
    assert "last" not in "".join(lines[:-1])
    assert all(1 <= found.line <= len(lines) for found in record.links + record.sections)


@pytest.mark.parametrize(
    ("path", "text", "title"),
    [
        ("Travel rules.md", "## Summary\n\nBook early.\n\n## Limits\n", "Travel rules"),
        ("travel.md", "## Summary\n\nBook early.\n", "travel"),
        ("Q3 summary.md", "## Summary\n\nGood.\n", "Q3 summary"),
        ("deploy.md", "## Deploying the gateway\n\n### Steps\n", "Deploying the gateway"),
        ("Travel rules.md", "# How we travel\n\n## Limits\n", "How we travel"),
        ("Travel rules.md", "# Trains\n\n# Flights\n", "Travel rules"),
        ("travel.md", "# How we travel\n\n# Flights\n", "How we travel"),
        ("差旅.md", "先问主管\n\n再订票。\n", "差旅"),
        ("2026-03-04.md", "Met the landlord\n\nRent is due.\n", "2026-03-04"),
        ("pages/travel.md", "- # Trains\n\t- Book early\n", "travel"),
        ("pages/work___Why%3F.md", "- Because.\n", "work/Why?"),
        (f"Why we moved {'0a' * 16}.md", "# Why we moved?\n\n# Costs\n", "Why we moved?"),
        (f"Why we moved {'0a' * 16}.md", "Rent.\n", "Why we moved"),
        ("billing/index.md", "## Plans\n\n## Refunds\n", "billing"),
        ("billing/README.md", "## How billing works\n\n### Plans\n", "How billing works"),
        ("a.md", "# Quick tour[[quick-tour]]\n", "Quick tour"),
        ("a.md", "# 快速上手[[quick-tour]]\n", "快速上手"),
        ("a.md", "# Quick tour [[quick-tour]]\n", "Quick tour"),
        ("a.md", "# Notes on [[kv-cache]]\n", "Notes on kv-cache"),
        ("a.md", "# 关于[[Redis]]\n", "关于Redis"),
        ("a.md", "# Call with [[people/ann|Ann]]\n", "Call with Ann"),
        ("a.md", "# Gantry [![build](https://ci.example/b.svg)](https://ci.example)\n", "Gantry"),
        ("a.md", '# <img src="logo.png" alt="logo"> Gantry\n', "Gantry"),
        ("a.md", '# Gantry <Badge text="beta" />\n', "Gantry"),
        ("a.md", "title: No opening line\ntags: [a]\n---\nText.\n", "No opening line"),
        ("a.md", "---\n  title: Indented\n  by: a: b\n----\nText.\n", "Indented"),
        ("a.md", "#\u3000备份\n\n每晚一次。\n", "备份"),
        ("a.md", "# Why Box<Handler>?\n", "Why Box<Handler>?"),
        ("a.md", "---\n\n# Slides\n\n---\n\nOne.\n", "Slides"),
        ("a.md", "title:: Yearly plan\n\n- One.\n", "Yearly plan"),
    ],
)
def test_a_page_is_called_what_its_author_calls_it(path, text, title):
    assert page(text, path).title == title


@pytest.mark.parametrize(
    ("text", "indexed"),
    [
        ("Run logs <pod name> on List<Order>", "Run logs <pod name> on List<Order>"),
        ("Give a <title> and a <table>", "Give a <title> and a <table>"),
        ("<td>\nMap<Key, Order> <b>x</b>\n</td>", "Map<Key, Order> x"),
        ("Wrap it in <thinking>tags</thinking>", "Wrap it in <thinking>tags"),
        ("<Note>\nMind <kbd>Esc</kbd><br>now\n</Note> <Toc />", "Mind Esc now"),
        ("Use %%time.\n\nokapi\n\nUse %%bash.", "Use %%time. okapi Use %%bash."),
        ("for %%i in (okapi) do echo %%i", "for %%i in (okapi) do echo %%i"),
        ("a\n\n%%\nhidden\n\nhidden\n%%\n\nb %% hidden %% c", "a b c"),
        ("a\n\n    %% x\n    okapi {% if y %}\n    %%", "a %% x okapi {% if y %} %%"),
        ("- a\n\n    b %%hidden%%", "a b"),
        ("正文。%%私密%%再写%%私密%%几句 text.%%hidden%%", "正文。再写几句 text."),
        ("from 5%% okapi to 9%% more", "from 5%% okapi to 9%% more"),
        ("<pre>\nimport a from 'okapi'\n</pre>", "import a from 'okapi'"),
        ("|a|b|\n|-|-|\n|[[dns|Names]]|okapi|", "a b dns Names okapi"),
        ("|a|b|\n|-|-|\n|x|y|**okapi**|more|", "a b x y okapi more"),
        ("|a|b|\n|-|-|\n|`x|y`|okapi|", "a b `x y` okapi"),
        ("<script> is blocked.\n\n**okapi**", "<script> is blocked. okapi"),
        ("<style> is too.\n\nokapi\n\n<style>a {}</style>", "<style> is too. okapi"),
        ("<!-- open\n\nokapi\n\n<!-- hidden -->", "<!-- open okapi"),
        ('<img src="a.png" alt="an okapi" class="very wide">', "an okapi"),
        ('<Card title="Keys" icon="key" href="/k" className="a b" />', "Keys"),
        ('<TabItem value="mac" label="A > B">\n\nx\n\n</TabItem>', "A > B x"),
        ('<Faq question="Why not?" kind="short" />', "Why not?"),
        ('{{< tab name="Okapi" >}} {{% tab npm %}} {{< param version >}}', "Okapi npm"),
        ('{% tab title="Okapi" %}x{% endtab %}', "Okapi x"),
        ("<ruby>鳄<rp>(</rp><rt>è</rt><rp>)</rp></ruby><ruby>梨<rt>lí</rt></ruby>酱", "鳄梨酱"),
        (
            '!!! tip "Mind"\n\n    the **gap**\n\n    === "Bus"\n        *too*',
            "Mind the gap Bus too",
        ),
        ("- a\n  id:: 0a0a0a0a-0a0a-0a0a-0a0a-0a0a0a0a0a0a\n  collapsed:: true", "a"),
        ("A claim.^[and/or an aside]", "A claim.^[and/or an aside]"),
        ("if a<b and c>d, be <b>bold</b>", "if a<b and c>d, be bold"),
        ("<pre>f(&registry) &lt;x&gt;</pre>", "f(&registry) <x>"),
        ("+++", "+++"),
    ],
)
def test_what_the_author_sees_is_indexed(text, indexed):
    assert words(text) == indexed
    assert read_records("wiki", "wiki", "a.md", text.encode())[1] == []


def test_hosts_and_other_asides_are_searchable_but_not_in_the_body():
    record = page(
        '# See https://a.example\n\n[x](https://www.b.example/p "Tip") <https://a.example/q>\n'
        '<a href="http://c.example">y</a> <ruby>梨<rt>lí</rt></ruby>\n\n[todo]: 续费\n\n'
        '<!-- https://d.example -->\n\n```py title="run.py"\n```\n'
    )
    assert (record.title, record.body.split()) == ("See", ["See", "x", "y", "梨"])
    assert sorted(record.summary.split()) == sorted(
        ["a.example", "b.example", "c.example", "Tip", "lí", "todo", "续费", "run.py", "notes/file"]
    )


def test_links_are_kept_as_written():
    record = page(
        '---\nup: "[[Home]]"\n---\n'
        "[[Backups#Restore|how]] ![[plan.png]] [[#here]] [top](#top) `[[code]]`\n"
        "[*a* b](../a%20b.md#c) [r][id] ![pic](p.png) [far](https://a.example) <a@b.example>\n"
        '[ref]({{< relref "ops/b.md" >}}) <a href="/docs/c/">see <b>c</b></a>\n\n'
        '<Card title="Keys" href="/keys">\n[d](d.md)\n</Card>\n\n'
        "|a|b|\n|-|-|\n|[[x|y]]|[[z\\|w]]|\n\n"
        "!!! note\n    [e](e.md)\n\n## Outline\n\t- [[Block]]\n\n"
        '{{< figure src="f.png" caption="Fig" >}} [v]({{< param base >}}/v)\n\n[id]: /r/\n'
    )
    assert sorted(record.links, key=lambda link: link.line) == [
        ("Home", "Home", 2, "wikilink"),
        ("Backups#Restore", "how", 4, "wikilink"),
        ("plan.png", "plan.png", 4, "embed"),
        ("../a%20b.md#c", "a b", 5, "markdown"),
        ("/r/", "r", 5, "markdown"),
        ("p.png", "pic", 5, "image"),
        ("ops/b.md", "ref", 6, "markdown"),
        ("/docs/c/", "see c", 6, "markdown"),
        ("/keys", "Keys", 8, "markdown"),
        ("d.md", "d", 9, "markdown"),
        ("x", "y", 14, "wikilink"),
        ("z", "w", 14, "wikilink"),
        ("e.md", "e", 17, "markdown"),
        ("Block", "Block", 20, "wikilink"),
        ("f.png", "Fig", 22, "image"),
    ]


def test_what_a_component_holds_is_markdown():
    record = page(
        "<Tabs values={[{label: 'Bus'}]}>\n"
        '  <Tab\n    title="By tram"\n    icon={<Icon />}\n  >\n'
        "    ## Fares\n\n    See [**zones**](zones.md).\n\n    ```\n    <Kept a='b' />\n    ```\n"
        "  </Tab>\n</Tabs>\n\n    <Code a='b' />\n"
    )
    indexed = "Bus By tram Fares See zones. <Kept a='b' /> <Code a='b' />"
    assert " ".join(record.body.split()) == indexed
    assert record.sections == [("Fares", 6, 2)]
    assert record.links == [("zones.md", "zones", 8, "markdown")]
    assert code_lines(record) == [(11, 11), (16, 16)]


def test_words_against_a_link_are_searchable_apart():
    assert {"Fetch", "tarball"} <= set(page("Fetch[T](x) [a](b)tarball").summary.split())


def test_code_blocks_have_their_lines():
    record = page("a\n\n```\nb\n```\n\n    c\n    d\n\n<pre>\ne\n</pre>\n")
    assert code_lines(record) == [(4, 4), (7, 8), (11, 11)]


def test_a_tag_filter_takes_nested_tags(kb):
    kb.index({"a.md": "---\ntags: [Home/garden/shed]\n---\nrake", "b.md": "rake #homework"})
    assert kb.paths("rake", tag=["home"]) == kb.paths("rake", tag=["home/garden"]) == ["a.md"]
    assert page("#Home/garden #[[two words]] [[#no]] { #no }").detail.tags == [
        "Home/garden",
        "two words",
    ]


def test_properties_hosts_and_labels_are_found(kb):
    kb.index(
        {
            "a.md": "---\nguests: [Okonkwo]\nlayout: splash\n---\n",
            "b.md": "[read](https://news.marmoset.example/1)",
            "c.mdx": '<Card title="Walrus care" />',
        }
    )
    found = [kb.paths(word) for word in ("okonkwo", "marmoset", "walrus", "splash")]
    assert found == [["a.md"], ["b.md"], ["c.mdx"], []]
