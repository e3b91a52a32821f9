"""The tools' arguments. Their schemas are in every prompt of the agent, so they are terse."""

from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, create_model, model_validator

from ....schemas.request import FILTER_HELP, SINGLE_FILTERS

# Enough for a whole reply that says that nothing fitted.
MIN_BUDGET = 50
_MAX_K = 100


class Arguments(BaseModel):
    # Not strict, since models often quote their numbers.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Drop nulls and empty values, which models give for arguments that they do not need."""
        return {name: value for name, value in given.items() if value not in (None, "", [])}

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
                if key not in ("title", "anyOf") and value is not None
            }
        return {
            "type": "object",
            "properties": properties,
            "required": schema.get("required", []),
            "additionalProperties": False,
        }


# Some models give a list for one value, or an object for `where`.
_FILTERS: dict[str, Any] = {
    name: (
        str | None if name in SINGLE_FILTERS else str | list[str] | dict[str, str] | None,
        Field(None, description=text.removeprefix("Only ").removesuffix(".")),
    )
    for name, (_, text) in FILTER_HELP.items()
    if name != "signal"  # of too little use to an agent to be in all its prompts
}


class Search(create_model("Filtered", __base__=Arguments, **_FILTERS)):  # type: ignore[misc]
    query: str | list[str] | None = None
    queries: list[str] | str | None = Field(None, description="Up to 5 wordings, in place of query")
    k: int = Field(10, ge=1, le=_MAX_K, description="Most candidates")
    budget: int | None = Field(None, ge=MIN_BUDGET, description="Most tokens in the reply")


class Read(Arguments):
    id: str
    section: str | None = Field(
        None, description="A heading or a skill. If repeated: Parent > Heading, or Heading~2"
    )
    lines: str | int | None = Field(None, description="Such as 10:40")
    page: int | None = Field(None, description="Of a PDF or slides")
    offset: int = Field(0, ge=0, description="next_offset of a reply that was cut")
    budget: int | None = Field(None, ge=MIN_BUDGET, description="Most tokens in the reply")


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
    budget: int | None = Field(None, ge=MIN_BUDGET, description="Most tokens of text")
