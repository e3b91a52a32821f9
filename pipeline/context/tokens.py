"""Counting tokens: exactly with a named tokenizer, or by an estimate that errs high."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ...schemas.errors import UsageError
from .estimate import estimate_tokens

ESTIMATE = "estimate"
# More than ordinary text has. It bounds a draft, so that a huge record is never counted whole.
MAX_CHARS_PER_TOKEN = 12
# bpe-openai refuses a text of over 200,000 tokens, and a character can take four.
_CHUNK_CHARS = 40_000
_LAST_BOUNDARY = re.compile(r".*(?:\n(?=[^\s/])|[A-Za-z](?= [A-Za-z]))", re.DOTALL)
_OPENAI = ("o200k_base", "cl100k_base")


class Tokenizer(NamedTuple):
    """A way to count tokens, and the name that replies give it."""

    name: str
    count: Callable[[str], int]


@cache
def load_tokenizer(name: str | None) -> Tokenizer:
    """Return the named tokenizer, or the estimate. Raises UsageError if it cannot be loaded."""
    if name in (None, ESTIMATE):
        return Tokenizer(ESTIMATE, estimate_tokens)
    try:
        if name in _OPENAI:
            import bpe_openai

            encoding = bpe_openai.get_encoding(name)
            return Tokenizer(
                name, lambda text: sum(len(encoding.encode_ordinary(c)) for c in _chunks(text))
            )
        if name and name.startswith("hf:"):
            return Tokenizer(name, _hugging_face(name[3:]))
    except ImportError as error:
        raise UsageError(
            f"The tokenizer {name} needs {error.name}. Install mulu with its `tokenizers` extra."
        ) from None
    choices = ", ".join([ESTIMATE, *_OPENAI, "hf:NAME_OR_FILE"])
    raise UsageError(f"`{name}` is not a tokenizer. Use one of: {choices}.")


def _chunks(text: str) -> Iterator[str]:
    """Split a long text, where possible at places that no token spans."""
    start = 0
    while len(text) - start > _CHUNK_CHARS:
        boundary = _LAST_BOUNDARY.match(text, start, start + _CHUNK_CHARS)
        end = boundary.end() if boundary else start + _CHUNK_CHARS
        yield text[start:end]
        start = end
    yield text[start:]


def _hugging_face(name: str) -> Callable[[str], int]:
    import tokenizers

    path = os.path.expanduser(name)
    path = os.path.join(path, "tokenizer.json") if os.path.isdir(path) else path
    try:
        if os.path.exists(path) or name.endswith(".json"):
            tokenizer = tokenizers.Tokenizer.from_file(path)
        else:
            tokenizer = tokenizers.Tokenizer.from_pretrained(name)
        # A model's own file often truncates, which would make any text seem to fit.
        tokenizer.truncation = tokenizer.padding = None
        compiled = tokenizer.compile()
    except Exception as error:  # the hub's client has errors of many kinds
        raise UsageError(
            f"The tokenizer hf:{name} cannot be loaded ({str(error)[:200]}). "
            "Give a model's name on Hugging Face, or the path of a tokenizer.json."
        ) from None
    return lambda text: len(compiled.encode(text, add_special_tokens=False).ids)
