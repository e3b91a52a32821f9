"""Text to terms: fold, split by script, then analyze each piece.

Text is cut into chunks at C speed, and each distinct chunk is analyzed once.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import filterfalse
from operator import iadd
from sys import intern
from typing import Any

from ..schemas.quick_classes import NamedTuple
from . import chinese, english
from .cache import RecentCache
from .compact import name_text, term_code, term_codes
from .folding import (
    HAN,
    HAN_RUN,
    INVISIBLE,
    MAYBE_HAN,
    close_up_han,
    fold_han,
    fold_keeping_case,
    without_ascii,
    without_colour,
)
from .lexicon.word_lists import STOP_WORDS
from .patterns import lazy_regex

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana) and Hangul, whose particles
# join the word, get bigrams. Any other script is split at spaces and punctuation.
UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3"
MARKS = "\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# Skin tones are left out, so that they make no difference.
EMOJI = (
    "\u231a-\u23ff\u25b6\u25c0\u25fb-\u25fe\u2600-\u27bf\u2934\u2935\u2b05-\u2b55"
    "\U0001f004\U0001f0cf\U0001f170-\U0001f1ff\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
)
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_PIECE = lazy_regex(
    f"(?P<latin>{english.TOKEN})|(?P<han>[{HAN}]+)|(?P<unspaced>[{UNSPACED}]+)"
    f"|(?P<emoji>{_FLAG}|[{EMOJI}])"
    f"|(?P<other>(?:[^\\W\\x00-\\x7f{HAN}{UNSPACED}]|[{MARKS}])+)"
)
# A wrapped line may split a word. Blocks end in a space, so only wraps match.
_WRAP = lazy_regex(f"\n(?:(?<=[{HAN}]\n)[{HAN}]+(?:\n[{HAN}]+)*|(?<=[A-Za-z]-\n)[a-z]+)")
_MAY_WRAP = lazy_regex(f"\n(?:(?<={MAYBE_HAN}\n){MAYBE_HAN}|(?<=-\n)[a-z])")
# A pattern that starts with one character of a set skips other text twice as fast as `[...]+` does.
_HAN_CLAUSE = lazy_regex(f"({MAYBE_HAN}(?<=[{HAN}])[{HAN}]*+)[，。、：；！？（）“”]*+")
_LATIN_TOKEN = lazy_regex(f"(?P<latin>{english.TOKEN})")
_NOT_LATIN = "[^\x00-\x7f\u2010-\u2027\u3001-\u3003\u3008-\u3011]"
_MORE_THAN_LATIN = lazy_regex(f"{_NOT_LATIN}+")
# What `_PIECE` finds in a text that has no third script. It is far quicker to compile.
_LATIN_OR_HAN = lazy_regex(f"(?P<latin>{english.TOKEN})|(?P<han>{_NOT_LATIN}+)")
_LINE_END = b"\x01"
_SEPARATORS = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) in "._-+#,\n" else 32
    for code in range(256)
)
_CACHED_CHUNKS = 100_000
_PLAIN_WORD_CHARS = 40


class Terms(NamedTuple):
    """Each string is of terms followed by a space. `words` and `han` keep the text's lines."""

    words: str
    # `words` again, as the terms that phrases run over and the other names of identifiers.
    in_order: str
    extras: str
    han: str
    bigrams: str
    # `words` as `term_codes`, with nothing between them but the line ends.
    codes: str
    signal_tokens: list[str]


# The terms of one chunk, in the order of `Terms`' fields.
_Chunk = tuple[str, str, str, str, str, str, Sequence[str]]


def _joined(chunks: Iterable[_Chunk]) -> _Chunk:
    """Join chunks field by field. One flat list is quicker for this than `zip`."""
    flat: list[Any] = reduce(iadd, chunks, [])
    join = "".join
    han = join(flat[3::7])
    bigrams = "" if han.isascii() else join(flat[4::7])
    tokens: list[str] = reduce(iadd, flat[6::7], [])
    words, in_order, extras = join(flat[::7]), join(flat[1::7]), join(flat[2::7])
    return words, in_order, extras, han, bigrams, join(flat[5::7]), tokens


def _chunks_of(text: str) -> list[bytes]:
    """Cut a text at spaces, at punctuation that no token has, and around each Han run."""
    text = without_colour(text)
    beyond_ascii = "" if text.isascii() else without_ascii(text)
    if beyond_ascii and INVISIBLE.search(beyond_ascii):
        text = INVISIBLE.sub("", text)
    if beyond_ascii and HAN_RUN.search(beyond_ascii):
        text = " ".join(_HAN_CLAUSE.split(close_up_han(unwrap(text))))
    else:
        text = (unwrap(text) if "-\n" in text else text).replace("\xa0", " ").replace("\u3000", " ")
    separated = text.encode(errors="replace").translate(_SEPARATORS).replace(b"\n", b" \x01 ")
    return separated.replace(b". ", b"  ").replace(b", ", b"  ").split()


class Analyzer:
    """Turns text into terms, and remembers the chunks that it has seen."""

    def __init__(self, load_cut: Callable[[], chinese.Cut]) -> None:
        """`load_cut` is called on the first Han text, which an English wiki never has."""
        self._load_cut = load_cut
        self._cut: chinese.Cut | None = None
        self._chunks = RecentCache(self._analyze_chunk, _CACHED_CHUNKS)
        self._name_chunks = RecentCache(self._analyze_name_chunk, _CACHED_CHUNKS)
        # The copies and translations of a page are analyzed one after another.
        self.recent_terms = lru_cache(maxsize=10)(self.terms)
        # Folders recur, and so do the titles and headings of copies and translations.
        self.names = lru_cache(maxsize=256)(self._names)

    def segment(self, run: str) -> list[str]:
        """Cut a folded Han run into words."""
        if self._cut is None:
            self._cut = self._load_cut()
        return chinese.segment(run, self._cut)

    def terms(self, text: str) -> Terms:
        """Return all that a text is indexed by."""
        return Terms._make(_joined(map(self._chunks.__getitem__, _chunks_of(text))))

    def token_terms(self, token: str) -> list[str]:
        """Return the words of a token with no space or Han in it, more quickly than `terms`."""
        return self._chunks[token.encode()][0].split()

    def _names(self, names: tuple[str, ...]) -> str:
        """Return titles or headings as `name_text`, a line each and without repeats.

        One that has an identifier is given twice: with it whole, and with it in parts.
        """
        chunks = map(self._name_chunks.__getitem__, _chunks_of(" \n".join(names)))
        flat: list[str] = reduce(iadd, chunks, [])
        lines = f"{''.join(flat[::2])}\n{''.join(flat[1::2])}".split("\n")
        return "\n".join(filter(None, dict.fromkeys(lines)))

    def _analyze_name_chunk(self, encoded: bytes) -> tuple[str, str]:
        if encoded == _LINE_END:
            return "\n", "\n"
        if _LATIN_TOKEN.fullmatch(chunk := encoded.decode()):
            token = english.read_token(chunk)
            return name_text([token.whole]), name_text(map(english.stem, token.parts))
        text = name_text(self._chunks[encoded][1].split())
        return text, text

    def _analyze_chunk(self, encoded: bytes) -> _Chunk:
        chunk = encoded.decode()
        if chunk.isascii():
            if chunk.isalpha() and chunk[1:].islower() and len(chunk) <= _PLAIN_WORD_CHARS:
                word = chunk.lower()
                term = english.stem(word)
                tokens = () if word in STOP_WORDS else (word,)
                spaced = term + " "
                return spaced, spaced, "", "", "", term_code(term), tokens
            if chunk[0] == "-" and (option := encoded.lstrip(b"-")):
                return self._chunks[option]
            if _LATIN_TOKEN.fullmatch(chunk):
                return _latin(chunk)
            if encoded == _LINE_END:
                return "\n", "", "", "\n", "", "\n", ()
        elif HAN_RUN.fullmatch(chunk):
            return self._han(fold_han(chunk))
        found = list(map(self._analyze_piece, pieces(fold_keeping_case(chunk))))
        return found[0] if len(found) == 1 else _joined(found)

    def _analyze_piece(self, piece: re.Match[str]) -> _Chunk:
        if piece.lastgroup == "latin":
            return self._chunks[piece[0].encode()]
        if piece.lastgroup == "han":
            return self._han(piece[0])
        terms = other_script_terms(piece)
        characters = list(piece[0]) if piece.lastgroup == "unspaced" else []
        words = terms + characters
        return _spaced(words), _spaced(terms), _spaced(characters), "", "", term_codes(words), ()

    def _han(self, run: str) -> _Chunk:
        words = list(map(intern, self.segment(run)))  # so that runs share their words' memory
        spaced = " ".join(words) + " "
        tokens = tuple(filterfalse(STOP_WORDS.__contains__, words))
        bigrams = _spaced(chinese.bigrams(run))
        return spaced, spaced, "", run + " ", bigrams, term_codes(words), tokens


def _latin(text: str) -> _Chunk:
    token = english.read_token(text)
    extras = [] if token.runs == [token.whole] else [token.whole]
    extras += token.also
    if len(token.parts) > len(token.runs):
        parts = list(map(english.stem, token.parts))
        words = parts + [run for run in token.runs if run not in parts] + extras
        extras = parts + extras
    else:
        words = token.runs + extras
    lower = text.lower()
    runs = [lower] if lower.isalnum() else english.RUN.findall(lower)
    tokens = tuple([run[:200] for run in runs if len(run) > 1 and run not in STOP_WORDS])
    return _spaced(words), _spaced(token.runs), _spaced(extras), "", "", term_codes(words), tokens


def pieces(folded: str) -> Iterator[re.Match[str]]:
    """Find a text's tokens. `lastgroup` is `latin`, `han`, `unspaced`, `emoji` or `other`."""
    if folded.isascii() or not (others := _MORE_THAN_LATIN.findall(folded)):
        return _LATIN_TOKEN.finditer(folded)
    return (_LATIN_OR_HAN if all(map(HAN_RUN.fullmatch, others)) else _PIECE).finditer(folded)


def has_terms(folded: str) -> bool:
    """Tell whether a text has more than spaces and punctuation."""
    return any(pieces(folded))


def other_script_terms(piece: re.Match[str]) -> list[str]:
    """Return the terms of one of `pieces` that is neither Latin nor Han."""
    word = piece[0].casefold()
    return (chinese.bigrams(word) or [word]) if piece.lastgroup == "unspaced" else [word[:100]]


def unwrap(text: str) -> str:
    """Pull the rest of a wrapped word up a line, keeping the number of lines."""
    if not _MAY_WRAP.search(text):
        return text
    return _WRAP.sub(lambda wrap: wrap[0].replace("\n", "") + "\n" * wrap[0].count("\n"), text)


def han_grams(terms: Terms) -> list[str]:
    """Return the distinct Han characters of a text, and then its distinct bigrams."""
    characters = dict.fromkeys("".join(terms.han.split()))
    return [*characters, *dict.fromkeys(terms.bigrams.split())]


def _spaced(terms: list[str]) -> str:
    return " ".join(terms) + " " if terms else ""
