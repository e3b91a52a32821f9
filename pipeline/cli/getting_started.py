"""`demo`, `init` and `add`."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from ...data import FOLDER
from ...schemas.errors import ConfigError, UsageError
from ...schemas.settings import CONFIG_NAME
from ..catalog import Catalog
from ..config.loading import find_folder, load_settings
from .options import json_option, open_catalog, together
from .output import plain, print_json, say, styled
from .views.hits import print_reply
from .views.runs import describe_run

_LOOKUPS = (
    ("Words inside unspaced Chinese", "数据库备份"),
    ("Simplified finds Traditional", "防火墙"),
    ("Taiwan vocabulary finds the mainland's", "記憶體不足"),
    ("Chinese finds an English page", "限流"),
    ("Pinyin, when nothing else matches", "shujuku"),
    ("A question shows its answer", "What is the burst for the internal tier?"),
    ("Inside a PDF, with its page", "柴油发电机"),
    ("An agent, by its skill", "发票识别"),
    ("A tool, from a whole question", "北京明天天气怎么样"),
)
_EXAMPLES = 3
_QUESTION = ("逻辑备份保留多久？", 150)
_CONTEXT = ("create an issue for a bug", 300)


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Index the bundled sample and show lookups.

    The index goes in a temporary folder, which is removed afterwards.
    """
    sample = Path(FOLDER, "demo")
    with tempfile.TemporaryDirectory(prefix="mulu-demo-") as folder:
        catalog = Catalog.init(
            folder, wiki=sample / "wiki", cards=sample / "cards", tools=sample / "tools"
        )
        run = catalog.sync()
        replies = {query: catalog.search(query, k=1) for _, query in _LOOKUPS}
        answer = catalog.context(*_QUESTION)
        context = catalog.context(*_CONTEXT, k=3, kind="tool")
    if as_json:
        searches = {query: asdict(reply) for query, reply in replies.items()}
        contexts = {"answer": asdict(answer), "context": asdict(context)}
        print_json({"sync": asdict(run), "searches": searches, **contexts})
        return
    click.echo(f"{styled('$ mulu sync', bold=True)}\n{describe_run(run)}")
    for point, query in _LOOKUPS:
        command = f"$ mulu search {shlex.quote(query) if ' ' in query else query} -k 1"
        click.echo(f"\n{styled(command, bold=True)}  # {point}")
        print_reply(replies[query])
    command = f"$ mulu context {_QUESTION[0]} --budget {_QUESTION[1]}"
    click.echo(f"\n{styled(command, bold=True)}  # The answer, for an agent\n{answer.text}")
    command = f"$ mulu context {shlex.quote(_CONTEXT[0])} --budget {_CONTEXT[1]} -k 3 --kind tool"
    click.echo(f"\n{styled(command, bold=True)}  # Tools, for an agent\n{context.text}")
    click.echo("\nFor your own pages: mulu init --wiki DIR && mulu sync")


_source_options = together(
    click.option(
        "--wiki", multiple=True, type=click.Path(), metavar="DIR", help="Notes and documents."
    ),
    click.option(
        "--cards", multiple=True, type=click.Path(), help="Agent Cards, or an agent's URL."
    ),
    click.option(
        "--tools", multiple=True, type=click.Path(), help="MCP tool lists, or a server's URL."
    ),
    click.option(
        "--servers",
        multiple=True,
        type=click.Path(),
        metavar="FILE",
        help="A client's MCP servers.",
    ),
    json_option,
)


@click.command()
@_source_options
def init(as_json: bool, **sources: tuple[str, ...]) -> None:
    """Write mulu.toml here. Each option may repeat; with none, this folder is the wiki.

    Example: mulu init --wiki ~/wiki --tools tools.json
    """
    catalog = Catalog.init(Path.cwd(), **sources)
    config, ignored = catalog.folder / CONFIG_NAME, catalog.ignored()
    if as_json:
        print_json({"config": str(config), "ignored": ignored})
    else:
        print_ignored(ignored)
        en, zh = "Wrote {file}. Next: mulu sync", "已写入 {file}。下一步：mulu sync"
        click.echo(say(en, zh, file=plain(config)))


@click.command()
@_source_options
def add(as_json: bool, **sources: tuple[str, ...]) -> None:
    """Add sources to mulu.toml, keeping its comments. Each option may repeat.

    Example: mulu add --wiki ~/notes
    """
    catalog = open_catalog()
    names = catalog.add(
        **{kind: [_seen_from(catalog.folder, p) for p in paths] for kind, paths in sources.items()}
    )
    config = catalog.folder / CONFIG_NAME
    ignored = {name: paths for name, paths in catalog.ignored().items() if name in names}
    if as_json:
        print_json({"config": str(config), "added": names, "ignored": ignored})
    else:
        print_ignored(ignored)
        en = "Added {names} to {file}. Next: mulu sync"
        zh = "已把 {names} 加入 {file}。下一步：mulu sync"
        click.echo(say(en, zh, names=", ".join(names), file=plain(config)))


def _seen_from(folder: Path, path: str) -> str:
    """Rewrite a path typed in a subfolder so that it starts from the folder of mulu.toml."""
    is_relative = path and not path.startswith(("/", "~")) and "://" not in path
    return os.path.relpath(path, folder) if is_relative else path


def catalog_of_wiki(wiki: Path, elsewhere: Sequence[Path] = ()) -> Catalog:
    """Open the catalog that has this folder as a source, or else write one here.

    It looks at the nearest mulu.toml, and then at those in the folders `elsewhere`.
    """
    for folder in (None, *elsewhere):
        with suppress(ConfigError):
            settings = load_settings(folder or find_folder(Path.cwd()))
            paths = (settings.resolve(s.path) for s in settings.sources.values() if s.path)
            if any(wiki.resolve().is_relative_to(path.resolve()) for path in paths):
                return Catalog.open(settings.folder)
    if Path(CONFIG_NAME).exists():
        open_catalog()  # which raises its fault, if it has one
        raise UsageError(
            f"{wiki} is not a source of the {CONFIG_NAME} here. "
            f"Run `mulu add --wiki {shlex.quote(str(wiki))}` first, or start in another folder."
        )
    catalog = Catalog.init(Path.cwd(), wiki=wiki)
    config = plain(catalog.folder / CONFIG_NAME)
    click.echo(say("Wrote {file}.", "已写入 {file}。", file=config), err=True)
    print_ignored(catalog.ignored(), err=True)
    return catalog


def print_ignored(ignored: dict[str, list[str]], err: bool = False) -> None:
    """Say which files a .gitignore keeps out of the index."""
    en = (
        "{name}: `gitignore = true` leaves out the files that a .gitignore names: "
        "{n:,} now ({examples}). Set it to false to index them."
    )
    zh = (
        "{name}：`gitignore = true` 会略过 .gitignore 列出的文件，"
        "目前有 {n:,} 个（{examples}）。设为 false 即可索引它们。"
    )
    for name, paths in ignored.items():
        if paths:
            examples = plain(", ".join(paths[:_EXAMPLES]) + ", …" * (len(paths) > _EXAMPLES))
            click.echo(say(en, zh, name=name, n=len(paths), examples=examples), err=err)
