"""Every constant that decides a ranking.

One set serves every corpus. `mulu eval fit` refits the weights, and reports on queries that it did
not fit; docs/benchmarks.md says what these were fitted on. Whole numbers are chosen, not fitted.
"""

from ...schemas.quick_classes import dataclass


@dataclass(frozen=True, eq=False)
class Parameters:
    """The weights of `blend` and `hybrid`, and the limits on their work."""

    # The weight of a query word, where 1 is usual: a word of asking such as "want", a part of a
    # longer word, and what a word gains each time it is repeated.
    common_word: float = 0.4
    part_of_a_word: float = 0.5
    repeat: float = 0.2
    # What a word loses for each tenfold of its everyday use. A small corpus's IDF cannot tell
    # "various" from "vacation".
    everyday_use: float = 0.17

    # The trust in another form of a word, by its origin. `synonym` multiplies the first two within
    # one language, where CC-CEDICT is not used.
    glossary: float = 1.1
    built_in: float = 1.0
    synonym: float = 0.65
    dictionary: float = 0.9
    learned: float = 0.9
    regional: float = 0.8
    related_stem: float = 0.5
    # From this trust on, a form can make a hit by itself. From the next, it covers its word.
    hit_trust: float = 0.35
    full_trust: float = 0.75
    # How far a translation's IDF moves from its own to that of all the word's translations.
    pooling: float = 0.5
    # The share of what a Chinese record earns by Han grams that a translated match is given too.
    grams_in_translation: float = 0.4

    # BM25. Lengths are compared within one kind and language, so they are trusted more than usual.
    k1: float = 1.6
    b: float = 0.9
    # An occurrence inside a longer Han word, against one as a word of its own.
    inside_a_word: float = 0.5
    # The shares of its weight that a word earns again in the name, and in the summary.
    name: float = 0.5
    summary: float = 0.65
    # What `name` gains as the query's words fill more of the name.
    whole_name: float = 0.5
    # And for standing next to, near, or in one short passage with other words of the query.
    adjacent: float = 1.4
    nearby: float = 0.3
    passage: float = 0.25
    nearby_words: int = 3
    passage_words: int = 15
    # What a page of a line or two gains, since a tool of that length is nearly all summary. The
    # gain fades between this many terms and twice as many.
    brief: float = 0.25
    brief_terms: int = 40
    # Each Han character and bigram of the query that a record has. They make up for wrong cuts.
    gram: float = 0.35
    # The above are multiplied by the coverage, to this power.
    coverage_power: float = 0.35
    # The share of a word that all its parts cover, and that a lone character inside a word does.
    covered_by_parts: float = 0.8
    covered_by_a_character: float = 0.4

    # Multiples of the whole query's weight: for a name that is just the query, and for having every
    # word as it was typed.
    about: float = 12.0
    literal: float = 3.0
    # How quickly `about` falls as a name lacks more of the query, and as it has more beside it.
    query_share_power: float = 4.0
    name_share_power: float = 1.5
    # A heading, and the text of the links to a page, against its title.
    heading: float = 0.8
    link_text: float = 1.0
    # What a query word that a name lacks still counts when the page's title or folders have it.
    context: float = 0.7

    # For a question: the factor on a score if one passage and the title have all of it, and on
    # what words earn in the other language, where each has many forms to match by chance.
    one_passage: float = 3.0
    other_language: float = 0.9

    # The factor on the score of a list of links.
    navigation: float = 0.4
    # A demoted page goes below each current one that has this share of its coverage.
    demoted_below: float = 0.8
    # A translation is shown in a hit's place if it has this share of its coverage.
    translation_coverage: float = 0.6
    # In a query of several sentences, what is left of a word once a better tool has answered it.
    answered: float = 0.5

    # The best hit is weak unless it has this coverage, or this lead in units of the highest IDF.
    weak_coverage: float = 0.9
    weak_lead: float = 0.5
    # A missing word with this share of the query's weight is its subject, and then it takes more.
    weak_subject_share: float = 0.25
    weak_lead_without_subject: float = 1.0

    # In `hybrid`, a standard deviation of similarity, in standard deviations of the keyword score.
    vector: float = 1.5

    # The distinct records to score when the engine gives one list. With more, each gives fewer.
    depth: int = 25
    # The share of the depth asked for, which is twice K, whose scores are worked out in full.
    refined: float = 0.6
    forms_per_word: int = 12
    # A question has many words to go by, so it needs less of both.
    depth_of_a_question: int = 20
    forms_per_word_of_a_question: int = 8
