"""The other ways to write a query's dates, numbers, versions and codes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from ....analyzers.patterns import lazy_regex


class Writings(NamedTuple):
    """A stretch of the query, and other texts that say the same."""

    span: tuple[int, int]
    texts: list[str]
    # Whether its words mean little apart, as those of a date do.
    is_one_word: bool = False
    # Any indexed term that starts so says the same too.
    term_start: str = ""


_DIGITS = "零一二三四五六七八九"
_DIGIT_VALUES = {digit: value for value, digit in enumerate(_DIGITS)} | {"〇": 0, "两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = "[〇零一二两三四五六七八九十百千]{1,8}+"
_NUMBER = rf"(?:[0-9]{{1,4}}+|{_NUMERAL})"
_ALONE = r"(?<![a-z0-9])(?<![0-9][.,:/-])"
_END = r"(?![a-z0-9]|[.,:/-][0-9])"

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[12][0-9]{3})"
# Each with a quick test for it. The longer forms come first.
_DATES = [
    (re.compile(test), lazy_regex(_ALONE + pattern))
    for test, pattern in (
        (
            "月",
            rf"(?:(?P<year>{_NUMBER}) ?年 ?)?(?P<month>{_NUMBER}) ?月"
            rf"(?: ?(?P<day>{_NUMBER}) ?(?:[日号]|$))?",
        ),
        (r"\d{4}[-/._]\d", rf"{_YEAR}([-/._])(?P<month>\d\d?)\2(?P<day>\d\d?){_END}"),
        (r"\d{4}[-/]\d", rf"{_YEAR}[-/](?P<month>\d\d){_END}"),
        (r"\d{8}", rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_END}"),
        (r"\d[-/.]\d{4}", rf"(?P<day>\d\d?)(?P<either>[-/.])(?P<month>\d\d?)[-/.]{_YEAR}{_END}"),
    )
]
_ENGLISH_DATES = [
    lazy_regex(_ALONE + pattern + _END)
    for pattern in (
        rf"{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
    )
]
_MONTH_STARTS = frozenset(name[:3] for name in _MONTHS)

_UNITS = "个月|小时|分钟|[章节条款课讲期卷册页级层楼号岁天周年季集次届版步轮类种个人倍]"
_COUNTED = lazy_regex(rf"(?P<ordinal>第 ?)?{_ALONE}(?P<number>{_NUMBER}) ?(?P<unit>{_UNITS})?")
_SCALES = {"万": 10**4, "亿": 10**8, "k": 1000, " thousand": 1000}
_SCALES |= {" million": 10**6, " billion": 10**9}
# The segmenter makes one word of `万元`, so `3万` is not in `3万元`.
_AFTER_A_SCALE = ("元", "美元", "港元", "日元", *"块人名个次件条台字吨多")
_AMOUNT = lazy_regex(
    rf"{_ALONE}(?:(?P<number>[0-9]{{1,4}}(?:\.[0-9]{{1,3}})?|{_NUMERAL}) ??"
    rf"(?P<scale>{'|'.join(_SCALES)})|(?P<plain>[0-9][0-9,]{{1,12}}000)){_END}"
)
_NUMBER_WORDS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    "twelve",
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_LABELS = {
    *("chapter", "part", "section", "step", "lesson", "phase", "stage", "level", "volume", "unit"),
    *("book", "week", "day", "season", "episode", "grade", "act"),
}
_LABELLED = lazy_regex(rf"\b({'|'.join(sorted(_LABELS))}) ([0-9]{{1,2}}|[a-z]++){_END}")
_VERSION = lazy_regex(rf"{_ALONE}(v?)([0-9]{{1,4}}(?:\.[0-9]{{1,4}}){{1,2}})(?:\.x)?{_END}")
_CODE = lazy_regex(rf"{_ALONE}([a-z]{{0,12}})([0-9]{{2,9}})([a-z]{{0,3}}){_END}")
_WORDS = re.compile("[a-z]+")


def number_writings(text: str) -> Iterator[Writings]:
    """Find them in a folded query in lower case. Of two that overlap, the first is meant."""
    words = set(_WORDS.findall(text))
    patterns = [pattern for test, pattern in _DATES if test.search(text)]
    patterns += _ENGLISH_DATES if any(word[:3] in _MONTH_STARTS for word in words) else []
    for found in (found for pattern in patterns for found in pattern.finditer(text)):
        yield from _of_date(found)
    if "000" in text or any(scale in text for scale in _SCALES):
        yield from map(_of_amount, _AMOUNT.finditer(text))
    for found in () if text.isascii() else _COUNTED.finditer(text):
        yield from _of_count(found)
    for found in () if words.isdisjoint(_LABELS) else _LABELLED.finditer(text):
        yield from _of_labelled(found)
    for found in _VERSION.finditer(text) if "." in text else ():
        yield Writings(found.span(), [("" if found[1] else "v") + found[2].replace(".", " ")])
    for found in _CODE.finditer(text):
        if found[1] or found[3] not in ("", "st", "nd", "rd", "th", "s"):
            yield _of_code(found)


def _value(number: str) -> int:
    """Read `12`, `十二`, `一百零五` or `二〇二四`."""
    if number.isdecimal():
        return int(number)
    if _POWERS.keys().isdisjoint(number):
        return int("".join(str(_DIGIT_VALUES[digit]) for digit in number))
    total = digit = 0
    for char in number:
        total += (digit or 1) * _POWERS.get(char, 0)
        digit = _DIGIT_VALUES.get(char, 0)
    return total + digit


def _numeral(value: int) -> str:
    """Write a number under 10,000 in Chinese."""
    places = zip(map(int, f"{value:04}"), ("千", "百", "十", ""), strict=True)
    written = "".join(_DIGITS[digit] + power if digit else "零" for digit, power in places)
    written = written.strip("零").replace("零零", "零") or "零"
    return written[1:] if written.startswith("一十") else written


def _of_date(found: re.Match[str]) -> Iterator[Writings]:
    """Write a day, a month of a year or a day of any year. `03/04/2026` has two readings."""
    parts = found.groupdict()
    year, day = (_value(parts.get(name) or "0") for name in ("year", "day"))
    named = [n for n, name in enumerate(_MONTHS, 1) if name[:3] == found["month"][:3]]
    month = named[0] if named else _value(found["month"])
    readings = {(month, day), (day, month)} if parts.get("either") else {(month, day)}
    texts = []
    for reading in sorted(readings) if year or day else ():
        with suppress(ValueError):
            date(year or 2000, reading[0], reading[1] or 1)
            texts += _dates(year, *reading)
    if texts:
        is_one_day = year and day and len(readings) == 1
        # That finds a day with a time on it, as in `2024-03-05T10:00` or `202403051230`.
        yield Writings(found.span(), texts, True, f"{year}{month:02}{day:02}" if is_one_day else "")


def _dates(year: int, month: int, day: int) -> list[str]:
    name = _MONTHS[month - 1]
    names = [name, name[:3], *["sept"] * (month == 9)]
    han_year = "".join(_DIGITS[int(digit)] for digit in str(year))
    han_years = [han_year, han_year.replace("零", "〇")]
    if not day:
        texts = [f"{year} {month:02}", f"{year} 年 {month} 月", f"{year} 年 {month:02} 月"]
        texts += [f"{han}年{_numeral(month)}月" for han in han_years]
        return texts + [f"{name} {year}" for name in names]
    ending = "th" if day // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    days = [str(day), f"{day:02}", f"{day}{ending}"]
    english = [t for n in names for d in days for t in (f"{n} {d}", f"{d} {n}", f"{d} of {n}")]
    numbers = [(str(month), str(day)), (f"{month:02}", f"{day:02}")]
    han = f"{_numeral(month)}月{_numeral(day)}"
    if not year:
        chinese = [f"{m} 月 {d}" for m, d in numbers]
        return [*english, *chinese, f"{han}日", f"{han}号", f"{month:02} {day:02}"]
    texts = [f"{text} {year}" for text in english] + [f"{y}年{han}日" for y in han_years]
    for m, d in numbers:
        texts += [f"{year} {m} {d}", f"{year} 年 {m} 月 {d}"]
        # In these orders a day up to the 12th could be another, so it is not taken for this one.
        texts += [f"{d} {m} {year}", f"{m} {d} {year}"] if day > 12 or day == month else []
    return texts


def _of_count(found: re.Match[str]) -> Iterator[Writings]:
    """Write `第3章` and `三个月` with the other kind of numeral. `一个` is seldom a number."""
    value, unit, ordinal = _value(found["number"]), found["unit"] or "", bool(found["ordinal"])
    if 0 < value < 1000 and (ordinal or (unit and value > 1)):
        numbers = [str(value), _numeral(value), *["两"] * (value == 2 and not ordinal)]
        texts = [f"{'第' * ordinal}{number}{unit}" for number in numbers]
        yield Writings(found.span(), texts, is_one_word=ordinal and bool(unit))


def _of_amount(found: re.Match[str]) -> Writings:
    """Write `30000`, `3万`, `三万` and `30k` as each other."""
    if found["plain"]:
        value = int(found["plain"].replace(",", ""))
    else:
        number = found["number"]
        value = round(
            (float(number) if number.isascii() else _value(number)) * _SCALES[found["scale"]]
        )
    texts = [str(value)]
    for name, scale in _SCALES.items():
        if scale <= value < scale * 10_000 and value * 100 % scale == 0:
            units = () if name.isascii() else _AFTER_A_SCALE
            texts += [f"{value / scale:g}{name}{unit}" for unit in ("", *units)]
            is_han = not name.isascii() and value % scale == 0
            texts += [_numeral(value // scale) + name] * is_han + [f"两{name}"] * (
                is_han and value == 2 * scale
            )
    return Writings(found.span(), texts)


def _of_labelled(found: re.Match[str]) -> Iterator[Writings]:
    """Write `chapter 3`, `chapter three` and `chapter III` as each other."""
    for value, word in enumerate(_NUMBER_WORDS, 1):
        numbers = [str(value), word, *_ROMAN[value - 1 : value]]
        if found[2] in numbers and found[2] != "i":  # as in "the day I left"
            texts = [f"{found[1]} {number}" for number in numbers if number != "i"]
            yield Writings(found.span(), texts, is_one_word=True)


def _of_code(found: re.Match[str]) -> Writings:
    """Put back what was left out of `IEEE 802.11` or `Python 3.11`: a space and one mark."""
    letters, digits, ending = found.groups()
    cuts = [f"{digits[:at]} {digits[at:]}{ending}" for at in range(1, len(digits))]
    joins = (" ", "") if letters else ("",)
    return Writings(found.span(), [letters + join + cut for cut in cuts for join in joins])
