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
from .output import in_locale, plain, print_json, progress_bar, say, warn, warn_each
from .views.runs import describe_run, print_problems

if TYPE_CHECKING:
    from ..connect.clients import AgentClient
    from ..connect.run import Connected

_DONE_IN_PART = 3
_SERVER_OUTCOMES = {
    "manual": (
        "Add this to {file}, beside any servers under `{key}`:",
        "请把以下内容加到 {file} 的 `{key}` 下，与已有的服务器并列：",
    ),
    "added": ("The server `{name}` is now in {file}.", "已把服务器 `{name}` 加入 {file}。"),
    "present": ("The server `{name}` is already in {file}.", "{file} 中已有服务器 `{name}`。"),
}
_SKILL_OUTCOMES = {
    "installed": ("Installed the skill in {skill_file}.", "已把技能安装到 {skill_file}。"),
    "updated": ("Updated the skill in {skill_file}.", "已更新 {skill_file} 中的技能。"),
    "unchanged": ("The skill in {skill_file} is up to date.", "{skill_file} 中的技能已是最新。"),
    "kept": (
        "Kept your own {skill_file}. Delete it to get mulu's skill.",
        "保留了你自己的 {skill_file}。删除它即可安装 mulu 的技能。",
    ),
}
_NEXT_STEPS = {
    "manual": ("Next: add the entry, and {reload}.", "下一步：添加上述条目，然后{reload}。"),
    "added": ("Next: {reload}.", "下一步：{reload}。"),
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
        warn(in_locale(problem), label="error")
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
    def tell(en: str, zh: str) -> None:
        values = asdict(done) | {"key": client.key, "tools": ", ".join(done.tools)}
        click.echo(plain(say(en, zh, reload=in_locale(client.reload), **values)))

    tell(*_SERVER_OUTCOMES[done.server])
    if done.server == "manual":
        click.echo(f"\n{plain(done.entry, lines=True)}\n")
    if done.skill in _SKILL_OUTCOMES:
        tell(*_SKILL_OUTCOMES[done.skill])
    if done.tools:
        tell("The server answers, with the tools {tools}.", "服务器应答正常，提供的工具：{tools}。")
    if done.server in _NEXT_STEPS and not done.problems:
        tell(*_NEXT_STEPS[done.server])
