"""Finding and reading mulu.toml."""

import os
import re
import unicodedata
import zlib
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...data import cache_folder
from ...schemas.errors import ConfigError, InputError
from ...schemas.settings import (
    CONFIG_NAME,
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
# Catalogs that have the same file of the cache replace each other, so the cache stays small.
_CACHE_FILES = 4096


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
    config = _validated(folder, content)
    embedding, engine = config["embedding"], config["engine"]
    embedding = embedding and EmbeddingSettings(**embedding)
    engine = EngineSettings(**engine) if engine and engine["urls"] else None
    sources = {source["name"]: Source(**source) for source in config["source"]}
    analysis = AnalysisSettings(**config["analysis"])
    lint, defaults = LintSettings(**config["lint"]), Defaults(**config["defaults"])
    policy, logs = config["policy"], config["log_searches"]
    return Settings(folder, sources, policy, analysis, embedding, engine, lint, defaults, logs)


def _validated(folder: Path, content: bytes) -> dict[str, Any]:
    """Return the tables of a mulu.toml, with every default filled in.

    The result is kept in the user's cache, since pydantic takes longer to import than a lookup.
    """
    key = f"{_VALIDATION_VERSION} {content.hex()}"
    number = zlib.crc32(os.fsencode(folder)) % _CACHE_FILES
    cached = Path(cache_folder(), "settings", f"{number}.json")
    with suppress(OSError, ValueError):
        if _is_private(cached.parent) and (stored := read_checksummed(cached))[0] == key:
            return dict(stored[1])
    from .validation import validate_config

    try:
        config = asdict(validate_config(parse_toml(content)))
    except InputError as error:
        raise ConfigError(f"{folder / CONFIG_NAME}: {error}. Correct the file.") from None
    with suppress(OSError):
        cached.parent.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(cached.parent):
            replace_file(cached, with_checksum([key, config]), durable=False)
    return config


def _is_private(folder: Path) -> bool:
    """Tell whether a folder is this user's alone. Settings name commands, and may hold secrets."""
    info = folder.stat()
    return info.st_uid == os.getuid() and not info.st_mode & 0o077
