"""`call`, `calls` and `approve`."""

import json
import sys
from datetime import datetime
from typing import Any

import click

from ...schemas.calls import CallResult, ToolChange
from ...schemas.errors import InputError, UsageError
from ..context.quoting import escape_invisible
from ..context.results import text_of
from ..files.decoding import decode
from .options import caller_options, json_option, open_catalog, tokenizer_option, with_defaults
from .output import plain, print_json, print_table, styled, warn, warn_each

_DIFF_COLOURS = {"+": "green", "-": "red"}


@click.command()
@click.argument("id")
@click.option("--args", "arguments", metavar="JSON", help="An object, or - to read it from stdin.")
@click.option("--digest", help="Refuse unless the tool still has this digest.")
@click.option("--timeout", type=float, metavar="S", help="Default: the server's own setting.")
@click.option("--budget", type=int, metavar="N", help="Cut the result to this many tokens.")
@tokenizer_option
@caller_options
@json_option
@with_defaults()
def call(id: str, arguments: str | None, as_json: bool, **options: Any) -> int:
    """Call a tool of a live MCP server. Exits 1 if the tool says that it failed.

    Example: mulu call 'mcp:time#get_current_time' --args '{"timezone": "UTC"}' --caller me
    """
    if arguments == "-":
        try:
            arguments = decode(sys.stdin.buffer.read())
        except InputError as error:
            raise UsageError(f"The arguments cannot be read: {error}.") from None
    with open_catalog() as catalog:
        result = catalog.call(id, arguments, **options)
        (print_json if as_json else _print_result)(result)
    return int(result.is_error)


def _print_result(result: CallResult) -> None:
    for block in result.content:
        if (text := text_of(block)) is None:
            what = block.get("resource", block)
            text = f"[{block['type']}: {what.get('uri') or what.get('mimeType')}; see --json]"
        click.echo(plain(text.replace("\r\n", "\n"), lines=True))
    if result.structured_content is not None and not result.content:
        click.echo(escape_invisible(json.dumps(result.structured_content, ensure_ascii=False)))
    if result.truncated:
        warn("The result was cut to the budget.")
    if result.is_error:
        warn("The tool says that it failed.", label="error")


@click.command()
@click.option("--since", metavar="WHEN", help="Only calls since a date, a time, 7d or yesterday.")
@json_option
def calls(since: str | None, as_json: bool) -> None:
    """List every attempt to call a tool, refused ones too."""
    log = open_catalog().calls(since=since)
    if as_json:
        print_json(log)
        return
    warn_each(log.warnings)
    rows = [
        (
            f"{datetime.fromisoformat(attempt.started).astimezone():%Y-%m-%d %H:%M:%S}",
            *(attempt.caller or "-", attempt.id, (attempt.digest or "-")[:12], attempt.outcome),
            f"{attempt.wall_s:.3f}",
        )
        for attempt in log.calls
    ]
    if rows:
        print_table(["started", "caller", "tool", "digest", "outcome", "wall s"], rows, left=5)
    else:
        click.echo("No calls.", err=True)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--digest", help="Approve the tool only if it still has this digest.")
@json_option
def approve(ids: tuple[str, ...], digest: str | None, as_json: bool) -> None:
    """Approve held tools of a pinned source, or with no ID show how each has changed.

    A server's id, such as mcp:github, stands for all of its held tools.
    """
    review = open_catalog().approve(*ids, digest=digest)
    if as_json:
        print_json(review)
    elif ids:
        for tool in review.approved:
            click.echo(f"Approved {plain(tool.id)} ({tool.digest}).")
    else:
        for tool in review.held:
            _print_change(tool)
        click.echo("Approve one with: mulu approve ID" if review.held else "No tool is held.")


def _print_change(tool: ToolChange) -> None:
    click.echo(f"{styled(tool.id, bold=True)}  {tool.change}  {tool.digest}")
    # Escaped, since an instruction in invisible characters is just what the owner must see.
    for line in escape_invisible(tool.diff).split("\n")[2:]:
        click.echo(styled(line, fg=_DIFF_COLOURS.get(line[:1])))
    click.echo()
