"""A tool's result within a budget. Only its text is counted and cut."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...schemas.calls import CallResult
from .budget import largest_fitting
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer


def text_of(block: dict[str, Any]) -> str | None:
    """Return the text of a text block or of an embedded text file, and None for other content."""
    text: str | None = block.get("resource", block).get("text")
    return text


def plain_text(result: CallResult) -> str:
    """Return all the text of a result."""
    return "\n".join(text for block in result.content if (text := text_of(block)) is not None)


def fit_result(
    result: CallResult,
    budget: int,
    tokenizer: Tokenizer,
    render: Callable[[CallResult], str] = plain_text,
) -> CallResult:
    """Cut the end off a result's text, until what `render` makes of it fits the budget."""
    length = sum(len(text_of(block) or "") for block in result.content)
    most = min(length, budget * MAX_CHARS_PER_TOKEN)
    if length == most:
        text = render(result)
        # No token is less than a byte, so a short text needs no counting.
        if len(text.encode(errors="replace")) <= budget or tokenizer.count(text) <= budget:
            return result
    size = largest_fitting(0, most, lambda n: tokenizer.count(render(_cut(result, n))), budget)
    return _cut(result, size)


def _cut(result: CallResult, size: int) -> CallResult:
    content = []
    for block in result.content:
        if (text := text_of(block)) is None:
            content.append(block)
        elif size > 0:
            kept, size = {"text": text[:size]}, size - len(text)
            inner = {"resource": block["resource"] | kept} if "resource" in block else kept
            content.append(block | inner)
    return replace(result, content=content, truncated=True)
