"""Checking mulu.toml. This imports pydantic, so it is imported only when the file has changed."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from ...schemas.errors import InputError, UsageError
from ...schemas.settings import (
    AnalysisSettings,
    Defaults,
    EmbeddingSettings,
    EngineSettings,
    LintSettings,
    Source,
    Table,
    Text,
)
from ...schemas.validation import describe
from ..files.decoding import check_encoding
from ..files.globs import glob_matcher

_Table = TypeVar("_Table")
_ORIGINS = {
    "wiki": ["path"],
    "cards": ["path", "url"],
    "tools": ["path", "url", "command", "servers"],
}


@dataclass(frozen=True)
class Config(Table):
    """A whole mulu.toml, as it is written."""

    source: list[Source]
    policy: Text | None = None
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    embedding: EmbeddingSettings | None = None
    engine: EngineSettings | None = None
    lint: LintSettings = field(default_factory=LintSettings)
    defaults: Defaults = field(default_factory=Defaults)
    log_searches: bool = False


_TABLES = (AnalysisSettings, Source, EmbeddingSettings, EngineSettings, LintSettings, Defaults)


def validate_config(tables: dict[str, Any]) -> Config:
    """Return a parsed mulu.toml as a Config. Raises InputError, naming the key at fault."""
    if not tables.get("source") or isinstance(tables["source"], dict):
        raise InputError("write at least one `[[source]]` table, with double brackets")
    config = _typed(Config, tables)
    names = set()
    for number, source in enumerate(config.source, 1):
        _check_source(f"source[{number}]", source)
        if source.name in names:
            raise InputError(f"two sources are named `{source.name}`")
        if source.tenant and not config.policy:
            raise InputError(f"source `{source.name}` has a tenant, which needs a `policy`")
        names.add(source.name)
    if config.defaults.caller and not config.policy:
        raise InputError("`defaults.caller` needs a `policy`; name one, or remove the caller")
    if config.embedding:
        _check_embedding(config.embedding)
    if config.engine:
        _check_engine(config.engine)
    _check_globs("lint.ignore_paths", config.lint.ignore_paths)
    return config


def validate_embedding(table: Any) -> EmbeddingSettings:
    """Return an `[embedding]` table as settings. Raises InputError, naming the key at fault."""
    embedding = _typed(EmbeddingSettings, table)
    _check_embedding(embedding)
    return embedding


def _typed(kind: type[_Table], table: Any) -> _Table:
    # In strict mode pydantic builds dataclasses only from JSON. No key takes one of TOML's dates,
    # so they are passed as a value that every key refuses.
    try:
        return TypeAdapter(kind).validate_json(json.dumps(table, default=lambda _: [[]]))
    except ValidationError as error:
        tables = (Config, *_TABLES)
        raise InputError(describe(error, *(tables if kind is Config else [kind]))) from None


def _check_source(place: str, source: Source) -> None:
    given = [key for key in _ORIGINS["tools"] if getattr(source, key) is not None]
    if len(given) != 1 or given[0] not in _ORIGINS[source.kind]:
        choices = ", ".join(f"`{key}`" for key in _ORIGINS[source.kind])
        raise InputError(f"`{place}`: a {source.kind} source needs exactly one of {choices}")
    if source.pin and source.kind == "wiki":
        raise InputError(f"`{place}.pin`: only tools and cards can be pinned")
    if source.endpoints and not (source.kind == "cards" and source.url):
        raise InputError(f"`{place}.endpoints`: only a cards source with a `url` is called there")
    if source.documents and source.kind != "wiki":
        raise InputError(f"`{place}.documents`: only a wiki reads documents; remove it")
    _check_globs(f"{place}.exclude", source.exclude)
    _check_globs(f"{place}.demote", source.demote or [])
    if source.encoding:
        try:
            check_encoding(source.encoding)
        except ValueError as error:
            raise InputError(f"`{place}.encoding`: {error}") from None


def _check_globs(key: str, globs: list[str]) -> None:
    try:
        glob_matcher(*globs)
    except UsageError as error:
        raise InputError(f"`{key}`: {str(error).rstrip('.')}") from None


def _check_embedding(embedding: EmbeddingSettings) -> None:
    if embedding.min_similarity >= embedding.confident_similarity:
        raise InputError(
            f"`embedding.confident_similarity` ({embedding.confident_similarity}) must be above "
            "`min_similarity`"
        )


def _check_engine(engine: EngineSettings) -> None:
    if engine.kind == "tantivy":
        if engine != EngineSettings("tantivy"):
            raise InputError("`engine`: the kind `tantivy` takes no other key; remove them")
        return
    if not engine.urls or not all(map(_is_plain_url, engine.urls)):
        raise InputError(
            "`engine.urls`: list one or more http:// or https:// addresses, with no password"
        )
    has_user = bool(engine.username_env)
    if has_user != bool(engine.password_env) or (has_user and engine.token_env):
        raise InputError("`engine`: set both `username_env` and `password_env`, or `token_env`")
    if engine.client_key and not engine.client_cert:
        raise InputError("`engine.client_key` needs a `client_cert`")


def _is_plain_url(url: str) -> bool:
    """Tell whether an address has a host, a usable port, and nothing that could be a secret."""
    try:
        parts = urlsplit(url)
        is_whole = bool(parts.hostname and parts.port != 0)
    except ValueError:
        return False
    return is_whole and url.isascii() and url.isprintable() and not {*"@?#"} & {*url}
