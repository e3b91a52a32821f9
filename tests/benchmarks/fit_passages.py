"""Fit the weights that choose passages, and print them.

    python tests/benchmarks/fit_passages.py DATA QUESTIONS.jsonl... [--wiki NAME=FOLDER]...

The model is a softmax over every piece of a question's first ten pages. The fit makes the pieces
that hold an answer as likely as it can. `similarity` needs vectors, and is left as it is.
"""

import numpy as np
from mulu.pipeline.context.pages import PageFeatures, page_features
from mulu.pipeline.evaluation.answers import holds
from mulu.pipeline.search.results.passages import Features
from mulu.schemas.request import SearchRequest
from questions import each_question, parser
from scipy.optimize import minimize

PENALTY = 0.02


def examples_of(catalog, question):
    """Each piece's features, and whether it holds an answer."""
    searcher = catalog._searcher(None, None)
    hits = searcher.found(searcher.search(SearchRequest((question["query"],))))
    for hit, of_page in zip(hits, page_features(hits), strict=True):
        scorer = hit.snippets.passages
        for index in range(len(hit.record.passages)):
            for piece in scorer.pieces.of(index):
                if piece.kind != "heading":
                    yield *scorer.features(piece), *of_page, holds(piece.text, question["answers"])


def fit(tables):
    tables = [table for table in tables if len(table) and table[:, -1].any()]
    table, sizes = np.vstack(tables), list(map(len, tables))
    features, is_answer = table[:, :-1], table[:, -1]
    starts, question = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)

    def loss(weights):
        scores = features @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[question])
        total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_answer, starts)
        slope = (odds / total[question] - odds * is_answer / right[question]) @ features
        value = np.log(total / right).sum() + PENALTY * weights @ weights
        return value, slope + 2 * PENALTY * weights

    result = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6)
    print(f"{len(tables)} questions, mean loss {result.fun / len(tables):.3f}")
    return result.x


def main():
    questions = each_question(parser(__doc__).parse_args())
    tables = [np.array(list(examples_of(c, q)), float) for c, q in questions if q["answers"]]
    for name, weight in zip(Features._fields + PageFeatures._fields, fit(tables), strict=True):
        print(f"{name}={weight:.1f},")


if __name__ == "__main__":
    main()
