"""Refitting the ranking constants by coordinate search, and testing them on other queries.

Half of the `dev` queries, and the tasks of half of a wiki's pages, are held out; `test` is never
read. With `--test-wiki`, that whole wiki is held out in place of those pages. The measure is
nDCG@10, averaged within each folder, file or task and then over them.

Each weight in turn is multiplied or divided by 1.5 for as long as the mean gains .001, and by less
in each later round. A value is sought by scoring each query's best candidates again, and kept only
if full searches confirm it. A weight below 1 stays at most 1. Whole numbers, `hybrid`'s weight, and
the thresholds for `weak`, for demoted pages and for showing a translation are not fitted.

The ablation gives each weight its neutral value, which turns its rule off. A rule that loses
nothing is a candidate for removal, if the queries exercise it.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...schemas.errors import UsageError
from ..search.parameters import Parameters
from .datasets.examples import Example, FitInputs, open_examples
from .objective import Measured, Objective
from .statistics import mean

# The value at which a constant has no effect, or that a ranker without the rule would have.
NEUTRAL = {
    **dict.fromkeys(["common_word", "part_of_a_word", "inside_a_word"], 1.0),
    **dict.fromkeys(["query_share_power", "name_share_power", "navigation", "answered"], 1.0),
    **dict.fromkeys(["repeat", "everyday_use", "hit_trust", "pooling"], 0.0),
    **dict.fromkeys(["glossary", "built_in", "synonym", "dictionary", "learned"], 0.0),
    **dict.fromkeys(["regional", "related_stem", "name", "summary", "gram"], 0.0),
    **dict.fromkeys(["adjacent", "nearby", "passage", "coverage_power"], 0.0),
    **dict.fromkeys(["covered_by_parts", "about", "literal", "link_text", "context"], 0.0),
    **dict.fromkeys(["covered_by_a_character", "heading", "one_passage", "other_language"], 1.0),
    **dict.fromkeys(["whole_name", "brief", "grams_in_translation"], 0.0),
    "full_trust": 1.0,
    "k1": 1.2,
    "b": 0.75,
}
# These decide a flag, `hybrid`, the amount of work, or cases that judged queries seldom have.
_NOT_FITTED = ("weak_", "vector", "demoted_below", "translation_coverage", "refined")
# These go into a query's plan, so a trial of one needs full searches.
_PLANNED = ("glossary", "built_in", "synonym", "dictionary", "learned", "regional", "related_stem")
# A smaller gain in the mean nDCG@10 is taken for noise.
_LEAST_GAIN = 0.001
# A value is multiplied and divided by this in the first round, and by less in each later one.
_FIRST_STEP = 1.5


def fittable() -> list[str]:
    """Name the constants that a fit may change: the weights, and none of the whole numbers."""
    values = asdict(Parameters())
    return [n for n in values if isinstance(values[n], float) and not n.startswith(_NOT_FITTED)]


def coordinate_search(
    objective: Objective,
    start: Parameters,
    names: Sequence[str],
    rounds: int,
    step_done: Callable[[], None] = lambda: None,
) -> Parameters:
    """Raise or lower each constant in turn, for as long as that improves the objective.

    A value is sought by the quick estimate where that can see it, and kept only if full searches
    confirm the gain.
    """
    best, measured = start, objective.measure(start) if rounds else []
    estimated = objective.estimate(best, measured) if rounds else 0.0
    for turn in range(rounds):
        step = _FIRST_STEP ** (1 / (turn + 1))
        for name in names:
            for factor in (step, 1 / step):
                if name in _PLANNED:
                    trial = _scaled(best, name, factor)
                else:
                    trial = _climb(objective, best, name, factor, measured, estimated)
                if trial != best and (
                    better := objective.measure_if_better(trial, measured, _LEAST_GAIN)
                ):
                    best, measured, estimated = trial, better, objective.estimate(trial, better)
                    break
            step_done()
    return best


def _climb(
    objective: Objective,
    best: Parameters,
    name: str,
    factor: float,
    measured: list[Measured],
    estimated: float,
) -> Parameters:
    """Multiply one constant again and again, for as long as the estimate gains by it."""
    while (trial := _scaled(best, name, factor)) != best:
        if (estimate := objective.estimate(trial, measured)) < estimated + _LEAST_GAIN:
            break
        best, estimated = trial, estimate
    return best


def _scaled(parameters: Parameters, name: str, factor: float) -> Parameters:
    """Multiply one constant, to two digits. One that is below 1 by default stays at most 1."""
    value = float(f"{(getattr(parameters, name) or 0.1) * factor:.2g}")
    return _with(parameters, name, min(value, 1.0) if getattr(Parameters(), name) < 1 else value)


def _with(parameters: Parameters, name: str, value: Any) -> Parameters:
    return replace(parameters, **{name: value})


def fit(
    inputs: FitInputs,
    names: Sequence[str] = (),
    rounds: int = 2,
    ablate: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Refit the named constants, or all, and sum up the result on the queries that were held out.

    With `ablate`, it also says what is lost when each constant is set to its neutral value.
    `progress` gets the steps done and due.
    """
    if unknown := [name for name in names if name not in fittable()]:
        raise UsageError(f"`{unknown[0]}` cannot be fitted. Use one of: {', '.join(fittable())}.")
    names, start, done = list(dict.fromkeys(names or fittable())), Parameters(), 0

    def step_done() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, len(names) * (rounds + 1))

    with open_examples(inputs) as examples:
        fitting = Objective([example for example in examples if not example.held_out])
        testing = Objective([example for example in examples if example.held_out])
        fitted = coordinate_search(fitting, start, names, rounds, step_done)
        before = testing.measure(start)
        after = testing.measure(fitted) if fitted != start else before
        constants = {}
        for name in names:
            neutral = NEUTRAL.get(name)
            lost = None
            if ablate and neutral is not None:
                lost = testing.difference(after, testing.measure(_with(fitted, name, neutral)))
            constants[name] = {
                "before": getattr(start, name),
                "fitted": getattr(fitted, name),
                "neutral": neutral,
                "lost_without": lost,
            }
            step_done()
        datasets = {id(example.dataset): example.dataset for example in examples}.values()
        return {
            "experiment": "fit",
            "seed": inputs.seed,
            "fitted_queries": len(fitting.examples),
            "held_out_queries": len(testing.examples),
            "before": testing.mean(before),
            "after": testing.mean(after),
            "gain": testing.difference(after, before),
            "groups": _by_group(testing.examples, before, after),
            "constants": constants,
            "parameters": asdict(fitted),
            "warnings": [warning for dataset in datasets for warning in dataset.warnings],
        }


def _by_group(
    examples: Sequence[Example], before: list[Measured], after: list[Measured]
) -> dict[str, dict[str, Any]]:
    places: dict[str, list[int]] = {}
    for place, example in enumerate(examples):
        places.setdefault(example.group, []).append(place)
    return {
        group: {
            "queries": len(found),
            "before": mean(before[place].ndcg for place in found),
            "after": mean(after[place].ndcg for place in found),
        }
        for group, found in sorted(places.items())
    }
