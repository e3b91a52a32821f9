"""The reading view in a real Chromium: where a hit opens, and how a record is drawn."""

import re

import pytest
from playwright.sync_api import expect
from server.browser import CHROMIUM, chromium
from server.serving import web_server
from support import Kb

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH")
expect.set_options(timeout=30_000)

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 740}
SENTENCE = "Some words that fill a line. "
FILLER = f"\n\n{SENTENCE}" * 40 + "\n\n"
LINES = f"{SENTENCE}\n" * 200
ROWS = f"<tr><td>{SENTENCE}</td></tr>\n" * 50
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="900"/>'
CODE = "def f(x):\n    if x:\n        return 1"
# By a query, a page whose passage for it is hard to reach. The passage ends in `here`.
PLACES = {
    "platypus": f"{FILLER}A platypus here.{FILLER}",
    '"cache stampede"': f"## Long\n\nA cache.{FILLER}A stampede.{FILLER}The cache stampede here.",
    "wallaroo": f"{LINES}A wallaroo here.\n{LINES}",
    "dingo": f"<table>\n{ROWS}<tr><td>dingo here</td></tr>\n</table>",
    "kookaburra": f"{FILLER}<details><summary>More</summary>{FILLER}kookaburra here\n\n</details>",
    "cassowary": f"{FILLER}{'|head' * 30}|\n{'|-' * 30}|\n{'|cell' * 29}|cassowary here|",
    "bandicoot": f"```sh\n{LINES}echo {'wide ' * 50} bandicoot here\n{LINES}```",
    "鸭嘴兽": f"{FILLER}**第二节**\n\n这里有鸭嘴兽 here{FILLER}",
}
# By a word, front matter that alone has it.
FRONT_MATTER = {
    "bilby": "description: A bilby",
    "galah": "tags: [galah]",
    "taipan": "owner: taipan",
}
SKILLS = [{"id": f"s{n}", "name": f"Skill {n}", "description": SENTENCE * 3} for n in range(30)]
ORDER = {
    "type": "object",
    "required": ["sku"],
    "properties": {
        "sku": {"type": "string", "description": "In the numbat format"},
        "count": {"type": "integer", "default": 1, "maximum": 9},
        "colours": {"type": "array", "items": {"type": "string", "enum": ["red", "blue"]}},
    },
}
TOOL = {
    "name": "order",
    "description": f"**Mind** `this`:\n\n    __init__\n{FILLER}",
    "annotations": {"destructiveHint": True},
    "inputSchema": {
        "$defs": {"Order": ORDER},
        "properties": {"lines": {"type": "array", "items": {"$ref": "#/$defs/Order"}}},
    },
}


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("reading"))
    for number, text in enumerate(PLACES.values()):
        kb.write(f"wiki/place{number}.md", text)
    for number, keys in enumerate(FRONT_MATTER.values()):
        kb.write(f"wiki/front{number}.md", f"---\n{keys}\n---{FILLER}")
    kb.write("wiki/tall.svg", PICTURE)
    kb.write("wiki/late.md", f"# Late\n\nFirst.\n\n![a](tall.svg)\n\nA wombat here.{FILLER}")
    kb.write("wiki/twice.md", f"An emu first.{FILLER}An emu second.{FILLER}")
    kb.write("wiki/target.md", f"## C{FILLER}## C++{FILLER}")
    kb.write("wiki/linker.md", f"# linker{FILLER}See [[target#C++]].{FILLER}")
    kb.write("wiki/child.md", '---\nup: "[[target]]"\nurl: https://a.invalid/x\n---\nText.')
    kb.write(
        "wiki/drawn.mdx",
        f"<Tabs>\n\n```py\n{CODE}\n```\n\n</Tabs>\n\n![a](tall.svg)\n\n"
        r"$\boxed{x} \cancel{y}$ $$\begin{aligned} a &= 1 \\ bbbb &= 2 + 2 \end{aligned}$$",
    )
    english = "It is a mesh.\n\n## Problem\n\nIt is slow.\n\nIt fails.\n\n## Help\n\nA proxy helps."
    chinese = "## 是什么\n\n{0}\n\n## 问题\n\n{0}\n\n{0}\n\n## 帮助\n\n{0}".format(
        "这是一个网格。" * 40
    )
    kb.write("wiki/en/mesh.md", english)
    kb.write("wiki/zh/mesh.md", chinese)
    kb.write("wiki/zh-tw/mesh.md", f"{english} It is not translated yet.")
    skills = [*SKILLS, {"id": "x", "name": "Last", "examples": ["Find a quoll here"]}]
    skills[0] = skills[0] | {"tags": [f"tag-number-{n}" for n in range(90)]}
    kb.write("cards/a.json", {"name": "Many", "url": "https://a.invalid", "skills": skills})
    kb.write("tools/t.json", [TOOL])
    with web_server(kb.folder, "--no-token", "--no-watch") as url, chromium() as browser:
        permissions = ["clipboard-read", "clipboard-write"]
        yield browser.new_page(base_url=url, locale="en-US", permissions=permissions)


@pytest.fixture
def page(tab):
    """The one tab, at a desktop's size. No script of the site's own may fail."""
    faults = []

    def note(fault):
        faults.append(fault)

    tab.set_viewport_size(DESKTOP)
    tab.on("pageerror", note)
    yield tab
    tab.remove_listener("pageerror", note)
    assert faults == []


def open_hit(page, query):
    page.goto(f"/?q={query}")
    page.locator(".hits h2 a").first.click()
    page.wait_for_url("**/page?*", wait_until="domcontentloaded")


def tinted(page):
    return page.evaluate("[...CSS.highlights.get('passage')].join().trim()")


@pytest.mark.parametrize("query", PLACES)
def test_a_hit_opens_with_its_passage_in_view_and_marked(page, query):
    page.set_viewport_size(PHONE if list(PLACES).index(query) % 2 else DESKTOP)
    open_hit(page, query)
    expect(page.locator(".prose mark").last).to_be_in_viewport(ratio=0.9)
    assert "here" in tinted(page) and len(tinted(page)) < 700


@pytest.mark.parametrize("word", FRONT_MATTER)
def test_a_match_in_the_front_matter_alone_is_in_view_and_marked(page, word):
    page.set_viewport_size(PHONE)
    open_hit(page, word)
    expect(page.locator("mark", has_text=word).first).to_be_in_viewport(ratio=0.9)


def test_it_opens_at_the_hits_own_lines_unless_the_page_has_changed(page):
    page.goto("/page?id=twice&q=emu&line=83&lines=83-83")
    expect(page.get_by_text("An emu second.")).to_be_in_viewport()
    assert tinted(page) == "An emu second."
    page.goto("/page?id=twice&q=first&line=83&lines=83-83&digest=older")
    assert tinted(page) == "An emu first."


@pytest.mark.parametrize("reader_moves", [False, True])
def test_the_passage_stays_in_view_after_a_late_image_unless_the_reader_moved(page, reader_moves):
    waiting = []
    page.route("**/image?*", lambda route: waiting.append(route))
    with page.expect_request("**/image?*"):
        open_hit(page, "wombat")
    expect(page.locator(".prose mark")).to_be_in_viewport()
    if reader_moves:
        page.keyboard.press("Home")
    page.unroute("**/image?*")  # which lets the request go on
    expect(page.get_by_alt_text("a", exact=True)).to_have_js_property("naturalHeight", 900)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(page.locator("h1" if reader_moves else ".prose mark")).to_be_in_viewport()


def test_an_agent_opens_at_its_skill_and_its_tags_leave_room(page):
    page.set_viewport_size(PHONE)
    open_hit(page, "quoll")
    expect(page.locator("tbody mark")).to_be_in_viewport()
    assert tinted(page).startswith("Last")
    page.goto("/page?id=Many")
    expect(page.get_by_role("heading", name="Skills")).to_be_in_viewport()


def test_a_tool_shows_nested_fields_and_opens_at_the_one_that_matched(page):
    open_hit(page, "mind")
    expect(page.locator(".description strong mark")).to_be_in_viewport()
    open_hit(page, "numbat")
    expect(page.locator("tbody mark")).to_be_in_viewport()
    assert tinted(page).startswith("lines[].sku")
    expect(page.locator("tbody tr")).to_have_text(
        [
            "lines array<object>",
            "lines[].sku required string In the numbat format",
            "lines[].count integer default 1 maximum 9",
            "lines[].colours array<string> red blue",
        ],
        use_inner_text=True,
    )
    expect(page.locator("article .destructive")).to_have_text("May delete or overwrite")
    assert page.locator(".description").first.inner_text().startswith("Mind this:\n\n    __init__")


def test_a_link_opens_at_its_heading_and_a_backlink_at_the_link(page):
    page.goto("/page?id=target")
    page.locator(".connections section").first.get_by_role("link", name="linker").click()
    link = page.locator(".prose a")
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.get_by_role("heading", name="C++")).to_be_in_viewport()
    page.locator(".connections section").first.get_by_role("link", name="child").click()
    expect(page.locator(".properties a")).to_have_text(["target", "https://a.invalid/x"])
    expect(page.locator(".properties a").first).to_be_in_viewport()


def test_code_is_copied_as_written_and_formulas_and_diagrams_are_drawn(page):
    page.goto("/page?id=drawn&q=return")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == CODE
    expect(page.locator("menclose").first).to_have_css("border-top-width", "1px")
    expect(page.locator("menclose").last).not_to_have_css("background-image", "none")
    first, second = (sign.bounding_box()["x"] for sign in page.locator("mtd mo:text('=')").all())
    assert first == pytest.approx(second, abs=1)
    expect(page.locator(".prose img")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_sections_are_level_with_their_translations_though_one_heading_is_extra(page):
    page.goto("/page?id=wiki:en/mesh.md")
    buttons = page.get_by_role("link", name="Side by side")
    expect(buttons).to_have_text(["Side by side: 简体中文"])
    buttons.click()
    page.wait_for_url(re.compile("beside="))
    for pair in (("Problem", "问题"), ("Help", "帮助")):
        boxes = [page.get_by_role("heading", name=name).bounding_box() for name in pair]
        one, other = (box["y"] + box["height"] for box in boxes)
        assert one == pytest.approx(other, abs=3)
