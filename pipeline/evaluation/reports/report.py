"""One self-contained HTML page. All that is not a literal here passes through `escape`."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from ..retrieval.runner import Row
from ..selection.runner import Selection
from .plots import outcome_bars, recall_against_tokens
from .tables import Table, clipped, headline, in_words, tables

_LISTED = 200
_Curves = dict[str, list[tuple[float, float, str]]]
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .4rem }
div { overflow-x: auto }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
tr { border-bottom: 1px solid #ddd; vertical-align: top }
th, td { padding: .2rem .7rem; text-align: left }
td { max-width: 18rem; overflow-wrap: break-word; unicode-bidi: isolate }
.figure { text-align: right; white-space: nowrap }
.warning { background: #fff3cd; padding: .4rem .7rem }
</style>"""


def render(summary: dict[str, Any], rows: Sequence[Any]) -> str:
    """Return an experiment's report as one HTML page."""
    is_selection = summary["experiment"] == "selection"
    curves, bars, misses = (_selection_parts if is_selection else _retrieval_parts)(summary, rows)
    title = f"mulu: {summary['experiment']} experiment ({summary['label']})"
    first, *rest = tables(summary)
    hashes = Table("Snapshot", ["part", "hash"], list(map(list, summary["hashes"].items())), 2)
    parts = [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>"]
    parts += [f"<p>{escape(line)}</p>" for line in headline(summary)]
    parts += [f'<p class="warning">{escape(line)}</p>' for line in summary["warnings"]]
    parts += _table(first)
    if curves:
        parts.append(_image("Recall against tokens", recall_against_tokens(curves)))
    parts.append(_image("What became of each query", outcome_bars(bars)))
    for table in (*rest, misses, hashes):
        parts += _table(table) if table.rows else ()
    return "\n".join([*parts, "</html>", ""])


def _image(title: str, svg: bytes) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<h2>{title}</h2><img alt="{title}; the tables have the figures" src="{source}">'


def _table(table: Table) -> Iterator[str]:
    yield f"<h2>{escape(table.title)}</h2><div><table>"
    for number, row in enumerate([table.header, *table.rows]):
        tag = "td" if number else "th"
        opening = [tag] * table.left + [f'{tag} class="figure"'] * (len(row) - table.left)
        cells = (f"<{o}>{escape(cell)}</{tag}>" for o, cell in zip(opening, row, strict=True))
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</table></div>"


def _misses(header: list[str], rows: list[list[str]]) -> Table:
    shown = f"the first {_LISTED} of {len(rows):,}" if len(rows) > _LISTED else len(rows)
    cells = [[clipped(cell, 300) for cell in row] for row in rows[:_LISTED]]
    return Table(f"What went wrong ({shown})", header, cells, len(header))


def _retrieval_parts(
    summary: dict[str, Any], rows: Sequence[Row]
) -> tuple[_Curves, dict[str, dict[str, int]], Table]:
    curves: _Curves = {}
    for name, figures in summary["rankers"].items():
        for point in figures["after_budget"]:
            if point["tokens"] and point["recall"] is not None:
                curve = curves.setdefault(f"{name}, K = {point['k']}", [])
                curve.append((point["tokens"], point["recall"], ""))
    outcomes = [(row, _retrieval_outcome(row, summary["k"])) for row in rows]
    counts = Counter((row.ranker, outcome) for row, outcome in outcomes)
    kinds = (
        "correct",
        "not_found",
        "cut_by_budget",
        "answer_not_shown",
        "should_abstain",
        "denied",
    )
    bars = {name: {kind: counts[name, kind] for kind in kinds} for name in summary["rankers"]}
    listed = [
        [r.ranker, in_words(o), r.query, ", ".join(r.relevant), ", ".join(r.ranked[:3])]
        for r, o in outcomes
        if o != "correct"
    ]
    return curves, bars, _misses(["ranker", "outcome", "query", "expected", "top hits"], listed)


def _retrieval_outcome(row: Row, k: int) -> str:
    """Name what became of a query, at the largest K and the largest budget."""
    if row.denied:
        return "denied"
    if not row.is_answerable:
        return "correct" if row.abstained else "should_abstain"
    roomiest = max(row.packed, key=lambda packed: (packed.k, packed.budget), default=None)
    if row.relevant and row.relevant.keys().isdisjoint(row.ranked[:k]):
        return "not_found"
    if roomiest and roomiest.recall == 0:
        return "cut_by_budget"
    return "answer_not_shown" if roomiest and roomiest.holds_answer is False else "correct"


def _selection_parts(
    summary: dict[str, Any], rows: Sequence[Selection]
) -> tuple[_Curves, dict[str, dict[str, int]], Table]:
    curves: _Curves = {}
    for arm in summary["arms"]:
        if arm["context_tokens"] and (recall := arm["candidate_recall"]["rate"]) is not None:
            curve = curves.setdefault(arm["ranker"], [])
            curve.append((arm["context_tokens"], recall, f"N = {arm['size']:,}"))
    bars = {f"{arm['ranker']}, N = {arm['size']:,}": arm["outcomes"] for arm in summary["arms"]}
    listed = [
        [
            f"{row.ranker}, N = {row.size:,}",
            in_words(row.outcome),
            row.query,
            ", ".join(row.relevant),
            row.api_error or row.reply or "",
        ]
        for row in rows
        if row.outcome != "correct"
    ]
    return curves, bars, _misses(["ranker", "outcome", "query", "expected", "reply"], listed)
