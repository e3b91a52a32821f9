"""Whether what a reader is shown holds the answer to a question."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ...schemas.record import Record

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


def record_holds(record: Record, answers: Iterable[str]) -> bool:
    """Tell whether a record has one of the answers at all, with or without its markup."""
    texts = (record.title, record.body, record.display_lines, record.text)
    whole = "\0".join(map(_bare, texts))
    return any(_bare(answer) in whole for answer in answers)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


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
