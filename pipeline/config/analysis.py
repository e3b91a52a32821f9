"""The analysis settings that a generation stores, and how they differ from today's."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...analyzers.version import analyzer_fingerprint
from ...schemas.errors import ConfigError, InputError
from ...schemas.record import digest_of
from ...schemas.settings import AnalysisSettings, IndexAnalysis, Settings
from ..files.decoding import decode, without_surrogates
from .loading import read_bytes

# The analyzers are imported where they are used, since a sync with no change needs none.
if TYPE_CHECKING:
    from ...schemas.replies import Analysis

_DEFAULTS = IndexAnalysis("", AnalysisSettings.segmenter, AnalysisSettings.max_signals, "", {})
_CHANGES = {
    "analyzer": "the analyzer changed",
    "segmenter": "`segmenter` changed",
    "max_signals": "`max_signals` changed",
    "user_dict": "the user dictionary changed",
}


@lru_cache(maxsize=4)
def _parse(path: Path, content: bytes) -> tuple[str, dict[str, int | None]]:
    from ...analyzers.chinese import parse_user_dict

    try:
        words = parse_user_dict(decode(content))
    except InputError as error:
        raise ConfigError(f"{path}: {error}.") from None
    return digest_of(repr(sorted(words.items()))) if words else "", words


def _user_dict(settings: Settings) -> tuple[str, dict[str, int | None]]:
    if not settings.analysis.user_dict:
        return "", {}
    path = settings.resolve(settings.analysis.user_dict)
    return _parse(path, read_bytes(path))


def _identity(settings: Settings) -> dict[str, Any]:
    return {
        "analyzer": analyzer_fingerprint(),
        "segmenter": settings.analysis.segmenter,
        "max_signals": settings.analysis.max_signals,
        "user_dict": _user_dict(settings)[0],
    }


def configured_analysis(settings: Settings) -> IndexAnalysis:
    """Return what a new index would be made with. Raises ConfigError for a bad user dictionary."""
    from ...analyzers.chinese import settle_frequencies

    identity, words = _identity(settings), _user_dict(settings)[1]
    return IndexAnalysis(**identity, user_words=settle_frequencies(words.items()) if words else {})


def analysis_change(stored: IndexAnalysis, settings: Settings) -> str | None:
    """Say how the settings differ from those that an index was made with, if they do."""
    now = _identity(settings)
    return " and ".join(_CHANGES[key] for key in now if getattr(stored, key) != now[key]) or None


def analyze_text(text: str, settings: Settings | None) -> "Analysis":
    """Return a text's terms and signals, under the settings or else at the defaults."""
    from ...analyzers.analyzer import Analyzer, han_grams
    from ...analyzers.chinese import load_cut
    from ...analyzers.signals import ordered_signals
    from ...schemas.replies import Analysis

    analysis = configured_analysis(settings) if settings else _DEFAULTS
    analyzer = Analyzer(lambda: load_cut(analysis.segmenter, analysis.user_words))
    terms = analyzer.terms(without_surrogates(text))
    signals = ordered_signals([terms.signal_tokens])
    cap = analysis.max_signals or len(signals)
    return Analysis(terms.words.split(), han_grams(terms), signals[:cap], signals[cap:])
