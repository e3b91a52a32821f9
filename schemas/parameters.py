"""The parameters that a tool's JSON Schema gives a caller, wherever the schema keeps them."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

MAX_CHOICES = 100
# How many schemas are read for one parameter's type, description and choices.
_MAX_PARTS = 2 * MAX_CHOICES
_ALTERNATIVES = ("anyOf", "oneOf")
_MAX_FIELDS, _MAX_DEPTH = 500, 6
# The keywords that a caller must know of, beside the type and the choices.
_RULES = (
    *("default", "format", "pattern", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"),
    *("multipleOf", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "deprecated"),
)


class Parameter(NamedTuple):
    """One top-level argument of a tool."""

    name: str
    # JSON Schema's name for it, such as `string`. Several are joined by `|`; empty if unstated.
    type: str
    required: bool
    description: str
    # The values of `enum` and `const`, as JSON has them.
    choices: list[Any]


class Field(NamedTuple):
    """A parameter, or a field at any depth within one."""

    # An array's type names its items too, as in `array<string>`, and its choices are theirs.
    parameter: Parameter
    # The fields that hold it, such as `order.lines[].`. It is empty for a parameter.
    within: str
    # Its default, format and limits, by their JSON Schema keywords.
    rules: dict[str, Any]


def parameters_of(schema: dict[str, Any]) -> list[Parameter]:
    """A tool's parameters, in the schema's order, through `$ref`, `allOf`, `anyOf` and `oneOf`.

    One that only some alternatives ask for is optional. A `$ref` to another file is passed over.
    """
    return [_parameter(*member, schema) for member in _members(schema, schema)]


def fields_of(schema: dict[str, Any]) -> list[Field]:
    """A tool's parameters, each followed by its own fields, up to `_MAX_FIELDS` in all."""
    return list(islice(_fields(schema, schema, "", ()), _MAX_FIELDS))


def _fields(
    schema: Any, root: dict[str, Any], within: str, above: tuple[int, ...]
) -> Iterator[Field]:
    """`above` identifies the fields that hold these, so that a recursive schema is listed once."""
    for name, spec, required in _members(schema, root):
        parameter, path, inner = _parameter(name, spec, required, root), within + name, spec
        parts = _own_parts(spec, root)
        if items := next((p["items"] for p in parts if isinstance(p.get("items"), dict)), None):
            item = _parameter(name, items, False, root)
            parameter = parameter._replace(
                type=parameter.type.replace(
                    "array", f"array<{item.type}>" if item.type else "array"
                ),
                description=parameter.description or item.description,
                choices=parameter.choices or item.choices,
            )
            path, inner, parts = f"{path}[]", items, _own_parts(items, root) + parts
        rules = {key: part[key] for key in _RULES for part in parts if part.get(key) is not None}
        yield Field(parameter, within, rules)
        if len(above) < _MAX_DEPTH and id(spec) not in above:
            yield from _fields(inner, root, f"{path}.", (*above, id(spec)))


def _members(schema: Any, root: dict[str, Any]) -> list[tuple[str, Any, bool]]:
    """The name and the schema of each property of an object, and whether it is required."""
    required = dict.fromkeys(
        name
        for part in _parts(_without_null(schema), root, ("allOf",))
        for name in _as_list(part.get("required"))
        if isinstance(name, str)
    )
    specs = properties_of(schema, root)
    specs |= {name: None for name in required if name not in specs}
    return [(name, spec, name in required) for name, spec in specs.items()]


def _without_null(schema: Any) -> Any:
    """The X of "X or null", which is how Pydantic writes an optional object."""
    choices = _as_list(schema.get("anyOf")) if isinstance(schema, dict) else []
    others = [choice for choice in choices if choice != {"type": "null"}]
    return others[0] if (len(choices), len(others)) == (2, 1) else schema


def properties_of(schema: Any, root: dict[str, Any] | None = None) -> dict[str, Any]:
    """Each parameter's own schema, by name. `root` is the whole schema, if this is a part of it."""
    specs: dict[str, Any] = {}
    for part in _parts(schema, root or schema, ("allOf", *_ALTERNATIVES)):
        if isinstance(properties := part.get("properties"), dict):
            specs |= {name: spec for name, spec in properties.items() if name not in specs}
    return specs


def choices_in(schema: dict[str, Any]) -> list[Any]:
    """The values that one schema allows by its own `enum` or `const`."""
    return [schema["const"]] if "const" in schema else _as_list(schema.get("enum"))[:MAX_CHOICES]


def _parameter(name: str, spec: Any, required: bool, root: dict[str, Any]) -> Parameter:
    parts = _own_parts(spec, root)
    types = [kind for part in parts for kind in _as_list(part.get("type"))[:7]]
    descriptions = (part.get("description") for part in parts)
    return Parameter(
        name=name,
        type="|".join(dict.fromkeys(kind for kind in types if isinstance(kind, str) and kind)),
        required=required,
        description=next((text for text in descriptions if isinstance(text, str)), ""),
        choices=list(islice((value for part in parts for value in choices_in(part)), MAX_CHOICES)),
    )


def _own_parts(spec: Any, root: dict[str, Any]) -> list[dict[str, Any]]:
    return list(islice(_parts(spec, root, ("allOf", *_ALTERNATIVES), _MAX_PARTS), _MAX_PARTS))


def _parts(
    schema: Any, root: dict[str, Any], keywords: tuple[str, ...], width: int | None = None
) -> Iterator[dict[str, Any]]:
    """A schema and those that it takes in by `$ref` and `keywords`: each once, so cycles end."""
    waiting, seen = deque([schema]), set()
    while waiting:
        part = waiting.popleft()
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            if isinstance(reference := part.get("$ref"), str):
                waiting.append(_resolve(reference, root))
            for keyword in keywords:
                waiting += _as_list(part.get(keyword))[:width]


def _resolve(reference: str, root: dict[str, Any]) -> Any:
    """What a JSON Pointer such as `#/$defs/Address` names, or None."""
    start, *steps = unquote(reference).split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target[:_MAX_PARTS])}
        if not isinstance(target, dict):
            return None
        target = target.get(step.replace("~1", "/").replace("~0", "~"))
    return target


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
