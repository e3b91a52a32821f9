"""`web`."""

import sys
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...schemas.errors import MuluError
from ...schemas.runs import Run
from .getting_started import catalog_of_wiki
from .options import address_options, caller_options, json_option, open_catalog
from .output import plain, print_json, progress_bar, warn
from .views.runs import describe_run, print_problems

if TYPE_CHECKING:
    from ..server.auth import Authenticator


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
    no_token: bool,
    no_open: bool,
    no_watch: bool,
    caller: str | None,
    purpose: str | None,
    as_json: bool,
) -> None:
    """Search and read the wiki in a browser, kept fresh as it is edited.

    Example: mulu web --wiki ~/notes
    """
    from ..server.http import HttpOptions, serve_http
    from ..server.identity import Identity
    from ..server.mcp.replies import ReplySettings
    from ..server.refresh import refreshing, sync_before_serving

    catalog = catalog_of_wiki(wiki) if wiki else open_catalog()

    with ExitStack() as stack:

        def start(url: str, authenticator: "Authenticator") -> None:
            """Runs once the port and the policy have proved good, so that no sync is wasted."""
            with progress_bar(True) as progress:
                run = sync_before_serving(catalog, progress, _report_error)
            if run:
                print_problems(run.problems)
                click.echo(describe_run(run), err=True)
            if not no_watch:
                stack.enter_context(refreshing(catalog, _report_changes, _report_error))
            _announce(url, authenticator, as_json)
            if not no_open:  # in a thread, since a browser in the terminal would not return
                link = _sign_in_link(url, authenticator)
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

        options = HttpOptions(host, port, allow_host, no_token, workers=1)
        serve_http(catalog, ReplySettings(), Identity(caller, purpose), options, start)


def _sign_in_link(url: str, authenticator: "Authenticator") -> str:
    """Return an address that signs one browser in as the owner, if the server asks for that."""
    return f"{url}sign-in?code={authenticator.new_code()}" if authenticator.token_file else url


def _announce(url: str, authenticator: "Authenticator", as_json: bool) -> None:
    token_file = authenticator.token_file
    if as_json:
        print_json(
            {"url": url, "mcp_url": f"{url}mcp", "token_file": token_file and str(token_file)}
        )
        sys.stdout.flush()
        return
    click.echo(f"Serving {url} (MCP at {url}mcp). Ctrl-C stops it.", err=True)
    if token_file:
        click.echo(f"If it asks for a token, that is in {plain(token_file)}.", err=True)
    if token_file and sys.stderr.isatty():  # never into a log
        link = _sign_in_link(url, authenticator)
        click.echo(f"This link signs one browser in, within ten minutes: {link}", err=True)


def _report_changes(run: Run) -> None:
    print_problems(run.new_problems)
    if run.added or run.updated or run.removed:
        click.echo(describe_run(run), err=True)


def _report_error(error: MuluError) -> None:
    warn(str(error))
