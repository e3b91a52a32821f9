"""The optional tables of mulu.toml that name a service. Most commands never load them."""

from dataclasses import dataclass, field
from typing import Literal

from .settings import Table, limited


@dataclass(frozen=True)
class EmbeddingSettings(Table):
    """The `[embedding]` table."""

    url: str
    model: str = field(metadata={"min_length": 1})
    api_key_env: str | None = field(default=None, metadata={"min_length": 1})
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
    urls: list[str] = field(default_factory=list)
    # The prefix of its indexes.
    name: str = "mulu"
    shards: int = limited(1, ge=1, le=1024)
    replicas: int = limited(1, ge=0, le=100)
    username_env: str | None = None
    password_env: str | None = None
    token_env: str | None = None
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    timeout_s: float = limited(30, gt=0, le=3600)
