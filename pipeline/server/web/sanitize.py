"""Makes a page's HTML safe to show, and points its links and images at the server's routes."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

import nh3
from markupsafe import Markup

from ...formats.addresses import folder_page_name
from .anchors import anchor_name
from .urls import url

WIKILINK_SCHEME = "wikilink"
_MATH_TAGS = {
    *("math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot"),
    *("mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext"),
    *("mtr", "munder", "munderover", "mmultiscripts", "mprescripts", "merror"),
}
_MATH_ATTRIBUTES = {
    *("accent", "accentunder", "data-style", "depth", "display", "displaystyle", "form", "height"),
    *("largeop", "linethickness", "lspace", "mathcolor", "mathvariant", "maxsize", "minsize"),
    *("movablelimits", "notation", "rspace", "scriptlevel", "stretchy", "symmetric", "width"),
}
# Without the landmarks, which would pass for parts of the interface.
_LANDMARKS = {"article", "aside", "footer", "header", "nav"}
TAGS = nh3.ALLOWED_TAGS - _LANDMARKS - {"area", "map"} | _MATH_TAGS | {"input", "tfoot"}
_ATTRIBUTES = {
    "*": {"class", "data-line", "id", "lang", "title"},
    "a": {"href", "name"},
    "details": {"open"},
    "div": {"align", "data-kind"},
    "img": {"alt", "height", "src", "width"},
    "input": {"checked"},
    "ol": {"start"},
    "p": {"align"},
    **{cell: {"align", "colspan", "rowspan"} for cell in ("td", "th")},
    **dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
}
_OWN_CLASS = re.compile(r"hl-\w+|(?:callout|footnote|task-list)[\w-]*|code-title|highlight|math")
_WEB_ADDRESS = re.compile(r"(?:https?:)?//", re.I)
# Of the apps' addresses, only those that show something. Others can write files.
_APP_ADDRESS = re.compile(r"mailto:|obsidian://(?:open|search)\?|zotero://(?:select|open-pdf)/")
_SCHEMES = {"http", "https", "mailto", "obsidian", "zotero", "data", WIKILINK_SCHEME}
_EMBEDDED_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);")
# Obsidian writes `Page#Section#Subsection`, but the sign in `C#` starts nothing.
_BEFORE_A_HEADING = re.compile(r"#(?=[\w^])")
_NOT_LOADED = "/static/image.svg"


class Sanitizer:
    """Cleans the HTML of the page `id`.

    `targets` gives the id that each link leads to, by its target as written, and `broken` has the
    targets that should lead to a page and do not. Every id in the HTML gets `prefix`.
    """

    def __init__(
        self,
        id: str,
        targets: Mapping[str, str | None],
        broken: set[str],
        prefix: str,
        load_remote_images: bool,
    ) -> None:
        self._id, self._prefix, self._load_remote_images = id, prefix, load_remote_images
        # The renderer percent-encodes targets, and so may the author.
        self._targets = {unquote(target): to for target, to in targets.items()}
        self._broken = set(map(unquote, broken))
        self.remote_images = 0

    def clean(self, html: str, task_label: str) -> Markup:
        """Return the safe HTML, and count in `remote_images` those that were left unloaded."""
        return Markup(
            nh3.clean(
                html,
                tags=TAGS,
                attributes=_ATTRIBUTES,
                attribute_filter=self._filter,
                url_schemes=_SCHEMES,
                set_tag_attribute_values={
                    "img": {"loading": "lazy"},
                    "input": {"type": "checkbox", "disabled": "", "aria-label": task_label},
                    # They scroll sideways, which the keyboard must be able to do too.
                    **{tag: {"tabindex": "0"} for tag in ("pre", "table")},
                },
            )
        )

    def _filter(self, tag: str, attribute: str, value: str) -> str | None:
        if attribute == "class":
            return " ".join(filter(_OWN_CLASS.fullmatch, value.split())) or None
        if attribute in ("id", "name"):
            return self._prefix + anchor_name(value)
        if attribute == "href":
            return self._link(value.strip())
        return self._image(value.strip()) if attribute == "src" else value

    def _link(self, address: str) -> str | None:
        if _WEB_ADDRESS.match(address) or _APP_ADDRESS.match(address):
            return address
        target = _as_written(address)
        name, _, heading = target.partition("#")
        anchor = quote(anchor_name(_BEFORE_A_HEADING.split(heading)[-1]))
        if not name:
            return f"#{self._prefix}{anchor}"
        if id := self._targets.get(unquote(target)) or self._targets.get(target):
            return url("/page", id=id) + (f"#s-{anchor}" if anchor else "")
        if self._broken & {target, unquote(target)}:
            is_wikilink = address.startswith(WIKILINK_SCHEME)
            name = _BEFORE_A_HEADING.split(target)[0] if is_wikilink else name
            return url("/", q=_words_of(name, is_wikilink), broken=1)
        return None

    def _image(self, address: str) -> str:
        if _EMBEDDED_IMAGE.match(address):
            return address
        if not _WEB_ADDRESS.match(address):
            return url("/image", id=self._id, target=_as_written(address))
        if self._load_remote_images:
            return address
        self.remote_images += 1
        return _NOT_LOADED


def _words_of(target: str, is_wikilink: bool) -> str:
    """Return what to search for in place of a missing page, with nothing that is an operator."""
    *folders, name = target.rstrip("/").split("/")
    if folders and folder_page_name(name):
        name = folders[-1]
    elif is_wikilink:  # whose slash may be a part of the name, as in `TCP/IP`
        name = target
    return " ".join(re.sub(r'\.(?:mdx?|html?)$|[:："“”]|(?<!\S)-+', " ", name).split())


def _as_written(address: str) -> str:
    return unquote(address.removeprefix(f"{WIKILINK_SCHEME}:"))
