"""The English equivalents in a CC-CEDICT entry, which is written for people to read."""

from collections.abc import Iterator

from ..folding import fold
from ..patterns import lazy_regex
from .word_lists import STOP_WORDS

ASIDE = lazy_regex(r"\([^()]*\)|\[[^\]]*\]")
_NOT_A_MEANING = lazy_regex(
    r"CL:|see |surname |used in |also written|(?:\w+ )?(?:variant of|pr\. )"
)
_RARE_SENSE = lazy_regex(r"\((?:old|archaic|literary|dialect|slang|classical|Cantonese|bound form)")
_CROSS_REFERENCE = lazy_regex(r"(?:see|variant of|abbr\. for|same as) (?:\S+\|)?([^\s\[|,/]+)\[")
WORD = lazy_regex(r"[a-z0-9]+")
_FILLER = STOP_WORDS | {"sb", "sth", "one", "oneself", "etc", "lit", "fig", "esp", "abbr", "e", "g"}

# How far each is trusted, where 1 is the first sense.
_EACH_LATER_SENSE = 0.93
_LAST_SENSES = 0.6
_RARE = 0.5
_WORD_OF_A_GLOSS = {2: 0.55, 3: 0.35, 4: 0.25}


def glosses(senses: str, is_name: bool, longest: int = 4) -> Iterator[tuple[str, float]]:
    """Short equivalents, and the words of those with up to `longest` words, each with its trust."""
    rank = 1.0
    for sense in senses.split("/"):
        if sense.isalpha() and sense.isascii():
            if (word := sense.lower()) not in _FILLER:
                yield word, rank
        elif _NOT_A_MEANING.match(sense):
            continue
        elif "(" in sense or "[" in sense:
            trust = rank * _RARE if _RARE_SENSE.search(sense) else rank
            yield from _sense_glosses(ASIDE.sub("", sense), trust, is_name, longest)
        else:
            yield from _sense_glosses(sense, rank, is_name, longest)
        rank = max(rank * _EACH_LATER_SENSE, _LAST_SENSES)


def _sense_glosses(
    sense: str, trust: float, is_name: bool, longest: int
) -> Iterator[tuple[str, float]]:
    for gloss in (sense.lower() if sense.isascii() else fold(sense)).split(";"):
        # After a name's comma comes its description: "Warsaw, capital of Poland".
        for clause in gloss.split(",")[: 1 if is_name else 3]:
            words = WORD.findall(clause)
            content = [word for word in words if word not in _FILLER]
            if len(content) == 1:
                yield content[0], trust
                continue
            if 1 < len(content) < 4:
                while words[-1] in _FILLER:
                    words.pop()
                yield " ".join(words[words.index(content[0]) :]), trust
            if 1 < len(content) <= longest:
                diluted = trust * _WORD_OF_A_GLOSS[len(content)]
                yield from [(word, diluted) for word in content if not word.isdigit()]


def cross_reference(senses: str) -> str | None:
    """The word that an entry such as "variant of …" sends the reader to."""
    found = "[" in senses and _CROSS_REFERENCE.search(senses)
    return fold(found[1]) if found else None
