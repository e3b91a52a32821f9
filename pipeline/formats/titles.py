"""What the author calls a page that has no `title` in its front matter."""

import posixpath
import re
from urllib.parse import unquote

from ...analyzers.patterns import lazy_regex
from ...schemas.record import Section
from .addresses import FOLDER_PAGES
from .markdown.apps.notion import NOTION_ID
from .markdown.parser import Parsed

# A file name that says nothing: one that a tool or a convention chose.
_NO_NAME = lazy_regex(r"|_?index|readme|untitled[ \d]*|未命名[ \d]*|\d+|[0-9a-f-]{16,}", re.I)
# A name as one writes it for people, and not for a URL. A daily note is called by its date.
_WRITTEN_NAME = lazy_regex(r"[A-Z][a-z]|.*?(?: |[^\x00-\x7f])|\d{4}[-_]\d\d[-_]\d\d$")
# A short first line that stands alone, is not a list item or the like, and is not a sentence.
_BARE_TITLE = lazy_regex(
    r"\s*+((?![-+>|`<!\[{#$:]|\* |\d+\. |[^\n]*?:: )[^\n]{1,120}+)(?<![。.，,；;：:！!])\n\s*\n\S"
)
_IN_LIST_OR_QUOTE = lazy_regex(r"\s*+(?:>|[-*+] |\d+[.)] +#)")
_SENTENCE_END = lazy_regex(r"[.!?。！？] *+$", re.M)
_SECTION_NAME = lazy_regex(
    r"(?:references?|sources?|see also|related(?: \w+)?|(?:back)?links|(?:foot)?notes|to ?do"
    r"|further reading|bibliography|appendix"
    r"|[参參]考.{0,2}|相[关關].{0,2}|附[录錄]|[备備][注註])\W*",
    re.I,
)
_NOT_A_LETTER = lazy_regex(r"[\W_]+")


def page_title(stem: str, markdown: str, parsed: Parsed) -> str:
    """The heading that stands over the whole page, or else the name of its file.

    A line that only may be a title gives way to a file name that was written for people.
    `stem` is the page's path without its extension.
    """
    top = [section for section in parsed.sections if section.level == 1]
    if top and _IN_LIST_OR_QUOTE.match(_line(markdown, top[0].line)):
        top = []
    is_alone = len(top) == 1 and top[0] is parsed.sections[0]
    if is_alone and not _follows_the_main_text(top[0], parsed.body):
        return top[0].name

    name = _name_of(posixpath.basename(stem))
    is_unnamed = bool(_NO_NAME.fullmatch(name))
    if is_alone:
        return top[0].name if is_unnamed or _letters(name) in _letters(top[0].name) else name
    is_slug = is_unnamed or not _WRITTEN_NAME.match(name)
    candidates = [(top[0].name, is_slug)] if top else []
    candidates.append((_bare_title(markdown, parsed.body), is_slug))
    if parsed.sections:
        first, *others = parsed.sections
        if all(section.level > first.level for section in others):
            repeats_slug = is_slug and _letters(name) in _letters(first.name)
            candidates.append((first.name, is_unnamed or repeats_slug))
    for title, beats_the_name in candidates:
        if title and (beats_the_name or _spells_out(title, name)):
            return title
    folder = posixpath.basename(posixpath.dirname(stem))
    return _name_of(folder) if folder and name.lower() in FOLDER_PAGES else name


def _follows_the_main_text(heading: Section, body: str) -> bool:
    """Whether a heading opens a late section. A banner or a notice may stand above a title."""
    *lines, after = body.split("\n", heading.line - 1)
    if not (before := "\n".join(lines).strip()):
        return False
    is_longer = len(before) > len(after.strip()) and _SENTENCE_END.search(before)
    return bool(is_longer or _SECTION_NAME.fullmatch(heading.name))


def _name_of(file_name: str) -> str:
    """A file's name without Notion's id, and without Logseq's escapes for `/` and `?`."""
    name = NOTION_ID.sub("", file_name).replace("___", "/")
    unescaped = unquote(name)
    return name if "\ufffd" in unescaped or not unescaped.isprintable() else unescaped


def _bare_title(markdown: str, body: str) -> str:
    bare = _BARE_TITLE.match(markdown)
    # That line of the body, which is blank if it was an MDX import or the like.
    return " ".join(_line(body, markdown.count("\n", 0, bare.start(1)) + 1).split()) if bare else ""


def _line(text: str, number: int) -> str:
    return text.split("\n", number)[number - 1]


def _spells_out(title: str, name: str) -> bool:
    """Whether a title is the file's name with its punctuation, or before it was cut short."""
    title, name = _letters(title), _letters(name)
    return name in title and len(name) * 2 >= min(len(title), 40)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text).casefold()
