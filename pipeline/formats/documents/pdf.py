"""PDF files. pdf-inspector finds columns, tables and headings; PDFium reads the pages it cannot."""

import re
from collections import Counter, defaultdict
from contextlib import closing, suppress
from itertools import pairwise

import pdf_inspector
import pypdfium2

from ....schemas.errors import InputError
from ..table import CUT_SHORT, NEEDS_PASSWORD, Extracted, NoTextError, Warn
from .cleanup import (
    LINK,
    from_pages,
    join_chinese,
    letters,
    plain_characters,
    prose_and_code,
    title_if_shown,
)

# With less than this share of the letters that PDFium finds, pdf-inspector has withheld text.
_LEAST_SHARE = 0.7
# A line with fewer bytes of letters may be a label or a table's cell, and so have any neighbour.
_PROSE_LINE_BYTES = 20
_PASSWORD_ERRORS = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
# PDFium writes U+FFFE for a hyphen at the end of a line, and pdf-inspector writes `fol- lows`.
_SPLIT_BY_PDFIUM = re.compile(r"\b([^\W\d]++)\ufffe([^\W\d]++)")
_SPLIT_BY_INSPECTOR = re.compile(r"\b([^\W\d]++)-[ \n]([^\W\d]++)")
_STYLE = re.compile(r"</?(?:u|sup|sub)>|\*\*+")
_MARKUP_AT_START = re.compile(r"(?=[#>|]|```|~~~|[-=]+$)")
_BULLET = re.compile(r"^[•●▪■◦] *", re.M)
_HEADING = re.compile(r"^(#{1,6}) +(.*)", re.M)
_SENTENCE = re.compile(r".{150}|.*[。，；,;]$")
_NUMBERING = r"(?:(?:[\dA-Z]{1,3}[. ]){1,5} ?|第.{1,5}[章节節] ?)?"


def extract(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    """Return the text of each page."""
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            plain = [_plain_text(document, number) for number in range(len(document))]
            title, outline = document.get_metadata_value("Title"), _outline(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _PASSWORD_ERRORS:
            raise NoTextError(NEEDS_PASSWORD) from None
        raise InputError(CUT_SHORT) from None
    if b"%%EOF" not in content.rstrip(b"\0 \r\n")[-4096:]:
        if not any(map(letters, plain)):
            raise InputError(CUT_SHORT)
        warn("it is cut short, so some text may be missing; save or download it again")
    laid_out: dict[int, str] = {}
    with suppress(ValueError):
        found = pdf_inspector.extract_pages_markdown_bytes(content).pages
        laid_out = {page.page: page.markdown for page in found} if len(found) == len(plain) else {}
    whole = "\n".join(plain).lower()
    split_words = set(_SPLIT_BY_PDFIUM.findall(whole))
    hyphenated = set(re.findall(r"\b(?=([^\W\d]++)-([^\W\d]++))", whole)) if split_words else ()

    def rejoined(word: re.Match[str]) -> str:
        halves = word[1].lower(), word[2].lower()
        if halves not in split_words:
            return word[0]
        return ("-" if halves in hyphenated else "").join(word.groups())

    pages = []
    for number, text in enumerate(plain):
        markdown = _STYLE.sub("", laid_out.get(number, ""))
        is_garbled = markdown.count("\ufffd") > text.count("\ufffd") and letters(text)
        if is_garbled or len(letters(markdown)) < _LEAST_SHARE * len(letters(text)):
            markdown = _SPLIT_BY_PDFIUM.sub(rejoined, _paragraphs(text))
        elif _mixes_columns(markdown, text):
            markdown = _SPLIT_BY_PDFIUM.sub(rejoined, _copy_headings(markdown, _paragraphs(text)))
        elif "\ufffe" in text:
            markdown = _SPLIT_BY_INSPECTOR.sub(rejoined, markdown)
        pages.append(plain_characters(markdown))
    pages = [
        "".join(join_chinese(prose, spaces=True) + code for prose, code in prose_and_code(page))
        for page in _with_headings(pages, outline)
    ]
    return from_pages(pages, title_if_shown(plain_characters(title), "".join(pages[:1])))


def _plain_text(document: pypdfium2.PdfDocument, number: int) -> str:
    with suppress(pypdfium2.PdfiumError), closing(document[number]) as page:
        return str(page.get_textpage().get_text_range())
    return ""


def _outline(document: pypdfium2.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """Return the level and the title of each bookmark, by its page from 0."""
    outline = defaultdict(list)
    for bookmark in document.get_toc():
        if (place := bookmark.get_dest()) and (number := place.get_index()) is not None:
            with suppress(UnicodeError):
                outline[number].append((bookmark.level, plain_characters(bookmark.get_title())))
    return outline


def _mixes_columns(markdown: str, text: str) -> bool:
    """Tell whether pdf-inspector has read across columns, as it does if they are short or boxed.

    PDFium's `text` is in the order in which the page is drawn, which is usually column by column.
    Many of its lines of prose are then whole in `markdown`, but no longer followed by the next.
    """
    laid_out, kept, parted = letters(LINK.sub(r"\1", markdown)), 0, 0
    for first, second in pairwise(map(letters, re.split("[\n\ufffe]", text))):
        if min(len(first.encode()), len(second.encode())) < _PROSE_LINE_BYTES:
            continue
        if first + second in laid_out:
            kept += 1
        elif first in laid_out and second in laid_out:
            parted += 1
    return parted >= 3 and parted * 2 >= kept


def _paragraphs(text: str) -> str:
    """Make Markdown of plain lines. A line that is well short of a full one ends a paragraph."""
    lines = list(filter(None, map(str.strip, text.splitlines())))
    # Not the longest, which may run across several columns.
    full = 0.7 * sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    markdown = "".join(
        "\\" * bool(_MARKUP_AT_START.match(line)) + line + ("\n" if len(line) > full else "\n\n")
        for line in lines
    )
    return _BULLET.sub("- ", markdown)


def _copy_headings(markdown: str, page: str) -> str:
    """Give a page each heading of `markdown` that is whole lines of it, and so no mix of two."""
    for marks, title in _HEADING.findall(markdown):
        if words := "".join(title.split()):
            lines = r"\s*".join(map(re.escape, words))
            if found := re.search(f"^{lines}$", page, re.M):
                page = f"{page[: found.start()]}\n{marks} {title}\n{page[found.end() :]}"
    return page


def _with_headings(pages: list[str], outline: dict[int, list[tuple[int, str]]]) -> list[str]:
    """Make headings of the bookmarks. Guessed ones are often wrong, and go if most are found.

    Only the first page may have a heading of the top level, since that becomes the title.
    """
    marked, found = pages[:1] + [re.sub("(?m)^# ", "## ", page) for page in pages[1:]], 0
    for number, bookmarks in outline.items():
        for level, title in bookmarks if number < len(pages) else ():
            marked[number], count = _mark_heading(marked[number], min(level + 2, 6), title)
            found += count
    trusts_guesses = found < 3 or found * 2 < sum(map(len, outline.values()))
    repeats = Counter(text for page in marked for _, text in _HEADING.findall(page)[:1])

    def guessed(heading: re.Match[str]) -> str:
        is_running_head = repeats[heading[2]] > max(len(pages) / 2, 2)
        is_likely = trusts_guesses and not is_running_head and not _SENTENCE.match(heading[2])
        return heading[0] if is_likely or heading[1] == "#" else heading[2]

    return [_HEADING.sub(guessed, page).replace("\0", "") for page in marked]


def _mark_heading(page: str, level: int, title: str) -> tuple[str, int]:
    """Make a heading of the line that is a bookmark's title, or starts with its number and title.

    A NUL before the heading tells it from a guessed one. Also returns 1 if there is such a line.
    """
    if not 0 < len(words := "".join(title.split())) <= 200:
        return page, 0
    spelled = " ?".join(map(re.escape, words))
    line = rf"^(?!# )(?:#+ )?((?=(\d)?){_NUMBERING}{spelled})(?: *$|(?(2) |(?!)))"
    return re.subn(line, rf"\n\000{'#' * level} \1\n", page, count=1, flags=re.M | re.I)
