"""Which images a page may show to a caller. An image is no record, but the same rules hold."""

from ...schemas.record import Record, record_id
from ...schemas.settings import Settings
from ..sources.nesting import innermost, nestings
from ..sources.paths import tidy_path
from ..sources.selection import Selection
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
        name, path = innermost(self._nested, self._page.source, tidy_path(file))
        id = self._page.id
        if name != self._page.source:
            file, id = path, record_id(name, path)
        selection = Selection(self._settings, self._settings.sources[name], self._nested)
        return not selection.leaves_out(file) and self.filters.allow(name, "page", path, id)
