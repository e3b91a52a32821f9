"""Hints for a filter that was written as another program takes it. The query stays as it is."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator

import click

from ...schemas.request import FILTER_HELP, SORTS
from ...schemas.settings import Settings
from .output import say

# The option that each `name:` means, with the names that Obsidian, GitHub and Google use.
_OPTIONS = {name: name for name in (*FILTER_HELP, "sort")}
_OPTIONS |= {"language": "lang", "tags": "tag", "after": "since", "before": "until"}
_CHOICES = {name: about.choices for name, about in FILTER_HELP.items()} | {"sort": SORTS}
_OPERATOR = re.compile(
    # `--force`, `-l` and `-1` are more often looked for than left out.
    rf"(?<!\S)(?:(?P<name>(?i:{'|'.join(_OPTIONS)}))[:：]|-(?=[^\s\d-])(?![A-Za-z](?!\S)))"
    r'(?:["“](?P<quoted>[^"“”]++)["”]|(?P<value>\S++))'
    r'|["“「][^"“”「」]*+["”」]'  # in a phrase it is plainly text
)
_MOST_HINTS = 3


def operator_hints(query: str, found: str) -> list[str]:
    """Name the option for each `lang:zh` or `-word`, unless the text that was found has it."""
    hints = []
    for match in _OPERATOR.finditer(query):
        if match.lastgroup and match[0].lower() not in found.lower():
            option, value = _OPTIONS[(match["name"] or "without").lower()], match[match.lastgroup]
            if value in (_CHOICES[option] or [value]):
                en, zh = "`{text}` is searched for as text. ", "`{text}` 被当作普通文字搜索。"
                hints.append(say(en, zh, text=match[0]) + _use(option, value))
    return list(dict.fromkeys(hints))[:_MOST_HINTS]


def option_hint(error: click.UsageError, words: list[str]) -> str | None:
    """If a word of a query was taken for an option, say what to do with it."""
    # Click reads `-hertz` as `-h -e …` and `-kitex` as `-k itex`, and blames those.
    short = (word for word in words if re.match(r"-(?!k\d*$|h$)[^-]", word))
    if isinstance(error, click.NoSuchOption) and error.option_name.startswith("--"):
        word = None if error.possibilities else error.option_name
    elif isinstance(error, click.NoSuchOption):
        word = next(short, None)
    else:
        is_about_k = (
            isinstance(error, click.BadParameter) and error.param and error.param.name == "k"
        )
        word = next((each for each in short if each[1] == "k"), None) if is_about_k else None
    if not word:
        return None
    en = "No such option `{word}`. To search for it, give the options, `--` and then the query."
    hint = say(en, "没有 `{word}` 这个选项。要搜索它，请依次写选项、`--` 和查询。", word=word)
    return f"{hint} {_use('without', word[1:])}" if _OPERATOR.fullmatch(word) else hint


def path_hints(settings: Settings, globs: Iterable[str]) -> Iterator[str]:
    """Respell each `--path` that starts from the current folder, and not from its source's."""
    folders = {s.name: settings.resolve(s.path) for s in settings.sources.values() if s.path}
    for glob in globs:
        for name, folder in folders.items():
            inner = os.path.relpath(os.path.realpath(glob), os.path.realpath(folder))
            is_inside = inner.partition("/")[0] != ".." and inner != glob.strip("/")
            if is_inside and os.path.exists(folder / re.split(r"[^/]*[*?[]", inner)[0]):
                way = [f"--source {name}"] if len(folders) > 1 or inner == "." else []
                way += [f"--path {_typed(inner)}"] if inner != "." else []
                if not os.path.exists(folder / glob.strip("/")):
                    en = "`--path` starts from a source's own folder. Use `{way}`."
                    yield say(
                        en, "`--path` 从来源自己的文件夹算起。请使用 `{way}`。", way=" ".join(way)
                    )


def _use(option: str, value: str) -> str:
    way = f"`--{option} {_typed(value)}`"
    if option == "without":
        return say("To leave it out, use {way}.", "要排除它，请使用 {way}。", way=way)
    return say("As an option, it is {way}.", "对应的选项是 {way}。", way=way)


def _typed(value: str) -> str:
    """Quote a value for the shell if it must be, as Chinese need not."""
    return value if re.fullmatch(r"[\w./:=@+-]+", value) else shlex.quote(value)
