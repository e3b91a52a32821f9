"""Reading a client's settings: JSON, YAML, TOML and .env files, and the values in them.

Every function raises InputError, and no message quotes a value, since it may be a key.
"""

import io
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from ....schemas.errors import InputError
from ...files.decoding import decode
from ...files.json_files import parse_values
from ..local import read_file

Table = dict[str, Any]

# The usual causes of a syntax error, which the parsers do not name.
_MISTAKES = {
    r"\A\s*```": "; remove the Markdown fence",
    "[\u00a0\u3000]": "; it has a no-break or full-width space",
}
_YAML_MISTAKES = _MISTAKES | {r"(?m)^ *\t": "; indent with spaces, not tabs"}


def read_settings(path: Path) -> Table:
    """Return a file's table, which must not be changed."""
    if (document := _parse(read_file(str(path), "tools")[0], path.suffix.lower())) is None:
        raise InputError("it is empty")
    return document


def read_other_settings(path: Path) -> Table:
    """Read a file that the client consults if it is there. A faulty one may hide a refusal."""
    try:
        if _is_absent(path):
            return {}
        return _parse(read_file(str(path), "tools")[0], path.suffix.lower()) or {}
    except InputError as error:
        raise InputError(f"{path}, which its client also reads: {error}") from None


def read_env(path: Path, is_optional: bool = False) -> dict[str, str]:
    """Return the variables of a .env file."""
    if is_optional and not os.path.isfile(path):
        return {}
    try:
        return _parse_env(read_file(str(path), "wiki")[0])
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def parse_yaml(text: str) -> Any:
    """Return the value of a YAML text."""
    import yaml

    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(
            f"it is not valid YAML{place}{_likely_mistake(text, _YAML_MISTAKES)}"
        ) from None


def text_of(value: Any) -> str:
    """Return a string, a number or a boolean as a program's argument."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_false(value: Any) -> bool:
    """Tell whether a value is one of the ways in which people write "no"."""
    return text_of(value).strip().lower() in ("false", "no", "off", "0")


def is_true(value: Any) -> bool:
    """Tell whether a value is one of the ways in which people write "yes"."""
    return text_of(value).strip().lower() in ("true", "yes", "on", "1")


def is_switched_off(entry: Table) -> bool:
    """Tell whether a server's entry says `enabled: false` or `disabled: true`."""
    return is_false(entry.get("enabled")) or is_true(entry.get("disabled"))


def table(parent: Table, *keys: str) -> Table:
    """Return the table under a path of keys, which is empty if there is none."""
    for key in keys:
        if not isinstance(parent := parent.get(key) or {}, dict):
            raise InputError(f"`{key}` is not a table of names and values")
    return parent


def tables(parent: Table, key: str) -> list[Table]:
    """Return the list of tables under a key."""
    values = parent.get(key) or []
    if not isinstance(values, list) or not all(isinstance(item, dict) for item in values):
        raise InputError(f"`{key}` is not a list of tables")
    return values


def strings(parent: Table, key: str) -> dict[str, str]:
    """Return a table whose values are strings, such as `env`."""
    return {str(name): text_of(v) for name, v in table(parent, key).items() if v is not None}


def texts(parent: Table, key: str) -> tuple[str, ...]:
    """Return a list of strings, for which one string may stand."""
    value = parent.get(key)
    values = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(item, dict | list) for item in values):
        raise InputError(f"`{key}` is not a list of strings")
    return tuple(map(text_of, values))


def positive_number(parent: Table, key: str) -> float:
    """Return a number such as a timeout, or 0 if it is not set."""
    try:
        if (number := float(parent.get(key) or 0)) >= 0:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"its `{key}` is not a positive number")


def _is_absent(path: Path) -> bool:
    """Tell whether there is certainly no such file. One behind a closed folder may be there."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


@lru_cache(maxsize=12)
def _parse(content: bytes, ending: str) -> Table | None:
    if not (text := decode(content)).strip():
        return None
    if ending == ".toml":
        return _parse_toml(text)
    document, *more = [parse_yaml(text)] if ending in (".yaml", ".yml") else parse_values(text)
    if more or not isinstance(document, dict):
        raise InputError("it is not one table of settings")
    return document


def _parse_toml(text: str) -> Table:
    from ...files.toml_files import load_toml

    try:
        return load_toml(text)
    except ValueError as error:
        place = "".join(re.findall(r"\((at line \d+, column \d+)\)$", str(error)))
        cause = f"it is not valid TOML {place}".rstrip() + _likely_mistake(text, _MISTAKES)
        raise InputError(cause) from None


def _likely_mistake(text: str, mistakes: dict[str, str]) -> str:
    return next((cause for pattern, cause in mistakes.items() if re.search(pattern, text)), "")


@lru_cache(maxsize=8)
def _parse_env(content: bytes) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(decode(content), newline=None))
    return {name: value for name, value in values.items() if value is not None}
