"""Installing the skill that teaches an agent to use mulu's tools."""

import os
import zlib
from pathlib import Path

from ...data import read_text
from ..files.checksums import replace_file


def install_skill(file: Path) -> str:
    """Write the skill, and return `installed`, `updated`, `unchanged` or `kept`. Raises OSError.

    Its last line is a checksum of the rest. So one that an earlier release wrote can be updated,
    while one that the user has edited, written or linked is kept.
    """
    content = _signed(read_text("skill/SKILL.md").encode())
    if not os.path.lexists(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, content)
        return "installed"
    present = file.read_bytes() if file.is_file() else b""
    if present == content:
        return "unchanged"
    is_linked = file.is_symlink() or file.parent.is_symlink()
    if is_linked or present != _signed(present.rpartition(b"\n<!--")[0]):
        return "kept"
    replace_file(file, content)
    return "updated"


def _signed(text: bytes) -> bytes:
    remark = b"mulu connect updates this file unless you edit it"
    return b"%s\n<!-- %s: %08x -->\n" % (text, remark, zlib.crc32(text))
