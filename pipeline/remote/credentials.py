"""What every client needs to trust a server and be trusted by it: TLS, secrets and loopback."""

import ipaddress
import os
import re
import ssl
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from ...schemas.errors import InputError
from ...schemas.settings import Source

# Anything shorter is no real token, and blanking it out would damage ordinary text.
_SHORTEST_SECRET = 8
_SCHEME = re.compile(r"^(basic|bearer|token) +", re.IGNORECASE)


def secret(variable: str, in_header: bool = True) -> str:
    """Return an environment variable's value. Raises InputError, which never quotes it.

    A value that is not sent as it is in a header, such as a password, may hold any character.
    """
    value = os.environ.get(variable, "").strip(None if in_header else "\r\n")
    if not value:
        raise InputError(f"the environment variable {variable} is not set")
    if in_header and not (value.isascii() and value.isprintable()):
        raise InputError(f"the environment variable {variable} is not one line of ASCII")
    return value


def secret_headers(source: Source) -> dict[str, str]:
    """Return the headers whose values a source names by environment variable."""
    headers = {name: secret(variable) for name, variable in source.headers_env.items()}
    if source.token_env:
        headers["Authorization"] = f"Bearer {secret(source.token_env)}"
    return headers


def without_secrets(value: Any, header_values: Iterable[str]) -> Any:
    """Return JSON or text with these headers' secrets blanked out, as a server may repeat them."""
    bare = {_SCHEME.sub("", each) for each in header_values}
    # In reverse, so that a secret comes before any other that it starts with.
    secrets = sorted((each for each in bare if len(each) >= _SHORTEST_SECRET), reverse=True)
    return _blanked(value, re.compile("|".join(map(re.escape, secrets)))) if secrets else value


def _blanked(value: Any, secrets: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {_blanked(key, secrets): _blanked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_blanked(item, secrets) for item in value]
    return secrets.sub("***", value) if isinstance(value, str) else value


def public_address(url: str) -> str:
    """Return the scheme, host and port alone, since keys are also put in the other parts."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "an invalid address"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_loopback(host: str) -> bool:
    """Tell whether a host is this machine, without looking its name up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def tls_context(verify: bool | str = True, client_cert: Sequence[str] = ()) -> ssl.SSLContext:
    """Return the context for a connection. Raises InputError if a file cannot be used.

    Args:
        verify: True for the system's authorities, a PEM file of others, or False for no check.
        client_cert: The file of a client certificate, then perhaps its key's, and a passphrase.
    """
    if verify is True and not client_cert:
        return _system_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    context = _new_context(verify)
    if client_cert:
        certificate, key, passphrase = (*client_cert, "", "")[:3]
        try:
            context.load_cert_chain(certificate, key or None, passphrase)  # "" never prompts
        except OSError as error:
            cause = f"its client certificate or key cannot be loaded ({error.strerror})"
            raise InputError(cause) from None
    return context


def context_without_authorities() -> ssl.SSLContext:
    """Return a context that trusts nobody, to spare plain HTTP the loading of the authorities."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _system_context(*variables: str | None) -> ssl.SSLContext:
    """Load the authorities once for these `SSL_CERT_…` values. That outlasts a local request."""
    return _new_context(True)


def _new_context(verify: bool | str) -> ssl.SSLContext:
    import httpx2

    try:
        if isinstance(verify, str):
            context = ssl.create_default_context(cafile=verify)
        else:
            context = httpx2.create_ssl_context(verify)
    except OSError as error:
        raise InputError(f"its authorities cannot be loaded ({error.strerror})") from None
    # Python's defaults differ from 3.13 on. The strict check refuses many private authorities,
    # such as one made by OpenSearch's own recipe, for lacking a key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
