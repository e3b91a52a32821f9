"""Listings and links for a person at a terminal."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from ....schemas.replies import BrokenLink, Links, Listing, PageRef, WikiLinks
from ..output import and_more, plain, styled
from .hits import IdStyle, local_day

_FACET_VALUES = 10
_PLACES = 3
_Item = TypeVar("_Item")


def print_listing(listing: Listing, style_id: IdStyle, offset: int) -> None:
    """Print a line for each record, and then the counts."""
    for hit in listing.hits:
        day = styled(f"{local_day(hit.updated) if hit.updated else '':10}", dim=True)
        stale = " " + styled("[stale]", fg="yellow") if hit.stale else ""
        click.echo(f"{day}  {styled(hit.title, bold=True)}  {style_id(hit.id)}{stale}")
    if not listing.hits:
        click.echo(f"There are only {listing.total:,}." if listing.total else "No match.", err=True)
        return
    end = offset + len(listing.hits)
    more = f" For more, add --offset {end}." if end < listing.total else ""
    click.echo(f"\n{offset + 1:,} to {end:,} of {listing.total:,}.{more}")
    for name, counts in listing.facets.items():
        if len(counts) > 1 or (counts and name == "tag"):  # one source or kind tells nothing
            click.echo(styled(f"{name}: {_commonest(counts)}", dim=True))


def _commonest(counts: dict[str, int]) -> str:
    listed = [f"{value} ({count:,})" for value, count in list(counts.items())[:_FACET_VALUES]]
    return ", ".join(listed) + and_more(len(counts) - len(listed))


def print_links(links: Links, style_id: IdStyle, k: int) -> None:
    """Print one page's lists."""
    click.echo(f"{styled(links.title, bold=True)}  {style_id(links.id)}")
    lists = {"Links": links.links, "Backlinks": links.backlinks, "Related": links.related}
    lists |= {"Translations": links.translations} if links.translations else {}
    for heading, refs in lists.items():
        _print_list(f"\n{heading} ({len(refs):,})", refs, k, lambda ref: _page(ref, style_id))
    if broken := links.broken:
        heading = f"\nBroken ({len(broken):,})"
        _print_list(heading, broken, k, lambda link: plain(f"{link.target}  line {link.line}"))


def print_wiki_links(wiki: WikiLinks, style_id: IdStyle, k: int) -> None:
    """Print the missing targets, the most wanted first, and then the orphans."""
    by_target: dict[str, list[BrokenLink]] = {}
    for link in wiki.broken:
        by_target.setdefault(link.target.partition("#")[0], []).append(link)

    def target_line(target: str) -> str:
        links = by_target[target]
        places = [f"{style_id(link.id)} line {link.line}" for link in links[:_PLACES]]
        return "\n    ".join([plain(target), *places]) + and_more(len(links) - _PLACES)

    targets = sorted(by_target, key=lambda target: -len(by_target[target]))
    heading = f"Broken links ({len(wiki.broken):,}), by what they lack"
    _print_list(heading, targets, k, target_line)
    heading = f"\nOrphans ({len(wiki.orphans):,}), which no other page links to"
    if len(wiki.orphans) <= k:
        _print_list(heading, wiki.orphans, k, lambda ref: _page(ref, style_id))
    else:  # so many are most likely in a menu
        folders = _commonest(dict(Counter(map(_folder, wiki.orphans)).most_common()))
        lines = [f"by folder: {folders}", f"To list them, add -k {len(wiki.orphans)}."]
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
        click.echo(styled(f"  and {len(items) - k:,} more. Raise -k, or use --json.", dim=True))
