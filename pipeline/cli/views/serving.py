"""What an HTTP server prints: its syncs, its address, and how to sign in."""

import sys
import threading
import webbrowser

import click

from ....schemas.runs import Run
from ....schemas.settings import Settings
from ...server.auth import Authenticator
from ...server.refresh import Refresher
from ..output import plain, print_json, progress_bar, warn
from .runs import describe_run, print_problems


def follow_syncs(settings: Settings, refresher: Refresher) -> None:
    """Wait for the first sync behind a progress bar, and have each run with news printed."""
    with progress_bar(True) as progress:
        refresher.wait_for_first_sync(progress)
    first, refresher.on_run = refresher.last_run, _print_run
    if first:
        _print_run(first)
    left = [f"`{name}`" for name, source in settings.sources.items() if source.path is None]
    if left := left + ["the vectors"] * bool(settings.embedding):
        warn(f"this server syncs local files only. `mulu sync` updates {', '.join(left)}.", "note")


def _print_run(run: Run) -> None:
    print_problems(run.new_problems)
    if run.added or run.updated or run.removed or run.kind != "sync":
        click.echo(describe_run(run), err=True)


def announce(
    open_browser: bool, as_json: bool, url: str, authenticator: Authenticator, url_is_mcp: bool
) -> None:
    """Say where the server is and how to sign in, and open a browser there if that is wanted."""
    token_file, mcp_url = authenticator.token_file, f"{url}mcp"

    def sign_in_link() -> str:
        return f"{url}sign-in?code={authenticator.new_code()}" if token_file else url

    if as_json:
        urls = {"url": mcp_url if url_is_mcp else url, "page_url": url, "mcp_url": mcp_url}
        print_json(urls | {"token_file": token_file and str(token_file)})
        sys.stdout.flush()
    else:
        click.echo(f"Serving {url} (MCP at {mcp_url}). Ctrl-C stops it.", err=True)
        if token_file:
            click.echo(f"The token that it asks for is in {plain(token_file)}.", err=True)
        if token_file and sys.stderr.isatty():  # never into a log
            link = sign_in_link()
            click.echo(f"This link signs one browser in, within ten minutes: {link}", err=True)
    if open_browser:  # in a thread, since a browser in the terminal would not return
        threading.Thread(target=webbrowser.open, args=[sign_in_link()], daemon=True).start()
