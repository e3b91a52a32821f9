"""The page that shows one record, the images in it, and its PDF."""

import re
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from starlette.responses import FileResponse

from ....schemas.replies import Links, Matched, PageRef, Shown
from ...formats.properties import DESCRIPTION_KEYS
from ..requests import catalog_of, revision_of
from .anchors import Heading
from .definitions import Definition, definition_of
from .markdown import render_markdown, render_properties
from .sanitize import Sanitizer
from .templating import content_policy, language_of, message, page
from .urls import url

# In the link that loads remote images, so that no page's author can write such a link.
_CONSENT = secrets.token_urlsafe(9)
# An SVG file that is opened by itself is a document, which must run no script.
_IMAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"

router = APIRouter()


class Article(NamedTuple):
    """A record, ready to show."""

    record: Shown
    # The words to mark.
    words: list[str]
    # The line to open at, and the first and last line of its passage. A skill counts as a line.
    passage: tuple[int, int, int] | None
    definition: Definition | None = None
    html: Markup = Markup()
    headings: Sequence[Heading] = ()
    # From the front matter. A hit's snippet may be its description.
    description: Markup = Markup()
    properties: Sequence[tuple[str, Markup]] = ()
    remote_images: int = 0
    # If it is a PDF: the page to open that at.
    pdf_page: int | None = None


class _HitPlace(NamedTuple):
    """Where a hit was found, as `urls.hit_url` writes it."""

    line: str = ""
    lines: str = ""
    skill: str = ""
    digest: str = ""


@router.get("/page")
def record_page(
    request: Request, id: str, q: str = "", beside: str = "", images: str = "", link_to: str = ""
) -> Response:
    """Show a record with the matches of `q` marked, and the page `beside` next to it.

    It opens at the hit that the address names, at the best match, or at its link to `link_to`.
    """
    catalog, revision = catalog_of(request), revision_of(request)
    consented = images == _CONSENT
    place = _HitPlace(*(request.query_params.get(name, "") for name in _HitPlace._fields))
    record = catalog.show(id)
    links = catalog.links(record.id)
    articles = [_article(request, record, links, q, place, "s-", consented)]
    if beside:
        other = catalog.show(beside)
        its_links = catalog.links(other.id, neighbors=False)
        articles.append(_article(request, other, its_links, q, _HitPlace(), "t-", consented))
    here = {"id": record.id, "q": q, **place._asdict()}
    response = page(
        request,
        "reading.html",
        revision=revision,
        articles=articles,
        links=links,
        q=q,
        here=here,
        link_to=link_to,
        translations=_translations(record, links),
        with_images=url("/page", **here, beside=beside, images=_CONSENT),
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


def _translations(record: Shown, links: Links) -> list[PageRef]:
    """Choose for each other language the page whose path is most like this one's."""
    folders = set(re.split("[:/]", record.id))
    likest_last = sorted(links.translations, key=lambda t: len(folders & {*re.split("[:/]", t.id)}))
    by_language = {other.lang: other for other in likest_last if other.lang != record.lang}
    return [by_language[language] for language in sorted(by_language)]


def _passage(record: Shown, place: _HitPlace, best: Matched) -> tuple[int, int, int] | None:
    """Return the hit's own passage or, if there is none or the record has changed, the best one."""
    for key, wanted in (("id", place.skill), ("name", best.section)):
        for number, skill in enumerate(record.skills or (), 1):
            if wanted and skill[key] == wanted:
                return number, number, number
    stated = re.fullmatch(r"(\d{1,9}) (\d{1,9})-(\d{1,9})", f"{place.line} {place.lines}")
    if stated and record.kind == "page" and record.digest.startswith(place.digest):
        return int(stated[1]), int(stated[2]), int(stated[3])
    return (best.line, best.line, best.line) if best.line else None


def _article(
    request: Request,
    record: Shown,
    links: Links,
    query: str,
    place: _HitPlace,
    prefix: str,
    consented: bool,
) -> Article:
    """Render a record. `prefix` keeps the ids of two articles on one page apart."""
    catalog, language = catalog_of(request), language_of(request)
    matched = catalog.matches(record.id, query) if query else Matched([], None, None)
    passage = _passage(record, place, matched)
    if record.kind != "page":
        return Article(record, matched.words, passage, definition_of(record))
    displayed = catalog.display(record.id)
    html, headings = render_markdown(displayed, record.title)
    broken = {link.target for link in links.broken}
    sanitizer = Sanitizer(record.id, links.targets, broken, prefix, consented)
    safe, pdf_page = sanitizer.clean(html, message(language, "task")), None
    properties = {key: sanitizer.clean(html, "") for key, html in render_properties(record).items()}
    description = Markup(" ").join(properties.pop(k) for k in DESCRIPTION_KEYS if k in properties)
    if displayed.page_starts:
        if record.properties.get("format") == ["pdf"]:
            pdf_page = bisect_right(displayed.page_starts, passage[0] if passage else 0) or 1
        safe = _with_page_labels(safe, record.id if pdf_page else None, language)
    return Article(
        record,
        matched.words,
        passage,
        html=safe,
        headings=headings,
        description=description,
        properties=list(properties.items()),
        remote_images=sanitizer.remote_images,
        pdf_page=pdf_page,
    )


def _with_page_labels(html: Markup, pdf_id: str | None, language: str) -> Markup:
    """Number the start of each slide, or of each PDF page, with a link that opens the PDF there."""

    def labelled(start: re.Match[str]) -> str:
        label = Markup.escape(message(language, "pdf_page" if pdf_id else "slide", n=int(start[2])))
        if pdf_id:
            address = f"{url('/pdf', id=pdf_id)}#page={start[2]}"
            label = Markup('<a href="{}">{}</a>').format(address, label)
        return f'<div class="page-start" id="{start[1]}">{label}</div>'

    return Markup(re.sub(r'<div id="([st]-page([0-9]{1,9}))"></div>', labelled, html))
