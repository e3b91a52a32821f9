"""YAML, TOML, JSON and Logseq front matter. A line that is invalid costs that line alone."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ....analyzers.patterns import lazy_regex
from ....schemas.errors import InputError
from ....schemas.limits import MAX_FRONT_MATTER_CHARS, MAX_NESTING, MAX_YAML_NODES
from ...files.decoding import without_surrogates
from ...files.nesting import TOO_DEEP, check_depth

# Values as written, by key in lower case. A nested key is `outer.inner`.
Keys = dict[str, str | list[str]]

# Hexo allows a block with no opening line.
_OPENING = lazy_regex(r"\s{0,20}?^(---|\+\+\+)[ \t]*\n|(?=title: .*+\n(?:.++\n){0,30}?---$)", re.M)
_CLOSING = {
    "---": re.compile(r"^(?:---+|\.\.\.)[ \t]*$", re.M),
    "+++": re.compile(r"^\+\+\+[ \t]*$", re.M),
}
_KEY_FIRST = lazy_regex(r"""(?:\s|#.*+)*+(?:\{|\[[\w.]++\]\n|["']?\w[\w .-]*+["']?[ \t]*+[:=：])""")
# Colour codes and control characters, which come with pasted text and which YAML refuses.
_INVISIBLE = lazy_regex(r"[\x00-\x08\x0b-\x1f\x7f](?:(?<=\x1b)\[[0-9;]*+m)?")
_USUAL_KEYS = ("title", "tags", "date", "layout")
_KNOWN_KEY = lazy_regex(rf"^(?:# ?)?(?:{'|'.join(_USUAL_KEYS)}) ?[:=]", re.M | re.I)
_HEADING_FIRST = lazy_regex(r"\s*\n#{1,6} .*+\n\n")
# Hugo's JSON has no fence, so only a usual key tells it from a note that starts with pasted JSON.
_JSON_BLOCK = lazy_regex(r"\{(?:.*\}|.*+\n(?:(?!\}).*+\n)*+\})[ \t]*$", re.M)
_KNOWN_JSON_KEY = lazy_regex(rf'(?:\A\{{|\n) {{0,4}}"(?:{"|".join(_USUAL_KEYS)})" *+:', re.I)
_TOO_LONG = f"it has over {MAX_FRONT_MATTER_CHARS:,} characters; shorten it"
# `key:: value`, as Logseq and Obsidian's Dataview write it.
FIELD = re.compile(r"^[ \t]*+(?:- )?(\w[\w .-]{0,60}+)::(?: ++(.*+)|$)", re.M)
_LEADING_FIELDS = lazy_regex(r"\n*+(?:- )?(?: *+\w[\w .-]{0,60}+::(?: .*+)?(?:\n|\Z))++")


def split_front_matter(text: str, warn: Callable[[str], None]) -> tuple[Keys, str]:
    """The front matter's values, and the text with their lines left blank."""
    keys, text = _split_json(text, warn) if text[:1] == "{" else _split_fenced(text, warn)
    if fields := _LEADING_FIELDS.match(text):
        keys = {key.strip().lower(): value for key, value in FIELD.findall(fields[0])} | keys
        text = "\n" * fields[0].count("\n") + text[fields.end() :]
    return keys, text


def _split_json(text: str, warn: Callable[[str], None]) -> tuple[Keys, str]:
    """The same for a JSON object at the very start. One that is invalid stays as text."""
    if not (block := _JSON_BLOCK.match(text)):
        return {}, text
    keys: Keys = {}
    try:
        table = json.loads(block[0], parse_int=str, parse_float=str)
        if not any(key.lower() in _USUAL_KEYS for key in table):
            return {}, text
        if block.end() > MAX_FRONT_MATTER_CHARS:
            raise InputError(_TOO_LONG)
        check_depth([table])
        _flatten(table, "", keys)
    except InputError as error:
        warn(f"its front matter was ignored: {error}")
    except (json.JSONDecodeError, RecursionError) as error:
        if _KNOWN_JSON_KEY.search(block[0]):
            line = getattr(error, "lineno", None)
            cause = f"it has invalid JSON on line {line}; correct it" if line else TOO_DEEP
            warn(f"its front matter was read as text: {cause}")
        return {}, text
    return keys, "\n" * block[0].count("\n") + text[block.end() :]


def _split_fenced(text: str, warn: Callable[[str], None]) -> tuple[Keys, str]:
    """The same for a block between `---` or `+++` lines, which may also be two rules."""
    opening = _OPENING.match(text)
    if not opening:
        return {}, text
    fence, start = opening[1] or "---", opening.end()
    closing = _CLOSING[fence].search(text, start)
    has_keys = bool(_KEY_FIRST.match(text, start))
    if not closing:
        if has_keys:
            warn(f"its front matter has no closing `{fence}` and was read as text; add one")
        return {}, text
    block = _INVISIBLE.sub("", text[start : closing.start()]).replace("\xa0", " ")
    is_certain = bool(_KNOWN_KEY.search(block)) or not block.strip()
    if _HEADING_FIRST.match(block) and not is_certain:
        return {}, text
    lines_above, prose = text.count("\n", 0, start), "\n" * block.count("\n")
    try:
        if len(block) > MAX_FRONT_MATTER_CHARS:
            raise InputError(_TOO_LONG)
        keys = _parse(block, fence)
        if not (keys or has_keys or is_certain):
            return {}, text
        if keys is None:
            keys, prose = _parse_entries(block, fence, lines_above + 1, warn)
    except InputError as error:  # past a limit
        if not has_keys:
            return {}, text
        warn(f"its front matter was ignored: {error}")
        keys = {}
    return keys, "\n" * lines_above + prose + text[closing.end() :]


# A line that YAML reads just as it stands. Most front matter has no other, and skips the parser,
# whose import alone is a noticeable part of the sync of one page.
_PLAIN_LINE = lazy_regex(
    r"""^(\w++): ++(?:([\w<(/.](?:[^\n:#]++|:\S)*+)|"([^"\\\n]*+)"|"""
    r"""(\[(?: *+(?:\w[\w .-]*+|"[\w .-]*+")(?:,|(?=\])))*+\]))\n""",
    re.M,
)
# YAML would take `[[Page]]` for nested lists, and `#tag` or `Issue #12` for a comment.
_MEANT_AS_TEXT = lazy_regex(
    r"^( *+- ++|[^\s#:][^\n:]*+: ++(?=.*+\n(?![ \t-])))(\[\[.*|#[^\s#].*|\w[^\n#]*+(?<= )#\d.*)",
    re.M,
)


def _parse(block: str, fence: str) -> Keys | None:
    """The values of a block, or None if it is invalid. Raises InputError past a limit."""
    if fence == "---" and len(lines := _PLAIN_LINE.findall(block)) == block.count("\n"):
        return {
            key.lower(): items[1:-1].replace('"', "").split(",") if items else plain or quoted
            for key, plain, quoted, items in lines
        }
    # The parsers are imported late, since the sync of one plain page needs neither.
    import yaml

    from ...files.toml_files import load_toml

    try:
        table = load_toml(block) if fence == "+++" else _load_yaml(block)
    except (yaml.YAMLError, ValueError) as error:
        if "nesting depth" in str(error):  # libyaml looks ahead, and has a limit of its own
            raise InputError(TOO_DEEP) from None
        return None
    if table and not isinstance(table, dict):
        return None
    keys: Keys = {}
    _flatten(table or {}, "", keys)
    return keys


def _load_yaml(block: str) -> Any:
    import yaml

    # The base loader keeps `no`, `1.10` and dates as the strings that the author wrote.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    if "*" in block or sum(map(block.count, "[{-:?")) > MAX_NESTING:
        _check_expansion(block, loader)
    if "[[" in block or "#" in block:
        block = _MEANT_AS_TEXT.sub(lambda m: m[1] + json.dumps(m[2], ensure_ascii=False), block)
    return yaml.load(block, loader)


def _check_expansion(block: str, loader: Any) -> None:
    """Measure depth, and size with aliases expanded, from the parser's events alone."""
    import yaml

    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(block, loader):
        if isinstance(event, yaml.AliasEvent):
            nodes += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = nodes - before
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            nodes += 1
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 20
            nodes += sizes[event.anchor]
        if len(open_collections) > MAX_NESTING:
            raise InputError(TOO_DEEP)
        if nodes > MAX_YAML_NODES:
            raise InputError(f"it expands to over {MAX_YAML_NODES:,} values; use fewer aliases")


_MAX_KEY_CHARS = 200


def _flatten(value: Any, key: str, keys: Keys, in_list: bool = False) -> None:
    """Add each scalar within `value` to `keys`, as text."""
    if isinstance(value, dict):
        for name, inner in value.items():
            name = without_surrogates(name).strip().lower()
            _flatten(inner, (f"{key}.{name}" if key else name)[:_MAX_KEY_CHARS], keys, in_list)
    elif isinstance(value, list):
        for item in value:
            _flatten(item, key, keys, in_list=True)
    elif value is not None:
        text = str(value).lower() if isinstance(value, bool) else without_surrogates(str(value))
        if in_list and isinstance(items := keys.get(key), list):
            items.append(text)
        else:
            keys[key] = [text] if in_list else text


# A line, with the lines that continue it: indented ones, list items and a closing bracket.
_ENTRY = lazy_regex(r".*+\n(?:\n*+[ \t\]}-].*+\n)*+")
_KEY_AND_VALUE = lazy_regex(
    r"""[ \t]*+["']?(\w[\w .-]{0,60}+)["']? *+(?:::?(?!//)|[=：])(.*)""", re.S
)
_LIST_ITEM = lazy_regex(r"\n[ \t]*+- *+")


def _parse_entries(
    block: str, fence: str, line: int, warn: Callable[[str], None]
) -> tuple[Keys, str]:
    """Read an invalid block one key at a time, and an invalid value as the text that it is.

    Also returns the block with all its keys' lines left blank: what remains is the page's prose.
    """
    keys: Keys = {}
    rest, bad_lines, has_prose = [], [], False
    for table, entry in _entries(block, fence):
        found = _parse(table + entry, fence)
        if found is None:
            bad_lines.append(line)
            if written := _KEY_AND_VALUE.match(entry):
                key = f"{table.strip().strip('[]')}.{written[1]}".strip(". ").lower()
                found = {key: _as_written(written[2])}
        keys |= found or {}
        has_prose |= found is None
        rest.append("\n" * entry.count("\n") if found else entry)
        line += entry.count("\n")
    if bad_lines:
        warn(
            f"its front matter has invalid {'TOML' if fence == '+++' else 'YAML'} on line "
            f"{', '.join(map(str, bad_lines[:3]))}, which was read as plain text; "
            "try quoting the value"
        )
    # Among prose a `#` line is a heading, and among keys alone it is a comment.
    return keys, "".join(rest) if has_prose else "\n" * block.count("\n")


def _entries(block: str, fence: str) -> Iterator[tuple[str, str]]:
    """Each entry of a block, after the TOML table header that it stands under."""
    import textwrap

    table = ""
    for entry in _ENTRY.findall(textwrap.dedent(block)):
        if fence == "+++" and entry.startswith("["):
            yield "", entry
            table = entry[: entry.index("\n")][:_MAX_KEY_CHARS] + "\n"
        else:
            yield table, entry


def _as_written(value: str) -> str | list[str]:
    """An invalid value without the quotes, brackets or dashes that its author meant as syntax."""
    first, *items = _LIST_ITEM.split(value)
    first = first.strip()
    if first.startswith("[") and first.count("]") == first.endswith("]"):
        items += re.split("[,，]", first.strip("[]"))
    elif items:
        items.insert(0, first)
    return list(map(_unquoted, items)) if items else _unquoted(first)


def _unquoted(value: str) -> str:
    value = value.strip()
    quote = value[:1]
    if quote in ("'", '"') and (value.endswith(quote) or value.count(quote) == 1):
        return value[1:].removesuffix(quote)
    return value


def texts(keys: Keys, *names: str) -> list[str]:
    """The distinct values of these keys, each on one line, without empty ones."""
    found: list[str] = []
    for name in names:
        if value := keys.get(name):
            found += [value] if isinstance(value, str) else value
    if not found:
        return found
    tidy = dict.fromkeys([" ".join(text.split()) for text in found])
    return [text for text in tidy if text not in ("", "null", "~")]
