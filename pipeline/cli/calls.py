"""`call`, `calls` and `approve`."""

import json
import shlex
import sys
from datetime import datetime
from typing import Any

import click

from ...schemas.calls import CallResult, ToolChange
from ...schemas.errors import InputError, UsageError
from ..context.quoting import escape_invisible
from ..context.results import task_fields, text_of
from ..files.decoding import decode
from .options import caller_options, json_option, open_catalog, tokenizer_option, with_defaults
from .output import in_locale, plain, print_json, print_table, say, styled, warn, warn_each

_DIFF_COLOURS = {"+": "green", "-": "red"}


@click.command()
@click.argument("id")
@click.option("--args", "arguments", metavar="JSON", help="An object, or - to read it from stdin.")
@click.option("--digest", help="Refuse unless it still has this digest.")
@click.option("--timeout", type=float, metavar="S", help="Default: the server's own setting.")
@click.option("--budget", type=int, metavar="N", help="Cut the result to this many tokens.")
@click.option("--rest", help="Get the next part of a cut result. Nothing is called.")
@tokenizer_option
@caller_options
@json_option
@with_defaults()
def call(id: str, arguments: str | None, as_json: bool, **options: Any) -> int:
    """Call a live tool or agent, by its id or name. Exits 1 if it says that it failed.

    An agent takes `message`. Add `task_id` to answer its question. `task_id` alone waits for a
    task, and with "cancel": true cancels it.

    \b
    Examples: mulu call get_current_time --args '{"timezone": "UTC"}' --caller me
              mulu call Billing --args '{"message": "Refund order 7"}' --caller me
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
        read_on = f" To read on within an hour, add --rest {result.rest}" if result.rest else ""
        warn(in_locale(f"The result was cut to the budget.{read_on}"))
    if fields := task_fields(result):
        click.echo(plain(" · ".join(f"{key} {value}" for key, value in fields.items())), err=True)
    if result.is_unfinished:
        asking, cancelling = _args(result), _args(result, cancel=True)
        en = "The task goes on. Ask after it with {ask}, or stop it with {cancel}"
        zh = "任务仍在进行。查询请用 {ask}，取消请用 {cancel}"
        warn(say(en, zh, ask=asking, cancel=cancelling), "note")
    elif result.state in ("input_required", "auth_required"):
        en, zh = (
            "The agent waits for an answer. Give it with {args}",
            "智能体在等待回答。请用 {args}",
        )
        warn(say(en, zh, args=_args(result, message="…")), "note")
    if result.is_error:
        warn(in_locale("The call ended in an error."), label="error")


def _args(result: CallResult, **more: object) -> str:
    """Return the option that goes on with a task, quoted for a shell."""
    arguments = json.dumps({"task_id": result.task_id, **more}, ensure_ascii=False)
    return f"--args {shlex.quote(arguments)}"


@click.command()
@click.option("--since", metavar="WHEN", help="Only calls since a date, a time, 7d or yesterday.")
@json_option
def calls(since: str | None, as_json: bool) -> None:
    """List every attempt to call a tool or an agent, refused ones too."""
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
        print_table(["started", "caller", "id", "digest", "outcome", "wall s"], rows, left=5)
    else:
        click.echo(say("No calls.", "没有调用记录。"), err=True)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--digest", help="Approve it only if it still has this digest.")
@json_option
def approve(ids: tuple[str, ...], digest: str | None, as_json: bool) -> None:
    """Approve held tools and cards of a pinned source, or with no ID show how each has changed.

    A server's id, such as mcp:github, stands for all of its held tools.
    """
    review = open_catalog().approve(*ids, digest=digest)
    if as_json:
        print_json(review)
    elif ids:
        for tool in review.approved:
            en, zh = "Approved {id} ({digest}).", "已批准 {id}（{digest}）。"
            click.echo(say(en, zh, id=plain(tool.id), digest=tool.digest))
    else:
        for tool in review.held:
            _print_change(tool)
        how = say("Approve one with: mulu approve ID", "批准其中一个：mulu approve ID")
        click.echo(how if review.held else say("Nothing is held.", "没有等待批准的内容。"))


def _print_change(tool: ToolChange) -> None:
    click.echo(f"{styled(tool.id, bold=True)}  {tool.change}  {tool.digest}")
    # Escaped, since an instruction in invisible characters is just what the owner must see.
    for line in escape_invisible(tool.diff).split("\n")[2:]:
        click.echo(styled(line, fg=_DIFF_COLOURS.get(line[:1])))
    click.echo()
