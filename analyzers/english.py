"""Latin-script tokens: stems, and identifiers both whole and by their parts."""

import re
import threading
from functools import cache, lru_cache
from itertools import chain

import Stemmer

from ..data import read_text
from ..schemas.quick_classes import NamedTuple
from .patterns import lazy_regex

# An identifier, a version or a number with separators; or one of C++, C#, F# and .NET.
TOKEN = (
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])"
    r"|(?:(?<![A-Za-z0-9.])\.(?=(?i:net)(?![A-Za-z0-9])))?"
    r"[A-Za-z0-9]+(?:(?:_+|[.-])[A-Za-z0-9]+)*(?:(?<=[A-Za-z])(?:\+\+|#(?![A-Za-z0-9])))?)"
)
RUN = lazy_regex(r"[A-Za-z0-9]+")
# The plural of an acronym (APIs) is one part.
_PART = lazy_regex(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_BEFORE_DIGITS = lazy_regex(r"(?<![A-Za-z])[A-Za-z]{2,40}(?=[0-9])")
_WITH_DIGITS = lazy_regex(r"[A-Z][a-z]{0,40}[0-9]{1,4}(?![0-9a-z])")
_MODEL_CODE = lazy_regex(r"([a-z]{0,8})([0-9]{2,6})[a-z]{0,5}")  # RTX4090, iPhone15, 4090Ti
# The F103 and the 103 of STM32F103C8. Hexadecimal is no code, and base64 has small letters.
_CODE_IN_CAPITALS = lazy_regex(r"(?=.*[G-Z])(?=.*[0-9])[A-Z0-9]{4,16}")
_CODE_PIECES = lazy_regex(r"[A-Z]+[0-9]+"), lazy_regex(r"[0-9]{3,}")
_JOINED_WORDS = lazy_regex(r"[a-z]++(?:(?:[_-]|\.(?!net$))[a-z]++)++")
_DIGIT = lazy_regex("[0-9]")
_VERSION = lazy_regex(r"[0-9]+(?:\.[0-9]+)+")
# British and American endings, each after as many letters as keep `prise` and `four` out.
_SPELLINGS = [
    (r"^([a-z]{3,}[iy])s(?=(?:e[drs]?|ers|ing|ations?)$)", r"\1z"),
    (r"^([a-z]{3,}[iy])z(?=(?:e[drs]?|ers|ing|ations?)$)", r"\1s"),
    (r"^([a-z]{3,})our(?=(?:s|ed|ing|al|ites?)?$)", r"\1or"),
    (r"^([a-z]{3,})or(?=(?:s|ed|ing|al|ites?)?$)", r"\1our"),
]
_MAY_BE_REGIONAL = lazy_regex("[iy][sz]|ou?r")
_MAX_TERM_CHARS = 100  # anything longer is encoded data

_local = threading.local()  # a stemmer is not safe to share


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return the Snowball stem of a word in lower case."""
    try:
        stemmer = _local.stemmer
    except AttributeError:
        stemmer = _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(stemmer.stemWord(word))


class Token(NamedTuple):
    """The terms of one word, identifier or number."""

    whole: str
    # One term for each run of letters and digits. Case plays no part, so phrases can use them.
    runs: list[str]
    # The runs split further, at changes of case and at digits; unstemmed.
    parts: list[str]
    # Other names for the token: the version in `v2.10.3`, the platform in `ASP.NET`, the
    # number in `RTX4090`.
    also: list[str]


def read_token(token: str) -> Token:
    """Split one match of `TOKEN` into the terms that it is found by."""
    lower = token.lower()
    if token.isdigit() or (token.isalpha() and (token[1:] == lower[1:] or token.isupper())):
        whole = stem(lower[:_MAX_TERM_CHARS])
        return Token(whole, [whole], [lower[:_MAX_TERM_CHARS]], [])
    runs = RUN.findall(token)
    if len(token) > _MAX_TERM_CHARS:
        runs = [run[:_MAX_TERM_CHARS] for run in runs]
    elif _JOINED_WORDS.fullmatch(token):  # most identifiers, which the rest would leave as they are
        return Token(stem("".join(runs)), list(map(stem, runs)), runs, [])
    also = _VERSION.findall(lower) if "." in lower else []
    if lower[0] == "." or lower[-1] in "+#":
        whole = lower
        if len(runs) > 1:
            also.append(lower[lower.rindex(runs[-1].lower()) :])
    else:
        whole = lower if also else stem("".join(runs).lower())
    if ".net" in (lower[:4], lower[-4:]):
        also.append(".net")
    whole = whole[:_MAX_TERM_CHARS]
    parts = list(chain.from_iterable(map(_parts, runs)))
    if _DIGIT.search(token):
        also += _names_by_digits(token, runs, parts)
    if also:
        also = [name for name in dict.fromkeys(also) if name != whole]
    return Token(whole, list(map(stem, map(str.lower, runs))), parts, also)


def _names_by_digits(token: str, runs: list[str], parts: list[str]) -> list[str]:
    """List the names and numbers in a token with digits that are not among its parts."""
    lower, names = token.lower(), []
    if len(parts) > len(runs):
        # Case splits OAuth2 and S3Bucket in the wrong places for `oauth` and `s3`.
        known = {*parts, *map(str.lower, runs)}
        found = map(str.lower, _BEFORE_DIGITS.findall(token) + _WITH_DIGITS.findall(token))
        names += [stem(name) for name in found if name not in known]
    if len(parts) == 1 and (model := _MODEL_CODE.fullmatch(lower)):
        names += [part for part in (stem(model[1]), model[2]) if part[2:] and part not in parts]
    for run in () if token == lower else filter(_CODE_IN_CAPITALS.fullmatch, runs):
        pieces = [piece.lower() for pattern in _CODE_PIECES for piece in pattern.findall(run)]
        names += [piece for piece in pieces if piece not in parts and piece != run.lower()]
    return names


@lru_cache(maxsize=50_000)
def _parts(run: str) -> tuple[str, ...]:
    """Split a run at changes of case and at digits, into lower case."""
    if run.isdigit() or (run.isalpha() and run[1:].islower()):
        return (run.lower(),)
    parts = tuple(map(str.lower, _PART.findall(run)))
    if run.isalpha():
        return parts
    # `K8s`, `x86` and hashes are not made of words.
    wordlike = sum(len(part) for part in parts if len(part) > 1 and part.isalpha())
    return parts if wordlike * 2 >= len(run) else (run.lower(),)


@cache
def _irregular() -> tuple[dict[str, list[str]], dict[str, str]]:
    rows = (line.split() for line in read_text("irregular.txt").splitlines() if line[:1] != "#")
    forms_of = {base: forms for base, *forms in rows}
    return forms_of, {form: base for base, forms in forms_of.items() for form in forms}


def base_forms(word: str) -> list[str]:
    """The stem under which a dictionary lists an irregular form, such as `won` or `largest`."""
    base = _irregular()[1].get(word.lower())
    return [stem(base)] if base else []


def inflections(base: str) -> list[str]:
    """Return the irregular forms of a word, such as `won` for `win`."""
    return _irregular()[0].get(base, [])


def other_spellings(word: str) -> list[str]:
    """Guess the British spelling of an American word, or the reverse. It may be no word."""
    if not _MAY_BE_REGIONAL.search(lower := word.lower()):
        return []
    respelt = (re.sub(pattern, other, lower) for pattern, other in _SPELLINGS)
    return [spelling for spelling in respelt if spelling != lower]
