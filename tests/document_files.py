"""Small PDF, Office, EPUB and notebook files, written with no library."""

import io
import json
import zipfile

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"


def _stream(content):
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"


def _utf16(text):
    return text.encode("utf-16-be").hex()


def _page_content(text):
    """Draw each line below the last. One that starts with `# ` or `## ` is larger.

    A tab on a line of its own starts the second column, from the page's second line.
    """
    commands, x, y = [], 72, 780
    for line in text.split("\n"):
        if line == "\t":
            x, y = 320, 747
            continue
        size = 22 if line.startswith("# ") else 15 if line.startswith("## ") else 11
        line, y = line.lstrip("# "), y - size * 3 // 2
        font, codes = ("F1", line.encode().hex()) if line.isascii() else ("F2", _utf16(line))
        commands += [f"BT /{font} {size} Tf {x} {y} Td <{codes}> Tj ET"] if line else []
    return "\n".join(commands)


def pdf(*pages, title="", bookmarks=(), locked=False):
    """Return a PDF. Its fonts are the viewer's own. A bookmark is a title and a page from 1."""
    used = sorted(set(map(_utf16, "".join(pages))))
    to_unicode = "".join(f"1 beginbfchar <{code}> <{code}> endbfchar\n" for code in used)
    first_page, first_mark = 9, 9 + 2 * len(pages)
    kids = " ".join(f"{first_page + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 8 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H "
        "/DescendantFonts [5 0 R] /ToUnicode 6 0 R >>",
        "<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /W [1 95 500] "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> /FontDescriptor "
        "<< /Type /FontDescriptor /FontName /STSong-Light /Flags 6 /FontBBox [0 -200 1000 900] "
        "/ItalicAngle 0 /Ascent 880 /Descent -120 /CapHeight 880 /StemV 90 >> >>",
        _stream(
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Own def\n"
            f"1 begincodespacerange <0000> <ffff> endcodespacerange\n{to_unicode}"
            "endcmap CMapName currentdict /CMap defineresource pop end end"
        ),
        f"<< /Title <feff{_utf16(title)}> >>",
        f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
    ]
    for page in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F1 3 0 R /F2 4 0 R >> >> >>",
            _stream(_page_content(page)),
        ]
    for at, (name, page) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + at} 0 R" if at < len(bookmarks) else ""
        place = f"/Dest [{first_page + 2 * page - 2} 0 R /Fit]"
        objects.append(f"<< /Title <feff{_utf16(name)}> /Parent 8 0 R {place} {following} >>")
    lock = ""
    if locked:  # no password gives these checks
        objects.append(f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>")
        lock = f"/Encrypt {len(objects)} 0 R /ID [<00> <00>]"
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 7 0 R {lock} >>"
    return f"{body}xref\n0 {size}\n{table}{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode()


def zipped(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _relations(kind, targets):
    rows = "".join(
        f'<Relationship Id="r{at}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for at, target in enumerate(targets)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{rows}</Relationships>'


def _office(main, content, others):
    types = f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"/>'
    start = {"[Content_Types].xml": types, "_rels/.rels": _relations("officeDocument", [main])}
    return zipped({**start, main: content, **others})


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    start = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
    return _office("word/document.xml", f"{start}<w:body>{body}</w:body></w:document>", {})


def pptx(*slides):
    names = f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:r="{_RELATION}"'
    # Numbered backwards, since only the presentation's list gives their order.
    files = [f"slides/slide{len(slides) - at}.xml" for at in range(len(slides))]
    parts = {
        f"ppt/{file}": f'<p:sld {names} xmlns:a="{_SCHEMAS}/drawingml/2006/main"><p:cSld><p:spTree>'
        f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
        "</p:spTree></p:cSld></p:sld>"
        for file, text in zip(files, slides, strict=True)
    }
    parts["ppt/_rels/presentation.xml.rels"] = _relations("slide", files)
    ids = "".join(f'<p:sldId id="{256 + at}" r:id="r{at}"/>' for at in range(len(slides)))
    main = f"<p:presentation {names}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>"
    return _office("ppt/presentation.xml", main, parts)


def xlsx(*rows):
    names = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATION}"'
    cells = ["".join(f'<c t="inlineStr"><is><t>{c}</t></is></c>' for c in row) for row in rows]
    data = "".join(f"<row>{row}</row>" for row in cells)
    parts = {
        "xl/sheet.xml": f"<worksheet {names}><sheetData>{data}</sheetData></worksheet>",
        "xl/_rels/workbook.xml.rels": _relations("worksheet", ["sheet.xml"]),
    }
    sheets = '<sheets><sheet name="One" sheetId="1" r:id="r0"/></sheets>'
    return _office("xl/workbook.xml", f"<workbook {names}>{sheets}</workbook>", parts)


def epub(title, body):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata xmlns:dc="http://'
            f'purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title></metadata><manifest><item '
            'id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest><spine><itemref '
            'idref="a"/></spine></package>',
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>',
        }
    )


def notebook(prose, code="", outputs=()):
    cells = [
        {"cell_type": "markdown", "source": prose.splitlines(keepends=True)},
        {"cell_type": "code", "source": code, "outputs": list(outputs)},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, ensure_ascii=False, indent=1)
