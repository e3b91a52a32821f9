"""The `mulu` group, and the one place where an error becomes a message and an exit code."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from ...schemas.errors import FaultListError, MuluError, NoPolicyError
from .output import in_locale, plain, print_json, say, warn

# A command's module is imported only when it is run.
_MODULES = {
    "getting_started": ("demo", "init", "add"),
    "upkeep": ("sync", "rebuild", "status", "check", "runs"),
    "search": ("search",),
    "lookups": ("show", "analyze", "glossary", "context", "authorize"),
    "browsing": ("list", "links"),
    "digest": ("digest",),
    "lint": ("lint",),
    "searches": ("searches",),
    "calls": ("call", "calls", "approve"),
    "login": ("login", "logout"),
    "connect": ("connect",),
    "serve": ("serve", "web"),
    "experiments": ("eval",),
}
_INTERRUPTED = 130
# How the lines of click's own errors start. Any others are help, which is in English.
_USAGE_LINES = ("Usage:", "Try ", "Error:")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _MODULES.items():
            if cmd_name in names:
                found = vars(import_module(f".{module}", __package__)).values()
                return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each command with its whole first sentence, which click would cut."""
        commands = ((name, self.get_command(ctx, name)) for name in self.list_commands(ctx))
        with formatter.section("Commands"):
            formatter.write_dl([(name, c.get_short_help_str(200)) for name, c in commands if c])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], names, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Change to this folder first.",
)
@click.version_option(package_name="mulu")
def cli(folder: Path | None) -> None:
    """Search a Chinese/English wiki, Agent Cards and MCP tools. Try `mulu demo`."""
    if folder:
        os.chdir(folder)


def main() -> NoReturn:
    """Run the command line, and exit with its code."""
    # As Ctrl-C, so that a run which systemd or `timeout` stops still tidies up and is recorded.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = cli.main(prog_name="mulu", standalone_mode=False)
        sys.stdout.flush()
    except NoPolicyError as error:  # the one message that is ours alone, so may have lines
        advice, _, example = str(error).partition("\n")
        click.echo(f"{say('error: ', '错误：')}{in_locale(advice)}\n{example}", err=True)
        code = _fail(error.code, str(error), error.exit_code, shown=True)
    except FaultListError as error:
        for line in error.lines:
            warn(in_locale(line), label="error")
        code = _fail(error.code, str(error), error.exit_code, shown=True)
    except MuluError as error:
        code = _fail(error.code, str(error), error.exit_code)
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        for line in plain(usage.getvalue(), lines=True).splitlines():  # it quotes arguments
            click.echo(in_locale(line) if line.startswith(_USAGE_LINES) else line, err=True)
        code = _fail("usage", error.format_message(), error.exit_code, shown=True)
    except (click.Abort, KeyboardInterrupt):
        code = _fail("interrupted", "Interrupted. The last good index is untouched.", _INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    except OSError as error:
        where = error.filename or "The output or another open file"
        code = _fail("failed", f"{where}: {error.strerror or error}.", 1)
    except Exception as error:  # a fault of ours; a script still gets its JSON
        import traceback

        click.echo(plain(traceback.format_exc(), lines=True), nl=False, err=True)
        code = _fail("failed", f"Unexpected {error!r}. Please report it, with the traceback.", 1)
    gc.freeze()  # spares a last collection of everything on the way out
    sys.exit(code or 0)


def _fail(code: str, message: str, exit_code: int, shown: bool = False) -> int:
    if not shown:
        warn(in_locale(message), label="error")
    arguments = sys.argv[1:]
    if "--json" in arguments[: arguments.index("--") if "--" in arguments else None]:
        print_json({"error": {"code": code, "message": message}})
    return exit_code
