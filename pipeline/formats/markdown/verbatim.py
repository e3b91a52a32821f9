"""Taking blocks of code and of maths out of a page, so that no rule for prose can alter them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# With a block's number after it, this stands for the block. Unicode keeps it unused.
STAND_IN = "\ufdd5"
_OPENER = re.compile(
    r"(?P<margin>(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*+)"
    r"(?:(?P<fence>`{3,}+(?!.*`)|~{3,}+)|(?P<maths>\$\$(?!.*\$\$)|\\\[(?= *+$)))(?P<rest>.*)"
)
# A site generator's closing tag may follow on the fence's line.
_CLOSER = re.compile(r"(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<after>\{\{[<%] */.*|</[A-Z].*)?")
_MAX_FORMULA_LINES = 100


class Block(NamedTuple):
    """A fenced block without its margin, fences included. A formula is a `math` block."""

    # Each line, with its number in the page.
    lines: list[tuple[int, str]]
    # The lines as the page has them.
    written: list[str]


def lift_blocks(lines: list[str]) -> tuple[list[tuple[int, str]], list[Block]]:
    """Return the numbered lines of a page, with one line in place of each block, and the blocks."""
    kept: list[tuple[int, str]] = []
    blocks: list[Block] = []
    at, in_formula = 0, False
    while at < len(lines):
        line, opener = lines[at], _OPENER.match(lines[at])
        found = None
        if opener and (opener["fence"] or not in_formula):
            found = (_code if opener["fence"] else _formula)(opener, lines, at)
        if opener and found:
            inner, end, after = found
            kept.append((at + 1, f"{opener['margin']}{STAND_IN}{len(blocks)}"))
            kept += [(end + 1, margin_below(opener["margin"]) + after)] * bool(after)
            blocks.append(Block(inner, lines[at : end + 1]))
            at = end + 1
        else:
            # The `$$` that ends a formula which began within a line starts no block.
            in_formula = bool(line.strip()) and in_formula != bool(line.count("$$") % 2)
            kept.append((at + 1, line))
            at += 1
    return kept, blocks


def margin_below(margin: str) -> str:
    """Return what continues a line's quotes and list items on the next line."""
    return re.sub(r"[^\t>]", " ", margin)


# A block's numbered lines, the index of its last line, and what follows it on that line.
_Found = tuple[list[tuple[int, str]], int, str] | None


def _code(opener: re.Match[str], lines: list[str], start: int) -> _Found:
    fence, closer = opener["fence"], None
    code: list[tuple[int, str, int]] = []
    lacking = 0  # the most that a line lacks of the margin
    for at, line, lacks in _lines_below(opener["margin"], lines, start):
        closer = _CLOSER.fullmatch(line.lstrip(" "))
        if closer and closer["fence"].startswith(fence) and not line.startswith("    "):
            break
        closer, lacking = None, max(lacking, lacks)
        if lacking and line.lstrip().startswith(fence):
            return None  # it was left open in a list, and another block starts here
        code.append((at + 1, line, lacks))
    end = start + len(code) + bool(closer)
    inner = [(number, line and " " * (lacking - lacks) + line) for number, line, lacks in code]
    fenced = [(start + 1, fence + opener["rest"]), *inner, (end + 1, fence)]
    return fenced, end, (closer["after"] or "") if closer else ""


def _formula(opener: re.Match[str], lines: list[str], start: int) -> _Found:
    closer = "$$" if opener["maths"] == "$$" else "\\]"
    inner = [(start + 1, "```math"), (start + 1, opener["rest"])]
    for end, line, _ in _lines_below(opener["margin"], lines, start):
        formula, is_closed, after = line.partition(closer)
        # `$$ is the shell's process id` is prose, so only a bare `$$` reaches past a blank line.
        is_prose = opener["rest"].strip() and not line.strip()
        if is_prose or after.strip() or "`" in line or end - start > _MAX_FORMULA_LINES:
            break
        inner.append((end + 1, formula))
        if is_closed:
            return [*inner, (end + 1, "```")], end, ""
    return None


def _lines_below(margin: str, lines: list[str], start: int) -> Iterator[tuple[int, str, int]]:
    """Yield each line's index, its text without the margin, and how much it lacks of the margin.

    They end where the margin's quote does.
    """
    quotes = re.compile(rf"(?:[ \t]*+>){{{margin.count('>')}}}")
    indent = margin_below(margin.rpartition(">")[2])
    width = len(indent.expandtabs(4))
    for at in range(start + 1, len(lines)):
        if not (quoted := quotes.match(lines[at])):
            return
        line = lines[at][quoted.end() :]
        if line.startswith(indent):
            yield at, line[len(indent) :], 0
        else:
            text = line.lstrip(" \t")
            own = len(line[: len(line) - len(text)].expandtabs(4))
            yield at, " " * (own - width) + text, max(width - own, 0) if text else 0
