"""The three experiments, each from its inputs to a summary that is plain JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...schemas.errors import UsageError
from ...schemas.request import RANKERS
from ..config.loading import load_settings
from ..context.tokens import load_tokenizer
from ..models.chat import Chat
from .datasets import trec
from .datasets.dataset import Dataset
from .datasets.inputs import Inputs, Snapshot, blind_queries, hash_of, open_datasets, take_snapshot
from .reports.costs import Prices, account, build_seconds
from .retrieval import metrics
from .retrieval.cases import judge
from .retrieval.plan import FrozenPlan, cheapest, require_enough
from .retrieval.runner import Row, Setup, run_from_file, run_ranker
from .selection.journal import json_line, open_journal
from .selection.metrics import Arms, compare_arms, summarize_arm
from .selection.runner import INSTRUCTION, WHOLE_CATALOG, Selection, Selector

Summary = dict[str, Any]
_USUAL_BUDGETS = (500, 1000, 2000)


def retrieve(
    inputs: Inputs,
    setup: Setup,
    plan: FrozenPlan | None = None,
    run_files: Sequence[Path] = (),
    out: Path | None = None,
) -> Summary:
    """Score rankers and run files. `out` gets the rows, the summary, the report and TREC files."""
    names = [*RANKERS, *(path.stem for path in run_files)]
    if clash := next((path for path in run_files if names.count(path.stem) > 1), None):
        raise UsageError(f"{clash} would share the name `{clash.stem}` with a ranker. Rename it.")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with open_datasets(inputs) as (dataset,):
        summary = _heading("retrieval", inputs, dataset, take_snapshot(inputs, dataset), plan)
        # Packing takes longer than searching, so it is done only for answers or for the plot.
        if not setup.budgets and (out or any(query.answers for query in dataset.queries)):
            setup = setup._replace(budgets=_USUAL_BUDGETS)
        figures, runs = _measure(dataset, setup, run_files)
    if out:
        _save_runs(out, summary | figures, runs)
    return summary | figures


def _measure(
    dataset: Dataset, setup: Setup, run_files: Sequence[Path] = ()
) -> tuple[Summary, dict[str, list[Row]]]:
    tokenizer = load_tokenizer(setup.tokenizer).name
    given = {path.stem: trec.read_run(path, dataset) for path in run_files}
    cases = [judge(dataset, query) for query in dataset.queries]
    runs = {name: run_ranker(dataset, cases, name, setup) for name in _rankers(setup, dataset)}
    runs |= {name: run_from_file(cases, name, run, setup) for name, run in given.items()}
    for run in runs.values():
        metrics.score(run, setup.ks)
    records = len(dataset.labels)
    figures = {
        "records": records,
        "k": max(setup.ks),
        "measures": metrics.measures(setup.ks),
        "tokenizer": tokenizer,
        "build_s": build_seconds(dataset),
        "rankers": {name: metrics.summarize(run, setup.ks, records) for name, run in runs.items()},
        "comparisons": metrics.compare(runs, max(setup.ks)),
        "lost": metrics.lost_queries(runs),
        "cost": account([dataset], [row for run in runs.values() for row in run]),
        "warnings": dataset.warnings,
    }
    return figures, runs


def tune(inputs: Inputs, setup: Setup, tolerance: float, path: Path, out: Path | None) -> Summary:
    """Try every K with every cap, choose for the first ranker, and freeze the plan at `path`."""
    if path.exists():
        raise UsageError(f"{path} exists, and a frozen plan is never replaced. Name another.")
    if inputs.split in ("test", "all"):
        raise UsageError("Tuning on the test queries would spoil them. Use --split dev.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with open_datasets(inputs) as (dataset,):
        require_enough(judge(dataset, query) for query in blind_queries(inputs, dataset))
        snapshot = take_snapshot(inputs, dataset)
        figures, runs = _measure(dataset, setup)
        summary = _heading("retrieval", inputs, dataset, snapshot, None) | figures
    if out:
        _save_runs(out, summary, runs)
    rankers = list(summary["rankers"])
    best = cheapest(summary["rankers"][rankers[0]]["after_budget"], tolerance)
    plan = FrozenPlan(
        rankers=rankers,
        k=best["k"],
        budget=best["budget"],
        tokenizer=setup.tokenizer,
        tuned_on=inputs.split,
        hashes=summary["hashes"],
        snapshot=snapshot,
    )
    plan.freeze(path)
    return summary | {"plan": plan.model_dump(exclude={"snapshot"})}


def select(
    inputs: Inputs,
    setup: Setup,
    plan: FrozenPlan | None,
    chat: Chat,
    out: Path,
    *,
    whole_catalog: bool = False,
    prices: Prices | None = None,
    progress: Callable[[int, int], None] = lambda done, due: None,
) -> Summary:
    """Have a model pick a candidate for each query. Rows already in `out` are not asked again."""
    tokenizer = load_tokenizer(setup.tokenizer).name
    out.mkdir(parents=True, exist_ok=True)
    with open_datasets(inputs) as datasets:
        snapshot = take_snapshot(inputs, datasets[-1])
        summary = _heading("selection", inputs, datasets[-1], snapshot, plan)
        summary |= {
            "model": chat.model,
            "k": setup.ks[0],
            "budget": setup.budgets[0],
            "tokenizer": tokenizer,
        }
        kept = ("label", "split", "seed", "model", "k", "budget", "tokenizer")
        conditions = {name: summary[name] for name in kept} | summary["hashes"]
        conditions["sample"] = hash_of([query.id for query in datasets[0].queries])
        extra = [chat.extra_body] if chat.extra_body else []
        conditions["request"] = hash_of([INSTRUCTION, chat.url, chat.max_tokens, *extra])
        rankers = _rankers(setup, datasets[0]) + [WHOLE_CATALOG] * whole_catalog
        due = len(datasets) * len(rankers) * summary["queries"]
        arms: Arms = {}
        with open_journal(out, conditions) as journal:
            for dataset in datasets:
                selector, size = Selector(dataset, setup, chat), len(dataset.labels)
                # Rankers take turns, so that an endpoint's bad minutes fall on all of them.
                for case in (judge(dataset, query) for query in dataset.queries):
                    for ranker in rankers:
                        if (key := (size, ranker, case.query.id)) not in journal.rows:
                            journal.add(selector.select(case, ranker))
                        arms.setdefault((size, ranker), []).append(journal.rows[key])
                        progress(sum(map(len, arms.values())), due)
        rows, paid = [row for arm in arms.values() for row in arm], list(journal.rows.values())
        warnings = [warning for dataset in datasets for warning in dataset.warnings]
        summary |= {
            "arms": [summarize_arm(arm) for arm in arms.values()],
            "comparisons": compare_arms(arms, rankers[0]),
            "cost": account(datasets, paid, prices),
            "warnings": warnings + _call_warnings(rows, chat),
        }
    _save_report(out, summary, rows)
    return summary


def _call_warnings(rows: list[Selection], chat: Chat) -> list[str]:
    """Tell of the calls that failed, and of the replies that were cut."""
    warnings = []
    if errors := [row.api_error for row in rows if row.api_error]:
        warnings.append(f"{len(errors):,} of the calls failed, the first with: {errors[0]}")
    if cut := sum(row.finish_reason == "length" for row in rows):
        warnings.append(
            f"{cut:,} of the replies were cut at {chat.max_tokens:,} tokens. Raise "
            "--max-tokens, or turn the model's thinking off with --extra-body."
        )
    return warnings


def _heading(
    experiment: str, inputs: Inputs, dataset: Dataset, snapshot: Snapshot, plan: FrozenPlan | None
) -> Summary:
    if plan:
        plan.check(snapshot)
    blind = plan and inputs.split not in (plan.tuned_on, "all")
    return {
        "experiment": experiment,
        "label": "frozen" if blind else "exploratory",
        "data": [path.resolve().name for path in filter(None, [*inputs.folders, inputs.queries])],
        "split": inputs.split,
        "queries": len(dataset.queries),
        "seed": inputs.seed,
        "hashes": {part: hash_of(items) for part, items in snapshot.items()},
    }


def _rankers(setup: Setup, dataset: Dataset) -> list[str]:
    has_vectors = load_settings(dataset.catalog.folder).embedding
    usual = ["blend", "bm25", "signals", *(("vector", "hybrid") if has_vectors else ())]
    return list(dict.fromkeys(setup.rankers or usual))


def _save_runs(out: Path, summary: Summary, runs: dict[str, list[Row]]) -> None:
    rows = [row for run in runs.values() for row in run]
    lines = (json_line(asdict(row)) for row in rows)
    (out / "rows.jsonl").write_bytes(b"".join(lines))
    trec.write_judgments(out / "qrels.txt", next(iter(runs.values())))
    for name in runs.keys() & RANKERS:
        trec.write_run(out / f"mulu-{name}.run", runs[name])
    _save_report(out, summary, rows)


def _save_report(out: Path, summary: Summary, rows: Sequence[Any]) -> None:
    from .reports.report import render

    (out / "summary.json").write_bytes(json_line(summary))
    (out / "report.html").write_text(render(summary, rows), encoding="utf-8", errors="replace")
