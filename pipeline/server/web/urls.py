"""The addresses of the web page's own routes."""

from typing import Any
from urllib.parse import quote, urlencode

from ....schemas.hits import Hit


def url(route: str, /, **parameters: Any) -> str:
    """Return a route's address with the parameters that have a value. A list repeats its name."""
    given = {name: value for name, value in parameters.items() if value}
    query = urlencode(given, doseq=True, safe="/:", quote_via=quote, errors="replace")
    return f"{route}?{query}" if query else route


def hit_url(hit: Hit, query: str) -> str:
    """Return the address that opens a hit at its own passage or skill.

    `digest` tells the page whether the record still has the lines that the hit had.
    """
    if not query or not (hit.lines or hit.skill):
        return url("/page", id=hit.id, q=query)
    lines = hit.lines and "{}-{}".format(*hit.lines)
    place = {"line": hit.line, "lines": lines, "skill": hit.skill, "digest": hit.digest[:8]}
    return url("/page", id=hit.id, q=query, **place)
