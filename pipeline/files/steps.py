"""Doing one piece of work for many files or hits, each step for all of them before the next step.

That keeps a step's code in the processor's cache, which saves a tenth of the time for small items.
"""

from collections.abc import Generator, Sequence
from typing import TypeVar

_Result = TypeVar("_Result")
# Work that says `yield` between its steps, and then returns a result.
Steps = Generator[None, None, _Result]


def step_by_step(tasks: Sequence[Steps[_Result]]) -> list[_Result]:
    """Have the tasks take turns until all have ended, and return their results in order."""
    results: dict[Steps[_Result], _Result] = {}
    while waiting := [task for task in tasks if task not in results]:
        for task in waiting:
            try:
                next(task)
            except StopIteration as end:
                results[task] = end.value
    return [results[task] for task in tasks]


def at_once(task: Steps[_Result]) -> _Result:
    """Take all the steps of one task, and return its result."""
    return step_by_step([task])[0]
