"""Globs as Lucene's regular expressions, so that a cluster applies them before it takes the top K.

A glob must match just what `files.globs` matches with it, so that both engines read it alike. That
includes its treatment of a line break in a path.
"""

import re
from functools import lru_cache

from ....schemas.errors import DeniedError
from ...files.globs import glob_parts

# An escaped character, a set in brackets (its negation and its members), or any one character.
_TOKEN = re.compile(r"\\(.)|\[([!^]?+)(\]?+[^\]]*)\]|(.)", re.DOTALL)
_MEMBER = re.compile(r"(.)(?:-(.))?", re.DOTALL)
# Such as `[[:alpha:]]`, which git and pathspec read differently.
_NAMED_CLASS = re.compile(r"\[([:=.]).*\1$")
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}
_FOLDERS = "[^\n]+"


def escaped(text: str) -> str:
    """Return the expression that matches exactly this text."""
    return "".join(c if c.isalnum() or not c.isascii() else f"\\{c}" for c in text)


@lru_cache(maxsize=4096)
def lucene_regex(glob: str) -> str | None:
    """Translate a glob, or return None if it matches nothing.

    Raises DeniedError for one that cannot be translated, since it may stand for a deny rule.
    """
    match parts := glob_parts(glob):
        case []:
            return None
        case ["**"] | ["**", "*"]:
            return ".*[^\n].*"
        case ["**", "*", "**"]:
            return ".*/.*"
    regex, slash = "", ""
    for at, part in enumerate(parts):
        if part != "**":
            regex += slash + ("[^/]+" if part == "*" else _TOKEN.sub(_translated, part))
            slash = "/"
        elif at < len(parts) - 1:
            regex += f"(/{_FOLDERS})?" if at else f"({_FOLDERS}/)?"
    # A folder's name also matches all that is in it, unless it is a bare `*`.
    return regex + {"**": "/.*", "*": "/?\n?"}.get(parts[-1], "(/.*|\n?)")


def _translated(token: re.Match[str]) -> str:
    literal, negation, members, other = token.groups()
    if members is None:
        return _WILDCARDS.get(other) or escaped(literal or other)
    if _NAMED_CLASS.search(members):
        raise DeniedError(
            "Denied: a path glob cannot be sent to the cluster. "
            "Simplify its `[...]`, in the filter, the policy or `demote`."
        )
    ranges = ("-".join(map(escaped, filter(None, ends))) for ends in _MEMBER.findall(members))
    return f"[{'^' * bool(negation)}{''.join(ranges)}]"
