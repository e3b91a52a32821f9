"""`front-matter`, `unknown-tag` and `contested`."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache

from ..files.wording import Wording
from ..formats.properties import read_properties, with_ancestors
from .llm_wiki import LlmWiki
from .rule import Complaint, Fault
from .schema import allowed_tags, template_keys
from .wiki import Wiki, WikiPage

_INVALID = Complaint(
    Wording("The front matter is not valid here.", "此处的 front matter 无效。"),
    Wording("Correct it. A value with `: ` needs quotes.", "请改正。含有 `: ` 的值需要加引号。"),
)
_UNCLOSED = Complaint(
    Wording("The front matter has no closing line.", "front matter 缺少结束行。"),
    Wording("End it with a line like its first.", "请在末尾加上与首行相同的分隔线。"),
)
_TOO_LARGE = Complaint(
    Wording("The front matter is too long or too deep.", "front matter 过长或嵌套过深。"),
    Wording("Move its data into the page or another file.", "请把其中的数据移到正文或其他文件。"),
)
_LACKS_KEYS = Complaint(
    Wording("The front matter lacks {target}.", "front matter 缺少 {target}。"),
    Wording("Add that, as the wiki's other pages have it.", "请参照其他页面补上。"),
)
_UNKNOWN_TAG = Wording(
    "The tag `{target}` is not in SCHEMA.md.", "标签 `{target}` 不在 SCHEMA.md 中。"
)
_LIKELY_TAG = Wording("Did you mean `{likely}`?", "是否应为 `{likely}`？")
_ADD_TAG = Wording(
    "Use one of its tags, or add this one there.", "请改用其中的标签，或把它加入 SCHEMA.md。"
)
_SETTLE = Wording(
    "Weigh the claims, and then remove the mark.", "请核实相互冲突的说法，然后去掉该标记。"
)
_CONTESTED = Complaint(Wording("It is marked as contested.", "此页被标记为有争议。"), _SETTLE)
_CONTRADICTS = Complaint(Wording("It contradicts {pages}.", "此页与 {pages} 相矛盾。"), _SETTLE)

_USUAL_KEYS = ("title", "created", "updated", "type", "tags", "sources")
_NOTHING = ("none", "false", "no", "无")
_LINE_NUMBER = re.compile(r"on line (\d+)")
_TEMPLATES = re.compile(r"(?<![^/])(?:_?templates?|archetypes|模板)/", re.IGNORECASE)


def front_matter(wiki: Wiki) -> Iterator[Fault]:
    """Find invalid front matter and, in an llm-wiki, the required keys that a page lacks."""
    invalid = set()
    for page in wiki.pages:
        for problem in page.problems:
            if "front matter" in problem and not _is_a_template(page):
                invalid.add(page)
                line = _LINE_NUMBER.search(problem)
                complaint = (
                    _INVALID if line else _UNCLOSED if "no closing" in problem else _TOO_LARGE
                )
                yield Fault(page, int(line[1]) if line else 1, complaint)
    for llm_wiki in wiki.llm_wikis:
        pages = list(wiki.topics(llm_wiki))
        required = _required_keys(wiki, llm_wiki, pages)
        for page in pages:
            # A page about one source is that source's own, and need cite no other.
            is_a_source = page.record.properties.get("type") == ["source"]
            keys = [key for key in required if not (is_a_source and key == "sources")]
            if page not in invalid and (lacking := [k for k in keys if not _has(page, k)]):
                yield Fault(page, 1, _LACKS_KEYS, ", ".join(f"`{key}`" for key in lacking))


def _is_a_template(page: WikiPage) -> bool:
    return bool(_TEMPLATES.search(page.place)) and any(m in page.record.text for m in ("{{", "<%"))


def _has(page: WikiPage, key: str) -> bool:
    return key in page.record.properties or page.line_of(key) is not None  # it may be `[]`


def _required_keys(wiki: Wiki, llm_wiki: LlmWiki, pages: list[WikiPage]) -> list[str]:
    """Take those of the schema's template, or else the usual ones that most pages have."""
    schema = wiki.by_place.get(f"{llm_wiki.folder}SCHEMA.md")
    if schema and (keys := template_keys(schema.record)):
        return keys
    used = Counter(key for page in pages for key in _USUAL_KEYS if _has(page, key))
    return [key for key in _USUAL_KEYS if 2 * used[key] >= len(pages)]


def unknown_tags(wiki: Wiki) -> Iterator[Fault]:
    """Find the tags in front matter that are not in the llm-wiki's taxonomy, if it has one."""

    @cache
    def taxonomy(folder: str) -> set[str]:
        schema = wiki.by_place.get(f"{folder}SCHEMA.md")
        return allowed_tags(schema.record) if schema else set()

    for page in wiki.topics():
        allowed = taxonomy(page.llm_wiki.folder) if page.llm_wiki else set()
        for tag in read_properties({**page.record.properties}).tags if allowed else ():
            if allowed.isdisjoint(with_ancestors(tag.lower())):
                close = get_close_matches(tag.lower(), allowed, 1, 0.8)
                complaint = Complaint(_UNKNOWN_TAG, _LIKELY_TAG if close else _ADD_TAG)
                line = page.line_of("tags") or 1
                yield Fault(page, line, complaint, tag, {"likely": "".join(close)})


def contested(wiki: Wiki) -> Iterator[Fault]:
    """Find the pages of an llm-wiki that are marked for a person to review."""
    for page in wiki.topics():
        properties = page.record.properties
        others = [v for v in properties.get("contradictions", ()) if v.lower() not in _NOTHING]
        is_marked = any(
            value.lower() in ("true", "yes") for value in properties.get("contested", ())
        )
        if is_marked or others:
            line = page.line_of("contested" if is_marked else "contradictions") or 1
            complaint = _CONTRADICTS if others else _CONTESTED
            yield Fault(page, line, complaint, values={"pages": ", ".join(others)})
