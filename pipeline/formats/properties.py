"""What a page's front matter says: its names, its tags and the owner's own properties."""

import re

from ...analyzers.patterns import lazy_regex
from ...schemas.quick_classes import NamedTuple
from .markdown.front_matter import Keys, texts
from .markdown.links import without_wikilinks
from .markdown.syntax import WIKILINK
from .urls import strip_urls

_TAG_KEYS = ("tags", "tag", "tags.label", "taxonomies.tags", "标签", "標籤")
_CATEGORY_KEYS = ("category", "categories", "taxonomies.categories", "分类", "分類")
_ALIAS_KEYS = ("aliases", "alias", "别名", "別名")
_LABEL_KEYS = ("linktitle", "sidebar_label", "sidebartitle", "sidebar.label")
DESCRIPTION_KEYS = ("description", "summary")
# Under these keys, one string may be a list.
_LIST_KEYS = frozenset([*_TAG_KEYS, *_CATEGORY_KEYS, *_ALIAS_KEYS, "keywords"])
_INDEXED_ELSEWHERE = frozenset(["title", *_TAG_KEYS, *_ALIAS_KEYS, *_LABEL_KEYS, *DESCRIPTION_KEYS])
_LIST_ITEM = lazy_regex(r"(?:\[\[[^\[\]]*+\]\]|[^,，、;；])++")
_ONLY_WIKILINKS = lazy_regex(rf"""\[??(?:[\s,，、;；#"']*+{WIKILINK.pattern})++[\s,"']*+\]?""")
_HASH = lazy_regex(r"(?:^| )#")
# Hugo uses `aliases` for redirects. `CI/CD` is a name.
_REDIRECT = lazy_regex(r"\.{0,2}/.*|.*/|[a-z0-9_.-]*+/[a-z0-9_./-]*+")

# Settings of site generators and editors, and dates that `updated` stands for.
_MACHINE_KEY = lazy_regex(
    r"(?:weight|layout|template|slug|permalink|url|redirects?(?:_\w+)?|menus?|cascade|_?build"
    r"|outputs|sitemap|hide|icon|image|cover|banner|cspell\b.*|css_?class(?:es)?|\w*_class"
    r"|sidebar_\w+|displayed_sidebar|pagination_\w+|toc_\w+|nav_order|content_type|filters"
    r"|manuallink\w*|date|created|updated|last_updated|lastmod|modified)(?:\..*)?"
)
# Switches, small numbers, hashes, UUIDs, colours and pictures, under any key.
_MACHINE_VALUE = lazy_regex(
    r"true|false|yes|no|-?\d\d?|(?=\d*+[a-f-])[0-9a-f-]{32,}(?: .*)?|#[0-9a-f]{6}"
    r"|\S+\.(?:png|jpe?g|gif|svg|webp)",
    re.I,
)


class Properties(NamedTuple):
    """Front matter by what it is used for."""

    title: str
    description: str
    aliases: list[str]
    # Shorter titles, for a site's menu.
    labels: list[str]
    tags: list[str]
    categories: list[str]
    # Every value, by key.
    values: dict[str, list[str]]
    # The values that are worth finding, and that none of the fields above brings to the index.
    searchable: list[str]


_NONE = Properties("", "", [], [], [], [], {}, [])


def read_properties(keys: Keys) -> Properties:
    """Sort the values of front matter by use."""
    if not keys:
        return _NONE
    values = {key: items for key in keys if (items := _items(keys, key))}

    def under(names: tuple[str, ...]) -> list[str]:
        if values.keys().isdisjoint(names):
            return []
        return [item for name in names for item in values.get(name, ())]

    searchable = [
        strip_urls(item)
        for key, items in values.items()
        if key not in _INDEXED_ELSEWHERE and not _MACHINE_KEY.fullmatch(key)
        for item in items
        if not _MACHINE_VALUE.fullmatch(item)
    ]
    return Properties(
        title=values.get("title", [""])[0],
        description=" ".join(texts(keys, *DESCRIPTION_KEYS)),
        aliases=[alias for alias in under(_ALIAS_KEYS) if not _REDIRECT.fullmatch(alias)],
        labels=under(_LABEL_KEYS),
        tags=under(_TAG_KEYS),
        categories=under(_CATEGORY_KEYS),
        values=values,
        searchable=searchable,
    )


def _items(keys: Keys, key: str) -> list[str]:
    """A key's values as its author reads them: lists split, and wikilinks as their text."""
    items = texts(keys, key)
    if len(items) == 1 and key not in _LIST_KEYS and "[[" not in items[0]:
        return items
    if key in _LIST_KEYS and isinstance(keys[key], str) and items:
        is_split_below = _ONLY_WIKILINKS.fullmatch(items[0])
        items = items if is_split_below else _LIST_ITEM.findall(items[0])
    found: list[str] = []
    for item in items:
        if "[[" in item and _ONLY_WIKILINKS.fullmatch(item):
            found += [label or target for _, target, label in WIKILINK.findall(item)]
        elif key in _TAG_KEYS:
            found += _HASH.split(without_wikilinks(item))
        else:
            found.append(without_wikilinks(item))
    return list(filter(None, dict.fromkeys(map(str.strip, found))))


def with_ancestors(tag: str) -> list[str]:
    """`a/b/c`, and the `a` and `a/b` that it is nested under."""
    parts = tag.split("/", 10)
    return [tag, *filter(None, ("/".join(parts[:end]) for end in range(1, len(parts))))]
