"""Chinese for the messages that exist only as English text: problems, warnings and errors.

The ledger and the index store those in English, and the reader's language is known only when they
are shown. So a message is cut into clauses, and each is looked up in `data/messages.zh.toml`. A
clause that is not there, such as the words of another program, stays as it is.
"""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from .wording import Wording

# What is in backticks or brackets is never cut. The group has the mark that ends a clause.
_CLAUSE_END = re.compile(r"`[^`]*`|\([^()]*\)|([.;:])(?: +|$)")
_FIELD = re.compile(r"\{(\w+)\}")
_NAMES = re.compile(r"(`[^`]*`|[\w-]+)(, (`[^`]*`|[\w-]+))*")
_CHINESE_MARKS = {".": "。", ";": "；", ":": "："}
_LONGEST_CLAUSE = 600


def in_language(message: str, language: str) -> str:
    """Return an English message in `en` or `zh`."""
    return _in_chinese(message) if language == "zh" else message


def clauses(message: str) -> list[tuple[str, str]]:
    """Cut a message into its clauses, each with the punctuation and the space after it."""
    found, start = [], 0
    for end in _CLAUSE_END.finditer(message):
        if end[1]:
            found.append((message[start : end.start()], end[0]))
            start = end.end()
    return [*found, (message[start:], "")] if message[start:] else found


@cache
def known_clauses() -> list[Wording]:
    """Return the table. Those with the most fixed words come first, since they fit best."""
    text = (files("mulu.data") / "messages.zh.toml").read_text(encoding="utf-8")
    table = [Wording(*row) for group in tomllib.loads(text).values() for row in group.items()]
    return sorted(table, key=lambda wording: -len(_FIELD.sub("", wording.en)))


@lru_cache(maxsize=2_000)
def _in_chinese(message: str) -> str:
    said = ""
    for clause, end in clauses(message):
        chinese = _clause_in_chinese(clause)
        if not chinese and said.endswith("：") and _NAMES.fullmatch(clause):
            chinese = re.sub(r"(`[^`]*`)|, ", lambda match: match[1] or "、", clause)
        said += chinese + _CHINESE_MARKS.get(end[:1], "") if chinese else clause + end
    return said


def _clause_in_chinese(clause: str) -> str | None:
    for wording in known_clauses() if len(clause) <= _LONGEST_CLAUSE else ():
        if match := _pattern(wording.en).fullmatch(clause):
            values = match.groupdict()
            # Other fields have names and paths, which are the user's own text.
            values |= {name: _in_chinese(values[name]) for name in values if "cause" in name}
            return wording.say("zh", **values)
    return None


@cache
def _pattern(template: str) -> re.Pattern[str]:
    """Match what a template gives. The fields `n`, `n2` and so on are numbers."""
    parts = _FIELD.split(template)
    parts[0::2] = map(re.escape, parts[0::2])
    parts[1::2] = (
        f"(?P<{name}>{'[0-9][0-9,. ]*' if name.rstrip('0123456789') == 'n' else '.+?'})"
        for name in parts[1::2]
    )
    return re.compile("".join(parts), re.IGNORECASE)
