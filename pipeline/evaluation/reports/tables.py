"""A summary as tables of text: all of them for the report, and a few for the terminal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..selection.metrics import OUTCOMES

# How many lost queries are listed, and how many characters of a cell are shown.
_IN_TERMINAL, _IN_REPORT = (10, 50), (1000, 300)


class Table(NamedTuple):
    """A titled table whose cells are ready to print."""

    title: str
    header: list[str]
    rows: list[list[str]]
    # How many of the columns, from the first, are words and not figures.
    left: int = 1


def headline(summary: dict[str, Any]) -> list[str]:
    """Say what was run, and whether it was a blind test."""
    if summary["experiment"] == "fit":
        gain = summary["gain"]
        return [
            f"Fitted on {summary['fitted_queries']:,} queries. On {gain['n']:,} others, nDCG@10 "
            f"went from {summary['before']:.3f} to {summary['after']:.3f} "
            f"({gain['low']:+.3f} to {gain['high']:+.3f}: {gain['verdict']})."
        ]
    data = f"{', '.join(summary['data'])}: {summary['queries']:,} queries ({summary['split']})"
    if summary["experiment"] == "selection":
        data += f", K {summary['k']}, at most {summary['budget']:,} tokens, {summary['model']}"
    else:
        data += f", {summary['records']:,} records, built in {_number(summary['build_s'], 1)} s"
    if summary["label"] == "frozen":
        return [data, "Frozen: a test of a plan, on the snapshot that it was made for."]
    return [data, "Exploratory: not the blind test of a frozen plan."]


def tables(summary: dict[str, Any]) -> list[Table]:
    """Return the tables that have something to show."""
    if summary["experiment"] == "fit":
        return list(_fit(summary))
    own = _selection(summary) if summary["experiment"] == "selection" else _retrieval(summary)
    return [table for table in (*own, _cost(summary["cost"])) if table.rows]


def short_tables(summary: dict[str, Any]) -> list[Table]:
    """Return the tables for the terminal. A retrieval experiment leaves its grids to the report."""
    if summary["experiment"] != "retrieval":
        return tables(summary)
    short = [_ranking(summary)]
    if "plan" not in summary:
        answers = _answers(summary)
        short += [
            answers if answers.rows else _recall_by_budget(summary),
            _comparisons([c for c in summary["comparisons"] if c["measure"] == "nDCG@10"]),
            _abstentions(summary),
            _lost(summary, *_IN_TERMINAL),
        ]
    if summary["cost"]["total"]["requests"]:
        short.append(_cost(summary["cost"]))
    return [table for table in short if table.rows]


def clipped(text: str, most: int) -> str:
    """Cut a cell's text to so many characters."""
    return text if len(text) <= most else text[:most] + "…"


def in_words(outcome: str) -> str:
    """Spell an outcome's key for a reader."""
    return outcome.replace("_", " ").replace("api", "API")


def _number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def _rate(rate: dict[str, Any]) -> str:
    return f"{_number(rate['rate'])} ({rate['count']}/{rate['of']})"


def _timing(timing: dict[str, Any]) -> str:
    if not timing["n"]:
        return "-"
    return f"{timing['median_s'] * 1000:,.1f} / {timing['p95_s'] * 1000:,.1f} ({timing['n']})"


def _quality(figures: dict[str, Any], measures: list[str]) -> list[str]:
    return [f"{figures['judged']:,}", *(_number(figures[name]) for name in measures)]


def _ranking(summary: dict[str, Any]) -> Table:
    measures = summary["measures"]
    return Table(
        "Ranking, over answerable queries",
        ["ranker", "queries", *measures],
        [[name, *_quality(figures, measures)] for name, figures in summary["rankers"].items()],
    )


def _at_largest_k(summary: dict[str, Any]) -> tuple[list[str], dict[str, list[dict[str, Any]]]]:
    """Return a heading for each budget, and the figures of each ranker that packed contexts."""
    points = {
        name: [point for point in figures["after_budget"] if point["k"] == summary["k"]]
        for name, figures in summary["rankers"].items()
        if figures["after_budget"]
    }
    return [f"{point['budget']:,} tokens" for point in next(iter(points.values()), [])], points


def _answers(summary: dict[str, Any]) -> Table:
    budgets, points = _at_largest_k(summary)
    return Table(
        f"The answer is in the first snippet, and in the context (K = {summary['k']})",
        ["ranker", "snippet", *budgets],
        [
            [name, _rate(snippet), *(_rate(point["holds_answer"]) for point in points[name])]
            for name in points
            if (snippet := summary["rankers"][name]["snippet_holds_answer"])["of"]
        ],
    )


def _recall_by_budget(summary: dict[str, Any]) -> Table:
    budgets, points = _at_largest_k(summary)
    return Table(
        f"Recall after the token budget (K = {summary['k']})",
        ["ranker", *budgets],
        [[name, *(_number(point["recall"]) for point in points[name])] for name in points],
    )


def _abstentions(summary: dict[str, Any]) -> Table:
    rates = ("empty", "right_abstentions", "wrong_abstentions", "denied")
    return Table(
        "Abstentions (empty or weak) and denials",
        ["ranker", *map(in_words, rates)],
        [[name, *(_rate(f[key]) for key in rates)] for name, f in summary["rankers"].items()],
    )


def _lost(summary: dict[str, Any], most: int, width: int) -> Table:
    lost = summary["lost"]
    shown = f"the first {most:,} of {len(lost):,}" if len(lost) > most else len(lost)
    return Table(
        f"Lost queries ({shown}), with the ranks of the expected records",
        ["query", "expected", "lost by", *summary["rankers"]],
        [
            [
                clipped(query["query"], width),
                clipped(", ".join(query["expected"]), width),
                ", ".join(query["lost_by"]),
                *(clipped(",".join(map(str, r)), 12) or "-" for r in query["ranks"].values()),
            ]
            for query in lost[:most]
        ],
        3,
    )


def _retrieval(summary: dict[str, Any]) -> Iterator[Table]:
    rankers, measures = summary["rankers"].items(), summary["measures"]
    yield _ranking(summary)
    yield _answers(summary)
    yield _comparisons(summary["comparisons"])
    yield _lost(summary, *_IN_REPORT)
    for key, noun in (("by_lang", "language"), ("by_kind", "kind")):
        rows = [[p, name, *_quality(f[key][p], measures)] for name, f in rankers for p in f[key]]
        if len({row[0] for row in rows}) > 1:
            rows.sort(key=lambda row: row[0])
            yield Table(f"By query {noun}", [noun, "ranker", "queries", *measures], rows, 2)
    yield _abstentions(summary)
    yield _after_budget(summary)
    yield _work(summary)


def _after_budget(summary: dict[str, Any]) -> Table:
    rankers = summary["rankers"].items()
    return Table(
        f"Recall after the token budget (means; tokenizer: {summary['tokenizer']})",
        [
            "ranker",
            "K",
            "budget",
            "tokens",
            "included",
            "shortened",
            "recall",
            "queries",
            "answered",
        ],
        [
            [
                name,
                *(_number(point[key], 0) for key in ("k", "budget", "tokens")),
                *(_number(point[key], 1) for key in ("included", "shortened")),
                _number(point["recall"]),
                f"{f['judged']:,}",
                _number(point["holds_answer"]["rate"]),
            ]
            for name, f in rankers
            for point in f["after_budget"]
        ],
    )


def _work(summary: dict[str, Any]) -> Table:
    rankers = summary["rankers"].items()
    return Table(
        "Work for one query",
        ["ranker", "records scored", "never scored", "ms: median / p95 (n)"],
        [
            [
                name,
                f"{f['records_scored']:,.1f} of {summary['records']:,}",
                f"{f['never_scored']:.1%}",
                _timing(f["latency"]),
            ]
            for name, f in rankers
            if f["never_scored"] is not None
        ],
    )


def _comparisons(comparisons: list[dict[str, Any]]) -> Table:
    return Table(
        "Paired differences (inconclusive does not mean equal)",
        ["rankers", "measure", "queries", "difference", "95% interval", "verdict"],
        [
            [
                f"{c['ranker']} - {c['against']}",
                c["measure"] + (f", N = {c['size']:,}" if "size" in c else ""),
                f"{c['n']:,}",
                f"{c['difference']:+.3f}",
                f"{c['low']:+.3f} to {c['high']:+.3f}",
                c["verdict"],
            ]
            for c in comparisons
        ],
        2,
    )


def _selection(summary: dict[str, Any]) -> Iterator[Table]:
    def table(title: str, columns: dict[str, list[str]]) -> Table:
        names = ([arm["ranker"], f"{arm['size']:,}"] for arm in summary["arms"])
        rows = zip(names, *columns.values(), strict=True)
        return Table(title, ["ranker", "N", *columns], [[*name, *rest] for name, *rest in rows])

    def column(key: str) -> list[Any]:
        return [arm[key] for arm in summary["arms"]]

    accuracy = {
        "candidate recall": "candidate_recall",
        "conditional accuracy": "conditional_selection_correct",
        "end to end": "end_to_end_correct",
    }
    calls = {"called": "llm_attempted", "API success": "api_success", "unreadable": "parse_error"}
    for title, rates in (("Accuracy", accuracy), ("Calls to the model", calls)):
        yield table(title, {name: list(map(_rate, column(key))) for name, key in rates.items()})
    yield _comparisons(summary["comparisons"])
    yield table(
        f"Outcomes of the {summary['queries']:,} queries",
        {in_words(o): [str(counts[o]) for counts in column("outcomes")] for o in OUTCOMES},
    )
    tokens = {
        "mean context": "context_tokens",
        "billed in": "billed_prompt_tokens",
        "billed out": "billed_completion_tokens",
        "unbilled, estimated": "estimated_tokens",
    }
    yield table(
        f"Tokens (our own counts: {summary['tokenizer']})",
        {name: [_number(count, 0) for count in column(key)] for name, key in tokens.items()},
    )
    stages = ("retrieval", "inference", "time_to_failure")
    yield table(
        "Milliseconds: median / p95 (n)",
        {stage.replace("_", " "): list(map(_timing, column(stage))) for stage in stages},
    )


def _fit(summary: dict[str, Any]) -> Iterator[Table]:
    yield Table(
        "nDCG@10 of the queries that were not fitted",
        ["group", "queries", "before", "after"],
        [
            [name, f"{group['queries']:,}", _number(group["before"]), _number(group["after"])]
            for name, group in summary["groups"].items()
        ],
    )
    rows = []
    for name, constant in summary["constants"].items():
        values = (constant[key] for key in ("before", "fitted", "neutral"))
        row = [name, *("-" if value is None else f"{value:g}" for value in values)]
        if lost := constant["lost_without"]:
            interval = f"{lost['low']:+.4f} to {lost['high']:+.4f}"
            rows.append([*row, f"{lost['difference']:+.4f}", interval, f"{lost['differing']:,}"])
        else:
            rows.append([*row, "-", "-", "-"])
    yield Table(
        "Constants, and the nDCG@10 that is lost when one takes its neutral value",
        ["constant", "before", "fitted", "neutral", "lost", "95% interval", "queries moved"],
        rows,
    )


def _cost(cost: dict[str, dict[str, Any]]) -> Table:
    digits = {"seconds": 1, "failed_seconds": 1, "price": 4}
    # With no request to a model, there is nothing to bill.
    keys = list(cost["total"]) if cost["total"]["requests"] else ["seconds", "failed_seconds"]
    return Table(
        "Cost",
        ["", *map(in_words, keys)],
        [
            [name, *(_number(item[key], digits.get(key, 0)) for key in keys)]
            for name, item in cost.items()
        ],
    )
