"""The child process that checks arguments against JSON Schemas. It imports nothing of mulu's.

It reads a line with a schema and a line with the arguments, and writes a line with the fault or
`null`. The system kills it if one check takes more processor seconds than its argument allows.
No `$ref` is fetched or read from a file, and what cannot be checked is left to the server.
"""

import json
import re
import resource
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonschema_rs

_MAX_BYTES = 2**30
_MESSAGE_CHARS = 300
_MAX_REPAIRS = 100
# The limit on time holds for patterns too, so they need none of their own.
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=2**31)
# Where one of these is used, leaving a rule out could refuse arguments that the schema allows.
_NEEDS_EVERY_RULE = re.compile(
    r'"(not|oneOf|if|maxContains|prefixItems|patternProperties|unevaluated\w+)":'
)


def fault_of(schema: str, arguments: Any) -> str | None:
    """Return how the arguments fail the schema, naming the field, or None if they fit."""
    try:
        if validator := _compiled(schema):
            validator.validate(arguments)
    except jsonschema_rs.ValidationError as error:
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in error.instance_path)
        place = "".join(steps).removeprefix(".")
        fault = f"`{place}`: {error.message}" if place else error.message
        if len(fault) > _MESSAGE_CHARS:  # it starts with the value, and ends with the reason
            return f"{fault[: _MESSAGE_CHARS // 2]} … {fault[-_MESSAGE_CHARS // 2 :]}"
        return fault
    except ValueError as error:  # the library's limit on nesting
        return str(error)[:_MESSAGE_CHARS]
    return None


@lru_cache(maxsize=64)
def _compiled(text: str) -> jsonschema_rs.Validator | None:
    """Compile a schema less its malformed rules, or return None if none of it can be used."""
    schema = json.loads(text)
    if not isinstance(schema, dict):
        return None
    if "//json-schema.org/draft" not in str(schema.get("$schema")):
        schema.pop("$schema", None)
    with suppress(ValueError, LookupError, TypeError):
        for _ in range(_MAX_REPAIRS):
            try:
                return jsonschema_rs.validator_for(
                    schema, offline=True, validate_formats=False, pattern_options=_PATTERNS
                )
            except jsonschema_rs.ValidationError as error:
                if _NEEDS_EVERY_RULE.search(text):
                    break
                if error.instance_path:
                    _leave_out(schema, error.instance_path)
                else:  # a reference leads nowhere, and the library does not say which
                    schema = json.loads(json.dumps(schema), object_hook=_unless_reference)
    return None


def _leave_out(schema: Any, path: list[str | int]) -> None:
    """Put a schema that allows anything at a path. If that was tried, delete its keyword."""
    parent = schema
    for step in path[:-1]:
        parent = parent[step]
    if parent[path[-1]] != {}:
        parent[path[-1]] = {}
    elif isinstance(parent, dict):
        del parent[path[-1]]
    else:
        _leave_out(schema, path[:-1])


def _unless_reference(part: dict[str, Any]) -> dict[str, Any]:
    return {} if isinstance(part.get("$ref"), str) else part


def _serve(cpu_s: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for schema in sys.stdin:
        arguments = json.loads(sys.stdin.readline())
        signal.setitimer(signal.ITIMER_PROF, cpu_s)
        fault = fault_of(schema, arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(fault), flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
