"""Dendron, which a `dendron.yml` shows, or the keys that it puts in every note's front matter."""

import re
from collections.abc import Collection

from .....analyzers.patterns import lazy_regex
from .....schemas.record import Link
from .logseq import line_of_tag
from .rewriting import AppPage, outside_code

_KEYS = ("desc", "id", "title", "updated", "created")
_LINK = outside_code(
    r"(?P<embed>!?)\[\[(?:(?P<label>[^\[\]|\n]{1,500}?)\\?\|)? *+(?:dendron://[^/\[\]\n]++/)?"
    r"(?P<note>[^\[\]|\n]{1,500}+)\]\]"
)
# What an embed may have after its heading: lines to skip, and where it ends. `#>key` and `#^begin`
# name no heading or block.
_RANGE = lazy_regex(r"(?:#(?:>.*|\^begin|\^end))?(?:,\d++)?(?::#.*)?$")


def wrote(keys: Collection[str]) -> bool:
    """Tell whether front matter with these keys is Dendron's."""
    return "desc" in keys and all(key in keys for key in _KEYS)


def rewrite(page: AppPage) -> None:
    """Turn `[[label|note]]` round, and drop a link's vault and an embed's range."""
    page.replace(_LINK, _as_wikilink)


def _as_wikilink(link: re.Match[str]) -> str:
    note = _RANGE.sub("", link["note"]) if link["embed"] else link["note"]
    if "*" in note:  # all the notes that fit
        return note.replace("*", r"\*")
    return link["embed"] + (f"[[{note}|{link['label']}]]" if link["label"] else f"[[{note}]]")


def tag_links(tags: list[str], text: str) -> list[Link]:
    """Link to the note of each tag: `#soup` is `tags.soup.md`."""
    return [Link(f"tags.{tag}", "", line_of_tag(tag, text), "reference") for tag in tags]
