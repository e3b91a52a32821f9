"""A page as the smallest pieces that are ever shown: sentences, items, rows and lines of code."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse

from ....analyzers.folding import fold_han
from ....analyzers.patterns import lazy_regex
from ....schemas.quick_classes import NamedTuple
from ....schemas.record import Record
from ...formats.passage_text import PassageText
from .highlights import unwrapped, width_of

# A passage of up to this width stays whole, and a table's row of up to twice that.
_WHOLE_WIDTH = 130
_SENTENCE = re.compile(
    r"(?:[^.!?。！？]++|(?<=\b\w)\.|(?<=\bvs|^\d\d)\.|[.!?](?![\"')”]*+\s++[^a-z]))*+"
    r"[.!?。！？]*+[\"')”’」』）]*+\s*+"
)
# A longer sentence or line is cut after a comma or a word, if it has any.
_LONGEST_CHARS = 400
_PART = lazy_regex(r".{1,400}\Z|.{99,400}(?:[，；、]|[,;]\s)|.{99,400}\s|.{400}", re.DOTALL)
_ITEM_NUMBER = lazy_regex(r"^\d++[.)] ++")
_ENDINGS = ".!?:;,。！？：；，"
_SHORT_LINE_WIDTH = 24
_DEEPEST_INDENT = 4


class Piece(NamedTuple):
    """A part of a passage. Pieces sort in the order of the page."""

    # The passage's place in the record, and the piece's place in the passage.
    passage: int
    number: int
    kind: str
    first_line: int
    last_line: int
    # With the white space that follows it in the passage.
    text: str
    width: int
    # Whether its lines may have text of another piece.
    shares_a_line: bool
    header_line: int


class Pieces:
    """Cuts the passages of one record, each when it is first asked for."""

    def __init__(self, record: Record) -> None:
        self.record, self._passages = record, record.passages
        self.section_starts = [section.line for section in record.sections]
        self._is_paged = bool(record.page_starts)
        self._cut: dict[int, list[Piece]] = {}
        self._folded: dict[str, str] = {}
        self._headings = {section.name for section in record.sections}
        self._are_link_lists: dict[int, bool] = {}

    @cached_property
    def text(self) -> PassageText:
        """What gives the text of the record's passages."""
        return PassageText(self.record)

    def of(self, index: int) -> list[Piece]:
        """Return the pieces of the passage at an index."""
        if (pieces := self._cut.get(index)) is None:
            pieces = self._cut[index] = self._pieces(index)
        return pieces

    def _pieces(self, index: int) -> list[Piece]:
        kind, line, last_line, header = passage = self._passages[index]
        width = width_of(text := self.text.of(passage))
        if width <= _WHOLE_WIDTH * (2 if kind in ("row", "table_header", "heading") else 1):
            return [Piece(index, 0, kind, line, last_line, text, width + 1, False, header)]
        parts = text.splitlines(True) if kind == "code" else _SENTENCE.findall(text)[:-1]
        if is_cut := max(map(len, parts)) > _LONGEST_CHARS:
            parts = [part for whole in parts for part in _PART.findall(whole)]
        shares = is_cut or (kind != "code" and len(parts) > 1)
        # A row of an HTML table is shown on one line, so its pieces all span the row.
        keeps_lines = text.count("\n") == last_line - line
        pieces = []
        for number, part in enumerate(parts):
            bare = part.strip()
            last = line + bare.count("\n") if keeps_lines else last_line
            width = width_of(bare) + 1
            pieces.append(Piece(index, number, kind, line, last, part, width, shares, header))
            line += part.count("\n") if keeps_lines else 0
        return pieces

    def at_line(self, line: int) -> list[Piece]:
        """List the pieces at a line. A heading gives the start of its text, if on the same page."""
        if (index := self._passages.index_from(line)) is None:
            return []
        pieces = self.of(index)
        if pieces[0].kind == "heading":
            onward = filterfalse(self._passages.is_a_heading, range(index, len(self._passages)))
            start = self.of(next(onward, index))[0]
            return [start if self.share_a_page(pieces[0], start) else pieces[0]]
        on_the_line = [piece for piece in pieces if piece.first_line <= line <= piece.last_line]
        return on_the_line or pieces[:1]

    def following(self, piece: Piece) -> Piece | None:
        """Return the next piece, unless the section ends, or a heading ends its page."""
        index, own = piece.passage + 1, self.of(piece.passage)
        if piece.number + 1 < len(own):
            after = own[piece.number + 1]
        elif index < len(self._passages) and not self._passages.is_a_heading(index):
            after = self.of(index)[0]
        else:
            return None
        if after.kind == "heading":
            return None
        return after if piece.kind != "heading" or self.share_a_page(piece, after) else None

    def share_a_page(self, one: Piece, other: Piece) -> bool:
        """Tell whether two pieces start on one PDF page or slide. A note is all one page."""
        at = self.record.page_at
        return not self._is_paged or at(one.first_line) == at(other.first_line)

    def after(self, piece: Piece) -> Iterator[Piece]:
        """Give the pieces that follow one, to the end of the page."""
        own = self.of(piece.passage)
        yield from map(own.__getitem__, range(piece.number + 1, len(own)))
        for index in range(piece.passage + 1, len(self._passages)):
            yield from self.of(index)

    def neighbours(self, piece: Piece) -> list[Piece]:
        """List the pieces just after and just before one, within its section."""
        index, number = piece.passage, piece.number
        before = self.of(index)[number - 1] if number else self.of(index - 1)[-1] if index else None
        return [
            other for other in (self.following(piece), before) if other and other.kind != "heading"
        ]

    def header(self, piece: Piece) -> Piece | None:
        """Return what a piece needs to be understood: its table's header, or its introduction."""
        index = self._passages.index_at(piece.header_line) if piece.header_line else None
        return None if index is None else self.of(index)[0 if piece.kind == "row" else -1]

    def section_of(self, line: int) -> int:
        """Return the index of the innermost section that holds a line, or -1 above the first."""
        return bisect_right(self.section_starts, line) - 1

    def folded(self, piece: Piece) -> str:
        """Return a piece's text in lower case and in Simplified characters."""
        if (text := piece.text) not in self._folded:
            self._folded[text] = text.lower() if text.isascii() else fold_han(text).lower()
        return self._folded[text]

    def is_link_list(self, line: int) -> bool:
        """Tell whether a line is an entry in a list of links, or in a table of contents."""
        if (answer := self._are_link_lists.get(line)) is None:
            answer = self._are_link_lists[line] = self._is_link_list(line)
        return answer

    def _is_link_list(self, line: int) -> bool:
        text = self.text.line(line).strip()
        is_an_entry = self.record.links and 2 * self._link_text.get(line, 0) > len(text)
        if not is_an_entry and len(text) < _WHOLE_WIDTH:
            unnumbered = _ITEM_NUMBER.sub("", text) if text[:1].isdigit() else text
            is_an_entry = text in self._headings or unnumbered in self._headings
        return bool(is_an_entry) and line not in self.section_starts

    @cached_property
    def _link_text(self) -> dict[int, int]:
        """The length of the link text on each line."""
        sizes: dict[int, int] = {}
        for _, text, line, _ in self.record.links:
            sizes[line] = sizes.get(line, 0) + len(text)
        return sizes

    def are_adjacent(self, first: Piece, second: Piece) -> bool:
        """Tell whether one piece comes just after another."""
        if first.passage == second.passage:
            return second.number == first.number + 1
        return first is self.of(first.passage)[-1] and second[:2] == (first.passage + 1, 0)

    def join(self, pieces: Iterable[Piece]) -> str:
        """Join pieces in their order: a line for each passage, and `…` for what is left out."""
        lines = []
        for first, text, follows_a_gap in self._runs(pieces):
            lines += ["…"] * follows_a_gap + ["  " * self._nesting(first) + text]
        return "\n".join(lines)

    def one_line(self, pieces: Iterable[Piece]) -> str:
        """Join pieces on one line, with `·` where nothing else shows that a passage has ended."""
        line = ""
        for _, text, follows_a_gap in self._runs(pieces):
            if line:
                line += " … " if follows_a_gap else " " if line[-1] in _ENDINGS else " · "
            line += text.strip()
        return line.replace("\n", " ")

    def _runs(self, pieces: Iterable[Piece]) -> Iterator[tuple[Piece, str, bool]]:
        """Give the first piece and text of each unbroken part, and whether it follows a gap."""
        runs: list[list[Piece]] = []
        for piece in pieces:
            if runs and piece[:2] == (runs[-1][-1].passage, runs[-1][-1].number + 1):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        for previous, run in zip([None, *runs], runs, strict=False):
            text = "".join([piece.text for piece in run])
            text = text.strip("\n") if run[0].kind == "code" else _reflowed(text)
            yield run[0], text, bool(previous and not self.are_adjacent(previous[-1], run[0]))

    def _nesting(self, piece: Piece) -> int:
        """Count the list items that an item is nested in, up to `_DEEPEST_INDENT`."""
        depth, line = 0, piece.header_line if piece.kind == "item" else 0
        while line and depth < _DEEPEST_INDENT:
            parent = self._passages.at(line)
            if not parent or parent.kind != "item":
                break
            depth, line = depth + 1, parent.header_line
        return depth


def _reflowed(text: str) -> str:
    """Join the lines of prose that was wrapped. A short line with no punctuation stays a line.

    Chinese sentences may be wrapped inside a word, so among them only a `label：value` line does.
    """
    if "\n" not in text:
        return unwrapped(text)
    parts, has_chinese_sentences = [""], "，" in text or "。" in text
    for line in text.splitlines(True):
        parts[-1] += line
        is_short = width_of(line) <= _SHORT_LINE_WIDTH and line.rstrip()[-1:] not in _ENDINGS
        if is_short and ("：" in line or not has_chinese_sentences):
            parts.append("")
    return "\n".join(filter(None, map(unwrapped, parts)))
