"""Printing. Whatever comes from a record or a file name passes through `plain` or `print_json`."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, is_dataclass
from functools import cache, partial
from typing import Any

import click

from ...analyzers.patterns import lazy_regex

_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_CHINESE_LABELS = {"error": "错误：", "warning": "警告：", "note": "提示："}
_UNSAFE = lazy_regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object, lines: bool = False) -> str:
    """Return text that cannot move the cursor, set a colour or, unless `lines`, start a line."""
    if (safe := str(text)).isprintable():
        return safe
    safe = _UNSAFE.sub("\ufffd", safe)
    return safe if lines else safe.replace("\n", " ").replace("\t", " ")


def no_color() -> bool:
    """Tell whether the user has asked for plain output, by `NO_COLOR`."""
    return bool(os.environ.get("NO_COLOR"))


def styled(text: object, **style: Any) -> str:
    """Return `plain` text in a style of `click.style`."""
    return plain(text) if no_color() else click.style(plain(text), **style)


def _is_chinese() -> bool:
    """Tell whether the locale asks for Chinese. Any other is spared the import."""
    if not any("zh" in os.environ.get(name, "").lower() for name in _LOCALE_VARIABLES):
        return False
    from ..files.wording import language_or_locale

    return language_or_locale() == "zh"


def say(en: str, zh: str, /, **values: object) -> str:
    """Fill in the `{fields}` of a message, in the locale's language."""
    return (zh if _is_chinese() else en).format_map(values)


def in_locale(message: str) -> str:
    """Return one of the library's messages, which are English, in the locale's language."""
    if not _is_chinese():
        return message
    from ..files.translating import in_language

    return in_language(message, "zh")


def padded(label: str, cells: int) -> str:
    """Fill a label with spaces to a width. A Chinese character takes two cells."""
    return label.ljust(cells - sum(not char.isascii() for char in label))


def warn(message: str, label: str = "warning") -> None:
    """Print one line to stderr, after a coloured label."""
    colour = "red" if label == "error" else "yellow"
    start = styled(say(f"{label}:", _CHINESE_LABELS[label]), fg=colour)
    click.echo(f"{start}{say(' ', '')}{plain(message)}", err=True)


def warn_each(messages: Iterable[str]) -> None:
    """Print a reply's warnings."""
    for message in messages:
        warn(in_locale(message))


def and_more(count: int) -> str:
    """Return the end of a list that leaves out `count` items, if it leaves out any."""
    return say(" and {n:,} more", "，另有 {n:,} 个", n=count) if count > 0 else ""


def print_json(reply: Any) -> None:
    """Print a dataclass or a JSON value on one line, with invisible characters escaped."""
    from ..context.quoting import escape_invisible

    value = asdict(reply) if is_dataclass(reply) and not isinstance(reply, type) else reply
    # JSON is UTF-8 whatever the terminal's encoding.
    text = escape_invisible(json.dumps(value, ensure_ascii=False))
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode() + b"\n")


def print_paged(text: str) -> None:
    """Print safe text. On a terminal that is too small for it, show it in the user's pager."""
    if sys.stdout.isatty():
        import shutil

        width, height = shutil.get_terminal_size()
        # About right for Chinese too, whose characters take three bytes and two cells.
        cells = ((len(line) + len(line.encode())) // 2 for line in click.unstyle(text).split("\n"))
        if sum(max(count - 1, 0) // width + 1 for count in cells) >= height:
            click.echo_via_pager(text)
            return
    click.echo(text)


def hyperlink(text: str, url: str) -> str:
    """Make styled text a link that a terminal can open (OSC 8). `url` must be percent-encoded."""
    return f"\x1b]8;;{url}\x1b\\{text}\x1b]8;;\x1b\\"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """Print aligned columns: the first `left` to the left, and the rest to the right."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="" if no_color() else "bold")
    for number, name in enumerate(header):
        table.add_column(plain(name), justify="left" if number < left else "right")
    for row in rows:
        table.add_row(*map(plain, row))
    # Wider than any table, since a figure that is cut to fit the terminal is a wrong figure.
    Console(width=100_000, markup=False, emoji=False, highlight=False).print(table)


def in_bytes(size: float) -> str:
    """Return a size such as `1.2 MB`."""
    from rich.filesize import decimal

    return decimal(int(size))


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Give a `progress` callback that draws a bar on a terminal, and erase the bar afterwards."""
    if not wanted or not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:

        @cache  # at the first file, so that a sync with nothing to do does not load rich
        def start() -> Callable[..., None]:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress

            doing, unit = say("Indexing", "正在索引"), say("files", "个文件")
            columns = (doing, BarColumn(), MofNCompleteColumn(), unit)
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            return partial(bar.update, stack.enter_context(bar).add_task(""))

        def draw(done: int, total: int) -> None:
            if total > 1:
                start()(completed=done, total=total)

        yield draw
