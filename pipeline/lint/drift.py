"""`source-drift`: a file in `raw/` that no longer has the `sha256` in its front matter.

The convention hashes "the body", and leaves open the blank lines around it, its line ends and its
encoding. Writers differ in those, so each fair reading is tried.
"""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from ...schemas.errors import InputError
from ..files.wording import Wording
from ..sources.local import read_file
from .rule import Complaint, Fault
from .wiki import Wiki, WikiPage

_DRIFT = Complaint(
    Wording("Its text no longer has this `sha256`.", "正文与所记的 `sha256` 不再一致。"),
    Wording(
        "Restore the text, or ingest it again and revise the pages that cite it.",
        "请恢复原文，或重新收录并修订引用它的页面。",
    ),
)
# The whole hash or its start. Anything else is a placeholder.
_HASH = re.compile(r"(?:sha-?256[:-] ?)?([0-9a-f]{8,64})(?:\.\.\.|…)?")
_FRONT_MATTER = re.compile(rb".*?---[ \t]*\r?\n.*?\n---", re.DOTALL)
_HASH_LINE = re.compile(rb"^sha256:.*\n", re.MULTILINE)


def source_drift(wiki: Wiki) -> Iterator[Fault]:
    """Check each source that states a hash."""
    for page in wiki.pages:
        stated = page.record.properties.get("sha256", [""])[0] if page.role == "raw" else ""
        if not (found := _HASH.fullmatch(stated.lower())) or page.source in wiki.reader.from_index:
            continue
        if not any(each.startswith(found[1]) for each in _hashes(wiki, page)):
            yield Fault(page, page.line_of("sha256") or 1, _DRIFT)


def _hashes(wiki: Wiki, page: WikiPage) -> Iterator[str]:
    """Hash the text in UTF-8, the file's own bytes, and any file that it was made from."""
    yield from _hashes_of_body(page.record.text.encode(errors="replace"))
    with suppress(InputError):
        content, _ = read_file(wiki.reader.location(page.source, page.record.file), "wiki")
        yield from _hashes_of_body(content)
    files, stem = wiki.attachments, posixpath.splitext(page.place)[0]
    values = (value for values in page.record.properties.values() for value in values)
    named = [path for value in values for path in files.ending_in(value)]
    beside = files.by_name.get(posixpath.basename(stem).lower(), [])
    for path in [*beside, *named]:
        if os.path.isfile(location := wiki.root / files.files[path]) and not location.is_symlink():
            with suppress(OSError), open(location, "rb") as file:
                yield hashlib.file_digest(file, "sha256").hexdigest()


def _hashes_of_body(content: bytes) -> Iterator[str]:
    if not (front := _FRONT_MATTER.match(content)):
        return
    body = content[front.end() :]
    after_fence = body.partition(b"\n")[2]
    starts = [after_fence, after_fence.lstrip(b"\r\n"), body, body.lstrip()]
    starts += [after_fence.partition(b"\n")[2]] * after_fence.startswith((b"\n", b"\r\n"))
    starts.append(_HASH_LINE.sub(b"", content, 1))
    for start in dict.fromkeys(starts):
        ends = start, start.rstrip(), start.rstrip(b"\r\n"), start.rstrip() + b"\n"
        for text in dict.fromkeys([*ends, start.removesuffix(b"\n"), start + b"\n"]):
            yield hashlib.sha256(text).hexdigest()
            if b"\r" not in text:
                yield hashlib.sha256(text.replace(b"\n", b"\r\n")).hexdigest()
