"""A digest as plain text that fits one screen or one chat message."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from ....schemas.changes import CHANGE_KINDS, path_of
from ....schemas.digest import Digest, DigestItem, DigestSection
from ...context.quoting import without_invisible
from ...files.wording import Wording
from ..output import plain
from .runs import local_time

# With a prompt, that is a terminal of 24 by 80. It is also under Discord's 2,000 characters.
_ROWS, _WIDTH = 23, 80
_FOLDERS = 2
# From this many, the pages that moved between the same two folders share a line.
_MOVED_TOGETHER = 4

_TITLE = Wording("mulu: since {time}", "mulu：自 {time} 以来")
# In the order in which they are printed.
_HEADINGS = {
    "failed_runs": Wording("Runs that fell short: {n:,}", "未完成的同步：{n:,}"),
    "held_tools": Wording(
        "Tools and agents that await mulu approve: {n:,}",
        "等待 mulu approve 批准的工具和智能体：{n:,}",
    ),
    "added": Wording("Added: {n:,}", "新增：{n:,}"),
    "changed": Wording("Changed: {n:,}", "修改：{n:,}"),
    "moved": Wording("Moved: {n:,}", "移动：{n:,}"),
    "removed": Wording("Removed: {n:,}", "删除：{n:,}"),
    "problems": Wording("New problems: {n:,}", "新问题：{n:,}"),
    "findings": Wording("New findings of mulu lint: {n:,}", "mulu lint 的新发现：{n:,}"),
}
_OUTCOMES = {
    "failed": Wording("Run {id} at {time} failed", "{time} 的第 {id} 次同步失败"),
    "interrupted": Wording("Run {id} at {time} was interrupted", "{time} 的第 {id} 次同步被中断"),
    "partial": Wording(
        "Run {id} at {time} was done in part; see mulu status",
        "{time} 的第 {id} 次同步只完成了一部分，详见 mulu status",
    ),
}
_WITHHELD = Wording("{n:,} not named", "{n:,} 项不列出名称")
_IN_FOLDER = Wording("{n:,} in {folder}", "{n:,} 项在 {folder}")
_MORE = Wording("and {n:,} more", "另有 {n:,} 项")
_LINE = Wording(", line {n}", "，第 {n} 行")
_SEE_STATUS = Wording("see mulu status", "详见 mulu status")
_RECOVERY = Wording(
    "Recovery: {time:.1f} s, with 1 file analyzed{lost}.|"
    "Recovery: {time:.1f} s, with {n:,} files analyzed{lost}.",
    "恢复：用时 {time:.1f} 秒，分析了 {n:,} 个文件{lost}。",
)
_LOST = Wording(" and 1 record lost| and {n:,} records lost", "，丢失 {n:,} 条记录")
_BILLED = Wording("Vectors: {n:,} tokens{price}.", "向量：{n:,} 个 token{price}。")
_ESTIMATED = Wording("Vectors: about {n:,} tokens{price}.", "向量：约 {n:,} 个 token{price}。")
_PRICE = Wording(", at a price of {price:g}", "，费用 {price:g}")
_NEEDS_CALLER = Wording(
    "There is a policy, so nothing is named without --caller.",
    "已设置权限策略，未指定 --caller 时不列出名称。",
)

# What a chat app or Hermes would take for a link, a mention, a tag, emphasis or an attachment.
_CHAT_MARKUP = re.compile(
    r"[\[\]<>*@\\|~]|&(?=#?\w+;)|:(?=//)|(?<=MEDIA):|(?<![^\W_])_|_(?![^\W_])", re.I
)
_TO_FULL_WIDTH = 0xFEE0


class _Block(NamedTuple):
    """A section: its heading, its lines with the number of items in each, and that of all items."""

    heading: str
    lines: list[tuple[str, int]]
    total: int

    def left_out(self, shown: int) -> int:
        """Count the items that the first lines leave out. With no line, the heading says it."""
        return self.total - sum(items for _, items in self.lines[:shown]) if shown else 0


def describe_digest(digest: Digest, language: str) -> str:
    """Return the whole message. Each section gets an equal share of the rows that it can use."""
    sections = {name: getattr(digest, name) for name in _HEADINGS if getattr(digest, name).count}
    blocks = [_block(name, section, language) for name, section in sections.items()]
    title = _TITLE.say(language, time=local_time(digest.since))
    ending = list(_ending(digest, language))
    lines = [title]
    for block, shown in zip(blocks, _shares(blocks, _ROWS - 1 - len(ending)), strict=True):
        lines += [block.heading, *(line for line, _ in block.lines[:shown])]
        if more := block.left_out(shown):
            lines.append(f"  {_MORE.say(language, n=more)}")
    return "\n".join(lines + ending)


def _shares(blocks: list[_Block], rows: int) -> list[int]:
    """Return how many of each block's lines fit, giving each one more in turn."""

    def height(block: _Block, shown: int) -> int:
        wrapped = sum(-(-cell_len(line) // _WIDTH) for line, _ in block.lines[:shown])
        return 1 + wrapped + bool(block.left_out(shown))

    shares = [0] * len(blocks)
    for turn in count(1):
        for number, block in enumerate(blocks):
            trial = [*shares[:number], turn, *shares[number + 1 :]]
            has_next = shares[number] == turn - 1 and turn <= len(block.lines)
            if has_next and sum(map(height, blocks, trial)) <= rows:
                shares = trial
        if turn not in shares:
            break
    return shares


def _block(name: str, section: DigestSection, language: str) -> _Block:
    items, notes = section.items, []
    if section.withheld:
        notes.append(_WITHHELD.say(language, n=section.withheld))
    is_whole = len(items) == section.count - section.withheld
    if name == "moved":
        lines = list(_move_lines(items))
    elif name in CHANGE_KINDS:
        lines = list(_title_lines(items))
        notes += _folders(items, language) if is_whole else []
    else:
        lines = [(_fit(_trouble_line(name, item, language), rows=2), 1) for item in items]
        rules = Counter(item.rule for item in items if name == "findings")
        if is_whole and len(items) > 3:
            notes += [f"{number:,} {rule}" for rule, number in rules.items()]
    heading = _HEADINGS[name].say(language, n=section.count)
    while notes and cell_len(whole := f"{heading} ({', '.join(notes)})") > _WIDTH:
        notes.pop()
    return _Block(whole if notes else heading, lines, section.count - section.withheld)


def _folders(items: list[DigestItem], language: str) -> list[str]:
    """Say where most of many changes are."""
    folders = Counter(os.path.dirname(path_of(item.id)) for item in items)
    return [
        _IN_FOLDER.say(language, n=number, folder=_without_markup(folder) + "/")
        for folder, number in folders.most_common(_FOLDERS)
        if folder and number > max(3, len(items) / 5)
    ]


def _title_lines(items: list[DigestItem]) -> Iterator[tuple[str, int]]:
    """Give a line to each title. If several records have it, say where they are."""
    by_title: dict[str, list[str]] = {}
    for item in items:
        by_title.setdefault(item.title, []).append(item.id)
    for title, ids in by_title.items():
        places = f" ({', '.join(_differences(ids))})" if len(ids) > 1 else ""
        yield _fit(_without_markup(title) + places, rows=1 + bool(places)), len(ids)


def _move_lines(items: list[DigestItem]) -> Iterator[tuple[str, int]]:
    """Give a line to each move, or to many that went the same way. Those come first."""
    by_route: dict[str, list[str]] = {}
    for item in items:
        route = " → ".join(_differences([item.moved_from or "", item.id]))
        by_route.setdefault(route, []).append(_without_markup(item.title))
    for route, titles in sorted(by_route.items(), key=lambda pair: -len(pair[1])):
        if len(titles) >= _MOVED_TOGETHER:
            yield _fit(f"{route} ({len(titles)}): {'; '.join(titles)}", rows=3), len(titles)
        else:
            yield from ((_fit(f"{_cut(title, 60)}: {route}", rows=2), 1) for title in titles)


def _differences(ids: list[str]) -> list[str]:
    """Return the ids' paths less the end that they share, or their names if only those differ."""
    is_one_source = len({id.partition(":")[0] for id in ids}) == 1
    paths = [(path_of(id) if is_one_source else id).split("/") for id in ids]
    if len({tuple(path[:-1]) for path in paths}) == 1:
        return [_without_markup(path[-1]) for path in paths]
    end = ""
    while min(map(len, paths)) > 1 and len({path[-1] for path in paths}) == 1:
        paths, end = [path[:-1] for path in paths], "/"
    return [_without_markup("/".join(path)) + end for path in paths]


def _trouble_line(section: str, item: DigestItem, language: str) -> str:
    what, message = _without_markup(item.title), _without_markup(item.message or "")
    if section == "failed_runs":
        what = _OUTCOMES[item.rule or ""].say(language, id=item.id, time=local_time(item.title))
    elif section == "findings":
        # A finding about a whole page is on its first line.
        what = _cut(what, 50) + (_LINE.say(language, n=item.line) if item.line != 1 else "")
        message = message or item.rule or ""
    elif section == "problems":
        message = message or _SEE_STATUS.say(language)
    return f"{what}: {message}" if message else what


def _ending(digest: Digest, language: str) -> Iterator[str]:
    if recovery := digest.recovery:
        lost = _LOST.say(language, n=recovery.records_lost) if recovery.records_lost else ""
        yield _RECOVERY.say(language, n=recovery.files_analyzed, time=recovery.wall_s, lost=lost)
    if vectors := digest.vectors:
        price = "" if vectors.price is None else _PRICE.say(language, price=vectors.price)
        tokens = vectors.embedding_tokens + vectors.embedding_tokens_estimated
        wording = _ESTIMATED if vectors.embedding_tokens_estimated else _BILLED
        yield wording.say(language, n=tokens, price=price)
    if digest.needs_caller:
        yield _NEEDS_CALLER.say(language)


def _without_markup(text: str) -> str:
    """Return users' text as one line, with full-width signs in place of any markup."""
    visible = plain(" ".join(without_invisible(text).split())).replace("`", "'")
    return _CHAT_MARKUP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), visible)


def _cut(text: str, width: int) -> str:
    # Combining marks take no room on a screen, but count in a message.
    if max(len(text), cell_len(text)) <= width:
        return text
    return set_cell_size(text[: width - 1], width - 1).rstrip() + "…"


def _fit(line: str, rows: int) -> str:
    """Make an item of a list, cut to so many rows."""
    return _cut(f"- {line}", rows * _WIDTH)
