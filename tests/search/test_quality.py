"""The ranking as a whole stays above a floor. Raise a floor when a change earns it.

The questions about the sample are model-written and model-labelled. Each floor is a little under
what was measured, so that one changed tie does not fail it.
"""

import json
import operator
from pathlib import Path
from statistics import mean

import pytest
from mulu import Catalog
from mulu.pipeline.evaluation.answers import context_holds, holds
from mulu.pipeline.evaluation.datasets.inputs import Inputs, open_datasets
from mulu.pipeline.evaluation.retrieval import metrics
from mulu.pipeline.evaluation.retrieval.cases import judge
from mulu.pipeline.evaluation.retrieval.runner import Setup, run_ranker

LINES = Path(__file__).with_name("sample_questions.jsonl").read_text("utf-8").splitlines()
QUESTIONS = list(map(json.loads, LINES))
ANSWERABLE = [question for question in QUESTIONS if question["answers"]]
# MRR@10 on up to 150 queries of each public set.
PUBLIC_FLOORS = {
    "acebench-en": 0.94,
    "acebench-zh": 0.965,
    "bfcl-live": 0.76,
    "cmrc2018": 0.99,
    "drcd": 0.97,
    "livemcpbench": 0.53,
    "metatool": 0.52,
    "scifact": 0.72,
    "seal-tools": 0.96,
    "xquad-en": 0.96,
    "xquad-en2zh": 0.87,
    "xquad-zh": 0.97,
    "xquad-zh2en": 0.87,
}


def test_the_right_record_of_the_sample_comes_first(demo):
    def reciprocal_rank(question):
        hits = demo.search(question["query"]).hits
        ranks = (n for n, hit in enumerate(hits, 1) if hit.id in question["expected"])
        return 1 / next(ranks, float("inf"))

    assert mean(map(reciprocal_rank, QUESTIONS)) >= 0.95


def test_the_first_snippet_holds_the_answer(demo):
    def is_answered(question):
        hits = demo.search(question["query"]).hits
        return bool(hits) and holds(hits[0].snippet, question["answers"])

    assert mean(map(is_answered, ANSWERABLE)) >= 0.87


@pytest.mark.parametrize(("budget", "floor"), [(150, 0.77), (500, 0.97)])
def test_the_context_holds_the_answer(demo, budget, floor):
    contexts = [demo.context(question["query"], budget).text for question in ANSWERABLE]
    assert mean(map(context_holds, contexts, [q["answers"] for q in ANSWERABLE])) >= floor


def test_real_questions_are_answered(shared, tmp_path):
    """On the two smallest wikis that the public questions are about."""
    lines = (shared / "questions" / "questions.jsonl").read_text("utf-8").splitlines()
    questions, results = [q for q in map(json.loads, lines) if q["answers"]], []
    for wiki in ("llm-wiki-agent-zh", "opentelemetry"):
        catalog = Catalog.init(tmp_path / wiki, wiki=shared / "wikis" / wiki / "pages")
        catalog.sync()
        for query, answers in [(q["query"], q["answers"]) for q in questions if q["wiki"] == wiki]:
            contexts = [catalog.context(query, budget).text for budget in (500, 1000, 2000)]
            snippet = catalog.search(query, 1).hits[0].snippet
            results.append(
                [holds(snippet, answers), *(context_holds(c, answers) for c in contexts)]
            )
    shares = [mean(column) for column in zip(*results, strict=True)]
    assert all(map(operator.ge, shares, [0.65, 0.84, 0.87, 0.92])), shares


@pytest.mark.parametrize(("name", "floor"), PUBLIC_FLOORS.items())
def test_a_public_set_keeps_its_rank(shared, name, floor):
    with open_datasets(Inputs([shared / "labelled" / name], sample=150)) as (dataset,):
        cases = [judge(dataset, query) for query in dataset.queries]
        rows = run_ranker(dataset, cases, "blend", Setup([], [10], []))
    metrics.score(rows, [10])
    assert metrics.summarize(rows, [10], len(dataset.labels))["MRR@10"] >= floor
