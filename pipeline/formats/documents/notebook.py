"""Jupyter notebooks: their prose, their code and the start of each text output."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ....analyzers.folding import without_colour
from ....schemas.errors import InputError
from ...files.decoding import decode
from ..table import CUT_SHORT, Extracted, Warn
from .cleanup import plain_characters

_MAX_OUTPUT_CHARS = 2_000
_PASTED_IMAGE = re.compile(r"!\[[^\[\]]*+\]\((?:data|attachment):[^()]*+\)")


def extract(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    """Return the cells in order, with code and outputs fenced."""
    text = decode(content, encoding, warn)
    try:
        blocks = [block for block in _blocks(json.loads(text)) if block.strip()]
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise InputError(CUT_SHORT) from None
    return Extracted(plain_characters("\n\n".join(blocks)) + "\n", [], {})


def _blocks(notebook: Any) -> Iterator[str]:
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    # Before format 4, the cells were in worksheets, and code was `input`.
    for sheet in notebook.get("worksheets", [notebook]):
        for cell in sheet["cells"]:
            source = "".join(cell.get("source") or cell.get("input") or "").strip("\n")
            if cell["cell_type"] in ("markdown", "heading"):
                yield ("#" * cell.get("level", 0) + " ").lstrip() + _PASTED_IMAGE.sub("", source)
            else:
                yield _fenced(source, language)
                outputs = "\n".join(map(_output_text, cell.get("outputs", ())))
                yield _fenced(without_colour(outputs)[:_MAX_OUTPUT_CHARS].strip("\n"), "")


def _output_text(output: Any) -> str:
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):
        return ""  # its text only names the object, as `<Figure size 640x480>` does
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    return "".join(output.get("text") or data.get("text/plain", "")).rstrip()


def _fenced(code: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}" if code.strip() else ""
