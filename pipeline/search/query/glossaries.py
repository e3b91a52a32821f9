"""The two glossaries that belong to one catalog: the owner's file, and what its pages teach."""

from collections import Counter, defaultdict
from functools import lru_cache
from itertools import islice

from ....analyzers.folding import is_han
from ....analyzers.lexicon.glossary import equivalents, parse_glossary, term_key
from ....analyzers.lexicon.store import Equivalent
from ....schemas import fields
from ....schemas.errors import ConfigError, InputError
from ....schemas.query import Prefix
from ....schemas.settings import Settings
from ...config.loading import read_bytes
from ...files.decoding import decode
from .plausibility import is_plausible
from .statistics import Statistics

# The equivalents of each `term_key`.
Glossary = dict[str, list[Equivalent]]
OWNERS, LEARNED = "glossary", "learned"
_LEARNED_PER_TERM = 3
# Of the pages that teach the usual translation, the share that another one needs.
_LEAST_SHARE = 0.25


def load_glossary(settings: Settings) -> tuple[Glossary, list[str]]:
    """Read the owner's glossary as it is now, and say what is wrong with it."""
    if not settings.analysis.glossary:
        return {}, []
    path = settings.resolve(settings.analysis.glossary)
    try:
        glossary, bad_lines = _parse(read_bytes(path))
    except ConfigError as error:
        return {}, [str(error)]
    except InputError as error:
        return {}, [f"{path}: {error}."]
    return glossary, [f"{path}: line {n} was skipped; write `term = term`." for n in bad_lines[:3]]


@lru_cache(maxsize=4)
def _parse(content: bytes) -> tuple[Glossary, list[int]]:
    groups, bad_lines = parse_glossary(decode(content))
    glossary: Glossary = defaultdict(list)
    for key, term in equivalents(groups):
        glossary[key].append(Equivalent(OWNERS, 1.0, term))
    return dict(glossary), bad_lines


def learned_prefix(key: str) -> Prefix:
    """Return the prefix under which the index lists what was learned for a term."""
    return Prefix(fields.LEARNED, key + fields.SEPARATOR)


def _votes(listing: dict[str, int], glossary: Glossary) -> list[tuple[str, int]]:
    """Count the pages for the usual translations of one term, but for those the owner defines."""
    pages: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    terms: dict[str, str] = {}
    for term, count in sorted(listing.items(), key=lambda item: -item[1]):
        other = term.split(fields.SEPARATOR)[1]
        if (key := term_key(other)) not in glossary:
            pages[spellings.setdefault(key, other)] += count
            terms[other] = term
    believed = (pair for pair in pages.most_common() if _is_believed(terms[pair[0]], pair[1]))
    usual = list(islice(believed, _LEARNED_PER_TERM))
    return [(term, count) for term, count in usual if count >= usual[0][1] * _LEAST_SHARE]


def _is_believed(term: str, pages: int) -> bool:
    """Judge a `LEARNED` term that so many pages teach."""
    key, other, origin = term.split(fields.SEPARATOR)
    chinese, english = (key, term_key(other)) if is_han(key) else (other, key)
    return is_plausible(chinese, english, pages, in_brackets=origin == "page")


def learned_equivalents(listing: dict[str, int], glossary: Glossary) -> list[Equivalent]:
    """Turn the listing of a `learned_prefix` into translations, trusted by how many pages agree."""
    votes = _votes(listing, glossary)
    return [Equivalent(LEARNED, (n / (votes[0][1] + 0.25)) ** 0.5, term) for term, n in votes]


def learned_pairs(statistics: Statistics, glossary: Glossary) -> list[tuple[str, str, int]]:
    """List the Chinese and English that searches use, and how many pages teach it, most first."""
    by_term: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for term, count in statistics.terms([Prefix(fields.LEARNED, "")])[0].items():
        by_term[term.partition(fields.SEPARATOR)[0]][term] = count
    terms = [
        (chinese, english, pages)
        for chinese, listing in by_term.items()
        if is_han(chinese) and chinese not in glossary
        for english, pages in _votes(listing, glossary)
    ]
    return sorted(terms, key=lambda term: -term[2])
