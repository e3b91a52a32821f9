"""JSON, JSON Lines and JSON with comments, within bounds."""

import json
import re
from typing import Any

from ...schemas.errors import InputError
from ...schemas.limits import MAX_NESTING
from .encoding import without_surrogates

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = f"it nests over {MAX_NESTING} levels deep; flatten it"


def parse_values(text: str) -> list[Any]:
    """Every top-level value: one for a JSON file, one a line for JSON Lines."""
    try:
        values = _parse_leniently(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"it is not valid JSON ({error.msg}: {place}); correct it") from None
    except ValueError:
        raise InputError("it has a number with thousands of digits; correct it") from None
    if not values:
        raise InputError("it is empty; write `[]` for an empty catalog")
    _check_depth(values)
    if _ESCAPED_SURROGATE.search(text):
        values = json.loads(without_surrogates(json.dumps(values, ensure_ascii=False)))
    return values


def _parse_leniently(text: str) -> list[Any]:
    try:
        return _parse(text)
    except json.JSONDecodeError:
        for extension in (_COMMENT, _TRAILING_COMMA):
            text = extension.sub(lambda m: m[1] or re.sub(r"[^\n]", " ", m[0]), text)
        return _parse(text)


def _parse(text: str) -> list[Any]:
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _DECODER.raw_decode(text, space.end())
        values.append(value)
    return values


def _check_depth(level: list[Any]) -> None:
    for _ in range(MAX_NESTING + 1):
        level = [value for value in level if value.__class__ is dict or value.__class__ is list]
        if not level:
            return
        level = [item for v in level for item in (v.values() if v.__class__ is dict else v)]
    raise InputError(_TOO_DEEP)


# Sorted keys, so that a server that only reorders them has not changed its digests.
canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode
