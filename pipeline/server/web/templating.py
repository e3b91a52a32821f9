"""Filling the templates, in the reader's language and theme."""

import re
import tomllib
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ...files.translating import in_language
from ...files.wording import Wording
from ..errors import status_of
from ..public_errors import public_message
from .marking import marked_snippet, marked_title
from .urls import hit_url, url

_FOLDER = Path(__file__).parent
STATIC = _FOLDER / "static"
_LANGUAGES = Wording._fields
_MESSAGES = tomllib.loads((_FOLDER / "messages.toml").read_text(encoding="utf-8"))
_FOR_PROGRAMS = ("/api/", "/mcp", "/openapi.json", "/health", "/metrics")


def content_policy(remote_images: bool = False) -> str:
    """Return the content security policy: the server's own files, and nothing inline."""
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"img-src 'self' data:{' https: http:' * remote_images}; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


def is_for_a_person(request: Request) -> bool:
    """Tell whether a request is a browser's, for one of the pages."""
    wants_html = "text/html" in request.headers.get("accept", "")
    return wants_html and not request.scope["path"].startswith(_FOR_PROGRAMS)


def language_of(request: Request) -> str:
    """Return the language that the reader chose, or else the first that the browser asks for."""
    wanted = [request.cookies.get("mulu_lang", "")]
    wanted += request.headers.get("accept-language", "").lower().split(",")
    return next((code for name in wanted if (code := name.strip()[:2]) in _LANGUAGES), "en")


def message(language: str, key: str, /, default: str | None = None, **values: object) -> str:
    """Return an entry of messages.toml. For a key that it lacks, that is `default` or the key."""
    if key not in _MESSAGES:
        return key if default is None else default
    return Wording(*_MESSAGES[key]).say(language, **values)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Fill a template."""
    theme = request.cookies.get("mulu_theme")
    values["theme"] = theme if theme in ("light", "dark") else ""
    values["signed_in"] = cookie_name(request) in request.cookies
    html = _environment(language_of(request)).get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)


def error_page(request: Request, error: Exception, status: int | None) -> HTMLResponse:
    """Return the page that tells of an error, with the choices if a name was ambiguous."""
    status, choices = status or status_of(error), getattr(error, "choices", ())
    cause = public_message(error)
    return page(request, "error.html", status, status=status, cause=cause, choices=choices)


def cookie_name(request: Request) -> str:
    """Name the token's cookie. Browsers share cookies between ports, so each port has its own."""
    return f"mulu_token_{request.scope['server'][1]}"


@cache
def _environment(language: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"language": language, "t": partial(message, language), "url": url}
    environment.filters |= {
        "hit_url": hit_url,
        "local_time": _local_time,
        "marked_snippet": marked_snippet,
        "marked_title": marked_title,
        # For a problem, a warning or an error, which comes in English.
        "said": lambda text: _with_code(in_language(text, language)),
        "with_code": _with_code,
    }
    return environment


def _with_code(text: str) -> Markup:
    """Return a message as HTML, with what it has in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _local_time(moment: str, pattern: str = "%Y-%m-%d") -> str:
    """Write an ISO 8601 time in the server's zone. A bare day stays as it is."""
    return (
        datetime.fromisoformat(moment).astimezone().strftime(pattern) if "T" in moment else moment
    )
