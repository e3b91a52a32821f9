"""Regular expressions that are compiled when they are first used.

`re` visits every character of a range, so a pattern that names the Han characters takes some
milliseconds to compile. Together they would be a quarter of a short command's time.
"""

import re
from typing import Any, cast

_PUBLIC = [name for name in dir(re.Pattern) if not name.startswith("_")]


class _CompiledPattern:
    """Holds a pattern's methods. Python finds them faster in a class with no `__getattr__`."""


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Compile the pattern, and keep its methods for later calls."""
        compiled = re.compile(*self._arguments)
        for each in _PUBLIC:
            setattr(self, each, getattr(compiled, each))
        self.__class__ = _CompiledPattern  # type: ignore[assignment]
        return getattr(compiled, name)


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Stand in for `re.compile`, for a costly pattern that many commands never use."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))
