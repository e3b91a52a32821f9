"""A search's filters as engine nodes, and warnings about values that no record has."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from ....analyzers.analyzer import has_terms
from ....analyzers.folding import fold_keeping_case
from ....analyzers.patterns import lazy_regex
from ....analyzers.signals import property_key, structured_signal
from ....schemas import fields
from ....schemas.errors import UsageError
from ....schemas.hits import RequestWarning
from ....schemas.query import Node, OneOf, PathGlob, Prefix, Range, Term, all_of, any_of, none_of
from ....schemas.record import KINDS, LANGUAGES, SIGNAL_PREFIXES
from ....schemas.request import Conditions, Filters, Moment, Values
from ...files.decoding import without_surrogates
from ...files.globs import glob_matcher
from .statistics import Statistics

_LANGUAGES = {"zh": ("zh-Hans", "zh-Hant")} | {lang.lower(): (lang,) for lang in LANGUAGES}
_LANGUAGES |= {"zh-cn": ("zh-Hans",), "zh-tw": ("zh-Hant",), "zh-hk": ("zh-Hant",)}
_SUGGESTED = 3
_CONDITION = lazy_regex(r"([^=＝]*[^=＝\s])\s*[=＝]\s*(\S.*)", re.DOTALL)
_FAR_FUTURE = 2**40


def _listed(values: Values) -> list[str]:
    return list(map(without_surrogates, [values] if isinstance(values, str) else values or ()))


def _checked(name: str, values: list[str], known: Sequence[str]) -> tuple[str, ...]:
    for value in values:
        if value not in known:
            raise UsageError(f"`{value}` is not a {name}. Use one of: {', '.join(known)}.")
    return tuple(values)


def filter_node(filters: Filters, sources: Sequence[str] | None) -> Node:
    """Build the node for every filter but `without`. Raises UsageError for an impossible value.

    `sources` is None under a policy, where an unknown source must look like a hidden one.
    """
    nodes: list[Node] = []
    if kinds := _listed(filters.get("kind")):
        nodes.append(OneOf(fields.KIND, _checked("kind", kinds, KINDS)))
    if names := _listed(filters.get("source")):
        nodes.append(OneOf(fields.SOURCE, _checked("source", names, sources or names)))
    if langs := [lang.lower().replace("_", "-") for lang in _listed(filters.get("lang"))]:
        _checked("language", langs, list(_LANGUAGES))
        nodes.append(OneOf(fields.LANG, tuple(code for lang in langs for code in _LANGUAGES[lang])))
    if globs := _listed(filters.get("path")):
        glob_matcher(*[glob for glob in globs if not glob.startswith("!")])
        nodes.append(PathGlob(tuple(globs)))
    nodes += _signal_terms(filters)
    nodes += map(any_of, _property_terms(filters.get("where")).values())
    if any(span := (filters.get("since"), filters.get("until"))):
        nodes.append(_updated_node(*span))
    return all_of(nodes)


def unwanted_words(filters: Filters) -> list[str]:
    """Return the values of `without` that hold a word. `without.py` makes their nodes."""
    return [text for text in _listed(filters.get("without")) if has_terms(fold_keeping_case(text))]


def _property_terms(where: Conditions) -> dict[str, list[Term]]:
    """Group the terms of `KEY=VALUE` conditions by key. A record needs one term of each key."""
    if isinstance(where, Mapping):
        lists = {key: v if isinstance(v, list | tuple) else [v] for key, v in where.items()}
        where = [f"{key}={value}" for key, values in lists.items() for value in values]
    terms: dict[str, list[Term]] = {}
    for condition in _listed(where):
        if not (parts := _CONDITION.fullmatch(condition)):
            raise UsageError(
                f"`{condition}` is not a condition. Write KEY=VALUE, as in status=done."
            )
        term = Term(fields.PROPERTY, property_key(parts[1], parts[2]))
        terms.setdefault(parts[1].strip().lower(), []).append(term)
    return terms


def _updated_node(since: Moment, until: Moment) -> Node:
    """Match the records that were updated in a span, both ends included."""
    from ...files.dates import parse_moment

    start = parse_moment(since) if since else None
    end = parse_moment(until, end_of_day=True) if until else None
    if start and end and start > end:
        raise UsageError(f"Since `{since}` is later than until `{until}`. Swap them.")
    low = max(int(start.timestamp()), 1) if start else 1  # 0 is a record with no date
    high = int(end.timestamp()) if end else _FAR_FUTURE
    # A date with no time is stored as midnight in UTC, yet means that day in every time zone.
    spans = [Range(fields.UPDATED, low, high)] if low <= high else []
    within = any_of(spans + (_whole_day(start, 0) if start else []))
    return all_of([within, none_of(_whole_day(end, 1) if end else [])])


def _whole_day(moment: datetime, days_later: int) -> list[Range]:
    """Match the records whose date is a day with no time, counted from a moment's local day."""
    midnight = datetime(moment.year, moment.month, moment.day, tzinfo=UTC).timestamp()
    seconds = int(midnight + timedelta(days_later).total_seconds())
    return [Range(fields.UPDATED, seconds, seconds)] if seconds > 0 else []


def _signal_terms(filters: Filters) -> list[Term]:
    tags = map(_tag_term, _listed(filters.get("tag")))
    return [*tags, *map(_signal_term, _listed(filters.get("signal")))]


def _tag_term(tag: str) -> Term:
    return _signal_term(f"tag:{tag.removeprefix('#').rstrip('/')}")


def _signal_term(signal: str) -> Term:
    prefix, colon, value = signal.partition(":")
    if colon:
        _checked("kind of signal", [prefix.lower()], SIGNAL_PREFIXES)
        value = value.removesuffix("Hint") if prefix == "hint" else value
        return Term(fields.STRUCTURED, structured_signal(prefix.lower(), value))
    if "/" in signal:
        raise UsageError(f"`{signal}` is no signal by itself. Write `in:` or `out:` before it.")
    return Term(fields.SIGNALS, structured_signal("", signal)[1:])


def filter_warnings(filters: Filters, statistics: Statistics, has_hits: bool) -> list[str]:
    """Name each filter value that none of the caller's records has, and the nearest ones."""
    # Each value: what it is called, its text, what it matches, and where its like are listed.
    values: list[tuple[str, str, Node, Prefix]] = []
    if len(names := _listed(filters.get("source"))) > has_hits:
        values += [("source", n, Term(fields.SOURCE, n), Prefix(fields.SOURCE, "")) for n in names]
    if len(globs := _listed(filters.get("path"))) > has_hits:
        values += [("path", g, PathGlob((g,)), Prefix(fields.FOLDER, "")) for g in globs]
    typed = {} if has_hits else {_tag_term(tag): tag for tag in _listed(filters.get("tag"))}
    for term in () if has_hits else _signal_terms(filters):
        kind, colon, value = term.text.partition(":")
        if colon:
            values.append((kind, typed.get(term, value), term, Prefix(term.field, kind + colon)))
        else:
            values.append(("signal", kind, term, Prefix(term.field, kind[:2])))
    for key, terms in () if has_hits else _property_terms(filters.get("where")).items():
        listed = Prefix(fields.PROPERTY, f"{key}:")
        values += [(key, term.text.removeprefix(listed.start), term, listed) for term in terms]
    counts = statistics.count(node for _, _, node, _ in values)
    missing = [value for value, count in zip(values, counts, strict=True) if not count]
    listings = statistics.terms(prefix for *_, prefix in missing)
    return [
        RequestWarning(
            f"No record has the {kind} `{text}`.{_nearest(text, kind, listing, statistics)}"
        )
        for (kind, text, _, _), listing in zip(missing, listings, strict=True)
    ]


def _nearest(text: str, kind: str, listing: dict[str, int], statistics: Statistics) -> str:
    from rapidfuzz import fuzz, process

    from .tag_names import tags_as_written

    known = [term.removeprefix(f"{kind}:") for term in listing]
    wanted = text.strip("*./") if kind == "path" else text
    if kind == "tag":
        wanted = _tag_term(text).text.removeprefix("tag:")
    close = process.extract(
        wanted, known, scorer=fuzz.WRatio, processor=str.lower, limit=_SUGGESTED
    )
    names = [value for value, _, _ in close]
    if kind == "tag":
        names = list(tags_as_written(statistics, names).values())
    nearest = ", ".join(f"`{name}`" for name in names)
    return f" The nearest are: {nearest}." if nearest else ""
