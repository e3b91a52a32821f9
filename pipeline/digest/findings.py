"""Which of lint's findings are new, as the files are now."""

import os
from pathlib import PurePosixPath
from urllib.parse import unquote

from ...schemas.changes import Change, path_of
from ...schemas.digest import DigestItem
from ...schemas.errors import InputError
from ...schemas.findings import Finding
from ...schemas.record import digest_of
from ..access.policy import Access, access_for
from ..lint.run import lint
from .audience import Audience
from .memory import Memory, Start


def new_findings(
    audience: Audience, memory: Memory, start: Start, changes: list[Change], language: str
) -> list[DigestItem | None]:
    """Return the findings that appeared after the start, worst first. None is not to be named."""
    settings = audience.settings
    access = Access(list(settings.sources), None)
    if not audience.is_owner:
        access = access_for(settings, audience.caller, audience.purpose)
    try:
        findings = lint(settings, access, (), (), (), language).findings
    except InputError:  # a folder that has never been in reach, which a sync reports
        paths = {
            name: settings.resolve(settings.sources[name].path or "") for name in access.sources
        }
        readable = [name for name, path in paths.items() if os.access(path, os.R_OK)]
        findings = lint(settings, access._replace(sources=readable), (), (), (), language).findings

    # A finding is the same one after its page, or the page that it is about, has moved.
    former = {change.new: change.old for change in changes if change.kind == "moved"}
    former |= {path_of(new): path_of(old) for new, old in former.items()}
    keys = {_key(finding, {}): _key(finding, former) for finding in findings}
    written = {change.new for change in changes if change.edited or not change.old}
    vacated = {_stem(path_of(c.old)) for c in changes if c.old and c.old != c.new}
    likely = {_key(f, {}) for f in findings if f.id in written or _stem(f.target) in vacated}
    new_keys = memory.new_findings(keys, start, likely)
    new = [finding for finding in findings if _key(finding, {}) in new_keys]

    indexed = audience.indexed(finding.id for finding in new)
    return [
        DigestItem(
            finding.id,
            indexed[finding.id].title if finding.id in indexed else finding.path,
            rule=finding.rule,
            line=finding.line,
            # A link to a hidden page is broken, and its message would name that page.
            message=finding.message if audience.hides_nothing else None,
        )
        if audience.may_name(finding.id)
        else None
        for finding in new
    ]


def _key(finding: Finding, renamed: dict[str, str]) -> str:
    """Return a short hash of the finding's `key`, with these ids and paths replaced."""
    return digest_of(ascii([renamed.get(part, part) for part in finding.key]))[:12]


def _stem(address: str) -> str:
    return PurePosixPath(unquote(address.partition("#")[0])).stem.casefold()
