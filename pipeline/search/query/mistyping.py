"""Whether a query may need correcting. This is quick, and `spelling` is slow to load and run."""

from ....analyzers.lexicon.store import equivalents_of
from ....analyzers.patterns import lazy_regex
from .expand import SHORT_QUERY_WORDS
from .plan import RELATED, QueryPlan, Word

# A hit with this coverage has every word of the query in some form.
EVERY_WORD = 0.9
# Up to this many words, none a stop word, a query is more likely a name than a sentence.
_NAME_WORDS = 4
_REAL_WORD_TRUST = 0.75
_SYLLABLES = lazy_regex(r"(?:(?:[zcs]h|[b-df-hj-np-tw-z])?+[aeiouv]++(?:ng|n|r)?){1,8}")


def looks_like_pinyin(text: str) -> bool:
    """Tell whether some letters have the shape of pinyin syllables."""
    return bool(_SYLLABLES.fullmatch(text.lower()))


def may_be_mistyped(plan: QueryPlan, coverage: float) -> bool:
    """Decide for a query that no record has as it was typed. `coverage` is its best hit's."""
    words = plan.whole_words
    if plan.phrases or not words:
        return False
    if len(plan.sequence) > 1 and all(looks_like_pinyin(word.text) for word in plan.sequence):
        return True
    if len(words) > SHORT_QUERY_WORDS:
        return False
    if plan.longer_names:
        return True
    is_name = len(words) == len(plan.sequence) <= _NAME_WORDS
    if coverage < EVERY_WORD:
        unknown = [word for word in words if not word.han and not is_known(word)]
        if is_name or not all(map(is_a_real_word, unknown)):
            return True
    lone = {word.key for word in words if len(word.key) == 1}
    absent = [gram for gram, records in plan.grams.items() if not records and len(gram) == 2]
    return any(is_name or not lone.isdisjoint(gram) for gram in absent)


def is_known(word: Word) -> bool:
    """Tell whether some record has the word, as typed or translated."""
    return any(form.frequency and form.origin != RELATED for form in word.forms)


def is_a_real_word(word: Word) -> bool:
    """Tell whether the dictionary has the word. Then it is no typo: `horse` is not `house`."""
    return any(found.trust > _REAL_WORD_TRUST for found in equivalents_of(word.key))
