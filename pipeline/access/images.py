"""Which images a page may show to a caller. An image is no record, but the same rules hold."""

from ...schemas.record import Record, record_id
from ...schemas.settings import Settings
from ..sources.nesting import nestings
from ..sources.paths import tidy_path
from ..sources.selection import Selection
from .nodes import matches
from .policy import Access
from .served import filters_for


class ImageRules:
    """The rules for the files that one visible page links to."""

    def __init__(self, settings: Settings, access: Access, page: Record) -> None:
        self._settings, self._page, self._nested = settings, page, nestings(settings)
        self.filters = filters_for(settings, access, self._nested)

    def allows(self, file: str) -> bool:
        """Tell whether a file, by its path in the page's source, passes as a part of the page."""
        if any(name[:1] == "." and name != ".gitbook" for name in file.split("/")):
            return False
        source, id = self._settings.sources[self._page.source], self._page.id
        # A file in a source that is further in belongs to the innermost.
        places = [
            (nesting.inner, inner)
            for nesting in self._nested
            if nesting.outer is source and (inner := nesting.inner_path(tidy_path(file)))
        ]
        if places:
            source, file = min(places, key=lambda place: len(place[1]))
            id = record_id(source.name, file)
        names = source.name, "page", tidy_path(file), id
        if Selection(self._settings, source, self._nested).leaves_out(file):
            return False
        return matches(self.filters.allowed, *names) and not self.filters.is_copy_of_denied(*names)
