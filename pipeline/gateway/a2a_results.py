"""An agent's task as a call's result, in the content blocks that a tool's result has."""

import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from typing import Any

from a2a import types
from google.protobuf.json_format import MessageToDict

from ...schemas.calls import CallResult
from ...schemas.record import Record


def result_of(record: Record, task: types.Task) -> CallResult:
    """Give what the agent says first, so that a question survives a cut, and then its artifacts."""
    groups: list[Sequence[types.Part]] = [task.status.message.parts]
    groups += [artifact.parts for artifact in task.artifacts]
    if not any(groups):  # some agents answer only in the messages that they send while they work
        latest = takewhile(lambda m: m.role == types.Role.ROLE_AGENT, reversed(task.history))
        groups = [message.parts for message in latest][::-1]
    data = [_data(part) for parts in groups for part in parts if part.HasField("data")]
    state = _state(task.status.state)
    return CallResult(
        id=record.id,
        digest=record.digest,
        content=[block for parts in groups for block in _blocks(parts)],
        structured_content=data[0] if len(data) == 1 else None,
        is_error=state in ("failed", "rejected", "canceled"),
        state=state,
        task_id=task.id or None,
        context_id=task.context_id or None,
    )


def _state(number: int) -> str:
    """Name a state as `input_required`. One that is not known counts as `working`."""
    is_known = number and number in types.TaskState.values()
    return (
        types.TaskState.Name(number).removeprefix("TASK_STATE_").lower() if is_known else "working"
    )


def _blocks(parts: Sequence[types.Part]) -> Iterable[dict[str, Any]]:
    for kind, run in groupby(parts, lambda part: part.WhichOneof("content")):
        if kind == "text":  # a streamed text comes in pieces
            yield {"type": "text", "text": "".join(part.text for part in run)}
        elif kind:
            yield from map(_block, run)


def _block(part: types.Part) -> dict[str, Any]:
    """Convert a part that is no text. A file's address is passed on, and never fetched."""
    if part.HasField("data"):
        return {"type": "text", "text": json.dumps(_data(part), ensure_ascii=False)}
    name, typed = part.filename or "file", {"mimeType": part.media_type} if part.media_type else {}
    if part.HasField("url"):
        return {"type": "resource_link", "uri": part.url, "name": name, **typed}
    data = b64encode(part.raw).decode()
    if (kind := part.media_type.partition("/")[0]) in ("image", "audio"):
        return {"type": kind, "data": data, **typed}
    content = {"text": part.raw.decode(errors="replace")} if kind == "text" else {"blob": data}
    return {"type": "resource", "resource": {"uri": f"attachment:{name}", **typed, **content}}


def _data(part: types.Part) -> Any:
    try:
        return json.loads(json.dumps(MessageToDict(part.data)), parse_float=_number)
    except ValueError:
        return "[Data that is not valid JSON is left out.]"


def _number(text: str) -> int | float:
    """Read `7.0` as 7, since the SDK makes a float of every number."""
    return int(text[:-2]) if text.endswith(".0") else float(text)
