"""mulu.toml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .embedding import EmbeddingConfig
from .validation import StrictModel

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]


class AnalysisConfig(StrictModel):
    segmenter: Literal["rjieba", "jieba"] = "rjieba"
    max_signals: int = Field(default=64, ge=0)  # 0 lifts the cap
    user_dict: Text | None = None
    glossary: Text | None = None


class SourceConfig(StrictModel):
    name: str = Field(pattern=r"^[a-z0-9_-]+$")
    kind: Literal["wiki", "cards", "tools"]
    path: Text | None = None
    url: str | None = Field(None, pattern=r"^https?://[^\s/]+\S*$")
    command: list[Text] | None = Field(None, min_length=1)
    exclude: list[Text] = []
    tenant: Text | None = None
    token_env: Text | None = None
    headers_env: dict[Text, Text] = {}
    env: list[Text] = []
    timeout_s: float = Field(30, gt=0, le=3600)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        allowed = {"wiki": ["path"], "cards": ["path", "url"], "tools": ["path", "url", "command"]}
        given = [key for key in allowed["tools"] if getattr(self, key) is not None]
        if len(given) != 1 or given[0] not in allowed[self.kind]:
            choices = ", ".join(f"`{key}`" for key in allowed[self.kind])
            raise ValueError(f"a {self.kind} source needs exactly one of {choices}")
        return self


class Config(StrictModel):
    policy: Text | None = None
    analysis: AnalysisConfig = AnalysisConfig()
    source: list[SourceConfig] = Field(min_length=1)
    embedding: EmbeddingConfig | None = None

    @model_validator(mode="after")
    def _sources_agree(self) -> Self:
        names = [source.name for source in self.source]
        for source in self.source:
            if names.count(source.name) > 1:
                raise ValueError(f"two sources are named `{source.name}`")
            if source.tenant and not self.policy:
                raise ValueError(f"source `{source.name}` has a tenant, which needs a `policy`")
        return self


MODELS = (Config, AnalysisConfig, SourceConfig, EmbeddingConfig)
