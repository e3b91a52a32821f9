"""A record as one engine document. Pure data, so that worker processes can prepare it."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from ...analyzers.analyzer import Analyzer, Terms
from ...analyzers.folding import HAN_RUN, name_key
from ...analyzers.lexicon.glossary import term_key
from ...analyzers.patterns import lazy_regex
from ...analyzers.signals import capped_signals, property_key
from ...schemas import fields
from ...schemas.fields import SEPARATOR
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import (
    PageDetail,
    Record,
    copy_key,
    digest_of,
    file_key,
    record_id,
)
from ..files.globs import folders_above
from ..files.languages import without_language
from ..files.steps import Steps
from ..formats.addresses import link_addresses, page_addresses, path_parts
from .record_terms import RankingFields, code_parts, pack_terms
from .stored_record import pack_record

_SERVER_PREFIX = lazy_regex(r".*(?:[/.:]|__)(?=.)", re.DOTALL)
# The `2.1` or `三、` before a heading.
_NUMBERING = lazy_regex(
    r"^(?:\d{1,2}(?:\.\d{1,2})*(?:[.、)） ]|(?=[^\x00-\x7f]))|[一二三四五六七八九十]+、)"
)
_IN_A_URL = r"""[^\s"'<>\[\]\\`|{}()，。、；：！？（）“”「」]"""
_URL = lazy_regex(
    rf"://(?:[\w.:%-]++@)?+(?:www\.)?+({_IN_A_URL}{{1,500}}+"
    rf"(?:\({_IN_A_URL}{{0,99}}+\){_IN_A_URL}{{0,99}}+){{0,3}}+)"
)
_ARXIV_ID = lazy_regex(
    r"(?:arxiv\S*?|xiv\.org/\w++|/papers?)[/.:=](\d{4}\.\d{4,5}|[a-z.-]++/\d{7})(?!\d)"
)
_DOI = lazy_regex(r"[/=](10\.\d{4,9}(?:/|%2f)\S++)")
_MAX_LINK_TEXT_CHARS = 80
# A page of a line or two is its own summary, as a tool's description is.
_BRIEF_PAGE_TERMS = 60


class Document(NamedTuple):
    """The values of a record's fields by their names, the packed record, and its packed terms."""

    texts: dict[str, list[str]]
    numbers: dict[str, int]
    record: bytes
    analysis: bytes


def key_of(digest: str) -> int:
    """Return the start of a hash, as a number that an engine can store."""
    return int(digest[:15], 16)


def names_of(record: Record) -> list[str]:
    """List what a record answers to: title and aliases, and a page's top heading and file name."""
    names = [record.title, *record.aliases]
    if record.kind == "tool":
        names.append(_SERVER_PREFIX.sub("", record.title, count=1))
    elif record.kind == "page":
        names += [section.name for section in record.sections if section.level == 1][:1]
        names += path_parts(record.path)[-1:]
    return list(dict.fromkeys(names))


def url_keys(text: str) -> list[str]:
    """List a text's URLs in lower case without scheme or `www.`, then `arxiv:` and `doi:` ids."""
    if not (urls := " ".join(_URL.findall(text)).lower()):
        return []
    keys = urls.split()
    if "xiv" in urls or "/paper" in urls:
        keys += [f"arxiv:{id}" for id in _ARXIV_ID.findall(urls)]
    if "/10." in urls or "=10." in urls:
        keys += [f"doi:{id.replace('%2f', '/')}" for id in _DOI.findall(urls)]
    return list(dict.fromkeys(keys))


_recent_url_keys = lru_cache(maxsize=4)(url_keys)  # copies are read one after another


@lru_cache(maxsize=4)
def _characters(han: str) -> tuple[set[str], str]:
    """Return a text's distinct characters: as a set, and each followed by a space."""
    distinct = set(han)
    return distinct, " ".join(distinct) + " "


def document_steps(
    record: Record, analyzer: Analyzer, max_signals: int, body: Terms | None = None
) -> Steps[Document]:
    """Make all that an engine keeps of a record. `body` is its body's terms, if they are known."""
    body = body or analyzer.recent_terms(record.body)
    yield
    name = analyzer.recent_terms(" \n".join([record.title, *record.aliases]))
    summary = analyzer.recent_terms(record.summary)
    yield
    tokens = name.signal_tokens, summary.signal_tokens, body.signal_tokens
    signals, is_capped = capped_signals(tokens, max_signals)
    yield
    names, page = names_of(record), record.detail if isinstance(record.detail, PageDetail) else None
    exact = list(filter(None, dict.fromkeys(map(name_key, names))))
    translation_key = f"{record.source}:{without_language(record.path)}" if page else ""
    addresses = [f"{record.source}:{a}" for a in page_addresses(record.path)] if page else []
    yield
    headings = [section.name for section in record.sections if section.name not in names]
    folders = path_parts(record.path)[:-1] if page else ()
    named = list(map(analyzer.names, (tuple(names), _without_numbering(tuple(headings)), folders)))
    yield
    ranking = RankingFields(
        *(record.id, record.kind, record.lang, record.digest, record.path, translation_key),
        navigation="yes" if page and page.navigation else "",
        exact="\n".join(exact),
        addresses="\n".join(addresses),
    )
    codes = code_parts(name, summary, body)
    terms = pack_terms(ranking, named, codes, signals + record.signals)
    yield
    packed = pack_record(record)
    yield
    is_brief = bool(page) and codes.length < _BRIEF_PAGE_TERMS
    texts = _words(name, summary, body, is_brief) | {fields.SIGNALS.name: [" ".join(signals)]}
    if codes.han:
        texts[fields.GRAMS.name] = [_grams(name, summary, body)]
    yield
    texts |= _keys(record, exact)
    yield
    if page:
        texts[fields.COLLAPSE.name] = [translation_key, copy_key(record.source, record.digest)]
        texts[fields.ADDRESS.name] = addresses
        texts |= _page_values(record, page)
    else:
        texts[fields.VERSION.name] = [f"{record.id}{SEPARATOR}{record.digest}"]
    yield
    numbers = {
        fields.ID_KEY.name: key_of(digest_of(record.id)),
        fields.DIGEST_KEY.name: key_of(record.digest),
        fields.LENGTH.name: codes.length,
        fields.CAPPED.name: int(is_capped),
        fields.HAS_HAN.name: int(bool(codes.han)),
        fields.UPDATED.name: _seconds(record.updated),
    }
    return Document(texts, numbers, packed, terms)


def _words(name: Terms, summary: Terms, body: Terms, is_brief: bool) -> dict[str, list[str]]:
    """Return the values of the fields that hold the terms of a record's text."""
    in_order = name.in_order, summary.in_order, body.in_order
    return {
        fields.WORDS.name: ["".join([*in_order, name.extras, summary.extras, body.extras])],
        fields.NAME.name: [name.words],
        fields.SUMMARY.name: [summary.words + body.words * is_brief],
    }


def _grams(name: Terms, summary: Terms, body: Terms) -> str:
    """Return a record's Han bigrams in order, and then its distinct Han characters."""
    in_body, spaced = _characters(body.han)
    others = " ".join(set(name.han + summary.han) - in_body)
    return "".join([name.bigrams, summary.bigrams, body.bigrams, spaced, others])


def _keys(record: Record, exact: list[str]) -> dict[str, list[str]]:
    """Return the values of the fields that hold whole keys, for any kind of record."""
    texts = {
        fields.STRUCTURED.name: record.signals,
        fields.EXACT.name: exact,
        fields.HAN_NAME.name: list(filter(HAN_RUN.search, exact)),
        fields.ID.name: [record.id],
        fields.SOURCE.name: [record.source],
        fields.KIND.name: [record.kind],
        fields.LANG.name: [record.lang],
        fields.PATH.name: [record.path],
        fields.FOLDER.name: folders_above(record.path),
        fields.FILE.name: [file_key(record.source, record.file)],
        fields.GROUP.name: [f"{record.source} {record.kind} {record.lang}"],
    }
    if urls := _recent_url_keys(record.text):
        texts[fields.URL.name] = urls
    if target := record.target:
        texts[fields.TARGET_PATH.name] = [target]
        _, mark, inner_name = record.id.partition("#")
        texts[fields.TARGET_ID.name] = [record_id(record.source, target) + mark + inner_name]
    return texts


@lru_cache(maxsize=4)
def _without_numbering(headings: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([_NUMBERING.sub("", heading) for heading in headings])


def _page_values(record: Record, page: PageDetail) -> dict[str, list[str]]:
    """Return the terms for a page's properties, its links and the translations that it teaches."""
    values = {}
    if record.properties or page.block_ids:
        pairs = [*record.properties.items(), ("id", page.block_ids)]
        values[fields.PROPERTY.name] = [property_key(k, v) for k, vs in pairs for v in vs]
    if record.links:
        links = {(link.text, a) for link in record.links for a in link_addresses(record.path, link)}
        values[fields.LINKS_TO.name] = list({address.rpartition("/")[2] for _, address in links})
        values[fields.LINK_TEXT.name] = list(
            {
                f"{key}{SEPARATOR}{record.source}:{address}"
                for text, address in links
                if len(text) <= _MAX_LINK_TEXT_CHARS and (key := name_key(text))
            }
        )
    if page.learned:
        values[fields.LEARNED.name] = [
            f"{term_key(term)}{SEPARATOR}{other}{SEPARATOR}{origin}"
            for chinese, english, origin in page.learned
            for term, other in ((chinese, english), (english, chinese))
        ]
        if page.original_page:
            values[fields.ORIGINAL_PATH.name] = [page.original_page]
            values[fields.ORIGINAL_ID.name] = [record_id(record.source, page.original_page)]
    return values


@lru_cache(maxsize=256)
def _seconds(updated: str | None) -> int:
    if not updated:
        return 0
    time = datetime.fromisoformat(updated)
    return max(int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()), 1)
