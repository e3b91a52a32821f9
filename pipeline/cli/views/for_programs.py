"""Hits for xargs, fzf and editors: their files alone, or `file:line:column:text`."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from ....schemas.hits import Hit
from ..output import plain, say, warn


def print_files(hits: list[Hit], null: bool) -> None:
    """Print each hit's file once, with a line's end or a NUL after it."""
    for file in dict.fromkeys(file for file, _ in _with_files(hits, null)):
        _write(file, "\0" if null else "\n")


def print_vimgrep(hits: list[Hit], line_of: Callable[[Hit], str]) -> None:
    """Print a line for each hit. `line_of` gives a page's line as its file has it."""
    for file, hit in _with_files(hits, null=False):
        if hit.kind == "page" and hit.line:
            text = line_of(hit)
            _write(file, f":{hit.line}:{_column(hit, text)}:{plain(text)}\n")
        else:
            line, column = (1, 1) if hit.kind == "page" else _place_in_json(hit, file)
            _write(file, f":{line}:{column}:{plain(hit.title)}\n")


def _place_in_json(hit: Hit, file: str) -> tuple[int, int]:
    """Return the line and the column at which a file names a tool, an agent or its skill."""
    key, value = (b"id", hit.skill) if hit.skill else (b"name", hit.title)
    spellings = (json.dumps(value, ensure_ascii=escaped) for escaped in (False, True))
    written = b"|".join(re.escape(each.encode(errors="replace")) for each in spellings)
    text = Path(file).read_bytes()
    found = re.search(rb'"%b"\s*:\s*(?:%b)' % (key, written), text)
    start = found.start() if found else 0
    return text.count(b"\n", 0, start) + 1, start - text.rfind(b"\n", 0, start)


def _column(hit: Hit, text: str) -> int:
    """Return where the first match in a line starts: from 1 and in bytes, as Vim counts."""
    starts = (text.find(hit.snippet[start:end]) for start, end in hit.highlights)
    first = min((start for start in starts if start >= 0), default=0)
    return len(text[:first].encode(errors="replace")) + 1


def _with_files(hits: list[Hit], null: bool) -> Iterator[tuple[str, Hit]]:
    """Yield the hits whose file can be printed, and tell of the others."""
    for hit in hits:
        if hit.file is None:
            en, zh = "{id} is left out, since it has no file here.", "{id} 在本机没有文件，未列出。"
            warn(say(en, zh, id=hit.id), label="note")
        elif not null and any(c < " " or "\x7f" <= c <= "\x9f" for c in hit.file):
            # A line break in a name would pass for a second file.
            en = "{id} is left out for a control character in its name. Use --files --null."
            zh = "{id} 的文件名含有控制字符，未列出。请使用 --files --null。"
            warn(say(en, zh, id=hit.id), label="note")
        else:
            yield hit.file, hit


def _write(file: str, rest: str) -> None:
    """Give a pipe the name's own bytes, which need not be UTF-8, so that the file opens."""
    name = plain(file).encode() if sys.stdout.isatty() else os.fsencode(file)
    sys.stdout.buffer.write(name + rest.encode())
