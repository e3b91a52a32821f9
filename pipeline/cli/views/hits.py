"""Search replies for a person at a terminal."""

import os
import sys
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from ....schemas.hits import Hit, SearchReply, Share
from ...catalog import Catalog
from ...config.loading import load_settings
from ..output import and_more, hyperlink, no_color, plain, say, styled, warn, warn_each

if TYPE_CHECKING:
    from ....schemas.replies import Context, Listing

_LISTED = 3
_CHINESE = {"agent": "智能体", "tool": "工具", "copies": "副本", "translations": "译文"}
_CHINESE |= {"skill": "技能", "endpoint": "地址", "binding": "协议", "tenant": "租户"}
_CHINESE |= {"tag": "标签", "source": "来源", "kind": "类型", "lang": "语言"}
# Styles a record's id.
IdStyle = Callable[[str], str]


def _coloured(id: str) -> str:
    return styled(id, fg="cyan")


def file_links(catalog: Catalog, options: dict[str, Any]) -> IdStyle:
    """Make a function that colours an id and, on a terminal, links it to the record's file."""
    can_link = sys.stdout.isatty() and os.environ.get("TERM") != "dumb" and not no_color()

    def style(id: str) -> str:
        text = _coloured(id)
        file = can_link and catalog.file(id, caller=options["caller"], purpose=options["purpose"])
        return hyperlink(text, file.absolute().as_uri()) if file else text

    return style


def local_day(updated: str) -> str:
    """Return the day of a hit's date or time, in the local time zone."""
    return str(datetime.fromisoformat(updated).astimezone().date()) if "T" in updated else updated


def no_match() -> str:
    """Say that nothing was found."""
    return say("No match.", "没有匹配的结果。")


def at_line(number: int) -> str:
    """Name a line."""
    return say("line {n}", "第 {n} 行", n=number)


def stale_mark(hit: Hit) -> str:
    """Return what follows the title of a hit whose file has changed."""
    return " " + styled(say("[stale]", "[待同步]"), fg="yellow") if hit.stale else ""


def labelled(key: str, text: str) -> str:
    """Return a dim line with one of a reply's keys, and its value."""
    return styled(say(f"{key}: ", f"{_CHINESE[key]}：") + text, dim=True)


def add_hints(
    reply: "SearchReply | Listing | Context",
    catalog: Catalog,
    options: dict[str, Any],
    query: str = "",
) -> None:
    """Add a warning for a filter inside the query, or a `--path` from the wrong folder."""
    if ":" in query or "：" in query or " -" in f" {query}":
        from ..hints import operator_hints

        snippets = (f"{hit.title}\n{hit.snippet}" for hit in getattr(reply, "hits", ()))
        reply.warnings += operator_hints(query, "\n".join(snippets) or getattr(reply, "text", ""))
    if options["path"] and reply.warnings:
        from ..hints import path_hints

        unmatched = (glob for glob in options["path"] if f"`{glob}`" in " ".join(reply.warnings))
        reply.warnings += list(path_hints(load_settings(catalog.folder), unmatched))


def print_for_programs(
    hits: list[Hit], layout: str, catalog: Catalog, options: dict[str, Any]
) -> None:
    """Print hits in the layout `files`, `null` or `vimgrep`."""
    from .for_programs import print_files, print_vimgrep

    def line_of(hit: Hit) -> str:
        who = {name: options[name] for name in ("caller", "purpose")}
        return catalog.show(hit.id, lines=str(hit.line), log=False, **who).text

    if layout == "vimgrep":
        print_vimgrep(hits, line_of)
    else:
        print_files(hits, null=layout == "null")


def print_notes(reply: "SearchReply | Context") -> None:
    """Print to stderr what the reader should know of a search."""
    warn_each(reply.warnings)
    for typed, meant in reply.substitutions.items():
        en, zh = (
            "nothing has {typed}, so this is for {meant}",
            "没有找到 {typed}，已改为搜索 {meant}",
        )
        warn(say(en, zh, typed=typed, meant=meant), label="note")
    if reply.missing_words and reply.status != "no_match":
        words = ", ".join(reply.missing_words)
        warn(say("nothing has: {words}", "没有记录包含：{words}", words=words), label="note")
    if reply.weak:
        en = "weak match: the best hit lacks too much of the query to be trusted"
        warn(say(en, "匹配较弱：最靠前的结果也缺少查询的不少内容，未必可靠"), label="note")


def print_reply(reply: SearchReply, style_id: IdStyle = _coloured, offset: int = 0) -> None:
    """Print a search's notes and its hits, numbered from an offset."""
    print_notes(reply)
    if not reply.hits:
        click.echo(say("No more hits.", "没有更多结果。") if offset else no_match(), err=True)
    for rank, hit in enumerate(reply.hits, offset + 1):
        click.echo("\n" * (rank > offset + 1) + "\n".join(_lines(rank, hit, style_id)))


def _lines(rank: int, hit: Hit, style_id: IdStyle) -> list[str]:
    section = f" › {plain(hit.section)}" if hit.section and hit.section != hit.title else ""
    facts = [say(hit.kind, _CHINESE[hit.kind])] if hit.kind != "page" else []
    facts += [say("may call", "可调用")] if hit.may_call else []
    facts += [hit.lang] if hit.lang != "und" else []
    facts += [local_day(hit.updated)] if hit.updated else []
    facts += [say("score {n:.2f}", "得分 {n:.2f}", n=hit.score)] if hit.explain is not None else []
    if hit.explain is not None or round(hit.coverage, 2) < 1:
        facts.append(say("coverage {n:.0%}", "覆盖率 {n:.0%}", n=hit.coverage))
    if hit.line:
        facts.insert(0, say("p. {n}", "第 {n} 页", n=hit.page) if hit.page else at_line(hit.line))
    details = [style_id(hit.id) + f"  {styled(' · '.join(facts), dim=True)}" * bool(facts)]
    details += [_highlighted(hit)] if hit.snippet else []
    for label in ("skill", "endpoint", "binding", "tenant"):
        value = getattr(hit, label)
        details += [labelled(label, value)] if value else []
    for label, ids in (("copies", hit.copies), ("translations", hit.translations)):
        more = and_more(len(ids) - _LISTED)
        details += [labelled(label, ", ".join(ids[:_LISTED]) + more)] if ids else []
    details += map(_share_line, hit.explain or ())
    return [
        f"{rank}. {styled(hit.title, bold=True)}{section}{stale_mark(hit)}",
        *(f"   {d}" for d in details),
    ]


def _highlighted(hit: Hit) -> str:
    pieces, at = [], 0
    for start, end in hit.highlights:
        pieces += [
            plain(hit.snippet[at:start]),
            styled(hit.snippet[start:end], fg="red", bold=True),
        ]
        at = end
    return "".join(pieces) + plain(hit.snippet[at:])


def _share_line(share: Share) -> str:
    idf = "" if share.idf is None else f"idf {share.idf:.2f}"
    origin = f"  (for {share.stands_for}, from {share.origin})" if share.stands_for else ""
    return plain(f"{share.share:7.3f}  {share.field:<11}{idf:<11}{share.term}{origin}")
