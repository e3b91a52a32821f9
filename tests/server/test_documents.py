"""A document's pages in hits, context, `show`, `read` and the web page, and who gets its PDF."""

import json

import anyio
import httpx2
import pytest
from document_files import pdf, pptx
from mulu.schemas.errors import UsageError
from server.serving import call, hashed, http_server, over_http
from support import Kb

POLICY = f"""
[caller.ana]
token_sha256 = ["{hashed("ana-token")}"]
[[rule]]
effect = "allow"
paths = ["open/**"]
"""
PLAN = pdf("The boats are moored.", "", "The nets are dried.", "The nets are mended.")
FILES = {
    "open/plan.pdf": PLAN,
    "open/swapped.pdf": pdf("The sails are furled."),
    "open/talk.pptx": pptx("Welcome", "Ropes are coiled"),
    "open/saved.html": "<p>Oars are stowed</p><script>alert(1)</script>",
    "open/note.md": "---\nformat: pdf\n---\nAnchors are dropped.",
    "secret/pay.pdf": pdf("The wages are paid."),
}
ANA = {"caller": "ana"}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("documents"))
    kb.set_policy(POLICY)
    kb.index(FILES)
    return kb


@pytest.fixture(scope="module")
def ana(kb):
    headers = {"Authorization": "Bearer ana-token"}
    with (
        http_server(kb.folder, "--no-watch", "--workers", "1") as url,
        httpx2.Client(base_url=url.removesuffix("mcp"), headers=headers, trust_env=False) as client,
    ):
        client.timeout = 60
        yield client


def test_a_hit_has_its_page_or_slide(kb):
    queries = ("boats", "dried", "ropes", "oars", "anchors")
    pages = [kb.catalog.search(query, **ANA).hits[0].page for query in queries]
    assert pages == [1, 3, 2, None, None]


def test_each_passage_of_a_context_has_one_page(kb):
    text = kb.catalog.context("nets", 500, **ANA).text
    (line,) = [line for line in text.split("\n") if "plan.pdf" in line]
    sections = json.loads(line.rstrip(","))["sections"]
    by_page = {section["page"]: section["text"] for section in sections}
    assert "dried" in by_page[3] and "mended" in by_page[4] and "mended" not in by_page[3]


def test_show_gives_one_page(kb):
    shown = [kb.catalog.show("plan.pdf", page=number, **ANA) for number in (2, 3, 4)]
    assert [(each.page, each.total_pages, each.text.lstrip("# ")) for each in shown] == [
        (2, 4, ""),
        (3, 4, "The nets are dried."),
        (4, 4, "The nets are mended."),
    ]
    assert (
        kb.json("show", "talk.pptx", "--page", 2, "--caller", "ana")["text"] == "Ropes are coiled"
    )
    for name, options, message in [
        ("plan.pdf", {"page": 5}, "from 1 to 4"),
        ("plan.pdf", {"page": 0}, "from 1 to 4"),
        ("plan.pdf", {"page": 1, "lines": "1:2"}, "without a section or lines"),
        ("note.md", {"page": 1}, "no pages or slides"),
    ]:
        with pytest.raises(UsageError, match=message):
            kb.catalog.show(name, **options, **ANA)


def test_read_and_the_api_give_one_page(ana):
    async def read():
        async with over_http(f"{ana.base_url}mcp", "ana-token") as client:
            return await call(client, "read", id="wiki:open/plan.pdf", page=3)

    for reply in (anyio.run(read)["record"][0], ana.get("/api/show?id=plan.pdf&page=3").json()):
        assert reply["text"].lstrip("# ") == "The nets are dried."


def test_the_web_page_shows_the_text_and_opens_the_pdf_at_the_match(ana):
    link = '"/pdf?id=wiki:open/plan.pdf#page=3">Open the PDF at page 3'
    assert link in ana.get("/results?q=dried").text
    page = ana.get("/page?id=wiki:open/plan.pdf&q=dried").text
    assert link in page and "The boats are moored." in page and '#page=4">Page 4' in page
    assert "Slide 2" in ana.get("/page?id=wiki:open/talk.pptx").text
    saved = ana.get("/page?id=wiki:open/saved.html").text
    assert "Oars are stowed" in saved and "alert(1)" not in saved and "/pdf" not in saved


def test_only_the_indexed_pdf_of_a_visible_page_is_served(kb, ana):
    reply = ana.get("/pdf?id=wiki:open/plan.pdf")
    assert (reply.content, reply.headers["content-type"]) == (PLAN, "application/pdf")
    assert ana.get("/pdf?id=wiki:open/plan.pdf", headers={"Authorization": ""}).status_code == 401
    names = ("secret/pay.pdf", "secret/none.pdf", "open/saved.html", "open/note.md")
    refusals = [ana.get(f"/pdf?id=wiki:{name}") for name in names]
    assert {(each.status_code, each.text) for each in refusals} == {(404, refusals[0].text)}
    (swapped := kb.folder / "wiki/open/swapped.pdf").unlink()
    swapped.symlink_to("../secret/pay.pdf")
    assert ana.get("/pdf?id=wiki:open/swapped.pdf").status_code == 404
