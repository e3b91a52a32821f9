"""One page, one hit: identical copies and translations of a page fold into it."""

from collections.abc import Callable
from dataclasses import field

from ....analyzers.language import is_chinese
from ....schemas import fields
from ....schemas.query import Node, OneOf, all_of
from ....schemas.quick_classes import dataclass
from ....schemas.record import LANGUAGES, copy_key
from ...index.engine import IndexReader, Prefetch, Search
from ...index.record_terms import RecordTerms
from ..query.missing import is_a_name
from ..ranking.candidate import Candidate

# A page's versions are its copies and translations.
MAX_VERSIONS = 200
# A whole translation has at least this share of its original's terms.
_WHOLE_LENGTH = 0.75


@dataclass(eq=False)
class HitGroup:
    """A hit, and the pages that fold into it."""

    shown: Candidate
    # The members that the ranker found, best first.
    ranked: list[Candidate] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    translations: list[str] = field(default_factory=list)
    # Which wording of the query its candidates were scored for.
    wording: int = 0


def collapse_keys(record: RecordTerms) -> list[str]:
    """List the keys that a page shares with its translations and with its copies."""
    if not record.translation_key:
        return []
    return [record.translation_key, copy_key(record.source, record.digest)]


def group_candidates(candidates: list[Candidate]) -> list[HitGroup]:
    """Group ranked candidates, best first. A copy of a translation is in the same group too."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]  # halving the path keeps this linear
            key = parents[key]
        return key

    for candidate in candidates:
        if keys := collapse_keys(candidate.record):
            parents[root(keys[0])] = root(keys[1])
    groups: dict[str | Candidate, HitGroup] = {}
    for candidate in candidates:
        key = candidate.record.translation_key
        group = groups.setdefault(root(key) if key else candidate, HitGroup(candidate))
        group.ranked.append(candidate)
    return list(groups.values())


def find_copies_and_translations(
    reader: IndexReader, groups: list[list[RecordTerms]], visible: Node, lang: str = "und"
) -> list[list[RecordTerms]]:
    """Fetch the pages of each group with their copies and translations. `lang` is the query's."""
    keys = [{key for record in group for key in collapse_keys(record)} for group in groups]
    nodes = [OneOf(fields.COLLAPSE, tuple(each)) for each in (set().union(*keys), *keys)]
    most = MAX_VERSIONS * 2
    prefetch = _likely_shown(groups, visible, lang)
    (found,) = reader.search([Search(nodes[0], most, visible)], prefetch) if any(keys) else [[]]
    if len(found) == most:  # one group may have crowded the others out
        return reader.search([Search(node, MAX_VERSIONS + 1, visible) for node in nodes[1:]])
    having: dict[str, list[RecordTerms]] = {}
    for record in found:
        for key in collapse_keys(record):
            having.setdefault(key, []).append(record)
    return [list({r.key: r for key in each for r in having.get(key, ())}.values()) for each in keys]


def _likely_shown(groups: list[list[RecordTerms]], visible: Node, lang: str) -> Prefetch:
    """Name each group's best member in each language, and the translations that the groups lack."""
    keys = [key for group in groups for key in {r.lang: r.key for r in reversed(group)}.values()]
    lacking = [group for group in groups if all(lang not in (r.lang, "und") for r in group)]
    if not (wanted := {r.translation_key for group in lacking for r in group} - {""}):
        return Prefetch(keys)
    langs = tuple(other for other in LANGUAGES if is_chinese(other) == is_chinese(lang))
    translations = [OneOf(fields.COLLAPSE, tuple(wanted)), OneOf(fields.LANG, langs)]
    return Prefetch(keys, all_of([*translations, visible]))


def choose_shown(
    group: HitGroup,
    versions: list[RecordTerms],
    lang: str,
    least_coverage: float,
    score: Callable[[RecordTerms], Candidate | None],
) -> None:
    """Show the member that is nearest to the query's language, and list the others.

    A member that lags behind the one with the most of the query is passed over, however it ranked.
    `score` scores a member that the ranker did not reach, or gives None if it is no hit.
    """
    best, ranked = group.shown, {c.record.key: c for c in group.ranked}
    members = [c.record for c in group.ranked]
    members += sorted((r for r in versions if r.key not in ranked), key=lambda r: r.id)

    def distance(record: RecordTerms) -> int:
        if lang in (record.lang, "und"):
            return 0
        return 1 if is_chinese(record.lang) == is_chinese(lang) else 2

    current = [c for c in group.ranked if c.demoted <= best.demoted]
    fullest = max(current, key=lambda c: (c.named, round(c.coverage, 9)), default=best)
    choice = fullest if _lags(best, fullest, 0.0) else best
    nearer = [record for record in members if distance(record) < distance(choice.record)]
    for record in sorted(nearer, key=distance):
        member = ranked.get(record.key) or score(record)
        if member and member.demoted <= best.demoted and not _lags(member, fullest, least_coverage):
            choice = member
            break
    if choice is not best:
        choice.add((best.score - choice.score, "translation", best.record.id, None))
        group.shown = choice
    shown = group.shown.record
    others = sorted((r for r in members if r.key != shown.key), key=lambda r: r.id)
    group.copies = [r.id for r in others if r.digest == shown.digest][:MAX_VERSIONS]
    group.translations = [r.id for r in others if r.digest != shown.digest][:MAX_VERSIONS]


def _lags(page: Candidate, fuller: Candidate, least_coverage: float) -> bool:
    """Tell whether a page may lack the answer that its translation, with more of the query, has.

    A whole translation may only have chosen other words, so `least_coverage` of the other's is
    enough. That excuses no page with less text or fewer headings, nor one that lacks a name.
    """
    if page.coverage >= fuller.coverage - 1e-9:
        return False
    if fuller.named or page.coverage < fuller.coverage * least_coverage:
        return True
    ours, theirs = page.record, fuller.record
    if ours.length < theirs.length * _WHOLE_LENGTH or _headings(ours) < _headings(theirs):
        return True
    found = {form.word for form in page.matches.counts}
    typed = (form.word for form in fuller.matches.counts if form.literal)
    return any(word not in found and not word.part_of and is_a_name(word) for word in typed)


def _headings(record: RecordTerms) -> int:
    return len(record.names()[1].splitlines())
