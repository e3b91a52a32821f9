"""A client for an OpenAI-compatible chat endpoint."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit, urlunsplit

from pydantic import BaseModel, Field, ValidationError

from ...schemas.errors import InputError, UsageError
from ...schemas.validation import describe
from ..remote.credentials import secret
from ..remote.http import Limits, Reply, request

_MAX_REPLY_BYTES = 2**20
_QUOTED_CHARS = 200


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Usage(BaseModel):
    prompt_tokens: int = Field(ge=0, lt=2**40)
    completion_tokens: int = Field(ge=0, lt=2**40)


class _Bill(BaseModel):
    usage: _Usage


class _Fault(BaseModel):
    message: str


class _Refusal(BaseModel):
    error: _Fault | str


class Answer(NamedTuple):
    """Either `text` or `error`. The token counts are the endpoint's own, if it gave any."""

    text: str | None
    error: str | None
    seconds: float
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    finish_reason: str | None = None


@dataclass(frozen=True)
class Chat:
    """A model at an endpoint. A bad address, key or extra field is refused before any request."""

    url: str
    model: str
    api_key_env: str | None = None
    timeout_s: float = 120
    max_tokens: int = 100
    # Added to each request, or put in place of a usual field. None leaves that field out.
    extra_body: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._address()
        self._key()
        if fixed := sorted(self.extra_body.keys() & {"model", "messages", "stream"}):
            raise UsageError(f"An extra request field cannot set `{fixed[0]}`. Leave it out.")

    def _address(self) -> str:
        with suppress(ValueError):
            parts = urlsplit(self.url)
            if parts.scheme in ("http", "https") and parts.hostname:
                return urlunsplit(parts._replace(path=parts.path.rstrip("/") + "/chat/completions"))
        raise UsageError("The chat endpoint's address is not a URL. Write https://HOST/v1.")

    def _key(self) -> str | None:
        try:
            return secret(self.api_key_env) if self.api_key_env else None
        except InputError as error:
            raise UsageError(f"The chat endpoint has no key: {error}. Set it.") from None

    def ask(self, system: str, user: str) -> Answer:
        """Send one request. A retry would hide a failure, and count its time as a success's."""
        key = self._key()
        body = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "temperature": 0,
            "max_tokens": self.max_tokens,
        } | self.extra_body
        start = time.perf_counter()
        reply, text, error, finish_reason = None, None, None, None
        try:
            reply = request(
                "POST",
                self._address(),
                headers={"Authorization": f"Bearer {key}"} if key else {},
                json={name: value for name, value in body.items() if value is not None},
                limits=Limits(self.timeout_s, _MAX_REPLY_BYTES, attempts=1),
            )
            choice = _first_choice(reply)
            text, finish_reason = choice.message.content or "", choice.finish_reason
        except InputError as cause:
            # Some endpoints quote a key that they refuse.
            error = (str(cause).replace(key, "…") if key else str(cause))[:_QUOTED_CHARS]
        answer = Answer(text, error, time.perf_counter() - start, finish_reason=finish_reason)
        # Read apart from the text, since a reply that is of no use may still be paid for.
        with suppress(ValidationError):
            usage = _Bill.model_validate_json(reply.content if reply else b"").usage
            return answer._replace(**usage.model_dump())
        return answer


def _first_choice(reply: Reply) -> _Choice:
    if reply.status != 200:
        with suppress(ValidationError):
            fault = _Refusal.model_validate_json(reply.content).error
            raise InputError(f"{reply.problem}: {getattr(fault, 'message', fault)}")
        raise InputError(reply.problem)
    try:
        return _Completion.model_validate_json(reply.content).choices[0]
    except ValidationError as error:
        raise InputError(f"its reply is not a chat completion: {describe(error)}") from None
