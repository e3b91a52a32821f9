"""One call to an A2A agent through the official SDK: send a message, and follow its task.

The task's id must be known before a timeout, or nobody could ask after it. So a new task is
streamed if the card offers that, and is otherwise started without waiting and then polled.
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from typing import Any
from uuid import uuid4

import httpx2
from a2a import types
from a2a.client import A2AClientError, ClientConfig, ClientFactory
from a2a.types import TaskState
from a2a.utils.errors import A2AError
from google.protobuf.json_format import MessageToDict, ParseDict

from ...schemas.endpoint import Endpoint
from ...schemas.errors import InputError
from .a2a_http import AgentHttpClient
from .http import StatusError

_ENDED = (
    TaskState.TASK_STATE_COMPLETED,
    TaskState.TASK_STATE_FAILED,
    TaskState.TASK_STATE_CANCELED,
    TaskState.TASK_STATE_REJECTED,
)
_ASKING = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)
_FIRST_POLL_S, _SLOWEST_POLL_S = 0.05, 2.0
# A caller has to send an id back, so a longer one is of no use.
_MAX_ID_CHARS = 500


class Refused(InputError):
    """The agent answered with an error of the protocol. The message is the agent's own."""


def user_message(text: str | None, data: dict[str, Any] | None) -> types.Message:
    """Make the message to send. Raises InputError if the protocol cannot carry the data."""
    message = types.Message(message_id=str(uuid4()), role=types.Role.ROLE_USER)
    if text:
        message.parts.add(text=text)
    if data is not None:
        try:
            sent = MessageToDict(ParseDict(data, message.parts.add().data))
        except Exception:  # protobuf has several errors for this
            raise InputError("it is nested too deeply, or has too large a number") from None
        if sent != data:  # the SDK holds every number as a double
            raise InputError("an integer of over 15 digits would be rounded, so give it as text")
    return message


class AgentClient:
    """The requests of one call. `task` is all that is known so far, even after an error.

    An agent that answers with a plain message has a completed `task` with no id.
    Each method raises InputError.
    """

    def __init__(
        self, endpoint: Endpoint, headers: Mapping[str, str], task_id: str, context_id: str
    ) -> None:
        self.task = types.Task(id=task_id, context_id=context_id)
        self.has_answered = False
        # Only what a call needs goes to the SDK, so that it cannot choose another address.
        interface = types.AgentInterface(
            url=endpoint.url,
            protocol_binding=endpoint.binding,
            protocol_version=endpoint.version,
            tenant=endpoint.tenant,
        )
        with _translating_errors():
            self._http = AgentHttpClient(endpoint.url, headers)
            card = types.AgentCard(supported_interfaces=[interface])
            card.capabilities.streaming = self._streams = endpoint.streams
            config = ClientConfig(
                httpx_client=self._http, supported_protocol_bindings=[endpoint.binding]
            )
            self._sdk = ClientFactory(config).create(card)

    @property
    def is_working(self) -> bool:
        """Whether the agent has neither ended the task nor asked for something."""
        return self.task.status.state not in _ENDED + _ASKING

    async def send(self, message: types.Message) -> None:
        """Send a message once, and wait until its task ends or asks for something."""
        is_answer = bool(self.task.id)
        message.task_id, message.context_id = self.task.id, self.task.context_id
        request = types.SendMessageRequest(message=message)
        # Asked not to wait for an answer's outcome, an agent may give its question again.
        request.configuration.return_immediately = not (is_answer or self._streams)
        events: Any = self._sdk.send_message(request)
        try:
            with _translating_errors():
                async with aclosing(events):
                    async for event in events:
                        # A stream may start with the task as it was before this message.
                        may_be_old = is_answer and not self.has_answered and event.HasField("task")
                        self._apply(event)
                        if may_be_old and self._streams and self.task.status.state in _ASKING:
                            self.task.ClearField("status")
                        if not self.is_working:
                            return
        except InputError as error:
            # A stream that breaks off is no harm, since the task can be polled.
            if isinstance(error, Refused) or not self.has_answered:
                raise
        if not self.has_answered:
            raise InputError("its reply has neither a task nor a message")
        await self.wait()

    async def wait(self) -> None:
        """Poll the task until it ends or asks for something."""
        pause = _FIRST_POLL_S
        while True:
            with _translating_errors():
                task = await self._sdk.get_task(types.GetTaskRequest(id=self.task.id))
            self._apply(types.StreamResponse(task=task))
            if not self.is_working:
                return
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _SLOWEST_POLL_S)

    async def cancel(self) -> None:
        """Ask the agent to cancel the task."""
        with _translating_errors():
            task = await self._sdk.cancel_task(types.CancelTaskRequest(id=self.task.id))
        self._apply(types.StreamResponse(task=task))

    async def close(self) -> None:
        """Close the connection. The task goes on."""
        with suppress(httpx2.HTTPError):
            await self._http.aclose()

    def _apply(self, event: types.StreamResponse) -> None:
        """Bring `task` up to date with one event."""
        if (kind := event.WhichOneof("payload")) is None:
            return
        task, payload = self.task, getattr(event, kind)
        task_id = task.id or (payload.id if kind == "task" else payload.task_id)
        context_id = task.context_id or payload.context_id
        if max(len(task_id), len(context_id)) > _MAX_ID_CHARS:
            raise InputError(f"it gave an id of over {_MAX_ID_CHARS} characters")
        if not task_id and kind != "message":
            raise InputError("it gave a task with no id")
        if kind == "task":
            task.CopyFrom(payload)
        elif kind == "artifact_update":
            _add_artifact(task, payload)
        else:
            if task.status.HasField("message"):
                task.history.append(task.status.message)
            done = types.TaskStatus(state=TaskState.TASK_STATE_COMPLETED)
            task.status.CopyFrom(done if kind == "message" else payload.status)
            if kind == "message":
                task.status.message.CopyFrom(payload)
        task.id, task.context_id, self.has_answered = task_id, context_id, True


def _add_artifact(task: types.Task, update: types.TaskArtifactUpdateEvent) -> None:
    new = update.artifact
    old = next((each for each in task.artifacts if each.artifact_id == new.artifact_id), None)
    if old is None:
        task.artifacts.append(new)
    elif update.append:
        old.parts.extend(new.parts)
    else:
        old.CopyFrom(new)


@contextmanager
def _translating_errors() -> Iterator[None]:
    """Turn the SDK's errors into InputError, with no address or header in the message."""
    try:
        yield
    except InputError:
        raise
    except A2AError as error:
        cause = error.__cause__
        if not isinstance(error, A2AClientError) or cause is None:
            raise Refused(str(error)) from None
        if isinstance(cause, httpx2.HTTPStatusError):
            raise StatusError(cause.response) from None
        if isinstance(cause, httpx2.LocalProtocolError):  # its text quotes the header
            raise InputError("a header is not valid") from None
        if isinstance(cause, httpx2.RequestError):
            said = str(cause)[:200] or type(cause).__name__
            raise InputError(f"the connection failed: {said}") from None
        raise InputError("its reply is not JSON") from None
    except httpx2.InvalidURL:
        raise InputError("its address is not valid") from None
    except Exception as error:  # the SDK passes on whatever its parsers raise
        raise InputError(f"its reply is not valid A2A ({type(error).__name__})") from None
