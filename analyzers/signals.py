"""SSR's signals (arXiv:2610.21113), with jieba's words added for Han text.

A text's signals are its `[a-z0-9]+` tokens of two characters or more and its jieba words, less stop
words. Unigrams come first, by falling count and then code point; then the bigrams within each part.
Among equals, Latin and Han take turns. The first `max_signals` are kept. A record's structured
signals, such as `tag:`, are outside the cap, and a query word that equals one's value matches it.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby, pairwise, zip_longest

from .folding import fold


def ordered_signals(parts: Sequence[Sequence[str]]) -> list[str]:
    """Return all signals, in the order that a cap keeps them. `parts` have no stop words."""
    counts = Counter(chain.from_iterable(parts))
    by_count = groupby(sorted(counts, key=counts.__getitem__, reverse=True), key=counts.__getitem__)
    ties = [*(list(equals) for _, equals in by_count), _pairs(parts)]
    return [signal for equals in ties for signal in _in_turns(sorted(equals))]


def capped_signals(parts: Sequence[Sequence[str]], cap: int) -> tuple[list[str], bool]:
    """Return the first `cap` of `ordered_signals` in any order, and whether any were cut.

    A cap of 0 keeps all. Every record of a build comes here, so only the tie at the cap is sorted.
    """
    counts = Counter(chain.from_iterable(parts))
    if 0 < cap < len(counts):
        least = sorted(counts.values())[-cap]
        kept = [token for token, count in counts.items() if count > least]
        equals = [token for token, count in counts.items() if count == least]
    else:
        kept, equals = list(counts), _pairs(parts)
        if not 0 < cap < len(kept) + len(equals):
            return kept + equals, False
    return kept + _in_turns(sorted(equals))[: cap - len(kept)], True


def _pairs(parts: Sequence[Sequence[str]]) -> list[str]:
    return list({f"{first}_{second}" for part in parts for first, second in pairwise(part)})


def _in_turns(by_code_point: list[str]) -> list[str]:
    """Alternate Latin and Han signals, or the cap would cut all the Chinese of a page first."""
    if not by_code_point or not by_code_point[0] < "\x80" <= by_code_point[-1]:
        return by_code_point
    first_han = bisect_left(by_code_point, "\x80")
    turns = zip_longest(by_code_point[:first_han], by_code_point[first_han:])
    return list(filter(None, chain.from_iterable(turns)))


def structured_signal(prefix: str, value: str) -> str:
    """Return a signal such as `tag:backup`, with its value folded and bounded."""
    return f"{prefix}:{' '.join(fold(value).split())[:200]}"


def property_key(key: str, value: str) -> str:
    """Return the `PROPERTY` term of one front-matter value."""
    return structured_signal(key.strip().lower(), value)


def signal_weight(records: int, frequency: int) -> float:
    """Return SSR's weight for a signal that `frequency` of the records have."""
    return math.log((records + 1) / (frequency + 1)) + 1
