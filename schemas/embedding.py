"""The `[embedding]` table of mulu.toml, and an endpoint's reply."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from .validation import StrictModel

_Component = Annotated[float, Field(strict=True, gt=-1e15, lt=1e15)]


class EmbeddingConfig(StrictModel):
    url: str = Field(pattern=r"^https?://[^\s/]+\S*$")
    model: str = Field(min_length=1)
    api_key_env: str | None = Field(None, min_length=1)
    dimensions: int | None = Field(None, ge=1)
    query_prefix: str = Field("", max_length=500)
    document_prefix: str = Field("", max_length=500)
    # The smallest limits in common use: 10 inputs a request, and 512 tokens an input.
    batch_size: int = Field(10, ge=1, le=2048)
    max_input_bytes: int = Field(1200, ge=100, le=100_000)
    timeout_s: float = Field(60, gt=0, le=3600)
    query_timeout_s: float = Field(10, gt=0, le=3600)
    retries: int = Field(3, ge=0, le=10)
    price_per_million_tokens: float | None = Field(None, ge=0, allow_inf_nan=False)
    min_similarity: float = Field(0.3, ge=0, lt=1)
    confident_similarity: float = Field(0.5, gt=0, le=1)

    @model_validator(mode="after")
    def _floor_is_below_confidence(self) -> Self:
        if self.min_similarity >= self.confident_similarity:
            raise ValueError(
                f"`confident_similarity` ({self.confident_similarity}) must be above "
                "`min_similarity`"
            )
        return self


class Embedding(BaseModel):
    index: int | None = None
    embedding: list[_Component] = Field(min_length=1)


class EmbeddingReply(BaseModel):
    data: list[Embedding]


class Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0)
    total_tokens: int | None = Field(None, ge=0)


class Bill(BaseModel):
    """Read apart from the vectors, since a reply that is refused was still paid for."""

    usage: Usage
