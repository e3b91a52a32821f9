"""Reading the search log: which hits were read, what was not found, and queries to evaluate on."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ...analyzers.language import detect_language, is_chinese
from ...schemas.request import Moment
from ...schemas.searches import Gap, LabelledQuery, LoggedSearch, SearchLog
from ...schemas.settings import Settings
from ..files.checksums import verified_lines
from ..files.dates import parse_moment
from .log import log_files

_GAP_OUTCOMES = ("no_match", "weak", "denied")
# A read belongs to the caller's latest search that had the record as a hit, within this time.
_READ_WITHIN = timedelta(minutes=30)


def read_log(settings: Settings, since: Moment) -> SearchLog:
    """Return the searches that were made at `since` or later."""
    start = None if since is None else parse_moment(since)
    entries, damaged = verified_lines(line for file in log_files(settings) for line in _lines(file))
    searches = [s for s in _searches(entries) if not start or datetime.fromisoformat(s.at) >= start]
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for (lang, outcome), count in sorted(Counter((s.lang, s.outcome) for s in searches).items()):
        counts[lang][outcome] = count
    warnings = [f"The search log has damaged lines ({damaged}), which were skipped."]
    gaps = _gaps(searches)
    return SearchLog(settings.log_searches, searches, dict(counts), gaps, warnings[:damaged])


def labelled_queries(
    searches: list[LoggedSearch], has_policy: bool, exists: Callable[[str, LabelledQuery], bool]
) -> list[LabelledQuery]:
    """List each query after which a hit was read, once for each caller and purpose.

    `exists` tells whether the query's caller can still find an id: `mulu eval` refuses any other.
    """
    queries: dict[tuple[str | None, ...], LabelledQuery] = {}
    for search in searches:
        asker = (search.caller, search.purpose) if has_policy else (None, None)
        query = LabelledQuery(search.query, [], *asker)
        query = queries.setdefault((_folded(search.query), *asker), query)
        query.expected += [i for i in search.read if i not in query.expected and exists(i, query)]
    return [query for query in queries.values() if query.expected and query.query.strip()]


def _lines(file: Path) -> list[bytes]:
    try:
        return file.read_bytes().splitlines(keepends=True)
    except FileNotFoundError:
        return []


def _searches(entries: list[dict[str, Any]]) -> list[LoggedSearch]:
    """Return the searches among the log's entries, each with its reads."""
    searches = []
    latest: dict[tuple[str | None, str], LoggedSearch] = {}  # by caller and hit
    for entry in entries:
        if "query" in entry:
            lang = detect_language(entry["query"])
            search = LoggedSearch(**entry, read=[], lang="zh" if is_chinese(lang) else lang)
            searches.append(search)
            latest |= {(search.caller, id): search for id in search.hits}
        elif found := latest.pop((entry["caller"], entry["read"]), None):
            waited = datetime.fromisoformat(entry["at"]) - datetime.fromisoformat(found.at)
            if waited <= _READ_WITHIN:
                found.read.append(entry["read"])
    return searches


def _gaps(searches: list[LoggedSearch]) -> list[Gap]:
    """List the queries that still fail. One that its caller has since had answered is left out."""
    failures: dict[tuple[str, str | None], list[LoggedSearch]] = defaultdict(list)
    for search in searches:
        key = (_folded(search.query), search.caller)
        if search.outcome in _GAP_OUTCOMES:
            failures[key].append(search)
        else:
            failures.pop(key, None)
    alike: dict[tuple[str, str], list[LoggedSearch]] = defaultdict(list)
    for (query, _), failed in failures.items():
        outcome = failed[-1].outcome
        alike[query, outcome] += [search for search in failed if search.outcome == outcome]
    return sorted(map(_gap, alike.values()), key=lambda gap: (gap.count, gap.last), reverse=True)


def _gap(alike: list[LoggedSearch]) -> Gap:
    last = max(alike, key=lambda search: search.at)
    callers = sorted({search.caller for search in alike if search.caller})
    filtered = all(search.filtered for search in alike)
    return Gap(last.query, last.lang, last.outcome, len(alike), callers, last.at, filtered)


def _folded(query: str) -> str:
    return " ".join(query.casefold().split())
