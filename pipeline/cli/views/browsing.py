"""Listings and links for a person at a terminal."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from ....schemas.replies import BrokenLink, Links, Listing, PageRef, WikiLinks
from ..output import and_more, plain, say, styled
from .hits import IdStyle, at_line, labelled, local_day, no_match, stale_mark

_FACET_VALUES = 10
_PLACES = 3
_Item = TypeVar("_Item")


def print_listing(listing: Listing, style_id: IdStyle, offset: int) -> None:
    """Print a line for each record, and then the counts."""
    for hit in listing.hits:
        day = styled(f"{local_day(hit.updated) if hit.updated else '':10}", dim=True)
        click.echo(f"{day}  {styled(hit.title, bold=True)}  {style_id(hit.id)}{stale_mark(hit)}")
    if not listing.hits:
        too_few = say("There are only {n:,}.", "总共只有 {n:,} 条。", n=listing.total)
        click.echo(too_few if listing.total else no_match(), err=True)
        return
    end = offset + len(listing.hits)
    en, zh = "{first:,} to {last:,} of {n:,}.", "第 {first:,} 至 {last:,} 条，共 {n:,} 条。"
    span = say(en, zh, first=offset + 1, last=end, n=listing.total)
    more = say(" For more, add --offset {n}.", "加上 --offset {n} 可查看更多。", n=end)
    click.echo(f"\n{span}{more * (end < listing.total)}")
    for name, counts in listing.facets.items():
        if len(counts) > 1 or (counts and name == "tag"):  # one source or kind tells nothing
            click.echo(labelled(name, _commonest(counts)))


def _commonest(counts: dict[str, int]) -> str:
    listed = [f"{value} ({count:,})" for value, count in list(counts.items())[:_FACET_VALUES]]
    return ", ".join(listed) + and_more(len(counts) - len(listed))


def print_links(links: Links, style_id: IdStyle, k: int) -> None:
    """Print one page's lists."""
    click.echo(f"{styled(links.title, bold=True)}  {style_id(links.id)}")
    lists = {say("Links", "链接"): links.links, say("Backlinks", "反向链接"): links.backlinks}
    lists |= {say("Related", "相关页面"): links.related} if links.related else {}
    lists |= {say("Translations", "译文"): links.translations} if links.translations else {}
    for heading, refs in lists.items():
        _print_list(f"\n{heading} ({len(refs):,})", refs, k, lambda ref: _page(ref, style_id))
    if broken := links.broken:
        heading = say("\nBroken ({n:,})", "\n失效链接 ({n:,})", n=len(broken))
        _print_list(heading, broken, k, lambda link: plain(f"{link.target}  {at_line(link.line)}"))


def print_wiki_links(wiki: WikiLinks, style_id: IdStyle, k: int) -> None:
    """Print the missing targets, the most wanted first, and then the orphans."""
    by_target: dict[str, list[BrokenLink]] = {}
    for link in wiki.broken:
        by_target.setdefault(link.target.partition("#")[0], []).append(link)

    def target_line(target: str) -> str:
        links = by_target[target]
        places = [f"{style_id(link.id)} {at_line(link.line)}" for link in links[:_PLACES]]
        return "\n    ".join([plain(target), *places]) + and_more(len(links) - _PLACES)

    targets = sorted(by_target, key=lambda target: -len(by_target[target]))
    en, zh = "Broken links ({n:,}), by what they lack", "失效链接 ({n:,})，按缺失的目标分组"
    heading = say(en, zh, n=len(wiki.broken))
    _print_list(heading, targets, k, target_line)
    en, zh = (
        "Orphans ({n:,}), which no other page links to",
        "孤立页面 ({n:,})，没有其他页面链接到它们",
    )
    heading = "\n" + say(en, zh, n=len(wiki.orphans))
    if len(wiki.orphans) <= k:
        _print_list(heading, wiki.orphans, k, lambda ref: _page(ref, style_id))
    else:  # so many are most likely in a menu
        folders = _commonest(dict(Counter(map(_folder, wiki.orphans)).most_common()))
        how = say("To list them, add -k {n}.", "加上 -k {n} 可全部列出。", n=len(wiki.orphans))
        lines = [say("by folder: ", "按文件夹：") + folders, how]
        _print_list(heading, lines, len(lines), lambda line: styled(line, dim=True))


def _folder(ref: PageRef) -> str:
    return ref.id.rpartition("/")[0] or ref.id.partition(":")[0]


def _page(ref: PageRef, style_id: IdStyle) -> str:
    return f"{plain(ref.title)}  {style_id(ref.id)}"


def _print_list(heading: str, items: Sequence[_Item], k: int, line: Callable[[_Item], str]) -> None:
    click.echo("\n" * heading.startswith("\n") + styled(heading.strip(), bold=True))
    for item in items[:k]:
        click.echo(f"  {line(item)}")
    if len(items) > k:
        en, zh = (
            "and {n:,} more. Raise -k, or use --json.",
            "另有 {n:,} 个。请调大 -k，或使用 --json。",
        )
        click.echo(styled(f"  {say(en, zh, n=len(items) - k)}", dim=True))
