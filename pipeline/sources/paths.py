"""Paths inside a source: their spelling, globs over them, and the language that they mark."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from ...schemas.errors import InputError, UsageError
from .encoding import decode

_LANGUAGE = r"(?:en|zh)(?:[-_](?:us|gb|cn|tw|hk|sg|hans|hant)){0,2}|cn"
_LANGUAGE_FOLDER = re.compile(rf"(?:^|(?<=/))(?:{_LANGUAGE})/|\.(?:{_LANGUAGE})(?=/)", re.I)
_LANGUAGE_SUFFIX = re.compile(
    rf"(?<=[^/])(?:\.(?:{_LANGUAGE})|[_-]zh(?:[-_](?:cn|tw|hk))?)(?=\.[a-z]+$)", re.I
)


@lru_cache(maxsize=1)  # asked twice for each page
def without_language(path: str) -> str:
    """The path that `en/a.md`, `zh_TW/a.md` and `a.zh.md` have in common."""
    return _LANGUAGE_SUFFIX.sub("", _LANGUAGE_FOLDER.sub("", path))


def tidy_path(file: str) -> str:
    """NFC text for a path as the disk spells it, which need not be UTF-8."""
    if file.isascii():
        return file
    return unicodedata.normalize("NFC", "/".join(map(_readable, file.split("/"))))


def _readable(name: str) -> str:
    spelt = os.fsencode(name)
    try:
        return spelt.decode()
    except UnicodeDecodeError:
        try:  # such as GBK names out of a ZIP file made on Windows
            return decode(spelt)
        except InputError:
            return spelt.decode(errors="backslashreplace")


@lru_cache(maxsize=1024)
def glob_matcher(*patterns: str) -> Callable[[str], bool]:
    """Globs as in .gitignore. A folder is tested with a `/` at its end."""
    if not patterns:
        return lambda _: False
    from pathspec import PathSpec

    tidy = [unicodedata.normalize("NFC", pattern) for pattern in patterns]
    try:
        spec = PathSpec.from_lines("gitignore", [re.sub(r"^\./", "/", p) for p in tidy])
    except (ValueError, re.error) as error:
        raise UsageError(f"{' '.join(patterns)} is not a valid glob: {error}") from None
    return spec.match_file
