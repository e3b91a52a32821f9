"""The page that shows one record, the images in it, and its PDF."""

import json
import re
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from starlette.responses import FileResponse

from ....schemas.parameters import Parameter, parameters_of
from ....schemas.replies import Links, Shown
from ..requests import catalog_of, revision_of
from .markdown import Heading, highlighted, render_markdown
from .sanitize import Sanitizer
from .templating import content_policy, language_of, message, page
from .urls import url

# In the link that loads remote images, so that no page's author can write such a link.
_CONSENT = secrets.token_urlsafe(9)
# An SVG file that is opened by itself is a document, which must run no script.
_IMAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"

router = APIRouter()


class Article(NamedTuple):
    """A record, ready to show. An agent's or a tool's `html` is its JSON."""

    record: Shown
    html: Markup
    # The words to mark, and the id of the element to open at.
    words: list[str]
    opens_at: str | None
    headings: Sequence[Heading] = ()
    remote_images: int = 0
    description: str = ""
    parameters: Sequence[Parameter] = ()
    # If it is a PDF: the page to open that at.
    pdf_page: int | None = None


@router.get("/page")
def record_page(
    request: Request, id: str, q: str = "", beside: str = "", images: str = ""
) -> Response:
    """Show a record with the matches of `q` marked, and the page `beside` next to it."""
    catalog, revision = catalog_of(request), revision_of(request)
    consented = images == _CONSENT
    record = catalog.show(id)
    links = catalog.links(record.id)
    articles = [_article(request, record, links, q, "s-", consented)]
    if beside:
        other = catalog.show(beside)
        its_links = catalog.links(other.id, neighbors=False)
        articles.append(_article(request, other, its_links, q, "t-", consented))
    response = page(
        request,
        "reading.html",
        revision=revision,
        articles=articles,
        links=links,
        q=q,
        with_images=url("/page", id=record.id, q=q, beside=beside, images=_CONSENT),
    )
    response.headers["Content-Security-Policy"] = content_policy(remote_images=consented)
    return response


@router.get("/image")
def image(request: Request, id: str, target: str) -> Response:
    """Give an image that the visible page `id` links to. No other file is ever served."""
    path = catalog_of(request).image(id, target)
    return FileResponse(path, headers={"Content-Security-Policy": _IMAGE_POLICY})


@router.get("/pdf")
def pdf(request: Request, id: str) -> Response:
    """Give the PDF that the visible page `id` was read from. No other document is ever served."""
    headers = {
        # The usual policy would block the browser's own viewer.
        "Content-Security-Policy": "frame-ancestors 'none'",
        "Content-Disposition": f"inline; filename*=UTF-8''{quote(re.split('[:/]', id)[-1])}",
    }
    return Response(catalog_of(request).pdf(id), media_type="application/pdf", headers=headers)


def _article(
    request: Request, record: Shown, links: Links, query: str, prefix: str, consented: bool
) -> Article:
    """Render a record. `prefix` keeps the ids of two articles on one page apart."""
    catalog = catalog_of(request)
    matched = catalog.matches(record.id, query) if query else None
    words, line = (matched.words, matched.line or 0) if matched else ([], 0)
    if record.kind != "page":
        definition = json.loads(record.text)
        if isinstance(definition.get("function"), dict):  # a tool as OpenAI's API writes it
            definition = definition["function"]
        return Article(
            record,
            Markup(highlighted(record.text, "json")),
            words,
            f"skill-{line}" if record.skills and line else None,
            description=definition.get("description") or "",
            parameters=parameters_of(record.input_schema or {}),
        )
    displayed = catalog.display(record.id)
    html, headings = render_markdown(displayed, record.title)
    broken = {link.target for link in links.broken}
    sanitizer = Sanitizer(record.id, links.targets, broken, prefix, consented)
    safe = sanitizer.clean(html, message(language_of(request), "task"))
    heading = next((h for h in reversed(headings) if h.line <= line), None)
    article = Article(
        record, safe, words, heading and prefix + heading.anchor, headings, sanitizer.remote_images
    )
    if not (starts := displayed.page_starts):
        return article
    number, is_pdf = bisect_right(starts, line), record.properties.get("format") == ["pdf"]
    if number and not (heading and heading.line >= starts[number - 1]):
        article = article._replace(opens_at=f"{prefix}page{number}")
    html = _with_page_labels(safe, record.id if is_pdf else None, language_of(request))
    return article._replace(html=html, pdf_page=(number or 1) if is_pdf else None)


def _with_page_labels(html: Markup, pdf_id: str | None, language: str) -> Markup:
    """Number the start of each slide, or of each PDF page, with a link that opens the PDF there."""

    def labelled(start: re.Match[str]) -> str:
        label = Markup.escape(message(language, "pdf_page" if pdf_id else "slide", n=int(start[2])))
        if pdf_id:
            address = f"{url('/pdf', id=pdf_id)}#page={start[2]}"
            label = Markup('<a href="{}">{}</a>').format(address, label)
        return f'<div class="page-start" id="{start[1]}">{label}</div>'

    return Markup(re.sub(r'<div id="([st]-page([0-9]{1,9}))"></div>', labelled, html))
