"""MCP tools, in every revision and in the spellings that registries use."""

from typing import Any, Self

from pydantic import AliasChoices, Field

from .lenient import LenientModel, Name, Objects, Table, Text


class Argument(LenientModel):
    """Docker's registry lists these in place of a schema."""

    name: Text = ""
    type: Text = ""
    description: Text = Field("", validation_alias=AliasChoices("desc", "description"))
    optional: Any = False


class Tool(LenientModel):
    """The fields of a tool that are indexed."""

    name: Name
    title: Text = ""
    description: Text = ""
    declared_schema: Table = Field(
        default_factory=dict,
        validation_alias=AliasChoices("inputSchema", "input_schema", "parameters"),
    )
    arguments: Objects[Argument] = Field(
        default_factory=list, validation_alias=AliasChoices("arguments", "parameters")
    )
    annotations: Table = Field(default_factory=dict)

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        """Validate an entry of a list of tools, which OpenAI's API wraps in `function`."""
        inner = entry.get("function")
        return cls.model_validate(inner if isinstance(inner, dict) else entry)

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments: as declared, or made from a list of them."""
        named = [argument for argument in self.arguments if argument.name]
        if self.declared_schema or not named:
            return self.declared_schema
        return {
            "type": "object",
            "properties": {a.name: {"type": a.type, "description": a.description} for a in named},
            "required": [a.name for a in named if not a.optional],
        }
