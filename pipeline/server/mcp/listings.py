"""The replies of the `list` and `lint` tools: rows that go on from an offset."""

from typing import Any

from ....schemas.errors import UsageError
from ...config.loading import load_settings
from ...context.budget import largest_fitting
from ...context.quoting import enclose, quote
from ...context.summaries import NAME_CHARS, clip
from ..identity import BoundCatalog
from .arguments import Lint, List, listed
from .names import location_of, nearest_ids
from .replies import STALE, Replies

_TAGS_SHARE = 0.25
_MOST_WARNINGS = 5


def list_records(replies: Replies, catalog: BoundCatalog, arguments: List, budget: int) -> str:
    """List the records that pass the filters, and count them all, in total and by tag."""
    listing = catalog.list(**arguments.model_dump(exclude={"budget"}))
    rows = [
        {"id": hit.id, hit.kind: clip(hit.title, NAME_CHARS)}
        | ({"updated": hit.updated[:10]} if hit.updated else {})
        for hit in listing.hits
    ]
    tags, room = list(listing.facets.get("tag", {}).items()), int(budget * _TAGS_SHARE)

    def commonest(count: int) -> dict[str, Any]:
        more = len(tags) - count
        return {"tags": dict(tags[:count])} | ({"more_tags": more} if more else {})

    notes: dict[str, Any] = {"total": listing.total}
    if tags and not arguments.offset:
        most, count = min(len(tags), room), replies.tokenizer.count
        notes |= commonest(largest_fitting(0, most, lambda n: count(quote(commonest(n))), room, 4))
    notes |= {"warnings": listing.warnings[:_MOST_WARNINGS]} if listing.warnings else {}
    notes |= STALE if replies.staleness.is_behind(catalog) else {}
    return _rows(replies, "records", rows, arguments.offset, listing.total, notes, budget)


def lint(replies: Replies, catalog: BoundCatalog, arguments: Lint, budget: int) -> str:
    """Give the findings on some pages or on all, worst first, and count them by rule."""
    settings = load_settings(replies.folder)
    names = {location_of(catalog, settings, name): name for name in listed(arguments.ids)}

    def as_asked(message: str) -> str:
        """Keep the server's own paths out of a message."""
        for location in sorted(names, key=len, reverse=True):
            message = message.replace(location, names[location])
        return message

    try:
        report = catalog.lint(list(names), rule=listed(arguments.rule), language="en")
    except UsageError as error:
        unknown = [name for name in names.values() if f"no page at {name}." in str(error)]
        nearest = nearest_ids(catalog, unknown[0]) if unknown else ""
        raise UsageError(f"{as_asked(str(error))} {nearest}".rstrip()) from None
    rows = [
        {"id": each.id, "line": each.line, "rule": each.rule, "severity": each.severity}
        | {"message": each.message, "remedy": each.remedy}
        for each in report.findings[arguments.offset : arguments.offset + budget]
    ]
    notes: dict[str, Any] = {"pages": report.pages, "counts": report.counts}
    if report.warnings:
        notes["warnings"] = list(map(as_asked, report.warnings[:_MOST_WARNINGS]))
    return _rows(replies, "findings", rows, arguments.offset, len(report.findings), notes, budget)


def _rows(
    replies: Replies,
    key: str,
    rows: list[dict[str, Any]],
    offset: int,
    total: int,
    notes: dict[str, Any],
    budget: int,
) -> str:
    """Write as many of the rows as fit, and where to go on from. They start at `offset`."""
    lines, count = list(map(quote, rows)), replies.tokenizer.count

    def first(size: int) -> str:
        onward = {"next_offset": offset + size} if offset + size < total else {}
        return enclose(key, lines[:size], notes | onward)

    size = largest_fitting(0, len(lines), lambda size: count(first(size)), budget, 30)
    fits = size or (not lines and count(first(0)) <= budget)
    return first(size) if fits else quote({"status": "over_budget"})
