"""What an HTTP server prints: its syncs, its address, and how to sign in."""

import sys
import threading
import webbrowser

import click

from ....schemas.runs import Run
from ....schemas.settings import Settings
from ...server.auth import Authenticator
from ...server.refresh import Refresher
from ..output import plain, print_json, progress_bar, say, warn
from .runs import describe_run, print_problems


def follow_syncs(settings: Settings, refresher: Refresher) -> None:
    """Wait for the first sync behind a progress bar, and have each run with news printed."""
    with progress_bar(True) as progress:
        refresher.wait_for_first_sync(progress)
    first, refresher.on_run = refresher.last_run, _print_run
    if first:
        _print_run(first)
    left = [f"`{name}`" for name, source in settings.sources.items() if source.path is None]
    if left := left + [say("the vectors", "向量")] * bool(settings.embedding):
        en = "this server syncs local files only. `mulu sync` updates {left}."
        zh = "服务器只同步本地文件。{left} 由 `mulu sync` 更新。"
        warn(say(en, zh, left=", ".join(left)), label="note")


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
        en = "Serving {url} (MCP at {mcp}). Ctrl-C stops it."
        zh = "服务地址：{url} （MCP：{mcp} ）。按 Ctrl-C 停止。"
        click.echo(say(en, zh, url=url, mcp=mcp_url), err=True)
        if token_file:
            en, zh = "The token that it asks for is in {file}.", "登录所需的令牌在 {file} 中。"
            click.echo(say(en, zh, file=plain(token_file)), err=True)
        if token_file and sys.stderr.isatty():  # never into a log
            en = "This link signs one browser in, within ten minutes: "
            click.echo(
                say(en, "此链接可让一个浏览器登录，十分钟内有效：") + sign_in_link(), err=True
            )
    if open_browser:  # in a thread, since a browser in the terminal would not return
        threading.Thread(target=webbrowser.open, args=[sign_in_link()], daemon=True).start()
