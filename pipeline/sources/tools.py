"""MCP tool lists to records.

A file may hold `{"tools": [...]}`, a bare array, JSON Lines, one tool with its schema, raw JSON-RPC
replies (also as server-sent events), or the pages of one listing. A registry's `server.json` lists
no tools and is refused.

Parameters come from `inputSchema`, `input_schema`, `parameters` or an `arguments` list, and an
OpenAI-style `function` wrapper is unwrapped. Those behind `allOf`, `anyOf`, `oneOf` or a `$ref`
within the schema count as the tool's own. The server is the listing's `server_name`, or else the
file's name: for `tools.json`, its folder's or the source's.
"""

import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError

from ...analyzers.language import detect_language
from ...analyzers.signals import structured_signal
from ...schemas.errors import InputError
from ...schemas.parameters import choices_in, properties_of
from ...schemas.passages import PARAMETER, line_passages
from ...schemas.record import Record, ToolDetail, digest_of, record_id
from ...schemas.tool import Tool
from ...schemas.validation import describe
from ..files.json_files import JSON_LINES, canonical
from ..formats.urls import strip_urls
from .entries import lines_with_urls, one_line, read_entries

_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters", "arguments")
_NESTED_SCHEMAS = frozenset(
    ["items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties", "components"]
)
_NAMED_SCHEMAS = ("properties", "$defs", "definitions", "schemas")


def read_tools(
    source: str, path: str, values: list[Any], warn: Callable[[str], None]
) -> list[Record]:
    """A record for each tool in a file's JSON values. Raises InputError if it lists none."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    server = posixpath.basename(folder) if name.lower() == "tools" else name
    listed = len(values) > 1 or path.lower().endswith(JSON_LINES)
    entries = list(_entries(values, server, listed))
    return read_entries(entries, "tool", lambda entry: _record(source, path, *entry), warn)


def _entries(values: list[Any], server: str, listed: bool) -> Iterator[tuple[str, Any]]:
    """Each tool with its server's name. Successive values may be the pages of one listing."""
    more_to_come = False
    other_messages = 0
    for value in values:
        if isinstance(value, dict) and ("result" in value or "jsonrpc" in value):
            if value.get("error") is not None:
                raise InputError("it is a JSON-RPC error, not a tool list; list the tools again")
            value = value.get("result")
            if len(values) > 1 and not (isinstance(value, dict) and "tools" in value):
                other_messages += 1  # of the same exchange, such as the handshake
                continue
        if isinstance(value, list):
            yield from _entries(value, server, listed=True)
        elif isinstance(value, dict) and "tools" in value and "skills" not in value:
            # An empty string is still a cursor.
            more_to_come = value.get("nextCursor", value.get("next_cursor")) is not None
            yield from _listed_tools(value, server)
        elif listed or (isinstance(value, dict) and any(key in value for key in _SCHEMA_KEYS)):
            yield server, value
        else:
            is_card = isinstance(value, dict) and "skills" in value
            way_out = "move it to a `cards` source" if is_card else "correct or `exclude` it"
            raise InputError(f"it is not an MCP tool list: it has no `tools` array; {way_out}")
    if values and other_messages == len(values):
        raise InputError("it is not an MCP tool list: no reply has `tools`; list the tools again")
    if more_to_come:
        raise InputError("it is incomplete: it still has `nextCursor`; save every page of the list")


def _listed_tools(listing: dict[str, Any], server: str) -> Iterator[tuple[str, Any]]:
    named = listing.get("server_name")
    tools = listing["tools"]
    if isinstance(tools, dict) and all(isinstance(tool, dict) for tool in tools.values()):
        tools = [{"name": name, **tool} for name, tool in tools.items()]
    if not isinstance(tools, list):
        raise InputError("it is not an MCP tool list: `tools` is not an array; correct it")
    return ((named if isinstance(named, str) else server, tool) for tool in tools)


def _validate(raw: Any) -> Tool:
    if not isinstance(raw, dict):
        raise InputError("it is not an MCP tool: a tool is an object with a `name`")
    if "skills" in raw:
        raise InputError("it is an Agent Card, not an MCP tool; move it to a `cards` source")
    try:
        return Tool.from_entry(raw)
    except ValidationError as error:
        raise InputError(f"it is not a valid MCP tool: {describe(error)}") from None


def _record(source: str, path: str, server: str, raw: Any) -> Record:
    tool = _validate(raw)
    schema = tool.input_schema
    title = tool.title or tool.annotations.get("title")
    hints = sorted(key for key, claim in tool.annotations.items() if claim is True)
    values = {
        "server": [server or source],
        "param": sorted(properties_of(schema)),
        "hint": [hint.removesuffix("Hint") for hint in hints],
    }
    signals = [structured_signal(key, value) for key, found in values.items() for value in found]
    text = canonical(raw)
    lines = list(_parameter_lines("", schema))
    body = strip_urls(" \n".join(lines))
    lang = detect_language(tool.description)
    return Record(
        id=record_id(source, path, tool.name),
        kind="tool",
        source=source,
        path=path,
        title=tool.name,
        aliases=[title] if isinstance(title, str) and title and title != tool.name else [],
        summary=f"{strip_urls(tool.description)} \n{server}",
        body=body,
        text=text,
        lang=lang if lang != "und" else detect_language(f"{tool.name} {body}"),
        signals=list(dict.fromkeys(signals)),
        detail=ToolDetail(tool.description, schema),
        digest=digest_of("tool", server, text),
        passages=line_passages([PARAMETER] * len(lines)),
        display_lines=lines_with_urls(lines),
    )


def _parameter_lines(name: str, schema: Any) -> Iterator[str]:
    """A line for each parameter, nested ones too. `$ref` is not followed; its target is read.

    Keys are sorted as for the digest, so that one digest always stands for one text.
    """
    if isinstance(schema, list):
        for choice in schema:
            yield from _parameter_lines("", choice)
        return
    if not isinstance(schema, dict):
        schema = {}
    words = [name, schema.get("description")]
    if "const" in schema:  # a choice has its label in `title`
        words.append(schema.get("title"))
    if "const" in schema or "enum" in schema:
        words += choices_in(schema)
    if line := one_line(" ".join([word for word in words if isinstance(word, str)])):
        yield line
    for key, nested in sorted(schema.items()):
        if key in _NESTED_SCHEMAS:
            yield from _parameter_lines("", nested)
        elif key in _NAMED_SCHEMAS and isinstance(nested, dict):
            for child_name, child in sorted(nested.items()):
                yield from _parameter_lines(child_name if key == "properties" else "", child)
