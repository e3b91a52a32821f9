"""The .gitignore files inside a source. Those above it and git's own settings do not count."""

import contextlib
import re
import unicodedata

from ...schemas.quick_classes import NamedTuple

FILE_NAME = ".gitignore"


class Rule(NamedTuple):
    """One line of a .gitignore file."""

    # The folder that holds the file, from the source: empty, or with a `/` at its end.
    folder: str
    pattern: re.Pattern[str]
    # With a `/` before its end, a line is a path from `folder`. Any other is a name at any depth.
    is_path: bool
    ignores: bool


def parse_rules(folder: str, text: str) -> tuple[Rule, ...]:
    """The rules of the .gitignore in `folder`. Like git, this passes over an invalid line."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules = []
    for line in unicodedata.normalize("NFC", text).split("\n"):
        with contextlib.suppress(ValueError, re.error):
            # `a/**` is what lies inside `a`, where pathspec would take `a` itself too.
            glob = GitIgnoreSpecPattern(re.sub(r"/\*\*(?=/? *$)", "/**/*", line))
            if glob.include is not None and glob.regex:
                is_path = "/" in line.rstrip().removesuffix("/")
                rules.append(Rule(folder, glob.regex, is_path, glob.include))
    return tuple(rules)


def is_ignored(rules: tuple[Rule, ...], path: str) -> bool:
    """Whether the last rule that names `path` itself ignores it. A folder ends in `/`.

    `rules` are those of the folders above `path`, outermost first. The caller must not enter an
    ignored folder: as in git, nothing inside one can be brought back.
    """
    name = path[path.rfind("/", 0, -1) + 1 :]
    for rule in reversed(rules):
        tested = path[len(rule.folder) :] if rule.is_path else name
        if match := rule.pattern.search(tested):
            # pathspec also matches what lies inside a matching folder, and marks that `/`.
            names_a_parent = match.lastgroup and match.end() < len(tested)
            if not names_a_parent:
                return rule.ignores
    return False
