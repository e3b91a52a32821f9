"""One request to an OpenAI-compatible embedding endpoint, with its cost.

A reply is malformed unless it has one finite, non-zero vector for each input, of the size that the
model gave before. A 429 with no `Retry-After` is retried until the timeout, whatever `retries` is,
unless its code says that the account cannot pay. No message quotes the key or the URL's path.
"""

import struct
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from ...schemas.embedding import Bill, EmbeddingReply
from ...schemas.errors import InputError, MuluError
from ...schemas.runs import Cost
from ...schemas.settings import EmbeddingSettings
from ...schemas.validation import describe
from ..remote import http
from ..remote.credentials import public_address, secret

_BYTES_PER_TOKEN = 3
_REPLY_BYTES_PER_INPUT = 2**19
# llama.cpp and Ollama answer 500 to an input that is too long, or that their model fails on.
_MAY_BE_THE_INPUT = (400, 413, 422, 500)
# The `error.code`s of a 429 that no short wait cures. Zhipu's are for an account that is locked or
# in arrears, and for a plan that has expired or is used up. The last is OpenAI's.
_ACCOUNT_CODES = {"1110", "1111", "1112", "1113", "1121", "1304", "1308", "1309", "1310", "1311"}
_ACCOUNT_CODES |= {"insufficient_quota"}
_CHECK_ENDPOINT = "Check the endpoint and `[embedding]` in mulu.toml"


class EndpointError(MuluError):
    """The embedding endpoint gave no usable vectors."""

    code = "endpoint"


class RefusedError(EndpointError):
    """The endpoint did not take these inputs. It may take fewer, or others."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Embedder:
    """Sends texts to the endpoint, checks its reply and adds its bill to `cost`."""

    def __init__(
        self, config: EmbeddingSettings, cost: Cost, dimensions: int | None, for_query: bool = False
    ) -> None:
        """`dimensions` is the size of the vectors that this model has given before."""
        self._config, self._cost = config, cost
        self._dimensions = dimensions
        # Somebody is waiting for a query, and there may be keywords to fall back on.
        self._limits = http.Limits(
            timeout_s=config.query_timeout_s if for_query else config.timeout_s,
            attempts=1 + (min(config.retries, 1) if for_query else config.retries),
            wait_out_rate_limit=True,
            is_final=_is_account_refused,
        )

    def embed(self, texts: list[str], retry: bool = True) -> list[bytes]:
        """Return a vector of little-endian float32 for each text, or raise EndpointError."""
        reply = self._send(texts, self._limits if retry else self._limits._replace(attempts=1))
        try:
            body = reply.json()
            self._charge(body, texts)
            vectors = _vectors(body, len(texts))
        except InputError as error:
            self._cost.failed_requests += 1
            raise EndpointError(self._message(str(error), _CHECK_ENDPOINT)) from None
        size, asked = len(vectors[0]), self._config.dimensions
        if size != (expected := asked or self._dimensions or size):
            self._cost.failed_requests += 1
            way_out = (
                "Remove `dimensions` from mulu.toml"
                if asked
                else "If its model has changed, change `model` in mulu.toml and run `mulu sync`"
            )
            cause = f"its vectors have {size} dimensions instead of {expected}"
            raise EndpointError(self._message(cause, way_out))
        self._dimensions = size
        return [struct.pack(f"<{size}f", *vector) for vector in vectors]

    def _message(self, cause: str, way_out: str) -> str:
        address = public_address(self._config.url)
        return f"The embedding endpoint {address} failed: {cause}. {way_out}."

    def _send(self, texts: list[str], limits: http.Limits) -> http.Reply:
        config = self._config
        body: dict[str, Any] = {"model": config.model, "input": texts}
        if config.dimensions:
            body["dimensions"] = config.dimensions
        try:
            key = secret(config.api_key_env) if config.api_key_env else ""
            reply = http.request(
                "POST",
                _embeddings_url(config.url),
                headers={"Authorization": f"Bearer {key}"} if key else {},
                json=body,
                limits=limits._replace(max_bytes=_REPLY_BYTES_PER_INPUT * (len(texts) + 1)),
                cost=self._cost,
            )
        except InputError as error:
            raise EndpointError(self._message(str(error), _CHECK_ENDPOINT)) from None
        if reply.status < 400:
            return reply
        if reply.status in (401, 403):  # whose text often quotes a part of the key
            way_out = "Check the key in the variable that `api_key_env` names"
            raise EndpointError(self._message(reply.problem, way_out))
        cause = reply.problem + _explanation(reply, key)
        if _is_account_refused(reply):
            raise EndpointError(self._message(cause, "Check the account's balance and plan"))
        if reply.status in _MAY_BE_THE_INPUT:
            way_out = "Check its log and `model` in mulu.toml, or lower `max_input_bytes`"
            raise RefusedError(self._message(cause, way_out), reply.status)
        raise EndpointError(self._message(cause, _CHECK_ENDPOINT))

    def _charge(self, body: Any, texts: list[str]) -> None:
        """Count the tokens that the reply bills, or else an estimate, which is never priced."""
        cost, billed = self._cost, None
        with suppress(ValidationError):
            usage = Bill.model_validate(body).usage
            billed = usage.total_tokens or usage.prompt_tokens
        if not billed:
            cost.embedding_tokens_estimated += estimate_tokens(texts)
            return
        cost.embedding_tokens += billed
        if (rate := self._config.price_per_million_tokens) is not None:
            cost.price = round(cost.embedding_tokens * rate / 1e6, 9)


def _embeddings_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InputError("its address is not valid") from None
    return parts._replace(path=parts.path.rstrip("/") + "/embeddings").geturl()


def _is_account_refused(reply: http.Reply) -> bool:
    """Tell a spent balance or a locked account from a rate limit, which has the same status."""
    try:
        return reply.status == 429 and str(reply.json()["error"]["code"]) in _ACCOUNT_CODES
    except (InputError, KeyError, TypeError):
        return False


def _explanation(reply: http.Reply, key: str) -> str:
    """Return the endpoint's own words, fit for a terminal."""
    try:
        error = reply.json()["error"]
        text = error if isinstance(error, str) else str(error["message"])
    except (InputError, KeyError, TypeError):
        return ""
    text = (text.replace(key, "…") if key else text)[:200]
    return " (" + "".join(c if c.isprintable() else " " for c in text) + ")"


def _vectors(body: Any, count: int) -> list[list[float]]:
    """Return a reply's vectors in the order of the inputs, or say what is wrong with them."""
    try:
        data = EmbeddingReply.model_validate(body).data
    except ValidationError as error:
        raise InputError(f"its reply is not a list of embeddings: {describe(error)}") from None
    if len(data) != count:
        raise InputError(f"its reply has {len(data)} vectors for {count} inputs")
    by_index = {at if e.index is None else e.index: e.embedding for at, e in enumerate(data)}
    if by_index.keys() != set(range(count)):
        raise InputError("its reply does not give each input's `index` once")
    vectors = [by_index[index] for index in range(count)]
    if len(set(map(len, vectors))) > 1:
        raise InputError("its vectors differ in size")
    if any(max(map(abs, vector)) < 1e-15 for vector in vectors):
        raise InputError("it gave a vector of zeros")
    return vectors


def estimate_tokens(texts: list[str]) -> int:
    """Estimate what an endpoint would bill for texts, from their size."""
    return -(-sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN)
