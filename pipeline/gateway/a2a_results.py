"""An agent's task as a call's result, in the content blocks that a tool's result has."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from typing import Any

from a2a import types
from google.protobuf.json_format import MessageToDict

from ...schemas.calls import CallResult
from ...schemas.record import Record


def result_of(record: Record, task: types.Task) -> CallResult:
    """Give what the agent says first, so that a question survives a cut, and then its artifacts."""
    parts = list(task.status.message.parts)
    parts += [part for artifact in task.artifacts for part in _joined(artifact.parts)]
    if not parts:  # some agents answer only in the messages that they send while they work
        latest = takewhile(lambda m: m.role == types.Role.ROLE_AGENT, reversed(task.history))
        parts = [part for message in reversed(list(latest)) for part in message.parts]
    data = [_data(part) for part in parts if part.HasField("data")]
    state = _state(task.status.state)
    return CallResult(
        id=record.id,
        digest=record.digest,
        content=[_block(part) for part in parts if part.WhichOneof("content")],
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


def _joined(parts: Iterable[types.Part]) -> Iterator[types.Part]:
    """Join each run of an artifact's texts, since a streamed text is kept as its pieces."""
    for is_text, run in groupby(parts, lambda part: part.HasField("text")):
        if is_text:
            yield types.Part(text="".join(part.text for part in run))
        else:
            yield from run


def _block(part: types.Part) -> dict[str, Any]:
    """Convert a part. A file's address is passed on, and never fetched."""
    if part.HasField("text"):
        return {"type": "text", "text": part.text}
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
    """Return a part's JSON. Its keys are sorted, since the SDK gives them in a random order."""
    try:
        return json.loads(json.dumps(MessageToDict(part.data), sort_keys=True), parse_float=_number)
    except ValueError:
        return "[Data that is not valid JSON is left out.]"


def _number(text: str) -> int | float:
    """Read `7.0` as 7, since the SDK makes a float of every number."""
    return int(text[:-2]) if text.endswith(".0") else float(text)
