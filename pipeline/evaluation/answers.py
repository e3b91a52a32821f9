"""Whether what a reader is shown holds the answer to a question."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

# They say where a text is, and their digits and words must not pass for an answer.
_PLACE_KEYS = ("id", "lines")


def holds(text: str, answers: Iterable[str]) -> bool:
    """Tell whether a text has one of the answers, whatever its case and white space."""
    text = _fold(text)
    return any(answer in text for answer in map(_fold, answers) if answer)


def context_holds(context: str, answers: Iterable[str]) -> bool:
    """Tell whether a candidate in a context's JSON has one of the answers."""
    candidates = json.loads(context)["candidates"] if context else []
    return holds("\0".join(_texts(candidates)), answers)


def _fold(text: str) -> str:
    return "".join(text.split()).casefold()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in _PLACE_KEYS]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
