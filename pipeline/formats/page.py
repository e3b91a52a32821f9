"""The Markdown that a file of any format gave, to the record of a page."""

import posixpath
import re
from functools import lru_cache

from ...analyzers.language import detect_language
from ...analyzers.patterns import lazy_regex
from ...analyzers.signals import structured_signal
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import Link, PageDetail, Record, digest_of, record_id
from ..files.languages import without_language
from ..files.steps import Steps, at_once
from .dates import date_in_path, page_date
from .markdown.apps import dataview, dendron, jekyll, logseq, notion
from .markdown.apps.notion import NOTION_ID
from .markdown.dialects import EDITOR_FIELD
from .markdown.front_matter import Keys, split_front_matter, texts
from .markdown.links import links_in, with_sources
from .markdown.parser import NO_DIALECT, Parsed, markdown_steps
from .properties import Properties, read_properties, with_ancestors
from .table import Extracted, Warn
from .titles import page_title
from .urls import hosts_in, strip_urls

_BYLINE = lazy_regex(
    r"^(?:分类|分類)[：:] *(.{1,200}?) *(?:[·•|] *更新[：:] *(.{1,40}?))? *$", re.M
)
_BYLINE_WITHIN_CHARS = 1_000
_TAG_LINKS = {"logseq": logseq.tag_links, "dendron": dendron.tag_links}
_FIELD_MARK = lazy_regex(":: ")  # quicker than `in`
# `PageDetail.written_date` is the first of these, as written.
_WRITTEN_DATE_KEYS = ("updated", "last_updated", "lastmod", "date", "created")
_LOG_NAME = lazy_regex(r"log(-\d{4})?")
_INDEX_NAMES = ("index", "_index", "readme", "summary", "_sidebar", "toc", "home", "目录", "索引")
_MAX_TITLE_CHARS = 300
# A page under this size gains more from steps than its copies would from sharing a parse.
_SMALL_PAGE_CHARS = 1_500
_digest = lru_cache(maxsize=4)(digest_of)


class _ParsedPage(NamedTuple):
    """What a page holds, apart from its path. Copies share it, so it must not be changed."""

    keys: Keys
    # With the front matter left blank.
    markdown: str
    parsed: Parsed
    front: Properties
    warnings: list[str]
    app: str


def page_record(source: str, path: str, extracted: Extracted, warn: Warn, app: str = "") -> Record:
    """The record of one page. With an empty `path`, its title is one that the file gives.

    `app` is the app that the page's folder shows.
    """
    return at_once(page_steps(source, path, extracted, warn, app))


def page_steps(source: str, path: str, extracted: Extracted, warn: Warn, app: str) -> Steps[Record]:
    """Do as `page_record` does, in steps."""
    text, app = extracted.markdown, NO_DIALECT if extracted.is_document else app
    is_small = len(text) < _SMALL_PAGE_CHARS
    page = (yield from _parse(text, app)) if is_small else _parse_once_for_copies(text, app)
    yield
    return (yield from _record(source, path, extracted, page, warn))


def _record(
    source: str, path: str, extracted: Extracted, page: _ParsedPage, warn: Warn
) -> Steps[Record]:
    text, (keys, markdown, parsed, front, warnings, app) = extracted.markdown, page
    for warning in warnings:
        warn(warning)
    if extracted.properties:
        keys = {**extracted.properties, **keys}
        front = read_properties(keys)
    stem = posixpath.splitext(without_language(path))[0]
    inline = read_properties({} if app == NO_DIALECT else _inline_keys(stem, markdown, parsed))
    properties = inline.values | front.values

    title, categories = front.title, front.categories + inline.categories
    written_dates = texts(keys, *_WRITTEN_DATE_KEYS) if keys else []
    if byline := "分" in text and _BYLINE.search(parsed.body, 0, _BYLINE_WITHIN_CHARS):
        categories += [byline[1], *filter(None, map(str.strip, byline[1].split("/")))]
        written_dates += [byline[2]] if byline[2] else []
        # Above a byline the first line is the title, and any heading is that of a section.
        first_line = " ".join(parsed.body.lstrip().partition("\n")[0].split())
        title = title or ("" if _BYLINE.match(first_line) else first_line)
    title = (title or page_title(stem, markdown, parsed))[:_MAX_TITLE_CHARS]

    yield
    tags = list(dict.fromkeys(front.tags + inline.tags + parsed.hashtags))
    signals = [structured_signal("tag", name) for tag in tags for name in with_ancestors(tag)]
    signals += [structured_signal("category", category) for category in categories]
    links, hosts = _front_matter_links(text, markdown) if keys else ([], [])
    if "sources" in keys:
        links = with_sources(links, texts(keys, "sources"), text)
    if app in _TAG_LINKS:
        links += _TAG_LINKS[app](tags, text)
    if app != NO_DIALECT and "notion." in " ".join(parsed.extra_search_text + hosts):
        links += notion.page_links(text)
    headings = [section.name for section in parsed.sections if section.name != title]
    summary = [strip_urls(front.description), *front.tags, *front.searchable, *headings]
    without_id = NOTION_ID.sub("", stem)
    summary += [*dict.fromkeys(hosts + parsed.extra_search_text), without_id]

    yield
    file_name = stem.rpartition("/")[2]
    written_title = "" if title == file_name and not (front.title or parsed.sections) else title
    lang = detect_language(f"{written_title} {front.description} {parsed.prose}")
    yield
    detail = PageDetail(
        description=front.description,
        tags=tags,
        written_date=written_dates[0] if written_dates else None,
        navigation=_is_navigation(file_name.lower(), parsed),
        page_starts=extracted.page_starts,
        file_properties=extracted.properties,
        learned=[],
        app=app,
        block_ids=parsed.block_ids,
    )
    return Record(
        id=record_id(source, path),
        kind="page",
        source=source,
        path=path,
        title=title,
        aliases=front.aliases + [label for label in front.labels if label != title],
        summary=" \n".join(summary),
        body=parsed.body,
        text=text,
        lang=lang if lang != "und" else detect_language(parsed.body),
        sections=parsed.sections,
        signals=list(dict.fromkeys(signals)),
        detail=detail,
        digest=_digest("page", title, text),
        links=links + parsed.links,
        updated=page_date(properties, parsed.prose) or date_in_path(without_id),
        properties=properties,
        passages=parsed.passages,
        display_lines=parsed.display_lines,
    )


def extracted_from(page: Record) -> Extracted:
    """Return what a stored page's file gave, so that it can be read again without the file."""
    assert isinstance(page.detail, PageDetail)
    return Extracted(page.text, page.detail.page_starts, page.detail.file_properties)


def _parse(text: str, app: str) -> Steps[_ParsedPage]:
    warnings: list[str] = []
    keys, markdown = ({}, text) if app == NO_DIALECT else split_front_matter(text, warnings.append)
    app = "dendron" if dendron.wrote(keys) else app
    keys = jekyll.with_lists(keys) if app == "jekyll" else keys
    yield
    parsed = yield from markdown_steps(markdown, app)
    return _ParsedPage(keys, markdown, parsed, read_properties(keys), warnings, app)


@lru_cache(maxsize=4)  # copies in version folders are read one after another
def _parse_once_for_copies(text: str, app: str) -> _ParsedPage:
    return at_once(_parse(text, app))


def _inline_keys(stem: str, markdown: str, parsed: Parsed) -> Keys:
    """Properties within the text: `key:: value` lines, and those under a Notion page's title."""
    pairs: list[tuple[str, str]] = []
    if _FIELD_MARK.search(markdown):
        for number, line in enumerate(markdown.split("\n"), 1):
            if ":: " in line and not EDITOR_FIELD.search(line):
                passage = parsed.passages.at(number)
                pairs += [] if passage and passage.kind == "code" else dataview.fields_in(line)
    if " " in stem and NOTION_ID.search(stem):
        pairs += notion.properties(markdown)
    values: dict[str, list[str]] = {}
    for key, value in pairs:
        values.setdefault(key.strip().lower(), []).append(value)
    return {key: found if len(found) > 1 else found[0] for key, found in values.items()}


def _front_matter_links(text: str, markdown: str) -> tuple[list[Link], list[str]]:
    """The links and the hosts in the lines that `markdown` has blank at its start."""
    block = text[: len(text) - len(markdown.lstrip("\n"))]
    return links_in(block, 1), hosts_in(block)


def _is_navigation(file_name: str, parsed: Parsed) -> bool:
    """Whether it is a list of links or an llm-wiki's log. Names cannot tell: a post is index.md."""
    links = parsed.link_count
    if _LOG_NAME.fullmatch(file_name):
        dated = any(re.match(r"\W*\d{4}-\d\d", section.name) for section in parsed.sections)
        if dated or links or re.search(r"\d{4}-\d\d-\d\d", parsed.prose):
            return True
    is_index = file_name in _INDEX_NAMES
    if not links or not (is_index or (links >= 10 and len(parsed.prose) < links * 120)):
        return False
    lines = sum(1 for line in parsed.body.split("\n") if line.strip()) - len(parsed.sections)
    return links * 2 >= lines if is_index else links >= lines * 0.8
