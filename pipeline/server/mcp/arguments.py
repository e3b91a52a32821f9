"""The tools' arguments. Their schemas are in every prompt of the agent, so they are terse."""

import json
from contextlib import suppress
from typing import Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from ....schemas.errors import UsageError
from ....schemas.limits import MAX_K
from ....schemas.request import FILTER_HELP, SINGLE_FILTERS
from ....schemas.validation import describe

# Enough for a whole reply that says that nothing fitted.
MIN_BUDGET = 50
_MAX_K = 100
_MOST_READ = 20
# Limits are left to the error that names them, which costs tokens only when it is needed.
_UNSTATED = ("title", "anyOf", "minimum", "maximum")
_SHAPES = {"array": "a list of strings", "object": "an object"}


def listed(value: str | list[str] | None) -> list[str]:
    """Return an argument that takes one value or several as a list."""
    return [value] if isinstance(value, str) else value or []


def _as_sent(value: Any) -> Any:
    """Read a list of texts that a model sent as JSON text, and drop the texts that are blank."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            texts = json.loads(value)
            if all(isinstance(each, str) for each in texts):
                value = texts
    if isinstance(value, list):
        return [each for each in value if not isinstance(each, str) or each.strip()]
    return "" if isinstance(value, str) and not value.strip() else value


class Arguments(BaseModel):
    # Not strict, since models often quote their numbers.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Drop nulls and empty values, which models give for arguments that they do not need."""
        # A query is any text, even one that looks like a list.
        sent = {name: _as_sent(value) for name, value in given.items() if name != "query"}
        return {name: v for name, v in (given | sent).items() if v not in (None, "", [])}

    @classmethod
    def mistake(cls, error: ValidationError) -> UsageError:
        """Say what is wrong with some arguments, and which there are if a name is at fault."""
        is_misnamed = any(each["type"] in ("extra_forbidden", "missing") for each in error.errors())
        properties = cls.input_schema()["properties"]
        for each in error.errors():
            # pydantic would complain once for each type that the argument takes.
            if each["loc"][1:] and (spec := properties.get(each["loc"][0])):
                wanted = _SHAPES.get(spec["type"], "a string")
                hint = f" ({spec['description']})" if "description" in spec else ""
                return UsageError(f"Give `{each['loc'][0]}` as {wanted}{hint}.")
        names = f" The arguments: {', '.join(properties)}."
        return UsageError(f"{describe(error, cls)}.{names if is_misnamed else ''}")

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Return the tool's JSON Schema. It names only the first type that an argument takes."""
        schema = cls.model_json_schema()
        properties = {}
        # Those that a class adds to its base's come first.
        for name in sorted(schema["properties"], key=lambda name: name not in cls.__annotations__):
            spec = schema["properties"][name]
            # An optional argument is left out, rather than typed as "this or null".
            flat = spec | spec.get("anyOf", [{}])[0]
            properties[name] = {
                key: value
                for key, value in flat.items()
                if key not in _UNSTATED and value not in (None, 0)
            }
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": properties, **required}


# A few words for each filter whose name does not say what it takes.
_FILTER_HINTS = {
    "kind": "page, agent or tool",
    "lang": "en or zh",
    "path": "Glob",
    "without": "A word",
    "since": "Date, or age like 7d",
    "where": "property=value",
}
# Some models give a list for one value, or an object for `where`.
_FILTERS: dict[str, Any] = {
    name: (
        str | None if name in SINGLE_FILTERS else str | list[str] | dict[str, str] | None,
        Field(None, description=_FILTER_HINTS.get(name)),
    )
    for name in FILTER_HELP
    if name != "signal"  # of too little use to an agent to be in all its prompts
}
_Filtered = create_model("Filtered", __base__=Arguments, **_FILTERS)
_BUDGET: Any = Field(None, ge=MIN_BUDGET, description="Most tokens")


class Search(_Filtered):  # type: ignore[misc,valid-type]
    query: str | list[str] | None = None
    queries: list[str] | str | None = Field(None, description="Up to 5 wordings")
    k: int = Field(10, ge=1, le=_MAX_K)
    budget: int | None = _BUDGET


class Read(Arguments):
    id: str | list[str] | None = None
    ids: list[str] | str | None = None
    section: str | None = Field(None, description="A heading or a skill")
    lines: str | int | None = Field(None, description="10:40, or -30: for the last 30")
    page: int | None = Field(None, description="Of a PDF or slides")
    links: bool | None = Field(None, description="Also links and backlinks")
    offset: int = Field(0, ge=0)
    budget: int | None = _BUDGET

    def names(self) -> list[str]:
        """Return each record's name once. Raises UsageError for too few or too many."""
        names = list(dict.fromkeys([*listed(self.id), *listed(self.ids)]))
        if not 1 <= len(names) <= _MOST_READ:
            raise UsageError(f"Give `id`, or up to {_MOST_READ} as `ids`.")
        if self.offset and len(names) > 1:
            raise UsageError("`offset` goes on with one record. Send it with that `id` alone.")
        return names


class List(_Filtered):  # type: ignore[misc,valid-type]
    sort: Literal["updated", "title"] = "updated"
    k: int = Field(20, ge=1, le=MAX_K)
    offset: int = Field(0, ge=0)
    budget: int | None = _BUDGET


class Lint(Arguments):
    ids: list[str] | str | None = Field(
        None, validation_alias=AliasChoices("ids", "id", "paths", "path")
    )
    rule: str | list[str] | None = None
    offset: int = Field(0, ge=0)
    budget: int | None = _BUDGET


class Authorize(Arguments):
    id: str
    digest: str = Field(description="As read gave it")


class Call(Arguments):
    id: str
    # Or their JSON text, as some models give them.
    arguments: dict[str, Any] | str | None = Field(
        None, validation_alias=AliasChoices("arguments", "args")
    )
    digest: str | None = Field(None, description="As read gave it")
    rest: str | None = Field(None, description="From a cut result: reads on, and runs nothing")
    budget: int | None = _BUDGET
