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
    texts = ["", *map(str.rstrip, lines)]  # by line number
    for (kind, first, depth), (_, end, _) in pairwise([*starts, (0, len(texts), 0)]):
        last = end - 1
        while last >= first and not texts[last]:
            last -= 1
        if last < first:
            table_header = 0 if kind == TABLE_HEADER else table_header
            continue
        while not texts[first]:
            first += 1
        if kind == ITEM:
            header = list_headers.get(depth, 0)
            prose = list_headers[depth + 1] = first
            colon = first if texts[last][-1] in ":：" else 0
        elif kind == PARAGRAPH:
            header, prose = colon, first
            colon = first if texts[last][-1] in ":：" else 0
            if colon or not depth:
                list_headers[depth + 1] = colon
        else:
            header = table_header if kind == ROW else 0 if kind == HEADING else prose
            prose = colon = 0
            if kind == TABLE_HEADER:
                table_header = first
            if not depth:
                list_headers.clear()
        numbers += kind, first, last, header
    return Passages.pack(numbers)
