"""The quick `dataclass` and `NamedTuple` behave as the standard ones do."""

import copy
import dataclasses
import pickle
import typing

import pytest
from mulu.schemas import quick_classes
from mulu.schemas.record import Section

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


def outcomes(decorator, made_before):
    @decorator
    class Thing:
        name: str
        size: int = 1
        tags: tuple = dataclasses.field(default_factory=tuple)
        note: str = dataclasses.field(default="", compare=False, repr=False)

    return outcomes_of(USES, Thing, made_before)


def outcomes_of(uses, kind, made_before):
    for _ in range(made_before):
        kind("a")
    for use in uses:
        try:
            yield use(kind)
        except (TypeError, AttributeError) as error:
            yield type(error)


# With shared constructors, and with compiled ones.
at_each_age = pytest.mark.parametrize("made_before", [0, 1_000])


@at_each_age
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("eq", [False, True])
@pytest.mark.parametrize("more", [{}, {"slots": True}])
def test_each_use_has_the_same_outcome(frozen, eq, more, made_before):
    quick, standard = (
        list(outcomes(module.dataclass(frozen=frozen, eq=eq, **more), made_before))
        for module in (quick_classes, dataclasses)
    )
    assert quick == standard


TUPLE_USES = [
    lambda kind: (repr(kind("a", tags=("x",))), tuple(kind(size=2, name="a")), kind.__doc__),
    lambda kind: (kind._fields, kind._field_defaults, kind.__match_args__, kind("a")._asdict()),
    lambda kind: (kind("a")._replace(size=3).doubled, kind._make(["b", 2, ()]).name),
    lambda kind: (kind("a") == ("a", 1, ()), kind("a") < kind("b"), len({kind("a"), kind("a")})),
    lambda kind: repr(copy.deepcopy(kind("a", 2, ([],)))),
    lambda kind: setattr(kind("a"), "size", 2),
    lambda kind: setattr(kind("a"), "colour", "red"),
    lambda kind: kind(),
    lambda kind: kind("a", name="b"),
    lambda kind: kind("a", colour="red"),
    lambda kind: kind("a", 1, (), "one too many"),
]


@at_each_age
def test_each_use_of_a_named_tuple_has_the_same_outcome(made_before):
    def of(base):
        class Thing(base):
            """A thing."""

            name: str
            size: int = 1
            tags: tuple = ()

            @property
            def doubled(self):
                return self.size * 2

        return list(outcomes_of(TUPLE_USES, Thing, made_before))

    assert of(quick_classes.NamedTuple) == of(typing.NamedTuple)


def test_a_named_tuple_keeps_its_class_through_a_pickle_and_refuses_an_unknown_field():
    section = pickle.loads(pickle.dumps(Section("Restore", 3, 2)))
    assert (type(section), section.line) == (Section, 3)
    with pytest.raises(TypeError, match="colour"):
        section._replace(colour="red")
