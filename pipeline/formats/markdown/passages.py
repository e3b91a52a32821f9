"""Cutting a page into passages, at the lines where the parser saw its blocks start."""

from itertools import pairwise

from ....schemas.passages import HEADING, ITEM, PARAGRAPH, ROW, TABLE_HEADER, Passages

# The kind of a block, its first line, and the number of lists that it is in.
BlockStart = tuple[int, int, int]


def cut_passages(starts: list[BlockStart], lines: list[str]) -> Passages:
    """Make a passage of the text from each start to the next. A block with no text gives none."""
    numbers: list[int] = []
    # The first lines of: the last passage if it is prose, the same if it also ends in a colon, and
    # the header of the current table.
    prose = colon = table_header = 0
    # By the depth of a list, the first line of what introduces it.
    list_headers: dict[int, int] = {}
    for (kind, first, depth), (_, end, _) in pairwise([*starts, (0, len(lines) + 1, 0)]):
        last = end - 1
        while last >= first and not (last_text := lines[last - 1].rstrip()):
            last -= 1
        if kind == TABLE_HEADER:
            table_header = 0
        if last < first:
            continue
        while first < last and not lines[first - 1].strip():
            first += 1
        if kind in (PARAGRAPH, ITEM):
            header = list_headers.get(depth, 0) if kind == ITEM else colon
            prose, colon = first, first if last_text[-1] in ":：" else 0
            if kind == ITEM or colon or not depth:
                list_headers[depth + 1] = first if kind == ITEM else colon
        else:
            header = table_header if kind == ROW else 0 if kind == HEADING else prose
            prose = colon = 0
            if kind == TABLE_HEADER:
                table_header = first
            if not depth:
                list_headers.clear()
        numbers += kind, first, last, header
    return Passages.pack(numbers)
