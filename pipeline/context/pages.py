"""What a context shows of its pages: the likeliest answers for their tokens, from any page."""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from operator import mul
from typing import Any, NamedTuple

from ...analyzers.language import is_chinese
from ...schemas.record import Record
from ...schemas.sections import section_label
from ..search.results.hits import Found
from ..search.results.pieces import Piece
from .budget import largest_fitting
from .quoting import quote
from .summaries import NAME_CHARS, clip


class PageFeatures(NamedTuple):
    """What tells whether a page holds the answer. Their weighted sum adds to its pieces' scores."""

    # The logarithms of its score, and of what its words earned, as shares of the best page's.
    log_score: float
    log_match_score: float
    log_rank: float
    coverage: float
    is_in_the_language_asked: float
    # In a longer page, any one piece is less likely to be the answer.
    log_passages: float


WEIGHTS = PageFeatures(
    log_score=1.6,
    log_match_score=2.3,
    log_rank=-0.4,
    coverage=3.3,
    is_in_the_language_asked=1.7,
    log_passages=-1.0,
)
_LEAST_SHARE = 0.02
# A page is not read until a piece with this score would be the best offer.
_USUAL_BEST_PIECE = 7.5
# Its next match is looked for once the offers fall this far below its last one.
_NEXT_MATCH = 1.5
# What a piece is charged beside its own tokens when offers are compared: next to text that is
# shown, and in a new place. The first is lower, so that the text reads on.
_TOKENS_TO_READ_ON, _TOKENS_TO_START = 2, 25
_WIDTH_PER_TOKEN = 3.5
# Pieces of one section are shown as one text if they are this near.
_NEAR_LINES = 8
# Choosing ends once this many offers have not fitted. The first of them is cut to fit, if over this
# share of the room is left.
_MISFITS, _ROOM_TO_CUT_FOR = 3, 0.2
# What a piece loses if the same text is shown already, unless it is as short as a closing bracket.
_REPEATED, _LEAST_COMPARED_WIDTH = 6.0, 20
_TOKENS_OF_A_KEY, _TOKENS_OF_LINES = 3, 7
_COMPARED_PIECES = 40
_LEAST_CUT_CHARS = 20
_ABOUT_CHARS = 300
_SHORT_HEADING_BYTES = 12


def page_features(hits: list[Found]) -> Iterator[PageFeatures]:
    """Work out the features of some pages, which are in their rank."""
    candidates = [hit.group.shown for hit in hits]
    best = max((candidate.score for candidate in candidates), default=0)
    best_match = max((candidate.match_score for candidate in candidates), default=0)
    for rank, (hit, candidate) in enumerate(zip(hits, candidates, strict=True), 1):
        share = candidate.score / best if best > 0 else 1
        # Only `blend` has a match score. A demoted page's does not show that it was demoted.
        by_words = (
            candidate.match_score / best_match
            if candidate.match_score and not candidate.demoted
            else share
        )
        yield PageFeatures(
            math.log(max(share, _LEAST_SHARE)),
            math.log(max(by_words, _LEAST_SHARE)),
            math.log(rank),
            candidate.coverage,
            any(each.plan.chinese == is_chinese(hit.record.lang) for each in hit.snippets.wordings),
            math.log(len(hit.record.passages) + 1),
        )


def _section_name(record: Record, index: int) -> str:
    """Name a section as `show` takes it. A short heading, such as "Added", has its parent too."""
    (name, _, level), label = record.sections[index], section_label(record.sections, index)
    if label != name or len(name.encode(errors="replace")) > _SHORT_HEADING_BYTES:
        return label
    above = (section for section in reversed(record.sections[:index]) if section.level < level)
    parent = next(above, None)
    is_telling = parent and parent.level > 1 and parent.name != record.title
    if parent and is_telling and len(path := f"{parent.name} > {name}") <= NAME_CHARS:
        return path
    return name


class PageEntry:
    """One page of a context, and the pieces that it shows."""

    def __init__(self, hit: Found) -> None:
        self.hit = hit
        # In the order in which they were taken.
        self.shown: dict[Piece, None] = {}
        # Whether a larger budget would show more.
        self.is_cut = False
        # Whether it is included even with no text.
        self.is_named = False
        self._line: tuple[object, str] = None, ""

    def has_text(self) -> bool:
        """Tell whether the page has more than its title."""
        record = self.hit.record
        if len(record.passages) == 1:
            return record.body.strip() != record.title
        return bool(record.passages)

    def line(self) -> str:
        """Write the page as one line of JSON, with its best text first."""
        if self._line[0] != (state := (list(self.shown), self.is_cut)):
            self._line = state, self._written()
        return self._line[1]

    def _written(self) -> str:
        record, order = self.hit.record, {piece: n for n, piece in enumerate(self.shown)}
        runs: list[list[Piece]] = []
        for piece in sorted(self.shown):
            if runs and self._belong_together(runs[-1][-1], piece):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        runs.sort(key=lambda run: min(map(order.__getitem__, run)))
        is_only_named = not runs and self.has_text()
        is_described = not (is_only_named or self.hit.snippets.passages.has_matches())
        fields = {
            "id": record.id,
            "page": clip(record.title, NAME_CHARS),
            "about": is_described and clip(record.detail.description, _ABOUT_CHARS),
            "sections": list(map(self._section, runs)),
            "stale": self.hit.stale,
            "cut": self.is_cut,
        }
        return quote({key: value for key, value in fields.items() if value})

    def _section(self, run: list[Piece]) -> dict[str, Any]:
        """Join some pieces with their headers, and name their section, PDF page and lines."""
        record, pieces = self.hit.record, self.hit.snippets.pieces
        shown = sorted({*run, *filter(None, map(pieces.header, run))})
        fields = {
            "section": self.section_name(run[0]),
            "page": record.page_at(run[0].first_line),
            "lines": f"{shown[0].first_line}:{run[-1].last_line}",
        }
        return {key: value for key, value in fields.items() if value} | {"text": pieces.join(shown)}

    def section_name(self, piece: Piece) -> str:
        """Name a piece's section, unless that is the page's title."""
        record, index = self.hit.record, self.hit.snippets.pieces.section_of(piece.first_line)
        name = _section_name(record, index) if index >= 0 else record.title
        return clip(name, NAME_CHARS) if name != record.title else ""

    def shown_near(self, piece: Piece) -> Piece | None:
        """Return a piece that is shown, and that would be in one text with another."""
        for other in islice(reversed(self.shown), _COMPARED_PIECES):
            if (
                self._belong_together(other, piece)
                if other < piece
                else self._belong_together(piece, other)
            ):
                return other
        return None

    def _belong_together(self, first: Piece, second: Piece) -> bool:
        """Tell whether two pieces, in this order, are shown as one text."""
        is_near = second.first_line - first.last_line <= _NEAR_LINES
        if not (is_near or (first.kind == "row" and first.header_line == second.header_line)):
            return False
        pieces, lines = self.hit.snippets.pieces, (first.first_line, second.first_line)
        return pieces.section_of(lines[0]) == pieces.section_of(lines[1]) and (
            pieces.share_a_page(first, second)
        )


class PassageChooser:
    """Adds pieces to pages for as long as they fit. It counts parts, so it is only nearly right."""

    def __init__(self, pages: list[PageEntry], count_tokens: Callable[[str], int]) -> None:
        self._count, self._numbers = count_tokens, count()
        features = page_features([page.hit for page in pages])
        self._odds = {p: sum(map(mul, WEIGHTS, f)) for p, f in zip(pages, features, strict=True)}
        # Each has its priority, a serial number, a page, and a piece or None for its next match.
        self._offers: list[tuple[float, int, PageEntry, Piece | None]] = []
        self._matches: dict[PageEntry, Iterator[tuple[float, Piece]]] = {}
        self._taken: list[tuple[PageEntry, Piece]] = []
        self._most_room = 0
        self._texts: set[str] = set()
        self._repeated: set[tuple[PageEntry, Piece]] = set()
        for page in pages:
            self._offer(page, None, _USUAL_BEST_PIECE)
        # The best hit is shown, even if the others' passages look better.
        for page in pages[:1]:
            self._offer_next_match(page, bonus=math.inf)

    def fill(self, room: int) -> None:
        """Take the best offers that fit in so many tokens."""
        misfits, self._most_room = 0, max(self._most_room, room)
        while self._offers and misfits < _MISFITS:
            priority, number, page, piece = heapq.heappop(self._offers)
            if piece is None:
                self._offer_next_match(page)
            elif piece not in page.shown:
                if self._is_newly_repeated(page, piece):
                    heapq.heappush(self._offers, (priority + _REPEATED, number, page, piece))
                    continue
                if (tokens := self._cost(page, piece)) > room:
                    page.is_cut, misfits = True, misfits + 1
                    if not (piece := self._cut(page, piece, room)):
                        continue
                    tokens = self._cost(page, piece)
                room -= tokens
                self._take(page, piece)
        for _, _, page, piece in self._offers:
            page.is_cut |= bool(page.shown) and self._has_more(page, piece)

    def take_back(self, tokens: int) -> bool:
        """Take back the last pieces, to free about so many tokens. Tell if there were any."""
        had_any = bool(self._taken)
        while self._taken and tokens > 0:
            page, piece = self._taken.pop()
            del page.shown[piece]
            page.is_cut = True
            tokens -= self._count(piece.text) + 1
        return had_any

    def _offer(self, page: PageEntry, piece: Piece | None, score: float, charge: float = 0) -> None:
        tokens = (piece.width / _WIDTH_PER_TOKEN if piece else 0) + (charge or _TOKENS_TO_START)
        priority = math.log(tokens) - score - self._odds[page]
        heapq.heappush(self._offers, (priority, next(self._numbers), page, piece))

    def _offer_next_match(self, page: PageEntry, bonus: float = 0) -> None:
        if match := self._next_match(page):
            score, piece = match
            self._offer(page, piece, score + bonus)
            self._offer(page, None, score - _NEXT_MATCH)

    def _next_match(self, page: PageEntry) -> tuple[float, Piece] | None:
        if page not in self._matches:
            self._matches[page] = page.hit.snippets.passages.best_first()
        return next((match for match in self._matches[page] if match[1] not in page.shown), None)

    def _has_more(self, page: PageEntry, offered: Piece | None) -> bool:
        if page.is_cut or offered:
            return page.is_cut or offered not in page.shown
        return self._next_match(page) is not None

    def _cut(self, page: PageEntry, piece: Piece, room: int) -> Piece | None:
        """Return as much of a piece as fits, if much room is left and that is enough to read."""
        if room < self._most_room * _ROOM_TO_CUT_FOR:
            return None

        def start(size: int) -> Piece:
            return piece._replace(text=clip(piece.text, size))

        size = largest_fitting(0, len(piece.text), lambda n: self._cost(page, start(n)), room)
        return start(size) if size >= _LEAST_CUT_CHARS else None

    def _take(self, page: PageEntry, piece: Piece) -> None:
        page.shown[piece] = None
        if piece.width >= _LEAST_COMPARED_WIDTH:
            self._texts.add(piece.text.strip())
        self._taken.append((page, piece))
        scorer = page.hit.snippets.passages
        for neighbour in scorer.pieces.neighbours(piece):
            if neighbour not in page.shown:
                self._offer(page, neighbour, scorer.score(neighbour), _TOKENS_TO_READ_ON)

    def _is_newly_repeated(self, page: PageEntry, piece: Piece) -> bool:
        """Tell, once for each piece, whether the same text is shown already."""
        if piece.text.strip() not in self._texts or (page, piece) in self._repeated:
            return False
        self._repeated.add((page, piece))
        return True

    def _cost(self, page: PageEntry, piece: Piece) -> int:
        """Count the tokens that a piece adds, with its header and the JSON around it."""
        pieces, near = page.hit.snippets.pieces, page.shown_near(piece)
        if near and near.header_line and piece == pieces.header(near):
            return 0
        tokens = self._count(piece.text) + 1
        if not (near and near.header_line == piece.header_line):
            header = pieces.header(piece)
            tokens += self._count(header.text) + 2 if header and header != near else 0
        if not near:
            name, is_paged = page.section_name(piece), bool(page.hit.record.page_starts)
            tokens += self._count(name) + _TOKENS_OF_A_KEY * (bool(name) + is_paged + 1)
            tokens += _TOKENS_OF_LINES
        return tokens if page.shown else tokens + self._count(page.line()) + 2 * _TOKENS_OF_A_KEY
