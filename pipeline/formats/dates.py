"""A page's own date, from front matter, a byline or its file's name, as people type dates.

The forms are `2026-03-14`, `2026/3/14`, `2026年3月14日`, `20260314`, `March 14th, 2026`,
`14/03/2026` and a Unix time.
"""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from ...analyzers.patterns import lazy_regex

# What people call the date of the last change, and then the date of writing.
_CHANGED = (
    r"(?:last[ _-]?)?(?:updated?|modified|edited|mod)(?:[ _.-]?(?:at|on|date|time))?"
    r"|date[ _-]?(?:modified|updated)"
    r"|(?:最后|最後|最近|上次)?(?:更新|修改|编辑|編輯)(?:时间|時間|日期|于|於)?"
)
_WRITTEN = (
    r"date|(?:date[ _-]?)?(?:created?|creation|publish(?:ed)?|posted|pub)"
    r"(?:[ _-]?(?:at|on|date|time|datetime))?"
    r"|日期|(?:创建|創建|建立|新建|发布|發布|發佈|发表|發表)(?:时间|時間|日期|于|於)?"
)
_KEY = lazy_regex(f"(?P<changed>{_CHANGED})|{_WRITTEN}")
_BYLINE = lazy_regex(
    rf"^\W{{0,6}}?({_CHANGED}|{_WRITTEN})"
    r"(?: *+[:：]++|(?<=on|ed|.于|.於)) *+(.{6,60})",
    re.M | re.I,
)
_BYLINE_WITHIN_CHARS = 600

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*+\.?"
_HAS_YEAR = lazy_regex(r"20\d\d")
_DAYS = [
    lazy_regex(rf"\W*+(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*+\W++)?{pattern}")
    for pattern in (
        rf"{_YEAR} ?[-/._年] ?(?P<month>\d\d?) ?[-/._月] ?{_DAY}(?!\d)(?: ?[日号])?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?(?!\d)",
        rf"{_MONTH_NAME} {_DAY},? {_YEAR}",
        rf"{_DAY}[ -](?:of )?{_MONTH_NAME},?[ -]{_YEAR}",
        rf"(?P<day>\d\d?)(?P<either_order>[-/.])(?P<month>\d\d?)[-/.]{_YEAR}",
    )
]
_TIME = lazy_regex(
    r"(?:[t, ]++|(?<=日))(?:at )?(?P<half>上午|下午)? ?(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:\.\d++)?)? ?(?P<meridiem>[ap]m)? ?\(?(?P<utc>gmt|utc|z\b)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?![:\d]))?"
)
# Seconds or milliseconds since 1970, as Dendron and Logseq write them.
_EPOCH = lazy_regex(r"(1\d{9})(?:\d{3})?")
_ANY_YEAR = lazy_regex(r"(?:19|20)\d\d")
_WEEKDAY = lazy_regex(r"(?:\W*+(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*+|(?:星期|周|週).))?")
_WORD_START = lazy_regex(r"(?<![a-z0-9])[a-z0-9]")
_DATED_FOLDERS = lazy_regex(r"(?:^|/)(\d{4}/\d\d[/-]\d\d)(?:$|[ _-][^/]*+$)")


def page_date(properties: dict[str, list[str]], prose: str) -> str | None:
    """When the page last changed or, failing that, was written. None if it does not say clearly."""
    labelled = [(key, values[0]) for key, values in properties.items() if _is_date_key(key)]
    if _HAS_YEAR.search(prose, 0, _BYLINE_WITHIN_CHARS):
        opening = re.sub("  +", " ", prose[:_BYLINE_WITHIN_CHARS])
        bylines = _BYLINE.finditer(re.sub("[·•|]", "\n", opening))
        labelled += [(line[1].lower(), line[2]) for line in bylines if _HAS_YEAR.search(line[2])]
    dated = [(label, text) for label, text in labelled if any(map(str.isdigit, text))]
    return parse_date(min(dated, key=lambda found: _rank(found[0]))[1]) if dated else None


def changed_date(properties: dict[str, list[str]]) -> str | None:
    """When the page last changed, if its front matter says. The date of writing does not count."""
    dates = (
        values[0] for key, values in properties.items() if _is_date_key(key) and not _rank(key)
    )
    return next(filter(None, map(parse_date, dates)), None)


def date_in_path(stem: str) -> str | None:
    """The day in a file's name, as in `2024-03-05 Boiler`, `2024/03/05` or `2024-03-05/index`."""
    if not _ANY_YEAR.search(stem):
        return None
    if folders := _DATED_FOLDERS.search(stem):
        return parse_date(folders[1])
    name = stem.lower().removesuffix("/index").rpartition("/")[2]
    starts = _WORD_START.finditer(name) if _ANY_YEAR.search(name) else ()
    return next(
        filter(None, (parse_date(name[at.start() :].replace(":", "_")) for at in starts)), None
    )


def day_named(name: str) -> str | None:
    """The day that a name gives, if it has nothing else but perhaps the day of the week."""
    text = name.lower()
    found = next(filter(None, (pattern.match(text) for pattern in _DAYS)), None)
    if not found or not _WEEKDAY.fullmatch(text, found.end()):
        return None
    return parse_date(found[0]) if len(found[0]) == 8 or not found[0].isdigit() else None


@lru_cache(maxsize=256)
def _is_date_key(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def _rank(label: str) -> int:
    match = _KEY.fullmatch(label)
    return 0 if match and match["changed"] else 1 if label == "date" else 2


@lru_cache(maxsize=256)
def parse_date(text: str) -> str | None:
    """`2026-03-04`, or `2026-03-04T10:15:00Z` with a time. A time with no zone is local.

    None for what is no date, and for `03/04/2026`, which has two readings.
    """
    text = unicodedata.normalize("NFKC", text[:100]).lower()
    if epoch := _EPOCH.fullmatch(text):
        return f"{datetime.fromtimestamp(int(epoch[1]), UTC):%Y-%m-%dT%H:%M:%SZ}"
    found = next(filter(None, (pattern.match(text) for pattern in _DAYS)), None)
    if not found:
        return None
    day = int(found["day"])
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
    if found.groupdict().get("either_order"):
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month:
            return None
    try:
        midnight = datetime(int(found["year"]), month, day)
    except ValueError:
        return None
    if time := _TIME.match(text, found.end()):
        return f"{_in_utc(midnight, time):%Y-%m-%dT%H:%M:%SZ}"
    return midnight.date().isoformat()


def _in_utc(midnight: datetime, time: re.Match[str]) -> datetime:
    """Return the moment of a day at which a written time falls."""
    hour = int(time["hour"])
    if half := time["meridiem"] or time["half"]:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    clock = timedelta(hours=hour, minutes=int(time["minute"]), seconds=int(time["second"] or 0))
    local = midnight + clock
    if not (time["utc"] or time["sign"]):
        return local.astimezone(UTC)  # editors stamp a note with the clock on the wall
    zone = timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
    return local + zone if time["sign"] == "-" else local - zone
