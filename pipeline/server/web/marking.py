"""Showing why a record is a hit: its marked matches, and how they differ from the query."""

from collections.abc import Iterable

from markupsafe import Markup, escape

from ....analyzers.compact import STOP_TERMS
from ....analyzers.folding import HAN_RUN, fold, fold_han
from ....analyzers.language import detect_language, is_chinese
from ....schemas.hits import Hit


def marked_snippet(hit: Hit) -> Markup:
    """Return the snippet as HTML, without a first heading that the line above it has too."""
    heading = f"{hit.section or hit.title} "
    start = len(heading) if hit.snippet.startswith(heading) else 0
    spans = [(max(a - start, 0), b - start) for a, b in hit.highlights if b > start]
    return _marked(hit.snippet[start:], spans)


def marked_title(title: str, hit: Hit, query: str) -> Markup:
    """Return a title, heading or path as HTML, with the words that matched marked."""
    return _marked(title, _spans_in(title, hit, query))


def how_found(hit: Hit, query: str, substitutions: dict[str, str]) -> list[str]:
    """Name the ways by which a hit differs from what was typed. The hit needs its `explain`.

    They are `pinyin`, `completed`, `corrected`, `script` and `translation`. The last two go by
    what is marked, since the reader sees no more than that.
    """
    matched = {fold(share.stands_for or share.term) for share in hit.explain or ()}
    ways = [
        _kind_of_substitution(typed, meant)
        for typed, meant in substitutions.items()
        if any(word in fold(meant) for word in matched)
    ]
    searched = " ".join([query, *substitutions.values()])
    marks = [hit.snippet[a:b] for a, b in hit.highlights]
    marks += [hit.title[a:b] for a, b in _spans_in(hit.title, hit, query)]
    as_typed = [mark for mark in marks if fold(mark) in fold(searched)]
    chinese = "".join(HAN_RUN.findall(searched))
    is_other_script = is_chinese(hit.lang) and detect_language(chinese) != hit.lang
    if chinese and any(
        HAN_RUN.search(mark) and mark not in searched and (is_other_script or mark in as_typed)
        for mark in marks
    ):
        ways.append("script")
    in_other_language = any(bool(HAN_RUN.search(mark)) != bool(chinese) for mark in marks)
    if hit.translated or (in_other_language and not as_typed):
        ways.append("translation")
    return list(dict.fromkeys(ways))


def _kind_of_substitution(typed: str, meant: str) -> str:
    if typed.isascii() and HAN_RUN.search(meant):
        return "pinyin"
    return "completed" if meant.lower().startswith(typed.lower()) else "corrected"


def _spans_in(title: str, hit: Hit, query: str) -> list[tuple[int, int]]:
    """Locate the query's words, the snippet's matches, and the forms that the record's name has."""
    words = [*query.split(), *(hit.snippet[a:b] for a, b in hit.highlights)]
    words += [s.term for s in hit.explain or () if s.field in ("name", "grams") and s.term[1:]]
    folded, spans = fold_han(title).lower(), []
    for word in {fold_han(word).lower() for word in words} if len(folded) == len(title) else ():
        start = folded.find(word)
        before = folded[start - 1 : start]
        within_a_word = before.isascii() and before.isalnum() and word.isascii()
        if start >= 0 and not within_a_word and word not in STOP_TERMS:
            spans.append((start, start + len(word)))
    return sorted(spans)


def _marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    """Escape a text, and put in `<mark>` each of some spans, which are in order and may overlap."""
    html, done = "", 0
    for start, end in spans:
        if end > done:
            start = max(start, done)
            html += f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>"
            done = end
    return Markup(f"{html}{escape(text[done:])}")
