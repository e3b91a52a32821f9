"""Is the right page first? Tasks made from translated wikis, and everyday lookups.

    python tests/benchmarks/wiki_tasks.py DATA [--wiki NAME]... [--task PREFIX]... [--misses]

DATA holds wikis/ and lookups/. The tasks are labelled by each wiki's structure; the lookups are
model-written and model-labelled. opentelemetry is kept out of all fitting.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from mulu.pipeline.evaluation.answers import holds
from mulu.pipeline.evaluation.datasets.translated_wiki import read_pages
from mulu.pipeline.evaluation.datasets.wiki_tasks import Question, Task, make_tasks
from mulu.pipeline.evaluation.datasets.workspace import write_wiki
from searching import add_options, search_all
from tables import header, row

WIKIS = {
    "cloudwego": "cloudwego/pages",
    "cncf-glossary": "cncf-glossary/pages",
    "karmada": "karmada/pages/current",
    "opentelemetry": "opentelemetry/pages",
}
SUMMARY = {
    "A heading in one language, a wiki in the other": ("cross/",),
    "The same in a half-translated wiki": ("half/",),
    "Control: a heading": ("heading/",),
    "Control: four words of a line": ("words/",),
    "A title cut short or mistyped": ("cut/", "typo/"),
    "The snippet holds the answer (share)": ("snippet/",),
}


class Outcome(NamedTuple):
    wiki: str
    task: str
    question: Question
    reply: dict

    @property
    def rank(self):
        paths = [hit["path"] in self.question.paths for hit in self.reply["hits"]]
        return paths.index(True) + 1 if any(paths) else float("inf")

    @property
    def answered(self):
        """Whether a right hit is among the first three, and its snippet holds the answer."""
        hits = self.reply["hits"]
        return self.rank <= 3 and holds(hits[self.rank - 1]["snippet"], [self.question.answer])

    @property
    def score(self):
        return float(self.answered) if self.task.startswith("snippet/") else 1 / self.rank


def everyday_tasks(data, work):
    questions = defaultdict(list)
    for line in (data / "lookups" / "lookups.jsonl").read_text(encoding="utf-8").splitlines():
        lookup = json.loads(line)
        question = Question(lookup["query"], lookup["expected"], lookup.get("answer"))
        questions[lookup["wiki"], lookup["kind"]].append(question)
    for wiki in {wiki for wiki, _ in questions}:
        write_wiki(work / wiki / "whole", read_pages(data / "wikis" / wiki / "pages"))
    for (wiki, kind), asked in questions.items():
        yield wiki, Task(f"everyday/{kind}", work / wiki / "whole", asked)


def run(tasks, options):
    by_folder = defaultdict(list)
    for wiki, task in tasks:
        by_folder[task.folder] += [(wiki, task.name, question) for question in task.questions]
    batches = [(folder, [q.query for *_, q in asked]) for folder, asked in by_folder.items()]
    replies = search_all(options.python, batches, options.jobs, ranker=options.ranker)
    return [
        Outcome(*question, reply)
        for asked, answered in zip(by_folder.values(), replies, strict=True)
        for question, reply in zip(asked, answered, strict=True)
    ]


def print_tasks(outcomes):
    wikis = sorted({outcome.wiki for outcome in outcomes})
    header("MRR@10 (queries)", *wikis, "all", "R@10")
    names = {name: (name,) for name in sorted({outcome.task for outcome in outcomes})}
    for name, prefixes in (names | SUMMARY).items():
        if chosen := [outcome for outcome in outcomes if outcome.task.startswith(prefixes)]:
            columns = [[o.score for o in chosen if o.wiki == wiki] for wiki in wikis]
            columns.append([outcome.score for outcome in chosen])
            cells = (f"{mean(scores):.3f} ({len(scores)})" if scores else "" for scores in columns)
            row(name, *cells, mean(float(outcome.rank <= 10) for outcome in chosen))


def print_everyday(outcomes):
    header("Everyday lookups", "Queries", "First", "Top three", "Snippet holds the answer")
    for name in [*sorted({outcome.task for outcome in outcomes}), "everyday"]:
        chosen = [outcome for outcome in outcomes if outcome.task.startswith(name)]
        answers = [outcome.answered for outcome in chosen if outcome.question.answer]
        shares = (mean(float(outcome.rank <= k) for outcome in chosen) for k in (1, 3))
        row(name, len(chosen), *shares, f"{sum(answers)} of {len(answers)}" if answers else "")


def print_misses(outcomes):
    for outcome in sorted(outcomes, key=lambda outcome: (outcome.task, outcome.wiki)):
        query, paths, answer = outcome.question
        hits = outcome.reply["hits"]
        if outcome.rank > 1:
            got = f"rank {outcome.rank}, after {hits[0]['path']}" if hits else "no hit"
        elif answer and not outcome.answered:
            got = f"{answer!r} is not in {hits[0]['snippet']!r}"
        else:
            continue
        corrected = outcome.reply["substitutions"] or ""
        print(f"{outcome.task} {outcome.wiki} {query!r} -> {paths[0]}: {got} {corrected}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--wiki", action="append", choices=WIKIS, help="default: all")
    parser.add_argument("--task", action="append", help="such as half, cross/zh-en or everyday")
    parser.add_argument("--size", type=int, default=80, help="queries for each task and wiki")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="list what was not first")
    add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(options.work or scratch)
        tasks = list(everyday_tasks(options.data, work))
        for wiki in [] if options.task == ["everyday"] else options.wiki or WIKIS:
            pages = options.data / "wikis" / WIKIS[wiki]
            tasks += [(wiki, t) for t in make_tasks(pages, work / wiki, options.size, options.seed)]
        wanted = tuple(options.task or [""])
        outcomes = run([pair for pair in tasks if pair[1].name.startswith(wanted)], options)
    if options.misses:
        print_misses(outcomes)
    if made := [outcome for outcome in outcomes if not outcome.task.startswith("everyday")]:
        print_tasks(made)
    if everyday := [outcome for outcome in outcomes if outcome.task.startswith("everyday")]:
        print_everyday(everyday)


if __name__ == "__main__":
    main()
