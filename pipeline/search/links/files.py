"""Where on disk a record's file is, and an image that a page links to."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ....schemas.errors import NotFoundError
from ....schemas.record import Link, Record
from ....schemas.settings import Settings
from ...files.globs import folders_above, glob_matcher
from ...files.languages import without_language
from ...formats.addresses import link_path
from ...sources.local import locate
from ...sources.paths import tidy_path
from ..searcher import Searcher

_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|ico)$", re.IGNORECASE)
# Folders whose files a site generator serves from the site's root.
_STATIC_FOLDERS = ("", "static/", "public/", "assets/")
_NO_SUCH_IMAGE = "The page links to no such image inside its source."


def record_file(settings: Settings, record: Record) -> Path | None:
    """Return the file that a record was read from. One from a live source has none."""
    folder = settings.sources[record.source].path
    return Path(locate(settings.resolve(folder), record.file)) if folder and record.file else None


def linked_image(searcher: Searcher, id: str, target: str) -> Path:
    """Find an image that a page links to. Raises NotFoundError, alike for every cause."""
    record, settings = searcher.record(id), searcher.settings
    links = (
        [link for link in record.links if unquote(link.target) == unquote(target)] if record else []
    )
    if not (record and links and _IMAGE.search(link_path(links[0]))):
        raise NotFoundError(_NO_SUCH_IMAGE)
    source = settings.sources[record.source]
    root = Path(os.path.realpath(settings.resolve(source.path or "")))

    def may_show(file: str) -> bool:
        path = tidy_path(file)
        is_hidden = any(part.startswith(".") and part != ".gitbook" for part in path.split("/"))
        if is_hidden or not _IMAGE.search(path) or glob_matcher(*source.exclude)(path):
            return False
        return searcher.access.allows_file(source.name, id, path)

    for file in filter(may_show, _places(root, record.file, links[0])):
        if os.path.isfile(root / file):
            # A symlink's target must pass the same tests.
            real = Path(os.path.realpath(root / file))
            if real.is_relative_to(root) and may_show(real.relative_to(root).as_posix()):
                return real
    raise NotFoundError(_NO_SUCH_IMAGE)


def _places(root: Path, page: str, link: Link) -> Iterator[str]:
    """Yield the paths from the source's root at which the image may be, likeliest first."""
    target, folder = link_path(link), posixpath.dirname(page)
    above = [*reversed(folders_above(page)), ""]
    if target.startswith(("/", "@site/")):
        rest = target.removeprefix("@site").lstrip("/")
        paths = [f"{start}{static}{rest}" for start in above for static in _STATIC_FOLDERS]
    else:
        # From the page's folder, from the folder that a site serves it as, and from the root.
        starts = folder, posixpath.splitext(page)[0], without_language(f"{folder}/"), ""
        paths = [posixpath.join(start, target) for start in starts]
    yield from map(posixpath.normpath, paths)
    if not target.startswith(("/", ".")):
        # Obsidian finds a file by its name alone, wherever attachments are kept.
        ending = f"/{target.lower()}"
        named = [path for path in _images(root) if f"/{tidy_path(path)}".lower().endswith(ending)]
        yield from sorted(named, key=lambda p: (-len(os.path.commonprefix([p, page])), len(p), p))


def _images(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        for name in filter(_IMAGE.search, files):
            yield Path(folder, name).relative_to(root).as_posix()
