"""A2A agents as the targets of calls.

An agent sees one client, whoever the caller is, and so would let any caller into any task. mulu
therefore notes which ids each caller was given, and takes no others from it.

The SDK is slow to import, so this module is loaded only once a call to an agent has been permitted.
"""

import asyncio
from contextlib import suppress
from typing import Any

import anyio
from pydantic import ValidationError

from ...schemas.calls import CallResult
from ...schemas.errors import CallTimeoutError, DeniedError, InputError, UsageError
from ...schemas.record import Record
from ...schemas.runs import Cost
from ...schemas.settings import DEFAULT_TIMEOUT_S, Settings
from ...schemas.validation import StrictModel, describe
from ..access.endpoints import endpoint_of
from ..files.expiring import ExpiringFiles
from ..remote.a2a import AgentClient, Refused, user_message
from ..remote.credentials import secret_headers, without_secrets
from ..remote.http import StatusError
from ..sources.live_cards import fetch_card
from ..sources.reader import read_records
from .a2a_results import result_of
from .failures import FAILED, UNAUTHORIZED, call_error, timed_out

_IDS_KEPT_DAYS = 30
_CANCEL_S = 2
_HOW_TO_CALL = (
    'An agent takes {"message": "…"}, and `data` for a JSON object. Add `task_id` to answer its '
    "question, or `context_id` to go on with a conversation. `task_id` alone asks after a task, "
    'and with "cancel": true cancels it.'
)


class _Arguments(StrictModel):
    message: str | None = None
    data: dict[str, Any] | None = None
    task_id: str | None = None
    context_id: str | None = None
    cancel: bool | None = None

    @property
    def has_message(self) -> bool:
        return bool(self.message) or self.data is not None


class A2aAgent:
    """The `Target` of one call to an agent."""

    def __init__(self, settings: Settings, caller: str | None) -> None:
        self._settings, self._given_ids = settings, ExpiringFiles(settings.state, "task", caller)

    async def check_arguments(self, record: Record, arguments: dict[str, Any]) -> None:
        """Raise UsageError for bad arguments, and DeniedError for an id that is another's."""
        try:
            asked = self._asked = _Arguments.model_validate(arguments)
            self._message = user_message(asked.message, asked.data)
        except ValidationError as error:
            fault = describe(error, _Arguments)
            raise UsageError(f"The arguments do not fit: {fault}. {_HOW_TO_CALL}") from None
        except InputError as error:
            raise UsageError(f"`data` cannot be sent: {error}.") from None
        if asked.cancel if asked.has_message else not asked.task_id:
            raise UsageError(_HOW_TO_CALL)
        for key, id in (("task_id", asked.task_id), ("context_id", asked.context_id)):
            if id and self._given_ids.read((record.id, key, id)) is None:
                raise DeniedError(
                    f"Denied: this agent has not given this caller that `{key}` in the last "
                    f"{_IDS_KEPT_DAYS} days. Leave it out to start afresh."
                )

    async def check_unchanged(self, record: Record) -> None:
        """Fetch the card whole, and raise DeniedError unless it is the one that was indexed."""
        source = self._settings.sources[record.source]

        def read_cards() -> list[Record]:
            card = fetch_card(source, None, Cost())[0] or b""
            return read_records(source.name, "cards", record.path, card, source.encoding)[0]

        try:
            self._headers = secret_headers(source)
            cards = await anyio.to_thread.run_sync(read_cards, abandon_on_cancel=True)
        except InputError as error:
            raise call_error(
                "The agent was not called, since its card is unavailable", error
            ) from None
        if (record.id, record.digest) not in [(card.id, card.digest) for card in cards]:
            raise DeniedError(
                "Denied: the agent's card is no longer the one that was indexed. "
                "Run `mulu sync`, and read it again."
            )

    async def call(
        self, record: Record, arguments: dict[str, Any], timeout_s: float | None
    ) -> CallResult:
        """Send the message once, or ask after or cancel a task.

        Once a task has an id, a timeout or a failure is a result, so that the caller gets that id.
        """
        asked, source = self._asked, self._settings.sources[record.source]
        timeout_s = timeout_s or source.timeout_s or DEFAULT_TIMEOUT_S
        try:
            client = AgentClient(
                endpoint_of(source, record),
                self._headers,
                asked.task_id or "",
                asked.context_id or "",
            )
        except InputError as error:
            raise call_error("The agent was not called", error) from None
        failure = None
        try:
            await self._ask(client, timeout_s)
        except TimeoutError:
            # An answer to a question is not acknowledged until the task has dealt with it.
            if not client.has_answered and not (asked.task_id and asked.has_message):
                cause = InputError("the agent did not answer in time")
                raise CallTimeoutError(timed_out(timeout_s), cause) from None
        except Refused as error:
            failure = f"The agent answered with an error: {error}"
        except InputError as error:
            http = error if isinstance(error, StatusError) else None
            if not client.has_answered:
                summary = UNAUTHORIZED if http and http.is_unauthorized else FAILED
                raise call_error(summary, error, http) from None
            status = f" ({http.problem})" if http else ""
            failure = f"The task could not be followed{status}. Ask after it by its `task_id`."
        result = result_of(record, client.task)
        if failure:
            result.content.insert(0, {"type": "text", "text": failure})
            result.state = None  # the last that was heard of may no longer hold
        result.is_error = bool(failure) or (result.is_error and not asked.cancel)
        secrets = self._headers.values()
        result.content = without_secrets(result.content, secrets)
        result.structured_content = without_secrets(result.structured_content, secrets)
        self._note_ids(result)
        return result

    async def _ask(self, client: AgentClient, timeout_s: float) -> None:
        try:
            async with asyncio.timeout(timeout_s):
                if self._asked.has_message:
                    await client.send(self._message)
                else:
                    await (client.cancel() if self._asked.cancel else client.wait())
        except asyncio.CancelledError:
            # The caller will never learn the id of a new task, and so could not stop it.
            if client.task.id and not self._asked.task_id:
                with anyio.move_on_after(_CANCEL_S), suppress(InputError):
                    await client.cancel()
            raise
        finally:
            await client.close()

    def _note_ids(self, result: CallResult) -> None:
        for key, id in (("task_id", result.task_id), ("context_id", result.context_id)):
            if id:
                with suppress(OSError):  # the call has had its effect, so its result comes first
                    self._given_ids.write((result.id, key, id), b"", _IDS_KEPT_DAYS * 24 * 3600)
