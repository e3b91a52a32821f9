"""How often mulu shows the answer to a question, beside plain BM25 over chunks.

    python tests/benchmarks/answers.py DATA QUESTIONS.jsonl... [--wordings FILE]
        [--wiki NAME=FOLDER]...

A question has `wiki`, `query`, `expected` (paths) and `answers`. An absent one expects no page. A
line of the wordings has `query`, and two more texts in `also`. The baseline's snippet is its whole
first chunk. A reply had more to show if it shortened or omitted a hit, and its language is that of
its passages. A question is rightly answered if a right page is first.
"""

import json
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from chunk_baseline import CHUNK_BYTES, ChunkIndex, pack
from mulu.analyzers.language import detect_language, is_chinese
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.pipeline.evaluation.answers import context_holds, holds
from questions import EXCLUDE, each_question, folder_of, parser, read_json_lines
from tables import header, row

BUDGETS = (500, 1000, 2000)
BASELINE = f"BM25 over {CHUNK_BYTES}-byte chunks"
count_tokens = load_tokenizer("o200k_base").count


class Spending(NamedTuple):
    """What one reply did with its budget."""

    language: str
    share: float
    had_more: bool


class Outcome(NamedTuple):
    """What one system made of one question."""

    is_absent: bool
    is_right_first: bool
    # Whether the answer is in the first snippet, and then in the context at each budget.
    held: list[bool]
    weak: bool | None = None
    spent: tuple[Spending, ...] = ()


def spending(context, budget):
    candidates = json.loads(context.text)["candidates"]
    text = " ".join(part["text"] for page in candidates for part in page.get("sections", []))
    return Spending(
        "Chinese" if is_chinese(detect_language(text)) else "English",
        count_tokens(context.text) / budget,
        bool(context.shortened or context.omitted),
    )


def ask_mulu(catalog, question, also=()):
    wordings, answers = [question["query"], *also], question["answers"]
    reply = catalog.search(wordings)
    contexts = {budget: catalog.context(wordings, budget) for budget in BUDGETS}
    return Outcome(
        not question["expected"],
        any(hit.path in question["expected"] for hit in reply.hits[:1]),
        [
            any(holds(hit.snippet, answers) for hit in reply.hits[:1]),
            *(context_holds(context.text, answers) for context in contexts.values()),
        ],
        reply.weak or not reply.hits,
        tuple(spending(context, budget) for budget, context in contexts.items() if context.text),
    )


def ask_baseline(index, question):
    chunks = index.search(question["query"])
    shown = [chunks[:1], *(pack(chunks, budget, count_tokens) for budget in BUDGETS)]
    return Outcome(
        not question["expected"],
        any(chunk.path in question["expected"] for chunk in chunks[:1]),
        [any(holds(chunk.text, question["answers"]) for chunk in some) for some in shown],
    )


def mean(values):
    values = list(values)
    return fmean(values) if values else "-"


def print_answers(systems):
    budgets = (f"Context, {budget:,}" for budget in BUDGETS)
    header("System", "Questions", "Right page first", "First snippet", *budgets)
    for name, outcomes in systems.items():
        figures = [(o.is_right_first, *o.held) for o in outcomes if not o.is_absent]
        row(name, len(figures), *map(mean, zip(*figures, strict=True)))


def print_spending(systems):
    header("System", "Replies", "Within the budget", "Had more", "Least used", "Mean used")
    for name, outcomes in systems.items():
        for language in ("Chinese", "English"):
            spent = [s for outcome in outcomes for s in outcome.spent if s.language == language]
            within, used = mean(s.share <= 1 for s in spent), [s.share for s in spent if s.had_more]
            least = min(used, default="-")
            row(f"{name}, {language}", len(spent), within, len(used), least, mean(used))


def print_weak(systems):
    header("System", "Absent", "Weak or empty", "Rightly answered", "Weak")
    for name, outcomes in systems.items():
        absent = [outcome.weak for outcome in outcomes if outcome.is_absent]
        right = [outcome.weak for outcome in outcomes if outcome.is_right_first]
        row(name, len(absent), mean(absent), len(right), mean(right))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--wordings", type=Path, metavar="FILE")
    options = arguments.parse_args()
    also = {}
    if options.wordings:
        also = {line["query"]: line["also"] for line in read_json_lines(options.wordings)}
        asked = {each["query"] for path in options.questions for each in read_json_lines(path)}
        if missing := sorted(asked - also.keys()):
            arguments.error(f"{options.wordings} lacks {len(missing)} queries: {missing[0]}, …")

    @lru_cache(maxsize=1)
    def chunks_of(wiki):
        return ChunkIndex(folder_of(options, wiki), EXCLUDE.get(wiki, []))

    ours, baseline = defaultdict(list), []
    for catalog, question in each_question(options):
        ours["mulu"].append(ask_mulu(catalog, question))
        if also:
            outcome = ask_mulu(catalog, question, also[question["query"]])
            ours["mulu, three wordings"].append(outcome)
        baseline.append(ask_baseline(chunks_of(question["wiki"]), question))
    print_answers(ours | {BASELINE: baseline})
    print_spending(ours)
    print_weak(ours)


if __name__ == "__main__":
    main()
