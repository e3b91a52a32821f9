"""mulu.toml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .embedding import EmbeddingConfig
from .validation import StrictModel

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


Name = Annotated[str, _shaped(r"[a-z0-9_-]+", "use only a-z, 0-9, `_` and `-`")]
Url = Annotated[str, _shaped(r"https?://[^\s/]\S*", "write an http:// or https:// address")]
# A backslash escapes in a glob, so a Windows path would silently exclude nothing.
Glob = Annotated[Text, _shaped(r"(?s)(?!.*\\(?:\w|\*[*.])).*", "separate folders with `/`")]


class AnalysisConfig(StrictModel):
    segmenter: Literal["rjieba", "jieba"] = "rjieba"
    max_signals: int = Field(default=64, ge=0)  # 0 lifts the cap
    user_dict: Text | None = None
    glossary: Text | None = None


class SourceConfig(StrictModel):
    name: Name
    kind: Literal["wiki", "cards", "tools"]
    path: Text | None = None
    url: Url | None = None
    command: list[Text] | None = Field(None, min_length=1)
    exclude: list[Glob] = []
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
    source: list[SourceConfig] = Field([], validate_default=True)
    embedding: EmbeddingConfig | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _is_array_of_tables(cls, value: Any) -> Any:
        if not value or isinstance(value, dict):
            raise ValueError("write at least one `[[source]]` table, with double brackets")
        return value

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
