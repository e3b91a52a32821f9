"""A query as ranking sees it: its words, the forms that each may take, and its phrases."""

from collections.abc import Collection
from dataclasses import field
from functools import cached_property

from ....analyzers.chinese import bigrams
from ....analyzers.folding import is_han
from ....analyzers.language import is_chinese
from ....analyzers.lexicon.store import is_function_word
from ....analyzers.lexicon.word_lists import COMMON_WORDS
from ....schemas import fields
from ....schemas.query import Node, Phrase, Term, sequence
from ....schemas.quick_classes import dataclass

# The origins of forms that the code asks about. The others are the names of lexicons.
LITERAL = "query"
COMPOUND = "compound"
RELATED = "related"


class Form:
    """One way for a query word to appear in a record: a Han substring, or terms in a row."""

    __slots__ = (
        *("text", "terms", "origin", "trust", "is_far_fetched"),
        *("han", "as_substring", "node", "frequency", "marks", "holders"),
    )

    def __init__(
        self,
        text: str,
        terms: tuple[str, ...],
        origin: str = LITERAL,
        trust: float = 1.0,
        is_far_fetched: bool = False,
    ) -> None:
        self.text, self.terms, self.origin, self.trust = text, terms, origin, trust
        # Whether it only hints at the word, as "leave" does at 年假, which is "annual leave".
        self.is_far_fetched = is_far_fetched
        self.han = len(terms) == 1 and is_han(terms[0])
        # A lone character inside another word is seldom what a translation meant.
        self.as_substring = self.han and (origin == LITERAL or len(terms[0]) > 1)
        self.node: Node = (
            substring_node(terms[0]) if self.as_substring else sequence(fields.WORDS, terms)
        )
        # How many of the caller's records have it.
        self.frequency = 0
        # For an address or a tag, which is a key and no term: what a line with it has, in lower
        # case, and the records that have it.
        self.marks: tuple[str, ...] = ()
        self.holders: Collection[object] = ()


def substring_node(run: str) -> Term | Phrase:
    """Match a run of Han characters, wherever the words of the text were cut."""
    return sequence(fields.GRAMS, bigrams(run)) if len(run) > 1 else Term(fields.GRAMS, run)


@dataclass(eq=False)
class Word:
    """A word of the query. Its first form is the word as it was typed."""

    text: str
    # How a lexicon spells it.
    key: str
    forms: list[Form]
    stop: bool = False
    # Whether it directly follows the previous word, with no punctuation between them.
    joined: bool = False
    # A part of a word adds to a hit's score but cannot make the hit.
    part_of: "Word | None" = None
    parts: list["Word"] = field(default_factory=list)
    # How many more times the query has it.
    repeats: int = 0

    @cached_property
    def han(self) -> bool:
        """Whether it is written in Han characters."""
        return is_han(self.key)

    @property
    def is_common(self) -> bool:
        """Whether it is a word of asking, such as "want" or 已经, which names no subject."""
        return self.text.lower() in COMMON_WORDS or (self.han and is_function_word(self.key))


@dataclass(eq=False)
class QueryPlan:
    """All that is known of a query before any record is read."""

    text: str
    lang: str
    # In the query's order, stop words included.
    sequence: list[Word]
    phrases: list[str]
    # The whole query as a `name_key`, and its Han runs.
    name: str
    runs: list[str]
    # If no record has the quoted phrases, search for their words instead.
    quotes_are_optional: bool
    has_several_sentences: bool
    # Whether it is one question or other sentence, and not keywords that a page should all have.
    is_question: bool
    # The distinct words that count, and then their parts.
    words: list[Word] = field(default_factory=list)
    # Whether a lexicon knows the whole query as a term of several words.
    is_one_term: bool = False
    # How many of the caller's records have each Han character and bigram of the query.
    grams: dict[str, int] = field(default_factory=dict)
    # The addresses that links with the query as their text lead to, and how many pages link so.
    linked: dict[str, int] = field(default_factory=dict)
    # The keys of the longer names that begin with the query.
    longer_names: list[str] = field(default_factory=list)

    @cached_property
    def chinese(self) -> bool:
        """Whether the query is in Chinese."""
        return is_chinese(self.lang)

    @property
    def whole_words(self) -> list[Word]:
        """The words that count, without their parts."""
        return [word for word in self.words if not word.part_of]
