"""How likely each piece of a page is to hold the answer. Snippets and `context` both ask here.

A piece's score is a weighted sum of its `Features`, and is the logarithm of its odds up to a
constant of its page. `tests/benchmarks/fit_passages.py` fits the weights.
"""

import heapq
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from operator import mul

from ....schemas.quick_classes import NamedTuple
from ...files.steps import Steps
from .clues import Clues, WordingMatch
from .pieces import Piece, Pieces


class Features(NamedTuple):
    """What tells whether a piece holds the answer. Words count by their weight in `Clues`."""

    has_a_word: float
    # The query's words in the piece, in its heading besides, and in its header besides.
    words: float
    heading_words: float
    header_words: float
    # As shares of all that the page has: those in the piece, and with those around and above it.
    share: float
    share_around: float
    # Han bigrams that join two words of the query, and its single characters.
    word_pairs: float
    characters: float
    log_width: float
    has_a_number: float
    has_the_number_asked_for: float
    is_code: float
    # A table's header, a question, or an entry in a list of links.
    answers_nothing: float
    ends_in_a_colon: float
    # From 0 down: the cosine of its chunk to the query, less that of the page's best chunk.
    similarity: float


WEIGHTS = Features(
    has_a_word=0.9,
    words=4.8,
    heading_words=12.8,
    header_words=9.2,
    share=2.4,
    share_around=3.9,
    word_pairs=1.8,
    characters=1.3,
    log_width=0.3,
    has_a_number=0.6,
    has_the_number_asked_for=1.7,
    is_code=-0.7,
    answers_nothing=-3.9,
    ends_in_a_colon=-1.0,
    similarity=12.0,
)
# How many matching lines are scored ahead of the piece that is given out, in the first few hits.
_LOOK_AHEAD, _LOOK_AHEAD_TO_RANK = 2, 3
_COMPARED_IN_A_LINE = 6
# A snippet is not looked for in a line whose estimated score is this far below the best line's.
_COMPARED_WITHIN = 2.0
# How many occurrences of the query's words are located in the first hit, and in late ones.
_MOST_LOCATED, _FEWEST_LOCATED = 1_000, 30
_LINES_BEFORE = 5
_SHORTEST_PROSE = 20
_OPENING_WITHIN = 50
_DIGIT = re.compile(r"\d")
# A query asks for a number if it has one of these, or one of the next as whole words.
_NUMBER_WORDS_HAN = "多少 多久 多大 多长 多長 多高 多快 几 幾 端口 数量 數量 版本 默认 默認 預設"
_NUMBER_WORDS = (
    *(f"how {word}" for word in ("many", "much", "long", "fast", "often", "big", "large", "soon")),
    *("when", "port", "version", "default"),
)


class PassageScorer:
    """Scores the pieces of one hit."""

    def __init__(self, pieces: Pieces, wordings: Sequence[WordingMatch], rank: int) -> None:
        self.pieces, self._wordings = pieces, wordings
        self._record = record = pieces.record
        self._clues = Clues(record, wordings, max(_MOST_LOCATED // rank**2, _FEWEST_LOCATED))
        self._scores: dict[Piece, float] = {}
        self._look_ahead = _LOOK_AHEAD if rank <= _LOOK_AHEAD_TO_RANK else 1
        self._asks_for_a_number = _asks_for_a_number(wordings[0].plan.text)
        self._grams = [
            (gram, weight / len(wordings))
            for wording in wordings
            for gram, weight in _grams(wording)
        ]
        # The first line of each chunk that has a vector, and its cosine.
        self._chunks = sorted(wordings[0].candidate.chunk_similarities)
        self._best_cosine = max([cosine for _, cosine in self._chunks], default=0)
        # For each section, and last for the text above them: the clues of its heading, and those of
        # all the headings above it.
        self._headings = [(0, 0)] * (len(record.sections) + 1)
        if not self._clues.by_line.keys().isdisjoint(self.pieces.section_starts):
            self._headings[:-1] = self._heading_masks()

    def has_matches(self) -> bool:
        """Tell whether the body has any word of the query, or vectors point into it."""
        return bool(self._clues.by_line or self._chunks)

    def best(self, most_lines: int, count: int) -> Steps[list[tuple[float, Piece]]]:
        """List `count` pieces with their scores, best first, from the most promising lines."""
        lines = list(islice(self._promising_lines(_COMPARED_WITHIN), most_lines))
        yield
        pieces = self._pieces_at(lines, set())
        yield
        negated = sorted([(-self.score(piece), piece) for piece in pieces])
        scored = [(-score, piece) for score, piece in negated[:count]]
        return [*self._opening_if_first(negated), *scored][:count]

    def best_first(self) -> Iterator[tuple[float, Piece]]:
        """Give the pieces at and just after the matches with their scores, nearly in order.

        The opening comes first if the title has all that matched, and alone if nothing else did.
        """
        waiting: list[tuple[float, Piece]] = []
        lines, seen = self._promising_lines(math.inf), set[Piece]()

        def look_at(count: int) -> None:
            for piece in self._pieces_at(islice(lines, count), seen):
                heapq.heappush(waiting, (-self.score(piece), piece))

        look_at(self._look_ahead)
        yield from self._opening_if_first(waiting)
        while waiting:
            score, piece = heapq.heappop(waiting)
            yield -score, piece
            look_at(1)

    def _pieces_at(self, lines: Iterable[int], seen: set[Piece]) -> list[Piece]:
        """List the pieces to score for some lines, but for those in `seen`, and add them to it."""
        found = []
        for line in lines:
            for piece in self._pieces_to_score(line):
                if piece not in seen and piece.text != self._record.title:
                    seen.add(piece)
                    found.append(piece)
        return found

    def _opening_if_first(self, others: list[tuple[float, Piece]]) -> list[tuple[float, Piece]]:
        """Return the opening, if it comes first. `others` is a heap of negated scores."""
        opening = self._opening() if not others or self._title_says_it_all() else None
        if not opening or (others and not self.is_prose(opening)):
            return []
        self._scores[opening] = -others[0][0] + 1 if others else self.score(opening)
        return [(self._scores[opening], opening)]

    def score(self, piece: Piece) -> float:
        """Return the score of any piece."""
        if (score := self._scores.get(piece)) is None:
            score = self._scores[piece] = sum(map(mul, WEIGHTS, self.features(piece)))
        return score

    def features(self, piece: Piece) -> Features:
        """Work out a piece's features."""
        clues, by_line, text = self._clues, self._clues.by_line, piece.text.rstrip()
        own, line = self._mask(piece), piece.first_line
        section = self.pieces.section_of(line)
        heading, above = self._headings[section]
        header = by_line.get(piece.header_line, 0)
        around = own | above | header
        start = self._record.sections[section].line if section >= 0 else 1
        for near in range(max(line - _LINES_BEFORE, start), piece.last_line + 2):
            around |= by_line.get(near, 0)
        word_pairs = characters = 0.0
        if self._grams and not text.isascii():
            folded = self.pieces.folded(piece)
            for gram, weight in self._grams:
                if gram in folded:
                    word_pairs += weight if gram[1:] else 0
                    characters += 0 if gram[1:] else weight
        has_a_number, most = bool(_DIGIT.search(text)), clues.everything or 1
        words, with_heading = clues[own], clues[own | heading]
        return Features(
            own > 0,
            words,
            with_heading - words,
            clues[own | heading | header] - with_heading,
            words / most,
            clues[around] / most,
            word_pairs,
            characters,
            math.log(piece.width + 10),
            has_a_number,
            has_a_number and self._asks_for_a_number,
            piece.kind == "code",
            piece.kind == "table_header"
            or text.endswith(("?", "？"))
            or self.pieces.is_link_list(piece.first_line),
            text.endswith((":", "：")),
            self._similarity(line) if self._chunks else 0,
        )

    def is_prose(self, piece: Piece) -> bool:
        """Tell whether a piece is a sentence, and not a label, a link or code."""
        text = piece.text.strip()
        if piece.kind in ("heading", "code") or text in ("", self._record.title):
            return False
        is_sentence = piece.width >= _SHORTEST_PROSE or text[-1] in ".。"
        return is_sentence and not self.pieces.is_link_list(piece.first_line)

    def _pieces_to_score(self, line: int) -> list[Piece]:
        """List the best pieces of a line, and those after them: an answer often follows."""
        pieces = self.pieces.at_line(line)
        if len(pieces) <= _COMPARED_IN_A_LINE:
            after = self.pieces.following(pieces[-1]) if pieces else None
            return [*pieces, after] if after else pieces
        sums = {piece: self._clues[self._mask(piece)] for piece in pieces}
        best = heapq.nlargest(_COMPARED_IN_A_LINE, filter(sums.get, sums), key=sums.__getitem__)
        return [*(best or pieces[:1]), *filter(None, map(self.pieces.following, best))]

    def _promising_lines(self, within: float) -> Iterator[int]:
        """Give the lines that matched or that start a chunk, the most promising first.

        They end once their estimates are over `within` below the best line that may answer.
        """
        by_line, sections = self._clues.by_line, self._record.sections
        if self._chunks:
            lines = sorted({*by_line, *(line for line, _ in self._chunks)})
        else:
            lines = sorted(by_line)
            # The title's heading stands above every piece alike.
            if sections and sections[0].name == self._record.title and sections[0].line in by_line:
                lines.remove(sections[0].line)
        estimates = self._estimates(lines)
        lines.sort(key=estimates.__getitem__, reverse=True)
        # Lists of links count for so little that they must not keep the prose from its turn.
        links, least = [], -math.inf
        for line in lines:
            if estimates[line] < least:
                return
            if self.pieces.is_link_list(line):
                links.append(line)
            else:
                if least == -math.inf and math.isfinite(within) and self._may_answer(line):
                    least = estimates[line] - within
                yield line
        yield from links

    def _may_answer(self, line: int) -> bool:
        """Tell that a line is not the title, a question or a table's header."""
        text, passage = self.pieces.text.line(line).strip(), self._record.passages.at(line)
        is_a_header = passage is not None and passage.kind == "table_header"
        return not (is_a_header or text == self._record.title or text.endswith(("?", "？")))

    def _estimates(self, lines: list[int]) -> dict[int, float]:
        """Estimate each line's score from its words, its headings and the two lines before it."""
        clues, mask_of, headings = self._clues, self._clues.by_line.get, self._headings
        starts, most = self.pieces.section_starts, clues.everything or 1
        for_own, for_around = WEIGHTS.words + WEIGHTS.share / most, WEIGHTS.share_around / most
        estimates = {}
        for line in lines:
            own, above = mask_of(line, 0), headings[bisect_right(starts, line) - 1][1]
            around = own | above | mask_of(line - 1, 0) | mask_of(line - 2, 0)
            estimates[line] = for_own * clues[own] + for_around * clues[around]
        if self._chunks:
            for line in lines:
                estimates[line] += WEIGHTS.similarity * self._similarity(line)
        return estimates

    def _mask(self, piece: Piece) -> int:
        by_line = self._clues.by_line
        mask = by_line.get(piece.first_line, 0)
        for line in range(piece.first_line + 1, piece.last_line + 1):
            mask |= by_line.get(line, 0)
        if mask and piece.shares_a_line:
            return self._clues.within(self.pieces.folded(piece), mask)
        return mask

    def _heading_masks(self) -> Iterator[tuple[int, int]]:
        by_line, title, above = self._clues.by_line, self._record.title, [(0, 0)]
        for name, line, level in self._record.sections:
            while above[-1][0] >= level:
                above.pop()
            own = by_line.get(line, 0) if name != title else 0
            above.append((level, above[-1][1] | own))
            yield own, above[-1][1]

    def _similarity(self, line: int) -> float:
        _, cosine = self._chunks[max(bisect_right(self._chunks, (line, 2)) - 1, 0)]
        return cosine - self._best_cosine

    def _title_says_it_all(self) -> bool:
        """Tell whether a page's title has every word that matched, so its opening says the most."""
        candidate, plan, _ = self._wordings[0]
        words = {form.word for form in candidate.matches.counts if form.makes_a_hit}
        in_title = {form.word for form in candidate.matches.in_name}
        return (
            bool(words) and not plan.phrases and words <= in_title and self._record.kind == "page"
        )

    def _opening(self) -> Piece | None:
        """Return where the page's prose starts or, if it has none, its text."""
        written = None
        for index in range(min(len(self._record.passages), _OPENING_WITHIN)):
            if self.is_prose(piece := self.pieces.of(index)[0]):
                return piece
            if written is None and piece.text != self._record.title:
                written = piece
        return written


@lru_cache(maxsize=8)  # it is asked for each hit
def _asks_for_a_number(query: str) -> bool:
    words = "".join([c if c.isalnum() or c == "_" else " " for c in f" {query.lower()} "])
    asking = [*_NUMBER_WORDS_HAN.split(), *(f" {word} " for word in _NUMBER_WORDS)]
    return any(map(words.__contains__, asking))


def _grams(wording: WordingMatch) -> Iterator[tuple[str, float]]:
    """Weigh the query's Han characters and its bigrams across words, by rarity in the page."""
    candidate, plan, weights = wording
    if han := candidate.matches.han:
        words = " ".join([word.key for word in plan.words])
        for gram, idf in weights.grams.items():
            if (not gram[1:] or gram not in words) and gram[0] in han and (n := han.count(gram)):
                yield gram, idf / weights.total / (1 + n / 10)
