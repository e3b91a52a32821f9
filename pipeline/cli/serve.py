"""`serve` and `web`. `web` is `serve --http`, and also opens a browser."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from ...schemas.errors import DeniedError
from ..config.loading import load_settings
from .options import (
    caller_options,
    json_option,
    open_catalog,
    ranker_option,
    together,
    tokenizer_option,
    with_defaults,
)
from .output import plain, print_json, say

_server_options = together(
    click.option(
        "--wiki",
        type=click.Path(exists=True, path_type=Path),
        metavar="DIR",
        help="Notes and documents. Writes mulu.toml here first, if there is none.",
    ),
    click.option(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        show_default=True,
        help="Where HTTP is served.",
    ),
    click.option(
        "--port",
        default=8765,
        type=click.IntRange(0, 65535),
        metavar="N",
        help="Default: 8765; 0 takes a free one.",
    ),
    click.option(
        "--allow-host",
        multiple=True,
        metavar="NAME",
        help="A further name by which clients reach it.",
    ),
    click.option(
        "--no-token", is_flag=True, help="Ask for no token: let in every user of this machine."
    ),
    click.option(
        "--workers",
        type=click.IntRange(1, 64),
        metavar="N",
        help="Processes that answer /mcp. Default: one for each core, up to 4.",
    ),
    click.option(
        "--budget",
        default=1500,
        metavar="N",
        show_default=True,
        help="Tokens in a reply to an agent, unless it names a budget.",
    ),
    click.option(
        "--max-budget",
        default=8000,
        metavar="N",
        show_default=True,
        help="Tokens in a reply to an agent, whatever it names.",
    ),
    ranker_option,
    click.option(
        "--watch/--no-watch",
        default=None,
        help="Sync local files as they are saved. Default: on, but off with OpenSearch.",
    ),
    click.option("--allow-calls", is_flag=True, help="Also offer agents `call`, for live sources."),
    tokenizer_option,
    caller_options,
    click.option(
        "--new-token", is_flag=True, help="Print a new bearer token and its line for the policy."
    ),
    json_option,
)


@click.command()
@click.option("--http", is_flag=True, help="Serve HTTP, not stdio: /mcp, /api and the web page.")
@_server_options
def serve(wiki: Path | None, **options: Any) -> None:
    """Offer the wiki and its tools to an agent over MCP, kept fresh as it is edited.

    Example: mulu serve --caller ana --tokenizer o200k_base
    """
    _set_up(wiki)
    _serve(open_browser=False, **options)


@click.command()
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@_server_options
def web(wiki: Path | None, no_open: bool, **options: Any) -> None:
    """Search and read the wiki in a browser, kept fresh as it is edited.

    It is the server of `mulu serve --http`, and also opens a browser.

    Example: mulu web --wiki ~/notes
    """
    _set_up(wiki)
    _serve(http=True, open_browser=not no_open, **options)


def _set_up(wiki: Path | None) -> None:
    """See to it that the nearest mulu.toml has this wiki, if one is named."""
    if wiki:
        from .getting_started import catalog_of_wiki

        catalog_of_wiki(wiki)


@with_defaults("http", "new_token")
def _serve(http: bool, open_browser: bool, as_json: bool, **options: Any) -> None:
    if options["new_token"]:
        _print_new_token(options["caller"], as_json)
        return
    from ..server.identity import Identity
    from ..server.mcp.replies import ReplySettings

    catalog, identity = open_catalog(), Identity(options["caller"], options["purpose"])
    settings = ReplySettings(*(options[name] for name in ReplySettings._fields))
    if not http:
        from ..server.stdio import serve_stdio

        serve_stdio(catalog, settings, identity, options["watch"])
        return
    from ..server.http import HttpOptions, serve_http
    from .views.serving import announce, follow_syncs

    command = click.get_current_context().command.name
    serve_http(
        catalog,
        settings,
        identity,
        HttpOptions(*(options[name] for name in HttpOptions._fields)),
        partial(follow_syncs, load_settings(catalog.folder)),
        partial(announce, open_browser, as_json, url_is_mcp=command == "serve"),
    )


def _print_new_token(caller: str | None, as_json: bool) -> None:
    from ..access.policy import load_policy, require_policy
    from ..server.tokens import hashed, new_token

    others, policy_file = [], say("the policy", "策略文件")
    if caller is not None:
        require_policy(settings := load_settings(open_catalog().folder))
        policy, policy_file = load_policy(settings), settings.policy or ""
        callers = policy.caller if policy else {}
        if caller not in callers:
            raise DeniedError(
                f"{policy_file} has no caller `{caller}`. Add a [{_table(caller)}] table to it "
                f"first, or name one that it has: {', '.join(callers) or 'it has none yet'}."
            )
        others = callers[caller].token_sha256
    digest = hashed(token := new_token())
    if as_json:
        print_json({"token": token, "token_sha256": digest})
        return
    en, zh = (
        "Give the client this token, which is stored nowhere:",
        "请把此令牌交给客户端。mulu 不会保存它：",
    )
    click.echo(f"{say(en, zh)}\n\n  {token}\n")
    en, zh = "Add its hash to [{table}] in {file}:", "请把它的哈希加到 {file} 的 [{table}] 中："
    if others:
        en, zh = (
            "Replace the line of [{table}] in {file}:",
            "请替换 {file} 的 [{table}] 中的这一行：",
        )
    click.echo(plain(say(en, zh, table=_table(caller or "NAME"), file=policy_file)) + "\n")
    click.echo(f"  token_sha256 = {json.dumps([*others, digest])}")


def _table(caller: str) -> str:
    """Return the name of a caller's table, in quotes where TOML needs them, as for 张三 or a.b."""
    is_bare = re.fullmatch("[A-Za-z0-9_-]+", caller)
    return f"caller.{caller if is_bare else json.dumps(caller, ensure_ascii=False)}"
