"""Signing a browser in, by a token that is typed once or by a one-time code.

Browsers send a host's cookies to all its ports, where other users may have servers. So the cookie
is not the token, is good only for reading, and holds only for the port and the local user that it
was given to.
"""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Request, Response
from starlette.responses import FileResponse, RedirectResponse

from ....schemas.errors import DeniedError, UsageError
from ..peers import peer_user
from ..requests import authenticator_of
from ..tokens import hashed
from .templating import STATIC, cookie_name, page

# The form's own files, and where it is sent. They are served without a token.
PUBLIC_PATHS = ("/sign-in", "/sign-in.css", "/sign-in.js", "/sign-out")
_MAX_FORM_BYTES = 2**15
_COOKIE_LIFE_S = 365 * 24 * 3600
# A second slash, or a backslash, would lead to another host.
_LOCAL_ADDRESS = re.compile(r"/(?:[a-z]*(?:\?[!-~]*)?)")

router = APIRouter()


def cookie_scope(request: Request) -> str:
    """Return what a cookie is tied to: the server's port, and the user whose browser this is."""
    return f"{request.scope['server'][1]} {_user_of(request)}"


def _user_of(request: Request) -> int | None:
    client = request.scope.get("client")
    return peer_user(client, request.scope["server"]) if client else None


def form(request: Request, then: str | None = None) -> Response:
    """Return the form. After a wrong token, `then` is the address that was first asked for."""
    asked = f"{request.scope['path']}?{request.url.query}".rstrip("?")
    response = page(
        request,
        "sign_in.html",
        401,
        then=then or asked,
        wrong=then is not None,
        has_token_file=authenticator_of(request).token_file is not None,
    )
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@router.get("/sign-in.css")
@router.get("/sign-in.js")
def form_file(request: Request) -> Response:
    """Give the form's styles or its script."""
    return FileResponse(STATIC / request.scope["route"].path.lstrip("/"))


@router.get("/sign-in")
def sign_in_by_code(request: Request, code: str = "") -> Response:
    """Sign the owner's browser in. With a code that is used up, the first page asks as usual."""
    # The code was on the browser's command line, where other users could read it.
    is_owner = _user_of(request) in (os.getuid(), 0, None)
    token_hash = authenticator_of(request).redeem(code) if is_owner else None
    return _signed_in(request, token_hash, "/") if token_hash else RedirectResponse("/", 303)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    """Check the form's token, set the cookie, and go on to the page that was asked for."""
    _require_own_page(request)
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_FORM_BYTES:
            raise UsageError("The form is too long. Send the token alone.")
    fields = dict(parse_qsl(body.decode(errors="replace")))
    token, then = fields.get("token", "").strip(), fields.get("then", "")
    then = then if _LOCAL_ADDRESS.fullmatch(then) else "/"
    try:
        authenticator_of(request).identify(f"Bearer {token}")
    except DeniedError:
        return form(request, then)
    return _signed_in(request, hashed(token), then)


def _signed_in(request: Request, token_hash: str, then: str) -> Response:
    response = RedirectResponse(then, 303)
    response.set_cookie(
        cookie_name(request),
        authenticator_of(request).cookie(token_hash, cookie_scope(request)),
        _COOKIE_LIFE_S,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",  # so that a link from another site leads to its page
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    """Delete the cookie."""
    _require_own_page(request)
    response = RedirectResponse("/", 303)
    response.delete_cookie(cookie_name(request))
    return response


def _require_own_page(request: Request) -> None:
    """Refuse a form from any other origin, another port of this host included."""
    origin = urlsplit(request.headers.get("origin", "")).netloc
    # A proxy may have rewritten Host, so the browser's own word counts too.
    vouched = request.headers.get("sec-fetch-site") == "same-origin"
    if not origin or not (vouched or origin == request.headers["host"]):
        raise DeniedError("Denied: the form was not sent from this server's own page.")
