"""Whether mulu itself can call a record, and at which address an agent is called.

A card is untrusted, so its endpoint counts only at an origin that mulu.toml names. Searches ask
this too, so it reads the stored card without the A2A SDK.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...schemas.endpoint import Endpoint
from ...schemas.errors import DeniedError
from ...schemas.record import Record
from ...schemas.settings import CONFIG_NAME, Settings, Source

# Strict, so that no HTTP client can read another host in an address than this does.
_ORIGIN = re.compile(
    r"(https?)://([\w.-]{1,253}|\[[0-9a-f:.]{2,45}\])(?::([0-9]{1,5}))?(?=[/?#]|\Z)", re.IGNORECASE
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
# By the letters of a binding's name, since cards spell it in several ways.
_BINDINGS = {"": "JSONRPC", "jsonrpc": "JSONRPC", "httpjson": "HTTP+JSON", "rest": "HTTP+JSON"}


def check_callable(settings: Settings, record: Record) -> None:
    """Raise DeniedError, with the reason, unless mulu could send this record a call."""
    source = settings.sources[record.source]
    if record.kind == "page":
        raise DeniedError("Denied: that is a page. Only an agent or a tool can be called.")
    if source.path and record.kind == "agent":
        raise DeniedError(
            "Denied: this card is from a file, which may name any address, so it is never called. "
            "Add the agent itself with `mulu add --cards URL`."
        )
    if source.path:
        raise DeniedError(
            "Denied: this tool is from a file, and only a live server's can be called. "
            "Add its server with `mulu add --tools URL` or `--servers FILE`."
        )
    if record.kind == "agent":
        endpoint_of(source, record)


def is_callable(settings: Settings, record: Record) -> bool:
    """Tell whether a record passes `check_callable`."""
    try:
        check_callable(settings, record)
    except DeniedError:
        return False
    return True


def endpoint_of(source: Source, record: Record) -> Endpoint:
    """Return the first endpoint of a card that its source allows. Raises DeniedError."""
    # The source's own address may have a user and a password, which are no part of its origin.
    own = re.sub(r"(?<=://)[^/?#]*@", "", source.url or "", count=1)
    allowed = {origin_of(url) for url in (own, *source.endpoints)}
    usable = [each for each in _endpoints(json.loads(record.text)) if origin_of(each.url)]
    if not usable:
        raise DeniedError(
            "Denied: the card names no http:// or https:// endpoint for JSON-RPC or HTTP+JSON, "
            "which are what mulu speaks."
        )
    if permitted := [each for each in usable if origin_of(each.url) in allowed]:
        return max(permitted, key=lambda each: each.version)
    # Escaped, so that the card can neither pose as another host nor write a sentence here.
    origin = json.dumps(origin_of(usable[0].url))
    raise DeniedError(
        f"Denied: the card's endpoint is at {origin}, which is not the origin of its source. If "
        f"you trust it with the source's credentials, add `endpoints = [{origin}]` to the "
        f"source `{source.name}` in {CONFIG_NAME}."
    )


def origin_of(url: str) -> str | None:
    """Return an address's scheme, host and any unusual port, or None if it is not plain HTTP(S)."""
    if not (match := _ORIGIN.match(url)):
        return None
    scheme, host = match[1].lower(), match[2].lower()
    port = int(match[3] or _DEFAULT_PORTS[scheme])
    return f"{scheme}://{host}" + f":{port}" * (port != _DEFAULT_PORTS[scheme])


def _endpoints(card: dict[str, Any]) -> Iterator[Endpoint]:
    """Yield the endpoints whose binding mulu speaks, in the card's own order."""
    streams = _field(card, "capabilities", dict).get("streaming") is True
    older = _field(card, "protocolVersion", str) or "0.3"
    main = {"url": card.get("url"), "transport": _field(card, "preferredTransport", str)}
    listed = [(each, "1.0") for each in _field(card, "supportedInterfaces", list)]
    listed += [(each, older) for each in [main, *_field(card, "additionalInterfaces", list)]]
    for interface, default in listed:
        named = _field(interface, "protocolBinding", str) or _field(interface, "transport", str)
        if binding := _BINDINGS.get(re.sub("[^a-z]", "", named.lower())):
            # Version 0.2 has the methods of 0.3.
            stated = _field(interface, "protocolVersion", str) or default
            version = "0.3" if stated.startswith("0") else "1.0"
            url, tenant = (_field(interface, key, str) for key in ("url", "tenant"))
            yield Endpoint(url, binding, version, tenant, streams)


def _field(holder: Any, key: str, kind: type) -> Any:
    """Return a field by its camelCase or snake_case name, or an empty value of the wanted kind."""
    snake = re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", key)
    value = holder.get(key, holder.get(snake)) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else kind()
