"""The text of a passage as its author wrote it: with its addresses, and without markup."""

from ...schemas.passages import Passage
from ...schemas.record import Record
from .markdown.syntax import without_leftover_markup


class PassageText:
    """Gives the text of one record's passages. It needs no parser, so it suits a lookup."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._lines, self._shown = record.body.split("\n"), record.display_lines.split("\n")
        self._shown += [""] * (len(self._lines) - len(self._shown))

    def line(self, number: int) -> str:
        """Return a line of the body with its URLs, and with bars between a table's cells."""
        return self._shown[number - 1] or self._lines[number - 1]

    def of(self, passage: Passage) -> str:
        """Return a passage's text, without that of its header. Only code keeps its spacing."""
        kind, first, last, _ = passage
        lines, shown = self._lines[first - 1 : last], self._shown[first - 1 : last]
        if any(shown):
            lines = [a or b for a, b in zip(shown, lines, strict=False)]
        if kind == "code":
            return "\n".join(map(str.rstrip, lines))
        tidy = map(without_leftover_markup, map(" ".join, map(str.split, lines)))
        name = [self._record.sections[first - 1].name] if kind == "skill" else []
        return _BETWEEN_LINES.get(kind, "\n").join(filter(None, [*name, *tidy]))


# A row of an HTML table usually has a line for each cell.
_BETWEEN_LINES = {"row": " | ", "table_header": " | ", "skill": ": "}
