"""A tool's whole result within a budget: text, links, files, images and structured content."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...schemas.calls import CallResult
from .budget import largest_fitting
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer

Block = dict[str, Any]

# Binary data cannot be cut, and each model prices it differently, so it counts by a fixed rule.
# One image fits the default budget of `mulu serve`. Other files may reach a model as base64 text.
_LEAST_BINARY_TOKENS = 1_000
_BYTES_PER_TOKEN = {"image": 4_000, "audio": 500}
_EXTRAS = ("_meta", "annotations", "icons")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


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
    return "\n".join([*lead, *map(_encode, [*blocks, *structured])])


def fit_result(
    result: CallResult,
    budget: int,
    tokenizer: Tokenizer,
    render: Callable[[CallResult], str] = counted_text,
) -> CallResult:
    """Cut a result until what `render` makes of it, with its binary data, fits the budget.

    Binary blocks stay whole while they leave a quarter of the budget, and then structured content
    while it leaves half of the rest. The other blocks are cut from the end.
    """

    def tokens(draft: CallResult) -> int:
        text, binary = render(draft), sum(map(_binary_tokens, draft.content))
        is_huge = len(text) > budget * MAX_CHARS_PER_TOKEN
        return binary + (max(len(text) // 4, budget + 1) if is_huge else tokenizer.count(text))

    if tokens(result) <= budget:
        return result
    structured = without_repeat(result).structured_content
    # What stays however short the rest is cut.
    whole = replace(result, content=[], structured_content=None, truncated=True)
    blocks: list[Block] = []
    left_out: list[int] = []
    for block in (without(block, *_EXTRAS) for block in result.content):
        if not (price := _binary_tokens(block)):
            blocks.append(block)
            continue
        draft = replace(whole, content=[*whole.content, block])
        if not left_out and tokens(draft) <= budget * 3 / 4:
            whole = draft
        else:
            left_out.append(price)
    if left_out:
        note = f"[Images, sounds or files left out: {len(left_out)}, of {sum(left_out)} tokens.]"
        blocks.insert(0, {"type": "text", "text": note})
    if structured is not None:
        draft = replace(whole, structured_content=structured)
        if tokens(draft) <= (budget + tokens(whole)) / 2:
            whole = draft
        else:
            blocks.append({"type": "text", "text": _encode(structured)})

    def cut(size: int) -> CallResult:
        return replace(whole, content=[*_first_chars(blocks, size), *whole.content])

    most = min(sum(len(_encode(block)) for block in blocks), budget * MAX_CHARS_PER_TOKEN)
    return cut(largest_fitting(0, most, lambda size: tokens(cut(size)), budget))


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
        fields = block.get("resource", block)
        key = "text" if "text" in fields else "description"
        text = fields.get(key, "")
        size -= sum(len(str(value)) for name, value in fields.items() if name not in (key, "type"))
        if size <= 0:
            break
        if len(text) > size:
            fields = fields | {key: text[:size]}
        kept.append(block | {"resource": fields} if "resource" in block else fields)
        size -= max(len(text), 1)
    return kept
