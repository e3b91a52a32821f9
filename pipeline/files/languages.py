"""The language that a path marks, as in `zh/a.md` or `a.zh.md`."""

import re
from functools import lru_cache

from ...analyzers.patterns import lazy_regex

_LANGUAGE = r"(?:en|zh)(?:[-_](?:us|gb|cn|tw|hk|sg|hans|hant)){0,2}|cn"
_LANGUAGE_FOLDER = lazy_regex(rf"(?:^|(?<=/))(?:{_LANGUAGE})/|\.(?:{_LANGUAGE})(?=/)", re.I)
_LANGUAGE_SUFFIX = lazy_regex(
    rf"[._-](?<=[^/].)(?:(?<=\.)(?:{_LANGUAGE})|(?<!\.)zh(?:[-_](?:cn|tw|hk))?)(?=\.[a-z]+$)", re.I
)


@lru_cache(maxsize=512)  # asked for each page in several steps, each of which takes a whole batch
def without_language(path: str) -> str:
    """Return the path that `en/a.md`, `zh_TW/a.md` and `a.zh.md` have in common."""
    folder, slash, name = path.rpartition("/")
    return _without_language_folders(folder + slash) + _LANGUAGE_SUFFIX.sub("", name)


@lru_cache(maxsize=1024)
def _without_language_folders(folder: str) -> str:
    return _LANGUAGE_FOLDER.sub("", folder)


def language_markers(path: str) -> list[str]:
    """List the languages that a path marks, in lower case: `zh-tw` for `zh_TW/a.md`."""
    folder, slash, name = path.rpartition("/")
    markers = _language_folders(folder + slash) + _LANGUAGE_SUFFIX.findall(name)
    return [marker.strip("._-/").lower().replace("_", "-") for marker in markers]


@lru_cache(maxsize=1024)
def _language_folders(folder: str) -> list[str]:
    return _LANGUAGE_FOLDER.findall(folder)


def marks_chinese(path: str) -> bool:
    """Tell whether a path says that its page is in Chinese, as `zh/a.md` and `a.zh-tw.md` do."""
    lower = path.lower()
    if "zh" not in lower and "cn" not in lower:
        return False
    return any(not marker.startswith("en") for marker in language_markers(path))
