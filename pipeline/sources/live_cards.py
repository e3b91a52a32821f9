"""An agent's card from its own address or a well-known one, with conditional requests.

The address is tried as it is, then with the well-known paths under it, then with those at the
host's root; a bare host has the well-known paths tried first. Each 404 counts as a failed request.
A card is public by custom, so the search goes on past an address that wants a key.
"""

import time
from contextlib import suppress
from urllib.parse import urlsplit

from ...schemas.errors import InputError
from ...schemas.record import AgentDetail, Record, digest_of
from ...schemas.runs import Cost
from ...schemas.settings import DEFAULT_TIMEOUT_S, Source
from ..remote.credentials import secret_headers
from ..remote.http import Limits, Reply, request
from .reader import read_records

Validators = dict[str, str]
_WELL_KNOWN = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_NEEDS_KEY = "give the card's own address as `url`, or check `token_env` and `headers_env`"
_MAX_CARD_BYTES = 8 * 2**20
# An ETag may be made from the card's `version` alone, and so miss an edit.
_TRUSTED_FOR_S = 3 * 24 * 3600


def fetch_card(
    source: Source, known: Validators | None, cost: Cost
) -> tuple[bytes | None, Validators | None]:
    """Return the card, or None if it is as it was, and its validators. Raises InputError."""
    deadline = time.monotonic() + (source.timeout_s or DEFAULT_TIMEOUT_S)
    headers = {"Accept": "application/json", **secret_headers(source)}
    own, at_root = _addresses(source.url or "")
    absent, failure, refusal = [], None, ""
    for url in own + at_root:
        # The root's card may be another agent's, so it must not stand in during an outage.
        if failure and (url in at_root or "/.well-known/" in failure[0]):
            break
        # Validators hold for one address and one set of credentials.
        scope = digest_of(url, *sorted(headers.values()))
        conditions = _conditions(known, scope)
        limits = Limits(deadline - time.monotonic(), _MAX_CARD_BYTES)
        try:
            reply = request("GET", url, headers=headers | conditions, limits=limits, cost=cost)
        except InputError as error:
            failure = url, str(error)
            continue
        if reply.status == 304 and conditions:
            return None, known
        if reply.status != 200:
            if reply.status in (400, 404, 405, 410):
                absent.append(reply.problem)
            elif reply.status in (401, 403):
                refusal = refusal or f"{reply.problem}; {_NEEDS_KEY}"
            else:
                failure = url, reply.problem
        elif reply.content.lstrip().startswith(b"<"):  # as some sites answer any unknown path
            absent.insert(0, "it sent a web page, not a card")
        elif refusal and url in at_root and not _may_stand_for(source, reply.content):
            break
        elif urlsplit(url).path.endswith(".json") or _records_in(reply.content):
            return reply.content, _validators(reply, scope)
        else:
            absent.append("it sent something that is not a card")
    raise InputError(failure[1] if failure else refusal or absent[0])


def _addresses(url: str) -> tuple[list[str], list[str]]:
    """Return the addresses to try: the one given and those under it, then those at the root."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InputError("its address is not valid") from None

    def under(folder: str) -> list[str]:
        return [parts._replace(path=folder + path).geturl() for path in _WELL_KNOWN]

    if not (folder := parts.path.rstrip("/")):
        return [*under(""), url], []
    own = [url] if folder.endswith(".json") else [url, *under(folder)]
    return own, [address for address in under("") if address != url]


def _may_stand_for(source: Source, card: bytes) -> bool:
    """Tell whether the root's card is this agent's, when the agent's own paths refuse us."""
    own = urlsplit(source.url or "")
    for record in _records_in(card):
        assert isinstance(record.detail, AgentDetail)
        with suppress(ValueError):
            named = urlsplit(record.detail.endpoint or "")
            if named.netloc == own.netloc:
                return named.path.rstrip("/") == own.path.rstrip("/")
    # It does not say. A key that has expired must not let another agent take this one's place.
    return not (source.token_env or source.headers_env or own.path.endswith(".json"))


def _records_in(content: bytes) -> list[Record]:
    try:
        return read_records("", "cards", "", content)[0]
    except InputError:
        return []


def _conditions(known: Validators | None, scope: str) -> dict[str, str]:
    if not known or known.get("scope") != scope:
        return {}
    if not 0 <= time.time() - int(known["fetched"]) < _TRUSTED_FOR_S:
        return {}
    return {header: known[name] for name, header in _CONDITIONS.items() if name in known}


def _validators(reply: Reply, scope: str) -> Validators | None:
    given = {name: reply.headers.get(name, "") for name in _CONDITIONS}
    usable = {name: value for name, value in given.items() if value and value.isascii()}
    return {**usable, "scope": scope, "fetched": str(int(time.time()))} if usable else None
