"""Word, Excel, PowerPoint and EPUB files. Each is a zip of XML, which anydoc converts."""

import html
import io
import re
import zipfile
import zlib

import anydoc

from ....schemas.errors import InputError
from ..table import (
    CUT_SHORT,
    MAX_UNPACKED_BYTES,
    NEEDS_PASSWORD,
    Extracted,
    NoTextError,
    Warn,
)
from .cleanup import (
    from_pages,
    join_chinese,
    only_web_links,
    plain_characters,
    prose_and_code,
    title_if_shown,
)

_PICTURES = "png|jpe?g|gif|bmp|tiff?|webp|emf|wmf|wdp"
_MEDIA = re.compile(rf"(?:^|/)media/(?!.*ml$)|\.(?:{_PICTURES}|mp[34]|[ot]tf|woff2?)$", re.I)
# Rows with no text, and what programs write as a picture's description.
_NOISE = re.compile(
    rf"^(?:\|(?: *+\|)++\n(?!\| ?-)|(?:(?:[A-Z]:\\|/).*|\S*)\.(?i:{_PICTURES})$|\(missing alt\)$"
    r"|.*(?:Description automatically generated|AI-generated content may be|描述已自动生成).*)",
    re.M,
)
_TITLE = re.compile(r"<dc:title\b[^<>]*+>([^<]*+)")
_PRESENTATION, _RELATIONS = "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"
_SLIDE = re.compile(rb"""(<(?:\w+:)?sldId\s[^<>]*?\w:id=)["'][^"']*["']""")
_BREAK = "mulu0slide0break"
_SCHEMAS = "http://schemas.openxmlformats.org"
_BREAK_SLIDE = (
    f'<p:sld xmlns:p="{_SCHEMAS}/presentationml/2006/main" '
    f'xmlns:a="{_SCHEMAS}/drawingml/2006/main"><p:cSld><p:spTree><p:sp><p:txBody>'
    f"<a:p><a:r><a:t>{_BREAK}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
)
_BREAK_RELATION = (
    f'<Relationship xmlns="{_SCHEMAS}/package/2006/relationships" Id="{_BREAK}" '
    f'Type="{_SCHEMAS}/officeDocument/2006/relationships/slide" Target="slides/{_BREAK}.xml"/>'
)
# How an encrypted Office file starts, as does one from before 2007.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def extract(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    """Return the text, with the start of each slide if it is a presentation."""
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise NoTextError(NEEDS_PASSWORD)
        return Extracted(_convert(content), [], {})
    parts = _unpack(content)
    has_slides = any("/slides/" in name for name in parts)
    if _PRESENTATION in parts and not has_slides and not _SLIDE.search(parts[_PRESENTATION]):
        return Extracted("", [], {})  # anydoc would take it for damaged
    slides = _separate_slides(parts)
    package = next((part for name, part in parts.items() if name.endswith(".opf")), b"")
    markdown = _convert(_pack(parts), is_book=bool(package))
    found = _TITLE.search((package or parts.get("docProps/core.xml", b"")).decode(errors="replace"))
    title = " ".join(html.unescape(found[1]).split()) if found else ""
    properties = {"title": title} if package and title else title_if_shown(title, markdown)
    if slides and len(pages := markdown.split(_BREAK)[1:]) == slides:
        return from_pages(pages, properties)
    return Extracted(markdown.replace(_BREAK, ""), [], properties)


def _unpack(content: bytes) -> dict[str, bytes]:
    """Return the parts of a zip, other than its pictures, sounds, films and fonts."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            wanted = [each for each in archive.infolist() if not _MEDIA.search(each.filename)]
            if any(each.flag_bits & 1 for each in wanted):
                raise NoTextError(NEEDS_PASSWORD)
            if sum(each.file_size for each in wanted) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES >> 20
                raise InputError(f"unpacked, it is over the limit of {limit} MiB; split it")
            # With its size, because a part may hold more than it states.
            return {each.filename: archive.open(each).read(each.file_size) for each in wanted}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise InputError(CUT_SHORT) from None


def _pack(parts: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return packed.getvalue()


def _separate_slides(parts: dict[str, bytes]) -> int:
    """Put a slide that says `_BREAK` before each one, as anydoc marks none. Return their number."""
    if _PRESENTATION not in parts or _RELATIONS not in parts:
        return 0
    parts[_PRESENTATION], count = _SLIDE.subn(
        rb'\1"%s"/>\g<0>' % _BREAK.encode(), parts[_PRESENTATION]
    )
    relations, end, rest = parts[_RELATIONS].rpartition(b"</")
    parts[_RELATIONS] = relations + _BREAK_RELATION.encode() + end + rest
    parts[f"ppt/slides/{_BREAK}.xml"] = _BREAK_SLIDE.encode()
    return count


def _convert(content: bytes, is_book: bool = False) -> str:
    try:
        markdown = anydoc.to_markdown_bytes(content, ocr="reject")  # `hosted` would upload it
    except anydoc.EncryptedError:
        raise NoTextError(NEEDS_PASSWORD) from None
    except anydoc.ResourceLimitError as error:
        raise InputError(f"it is over the reader's limit `{error.limit}`; split it") from None
    except anydoc.ConvertError:
        raise InputError(CUT_SHORT) from None
    pieces = []
    for prose, code in prose_and_code(plain_characters(markdown)):
        prose = re.sub(r"\n{3,}", "\n\n", _NOISE.sub("", only_web_links(prose)))
        pieces += [join_chinese(prose, spaces=True) if is_book else prose, code]
    return "".join(pieces)
