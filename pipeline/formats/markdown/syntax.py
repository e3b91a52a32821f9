"""Markdown's patterns that the parser, the snippets and the web page must agree on."""

import re

from ....analyzers.patterns import lazy_regex

# A fenced block, from the line end before it, or code within a line or in HTML. It needs `re.S`.
CODE = (
    r"\n[ \t>]{0,40}+(?:[-*+] +|\d{1,3}[.)] +)?(?P<fence>`{3,20}+|~{3,20}+)(?![^\n]*```)"
    r".*?(?:\n[ \t>]{0,40}(?P=fence)|\Z)|`[^`\n]{1,2000}+`|<pre\b.*?</pre>|<code>[^<]*+</code>"
)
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
# Dataview's `[key:: value]` and `(key:: value)`.
INLINE_FIELD = (
    r"(?P<bracket>[\[(])[*_]{0,2}(?P<key>\w[\w .-]{0,60}+)[*_]{0,2}:: *+(?<= )"
    r"(?P<value>(?:\[\[[^\[\]]*+\]\]|\([^()]*+\)|[^\[\]()]){1,500}+)[\])]"
)
# CommonMark does not take `**注意：**` for bold if a letter follows it, nor `**注意： **` at all.
# Where two bolds touch, it leaves the four stars between them.
_UNPARSED_BOLD = (
    r"(?<![A-Za-z0-9*/])\*\*(?P<bold>(?:[\w“「《（【]| (?=[^\x00-\x7f]))[^*]{0,300})"
    r"(?:(?<=[^\x00-\x7f])|(?<=[^\x00-\x7f] )|(?<=: )|(?<=[:)])(?=\*\*[^\x00-\x7f]))\*\*"
)
_TOUCHING_BOLD = lazy_regex(r"(?<=[^\x00-\x7f])\*{4}(?=[^*\s])|(?<=[^*\s])\*{4}(?=[^\x00-\x7f])")
_FIELD = lazy_regex(rf"{INLINE_FIELD}|^(?P<line_key>\w[\w .-]{{0,60}}+):: ")
# The parser has taken the backticks from `git show ^main`, so an id must also look like one.
_LIKELY_ID = r"(?= \^(?:(?<=[.。!！?？]..)|(?=[a-z]*\d))[a-z0-9-]{6})"
_LEFTOVER_MARKUP = lazy_regex(f"{HIGHLIGHT}|{_UNPARSED_BOLD}|{_LIKELY_ID}{BLOCK_ID}")


def without_leftover_markup(line: str) -> str:
    """Remove from a parsed line of prose the marks of highlights, bold, fields and a block id."""
    if ":: " in line:
        line = _FIELD.sub(_as_shown, line)
    if "==" in line or "**" in line or " ^" in line:
        line = _LEFTOVER_MARKUP.sub(r"\g<highlight>\g<bold>", _TOUCHING_BOLD.sub("", line))
    return line


def _as_shown(field: re.Match[str]) -> str:
    if field["line_key"]:
        return f"{field['line_key']}: "
    return field["value"] if field["bracket"] == "(" else f"{field['key']}: {field['value']}"
