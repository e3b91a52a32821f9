"""Finding and reading mulu.toml."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...schemas.errors import ConfigError, InputError
from ...schemas.settings import (
    CONFIG_NAME,
    STATE_NAME,
    AnalysisSettings,
    Defaults,
    EmbeddingSettings,
    EngineSettings,
    LintSettings,
    Settings,
    Source,
)
from ..files.checksums import read_checksummed, replace_file, with_checksum
from ..files.decoding import decode

# Raise this when validation gains a key or a rule, so that older results are not reused.
_VALIDATION_VERSION = 11
_VALIDATED = "settings-cache.json"


def find_folder(start: Path) -> Path:
    """Return the nearest folder with a mulu.toml, from `start` upward."""
    for folder in (start, *start.parents):
        if not (config := folder / CONFIG_NAME).is_file():
            continue
        if folder != start and {config.stat().st_uid, config.lstat().st_uid} != {os.getuid()}:
            raise ConfigError(
                f"{config} belongs to another user, and may name commands to run. "
                f"If you trust it, use `mulu -C {folder}`."
            )
        return folder
    raise ConfigError(f"There is no {CONFIG_NAME} in {start} or above it. Run `mulu init`.")


def read_bytes(path: Path, error: type[ConfigError] = ConfigError) -> bytes:
    """Read mulu.toml or a file that it names. Raises `error`, with the way out."""
    try:
        return path.read_bytes()
    except OSError as cause:
        way_out = (
            "Run `mulu init`" if path.name == CONFIG_NAME else f"Restore it or edit {CONFIG_NAME}"
        )
        raise error(f"{path} cannot be read ({cause.strerror}). {way_out}.") from None


def parse_toml(content: bytes) -> dict[str, Any]:
    """Return the tables of a TOML file. Raises InputError, with the likely cause."""
    from ..files.toml_files import load_toml

    text = decode(content)
    try:
        return load_toml(text)
    except ValueError as error:
        raise InputError(f"it is not valid TOML: {error}{_toml_hint(str(error), text)}") from None


def _toml_hint(message: str, text: str) -> str:
    """Name the usual cause of a syntax error, which tomllib's message does not."""
    place = re.search(r"line (\d+), column (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if "character '\\n'" in message and "\\" not in line:
        return "; close the quotation marks"
    if "\\" in message or "hex" in message:
        return "; write Windows paths in single quotes"
    rest = line[int(place[2]) - 1 :] if place else ""
    if rest.startswith("```"):
        return "; remove the Markdown fence"
    if not rest[:1].isascii():  # a curly quote, a full-width comma, a no-break space
        name = unicodedata.name(rest[0], "unnamed").lower()
        return f"; U+{ord(rest[0]):04X} ({name}) may stand only inside straight quotes"
    return ""


def load_settings(folder: Path) -> Settings:
    """Read the folder's mulu.toml afresh. Only the validation of unchanged bytes is skipped."""
    return _settings(folder, read_bytes(folder / CONFIG_NAME))


@lru_cache(maxsize=16)
def _settings(folder: Path, content: bytes) -> Settings:
    config = _validated(folder, content)[1]
    embedding, engine = config["embedding"], config["engine"]
    embedding = embedding and EmbeddingSettings(**embedding)
    engine = EngineSettings(**engine) if engine and engine["urls"] else None
    sources = {source["name"]: Source(**source) for source in config["source"]}
    analysis = AnalysisSettings(**config["analysis"])
    lint, defaults = LintSettings(**config["lint"]), Defaults(**config["defaults"])
    policy, logs = config["policy"], config["log_searches"]
    return Settings(folder, sources, policy, analysis, embedding, engine, lint, defaults, logs)


@lru_cache(maxsize=16)
def _validated(folder: Path, content: bytes) -> tuple[str, dict[str, Any]]:
    """Return the cache's key for these bytes, and their tables with every default filled in."""
    key = f"{_VALIDATION_VERSION} {content.hex()}"
    with suppress(OSError, ValueError):
        stored_key, config = read_checksummed(folder / STATE_NAME / _VALIDATED)
        if stored_key == key:
            return key, config
    from .validation import validate_config

    try:
        return key, asdict(validate_config(parse_toml(content)))
    except InputError as error:
        raise ConfigError(f"{folder / CONFIG_NAME}: {error}. Correct the file.") from None


def remember_validation(folder: Path) -> None:
    """Store the validated settings, to spare lookups the import of pydantic. Needs the lock."""
    path = folder / STATE_NAME / _VALIDATED
    with suppress(OSError, ConfigError):
        content = with_checksum(_validated(folder, read_bytes(folder / CONFIG_NAME)))
        if not path.exists() or path.read_bytes() != content:
            replace_file(path, content, durable=False)
