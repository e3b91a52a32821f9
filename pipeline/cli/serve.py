"""`serve`."""

import sys
from typing import TYPE_CHECKING

import click

from ...schemas.request import RANKERS
from ..config.loading import load_settings
from .options import (
    address_options,
    caller_options,
    json_option,
    open_catalog,
    tokenizer_option,
    with_defaults,
)
from .output import plain, print_json

if TYPE_CHECKING:
    from ..server.auth import Authenticator


@click.command()
@click.option("--http", is_flag=True, help="Serve HTTP, not stdio: /mcp, /api and the web page.")
@address_options
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Processes that answer /mcp. Default: one for each core, up to 4.",
)
@click.option(
    "--budget",
    default=1500,
    metavar="N",
    show_default=True,
    help="Tokens in a reply, unless the call names a budget.",
)
@click.option(
    "--max-budget",
    default=8000,
    metavar="N",
    show_default=True,
    help="Tokens in a reply, whatever the call names.",
)
@click.option("--ranker", type=click.Choice(RANKERS), default="blend", help="Default: blend.")
@click.option(
    "--watch/--no-watch",
    default=None,
    help="Sync local files as they are saved. Default: on, but off with OpenSearch.",
)
@click.option("--allow-calls", is_flag=True, help="Also offer `call`, which runs a live tool.")
@tokenizer_option
@caller_options
@click.option(
    "--new-token", is_flag=True, help="Print a new bearer token and its line for the policy."
)
@json_option
@with_defaults("http", "new_token")
def serve(
    http: bool,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    no_token: bool,
    workers: int | None,
    budget: int,
    max_budget: int,
    ranker: str,
    watch: bool | None,
    allow_calls: bool,
    tokenizer: str | None,
    caller: str | None,
    purpose: str | None,
    new_token: bool,
    as_json: bool,
) -> None:
    """Offer the wiki and its tools to an agent over MCP, kept fresh as it is edited.

    Example: mulu serve --caller ana --tokenizer o200k_base
    """
    if new_token:
        _print_new_token(caller, as_json)
        return
    from ..server.identity import Identity
    from ..server.mcp.replies import ReplySettings

    catalog, identity = open_catalog(), Identity(caller, purpose)
    settings = ReplySettings(tokenizer, budget, max_budget, ranker, allow_calls)
    if not http:
        from ..server.stdio import serve_stdio

        serve_stdio(catalog, settings, identity, watch)
        return
    from ..server.http import HttpOptions, serve_http

    def announce(url: str, authenticator: "Authenticator") -> None:
        token_file = authenticator.token_file
        if as_json:
            print_json({"url": f"{url}mcp", "token_file": token_file and str(token_file)})
            sys.stdout.flush()
            return
        click.echo(f"Serving MCP at {url}mcp", err=True)
        if token_file:
            click.echo(f"The bearer token is in {plain(token_file)}.", err=True)

    options = HttpOptions(host, port, allow_host, no_token, workers, watch)
    serve_http(catalog, settings, identity, options, announce)


def _print_new_token(caller: str | None, as_json: bool) -> None:
    from ..access.policy import require_policy
    from ..server.tokens import hashed, new_token

    if caller:
        require_policy(load_settings(open_catalog().folder))
    digest = hashed(token := new_token())
    if as_json:
        print_json({"token": token, "token_sha256": digest})
        return
    click.echo(f"Give the client this token, which is stored nowhere:\n\n  {token}\n")
    click.echo(f"Add its hash to [caller.{plain(caller or 'NAME')}] in the policy:\n")
    click.echo(f'  token_sha256 = ["{digest}"]')
