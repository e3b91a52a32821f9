"""Cutting query text into words and quoted phrases."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

from ....analyzers import english
from ....analyzers.analyzer import Analyzer, has_terms, other_script_terms, pieces
from ....analyzers.folding import HAN_RUN, close_up_han, fold_keeping_case, name_key
from ....analyzers.language import detect_language
from ....analyzers.lexicon.word_lists import STOP_WORDS
from ....analyzers.patterns import lazy_regex
from .plan import Form, QueryPlan, Word

_QUOTED = lazy_regex(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」')
_SENTENCE_WORDS = 4
_LONGEST_PHRASE_WORDS = 16
_PREFIXES = ("anti", "co", "de", "inter", "multi", "non", "pre", "re", "semi", "sub", "un")
_ASKING_FIRST = ("how", "what", "why", "when", "where", "which", "who")
_ASKING_ANYWHERE = ("什么", "怎么", "怎样", "如何", "为何", "哪", "吗", "多少", "多久")
_QUESTION_WORDS = 3
_SENTENCE_END = lazy_regex(r"[.?!;](?=\s+\S)|[。](?=\s*\S)|[?!;](?=[^\x00-\x7f])")


def parse_query(text: str, analyzer: Analyzer) -> QueryPlan:
    """Start a plan in which each word has only the forms that were typed."""
    folded = close_up_han(fold_keeping_case(text))
    words = _split_words(folded, analyzer)
    quoted = _QUOTED.findall(folded) if _has_any(folded, '"“「') else []
    phrases = list(filter(has_terms, map("".join, quoted)))
    unquoted = _split_words(_QUOTED.sub(" ", folded), analyzer) if phrases else []
    # In a long sentence, quotation marks cite a value or a name rather than mean "exactly".
    if sum(not word.stop for word in unquoted) >= _SENTENCE_WORDS:
        phrases = []
    is_question_or_pasted = any(w.stop for w in unquoted) or len(words) > _LONGEST_PHRASE_WORDS
    is_a_sentence = _QUESTION_WORDS <= sum(not word.stop for word in words) < len(words)
    several = _has_any(folded, ".?!;。") and bool(_SENTENCE_END.search(folded))
    return QueryPlan(
        text=text,
        lang=detect_language(text),
        sequence=words,
        phrases=phrases,
        name=name_key(text),
        runs=[] if folded.isascii() else HAN_RUN.findall(folded),
        quotes_are_optional=is_question_or_pasted,
        has_several_sentences=several,
        is_question=not (phrases or several) and (is_a_sentence or _asks(folded)),
    )


def _asks(text: str) -> bool:
    """Tell whether a text has the mark or a word of a question."""
    first = "".join(takewhile(lambda char: char.isalnum() or char == "_", text)).lower()
    return text.rstrip().endswith("?") or first in _ASKING_FIRST or _has_any(text, _ASKING_ANYWHERE)


def _has_any(text: str, parts: Iterable[str]) -> bool:
    """Look for some plain texts, which spares a search command the compiling of a pattern."""
    return any(map(text.__contains__, parts))


def without_quotes(text: str) -> str:
    """Replace quotation marks with spaces."""
    return re.sub('["“”「」＂]', " ", text)


def _split_words(folded: str, analyzer: Analyzer) -> list[Word]:
    words: list[Word] = []
    end = 0
    for piece in pieces(folded):
        if piece.lastgroup == "latin":
            found = _latin_words(piece[0])
        elif piece.lastgroup == "han":
            found = [plain_word(word, word) for word in analyzer.segment(piece[0])]
        else:
            terms = tuple(other_script_terms(piece))
            found = [Word(piece[0], piece[0].casefold(), [Form(piece[0], terms)])]
            set_parts(found[0], [plain_word(term, term) for term in terms if len(terms) > 1])
        between = folded[end : piece.start()].strip()
        for word in found:
            word.joined = word is not found[0] or not between
        words += found
        end = piece.end()
    return words


def plain_word(text: str, term: str) -> Word:
    """Make a word whose only form is one term."""
    lower = text.lower()
    # In capitals, US, IT and WHO are names.
    stop = lower in STOP_WORDS and not (text.isupper() and lower in ("us", "it", "who"))
    return Word(text, term, [Form(text, (term,))], stop)


def set_parts(whole: Word, parts: list[Word]) -> None:
    """Make some words the parts of another, leaving out the stop words."""
    whole.parts = [part for part in parts if not part.stop]
    for part in whole.parts:
        part.part_of = whole


def known_parts(word: str, is_known: Callable[[str], object]) -> list[str]:
    """Cut a Han compound into the longest known words in it, and the characters between."""
    parts, at = [], 0
    while at < len(word):
        ends = range(min(len(word) - (at == 0), at + 6), at + 1, -1)
        end = next((end for end in ends if is_known(word[at:end])), at + 1)
        parts.append(word[at:end])
        at = end
    return parts


def _latin_words(text: str) -> list[Word]:
    """Read one token, with each way in which a record may write it."""
    token = english.read_token(text)
    runs = text.lower().split("-")
    if runs[1:] and all(run.isalpha() and run[1:] for run in runs) and runs[0] not in _PREFIXES:
        # Words with a hyphen between them, which a record may also write as one.
        words = [word for run in text.split("-") for word in _latin_words(run)]
        for word in words:
            word.forms.append(Form(text, (token.whole,)))
        return words
    word = plain_word(text, token.whole)
    if text[0] == "." or text[-1] in "+#":
        return [word]
    if len(token.parts) > 1:
        parts = [plain_word(part, english.stem(part)) for part in token.parts]
        word.forms.append(Form(text, tuple(part.key for part in parts)))
        if 1 < len(token.runs) != len(parts):
            word.forms.append(Form(text, tuple(token.runs)))
        # The pieces of a date, a version or an ordinal mean nothing alone.
        if any(len(part.text) > 2 and part.text.isalpha() for part in parts):
            set_parts(word, parts)
    if text[0].isdigit() and text[-2:] in ("st", "nd", "rd", "th") and text[:-2].isdigit():
        word.forms.append(Form(text, (text[:-2],)))
    if text[0] in "vV" and token.also == [text[1:]]:
        word.forms.append(Form(text, (text[1:],)))
    return [word]
