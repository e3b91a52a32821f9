"""A text's language, from the text alone."""

from functools import cache, lru_cache

from .folding import HAN_RUN, is_folded, simplified, simplified_forms, without_ascii
from .patterns import lazy_regex

_LATIN_WORD = lazy_regex(r"[A-Za-z]{2,}")
_OTHER_LETTER = lazy_regex("[\u0370-\u1dff\u3041-\u30fa\uac00-\ud7a3]")
_SAMPLE_CHARS = 8_000
# Chinese technical prose is full of English terms; English prose has next to no Han.
_HAN_PER_LATIN_WORD = 0.35


def detect_language(text: str) -> str:
    """`en`, `zh-Hans`, `zh-Hant` or `und`. Any Latin-script text counts as English."""
    return _language_of(text[:_SAMPLE_CHARS])


@lru_cache(maxsize=4)  # copies in version folders are read one after another
def _language_of(text: str) -> str:
    if text.isascii():
        return "en" if _LATIN_WORD.search(text) else "und"
    pieces = HAN_RUN.split(without_ascii(text))
    han, rest = "".join(pieces[1::2]), "".join(pieces[::2])
    other = len(_OTHER_LETTER.findall(rest)) if any(map(str.isalpha, set(rest))) else 0
    if not han and not other:
        return "en" if _LATIN_WORD.search(text) else "und"
    # Counting words is slow, and needless where there could not be enough of them.
    if other or len(han) < (len(text) - len(han)) / 2 * _HAN_PER_LATIN_WORD:
        latin = _LATIN_WORD.subn("", text)[1]
        if other * 3 > len(han) and other > latin:
            return "und"
        if not han or len(han) < latin * _HAN_PER_LATIN_WORD:
            return "en"
    used = set() if is_folded(han) else set(han)
    if not (traditional := sum(map(_is_traditional, used))):
        return "zh-Hans"
    # Characters such as 后 and 台 are at home in both scripts, and Big5 has those.
    only_simplified = sum(not c.encode("big5", "ignore") for c in used & simplified_forms())
    return "zh-Hant" if traditional > only_simplified else "zh-Hans"


@lru_cache(maxsize=30_000)
def _is_traditional(char: str) -> bool:
    return simplified(char) != char


@cache
def is_chinese(lang: str) -> bool:
    """Tell whether a language code is Chinese, in either script."""
    return lang.startswith("zh")
