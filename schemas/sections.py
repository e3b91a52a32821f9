"""Names that tell a page's sections apart when their headings repeat."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .record import Section


def parents_of(sections: Sequence[Section]) -> Iterator[list[str]]:
    """Yield, for each section, the headings that it stands under, the outermost first."""
    open_sections: list[Section] = []
    for section in sections:
        while open_sections and open_sections[-1].level >= section.level:
            open_sections.pop()
        yield [parent.name for parent in open_sections]
        open_sections.append(section)


def section_labels(sections: Sequence[Section]) -> list[str]:
    """Return the name by which `show` finds each section.

    That is its heading. A repeated heading is named with its parent, as in `v1.2 > Fixed`, or, if
    that is repeated too, by its number, as in `Fixed~2`.
    """
    names = Counter(section.name for section in sections)
    paths = [
        f"{parents[-1]} > {section.name}" if parents else section.name
        for section, parents in zip(sections, parents_of(sections), strict=True)
    ]
    taken, seen, labels = Counter(paths) + names, Counter[str](), []
    for (name, _, _), path in zip(sections, paths, strict=True):
        seen[name] += 1
        labels.append(
            name if names[name] == 1 else path if taken[path] == 1 else f"{name}~{seen[name]}"
        )
    return labels


def section_label(sections: Sequence[Section], index: int) -> str:
    """Return the name of one section: its heading, unless an earlier one has the same."""
    name = sections[index].name
    is_repeated = any(section.name == name for section in sections[:index])
    return section_labels(sections)[index] if is_repeated else name
