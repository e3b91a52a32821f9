"""Which passage of a record answers the query."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

from ....analyzers.analyzer import Analyzer
from ....analyzers.language import is_chinese
from ....schemas.record import Record, Section
from ....schemas.sections import section_labels
from ...formats.markdown.syntax import without_leftover_markup
from ...formats.passage_text import PassageText
from ..query.phrases import line_of_phrase
from ..ranking.candidate import Candidate
from .highlights import SNIPPET_WIDTH, Highlighter, Span

# Factors on a passage's worth. They choose the text to show, and play no part in ranking.
_WORD_OF_THE_TITLE = 0.35  # the whole page is about it, so it says little about where to look
_FROM_THE_HEADING = 0.7
_CODE = 0.7
_LINK_LIST = 0.25
_PHRASE_WEIGHT = 100.0
# Of passages that are about as good, the earlier one is shown.
_LAST_LINE = 0.9
_LOCATED_OCCURRENCES = 500
# The lines with the most of the query, whose passages are compared.
_COMPARED_PASSAGES = 5
_SHORTEST_PROSE = 20


class Place(NamedTuple):
    """A section that matched, or the text before the first one, and its best passage's line."""

    section: Section | None
    line: int


class Excerpt(NamedTuple):
    """The fields of a `Hit` that show where it matched."""

    snippet: str
    highlights: list[Span]
    section: str | None = None
    line: int | None = None
    skill: str | None = None


class SnippetFinder:
    """Finds the best passages of one hit."""

    def __init__(
        self, candidate: Candidate, record: Record, phrases: list[str], analyzer: Analyzer
    ) -> None:
        self._candidate, self._record = candidate, record
        self._phrases, self._analyzer = phrases, analyzer
        self.text = PassageText(record)
        self._lines = self.text.lines
        self._title = record.title if record.kind == "page" else None
        self._passage_chars = SNIPPET_WIDTH * (0.5 if is_chinese(record.lang) else 0.8)
        self._starts = [section.line for section in record.sections]
        self._heading_lines = set(self._starts)
        # For each bit of a line's mask: the query word that it stands for, and its weight.
        self._bits: list[tuple[int, float]] = []
        self._worths: dict[int, float] = {0: 0.0}

    @cached_property
    def highlighter(self) -> Highlighter:
        """What marks the hit's matched terms in any piece of its text."""
        return Highlighter(self._candidate, self._phrases, self._analyzer)

    def excerpt(self) -> Excerpt:
        """Return the snippet to show, with its section, line or skill."""
        record, window = self._record, self.highlighter.window
        description = record.detail.description
        if record.kind == "agent" and (skills := self.skills()):
            skill = record.skills[skills[0]]
            text = f"{skill['name']}: {self._lines[skills[0]]}"
            return Excerpt(*window(text), skill["name"], None, skill["id"])
        if record.kind != "page":
            excerpt = Excerpt(*window(description))
            if not excerpt.highlights and (places := self.places()):
                return Excerpt(*window(self._lines[places[0].line - 1]))
            return excerpt if excerpt.snippet else Excerpt(*window(record.title))
        places = self.places()
        section, line = places[0] if places else self.opening()
        text = self._passage(line)
        if not places and not self._is_prose(line):
            text = description or text
        return Excerpt(*window(text or record.title), self._label(section), line)

    def _label(self, section: Section | None) -> str | None:
        """Name a section so that `show` finds it, even if an earlier one has the same heading."""
        sections = self._record.sections
        if section and next(s for s in sections if s.name == section.name) != section:
            return section_labels(sections)[sections.index(section)]
        return section.name if section else None

    def places(self) -> list[Place]:
        """List the matching sections of a page, best first."""
        masks, sections, worth_of = self._matches_by_line(), self._record.sections, self._worth
        worths = {mask: -worth_of(mask) for mask in set(masks.values())}
        best: dict[int, tuple[float, int]] = {}
        tried = 0.0  # links and code count for less, so that prose gets its turn
        for line in sorted(sorted(masks), key=lambda line: worths[masks[line]]):
            if self._lines[line - 1].strip() == self._title:
                continue
            index = bisect_right(self._starts, line) - 1
            heading = masks.get(self._starts[index], 0) if index >= 0 else 0
            mask = masks[line]
            for later in range(line + 1, self._passage_end(line) + 1):
                mask |= masks.get(later, 0)
            worth = (1 - _FROM_THE_HEADING) * worth_of(mask) + worth_of(masks[line]) / 2
            worth += _FROM_THE_HEADING * worth_of(mask | heading) + worth_of(heading) / 2
            readability = self._readability(line)
            worth *= readability * (1 - (1 - _LAST_LINE) * line / len(self._lines))
            best[index] = max(best.get(index, (0.0, 0)), (worth, line))
            tried += readability**2
            if tried >= _COMPARED_PASSAGES:
                break
        ranked = sorted(best.items(), key=lambda item: -item[1][0])
        places = [Place(sections[at] if at >= 0 else None, line) for at, (_, line) in ranked]
        if places and self._title_says_it_all() and self._is_prose((first := self.opening()).line):
            return [first, *(place for place in places if place.section != first.section)]
        if (given := self._candidate.line) and not places:
            return [Place(self._record.section_at(given), given)]
        return places

    def _title_says_it_all(self) -> bool:
        """Tell whether a page's title has every word that matched, so its opening says the most."""
        matches = self._candidate.matches
        words = {form.word for form in matches.counts if form.makes_a_hit}
        in_title = {form.word for form in matches.in_name}
        return bool(self._title and words) and not self._phrases and words <= in_title

    def opening(self) -> Place:
        """Return where the page's prose starts or, if it has none, its text."""
        numbers = range(1, len(self._lines) + 1)
        written = (n for n in numbers if self._lines[n - 1].strip() not in ("", self._record.title))
        line = next(filter(self._is_prose, numbers), None) or next(written, 1)
        return Place(self._record.section_at(line), line)

    def skills(self) -> list[int]:
        """List the indexes of an agent's matching skills, best first."""
        worth, spans, worths = self.highlighter.worth, self.highlighter.spans, []
        for index, skill in enumerate(self._record.skills):
            named = worth(spans(" ".join([skill["name"], *skill["tags"]])))
            worths.append((-named - worth(spans(f"{skill['name']} {self._lines[index]}")), index))
        return [index for total, index in sorted(worths) if total]

    def focus(self, line: str) -> int:
        """Return the column at which a long line matches best."""
        spans = self.highlighter.spans(line) if len(line) > SNIPPET_WIDTH // 4 else []
        return self.highlighter.densest(spans, SNIPPET_WIDTH // 2) if spans else 0

    def _matches_by_line(self) -> dict[int, int]:
        """Map each line of the body with a match to a mask of what it has."""
        matches, terms = self._candidate.matches, self._candidate.record
        ends, body_start = terms.line_ends(), terms.summary_end
        in_title = {form.word_index for form in matches.in_name}
        masks: dict[int, int] = {}
        for form, count in matches.counts.items():
            positions = matches.positions.get(form, [])
            if count > len(positions):
                lines = _lines_with(matches.han.split("\f", 2)[-1], form.form.terms[0])
            else:
                in_body = positions[bisect_left(positions, body_start) :][:_LOCATED_OCCURRENCES]
                lines = [bisect_right(ends, 2 * (at - body_start)) + 1 for at in in_body]
            weight = form.weight * (_WORD_OF_THE_TITLE if form.word_index in in_title else 1)
            bit = self._new_bit(form.word_index, weight)
            for line in lines:
                masks[line] = masks.get(line, 0) | bit
        for number, phrase in enumerate(self._phrases, 1):
            if found := line_of_phrase(self._record.body, phrase):
                masks[found] = masks.get(found, 0) | self._new_bit(-number, _PHRASE_WEIGHT)
        return masks

    def _new_bit(self, word: int, weight: float) -> int:
        self._bits.append((word, weight))
        return 1 << len(self._bits) - 1

    def _worth(self, mask: int) -> float:
        """Sum the weights of the query words in a mask, each in its best form."""
        if mask not in self._worths:
            found = [pair for bit, pair in enumerate(self._bits) if mask >> bit & 1]
            self._worths[mask] = sum(dict(sorted(found)).values())
        return self._worths[mask]

    def _passage_end(self, line: int) -> int:
        """Return the last line of a snippet that starts at a line. It stays in its section."""
        lines, following = self._lines, bisect_right(self._starts, line)
        last = self._starts[following] - 1 if following < len(self._starts) else len(lines)
        size = len(lines[line - 1])
        while line < last and size < self._passage_chars:
            size += len(lines[line])
            line += 1
        return line

    def _passage(self, line: int) -> str:
        """Return the text from a line on, after the line before it if that wraps into it."""
        lines, start, end = self._lines, line - 1, self._passage_end(line)
        passage = self._record.passages.at(line)
        if passage and passage.kind != "code" and passage.first_line < line:
            start -= 1
        if (
            line in self._heading_lines
            and not "".join(lines[line:end]).strip()
            and end < len(lines)
        ):
            end = self._passage_end(end + 1)  # a heading with only subsections under it
        return "\n".join(map(self._as_shown, range(start + 1, end + 1)))

    def _as_shown(self, line: int) -> str:
        """Return a line without `==highlight==` marks, unparsed `**bold**` and a block's `^id`."""
        text = self._lines[line - 1]
        tidy = without_leftover_markup(text)
        return text if tidy == text or self._is_code(line) else tidy

    @cached_property
    def _link_text(self) -> dict[int, int]:
        """The length of the link text on each line."""
        sizes: dict[int, int] = {}
        for _, text, line, _ in self._record.links:
            sizes[line] = sizes.get(line, 0) + len(text)
        return sizes

    @cached_property
    def _headings(self) -> set[str]:
        return {section.name for section in self._record.sections}

    def _readability(self, line: int) -> float:
        """Rate a line as prose, as code, or as an entry in a list of links or of contents."""
        text = self._lines[line - 1].strip()
        repeats_a_heading = text in self._headings and line not in self._heading_lines
        if repeats_a_heading or self._link_text.get(line, 0) * 2 > len(text):
            return _LINK_LIST
        return _CODE if self._is_code(line) else 1.0

    def _is_code(self, line: int) -> bool:
        passage = self._record.passages.at(line)
        return passage is not None and passage.kind == "code"

    def _is_prose(self, line: int) -> bool:
        text = self._lines[line - 1].strip()
        if not text or text == self._record.title or line in self._heading_lines:
            return False
        is_sentence = len(text.encode(errors="replace")) >= _SHORTEST_PROSE or text[-1] in ".。"
        return is_sentence and self._readability(line) == 1


def _lines_with(text: str, needle: str) -> list[int]:
    lines, line = [], 1
    for before in text.split(needle, _LOCATED_OCCURRENCES)[:-1]:
        line += before.count("\n")
        lines.append(line)
    return lines
