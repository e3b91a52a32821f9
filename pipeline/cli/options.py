"""What several commands share."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from ...schemas.request import FILTER_HELP, RANKERS, SINGLE_FILTERS, SORTS
from ..catalog import Catalog
from ..config.loading import find_folder, load_settings

_Command = TypeVar("_Command", bound=Callable[..., Any])
# It is kept, since the end of the process unmaps an index more quickly than freeing it would.
_last_opened: list[Catalog] = []


def open_catalog() -> Catalog:
    """Open the catalog of the nearest mulu.toml, from the current folder upward."""
    _last_opened[:] = [Catalog.open(find_folder(Path.cwd()))]
    return _last_opened[0]


def with_defaults(*unless: str) -> Callable[[_Command], _Command]:
    """Have a command take the options that were not typed from `[defaults]` in mulu.toml.

    It takes none if one of the flags in `unless` is given.
    """

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**options: Any) -> Any:
            if not any(options[flag] for flag in unless):
                source_of = click.get_current_context().get_parameter_source
                for name, value in _configured_defaults().items():
                    if value and source_of(name) is click.core.ParameterSource.DEFAULT:
                        options[name] = value
            return command(**options)

        return cast(_Command, run)

    return decorate


def _configured_defaults() -> dict[str, str | None]:
    """Return `[defaults]` by option. A tokenizer's file starts from the folder of mulu.toml."""
    settings = load_settings(find_folder(Path.cwd()))
    tokenizer = settings.defaults.tokenizer
    if tokenizer and tokenizer.startswith("hf:"):
        file = settings.resolve(tokenizer.removeprefix("hf:"))
        tokenizer = f"hf:{file}" if os.path.exists(file) else tokenizer
    return vars(settings.defaults) | {"tokenizer": tokenizer}


def record_name(words: tuple[str, ...]) -> str:
    """Join a name that was typed without quotes. `./a.md` starts from the current folder."""
    name = " ".join(words)
    return os.path.abspath(name) if name.startswith(("./", "../")) else name


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """Make one decorator of several options, which keep their order in the help."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print the reply as JSON.")
tokenizer_option = click.option(
    "--tokenizer",
    metavar="T",
    help="o200k_base, cl100k_base or hf:NAME_OR_FILE. Default: an estimate.",
)
ranker_option = click.option(
    "--ranker",
    type=click.Choice(RANKERS),
    default="blend",
    metavar="NAME",
    help="blend (the default) or bm25; with embeddings, also hybrid or vector.",
)
caller_options = together(
    click.option("--caller", metavar="NAME", help="Who asks, as named in the policy."),
    click.option("--purpose", metavar="NAME", help="Why: one of the caller's purposes."),
)
filter_options = together(
    *(
        click.option(
            f"--{name}",
            multiple=name not in SINGLE_FILTERS,
            metavar=metavar,
            help=text,
            hidden=name == "signal",  # for experiments; the reference has it
            type=click.Choice(choices) if choices else None,
        )
        for name, (metavar, text, choices) in FILTER_HELP.items()
    )
)


format_options = together(
    click.option("--files", is_flag=True, help="Print only the files, one on each line."),
    click.option("--null", is_flag=True, help="End each with NUL instead, for xargs -0."),
    click.option(
        "--format",
        "layout",
        type=click.Choice(["text", "vimgrep"]),
        default="text",
        help="vimgrep prints file:line:column:text, for editors.",
    ),
)


def take_layout(options: dict[str, Any]) -> str:
    """Take out `format_options` and `--json`, and return the one way to print that they ask for.

    It is `text`, `json`, `vimgrep`, `files`, or `null` for files that end with NUL.
    """
    files, null, layout, as_json = map(options.pop, ("files", "null", "layout", "as_json"))
    asked = {"json": as_json, "null" if null else "files": files or null, layout: layout != "text"}
    if sum(asked.values()) > 1:
        raise click.UsageError("Give only one of --files, --format vimgrep and --json.")
    return next((name for name, is_asked in asked.items() if is_asked), "text")


def list_length_option(default: int) -> Callable[[_Command], _Command]:
    """Make the option `-k` of a command that prints several lists."""
    return click.option(
        "-k",
        type=click.IntRange(min=1),
        default=default,
        metavar="N",
        show_default=True,
        help="Print at most this many of each list. JSON has them all.",
    )


def order_options(default: str) -> Callable[[_Command], _Command]:
    """Make the options `--sort` and `--offset`."""
    return together(
        click.option(
            "--sort",
            type=click.Choice(SORTS),
            default=default,
            show_default=True,
            help="Dates are newest first.",
        ),
        click.option("--offset", default=0, metavar="N", help="Leave out the first N."),
    )
