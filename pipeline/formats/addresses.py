"""Where a link may lead, worked out from paths alone, so that it needs no other page.

An address is the last one or two parts of a path, without language, extension or punctuation:
`zh/docs/rate_limit/_index.md` has `ratelimit` and `docs/ratelimit`.
A route is the whole path as a site would serve it: `docs`, `rate_limit`.
"""

import posixpath
import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

from ...analyzers.folding import name_key
from ...analyzers.patterns import lazy_regex
from ...schemas.record import Link
from ..files.globs import folders_above
from ..files.languages import without_language
from .table import MARKDOWN, is_document_file, page_endings

# A link may also name the HTML file that a site generator makes of a page.
_ENDINGS = "|".join(ending[1:] for ending in (*page_endings(), ".html", ".htm"))
_EXTENSION = lazy_regex(rf"\.(?:{_ENDINGS})$", re.IGNORECASE)
# A page with one of these names stands for its folder.
FOLDER_PAGES = ("index", "_index", "readme")
# Where Docusaurus keeps translations and old versions of what it serves under `docs` and `blog`.
_DOCUSAURUS = (
    r"(?:i18n/)?docusaurus-plugin-content-(\w+)/(?:current/|version-)?|versioned_(docs)/version-"
)

# Notion's id at the end of a file's name, or a Zettelkasten's at its start.
_ID_IN_NAME = lazy_regex(r"(?<= )[0-9a-f]{32}$|^\d{12}(?:\d\d)?(?=[ _-])")
# Any file's ending, such as `.png`.
FILE_ENDING = lazy_regex(r"\.[a-z][a-z0-9]{0,9}$", re.IGNORECASE)
DIGIT = lazy_regex(r"\d")
YEAR = lazy_regex(r"(?:19|20)\d\d")
# Folders whose files a site generator serves from the site's root.
_STATIC_FOLDERS = ("", "static/", "public/", "assets/")

Route = tuple[str, ...]


def _stem(path: str) -> str:
    return _EXTENSION.sub("", without_language(path))


@lru_cache(maxsize=512)  # asked for each page in several steps, each of which takes a whole batch
def path_parts(path: str) -> tuple[str, ...]:
    """Split a page's path into its folders and its name. A folder's own page takes its name."""
    if is_document_file(path) and not is_page_file(path):  # its route keeps its ending
        stem = posixpath.splitext(without_language(path))[0]
        return tuple([part for part in stem.split("/") if part not in ("", ".", "..")])
    parts = tuple([part for part in _stem(path).split("/") if part not in ("", ".", "..")])
    return parts[:-1] if len(parts) > 1 and parts[-1].lower() in FOLDER_PAGES else parts


def _address(parts: tuple[str, ...]) -> str:
    return "/".join(map(name_key, parts[-2:]))


def page_addresses(path: str) -> list[str]:
    """Return the addresses of the page at `path`, the shorter one first."""
    parts = path_parts(path)
    return list(dict.fromkeys([_address(parts[-1:]), _address(parts)]))


def link_addresses(path: str, link: Link) -> tuple[str, ...]:
    """Return the addresses that a link on the page at `path` may mean. None stays on that page."""
    target = link.target.partition("#")[0]
    if not target or link.kind == "image":
        return ()
    if link.kind != "markdown" or target[0] == "/":
        return _addresses_from("", target, link.kind == "markdown")
    addresses = _addresses_from(path.rpartition("/")[0], target, True)
    if target.startswith("..") and not _EXTENSION.search(target):
        # Site generators serve `a/b.md` as the folder `a/b/`, and authors link from there.
        addresses += _addresses_from(_stem(path), target, True)
    return addresses


@lru_cache(maxsize=10_000)
def _addresses_from(folder: str, target: str, is_url: bool) -> tuple[str, ...]:
    target = unquote(target.partition("?")[0]) if is_url else target
    address = _address(path_parts(posixpath.normpath(posixpath.join(folder, target))))
    day = "" if is_url else day_key(target)
    return tuple(filter(None, (address, day)))


def day_key(name: str) -> str:
    """Return `20240305` for a name that is just a day, such as `Mar 5th, 2024`, and else ""."""
    if not YEAR.search(name):
        return ""
    from .dates import day_named

    return (day_named(name) or "").replace("-", "")


def ids_in_path(path: str) -> list[str]:
    """List what a link may say in place of a file's name: an id in that name, or its day."""
    if not DIGIT.search(path.rpartition("/")[2]):
        return []
    name = _stem(path).rpartition("/")[2]
    return list(filter(None, [*_ID_IN_NAME.findall(name), day_key(name)]))


def route_of(path: str) -> Route:
    """Return the route of the page at `path`. That of a source's own front page is empty."""
    stem = _stem(unicodedata.normalize("NFC", path))
    if "docs" in stem or "docusaurus" in stem:
        stem = re.sub(_DOCUSAURUS, r"\1\2/", stem)
    parts = [part for part in stem.lower().replace(" ", "-").split("/") if part]
    return tuple(parts[:-1] if parts and parts[-1] in FOLDER_PAGES else parts)


@lru_cache(maxsize=4096)  # the pages of a folder have many of the same links
def url_route(folder: Route, target: str) -> Route | None:
    """Return the route that a path leads to from a folder, or None if it leaves the source."""
    path = posixpath.normpath("/".join([*folder, target.strip("/")]) or ".")
    if f"{path}/".startswith("../"):
        return None
    # With an ending, so that the language in `/zh` and in `a.zh` is seen as one.
    file = path if _EXTENSION.search(path) else note_file(f"{path}/index")
    return route_of(file.removeprefix("./"))


def note_file(name: str) -> str:
    """Return the file that a name with no ending means: the note, whatever else has that name."""
    return name + MARKDOWN.endings[0]


def is_page_file(path: str) -> bool:
    """Tell whether a path ends as a note's file does, or the HTML that a site makes of it."""
    return bool(_EXTENSION.search(path))


def folder_page_name(name: str) -> str:
    """Return `readme` for `README` or `README.md`, and likewise any of `FOLDER_PAGES`, or ""."""
    stem = _EXTENSION.sub("", name).lower()
    return stem if stem in FOLDER_PAGES else ""


def likely_places(page: str, target: str) -> list[str]:
    """List the paths from the source's root that a link to a file may mean, likeliest first."""
    folder, above = posixpath.dirname(page), [*reversed(folders_above(page)), ""]
    if target.startswith(("/", "@site/")):
        rest = target.removeprefix("@site").lstrip("/")
        paths = [f"{start}{static}{rest}" for start in above for static in _STATIC_FOLDERS]
    else:
        # From the page's folder, from the folder that a site serves it as, and from the root.
        starts = folder, posixpath.splitext(page)[0], without_language(f"{folder}/"), ""
        paths = [posixpath.join(start, target) for start in starts]
    return list(map(posixpath.normpath, paths))


def link_path(link: Link) -> str:
    """Return the file or name that a link gives, without its heading, block or query."""
    target = link.target.partition("#")[0]
    if link.kind in ("wikilink", "embed", "source"):
        target = target.partition("^")[0]
    else:
        target = unquote(target.partition("?")[0])
    return unicodedata.normalize("NFC", target.strip().replace("\\", "/"))
