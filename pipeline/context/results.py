"""A call's whole result within a budget: text, links, files, images and structured content."""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from ...schemas.calls import CallResult
from ...schemas.errors import UsageError
from .budget import largest_fitting
from .quoting import compact_json
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer

Block = dict[str, Any]

# Binary data cannot be cut, and each model prices it differently, so it counts by a fixed rule.
# One image fits the default budget of `mulu serve`. Other files may reach a model as base64 text.
_LEAST_BINARY_TOKENS = 1_000
_BYTES_PER_TOKEN = {"image": 4_000, "audio": 500}
METADATA_KEYS = ("_meta", "annotations", "icons")


def text_of(block: Block) -> str | None:
    """Return the text of a text block or of an embedded text file, and None for other content."""
    text: str | None = block.get("resource", block).get("text")
    return text


def data_of(block: Block) -> str | None:
    """Return the base64 of an image, a sound or an embedded binary file, and None for the rest."""
    data: str | None = block.get("resource", {}).get("blob", block.get("data"))
    return data


def without(block: Block, *keys: str) -> Block:
    """Return a block without these fields, in its embedded file too."""
    return {
        key: without(value, *keys) if key == "resource" else value
        for key, value in block.items()
        if key not in keys
    }


def without_repeat(result: CallResult) -> CallResult:
    """Leave the structured content out if the text says the same, as MCP asks of a tool."""
    if (structured := result.structured_content) is None:
        return result
    texts = [text for block in result.content if (text := text_of(block)) is not None]
    values = [_parsed(text) for text in texts]
    # The official SDK wraps what is no object in `result`, and gives a list one block an item.
    forms = [*texts, *values, texts, values] if texts else []
    if any(structured in (form, {"result": form}) for form in forms):
        return replace(result, structured_content=None)
    return result


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def counted_text(result: CallResult) -> str:
    """Return all of a result but its binary data: a leading text as it is, and the rest as JSON."""
    blocks = [without(block, "data", "blob") for block in result.content]
    lead = [blocks.pop(0)["text"]] if blocks and blocks[0].keys() == {"type", "text"} else []
    structured = [] if result.structured_content is None else [result.structured_content]
    return "\n".join([*lead, *map(compact_json, [*blocks, *structured])])


class Measure(NamedTuple):
    """A budget, and how a result is counted against it."""

    budget: int
    tokenizer: Tokenizer
    # It gives all that a reader is shown of a result, but for its binary data.
    render: Callable[[CallResult], str] = counted_text

    def tokens(self, result: CallResult) -> int:
        """Count a result. One that is far over the budget is only estimated."""
        text, binary = self.render(result), sum(map(_binary_tokens, result.content))
        if len(text) > self.budget * MAX_CHARS_PER_TOKEN:
            return binary + max(len(text) // 4, self.budget + 1)
        return binary + self.tokenizer.count(text)


class Place(NamedTuple):
    """A place in a list of blocks: the index of one, and that of a character in its text."""

    block: int
    char: int


def task_fields(result: CallResult) -> dict[str, str]:
    """Return those of an agent's `state`, `task_id` and `context_id` that a result has."""
    fields = {"state": result.state, "task_id": result.task_id, "context_id": result.context_id}
    return {name: value for name, value in fields.items() if value}


def fit_result(result: CallResult, measure: Measure, rest: str) -> tuple[CallResult, list[Block]]:
    """Cut a result to its budget, with room for `rest`. Also return the blocks that were left out.

    Binary blocks stay whole while they leave a quarter of the budget, and then structured content
    while it leaves half of the rest. The other blocks are cut from the end.
    """
    budget, tokens = measure.budget, measure.tokens
    if tokens(result) <= budget:
        return result, []
    structured = without_repeat(result).structured_content
    # What stays however short the rest is cut.
    whole = replace(result, content=[], structured_content=None, truncated=True, rest=rest)
    blocks: list[Block] = []
    if task_fields(whole) and tokens(whole) > budget:  # as text, the ids can be read in parts
        blocks.append({"type": "text", "text": compact_json(task_fields(whole))})
        whole = replace(whole, state=None, task_id=None, context_id=None)
    left_out: list[Block] = []
    for block in (without(block, *METADATA_KEYS) for block in result.content):
        if not _binary_tokens(block):
            blocks.append(block)
            continue
        draft = replace(whole, content=[*whole.content, block])
        if not left_out and tokens(draft) <= budget * 3 / 4:
            whole = draft
        else:
            left_out.append(block)
    if left_out:
        price = sum(map(_binary_tokens, left_out))
        note = f"[Images, sounds or files left out: {len(left_out)}, of {price} tokens.]"
        blocks.insert(0, {"type": "text", "text": note})
    if structured is not None:
        draft = replace(whole, structured_content=structured)
        if tokens(draft) <= (budget + tokens(whole)) / 2:
            whole = draft
        else:
            blocks.append({"type": "text", "text": compact_json(structured)})

    def showing(first: list[Block]) -> CallResult:
        return replace(whole, content=[*first, *whole.content])

    first = _first_fitting(blocks, lambda first: tokens(showing(first)), budget)
    return showing(first), _from(blocks, _after(blocks, first, Place(0, 0))) + left_out


def next_part(
    result: CallResult, start: Place, measure: Measure | None, name: Callable[[Place], str]
) -> CallResult:
    """Return as many of a result's blocks from `start` on as fit. `name` makes its `rest`.

    Raises UsageError if none of the next block fits.
    """
    blocks = _from(result.content, start)
    last = replace(result, content=blocks, truncated=False, rest=None)
    if measure is None or measure.tokens(last) <= measure.budget:
        return last

    def showing(first: list[Block]) -> CallResult:
        return replace(last, content=first, truncated=True, rest=name(_after(blocks, first, start)))

    def tokens(first: list[Block]) -> int:
        return measure.tokens(showing(first))

    if texts := list(takewhile(lambda block: not _binary_tokens(block), blocks)):
        first = _first_fitting(texts, tokens, measure.budget)
    else:
        first = blocks[
            : largest_fitting(0, len(blocks), lambda n: tokens(blocks[:n]), measure.budget)
        ]
    if not first:
        raise UsageError(
            f"Rest `{name(Place(start.block + 1, 0))}` skips the next part, which needs a budget "
            f"of {tokens(blocks[:1])}."
        )
    return showing(first)


def _first_fitting(
    blocks: list[Block], tokens: Callable[[list[Block]], int], budget: int
) -> list[Block]:
    most = min(sum(len(compact_json(block)) for block in blocks), budget * MAX_CHARS_PER_TOKEN)
    size = largest_fitting(0, most, lambda size: tokens(_first_chars(blocks, size)), budget)
    return _first_chars(blocks, size)


def _after(blocks: list[Block], first: list[Block], start: Place) -> Place:
    """Return where the `first` of some blocks end. The blocks themselves begin at `start`."""
    if not first:
        return start
    index = len(first) - 1
    if (shown := len(_text(first[index]))) == len(_text(blocks[index])):
        return Place(start.block + len(first), 0)
    return Place(start.block + index, shown + (0 if index else start.char))


def _from(blocks: list[Block], start: Place) -> list[Block]:
    rest = blocks[start.block :]
    if rest and start.char:
        rest[0] = _with_text(rest[0], _text(rest[0])[start.char :])
    return rest


def _binary_tokens(block: Block) -> int:
    if (data := data_of(block)) is None:
        return 0
    kind = block["resource"].get("mimeType", "") if "resource" in block else block["type"]
    rate = _BYTES_PER_TOKEN.get(kind.partition("/")[0], 1)
    return max(_LEAST_BINARY_TOKENS, len(data) * 3 // 4 // rate)


def _first_chars(blocks: list[Block], size: int) -> list[Block]:
    """Return the first blocks, with `size` characters in their texts and addresses together."""
    kept = []
    for block in blocks:
        fields, text = block.get("resource", block), _text(block)
        uncut = (value for name, value in fields.items() if name not in (_key(fields), "type"))
        if (size := size - sum(len(str(value)) for value in uncut)) <= 0:
            break
        kept.append(_with_text(block, text[:size]) if len(text) > size else block)
        size -= max(len(text), 1)
    return kept


def _key(fields: Block) -> str:
    """Name the field that can be cut: a text, or a link's description."""
    return "text" if "text" in fields else "description"


def _text(block: Block) -> str:
    fields = block.get("resource", block)
    return str(fields.get(_key(fields), ""))


def _with_text(block: Block, text: str) -> Block:
    fields = block.get("resource", block)
    fields = fields | {_key(fields): text}
    return block | {"resource": fields} if "resource" in block else fields
