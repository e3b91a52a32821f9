"""The words of a query that none of the caller's records has, and which of them name a subject."""

from ....analyzers.lexicon.store import equivalents_of, everyday_use, part_of_speech
from .parse import plain_word
from .plan import QueryPlan, Word

_ASKING = ("哪", "什么", "怎", "多少", "多大", "多长", "几")
# From this length on, a word in capitals is an abbreviation that Chinese text keeps, unlike US.
_KEPT_FROM_LETTERS = 3
# A character that jieba's corpus has this often by itself is an everyday word, as 事 and 进 are.
_EVERYDAY_FROM = 20_000
# A measure word follows these.
_HOW_MANY = ("多少", "几")


def missing_words(plan: QueryPlan) -> list[Word]:
    """List the words that occur in no form, but for words of asking and what was wrongly cut."""
    words = plan.whole_words
    missing = list(filter(_is_missing, words))
    return missing if len(words) == 1 else [w for w in missing if not _is_noise(w, plan)]


def _is_missing(word: Word) -> bool:
    """A far-fetched translation is no form of a word. A compound is there if all its words are."""
    if any(form.frequency and not form.is_far_fetched for form in word.forms):
        return False
    parts = [part for part in word.parts if part.key[1:]]
    return not parts or any(map(_is_missing, parts))


def _is_noise(word: Word, plan: QueryPlan) -> bool:
    if word.is_common or not word.han:
        return word.is_common
    if len(word.key) == 1 or any(asking in word.key for asking in _ASKING):
        return True
    return not equivalents_of(word.key) and _is_wrongly_cut(word.key, plan)


def _is_wrongly_cut(text: str, plan: QueryPlan) -> bool:
    """Tell characters that jieba glued together from a name that no dictionary has.

    One of them is a word of asking, as in 行高要, or belongs to the word beside it, as the 窄 of
    条窄/轨 does in a wiki that has 窄轨. Or each is an everyday word, as in 这件/事进, or the first
    is a measure word, as in 多少/幅画.
    """
    characters = [plain_word(character, character) for character in text]
    if len(text) <= 4 and any(each.stop or each.is_common for each in characters):
        return True
    is_a_guess = not part_of_speech(text)
    if is_a_guess and min(map(everyday_use, text)) >= _EVERYDAY_FROM:
        return True
    for run in plan.runs:
        before, found, after = run.partition(text)
        if found and is_a_guess and before.endswith(_HOW_MANY):
            return True
        edges = before[-1:] + text[0], text[-1] + after[:1]
        if found and any(edge[1:] and plan.grams.get(edge) for edge in edges):
            return True
    return False


def is_a_name(word: Word) -> bool:
    """Tell a word in Latin letters that a translation would keep: GPU, cobol or ShouldSample."""
    text = word.text
    if not text.isascii() or text.isdigit() or word.is_common:
        return False
    return _has_inner_capital(text) or not equivalents_of(word.key)


def _has_inner_capital(text: str) -> bool:
    return len(text) >= _KEPT_FROM_LETTERS and text[1:] != text[1:].lower()


def would_be_found(word: Word, plan: QueryPlan, chinese_page: bool) -> bool:
    """Tell whether a word names a subject that a page about it would have in a form that we know.

    A page may use another verb or adjective, and in the other language it may spell a person or a
    place by sound.
    """
    if word.han:
        tag = part_of_speech(word.key)
        if chinese_page:
            return not tag or tag.startswith("n")
        return tag == "n" and bool(equivalents_of(word.key))
    if chinese_page and not plan.chinese:
        return _has_inner_capital(word.text) or (word.text.islower() and is_a_name(word))
    return is_a_name(word) or (word.text.istitle() and not plan.text.startswith(word.text))


def is_proper(subject: Word) -> bool:
    """Tell whether a subject has just this name, as 钉钉 has, so that no page uses another word."""
    return not subject.han or part_of_speech(subject.key) in ("", "nt", "nz")
