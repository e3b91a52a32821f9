"""In a real Chromium, the screen belongs to the address, and the reader keeps their place."""

import re

import pytest
from playwright.sync_api import expect
from server.browser import CHROMIUM, chromium, go_back
from server.serving import web_server
from support import Kb

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH")
expect.set_options(timeout=30_000)

LONG_TAG = "/".join(["unbrokennameofatag"] * 5)
PAGES = {
    f"m{n}.md": f"---\ntags: [t{n}]\n---\n# Meeting {n}\n\n{'The budget is set. ' * (n + 1)}"
    for n in range(35)
}
PAGES["zebra.md"] = f"---\ntags: [{LONG_TAG}]\n---\n# Zebrafish\n\nstripes"
PAGES["cat.md"] = "# Cat\n\nwhiskers"
# The requests for a search view, whole or in part.
VIEWS = re.compile(r"/(results)?\?q=")
WHOLE_VIEWS = re.compile(r"/\?q=")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("state"))
    kb.index(PAGES)
    with web_server(kb.folder, "--no-token", "--no-watch") as url, chromium() as browser:
        yield kb, url, browser


@pytest.fixture
def page(served):
    """A tab with the results for `budget`. No script of the site's own may fail."""
    faults = []
    with served[2].new_context(base_url=served[1], locale="en-US") as profile:
        page = profile.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto("/?q=budget")
        yield page
    assert faults == []


def hold(page, pattern):
    """Keeps the server's replies back. Returns a function that lets them all through."""
    held, is_open = [], []
    page.route(pattern, lambda route: route.continue_() if is_open else held.append(route))

    def release():
        is_open.append(True)
        for route in held:
            route.continue_()

    return release


def titles(page):
    return page.locator(".hits h2 a")


def top_of(element):
    return pytest.approx(element.bounding_box()["y"], abs=2)


def test_after_an_outage_the_results_are_those_of_the_box(page):
    page.route("**/*", lambda route: route.abort())
    page.fill("#box", "zebrafish")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#behind")).to_be_visible()
    page.unroute("**/*")
    expect(titles(page)).to_have_text(["Zebrafish"])
    expect(page.locator(".alerts p:visible")).to_have_count(0)
    expect(page).to_have_title("zebrafish · mulu")


def test_down_and_enter_wait_for_a_slow_reply(page):
    release = hold(page, VIEWS)
    page.fill("#box", "stripes")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_have_attribute("aria-busy", "true")
    release()
    expect(page.locator("article h1")).to_have_text("Zebrafish")


def test_a_filter_from_before_the_last_keystroke_keeps_the_new_query(page):
    release = hold(page, WHOLE_VIEWS)
    page.fill("#box", "whiskers")
    expect(titles(page)).to_have_text(["Cat"])
    page.get_by_role("link", name="Past year").click()
    release()
    expect(page.locator(".toolbar .chip")).to_contain_text("Past year")
    expect(page).to_have_url(re.compile(r"\?q=whiskers&since=365d$"))
    expect(titles(page)).to_have_text(["Cat"])


def test_more_results_follow_those_read_and_the_place_survives_reload_and_back(page):
    read = titles(page).all_inner_texts()
    page.click("#more")
    expect(titles(page).nth(10)).to_be_focused()
    assert titles(page).all_inner_texts()[:10] == read
    page.press("#box", "Enter")
    expect(titles(page).first).to_be_focused()
    expect(titles(page)).to_have_count(30)
    (hit := titles(page).nth(20)).focus()
    top = top_of(hit)
    assert page.evaluate("scrollY") > 1000

    def open_and_go_back():
        page.keyboard.press("Enter")
        expect(page.locator("article")).to_be_visible()
        go_back(page)

    for leave in (page.reload, open_and_go_back):
        leave()
        expect(hit).to_be_focused()
        assert hit.bounding_box()["y"] == top
    page.keyboard.press("/")
    expect(page.locator("#box")).to_be_focused()
    assert hit.bounding_box()["y"] == top


def test_a_refresh_keeps_the_open_fold_the_focus_and_the_scroll(page, served):
    page.click("#more-tag summary")
    (tag := page.locator("#more-tag a[data-key='tag:t9']")).focus()
    page.evaluate("scrollTo(0, 300)")
    served[0].index({"new.md": "---\ntags: [added]\n---\nA word or two on the budget, in passing."})
    expect(page.locator("#facets")).to_contain_text("added")
    expect(tag).to_be_visible()
    expect(tag).to_be_focused()
    assert page.evaluate("scrollY") == pytest.approx(300, abs=2)


def test_a_page_that_is_edited_and_reloaded_keeps_its_open_fold_and_its_line(page, served):
    lines = "".join(f"Line {n}.\n\n" for n in range(90))
    text = f"<details><summary>Aside</summary>folded</details>\n\n{lines}"
    served[0].index({"long.md": text})
    page.goto("/page?id=wiki:long.md")
    page.get_by_text("Aside").click()
    (line := page.get_by_text("Line 50.")).scroll_into_view_if_needed()
    top = top_of(line)
    served[0].index({"long.md": "Put above.\n\n" * 9 + text})
    expect(page.locator("article")).to_contain_text("Put above.")
    assert line.bounding_box()["y"] == top
    page.reload()
    expect(page.locator("article details")).to_have_js_property("open", True)
    assert line.bounding_box()["y"] == top


def test_on_a_phone_every_filter_is_a_chip_that_the_keyboard_reaches(page):
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(f"/?q=stripes+tag:{LONG_TAG}+without:spots&since=30d")
    chips = page.locator(".toolbar .chip:visible")
    expect(chips).to_contain_text(["Past month", LONG_TAG, "Without: spots"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.get_by_role("link", name="Health")).to_be_in_viewport()
    expect(page.locator("#box")).to_be_focused()
    for key in ("Tab", "Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(chips).to_have_count(2)
    expect(page.locator("#box")).to_have_value("stripes without:spots")
    expect(chips.last).to_be_focused()


def test_an_open_health_page_follows_a_run_to_its_end(page, served):
    kb = served[0]
    page.goto("/status")
    page.click("#costs summary")
    kb.write("wiki/cat.md", "# Cat\n\nwhiskers and paws")
    run = kb.catalog.sync()
    latest = page.locator(".change").first
    expect(latest).to_contain_text(re.compile(rf"{run.cost.wall_s:.2f} s.*wiki:cat\.md", re.S))
    expect(page.locator("#costs table")).to_be_visible()
    expect(page.locator("#costs summary")).to_be_focused()
