"""`dataclass` for the modules that every command imports.

The standard decorator compiles up to six methods for each class, which would be a tenth of a search
command's time. This one gives real dataclasses that behave the same, but share those methods. Only
a class with `slots`, which is for those that a search makes by the hundred, has its `__init__`
compiled for speed.
"""

import dataclasses
from dataclasses import MISSING, FrozenInstanceError
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any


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
        methods["__init__"] = _init_for(fields)
    if frozen:
        methods |= {"__setattr__": _refuse, "__delattr__": _refuse}
    if eq:
        key = attrgetter("__class__", *(field.name for field in fields if field.compare))
        methods["__eq__"] = lambda a, b: key(a) == key(b) if type(a) is type(b) else NotImplemented
        methods["__hash__"] = (lambda self: hash(key(self))) if frozen else None
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


def _init_for(fields: tuple[dataclasses.Field[Any], ...]) -> Any:
    defaults = {field.name: field.default for field in fields}
    without_default = [field for field in fields if field.default is MISSING]

    def __init__(self: Any, /, *values: Any, **named: Any) -> None:
        given = dict(zip(defaults, values, strict=False), **named) if values else named
        state = vars(self)
        state.update(defaults)
        state.update(given)
        if len(given) < len(values) + len(named) or len(state) > len(defaults):
            raise TypeError(f"{type(self).__name__}() takes only these, once each: {[*defaults]}")
        for field in without_default:
            if field.name not in given:
                if field.default_factory is MISSING:
                    raise TypeError(f"{type(self).__name__}() needs the argument {field.name!r}")
                state[field.name] = field.default_factory()

    return __init__


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, *value: Any) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:
    dataclass = _dataclass
