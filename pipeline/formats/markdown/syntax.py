"""Markdown's patterns that the parser, the snippets and the web page must agree on."""

import re

from ....analyzers.patterns import lazy_regex

# The groups are the `!` of an embed, the target and the label.
WIKILINK = lazy_regex(r"(!?)\[\[([^\[\]|\n]{1,500}+)(?:\|([^\[\]\n]{0,500}+))?\]\]")
IMAGE_FILE = lazy_regex(r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|ico)$", re.IGNORECASE)
# `{#id}`, `{.class}` or `{key=value}`. The parser's own option would take `/users/{id}` too.
HEADING_ATTRIBUTES = lazy_regex(r"\{ ?(?:#(?P<id>[^\s{}]*+)|[.:]|[\w-]++=)[^{}\n]*+\} *+$")
# `==text==`. In code and sums, the signs have other neighbours.
HIGHLIGHT = (
    r"""(?<![A-Za-z0-9)\]'"=])==(?P<highlight>[^\s='"](?:[^=\n]|=(?!=)){0,500}+)(?<=\S)=="""
    r"""(?![A-Za-z0-9='"])"""
)
# Obsidian's ` ^id` at the end of a block.
BLOCK_ID = r" \^(?P<block_id>[A-Za-z0-9-]{4,40})(?= *+$)"
# CommonMark does not take `**注意：**` for bold if a letter follows it.
_UNPARSED_BOLD = r"(?<![A-Za-z0-9*/])\*\*(?P<bold>[\w“「《（【][^*]{0,300})(?<=[^\x00-\x7f])\*\*"
# The parser has taken the backticks from `git show ^main`, so an id must also look like one.
_LIKELY_ID = r"(?= \^(?:(?<=[.。!！?？]..)|(?=[a-z]*\d))[a-z0-9-]{6})"
_LEFTOVER_MARKUP = lazy_regex(f"{HIGHLIGHT}|{_UNPARSED_BOLD}|{_LIKELY_ID}{BLOCK_ID}")


def without_leftover_markup(line: str) -> str:
    """Remove from a parsed line of prose the marks of highlights, unparsed bold and a block id."""
    if "==" in line or "**" in line or " ^" in line:
        return _LEFTOVER_MARKUP.sub(r"\g<highlight>\g<bold>", line)
    return line
