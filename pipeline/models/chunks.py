"""A record as the texts that get embedded. None of them depends on the record's path.

A page that fits in `max_input_bytes` is one text. A longer one has one for each section, under its
title and headings, and a long section is cut between sentences into parts of about one size. An
agent has its description and one text for each skill. A tool has its name, split into words, and
its description; its parameters are left to keywords, unless there is no description.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.record import Record

# Raise this when the same record would give other chunks.
CHUNKING_VERSION = 1
_IDENTIFIER_BREAK = re.compile(r"[_./]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"\w")
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?] )")

# A line of the body by its number from 1, or a part of one.
Piece = tuple[int, str]


class Chunk(NamedTuple):
    """A text to embed, and the line of the record's body at which it starts."""

    line: int
    text: str


def chunks_of(record: Record, title: str, max_bytes: int) -> list[Chunk]:
    """Cut a record into one chunk if it fits, else one or more for each section.

    `title` is the one that the author wrote: empty for a page that goes by its file's name.
    """
    description = record.detail.description
    if record.kind == "tool":
        # Parameters are left to keywords: they are most of a tool's text and say least of its use.
        name = ", ".join([_IDENTIFIER_BREAK.sub(" ", title), *record.aliases])
        return _split(name, _tidy([(1, description or record.body)]), max_bytes)
    lines = list(enumerate(map(str.strip, record.body.split("\n")), 1))
    sections = [section for section in record.sections if section.name != title]
    lead = [(1, description)]
    whole = _tidy(lead + [(n, line) for n, line in lines if line != title])
    fits = _size(title) + sum(_size(text) for _, text in whole) < max_bytes
    if not sections or (fits and record.kind == "page"):
        return _split(title, whole, max_bytes)

    opening = [(n, line) for n, line in lines[: sections[0].line - 1] if line != title]
    chunks = _split(title, pieces, max_bytes) if (pieces := _tidy(lead + opening)) else []
    trail: dict[int, str] = {}
    ends = [section.line - 1 for section in sections[1:]] + [len(lines)]
    for section, end in zip(sections, ends, strict=True):
        trail = {level: name for level, name in trail.items() if level < section.level}
        trail[section.level] = section.name
        own = [(n, line) for n, line in lines[section.line - 1 : end] if line != section.name]
        if record.kind == "agent" and not _tidy(own):
            own = [(section.line, section.name)]
        if pieces := _tidy(own):
            chunks += _split(" > ".join(filter(None, [title, *trail.values()])), pieces, max_bytes)
    return chunks or _split(title, whole, max_bytes)


def clip(text: str, max_bytes: int) -> str:
    """Cut text to a size in bytes: a token takes three or four in Chinese and English alike."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _tidy(lines: list[Piece]) -> list[Piece]:
    return [(number, " ".join(line.split()) + "\n") for number, line in lines if line.strip()]


def _split(heading: str, lines: list[Piece], max_bytes: int) -> list[Chunk]:
    """Split lines into chunks of about one size, each under the heading."""
    heading = clip(" ".join(heading.split()), max_bytes // 4) if _WORD.search(heading) else ""
    if not lines:
        return [Chunk(1, heading)] if heading else []
    room = max_bytes - _size(heading) - 1
    pieces = [(number, part) for number, line in lines for part in _sentences(line, room)]
    left = sum(_size(text) for _, text in pieces)
    groups: list[list[Piece]] = []
    filled, aim = 0, 0.0
    for number, text in pieces:
        size = _size(text)
        if not groups or filled + size > room or filled + size / 2 > aim:
            groups.append([])
            filled, aim = 0, left / -(-left // room)
        groups[-1].append((number, text))
        filled += size
        left -= size
    bodies = [(group[0][0], "".join(text for _, text in group).strip()) for group in groups]
    return [Chunk(n, clip(f"{heading}\n{body}".lstrip(), max_bytes)) for n, body in bodies if body]


def _sentences(line: str, room: int) -> Iterator[str]:
    """Yield a line's sentences, and a long one in parts of at most `room` bytes."""
    for sentence in _SENTENCE_END.split(line):
        at = 0
        while at < len(sentence):
            part = clip(sentence[at : at + room], room)
            if at + len(part) < len(sentence) and (space := part.rfind(" ")) > len(part) // 2:
                part = part[: space + 1]
            yield part
            at += len(part)
