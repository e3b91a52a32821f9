"""Marking a hit's matched terms in text as it was written, and cutting a window around them."""

import re
from collections.abc import Iterable

from ....analyzers.analyzer import EMOJI, MARKS, UNSPACED, Analyzer
from ....analyzers.compact import STOP_TERMS
from ....analyzers.folding import (
    HAN,
    HAN_RUN,
    close_up_han,
    fold_han,
    is_han,
    without_ascii,
    without_colour,
)
from ....analyzers.patterns import lazy_regex
from ..ranking.weights import WeightedForm

SNIPPET_WIDTH = 320  # in terminal cells, of which a Han character takes two
_LEAD = 0.2
_COMPARED_SPANS = 100
_LONGEST_TEXT = 100_000
# A word as written, so with its accents. Scripts without spaces are searched as substrings.
_LETTER = f"[^\\W{HAN}{UNSPACED}]|[\u0300-\u036f{MARKS}]"
_TOKEN, _ASCII_TOKEN = (
    lazy_regex(
        r"[0-9]{1,3}(?:,[0-9]{3})+|(?:(?<!\w)\.(?=(?i:net)\b))?"
        rf"(?:{letters})++(?:[+#]+|(?:\.[0-9]+)+)?"
    )
    for letters in (f"[A-Za-z0-9_]++|{_LETTER}", "[A-Za-z0-9_]++")
)
_OTHER_SUBSTRING = lazy_regex(f"[{UNSPACED}{EMOJI}]")
_FOLDED_LETTER = lazy_regex(r"[^\W\x00-\x7f]|[\u0300-\u036f]")
_WORD_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789_"
_WRAP = lazy_regex(r"\n(?<=([^\x00-\x7f])\n)(?=([^\x00-\x7f]))")
_SENTENCE_END = lazy_regex(r"[.?!] |[。？！] ?")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")

Span = tuple[int, int]


class Highlighter:
    """Finds one hit's matched terms in any piece of its text."""

    def __init__(
        self, forms: Iterable[WeightedForm], phrases: list[str], analyzer: Analyzer
    ) -> None:
        self._analyzer = analyzer
        # Each matched term, with the query word that it stands for and its weight.
        self._terms: dict[str, tuple[str, float]] = {}
        for weighted in sorted(forms, key=lambda form: -form.weight):
            terms = weighted.form.terms
            for term in terms:
                if len(terms) == 1 or term not in STOP_TERMS:
                    self._terms.setdefault(term, (weighted.word.key, weighted.weight / len(terms)))
        for phrase in phrases:
            quoted = analyzer.terms(phrase)
            for term in quoted.han.split() + [t for t in quoted.in_order.split() if not is_han(t)]:
                self._terms.setdefault(term, (phrase, 1.0 + 5 * is_han(term)))
        self._substrings = list(filter(_is_substring, self._terms))
        words = self._terms.keys() - self._substrings
        # What every spelling of a term starts with: `cop` for the stem of copy, `1` for 1,000.
        self._starts = {t[:1] if t.isdigit() else t[: min(max(len(t) - 1, 1), 3)] for t in words}

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """List the start, the end and the term of each match, in order."""
        text, spans = text[:_LONGEST_TEXT], []
        if self._substrings and not text.isascii():
            folded = fold_han(text)
            for term in self._substrings:
                at = -1
                while (at := folded.find(term, at + 1)) >= 0:
                    spans.append((at, at + len(term), term))
        terms_of, wanted = self._analyzer.token_terms, self._terms
        for token in self._tokens(text) if self._starts else ():
            spans += [(*token.span(), term) for term in terms_of(token[0]) if term in wanted]
        return sorted(spans)

    def _tokens(self, text: str) -> Iterable[re.Match[str]]:
        """Find the words that may match: all of them, or in plain text those that start alike."""
        if not text.isascii() and _FOLDED_LETTER.search(HAN_RUN.sub("", without_ascii(text))):
            return _TOKEN.finditer(text)
        lower, tokens = text.lower(), {}
        for start in self._starts:
            at = lower.find(start)
            while at >= 0:
                word_start = len(lower[max(at - 40, 0) : at].rstrip(_WORD_LETTERS)) + max(
                    at - 40, 0
                )
                if token := _ASCII_TOKEN.search(text, word_start):
                    tokens[token.start()] = token
                at = lower.find(start, at + 1)
        return tokens.values()

    def score(self, spans: list[tuple[int, int, str]]) -> float:
        """Sum the weights of the query words that some spans match, each in its best form."""
        return sum(dict(sorted({self._terms[term] for _, _, term in spans})).values())

    def _densest(self, spans: list[tuple[int, int, str]], reach: int) -> int:
        """Return the start of the stretch of `reach` characters with the most of the query."""
        scores = [
            self.score([span for span in spans[n : n + 30] if span[1] <= start + reach])
            for n, (start, _, _) in enumerate(spans[:_COMPARED_SPANS])
        ]
        return spans[scores.index(max(scores))][0]

    def window(self, text: str) -> tuple[str, list[Span]]:
        """Cut a text to one line of a snippet's width around its matches, and locate them in it."""
        text = unwrapped(_CONTROL.sub(" ", without_colour(text[:_LONGEST_TEXT])))
        width = int(SNIPPET_WIDTH * len(text) / max(width_of(text), 1))
        spans = self.spans(text)
        start = self._window_start(text, spans, width) if len(text) > width and spans else 0
        end = start + width
        if end < len(text) and (space := text.rfind(" ", end - 15, end + 1)) > start:
            end = space
        shift = bool(start) - start
        snippet = "…" * bool(start) + text[start:end] + "…" * (end < len(text))
        return snippet, _merged(
            [(a + shift, b + shift) for a, b, _ in spans if start <= a < b <= end]
        )

    def _window_start(self, text: str, spans: list[tuple[int, int, str]], width: int) -> int:
        """Start at the sentence with the best matches, or as near to them as leaves room after."""
        reach = int(width * (1 - 2 * _LEAD))
        anchor = self._densest(spans, reach)
        if self.score([span for span in spans if span[1] <= width * (1 - _LEAD)]) >= self.score(
            [span for span in spans if anchor <= span[0] and span[1] <= anchor + reach]
        ):
            return 0
        earliest = max(0, min(anchor - int(width * _LEAD * 1.5), len(text) - width))
        ends = [found.end() for found in _SENTENCE_END.finditer(text, earliest, anchor)]
        if ends or not earliest:
            return ends[-1] if ends else 0
        return text.find(" ", earliest, min(anchor, earliest + 15)) + 1 or earliest


def width_of(text: str) -> int:
    """Return about how many cells of a terminal a text takes."""
    return len(text) if text.isascii() else (len(text) + len(text.encode(errors="replace"))) // 2


def unwrapped(text: str) -> str:
    """Return prose as one line."""
    if not text.isascii():
        text = close_up_han(_WRAP.sub(_without_wrap, text) if "\n" in text else text)
    return " ".join(text.split())


def _without_wrap(wrap: re.Match[str]) -> str:
    """Drop a line end within Chinese, which has no space where it was wrapped."""
    return "" if HAN_RUN.fullmatch(wrap[1].strip("，。、；：") + wrap[2]) else "\n"


def _is_substring(term: str) -> bool:
    """Tell whether a term is of a script that is searched without regard to words."""
    return not term.isascii() and bool(HAN_RUN.match(term) or _OTHER_SUBSTRING.match(term))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
