"""Where on disk a record's file is, a page's own PDF, and an image that a page links to."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ....schemas.errors import InputError, NotFoundError
from ....schemas.query import Node
from ....schemas.record import Link, Record, content_hash
from ....schemas.settings import Settings
from ...access.images import ImageRules
from ...formats.addresses import likely_places, link_path
from ...formats.markdown.syntax import IMAGE_FILE
from ...index.engine import all_records
from ...sources.local import locate, read_file
from ...sources.paths import tidy_path
from ..searcher import Searcher

_NO_SUCH_IMAGE = "The page links to no such image inside its source."


def record_file(settings: Settings, record: Record) -> Path | None:
    """Return the file that a record was read from. One from a live source has none."""
    folder = settings.sources[record.source].path
    return Path(locate(settings.resolve(folder), record.file)) if folder and record.file else None


def original_pdf(searcher: Searcher, id: str) -> bytes:
    """Read a visible page's PDF, if it has the very bytes that were indexed.

    So a file or a symlink that has taken its place since is never given out.
    """
    record = searcher.record(id)
    if not record or not record.page_starts or record.properties.get("format") != ["pdf"]:
        raise NotFoundError("There is no such PDF.")
    with suppress(InputError):
        content, _ = read_file(str(record_file(searcher.settings, record)), "wiki")
        if content_hash(content) == record.file_hash:
            return content
    raise NotFoundError("The PDF has changed or gone since it was indexed. Run `mulu sync`.")


def linked_image(searcher: Searcher, id: str, target: str) -> Path:
    """Find an image that a page links to. Raises NotFoundError, alike for every cause."""
    record, settings = searcher.record(id), searcher.settings
    links = (
        [link for link in record.links if unquote(link.target) == unquote(target)] if record else []
    )
    if not (record and links and IMAGE_FILE.search(link_path(links[0]))):
        raise NotFoundError(_NO_SUCH_IMAGE)
    rules = ImageRules(settings, searcher.access, record)
    for image in _files(settings, record, links[0], rules.allows):
        if not _is_in_a_denied_page(searcher, rules.filters.named_in_denies, image):
            return image
    raise NotFoundError(_NO_SUCH_IMAGE)


def _is_in_a_denied_page(searcher: Searcher, denied: Node | None, image: Path) -> bool:
    """Tell whether a page that a deny names shows this image. It is then a part of that page."""
    for page in all_records(searcher.reader, denied) if denied else ():
        for link in page.links if page.source in searcher.settings.sources else ():
            if IMAGE_FILE.search(link_path(link)) and _may_name(
                searcher.settings, page, link, image
            ):
                return True
    return False


def _may_name(settings: Settings, page: Record, link: Link, image: Path) -> bool:
    if posixpath.basename(link_path(link)).lower() != tidy_path(image.name).lower():
        return False
    return next(_files(settings, page, link, lambda _: True), None) == image


def _files(
    settings: Settings, page: Record, link: Link, allows: Callable[[str], bool]
) -> Iterator[Path]:
    """Yield the real path of each allowed image in the page's source that a link may mean."""
    root = Path(os.path.realpath(settings.resolve(settings.sources[page.source].path or "")))
    for file in _places(root, page.file, link):
        if not file.startswith("../") and os.path.isfile(root / file) and allows(file):
            # A symlink's target must pass the same tests.
            real = Path(os.path.realpath(root / file))
            is_image = real.is_relative_to(root) and IMAGE_FILE.search(real.name)
            if is_image and allows(real.relative_to(root).as_posix()):
                yield real


def _places(root: Path, page: str, link: Link) -> Iterator[str]:
    """Yield the paths at which the image may be, likeliest first."""
    yield from likely_places(page, target := link_path(link))
    if not target.startswith(("/", ".")):
        # Obsidian finds a file by its name alone, wherever attachments are kept.
        ending = f"/{target.lower()}"
        named = [path for path in _images(root) if f"/{tidy_path(path)}".lower().endswith(ending)]
        yield from sorted(named, key=lambda p: (-len(os.path.commonprefix([p, page])), len(p), p))


def _images(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        for name in filter(IMAGE_FILE.search, files):
            yield Path(folder, name).relative_to(root).as_posix()
