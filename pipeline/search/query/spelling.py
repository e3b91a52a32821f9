"""Correcting a query's words: typos, an unfinished last word, pinyin and wrong homophones.

A word is replaced only if what was typed is not there to be found. Only words of records that the
caller may see are ever proposed.
"""

import re
from collections import Counter
from itertools import filterfalse, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ....analyzers.compact import STOP_TERMS
from ....analyzers.english import stem
from ....analyzers.folding import fold, fold_keeping_case, name_key
from ....analyzers.lexicon.word_lists import STOP_WORDS
from ....schemas import fields
from ....schemas.query import Node, Prefix, Term, all_of, any_of, sequence
from ...index.documents import names_of
from ...index.engine import Search
from .expand import SHORT_QUERY_WORDS
from .homophones import homophones
from .mistyping import is_a_real_word, is_known
from .pinyin import Pinyin
from .plan import RELATED, QueryPlan, Word, substring_node
from .statistics import Statistics

_MIN_LETTERS = 4
_MIN_LETTERS_TO_COMPLETE = 3
_MAX_LETTERS = 40
_TWO_EDITS_FROM_LETTERS = 8
# A shorter word is near too many others to be corrected without the other query words beside it.
_SURE_FROM_LETTERS = 6
# A name is completed once this share of it has been typed.
_TYPED_SHARE = 0.5
_COMPARED_STEMS = 30
_CHECKED_STEMS = 4
_SAMPLED_RECORDS = 3
_TOKEN = re.compile("[a-z0-9]+")


class _Guess(NamedTuple):
    """A stem that a word may have been meant as. The best sorts last."""

    in_context: int
    closeness: int
    in_names: int
    records: int
    stem: str


def substitute(text: str, substitutions: dict[str, str]) -> str:
    """Replace each word that was corrected."""
    text = fold_keeping_case(text)
    for typed, meant in substitutions.items():
        pattern = re.escape(fold_keeping_case(typed))
        pattern = f"(?<![A-Za-z]){pattern}(?![A-Za-z])" if typed.isascii() else pattern
        text = re.sub(pattern, meant.replace("\\", ""), text)
    return text


class Speller:
    """Proposes replacements for the words of one short query."""

    def __init__(self, plan: QueryPlan, statistics: Statistics) -> None:
        self._plan, self._statistics = plan, statistics
        self._pinyin = Pinyin(statistics)
        self._known = [word for word in plan.whole_words if is_known(word)]

    def substitutions(self, has_every_word: bool) -> dict[str, str]:
        """Map what was typed to what was probably meant.

        With `has_every_word`, some record has all the words, though not together. Then they are
        taken as they are, unless they begin a name or sound like something that is there.
        """
        plan = self._plan
        unknown = [word for word in plan.whole_words if word not in self._known]
        if whole := self._completed_name() or self._pinyin.of_query(plan, bool(unknown)):
            return whole
        if len(plan.whole_words) > SHORT_QUERY_WORDS:
            return {}
        corrected = homophones(plan, self._statistics)
        for word in () if corrected else filter(lambda word: word.han, unknown):
            corrected |= {word.text: opened} if (opened := self._opened(word)) else {}
        for word in () if has_every_word else unknown or self._rarest():
            # Of `pre-knowlege`, only the part that no record has.
            for each in [word, *filterfalse(is_known, word.parts)] if not word.han else ():
                if meant := self._correction(each):
                    corrected[each.text] = meant
                    break
        # One stray word corrected among many that are not there would only find junk.
        left = [
            word for word in unknown if not any(word.text in t or t in word.text for t in corrected)
        ]
        return corrected if len(left) * 2 < len(plan.whole_words) else {}

    def _rarest(self) -> list[Word]:
        """Suspect the rarest word, which may be a typo that some page has too."""
        words = self._known if len(self._known) > 1 else []
        return sorted(words, key=lambda word: sum(form.frequency for form in word.forms))[:1]

    def _completed_name(self) -> dict[str, str]:
        """Finish the last word, if the query starts a name and ends inside a word of it."""
        plan, last = self._plan, self._plan.sequence[-1]
        keys = [key for key in plan.longer_names if len(plan.name) >= len(key) * _TYPED_SHARE]
        if not keys or not last.text.isascii():
            return {}
        key, reader = min(keys, key=len), self._statistics.reader
        (found,) = reader.search([Search(Term(fields.EXACT, key), 1, self._statistics.visible)])
        names = [name for record in reader.records([found[0].key]) for name in names_of(record)]
        typed, rest = last.text.lower(), key[len(plan.name) :]
        for name in (name for name in names if name_key(name) == key):
            for word in _TOKEN.findall(fold(name)):
                ending = word.removeprefix(typed)
                if ending and ending != word and rest.startswith(ending) and stem(word) != last.key:
                    return {last.text: word}
        return {}

    def _correction(self, word: Word) -> str | None:
        """Find the one word, or the Chinese, that a Latin word was meant as."""
        typed = word.text.lower()
        if not (typed.isascii() and typed.isalnum() and not typed.isdigit()):
            return None
        if self._is_a_name(word) or re.search(f"(?i){typed}['’]t\\b", self._plan.text):
            return None
        others = [
            any_of(f.node for f in w.forms if f.origin != RELATED)
            for w in self._known
            if w is not word
        ]
        is_real = is_a_real_word(word)
        is_found = word in self._known
        if not (is_real or is_found) and (chinese := self._pinyin.of_word(typed, others)):
            return chinese
        if len(typed) > _MAX_LETTERS:
            return None
        edits = 0 if is_real or len(typed) < _MIN_LETTERS else 1
        edits += edits and len(typed) >= _TWO_EDITS_FROM_LETTERS and not is_found
        may_go_on = (
            self._plan.sequence[-1].text.endswith(word.text)
            and len(typed) + len(others) >= _MIN_LETTERS_TO_COMPLETE
        )
        for guess in self._guesses(typed, edits, may_go_on, others)[:_CHECKED_STEMS]:
            is_sure = len(typed) >= _SURE_FROM_LETTERS and not is_found and guess.in_context
            if (guess.in_context < 2 and not is_sure) or (is_real and not guess.in_names):
                continue
            meant = self._as_written(guess.stem, typed, edits, may_go_on)
            if meant and (is_sure or not others or self._is_likely(word, meant, guess)):
                return meant
        if is_real or is_found:
            return None
        if meant := self._pinyin.of_initials(typed) or self._as_letters_and_number(typed):
            return meant
        if len(self._plan.sequence) > 1:
            return None
        return self._pinyin.of_part_of_a_name(typed) or self._pinyin.of_translated_term(typed)

    def _is_likely(self, word: Word, meant: str, guess: _Guess) -> bool:
        """Tell a slip from a short name that no record has: `saml` is one edit from `same`.

        A slip leaves a word unfinished or swaps its letters, or else what it was meant as is in a
        title or stands by the word beside it.
        """
        typed = word.text.lower()
        if guess.in_names or meant.startswith(typed) or sorted(meant) == sorted(typed):
            return True
        keys = [guess.stem if word in (w, *w.parts) else w.key for w in self._plan.sequence]
        pairs = [p for p in pairwise(keys) if guess.stem in p and STOP_TERMS.isdisjoint(p)]
        return any(self._statistics.count(sequence(fields.WORDS, pair) for pair in pairs))

    def _opened(self, word: Word) -> str | None:
        """Part a Chinese compound, such as 数据备份, if some record has all the words in it."""
        parts = [part.key for part in word.parts]
        if not parts[1:] or "".join(parts) != word.key or min(map(len, parts)) < 2:
            return None
        together = all_of(map(substring_node, parts))
        return " ".join(parts) if self._statistics.count([together])[0] else None

    def _as_letters_and_number(self, typed: str) -> str | None:
        """Part a code such as `rfc7231`, if some record has both of its parts."""
        parts = re.findall("[a-z]+|[0-9]+", typed)
        both = all_of(Term(fields.WORDS, stem(part)) for part in parts)
        return " ".join(parts) if len(parts) == 2 and self._statistics.count([both])[0] else None

    def _is_a_name(self, word: Word) -> bool:
        """Tell a capitalised word inside a sentence, or a word in capitals among others."""
        words = self._plan.sequence
        if word.text.isupper() and any(not w.text.isupper() for w in words):
            return True
        in_a_sentence = any(w.stop for w in words) and any(
            w.text.islower() and not w.stop for w in words
        )
        return in_a_sentence and word is not words[0] and word.text[0].isupper()

    def _guesses(self, typed: str, edits: int, may_go_on: bool, others: list[Node]) -> list[_Guess]:
        """List the indexed stems that are near a word or go on from it, best first."""
        closeness: dict[str, int] = {}
        (alike,) = self._statistics.terms([Prefix(fields.WORDS, typed[:2])])
        if edits > 1:
            near = process.extract(
                stem(typed), list(alike), scorer=OSA.distance, score_cutoff=2, limit=None
            )
            closeness |= {found: 0 for found, _, _ in near}
            closeness |= {
                s: 0 for s in alike if len(s) >= _SURE_FROM_LETTERS and _starts_near(typed, s)
            }
        if edits:
            # The index holds stems, and a typo near the end upsets stemming, so edit and then stem.
            closeness |= {stem(edit): 1 for edit in _one_edit_from(typed) - STOP_WORDS}
        if may_go_on:
            longer = (s for s in alike if s.startswith(typed) or (s[3:] and typed.startswith(s)))
            closeness |= dict.fromkeys(longer, 1)
        closeness.pop(stem(typed), None)
        elsewhere = sorted(s for s in closeness if not s.startswith(typed[:2]))
        counts = self._statistics.count(Term(fields.WORDS, s) for s in elsewhere)
        records = alike | dict(zip(elsewhere, counts, strict=True))
        stems = sorted(
            filter(records.get, closeness), key=lambda s: (-closeness[s], -records[s], s)
        )
        stems = stems[:_COMPARED_STEMS]
        nodes = [
            all_of([Term(field, s), *context])
            for s in stems
            for field, context in (
                (fields.WORDS, others),
                (fields.WORDS, [any_of(others)] if others else []),
                (fields.NAME, others),
            )
        ]
        counts = self._statistics.count(nodes)
        found = zip(stems, counts[0::3], counts[1::3], counts[2::3], strict=True)
        guesses = [
            _Guess(bool(with_all) + bool(with_any), closeness[s], named, with_all or with_any, s)
            for s, with_all, with_any, named in found
        ]
        return sorted(guesses, reverse=True)

    def _as_written(self, found: str, typed: str, edits: int, may_go_on: bool) -> str | None:
        """Read a few records with a stem, for the spelling of it that the typed word is near."""
        reader = self._statistics.reader
        node = any_of([Term(fields.NAME, found), Term(fields.WORDS, found)])
        (sample,) = reader.search([Search(node, _SAMPLED_RECORDS, self._statistics.visible)])
        start = re.escape(found[: max(len(found) - 2, 2)])
        written: Counter[str] = Counter()
        for record in reader.records([terms.key for terms in sample]):
            text = f"{record.title} {record.summary} {record.body}".lower()
            written.update(re.findall(f"{start}[a-z0-9]*", text))
        # An identifier's own spelling has other characters in it.
        spellings = [word for word, _ in written.most_common() if stem(word) == found] or [found]
        for word in sorted(spellings, key=lambda word: min(OSA.distance(typed, word), 3)):
            distance = min(
                OSA.distance(typed, each) for each in (word, word + "s", word.removesuffix("s"))
            )
            if distance <= edits or (may_go_on and word.startswith(typed)):
                return word
        near = sorted(edit for edit in _one_edit_from(typed) if edits and stem(edit) == found)
        return near[0] if len(near) == 1 and len(typed) >= _SURE_FROM_LETTERS else None


def _starts_near(typed: str, indexed: str) -> bool:
    """Tell whether a stem may be of the word that was meant, though the typo kept its ending on."""
    return 0 < len(typed) - len(indexed) < 7 and OSA.distance(typed[: len(indexed)], indexed) <= 2


def _one_edit_from(word: str) -> set[str]:
    """List every deletion, swap, insertion and replacement of one letter."""
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {left + right[1:] for left, right in splits}
    edits |= {left + right[1] + right[0] + right[2:] for left, right in splits if right[1:]}
    for skip in (0, 1):
        edits |= {left + c + right[skip:] for left, right in splits for c in ascii_lowercase}
    return edits - {word}
