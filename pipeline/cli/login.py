"""`login` and `logout`."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qs

import click

from ...schemas.logins import ForgottenLogin, Login
from .options import json_option, open_catalog
from .output import in_locale, plain, print_json, say, warn


@click.command()
@click.argument("source")
@click.argument("server", required=False)
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@click.option(
    "--scope", "scopes", multiple=True, help="An OAuth scope. Default: what the server suggests."
)
@click.option(
    "--client-id", metavar="ID", help="The id of an application that you have registered."
)
@click.option("--client-secret-env", metavar="VAR", help="The variable with its secret.")
@click.option(
    "--port",
    type=int,
    default=0,
    help="The local port that the browser returns to. Default: any free one.",
)
@json_option
def login(source: str, server: str | None, no_open: bool, as_json: bool, **options: Any) -> None:
    """Log in to an MCP server by OAuth, so that syncs and calls can use it.

    SERVER names one server in a client's list, as in: mulu login mcp linear
    """
    visit = partial(_visit, opens=not no_open and _has_browser())
    made = open_catalog().login(source, server, visit=visit, **options)
    if as_json:
        print_json(made)
    else:
        en = "Logged in to {name}. Run `mulu sync` to index its tools."
        click.echo(say(en, "已登录 {name}。请运行 `mulu sync` 索引它的工具。", name=_name(made)))
    if not made.renewable:
        text = "The server gave no refresh token, so you must log in again when this login expires."
        warn(in_locale(text))


@click.command()
@click.argument("source")
@click.argument("server", required=False)
@json_option
def logout(source: str, server: str | None, as_json: bool) -> None:
    """Revoke and forget a server's login, or with no SERVER every login of the source."""
    reply = open_catalog().logout(source, server)
    if as_json:
        print_json(reply)
        return
    for each in reply.forgotten:
        click.echo(say("Logged out of {name}.", "已退出 {name}。", name=_name(each)))
        if not each.revoked:
            text = "Its tokens are deleted but not revoked. Revoke them in the service's settings."
            warn(in_locale(text))
    if not reply.forgotten:
        click.echo(say("There was no such login.", "没有这个登录。"), err=True)


def _name(login: Login | ForgottenLogin) -> str:
    return plain(f"{login.source}:{login.server}" if login.server else login.source)


def _has_browser() -> bool:
    """Tell whether a browser can open. One inside the terminal would take over its input."""
    variables = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, variables))


def _visit(address: str, opens: bool) -> str | None:
    """Show where to log in, and return the address that is pasted, or None if input ends."""
    start = say("Log in with any browser at:", "请用任意浏览器访问以下地址并登录：")
    if opens:
        start = say(
            "Log in with the browser that opens, or at:", "请在打开的浏览器中登录，或访问："
        )
    end = say(
        "A browser on another machine ends at a page that does not load. "
        "Paste that page's address here.",
        "如果浏览器在另一台机器上，最后会停在一个打不开的页面。请把那个页面的地址粘贴到这里。",
    )
    click.echo(f"{start}\n\n  {plain(address)}\n\n{end}", err=True)
    if opens:  # in a thread, since some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    # Unbuffered, since Python cannot exit while a thread waits in a buffered read.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
        for line in filter(bytes.strip, typed):
            pasted = line.decode(errors="replace")
            if parse_qs(pasted.partition("?")[2]).keys() & {"code", "error"}:
                return pasted
            text = "That is not the address where the login ended, which has `code=`. Paste again."
            warn(in_locale(text))
    return None
