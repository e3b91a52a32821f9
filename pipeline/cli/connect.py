"""`connect`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...schemas.errors import UsageError
from ...schemas.settings import CONFIG_NAME
from ..catalog import Catalog
from ..config.loading import load_settings
from .getting_started import catalog_of_wiki
from .options import caller_options, json_option, open_catalog
from .output import plain, print_json, progress_bar, warn, warn_each
from .views.runs import describe_run, print_problems

if TYPE_CHECKING:
    from ..connect.clients import AgentClient
    from ..connect.run import Connected

_DONE_IN_PART = 3
_SKILL_OUTCOMES = {
    "installed": "Installed the skill in {}.",
    "updated": "Updated the skill in {}.",
    "unchanged": "The skill in {} is up to date.",
    "kept": "Kept your own {}. Delete it to get mulu's skill.",
}


@click.command()
@click.argument("client", type=click.Choice(["hermes", "claude", "codex", "cursor"]))
@click.option(
    "--wiki",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Notes and documents. Writes mulu.toml here, unless one already has this folder.",
)
@click.option("--name", default="mulu", help="The server's name in the client. Default: mulu.")
@caller_options
@json_option
def connect(
    client: str,
    wiki: Path | None,
    name: str,
    caller: str | None,
    purpose: str | None,
    as_json: bool,
) -> int:
    """Add mulu to an agent's client, with a skill, and try the connection.

    It replaces nothing of yours. If the client's own command is not installed, it prints the entry
    and where it goes. It exits 3 if a step fails.

    Example: mulu connect hermes --wiki ~/wiki
    """
    from ..connect import run
    from ..connect.clients import CLIENTS

    if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
        raise UsageError("--name takes up to 64 letters, digits, `_` and, after the first, `-`.")
    chosen = CLIENTS[client]()
    catalog = _set_up(wiki, run.served_folders(chosen)) if wiki else open_catalog()
    done = run.connect(chosen, load_settings(catalog.folder), name, caller, purpose)
    warn_each(done.warnings)
    for problem in done.problems:
        warn(problem, label="error")
    if as_json:
        print_json({"client": client, "config": str(catalog.folder / CONFIG_NAME), **asdict(done)})
    else:
        _print_outcome(chosen, done)
    return _DONE_IN_PART if done.problems else 0


def _set_up(wiki: Path, served: list[Path]) -> Catalog:
    """Open the wiki's catalog. A new one is also indexed, so that no first question must wait."""
    had_config = Path(CONFIG_NAME).exists()
    catalog = catalog_of_wiki(wiki, served)
    if not had_config and Path(CONFIG_NAME).exists():
        with progress_bar(True) as progress:
            run = catalog.sync(progress=progress)
        print_problems(run.problems)
        click.echo(describe_run(run), err=True)
    return catalog


def _print_outcome(client: "AgentClient", done: "Connected") -> None:
    if done.server == "manual":
        click.echo(plain(f"Add this to {done.file}, beside any servers under `{client.key}`:"))
        click.echo(f"\n{plain(done.entry, lines=True)}\n")
    else:
        state = "is now" if done.server == "added" else "is already"
        click.echo(plain(f"The server `{done.name}` {state} in {done.file}."))
    if sentence := _SKILL_OUTCOMES.get(done.skill):
        click.echo(plain(sentence.format(done.skill_file)))
    if done.tools:
        click.echo(plain(f"The server answers, with the tools {', '.join(done.tools)}."))
    if done.server != "present" and not done.problems:
        click.echo(f"Next: {'add the entry, and ' * (done.server == 'manual')}{client.reload}.")
