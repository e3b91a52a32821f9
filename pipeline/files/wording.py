"""Messages in English and Chinese, and the language that the locale asks for."""

import os
from typing import NamedTuple

from ...schemas.errors import UsageError


class Wording(NamedTuple):
    """One message in both languages, with `{fields}` as `str.format` has them."""

    en: str
    zh: str

    def say(self, language: str, /, **values: object) -> str:
        """Fill in the message. In English, `|` parts the form for `n=1` from that for the rest."""
        one, _, several = (self.zh if language == "zh" else self.en).partition("|")
        return (several if several and values["n"] != 1 else one).format_map(values)


def language_or_locale(language: str | None = None) -> str:
    """Return `en` or `zh`: the language that is given, or else that of the locale's messages."""
    if language is None:
        locales = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
        locale = next(filter(None, locales), "C")
        # As in gettext, `LANGUAGE` comes first unless the locale is the plain one.
        if locale.partition(".")[0] not in ("C", "POSIX"):
            locale = os.environ.get("LANGUAGE") or locale
        return "zh" if locale.lower().startswith("zh") else "en"
    if language not in Wording._fields:
        raise UsageError(f"There are no messages in `{language}`. Use `en` or `zh`.")
    return language
