"""Finding, reading and first writing mulu.toml."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..schemas.errors import ConfigError, InputError, UsageError
from ..schemas.record import content_hash
from ..schemas.settings import CONFIG_NAME, STATE_NAME, Settings
from .index.storage import read_sealed, replace_file, seal
from .sources.encoding import decode

# Raise this when validation gains a key or a rule, so that older results are not reused.
_VALIDATION_VERSION = 1
_VALIDATED = "settings-cache.json"


def find_folder(start: Path) -> Path:
    """The nearest folder with a mulu.toml, from `start` upward."""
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
    try:
        return path.read_bytes()
    except OSError as cause:
        way_out = (
            "Run `mulu init`" if path.name == CONFIG_NAME else f"Restore it or edit {CONFIG_NAME}"
        )
        raise error(f"{path} cannot be read ({cause.strerror}). {way_out}.") from None


def parse_toml(content: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode(content))
    except tomllib.TOMLDecodeError as error:
        hint = (
            "; write Windows paths in single quotes"
            if "\\" in str(error) or "hex" in str(error)
            else ""
        )
        raise InputError(f"it is not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise InputError("it nests too deeply") from None


def load_settings(folder: Path) -> Settings:
    """Read afresh every time; only the validation of unchanged bytes is skipped."""
    return Settings.from_validated(folder, _validated(folder, read_bytes(folder / CONFIG_NAME))[1])


@lru_cache(maxsize=16)
def _validated(folder: Path, content: bytes) -> tuple[str, dict[str, Any]]:
    key = f"{_VALIDATION_VERSION} {content_hash(content)}"
    with suppress(OSError, ValueError):
        stored_key, config = read_sealed(folder / STATE_NAME / _VALIDATED)
        if stored_key == key:
            return key, config
    from pydantic import ValidationError

    from ..schemas.config import MODELS, Config
    from ..schemas.validation import describe

    try:
        return key, Config.model_validate(parse_toml(content)).model_dump()
    except (InputError, ValidationError) as error:
        cause = describe(error, *MODELS) if isinstance(error, ValidationError) else error
        raise ConfigError(f"{folder / CONFIG_NAME}: {cause}. Correct the file.") from None


def remember_validation(folder: Path) -> None:
    """Spare later lookups the import of pydantic. Only a writer that holds the lock calls this."""
    path = folder / STATE_NAME / _VALIDATED
    with suppress(OSError, ConfigError):
        sealed = seal(_validated(folder, read_bytes(folder / CONFIG_NAME)))
        if not path.exists() or path.read_bytes() != sealed:
            replace_file(path, sealed, durable=False)


def write_config(folder: Path, paths_by_kind: dict[str, list[str]]) -> None:
    """Write a first mulu.toml. An existing one is never touched."""
    lines = ["# Paths are relative to this file. Run `mulu sync` after editing it."]
    for kind, paths in paths_by_kind.items():
        for number, path in enumerate(paths, 1):
            if not (folder / os.path.expanduser(path)).exists():
                raise UsageError(f"{path} does not exist in {folder}. Check the --{kind} path.")
            name = kind if number == 1 else f"{kind}-{number}"
            quoted = json.dumps(path, ensure_ascii=False)
            lines += ["", "[[source]]", f'name = "{name}"', f'kind = "{kind}"', f"path = {quoted}"]
    try:
        content = "\n".join([*lines, ""]).encode()
        with open(folder / CONFIG_NAME, "xb") as file:
            file.write(content)
    except UnicodeEncodeError:
        raise UsageError("A source's path is not valid UTF-8. Rename it.") from None
    except FileExistsError:
        raise UsageError(
            f"{folder / CONFIG_NAME} already exists. Edit it to add sources."
        ) from None
