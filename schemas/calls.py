"""What `call`, `calls` and `approve` take and answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class CallRequest(NamedTuple):
    """One call, as `Catalog.call` describes it."""

    id: str
    arguments: Mapping[str, Any] | str | None
    digest: str | None
    timeout: float | None
    caller: str | None
    purpose: str | None


@dataclass
class CallResult:
    """What a tool or an agent answered. All of it is the server's own, untrusted data."""

    id: str
    digest: str
    # MCP content blocks as JSON, such as `{"type": "text", "text": …}` or an image.
    content: list[dict[str, Any]]
    structured_content: Any
    # Whether it says that it failed.
    is_error: bool
    # Whether its text was cut to the budget.
    truncated: bool = False
    # If it was cut: what to give `call` as `rest`, to read on.
    rest: str | None = None
    # For an agent: `completed`, `failed`, `rejected` or `canceled`; `input_required` or
    # `auth_required`, if it asks for something; or `submitted` or `working`, if it goes on.
    state: str | None = None
    task_id: str | None = None
    context_id: str | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether an agent's task goes on, and can be asked after."""
        return self.state in ("submitted", "working")


@dataclass
class Attempt:
    """One entry of the call log. It never has arguments or results."""

    started: str
    caller: str | None
    purpose: str | None
    id: str
    # None if the call was refused before its record was looked up.
    digest: str | None = None
    # `ok`, `tool_error`, `denied`, `invalid`, `failed`, `timeout` or `cancelled`.
    # `unfinished` is a call that is under way, or during which mulu was killed.
    outcome: str = "unfinished"
    wall_s: float = 0.0


@dataclass
class CallLog:
    """The attempts to call, oldest first."""

    calls: list[Attempt]
    warnings: list[str]


@dataclass
class ToolChange:
    """How a pinned tool or card differs from what was approved. `change` is `new` or `changed`."""

    id: str
    change: str
    digest: str
    approved_digest: str | None
    # A unified diff of its JSON definition.
    diff: str


@dataclass
class Review:
    """The tools and cards that were just approved, and those that are still held."""

    approved: list[ToolChange]
    held: list[ToolChange]
