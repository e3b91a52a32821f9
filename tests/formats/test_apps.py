"""What each note app writes: its tags, properties and links, and the text that is shown."""

import pytest
from mulu.pipeline.formats.passage_text import PassageText
from mulu.pipeline.sources.reader import read_records

BLOCK = "6571a0c2-3b4d-4e8f-9a10-5c2d7e8f9b01"
SIYUAN = "20230412101500-k3d9x2a"
DENDRON = "---\nid: k2\ntitle: T\ndesc: ''\nupdated: 1700000000000\ncreated: 1690000000000\n---\n"


def page(text, path="a.md", app=""):
    (record,), _ = read_records("wiki", "wiki", path, text.encode(), app=app)
    assert record.body.count("\n") == text.count("\n")
    return record


@pytest.mark.parametrize(
    ("text", "shown", "targets"),
    [
        (f"- See [that]((({BLOCK}))) now", "See that now", [BLOCK]),
        (f"- a\n\t- {{{{embed (({BLOCK}))}}}}\n\t- b", "a b", [BLOCK]),
        ("<aside>\n💡 See **this** [plan](a%20b.md)\n\n</aside>", "💡 See this plan", ["a%20b.md"]),
        ('<aside>\n<img src="https://a.example/i.svg" /> A [b](b.md)\n</aside>', "A b", ["b.md"]),
        ("```\n<aside>\n💡 a\n</aside>\n```", "<aside> 💡 a </aside>", []),
        ("- {{embed [[Compost]]}}", "Compost", ["Compost"]),
        ("- a\n\t- #+BEGIN_NOTE\n\t  b\n\t  #+END_NOTE", "a b", []),
        ("- a\n  #+BEGIN_QUERY\n  {:query x}\n  #+END_QUERY", "a", []),
        ('- a\n  :LOGBOOK:\n  * State "DONE" from "TODO"\n  :END:\n- b', "a b", []),
        ("- ![cat](a.png){:height 10, :width 20}", "cat", ["a.png"]),
        (f"`(({BLOCK}))`", f"(({BLOCK}))", []),
        (
            DENDRON + "[[broth|dendron://v/cook.stock#top]] #soup",
            "broth #soup",
            ["tags.soup", "cook.stock#top"],
        ),
        (DENDRON + "![[a#b,1:#*]] ![[c#^begin]] ![[d.*]]", "a#b c d.*", ["a#b", "c"]),
        ("- a\n  #+BEGIN_SRC py\n  x[[1]]\n  #+END_SRC\n- b", "a x[[1]] b", []),
        ("{% code lang:js %}\nx[[1]]\n{% endcode %}", "x[[1]]", []),
        ("{% quote Ann Lee, On bread %}\nWait.\n{% endquote %}", "Ann Lee, On bread Wait.", []),
        (
            '{% asset_img a.jpg 500 a rye loaf %} {% asset_link b.pdf "My CV" %}',
            "a rye loaf My CV",
            [],
        ),
        ("{% link the mill https://a.example %}", "the mill https://a.example", []),
        (f"{{{{select * from blocks where id='{SIYUAN}'}}}}\n\n猫", "猫", [SIYUAN]),
        (f'见<<assets/a.pdf/{SIYUAN} "梳毛">>\n{{: id="{SIYUAN}"}}', "见梳毛", []),
        (":::color2\n猫\n\n:::", "猫", []),
        ("{% post_link loaf 'My loaf' false %}", "My loaf", ["loaf"]),
        ("[it]({% post_path loaf %})", "it", ["loaf.md"]),
        (f'见(({SIYUAN} "梳毛"))和[这里](siyuan://blocks/{SIYUAN})', "见梳毛和这里", [SIYUAN] * 2),
        (f'{{{{{{row\n* {{: id="{SIYUAN}"}}猫\n\n}}}}}}', "猫", []),
        ("A note\n{: .warning #top}\n\nUse {:.2f} here", "A note Use {:.2f} here", []),
        (
            '`**<font style="color:#DF2A3F;">ls</font>**` `<font color=red>`',
            "ls <font color=red>",
            [],
        ),
        ("````ad-note\ntitle: T\ncollapse: open\n```ad-tip\n[[In]]\n```\n````", "T In", ["In"]),
        ("````md\n```ad-tip\n[[In]]\n```\n````", "```ad-tip [[In]] ```", []),
        (
            "I am [status:: reading], (mood:: glad)\n\ndue:: May",
            "I am status: reading, glad due: May",
            [],
        ),
        ("**甲：****乙：**丙 **Note: **it", "甲：乙：丙 Note: it", []),
        ("Call 138****1234", "Call 138****1234", []),
        ("| a | [[b\\|c]] |\n|-|-|", "a | c", ["b"]),
    ],
)
def test_no_syntax_is_shown_and_the_links_are_kept(text, shown, targets):
    record = page(text)
    assert " ".join(" ".join(map(PassageText(record).of, record.passages)).split()) == shown
    assert [link.target for link in record.links] == targets
    assert record.sections == []


def test_a_rule_that_others_could_misread_needs_the_apps_folder():
    text = "---\ntags: a b\n---\n#c [[x|y]] ^^z^^"
    assert (page(text).tags, [link.target for link in page(text).links]) == (["a b", "c"], ["x"])
    assert page(text, app="jekyll").tags == ["a", "b", "c"]
    assert [link.target for link in page(text, app="dendron").links][-1] == "y"
    assert [link.target for link in page(text, app="logseq").links] == ["a b", "c", "x"]
    assert "1609" not in page("- a\n  created-at:: 1609233078964", app="logseq").body
    assert "^^" in page(text).body and "^^" not in page(text, app="logseq").body


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#work/big plans# and #b", ["work/big plans", "b"]),
        ("#todo learn C# soon", ["todo"]),
        ("#a b# [[Page]] #[[c d]]", ["a b", "c d"]),
        ("#a #b#", ["a", "b"]),
        ("#C# #C++17 #lang/F#", ["C#", "C++17", "lang/F#"]),
        ("- x #a\n  1. y #b\n     > z", ["a", "b"]),
        ("x #a<br/>y", ["a"]),
    ],
)
def test_tags(text, tags):
    assert page(text).tags == tags


def test_dataview_fields():
    record = page("- [ ] Pay [due:: 2024-03-05] (to:: [[Ann]]) `[no:: x]`\n\n**Rating**:: 9\n")
    assert record.properties == {"due": ["2024-03-05"], "to": ["Ann"], "rating": ["9"]}


@pytest.mark.parametrize(
    ("path", "day"),
    [
        *[
            (f"{name}.md", "2024-03-05")
            for name in ("2024_03_05", "2024/03/05", "会议2024年3月5日")
        ],
        *[(f"{name}.md", "2024-03-05") for name in ("202403051230 Cues", "Call, March 5, 2024")],
        *[(f"{name}.md", "2024-03-05") for name in ("2024-03-05-tent/index", "j.2024.03.05")],
        *[(f"{name}.md", None) for name in ("CVE-2024-12-345", "v2024.3.5", "2024-13-05", "2024")],
    ],
)
def test_a_date_in_a_files_name(path, day):
    assert page("Text", path).updated == day
    assert page("---\ndate: 2020-01-01\n---\n", path).updated == "2020-01-01"


def test_a_heading_after_a_banner_is_the_title_and_one_after_the_text_is_not():
    assert page("Draft.\n\n# Rye bread\n\nFeed the starter.", "Loaf.md").title == "Rye bread"
    assert page("Feed the starter at night.\n\n# Tools\n\nA bowl.", "loaf.md").title == "loaf"


def test_an_apps_folder_is_noticed_when_it_appears_and_its_references_never_break(kb):
    kb.index({"pages/bees.md": "- Hives", "pages/b.md": f"- #bees #wax (({BLOCK}))"})
    assert kb.catalog.links("pages/bees.md").backlinks == []
    kb.index({"logseq/config.edn": "{}"})
    assert [ref.id for ref in kb.catalog.links("pages/bees.md").backlinks] == ["wiki:pages/b.md"]
    assert kb.catalog.links("pages/b.md").broken == []


def test_a_wikilink_means_the_current_page_unless_it_gives_a_path(kb):
    wiki = dict.fromkeys(["SCHEMA.md", "index.md", "log.md"], "Text")
    kb.index(wiki | {"raw/leases.md": "Raw", "concepts/a/leases.md": "Now"})
    kb.index({"raw/b.md": "[[leases]] [[raw/leases]]"})
    assert kb.catalog.links("raw/b.md").targets == {
        "leases": "wiki:concepts/a/leases.md",
        "raw/leases": "wiki:raw/leases.md",
    }
    assert kb.catalog.show("raw/leases").text == "Raw"
