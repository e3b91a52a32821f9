"""The quick `dataclass` behaves as the standard one does."""

import copy
import dataclasses

import pytest
from mulu.schemas import quick_classes

USES = [
    lambda kind: repr(kind("a", tags=("x",))),
    lambda kind: list(vars(kind(tags=(), name="a")).items()),
    lambda kind: dataclasses.asdict(dataclasses.replace(kind("a"), size=2)),
    lambda kind: (kind("a") == kind("a", 1), kind("a") == kind("b"), kind("a") == ("a", 1, ())),
    lambda kind: kind("a") == kind("a", note="not compared"),
    lambda kind: len({kind("a"), kind("a"), kind("b")}),
    lambda kind: repr(copy.deepcopy(kind("a"))),
    lambda kind: setattr(kind("a"), "size", 2),
    lambda kind: delattr(kind("a"), "size"),
    lambda kind: kind(),
    lambda kind: kind("a", name="b"),
    lambda kind: kind("a", colour="red"),
    lambda kind: kind("a", 1, (), "", "one too many"),
]


def outcomes(decorator):
    @decorator
    class Thing:
        name: str
        size: int = 1
        tags: tuple = dataclasses.field(default_factory=tuple)
        note: str = dataclasses.field(default="", compare=False, repr=False)

    for use in USES:
        try:
            yield use(Thing)
        except (TypeError, AttributeError) as error:
            yield type(error)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("eq", [False, True])
@pytest.mark.parametrize("more", [{}, {"slots": True}])
def test_each_use_has_the_same_outcome(frozen, eq, more):
    quick, standard = (
        list(outcomes(module.dataclass(frozen=frozen, eq=eq, **more)))
        for module in (quick_classes, dataclasses)
    )
    assert quick == standard
