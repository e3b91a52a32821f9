"""The few lines that a hit shows of its record."""

from collections.abc import Sequence
from functools import cached_property

from ....analyzers.analyzer import Analyzer
from ....schemas.quick_classes import NamedTuple
from ....schemas.record import Record
from ....schemas.sections import section_label
from ...files.steps import Steps, at_once
from .clues import WordingMatch
from .highlights import SNIPPET_WIDTH, Highlighter, Span
from .passages import PassageScorer
from .pieces import Piece, Pieces

# So many further pieces are considered, if their scores are within so much of the best one's.
_RIVALS, _RIVAL_WITHIN = 3, 3.0
# How many matches are compared for the first hit, and for late ones, which few people read.
_MOST_MATCHES, _FEWEST_MATCHES = 8, 2


class Excerpt(NamedTuple):
    """The fields of a `Hit` that show where it matched."""

    snippet: str
    highlights: list[Span]
    section: str | None = None
    line: int | None = None
    lines: tuple[int, int] | None = None
    skill: str | None = None


class SnippetFinder:
    """Finds what to show of one hit."""

    def __init__(
        self, record: Record, wordings: Sequence[WordingMatch], analyzer: Analyzer, rank: int
    ) -> None:
        self.pieces, self._record = Pieces(record), record
        self.wordings, self._analyzer = wordings, analyzer
        self._rank, self._matches = rank, max(_MOST_MATCHES // rank, _FEWEST_MATCHES)

    @cached_property
    def passages(self) -> PassageScorer:
        """What scores the hit's passages."""
        return PassageScorer(self.pieces, self.wordings, self._rank)

    @cached_property
    def highlighter(self) -> Highlighter:
        """What marks the hit's matched terms in any piece of its text."""
        forms = [form for each in self.wordings for form in each.candidate.matches.counts]
        phrases = [phrase for each in self.wordings for phrase in each.plan.phrases]
        return Highlighter(forms, phrases, self._analyzer)

    def excerpt(self) -> Excerpt:
        """Return the snippet to show, with its section and lines, or its skill."""
        return at_once(self.excerpt_steps())

    def excerpt_steps(self) -> Steps[Excerpt]:
        """Do as `excerpt` does, in steps."""
        record, window = self._record, self.highlighter.window
        description = record.detail.description
        if record.kind == "agent" and (skills := self.skills()):
            skill, text = record.skills[skills[0]], self._text_of_skill(skills[0])
            return Excerpt(*window(text), skill["name"], skill=skill["id"])
        if record.kind != "page":
            excerpt = Excerpt(*window(description or record.title))
            if excerpt.highlights or not self.passages.has_matches():
                return excerpt
        yield
        scorer = self.passages
        yield
        if not (scored := (yield from scorer.best(self._matches, 1 + _RIVALS))):  # it has no text
            return Excerpt(*window(description or record.title), line=1)
        (most, best), *others = scored
        if record.kind != "page":
            return Excerpt(*window(best.text))
        yield
        rivals = [piece for score, piece in others if score > most - _RIVAL_WITHIN]
        return (yield from self._of_page(best, rivals))

    def _of_page(self, best: Piece, rivals: list[Piece]) -> Steps[Excerpt]:
        """Show the best piece with what fits around it, and then any rival from further away."""
        record, scorer, pieces = self._record, self.passages, self.pieces
        shown = self._fitting(best, rivals)
        yield
        section = pieces.section_of(best.first_line)
        near = sorted(piece for piece in shown if pieces.section_of(piece.first_line) == section)
        texts = [pieces.one_line(near), *(pieces.one_line([p]) for p in shown if p not in near)]
        texts[0] = "…" * bool(near[0].number) + texts[0]
        if not texts[1:] and near[-1] is not pieces.of(near[-1].passage)[-1]:
            texts[0] += "…"
        if not scorer.has_matches() and not scorer.is_prose(best) and record.detail.description:
            texts = [record.detail.description]
        name = section_label(record.sections, section) if section >= 0 else None
        lines = near[0].first_line, near[-1].last_line
        yield
        snippet, marks = self.highlighter.window(text := " … ".join(texts))
        heading = record.sections[section].name if section >= 0 else record.title
        if not marks and (heading != record.title or not scorer.is_prose(best)):
            headed = self.highlighter.window(f"{heading}: {text}")  # to show why it is a hit
            snippet, marks = headed if headed[1] else (snippet, marks)
        return Excerpt(snippet, marks, name, best.first_line, lines)

    def _fitting(self, best: Piece, rivals: list[Piece]) -> list[Piece]:
        """Take the best piece, its table's header, its rivals and what follows, while they fit."""
        pieces, shown, room = self.pieces, [best], SNIPPET_WIDTH - best.width

        def take(piece: Piece | None) -> bool:
            nonlocal room
            if piece and piece not in shown and piece.width + len(" … ") <= room:
                shown.append(piece)
                room -= piece.width + len(" … ")
            return piece in shown

        take(pieces.header(best) if best.kind in ("row", "code") else None)
        for rival in rivals:
            take(rival)
        for piece in pieces.after(best):
            if piece.kind == "heading" or pieces.is_link_list(piece.first_line) or not take(piece):
                break
        take(pieces.of(best.passage)[best.number - 1] if best.number else pieces.header(best))
        return shown

    def skills(self) -> list[int]:
        """List the indexes of an agent's matching skills, best first."""
        score, spans, scores = self.highlighter.score, self.highlighter.spans, []
        for index, skill in enumerate(self._record.skills):
            named = score(spans(" ".join([skill["name"], *skill["tags"]])))
            scores.append((-named - score(spans(self._text_of_skill(index))), index))
        return [index for total, index in sorted(scores) if total]

    def _text_of_skill(self, index: int) -> str:
        return self.pieces.text.of(self._record.passages[index])
