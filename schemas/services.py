"""Moved to `settings`."""

from .settings import EmbeddingSettings, EngineSettings

__all__ = ["EmbeddingSettings", "EngineSettings"]
