"""Obsidian's Dataview plug-in: `key:: value` on a line of its own, or in brackets within one."""

import re

from .....analyzers.patterns import lazy_regex
from ..front_matter import FIELD
from ..syntax import INLINE_FIELD

_IN_BRACKETS = lazy_regex(rf"`[^`]*+`|{INLINE_FIELD}")
# A key may be in bold, and its line in a quote or a task.
_DECORATION = lazy_regex(r"^[\s>]*+(?:[-*+] (?:\[.\] )?)?[*_]{0,2}([^*:]{1,60}?)[*_]{0,2}(?=::)")


def fields_in(line: str) -> list[tuple[str, str]]:
    """List the keys and values that one line of Markdown gives."""
    found: list[re.Match[str]] = [m for m in _IN_BRACKETS.finditer(line) if m["key"]]
    return [(m["key"], m["value"]) for m in found] or FIELD.findall(_DECORATION.sub(r"\1", line))
