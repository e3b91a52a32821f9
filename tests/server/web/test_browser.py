"""`mulu web` in a real Chromium."""

import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from server.browser import CHROMIUM, chromium, go_back
from server.serving import hashed, web_server
from support import ROOT, Kb

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH")
expect.set_options(timeout=30_000)

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{}</svg>'
RUN = "document.title='ran'"
HOSTILE = f"""---
title: <img src=x onerror="{RUN}">
tags: ['"><script>{RUN}</script>']
---
hostile <script>{RUN}</script> <img src=x onerror="{RUN}"> <svg onload="{RUN}"></svg>

<iframe srcdoc="<script>parent.{RUN}</script>"></iframe><style>body {{ display: none }}</style>
<form action="/sign-out"><button>Go</button></form><p style="position: fixed" id="box" class="bar">

[one](javascript:{RUN}) <a href="jav&#x09;ascript:{RUN}">two</a> [[three" onclick="{RUN}]]
<a href="data:text/html,<script>{RUN}</script>">four</a> ![](hostile.svg)

$\\text{{<script>{RUN}</script>}} \\href{{javascript:{RUN}}}{{x}}$

```"><script>{RUN}</script>
```
"""
FILLER = "\n\nSome words that fill a line." * 40
LONG = f"""# Lighthouse

> [!warning] Mind
> the [[dns]], the [[missing page]] and $x^2$.[^1]

- [x] done
{FILLER}

## Lamp oil

The keeper trims wicks. ![A lamp](lamp.svg)
{FILLER}

```python
print("light", 1)  # {"wide " * 40}
```

[^1]: A note.
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("site"))
    shutil.copytree(ROOT / "data" / "demo", kb.folder, dirs_exist_ok=True)
    kb.write("wiki/hostile.md", HOSTILE)
    kb.write(
        "wiki/hostile.svg", PICTURE.format("<script>document.documentElement.id='ran'</script>")
    )
    kb.write("wiki/lighthouse.md", LONG)
    kb.write("wiki/lamp.svg", PICTURE.format(""))
    script = f"hostile <script>{RUN}</script>"
    schema = {"type": "object", "properties": {script: {"description": script, "enum": [script]}}}
    kb.write("tools/h.json", [{"name": "h", "description": script, "inputSchema": schema}])
    with web_server(kb.folder, "--no-token") as url:
        yield kb, url


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, site):
    """Opens an address in a new profile. No script of the site's own may fail."""
    faults = []

    def visit(address="", **options):
        page = browser.new_page(**{"base_url": site[1], "locale": "en-US"} | options)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"/{address}")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert faults == []


def test_search_read_follow_a_link_and_go_back_by_keyboard(visit):
    page = visit()
    expect(page.locator("h1")).to_have_text("Recently updated")
    page.keyboard.type("keeper wicks")
    first = page.locator(".hits li").first
    expect(first).to_contain_text(re.compile(r"Lighthouse.*Lamp oil.*lighthouse.md.*\d{4}-", re.S))
    expect(first.locator(".snippet mark")).to_have_text(["keeper", "wicks"])
    expect(page).to_have_url(re.compile(r"q=keeper\+wicks$"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("article mark")).to_have_text(["keeper", "wicks"])
    expect(page.get_by_role("heading", name="Lamp oil")).to_be_in_viewport()
    expect(page.get_by_alt_text("A lamp")).to_have_js_property("naturalWidth", 9)
    expect(page.get_by_role("link", name="missing page")).to_have_css(
        "text-decoration-style", "dashed"
    )
    page.locator("article").get_by_role("link", name="dns").press("Enter")
    expect(page.locator(".connections section").first).to_contain_text("Lighthouse")
    go_back(page)
    go_back(page)
    expect(page.locator("#box")).to_have_value("keeper wicks")
    expect(first).to_contain_text("Lighthouse")
    go_back(page)
    expect(page.locator("h1")).to_have_text("Recently updated")
    expect(page.locator("#box")).to_have_value("")


def test_typing_on_a_page_searches_and_back_returns_to_the_page(visit):
    page = visit("page?id=Lighthouse")
    page.keyboard.press("/")
    page.keyboard.type("限流")
    expect(page.locator(".hits li").first).to_contain_text("Found by translation")
    page.fill("#box", "lighthuose")
    expect(page.locator(".hits li").first).to_contain_text("Spelling corrected")
    page.fill("#box", "zzzqqq")
    expect(page.locator(".nothing")).to_contain_text("Use fewer words")
    go_back(page)
    expect(page.locator("h1")).to_have_text("Lighthouse")


def test_results_wait_for_the_input_method(visit):
    page, asked = visit(), []
    page.on("request", lambda request: "/results" in request.url and asked.append(request.url))
    keyboard = page.context.new_cdp_session(page)
    for spelling in ("b", "bei", "bei'fen"):
        ends = {"selectionStart": len(spelling), "selectionEnd": len(spelling)}
        keyboard.send("Input.imeSetComposition", {"text": spelling, **ends})
    keyboard.send("Input.insertText", {"text": "备份"})
    expect(page.locator(".hits h2").first).to_contain_text("数据库备份")
    assert [url.partition("?")[2] for url in asked] == ["q=%E5%A4%87%E4%BB%BD"]


def test_facets_sorting_operators_and_more(visit):
    page = visit()
    hits = page.locator(".hits h2")
    page.get_by_role("link", name="More results").click()
    expect(hits).to_have_count(30)
    expect(hits.nth(10).locator("a")).to_be_focused()
    page.locator("#facets").get_by_role("link", name="Agent 5").click()
    page.get_by_role("link", name="Title", exact=True).click()
    expect(page).to_have_url(re.compile(r"\?kind=agent&sort=title$"))
    expect(hits).to_have_count(5)
    page.get_by_role("link", name="Remove the filter Kind: Agent").click()
    page.fill("#box", "tag:backup")
    expect(hits).to_have_text(["数据库备份"])
    expect(page.locator("#facets summary").first).to_contain_text("1 record")
    page.fill("#box", "tag:backup without:pg_dump")
    expect(hits).to_have_count(0)


def test_an_edit_appears_in_the_open_page_and_in_the_results(visit, site):
    results, page = visit("?q=quokka"), visit("page?id=wiki:ops/dns.md")
    file = site[0].folder / "wiki" / "ops" / "dns.md"
    file.write_bytes(file.read_bytes() + b"\nA quokka was here.\n")
    expect(page.locator("article")).to_contain_text("A quokka was here.")
    expect(results.locator(".hits")).to_contain_text("A quokka was here.")
    expect(visit("status").locator(".change").first).to_contain_text("wiki:ops/dns.md")


def test_translations_skills_and_parameters(visit):
    page = visit("page?id=wiki:guide/en/on-call.md")
    page.get_by_role("link", name="Side by side: 简体中文").click()
    english, chinese = page.locator(".prose[lang=en]"), page.locator(".prose[lang=zh-Hans]")
    expect(chinese).to_be_visible()
    assert (
        english.bounding_box()["x"] + english.bounding_box()["width"] < chinese.bounding_box()["x"]
    )
    page.goto("/page?id=create_issue")
    expect(page.get_by_role("row", name="title required string")).to_be_visible()
    page.goto("/?q=发票识别&kind=agent")
    page.locator(".hits a").first.click()
    expect(page.locator("tbody")).to_contain_text("发票识别")


def test_language_and_theme_are_remembered(visit):
    page = visit(locale="zh-CN", color_scheme="dark")
    expect(page.locator("h1")).to_have_text("最近更新")
    page.click("#theme")
    page.click("#language")
    expect(page.locator("h1")).to_have_text("Recently updated")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_hostile_text_runs_no_script_even_without_the_content_policy(visit):
    page = visit(bypass_csp=True)
    for address in ("?q=hostile", "status", "page?id=tools:h.json%23h", "page?id=wiki:hostile.md"):
        page.goto(f"/{address}")
        assert page.title() != "ran"
        unsafe = "main :is(script, iframe, style, form, [onerror], [onload], [onclick], [style])"
        assert page.locator(unsafe).count() == 0
    links = page.locator("article [href]").evaluate_all(
        "all => all.map(a => a.getAttribute('href'))"
    )
    assert links and all(link.startswith("/?") for link in links)
    assert page.locator("#box, .bar").count() == 2


def test_the_content_policy_stops_inline_script_and_a_pictures_script(visit):
    page = visit()
    page.evaluate(f"""document.body.append(
        Object.assign(document.createElement("script"), {{ textContent: "{RUN}" }}))""")
    assert page.title() != "ran"
    assert page.goto("/image?id=wiki:hostile.md&target=hostile.svg").ok
    assert page.locator("svg").get_attribute("id") is None


def test_a_remote_image_loads_only_when_asked_for(visit, site):
    asked = []

    class Elsewhere(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.headers["Referer"])
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(PICTURE.format("").encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
        site[0].write("wiki/remote.md", f"![far](http://127.0.0.1:{elsewhere.server_port}/a.svg)")
        page = visit("page?id=wiki:remote.md&images=1")
        expect(page.get_by_alt_text("far")).to_have_js_property("naturalWidth", 24)
        assert asked == []
        page.get_by_role("link", name="Load images").click()
        expect(page.get_by_alt_text("far")).to_have_js_property("naturalWidth", 9)
        elsewhere.shutdown()
    assert asked == [None]


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    return [(each["id"], each["nodes"][0]["html"]) for each in serious]


@pytest.mark.parametrize(
    "options",
    [{}, {"color_scheme": "dark", "locale": "zh-CN", "viewport": {"width": 360, "height": 740}}],
    ids=["desktop", "dark-chinese-phone"],
)
def test_each_view_is_accessible_and_fits_the_width(visit, options):
    page = visit(**options)
    for address in (
        "?q=备份&tag=backup",
        "page?id=Lighthouse&q=light",
        "page?id=create_issue",
        "status",
    ):
        page.goto(f"/{address}")
        assert serious_faults(page) == [], address
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address


def test_under_a_policy_the_page_asks_for_a_token_once(visit, kb):
    kb.set_policy(
        f'[caller.ana]\ntoken_sha256 = ["{hashed("t0ken")}"]\n[[rule]]\neffect = "allow"',
    )
    kb.write("wiki/a.md", "backup")
    with web_server(kb.folder, "--no-watch") as url:
        page = visit("?q=backup", base_url=url)
        assert serious_faults(page) == []
        for token in ("wrong", "t0ken"):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        page.locator(".hits a").click()
        expect(page.locator("article mark")).to_have_text("backup")
        assert "t0ken" not in page.evaluate("document.cookie + location + document.referrer")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
