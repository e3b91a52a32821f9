"""What a search found, and the hits that a reply shows of it."""

import os
from dataclasses import field

from ....schemas.hits import Hit, Share
from ....schemas.quick_classes import NamedTuple, dataclass
from ....schemas.record import AgentDetail, Record
from ....schemas.settings import Settings
from ..query.missing import missing_words
from ..query.plan import LITERAL
from ..ranking.candidate import Candidate, ScorePart
from .attempt import Attempt
from .clues import WordingMatch
from .collapse import HitGroup
from .snippets import Excerpt, SnippetFinder


@dataclass(eq=False)
class SearchResult:
    """The outcome of a search, before any record's text is read."""

    # One for each wording of the query.
    attempts: list[Attempt]
    groups: list[HitGroup]
    weak: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def ranker_used(self) -> str:
        """The ranker that was asked for, or `blend` if `hybrid` had to do without vectors."""
        used = [attempt.ranking.ranker_used for attempt in self.attempts]
        return "blend" if "blend" in used else used[0]

    @property
    def substitutions(self) -> dict[str, str]:
        """What the query said, and what was searched for in its place."""
        return {typed: meant for a in self.attempts for typed, meant in a.substitutions.items()}

    @property
    def missing_words(self) -> list[str]:
        """The query's words that none of the caller's records has, in any form."""
        words = (word for a in self.attempts for word in missing_words(a.given.plan))
        return list(dict.fromkeys(word.text for word in words))

    def matches_of(self, group: HitGroup) -> list[WordingMatch]:
        """Tell what each wording matches in a hit. The one that found it comes first."""
        found, *others = sorted(self.attempts, key=lambda a: a is not self.attempts[group.wording])
        candidates = [group.shown, *(a.given.scorer.matched(group.shown.record) for a in others)]
        return [
            WordingMatch(candidate, attempt.given.plan, attempt.given.scorer.weights)
            for candidate, attempt in zip(candidates, [found, *others], strict=True)
        ]


class Found(NamedTuple):
    """One hit with its record."""

    group: HitGroup
    record: Record
    snippets: SnippetFinder
    stale: bool
    # None for a page, and where there is no policy, under which nothing can be called.
    may_call: bool | None = None

    def hit(self, excerpt: Excerpt, explain: bool, with_idf: bool) -> Hit:
        """Build the hit that a reply shows."""
        candidate, record = self.group.shown, self.record
        parts = sorted(candidate.parts, key=lambda part: -part[0]) if explain else None
        agent = record.detail if isinstance(record.detail, AgentDetail) else None
        return Hit(
            id=record.id,
            kind=record.kind,
            source=record.source,
            path=record.path,
            title=record.title,
            lang=record.lang,
            score=candidate.score,
            **excerpt._asdict(),
            page=record.page_at(excerpt.line),
            digest=record.digest,
            stale=self.stale,
            coverage=round(candidate.coverage, 4),
            copies=self.group.copies,
            translations=self.group.translations,
            endpoint=agent.endpoint if agent else None,
            binding=agent.binding if agent else None,
            tenant=agent.tenant if agent else None,
            explain=None if parts is None else [_share(part, with_idf) for part in parts],
            updated=record.updated,
            tags=record.tags,
            translated=_is_translated(candidate),
            may_call=None if record.kind == "page" else bool(self.may_call),
        )


def add_files(hits: list[Hit], found: list[Found], settings: Settings) -> None:
    """Give each hit the path of its file, unless it is from a live source or the file has gone."""
    roots: dict[str, tuple[str, bool]] = {}
    for hit, each in zip(hits, found, strict=True):
        if (path := settings.sources[hit.source].path) and each.record.file:
            if path not in roots:
                roots[path] = (root := str(settings.resolve(path))), os.path.isdir(root)
            root, is_folder = roots[path]
            file = f"{root}/{each.record.file}" if is_folder else root
            hit.file = file if (is_folder and not hit.stale) or os.path.isfile(file) else None


def _is_translated(candidate: Candidate) -> bool:
    """Tell whether some word of the query matched only in the other script."""
    forms = [form for form in candidate.matches.counts if form.word.han != form.form.han]
    as_typed = {form.word for form in candidate.matches.counts if form not in forms}
    return any(as_typed.isdisjoint([form.word, form.word.part_of]) for form in forms)


def _share(part: ScorePart, with_idf: bool) -> Share:
    amount, field_name, term, idf = part
    if isinstance(term, str):
        return Share(term, field_name, amount, idf if with_idf else None)
    origin = term.form.origin
    stands_for = None if origin == LITERAL else term.word.text
    return Share(
        term.form.text, field_name, amount, term.idf if with_idf else None, stands_for, origin
    )
