"""In a real Chromium, the screen shows only what the present caller may see."""

import re

import pytest
from playwright.sync_api import expect
from server.browser import CHROMIUM, chromium, sign_in
from server.serving import hashed, owner_token, web_server
from support import Kb

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH")
expect.set_options(timeout=30_000)

POLICY = f"""
[caller.boss]
token_sha256 = ["{hashed("boss-token")}"]
[caller.ana]
token_sha256 = ["{hashed("ana-token")}"]
[[rule]]
effect = "allow"
[[rule]]
effect = "deny"
callers = ["ana"]
paths = ["hr/**"]
"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
SALARY, TEAM = "/page?id=wiki:hr/salary.md", "/page?id=wiki:team.md"
NO_PAGE = "There is no such page"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("rights"))
    kb.set_policy(POLICY)
    kb.write("wiki/hr/salary.md", "# Salary\n\nzebra 90000")
    kb.write("wiki/team.md", "# Team\n\nquokka ![plan](plan.svg)\n\n## Rota\n\nMonday")
    kb.write("wiki/plan.svg", PICTURE)
    with web_server(kb.folder, "--no-watch") as url, chromium() as browser:
        yield kb, url, browser


@pytest.fixture
def kb(served):
    """The served folder. Its settings are put back afterwards."""
    kb = served[0]
    config = (kb.folder / "mulu.toml").read_text()
    yield kb
    kb.write("mulu.toml", config)
    kb.write("policy.toml", POLICY)


@pytest.fixture
def tab(served):
    """Opens an address in a new tab of one profile. No script of the site's own may fail."""
    faults = []
    with served[2].new_context(base_url=served[1], locale="en-US") as profile:

        def tab(address, token=None):
            page = profile.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(address)
            if token:
                sign_in(page, token)
            return page

        yield tab
    assert faults == []


def deny(kb, path):
    kb.write("policy.toml", f'{POLICY}[[rule]]\neffect = "deny"\npaths = ["{path}"]')


def test_back_does_not_show_the_last_users_page(tab):
    page = tab(SALARY, "boss-token")
    expect(page.locator("article")).to_contain_text("90000")
    page.click(".brand")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "ana-token")
    for _ in range(5):
        page.wait_for_load_state()
        page.go_back()
        assert "90000" not in page.content()
        if page.url.endswith(SALARY):
            break
    expect(page.locator("h1")).to_have_text(NO_PAGE)


def test_a_sign_out_or_another_users_sign_in_clears_the_other_tabs(tab):
    first, results = tab(SALARY, "boss-token"), tab("/?q=zebra")
    expect(results.locator(".hits")).to_contain_text("90000")
    origin = {"Origin": first.evaluate("location.origin")}
    first.request.post("/sign-in", form={"token": "ana-token"}, headers=origin)
    expect(first.locator("h1")).to_have_text(NO_PAGE)
    expect(results.locator(".nothing")).to_be_visible()
    results.get_by_role("button", name="Sign out").click()
    expect(first.get_by_label("Token")).to_be_visible()


def test_a_revoked_token_clears_the_screen(tab, kb):
    page = tab(TEAM, "ana-token")
    kb.write("policy.toml", POLICY.replace(hashed("ana-token"), hashed("new-token")))
    expect(page.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("way", ["deny", "exclude"])
def test_a_page_that_the_owner_hides_leaves_the_screen(tab, kb, way):
    page, results = tab(TEAM, "ana-token"), tab("/")
    results.fill("#box", "quokka")
    expect(results.locator(".hits mark")).to_have_text("quokka")
    if way == "deny":
        deny(kb, "team.md")
    else:
        config = (kb.folder / "mulu.toml").read_text()
        kb.write(
            "mulu.toml", config.replace('path = "wiki"', 'path = "wiki"\nexclude = ["team.md"]')
        )
    expect(page.locator("h1")).to_have_text(NO_PAGE)
    expect(results.locator(".nothing")).to_be_visible()
    assert "Team" not in page.title()


def test_a_page_that_is_moved_into_a_denied_folder_leaves_the_screen(tab, kb):
    page, file = tab(TEAM, "ana-token"), kb.folder / "wiki" / "team.md"
    moved = file.rename(file.parent / "hr" / file.name)
    try:
        expect(page.locator("h1")).to_have_text(NO_PAGE)
    finally:
        moved.rename(file)


def test_a_denied_image_leaves_the_screen(tab, kb):
    image = tab(TEAM, "ana-token").get_by_alt_text("plan")
    expect(image).to_have_js_property("naturalWidth", 9)
    deny(kb, "plan.svg")
    expect(image).to_have_js_property("naturalWidth", 0)


def test_a_broken_policy_clears_the_screen_until_it_is_put_right(tab, kb):
    page = tab("/?q=quokka", "ana-token")
    kb.write("policy.toml", "[[rule")
    for each in (page, late := tab(TEAM)):
        expect(each.locator("main")).to_contain_text("policy has a fault")
    kb.write("policy.toml", POLICY)
    expect(page.locator(".hits")).to_contain_text("quokka")
    expect(late.locator("article")).to_contain_text("quokka")


def test_a_view_that_has_not_changed_is_left_alone(tab):
    page = tab("/", "ana-token")
    with page.expect_response(re.compile(r"/\?q=quokka")):
        page.fill("#box", "quokka")
    page.evaluate("document.querySelector('main').isTheSame = true")
    for _ in range(2):
        with page.expect_response(re.compile(r"/\?q=quokka")):
            pass
    expect(page.locator("main")).to_have_js_property("isTheSame", True)


def test_health_shows_a_run_that_changed_nothing_and_keeps_its_table_open(tab, kb):
    page = tab("/status", "boss-token")
    page.get_by_text("As a table").click()
    rows = page.locator("details tbody tr:visible")
    before = rows.count()
    kb.catalog.sync()
    expect(rows).to_have_count(before + 1)


def test_signing_in_keeps_the_section_and_holds_for_a_link_from_another_site(tab):
    page = tab(f"{TEAM}#s-rota", "ana-token")
    address = page.url
    assert address.endswith("team.md#s-rota")
    page.goto("about:blank")
    page.goto(f"data:text/html,<a href='{address.partition('#')[0]}'>wiki</a>")
    page.click("a")
    expect(page.locator("article")).to_contain_text("quokka")


def test_with_no_policy_the_form_says_where_the_token_is(tab, tmp_path):
    (own := Kb(tmp_path)).write("wiki/a.md", "apple")
    with web_server(own.folder, "--no-watch") as url:
        page = tab(f"{url}?q=apple")
        expect(page.locator("main")).to_contain_text(".mulu/token")
        sign_in(page, owner_token(own.folder))
        expect(page.locator(".hits mark")).to_have_text("apple")
