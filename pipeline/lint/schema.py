"""What an llm-wiki's SCHEMA.md asks for. Its owner may reshape it, so it is read leniently."""

import re

from ...schemas.record import Record

_TAXONOMY = re.compile(r"taxonomy|标签(?:体系|分类)|標籤(?:體系|分類)", re.IGNORECASE)
_TAGS = re.compile(r"\btags?\b|标签|標籤", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,，、;；|()（）]|\s[-–—]+\s|——")
_LABEL = re.compile(r"[:：]")
_MARKED_TAG = re.compile(r"`#?([^`,]+)`|(?<!\S)#([^\s#,，、]+)")
_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")
_TEMPLATE = re.compile(r"^( *)---\n((?:\1.*\n|\n){1,60}?)\1--- *$", re.MULTILINE)
_KEY = re.compile(r"([a-z_][\w-]*):")
_OPTIONAL = re.compile(r"#.*(?:optional|可选|可選|\bonly\b|\bif\b|\bwhen\b)", re.IGNORECASE)
_ALWAYS_OPTIONAL = ("confidence", "contested", "contradictions", "aliases")


def template_keys(schema: Record) -> list[str]:
    """List the required keys of the front matter that it shows in code, if it shows any.

    If there is a template for each type of page, these are the keys that all of them require.
    """
    templates = []
    for passage in schema.passages:
        if passage.kind == "code":
            lines = schema.text.split("\n")[passage.first_line - 1 : passage.last_line]
            found = _TEMPLATE.search("\n".join(lines))
            keys = _required(found[2].split("\n"), len(found[1])) if found else []
            templates += [keys] if "title" in keys and "sha256" not in keys else []
    return [key for key in templates[0] if all(key in t for t in templates)] if templates else []


def _required(lines: list[str], indent: int) -> list[str]:
    keys = []
    for line in lines:
        if line.lstrip().startswith("#") and _OPTIONAL.search(line):  # as are all the keys below
            break
        if (key := _KEY.match(line, indent)) and not _OPTIONAL.search(line):
            keys.append(key[1])
    return [key for key in keys if key not in _ALWAYS_OPTIONAL]


def allowed_tags(schema: Record) -> set[str]:
    """Return the tags in its taxonomy, in lower case. It may have none."""
    sections = [s for s in schema.sections if _TAXONOMY.search(s.name) and _TAGS.search(s.name)]
    sections = sections or [s for s in schema.sections if _TAGS.search(s.name)]
    lines, tags = schema.text.lower().split("\n"), set()
    for first, last in map(schema.lines_of, sections):
        for number in range(first + 1, last + 1):
            passage, line = schema.passages.at(number), lines[number - 1]
            if passage and passage.kind not in ("heading", "table_header"):
                tags |= _tags_in(line, is_prose=passage.kind == "paragraph")
    return tags - {""}


def _tags_in(line: str, is_prose: bool) -> set[str]:
    """Read `Group: a, b`, `a: what it is for`, a table's row, or tags that are marked as such."""
    tags = {one or other for one, other in _MARKED_TAG.findall(line)}
    label, *listed = _LABEL.split(_BULLET.sub("", line), 1)
    items = [item.strip(" \t*_`#.。[]\"'-") for item in _SEPARATOR.split("".join(listed) or label)]
    is_list = len(items) > 1 and all(item.count(" ") < 2 for item in items)
    if is_list or not is_prose:
        tags.update(items)
    if not is_list and not is_prose:
        tags.add(label.strip(" \t*_`#"))
    return tags
