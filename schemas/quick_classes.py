"""`dataclass` and `NamedTuple` for the modules that a search or a sync imports.

The standard ones compile methods for each class, which would be an eighth of a search command's
time. These behave the same, but share those methods. A class gets its own compiled constructor,
which is quicker, once it has made enough objects for that to pay.

A named tuple has at most 24 fields, and its `_make` does not check the number of values.
"""

import dataclasses
from collections import namedtuple
from copy import copy
from dataclasses import MISSING, FrozenInstanceError
from functools import partial
from itertools import count
from operator import attrgetter
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any

_OBJECTS_BEFORE_COMPILING = 200
_new_tuple = tuple.__new__


def _dataclass(cls: Any = None, *, frozen: bool = False, eq: bool = True, **options: bool) -> Any:
    if cls is None:
        return partial(_dataclass, frozen=frozen, eq=eq, **options)
    is_plain = not (options or dataclasses.is_dataclass(cls) or hasattr(cls, "__post_init__"))
    if frozen and not is_plain:
        return dataclasses.dataclass(cls, frozen=True, eq=eq, **options)
    cls = dataclasses.dataclass(cls, init=not is_plain, repr=False, eq=False, **options)
    fields = dataclasses.fields(cls)
    methods: dict[str, Any] = {"__repr__": _repr}
    if is_plain:
        methods["__init__"] = _init_for(cls, frozen)
    if frozen:
        methods |= {"__setattr__": _refuse, "__delattr__": _refuse}
    if eq:
        key = attrgetter("__class__", *(field.name for field in fields if field.compare))
        methods["__eq__"] = lambda a, b: key(a) == key(b) if type(a) is type(b) else NotImplemented
        methods["__hash__"] = (lambda self: hash(key(self))) if frozen else None
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


def _init_for(cls: Any, frozen: bool) -> Any:
    fields: tuple[Any, ...] = dataclasses.fields(cls)
    defaults, made = {field.name: field.default for field in fields}, count(1)
    without_default = [field for field in fields if field.default is MISSING]

    def __init__(self: Any, /, *values: Any, **named: Any) -> None:
        if next(made) == _OBJECTS_BEFORE_COMPILING:
            same = [(field.name, field.type, copy(field)) for field in fields]
            twin: Any = dataclasses.make_dataclass("Twin", same, frozen=frozen)
            cls.__init__ = twin.__init__
        given = dict(zip(defaults, values, strict=False), **named) if values else named
        state = vars(self)
        state.update(defaults)
        state.update(given)
        if len(given) < len(values) + len(named) or len(state) > len(defaults):
            raise TypeError(f"{cls.__name__}() takes only these, once each: {[*defaults]}")
        for field in without_default:
            if field.name not in given:
                if field.default_factory is MISSING:
                    raise TypeError(f"{cls.__name__}() needs the argument {field.name!r}")
                state[field.name] = field.default_factory()

    return __init__


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, *value: Any) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


class _Row(tuple[Any, ...]):
    """The methods of every named tuple."""

    __slots__ = ()
    _fields: tuple[str, ...]
    _make: Any = classmethod(tuple.__new__)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Any:
        row = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no field {min(changes)!r}")
        return row

    __replace__ = _replace

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_tuple, (type(self), self[:])

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({', '.join(shown)})"


# What reads a field by its place, in any tuple.
_Wide = namedtuple("_Wide", "a b c d e f g h i j k l m n o p q r s t u v w x")
_GETTERS = [getattr(_Wide, name) for name in _Wide._fields]


class _NamedTupleType(type):
    def __new__(cls, name: str, bases: object, namespace: dict[str, Any]) -> Any:
        made: Any = type(name, (_Row,), namespace | {"__slots__": ()})
        made._fields = fields = tuple(made.__annotations__)
        made.__match_args__ = fields  # type: ignore[misc]
        made._field_defaults = {field: namespace[field] for field in fields if field in namespace}
        made.__new__ = _new_for(made)
        for place, field in enumerate(fields):
            setattr(made, field, _GETTERS[place])
        return made


def _new_for(row: Any) -> Any:
    fields, defaults, made = row._fields, row._field_defaults, count(1)

    def __new__(cls: Any, /, *values: Any, **named: Any) -> Any:
        if next(made) == _OBJECTS_BEFORE_COMPILING:
            standard: Any = namedtuple
            row.__new__ = standard("Row", fields, defaults=defaults.values()).__new__
        if len(values) == len(fields) and not named:
            return _new_tuple(cls, values)
        for field in fields[len(values) :]:
            if field not in named and field not in defaults:
                raise TypeError(f"{cls.__name__}() needs the argument {field!r}")
            values += (named.pop(field) if field in named else defaults[field],)
        if named or len(values) > len(fields):
            raise TypeError(f"{cls.__name__}() takes only these, once each: {[*fields]}")
        return _new_tuple(cls, values)

    return __new__


if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
    from typing import NamedTuple as NamedTuple
else:
    dataclass = _dataclass
    NamedTuple = type.__new__(_NamedTupleType, "NamedTuple", (), {})
