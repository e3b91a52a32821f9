"""The words of a query that none of the caller's records has."""

from ....analyzers.lexicon.word_lists import COMMON_WORDS
from .plan import QueryPlan, Word


def missing_words(plan: QueryPlan) -> list[str]:
    """List the words that occur in no form. Words of asking, such as "want", are left out."""
    missing = (word for word in plan.whole_words if _is_missing(word))
    return [word.text for word in missing if word.text.lower() not in COMMON_WORDS]


def _is_missing(word: Word) -> bool:
    """A compound is not missing if all its parts occur."""
    if any(form.frequency for form in word.forms):
        return False
    return not word.parts or any(map(_is_missing, word.parts))
