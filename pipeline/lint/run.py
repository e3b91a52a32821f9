"""The table of rules, and running them."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fnmatch import translate

from ...schemas.errors import UsageError
from ...schemas.findings import Finding, LintReport
from ...schemas.record import record_id
from ...schemas.replies import BrokenLink, PageRef, WikiLinks
from ...schemas.settings import Settings
from ..access.policy import Access
from ..files.globs import folders_above, glob_matcher
from ..sources.paths import tidy_path
from . import anchors, drift, duplicates, front_matter, layout, links, raw_sources, translations
from .reading import PageReader
from .rule import Fault, Rule
from .wiki import Wiki

# Worst first. A new rule is a check, a row here, and its name in `schemas.settings.LintRule`.
RULES = (
    Rule("broken-link", "error", links.broken_links),
    Rule("broken-anchor", "error", anchors.broken_anchors),
    Rule("front-matter", "warning", front_matter.front_matter),
    Rule("missing-source", "warning", raw_sources.missing_sources),
    Rule("ambiguous-link", "warning", links.ambiguous_links),
    Rule("orphan", "warning", layout.orphans, layout.orphans_where_links_matter),
    Rule("source-drift", "warning", drift.source_drift),
    Rule("contested", "warning", front_matter.contested),
    Rule("stale", "warning", raw_sources.stale),
    Rule("duplicate", "warning", duplicates.duplicates),
    Rule("not-in-index", "warning", layout.not_in_index),
    Rule("unknown-tag", "warning", front_matter.unknown_tags),
    Rule("uncited-source", "warning", raw_sources.uncited_sources),
    Rule("oversized", "warning", layout.oversized),
    Rule("translation-behind", "warning", translations.translations_behind),
    Rule("translation-missing", "warning", translations.missing_translations),
)
_BY_CODE = {rule.code: rule for rule in RULES}
_RULES_ON_TARGETS = ("broken-link", "broken-anchor", "ambiguous-link", "missing-source")


def lint(
    settings: Settings,
    access: Access,
    paths: Sequence[str],
    codes: Sequence[str],
    known: Collection[tuple[str, str, str]],
    language: str,
) -> LintReport:
    """Run the rules that `codes` names, or else those that are on. See `Catalog.lint`."""
    if unknown := [code for code in codes if code not in _BY_CODE]:
        raise UsageError(f"There is no rule `{unknown[0]}`. Use any of: {', '.join(_BY_CODE)}.")
    reader = PageReader(settings, access)
    is_named = _PathTest(reader, paths)
    findings, pages = [], 0
    for wiki in _wikis(reader):
        pages += sum(
            is_named(page.source, page.path) and page.is_markdown for page in wiki.all_pages
        )
        for rule in RULES:
            stated = settings.lint.rules.get(rule.code)  # type: ignore[call-overload]
            is_on = rule.code in codes if codes else stated != "off"
            if rule.default_check and not codes and not stated:
                rule = rule._replace(check=rule.default_check)
            severity = stated if stated in ("error", "warning") else rule.severity
            for fault in _faults(wiki, rule) if is_on else ():
                if is_named(fault.place.source, fault.place.path):
                    findings.append(_finding(rule.code, severity, fault, language))
        for path in wiki.attachments.files if is_named.unmatched else ():
            is_named(*wiki.attachments.owner(path))  # a clean source, such as a PDF, is no mistake
    unmatched = [f"There is no page at {path}." for path in is_named.unmatched]
    if paths and len(unmatched) == len(set(paths)):
        raise UsageError(f"{unmatched[0]} Name a file or a folder of a wiki source.")
    new = [finding for finding in findings if finding.key not in known]
    order = {code: number for number, code in enumerate(_BY_CODE)}
    new.sort(key=lambda f: (f.severity != "error", order[f.rule], f.id, f.line, f.target))
    counts = dict(Counter(finding.rule for finding in new))
    return LintReport(new, counts, pages, len(findings) - len(new), reader.warnings + unmatched)


def wiki_links(settings: Settings, access: Access) -> WikiLinks:
    """List what `broken-link` and `orphan` find, as `links` with no name gives it."""
    reply = WikiLinks([], [])
    for wiki in _wikis(PageReader(settings, access)):
        for code in ("broken-link", "orphan"):
            for fault in _faults(wiki, _BY_CODE[code]):
                page = wiki.by_id[record_id(fault.place.source, fault.place.path)].record
                if code == "orphan":
                    reply.orphans.append(PageRef(page.id, page.title, page.lang))
                else:
                    reply.broken.append(BrokenLink(page.id, page.title, fault.target, fault.line))
    reply.broken.sort(key=lambda link: (link.id, link.line))
    reply.orphans.sort(key=lambda ref: ref.id)
    return reply


def _wikis(reader: PageReader) -> Iterator[Wiki]:
    inners = {nesting.inner.name for nesting in reader.nested}
    return (Wiki(reader, name) for name in reader.selections if name not in inners)


def _faults(wiki: Wiki, rule: Rule) -> Iterator[Fault]:
    """Yield what a rule finds, less what `[lint]` ignores."""
    settings = wiki.reader.settings.lint
    is_ignored_path = glob_matcher(*settings.ignore_paths)
    targets = settings.ignore_targets if rule.code in _RULES_ON_TARGETS else []
    ignored = re.compile("|".join(map(translate, targets))) if targets else None
    for fault in rule.check(wiki):
        spellings = fault.target, fault.target.partition("#")[0]
        if not (
            is_ignored_path(fault.place.path) or (ignored and any(map(ignored.match, spellings)))
        ):
            yield fault


def _finding(code: str, severity: str, fault: Fault, language: str) -> Finding:
    message, remedy = (
        each.say(language, target=fault.target, **fault.values) for each in fault.complaint
    )
    source, path = fault.place.source, fault.place.path
    id = record_id(source, path)
    return Finding(code, severity, id, fault.line, message, remedy, path, fault.target)


class _PathTest:
    """Tells whether a file is in the files and folders that were named. With none, each is.

    It asks nothing of the disk about them, so a hidden file is like one that is not there.
    """

    def __init__(self, reader: PageReader, paths: Sequence[str]) -> None:
        self._is_for_all, self.unmatched = not paths, dict.fromkeys(paths)
        # By source: each path that was named, as a path from that source's folder.
        self._named: dict[str, dict[str, str]] = {name: {} for name in reader.selections}
        for name, selection in reader.selections.items() if paths else ():
            top = os.path.dirname(selection.root) if selection.root.is_file() else selection.root
            for root in {os.path.abspath(top), os.path.realpath(top)}:
                for path in paths:
                    named = os.path.abspath(reader.settings.resolve(path))
                    is_above = os.path.commonpath([root, named]) == named
                    inner = "" if is_above else tidy_path(os.path.relpath(named, root))
                    self._named[name][inner] = path

    def __call__(self, source: str, path: str) -> bool:
        if self._is_for_all:
            return True
        places = ["", *(folder[:-1] for folder in folders_above(path)), path]
        named = [self._named[source][place] for place in places if place in self._named[source]]
        for each in named:
            self.unmatched.pop(each, None)
        return bool(named)
