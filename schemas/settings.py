"""The tables of mulu.toml, but for those in `services`.

These are plain dataclasses, so that a lookup need not import pydantic. `config/validation.py`
has pydantic check a file against them, and it takes each field's `metadata` as constraints.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .services import EmbeddingSettings, EngineSettings

CONFIG_NAME = "mulu.toml"
STATE_NAME = ".mulu"


def limited(default: Any, **constraints: Any) -> Any:
    """Declare a field with a default, and with pydantic's constraints."""
    return field(default=default, metadata=constraints)


class Table:
    """A table that takes no unknown key, and converts no value."""

    __pydantic_config__ = {"extra": "forbid", "strict": True}


@dataclass(frozen=True)
class Source(Table):
    """A `[[source]]` table. Exactly one of `path`, `url`, `command` and `servers` is set."""

    name: str
    kind: Literal["wiki", "cards", "tools"]
    path: str | None = None
    url: str | None = None
    command: list[str] | None = field(default=None, metadata={"min_length": 1})
    # The file in which an MCP client lists its servers.
    servers: str | None = None
    # Whether a new or changed tool is held until the owner approves it.
    pin: bool = False
    exclude: list[str] = field(default_factory=list)
    gitignore: bool = False
    # Globs of the files that rank below the rest. None stands for the default ones.
    demote: list[str] | None = None
    # The encoding of the files that are not Unicode. None has it guessed.
    encoding: str | None = None
    tenant: str | None = None
    # Live sources only. Secrets are named by environment variable, never written down.
    token_env: str | None = None
    headers_env: dict[str, str] = field(default_factory=dict)
    env: list[str] = field(default_factory=list)
    timeout_s: float = limited(30, gt=0, le=3600)


@dataclass(frozen=True)
class AnalysisSettings(Table):
    """The `[analysis]` table."""

    segmenter: Literal["rjieba", "jieba"] = "rjieba"
    max_signals: int = limited(64, ge=0)  # 0 lifts the cap
    user_dict: str | None = None
    glossary: str | None = None


@dataclass(frozen=True)
class IndexAnalysis:
    """What an index's terms were made with. Its manifest stores these under the same names."""

    analyzer: str
    segmenter: str
    max_signals: int
    # The digest of the user dictionary, and its words with their frequencies.
    user_dict: str
    user_words: dict[str, int]
    # Whether the records were copied from an earlier format, and not yet read from their files.
    migrated: bool = False


@dataclass(frozen=True)
class Settings:
    """A validated mulu.toml, with the folder that its paths start from."""

    folder: Path
    sources: dict[str, Source]
    policy: str | None
    analysis: AnalysisSettings
    embedding: "EmbeddingSettings | None"
    # The cluster that keeps the index, or None if the state folder does.
    engine: "EngineSettings | None" = None

    @property
    def state(self) -> Path:
        """The folder of the index, the ledger and the caches."""
        return self.folder / STATE_NAME

    def resolve(self, path: str) -> Path:
        """Return where a path written in mulu.toml leads."""
        return self.folder / os.path.expanduser(path)
