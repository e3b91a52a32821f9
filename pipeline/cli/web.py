"""`web`."""

import shlex
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from ...schemas.errors import BusyError, ConfigError, UsageError, WriteError
from ...schemas.runs import Run
from ...schemas.settings import CONFIG_NAME
from ..catalog import Catalog
from ..config.loading import load_settings
from .getting_started import print_ignored
from .options import address_options, caller_options, json_option, open_catalog
from .output import plain, print_json, progress_bar, warn
from .views.runs import describe_run, print_problems


@click.command()
@click.option(
    "--wiki",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Markdown pages. Writes mulu.toml here first, if there is none.",
)
@address_options
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--no-watch", is_flag=True, help="Sync once, and not again as files are saved.")
@caller_options
@json_option
def web(
    wiki: Path | None,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    no_open: bool,
    no_watch: bool,
    caller: str | None,
    purpose: str | None,
    as_json: bool,
) -> None:
    """Search and read the wiki in a browser, kept fresh as it is edited.

    Example: mulu web --wiki ~/notes
    """
    from ..server.auth import Identity
    from ..server.mcp.replies import Replies, ReplySettings
    from ..server.transports import serve_http

    catalog = _catalog_of(wiki) if wiki else open_catalog()

    with ExitStack() as stack:

        def start(mcp_url: str) -> None:
            """Runs once the port and the policy have proved good, so that no sync is wasted."""
            _sync(catalog)
            if not no_watch:
                stack.enter_context(_watching(catalog))
            url = mcp_url.removesuffix("mcp")
            if as_json:
                print_json({"url": url, "mcp_url": mcp_url})
                sys.stdout.flush()
            else:
                click.echo(f"Serving {url} (MCP at {mcp_url}). Ctrl-C stops it.", err=True)
            if not no_open:  # in a thread, since a browser in the terminal would not return
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

        replies = Replies(catalog, ReplySettings())
        serve_http(replies, Identity(caller, purpose), host, port, allow_host, 1, start)


def _catalog_of(wiki: Path) -> Catalog:
    """Open the catalog that has this folder as a source, or else write one here."""
    with suppress(ConfigError):
        catalog = open_catalog()
        settings = load_settings(catalog.folder)
        paths = (
            settings.resolve(source.path) for source in settings.sources.values() if source.path
        )
        if any(wiki.resolve().is_relative_to(path.resolve()) for path in paths):
            return catalog
    if Path(CONFIG_NAME).exists():
        open_catalog()  # which raises its fault, if it has one
        raise UsageError(
            f"{wiki} is not a source of the {CONFIG_NAME} here. "
            f"Run `mulu add --wiki {shlex.quote(str(wiki))}` first, or start in another folder."
        )
    catalog = Catalog.init(Path.cwd(), wiki=wiki)
    click.echo(f"Wrote {plain(catalog.folder / CONFIG_NAME)}.", err=True)
    print_ignored({name: paths for name, paths in catalog.ignored().items() if paths}, err=True)
    return catalog


def _sync(catalog: Catalog) -> None:
    """Sync with a progress bar. If the index cannot be written now, the last good one is served."""
    try:
        with progress_bar(True) as progress:
            run = catalog.sync(progress=progress, started_by="server")
    except (BusyError, WriteError) as error:
        warn(str(error))
    else:
        print_problems(run.problems)
        click.echo(describe_run(run), err=True)


@contextmanager
def _watching(catalog: Catalog) -> Iterator[None]:
    """Sync in the background as files are saved, and say what each such run changed."""

    def report(run: Run) -> None:
        print_problems(run.new_problems)
        if run.added or run.updated or run.removed:
            click.echo(describe_run(run), err=True)

    stop = threading.Event()
    handlers = {"on_run": report, "on_error": lambda error: warn(str(error))}
    watcher = threading.Thread(
        target=catalog.watch, args=[stop], kwargs={**handlers, "started_by": "server"}, daemon=True
    )
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
