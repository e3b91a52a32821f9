"""The `[embedding]` table of mulu.toml."""

from pydantic import Field

from .validation import StrictModel


class EmbeddingConfig(StrictModel):
    url: str = Field(pattern=r"^https?://[^\s/]+\S*$")
    model: str = Field(min_length=1)
    api_key_env: str | None = None
