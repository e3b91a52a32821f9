"""The tables of mulu.toml.

These are plain dataclasses, so that a lookup need not import pydantic. `config/validation.py`
has pydantic check a file against them. It takes each `Pattern`, and each field's `metadata`, as a
constraint.
"""

import os
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

from .quick_classes import dataclass

CONFIG_NAME = "mulu.toml"
APPROVALS_NAME = "mulu.lock"
# For a live source's listing, and for a call.
DEFAULT_TIMEOUT_S = 30.0
STATE_NAME = ".mulu"


class Pattern:
    """A constraint on a whole string, with the remedy that is shown in place of the expression."""

    def __init__(self, expression: str, remedy: str) -> None:
        self.expression, self.remedy = expression, remedy

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        from pydantic_core import core_schema as schema

        whole = schema.str_schema(pattern=rf"\A(?:{self.expression})\Z", regex_engine="python-re")
        check = schema.custom_error_schema(whole, "pattern", custom_error_message=self.remedy)
        return schema.chain_schema([handler(kind), check])


Text = Annotated[str, Pattern(r"[^\0]+", "must not be empty or hold a NUL character")]
Url = Annotated[Text, Pattern(r"https?://[^\s/]\S*", "write an http:// or https:// address")]
Origin = Annotated[
    str,
    Pattern(
        r"https?://(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?/?",
        "write only a scheme, a host and any port, such as https://agents.example.com",
    ),
]
# A backslash escapes in a glob, so a Windows path would silently match nothing.
Glob = Annotated[Text, Pattern(r"(?s:(?!.*\\(?:\w|\*[*.])).*)", "separate folders with `/`")]
SourceName = Annotated[str, Pattern("[a-z0-9_-]+", "use only a-z, 0-9, `_` and `-`")]
IndexPrefix = Annotated[
    str, Pattern("[a-z0-9][a-z0-9_-]{0,99}", "use up to 100 of a-z, 0-9 and, after the first, `_-`")
]
Variable = Annotated[
    str, Pattern("[A-Za-z_][A-Za-z0-9_]*", "write the name of a variable, not its value")
]
Ranker = Literal["blend", "bm25", "signals", "signals-scan", "vector", "hybrid"]
TokenizerName = Annotated[
    str,
    Pattern(
        r"estimate|o200k_base|cl100k_base|hf:[^\0]+",
        "use estimate, o200k_base, cl100k_base or hf:NAME_OR_FILE",
    ),
]
LintRule = Literal[
    "broken-link", "broken-anchor", "ambiguous-link", "duplicate", "front-matter", "orphan",
    "not-in-index", "unknown-tag", "oversized", "stale", "contested", "missing-source",
    "source-drift", "uncited-source", "translation-missing", "translation-behind",
]  # fmt: skip


def limited(default: Any, **constraints: Any) -> Any:
    """Declare a field with a default, and with pydantic's constraints."""
    return field(default=default, metadata=constraints)


class Table:
    """A table that takes no unknown key, and converts no value."""

    __pydantic_config__ = {"extra": "forbid", "strict": True}


@dataclass(frozen=True)
class Source(Table):
    """A `[[source]]` table. Exactly one of `path`, `url`, `command` and `servers` is set."""

    name: SourceName
    kind: Literal["wiki", "cards", "tools"]
    path: Text | None = None
    url: Url | None = None
    command: list[Text] | None = field(default=None, metadata={"min_length": 1})
    # The file in which an MCP client lists its servers.
    servers: Text | None = None
    # Whether a new or changed tool or card is held until the owner approves it. See `is_pinned`.
    pin: bool | None = None
    exclude: list[Glob] = field(default_factory=list)
    gitignore: bool = False
    # Whether a wiki also reads PDF, Office and other documents. With None, a sync says that it can.
    documents: bool | None = None
    # Globs of the files that rank below the rest. None stands for the default ones.
    demote: list[Glob] | None = None
    # The encoding of the files that are not Unicode. None has it guessed.
    encoding: Text | None = None
    tenant: Text | None = None
    # Whether a run is still `ok` when this source is out of reach.
    optional: bool = False
    # Whether its text may be sent to the `[embedding]` endpoint.
    embed: bool = True
    # Live sources only. Secrets are named by environment variable, never written down.
    token_env: Text | None = None
    headers_env: dict[Text, Text] = field(default_factory=dict)
    env: list[Text] = field(default_factory=list)
    # The origins, beside that of `url`, at which a card's agent may be called.
    endpoints: list[Origin] = field(default_factory=list)
    # None stands for the default of a server list's client, or else DEFAULT_TIMEOUT_S.
    timeout_s: float | None = limited(None, gt=0, le=3600)

    @property
    def is_pinned(self) -> bool:
        """Whether its tools or cards are pinned, as live ones are by default."""
        return self.path is None if self.pin is None else self.pin


@dataclass(frozen=True)
class AnalysisSettings(Table):
    """The `[analysis]` table."""

    segmenter: Literal["rjieba", "jieba"] = "rjieba"
    max_signals: int = limited(64, ge=0)  # 0 lifts the cap
    user_dict: Text | None = None
    glossary: Text | None = None


@dataclass(frozen=True)
class EmbeddingSettings(Table):
    """The `[embedding]` table."""

    url: Url
    model: Text
    api_key_env: Text | None = None
    dimensions: int | None = limited(None, ge=1)
    query_prefix: str = limited("", max_length=500)
    document_prefix: str = limited("", max_length=500)
    # The smallest limits in common use: 10 inputs a request, and 512 tokens an input.
    batch_size: int = limited(10, ge=1, le=2048)
    max_input_bytes: int = limited(1200, ge=100, le=100_000)
    timeout_s: float = limited(60, gt=0, le=3600)
    query_timeout_s: float = limited(10, gt=0, le=3600)
    retries: int = limited(3, ge=0, le=10)
    price_per_million_tokens: float | None = limited(None, ge=0, allow_inf_nan=False)
    min_similarity: float = limited(0.3, ge=0, lt=1)
    confident_similarity: float = limited(0.5, gt=0, le=1)


@dataclass(frozen=True)
class EngineSettings(Table):
    """The `[engine]` table. Every key but `kind` is for a cluster."""

    kind: Literal["tantivy", "opensearch"]
    urls: list[Url] = field(default_factory=list)
    # The prefix of its indexes.
    name: IndexPrefix = "mulu"
    shards: int = limited(1, ge=1, le=1024)
    replicas: int = limited(1, ge=0, le=100)
    username_env: Variable | None = None
    password_env: Variable | None = None
    token_env: Variable | None = None
    ca_file: Text | None = None
    client_cert: Text | None = None
    client_key: Text | None = None
    timeout_s: float = limited(30, gt=0, le=3600)


@dataclass(frozen=True)
class LintSettings(Table):
    """The `[lint]` table."""

    rules: dict[LintRule, Literal["error", "warning", "off"]] = field(default_factory=dict)
    ignore_paths: list[Glob] = field(default_factory=list)
    # Link targets as they are written, in which `*` stands for anything.
    ignore_targets: list[Text] = field(default_factory=list)
    # As the paths mark it, such as `zh-cn`. None has it worked out.
    original_language: Text | None = None


@dataclass(frozen=True)
class Defaults(Table):
    """The `[defaults]` table: what a lookup in the terminal, or a stdio server, takes unless told.

    Only the command line reads it, so no HTTP request and no sync can get its caller.
    """

    ranker: Ranker | None = None
    tokenizer: TokenizerName | None = None
    caller: Text | None = None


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
    embedding: EmbeddingSettings | None
    # The cluster that keeps the index, or None if the state folder does.
    engine: EngineSettings | None = None
    lint: LintSettings = field(default_factory=LintSettings)
    defaults: Defaults = field(default_factory=Defaults)
    log_searches: bool = False

    @property
    def state(self) -> Path:
        """The folder of the index, the ledger and the caches."""
        return self.folder / STATE_NAME

    @property
    def has_pins(self) -> bool:
        """Whether any source is pinned."""
        return any(source.is_pinned for source in self.sources.values())

    @property
    def has_excludes(self) -> bool:
        """Whether any source has an `exclude`."""
        return any(source.exclude for source in self.sources.values())

    def resolve(self, path: str) -> Path:
        """Return where a path written in mulu.toml leads."""
        return self.folder / os.path.expanduser(path)
