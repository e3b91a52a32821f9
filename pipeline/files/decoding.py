"""Bytes to text, however the file was saved."""

import re
from collections.abc import Callable

from ...analyzers.patterns import lazy_regex
from ...schemas.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Among all the encodings there are, a short Chinese file is often taken for Cyrillic or Korean.
_LEGACY = ("gb18030", "big5hkscs", "cp1252")
# Given the whole of a file that is nearly all ASCII, chardet takes its Chinese for Windows-1252.
_NEAR_NON_ASCII = rb"[A-Za-z ]{0,8}+(?:[\x80-\xff][0-9@-~ ]{0,8}+)++"
# Below this confidence, chardet has seen nothing of an encoding's language in the text.
_LEAST_CONFIDENCE = 0.01
_SURROGATE = lazy_regex("[\ud800-\udfff]")


def decode(
    content: bytes, encoding: str | None = None, warn: Callable[[str], None] = lambda _: None
) -> str:
    """Return the text of a file, with `\\n` line ends and no byte order mark.

    `encoding` is that of the files which are not Unicode; without it, chardet guesses. `warn` is
    told of bytes that had to be replaced, and of a file that reads well both as UTF-8 and in
    `encoding`. Raises InputError for a binary file.
    """
    found = _encoding_of(content, encoding)
    try:
        text = content.decode(found)
    except UnicodeDecodeError:
        text = content.decode(found, "replace")
        warn(
            f"some bytes are not valid {found.upper()} and were replaced; "
            "save it again as UTF-8, or set the source's `encoding`"
        )
    else:
        if encoding and found == "utf-8" and _also_reads_as(encoding, content, text):
            warn(
                f"it was read as UTF-8, but it is valid {encoding.upper()} too; "
                "save it again as UTF-8 with a byte order mark, which settles it"
            )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Ctrl-Z is the end-of-file mark of old Windows tools.
    return text.lstrip("\ufeff").replace("\0", "").removesuffix("\x1a")


def _encoding_of(content: bytes, stated: str | None = None) -> str:
    """Return the name of a file's codec. Raises InputError for a binary file."""
    # Plain UTF-8 is spared chardet, which takes as long to load as a whole `mulu search` takes.
    if not stated and b"\0" not in content and "\ufffd" not in content.decode(errors="replace"):
        return "utf-8"
    found, confidence = _guess(
        content if b"\0" in content or stated else _sample(content),
        (*_UNICODE, *([stated] if stated else _LEGACY)),
    )
    if found is None and confidence:
        raise InputError("it is binary, not text; remove it or add it to `exclude`")
    # chardet rules UTF-8 out for one invalid byte. Nearly any bytes pass for Windows-1252, and the
    # English around them makes it confident.
    if (found == "cp1252" or confidence < _LEAST_CONFIDENCE) and _is_mostly_utf8(content):
        return "utf-8"
    return found or stated or "utf-8"


def _guess(content: bytes, encodings: tuple[str, ...]) -> tuple[str | None, float]:
    """Ask chardet. The encoding is None for binary data and, with no confidence, if none fits."""
    import chardet

    guess = chardet.detect(
        content, include_encodings=encodings, no_match_encoding=None, compat_names=False
    )
    return guess["encoding"], guess["confidence"]


def _sample(content: bytes) -> bytes:
    return b" ".join(re.findall(_NEAR_NON_ASCII, content))


def _is_mostly_utf8(content: bytes) -> bool:
    """Tell whether UTF-8 would give at least as many characters beyond ASCII as it replaces."""
    valid = content.decode(errors="ignore")
    replaced = len(content.decode(errors="replace")) - len(valid)
    return len(valid) - len(valid.encode("ascii", "ignore")) >= replaced


def _also_reads_as(encoding: str, content: bytes, text: str) -> bool:
    """Tell whether valid UTF-8 is, character for character, likely text in another encoding.

    A few Chinese characters in GBK can be. So can a Greek letter in UTF-8, so the owner must say.
    """
    other = content.decode(encoding, "ignore")
    if len(other) != len(text) or other == text:
        return False
    return _guess(_sample(content), (encoding,))[1] >= _LEAST_CONFIDENCE


def check_encoding(name: str) -> None:
    """Raise ValueError unless `decode` can be given this encoding."""
    try:
        decode(b"a", name)
    except (ValueError, LookupError):
        raise ValueError(f'`{name}` is no known encoding; write one like "gbk" or "big5"') from None


def without_surrogates(text: str) -> str:
    """Replace halves of characters, which JSON escapes and command lines can carry."""
    return text if text.isascii() or text.isprintable() else _SURROGATE.sub("\ufffd", text)
