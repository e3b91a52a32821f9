"""URLs in text. A URL's host is searchable, and so is the path of one that is written out."""

import re
from urllib.parse import unquote

from ...analyzers.patterns import lazy_regex

_URL_CHARS = r"[!#-&*-;=?-Z_a-z~]*+"
_URL_TAIL = rf"{_URL_CHARS}(?:\({_URL_CHARS}\){_URL_CHARS})*+"
_SCHEME_END = lazy_regex("://" + _URL_TAIL)
_SCHEME = lazy_regex(r"[A-Za-z][A-Za-z0-9+]{1,15}$")
_DATA_URI = lazy_regex(r"data:[a-z]{1,20}/[\w.+-]{1,60}[;,]" + _URL_TAIL)
_HOST = lazy_regex(r"://(?:[\w.:%-]{1,200}+@)?(?:www\.)?([\w-]++(?:\.[\w-]++)*+)", re.ASCII)
_PATH = lazy_regex(r"://[\w.:%@-]*+(/[\w.~%+/-]*+)", re.ASCII)
# Not the letters within a hash or a token.
_PATH_WORD = lazy_regex(r"(?<![^\W_])(?:[A-Za-z]{3,30}+|[^\W\x00-\x7f]{2,30}+)(?![^\W_])")


def strip_urls(text: str) -> str:
    """The text with a space in place of each URL and data URI."""
    text = strip_data_uris(text)
    if "://" not in text:
        return text
    # Searching for the literal `://` is many times faster than for a scheme at every letter.
    *before_urls, last = _SCHEME_END.split(text)
    return "".join([_without_scheme(part) + " " for part in before_urls]) + last


def strip_data_uris(text: str) -> str:
    """The text with a space in place of each data URI."""
    return _DATA_URI.sub(" ", text) if "data:" in text else text


def _without_scheme(text: str) -> str:
    if text.endswith(" https"):
        return text[:-5]
    return text[:-16] + _SCHEME.sub("", text[-16:])


def hosts_in(text: str) -> list[str]:
    """The host of each URL in a text, without `www.`."""
    return _HOST.findall(text)


def path_words(text: str, known: str) -> list[str]:
    """The words in the paths of a text's URLs, but for those that are in `known`.

    They come last to first, so that a phrase that is the start of a longer URL does not match them.
    """
    if not (paths := _PATH.findall(text)):
        return []
    words = dict.fromkeys(_PATH_WORD.findall(unquote(" ".join(paths))))
    return [word for word in reversed(words) if word not in known]
