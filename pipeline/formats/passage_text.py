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
        span = slice(passage.first_line - 1, passage.last_line)
        lines = [a or b for a, b in zip(self._shown[span], self._lines[span], strict=False)]
        if passage.kind == "code":
            return "\n".join(map(str.rstrip, lines))
        tidy = [without_leftover_markup(" ".join(line.split())) for line in lines]
        if passage.kind == "skill":
            tidy.insert(0, self._record.sections[passage.first_line - 1].name)
        return _BETWEEN_LINES.get(passage.kind, "\n").join(filter(None, tidy))


# A row of an HTML table usually has a line for each cell.
_BETWEEN_LINES = {"row": " | ", "table_header": " | ", "skill": ": "}
