"""The `#tags` in a page's prose."""

from ....analyzers.patterns import lazy_regex

_EMOJI = "\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff"
_FIRST = rf"(?:[^\W\d]|[{_EMOJI}]|\d{{4}}/)"
_NEXT = rf"[\w/{_EMOJI}-]"
# Bear and SiYuan close a tag with another `#`, so that it may have spaces. `C#` closes none.
_CLOSED = rf"{_FIRST}{_NEXT}*+(?: (?:& )?{_NEXT}++){{1,5}}+(?<! [CcFf])(?=#(?![\w#]))"
_OPEN = rf"{_FIRST}{_NEXT}*+(?:\+\+\d*+|\+(?!\w)|(?<=[#/][CcFf])#(?!\w))?+(?! ?\}})"
# `#123`, the colour `#a1b2c3` and a heading's `{ #id }` are not tags. SiYuan's export puts a
# zero-width space before one.
_HASHTAG = lazy_regex(rf"#(?<![^\s，。；、\u200b]#)(?![0-9a-fA-F]{{6}}\b)({_CLOSED}|{_OPEN})")


def hashtags_in(prose: str) -> list[str]:
    """List the tags in text that has no code, and has a line end between its blocks."""
    return _HASHTAG.findall(prose)
