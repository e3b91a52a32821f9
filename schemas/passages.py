"""Passages: the parts of a record's body that a reader understands alone."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator

from .quick_classes import NamedTuple

# A kind is stored as its place here, so add a new one at the end.
PASSAGE_KINDS = (
    "paragraph",
    "heading",
    "item",
    "table_header",
    "row",
    "code",
    "skill",
    "parameter",
)
PARAGRAPH, HEADING, ITEM, TABLE_HEADER, ROW, CODE, SKILL, PARAMETER = range(len(PASSAGE_KINDS))


class Passage(NamedTuple):
    """Some lines of a record's body, counted from 1."""

    kind: str
    first_line: int
    last_line: int
    # The first line of the passage that introduces it, or 0. That is a row's table header, a nested
    # item's parent, the prose before code or a table, or a sentence that ends in a colon.
    header_line: int


class Passages:
    """A record's passages, in order. Each line that has text is in exactly one of them.

    They stay packed, so that reading a record makes no object for a passage that is not asked for.
    """

    __slots__ = ("_last_lines", "_numbers", "packed")

    def __init__(self, packed: bytes = b"H") -> None:
        """`packed` is an `array`'s type code and then its bytes."""
        self.packed = packed
        self._numbers = array(chr(packed[0]), packed[1:])
        self._last_lines = self._numbers[2::4]

    @classmethod
    def pack(cls, numbers: list[int]) -> "Passages":
        """Make them of four numbers each: a `Passage`'s values, with the number of its kind."""
        type_code = "I" if numbers and numbers[-2] > 0xFFFF else "H"
        return cls(type_code.encode() + array(type_code, numbers).tobytes())

    def at(self, line: int) -> Passage | None:
        """Return the passage that holds a line, or None if the line lies between passages."""
        index = self.index_at(line)
        return None if index is None else self[index]

    def index_from(self, line: int) -> int | None:
        """Return the index of the passage that holds a line, or else of the next one."""
        index = bisect_left(self._last_lines, line)
        return index if index < len(self._last_lines) else None

    def index_at(self, line: int) -> int | None:
        """Return the index of the passage that holds a line, or None if it lies between them."""
        index = self.index_from(line)
        return index if index is not None and self._numbers[4 * index + 1] <= line else None

    def __getitem__(self, index: int) -> Passage:
        kind, first_line, last_line, header_line = self._numbers[4 * index : 4 * index + 4]
        return Passage(PASSAGE_KINDS[kind], first_line, last_line, header_line)

    def is_a_heading(self, index: int) -> bool:
        """Tell whether the passage at an index is a heading."""
        return self._numbers[4 * index] == HEADING

    def ranges_of(self, kind: int) -> list[tuple[int, int]]:
        """List the first and last line of each passage of one kind, such as `CODE`."""
        numbers = self._numbers
        starts = [at for at in range(0, len(numbers), 4) if numbers[at] == kind]
        return [(numbers[at + 1], numbers[at + 2]) for at in starts]

    def __iter__(self) -> Iterator[Passage]:
        numbers = self._numbers
        kinds = map(PASSAGE_KINDS.__getitem__, numbers[::4])
        return map(Passage, kinds, numbers[1::4], numbers[2::4], numbers[3::4])

    def __len__(self) -> int:
        return len(self._numbers) // 4

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Passages) and self.packed == other.packed

    def __hash__(self) -> int:
        return hash(self.packed)

    def __repr__(self) -> str:
        return f"Passages({list(self)})"


def line_passages(kinds: list[int]) -> Passages:
    """Make a passage of each line, as the body of an agent or a tool has them."""
    rows = [(kind, line, line, 0) for line, kind in enumerate(kinds, 1)]
    return Passages.pack([number for row in rows for number in row])
