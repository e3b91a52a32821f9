"""What the apps' rules share: the page that they rewrite, and patterns that pass over code."""

import re
from collections.abc import Callable

from .....analyzers.patterns import lazy_regex
from .....schemas.record import Link
from ..syntax import CODE

# Stands for what is removed. An item with nothing after its `-` would underline a heading.
NOTHING = "&#32;"


def outside_code(pattern: str) -> re.Pattern[str]:
    """Make a pattern for `AppPage.replace`. It is tried first, so it may name a kind of code."""
    return lazy_regex(f"(?P<found>{pattern})|{CODE}", re.M | re.S)


class AppPage:
    """A page's Markdown after a line end, and what the rules have taken out of it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.links: list[Link] = []
        # The ids by which other pages refer to its blocks.
        self.block_ids: list[str] = []
        self._line = 0

    def replace(self, pattern: re.Pattern[str], rule: Callable[[re.Match[str]], str]) -> None:
        """Put what a rule gives in place of each match, with any line ends that it left out."""
        text, counted_to, self._line = self.text, 0, 0

        def replacement(match: re.Match[str]) -> str:
            nonlocal counted_to
            if match["found"] is None:
                return match[0]
            self._line += text.count("\n", counted_to, match.start())
            counted_to = match.start()
            shown = rule(match)
            return shown + "\n" * (match[0].count("\n") - shown.count("\n"))

        self.text = pattern.sub(replacement, text)

    def refer_to(self, target: str, label: str = "") -> str:
        """Note a reference where the current match is, and return what is shown in its place."""
        self.links.append(Link(target, label, self._line, "reference"))
        return label or NOTHING
