"""Writing mulu.toml: a first one, and more sources in one that exists."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomli_w

from ...schemas.errors import InputError, UsageError
from ...schemas.settings import CONFIG_NAME, Source
from ..files.decoding import decode
from .loading import load_settings, parse_toml, read_bytes

_FIRST_NAMES = {"wiki": "wiki", "cards": "cards", "tools": "tools", "servers": "mcp"}
_HEADER = """\
Each `path` is relative to this file, and each `exclude` to its source's folder.
Run `mulu sync` after editing it.

To say what each caller may see, write a policy and take the `#` off the next line.
policy = "policy.toml"
"""


def config_text(tables: Mapping[str, Any], comment: str = "") -> str:
    """Return the text of a mulu.toml that has these tables, under a comment.

    Keys whose value is None are left out, since TOML cannot write it.
    """
    lines = [f"# {line}\n" if line else "\n" for line in comment.splitlines()]
    blocks = ["".join(lines)] if lines else []
    rest = {
        name: _without_none(value) if isinstance(value, Mapping) else value
        for name, value in _without_none(tables).items()
        if name != "source"
    }
    if rest:
        blocks.append(tomli_w.dumps(rest))
    # One by one, because tomli-w would write short sources inline, where none can be appended.
    blocks += [f"[[source]]\n{tomli_w.dumps(_without_none(s))}" for s in tables.get("source", ())]
    return "\n".join(blocks)


def _without_none(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not None}


def write_config(folder: Path, paths_by_kind: Mapping[str, Sequence[str]]) -> None:
    """Write a first mulu.toml. An existing one is never touched."""
    config = folder / CONFIG_NAME
    taken = UsageError(f"{config} already exists. Use `mulu add` to add sources.")
    if os.path.lexists(config):
        raise taken
    text = config_text({"source": _new_sources(folder, paths_by_kind, ())}, _HEADER)
    content = _encoded(text)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(config, "xb") as file:
            file.write(content)
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise _unwritable(config, error) from None


def add_sources(folder: Path, paths_by_kind: Mapping[str, Sequence[str]]) -> list[str]:
    """Add sources at the end of mulu.toml, and return their names. It is saved as UTF-8."""
    config = folder / CONFIG_NAME
    content = read_bytes(config)
    sources = _new_sources(folder, paths_by_kind, load_settings(folder).sources.values())
    if not sources:
        raise UsageError("There is nothing to add. Give --wiki, --cards, --tools or --servers.")
    invalid_bytes: list[str] = []
    text = decode(content, warn=invalid_bytes.append).rstrip("\n")
    text += "\n\n" + config_text({"source": sources})
    extended = _encoded(text.replace("\n", "\r\n") if b"\r" in content else text)
    before = parse_toml(content)
    try:
        after = parse_toml(extended)
    except InputError:
        after = {}
    if invalid_bytes or after != before | {"source": before["source"] + sources}:
        raise UsageError(
            f"A `[[source]]` table cannot be appended to {config}. "
            "Write its sources as such tables and save it as UTF-8, or add this one by hand."
        )
    try:
        _overwrite(config, extended)
    except OSError as error:
        with suppress(OSError):
            _overwrite(config, content)
        raise _unwritable(config, error) from None
    return [source["name"] for source in sources]


def _new_sources(
    folder: Path, paths_by_kind: Mapping[str, Sequence[str]], existing: Collection[Source]
) -> list[dict[str, Any]]:
    """Return a `[[source]]` table for each path or address."""
    names = {source.name for source in existing}
    read_by: dict[tuple[str, str], str] = {
        (s.kind, _target(folder, s.path)): s.name for s in existing if s.path
    }
    read_by |= {("servers", _target(folder, s.servers)): s.name for s in existing if s.servers}
    read_by |= {(s.kind, s.url.rstrip("/")): s.name for s in existing if s.url}
    sources: list[dict[str, Any]] = []
    for kind, paths in paths_by_kind.items():
        for path in paths:
            if not path:
                raise UsageError(f"The --{kind} path is empty. Give a folder or a file.")
            if "://" in path:
                url, host = _live_address(kind, path)
                if other := read_by.get((kind, url.rstrip("/"))):
                    raise UsageError(f"That address is already the source `{other}`. Leave it out.")
                is_ip_address = re.fullmatch("[0-9.]+|.*:.*", host)
                label = kind if is_ip_address else host.replace(".", "-")
                names.add(name := _free_name(kind, label, names))
                read_by[kind, url.rstrip("/")] = name
                sources.append({"name": name, "kind": kind, "url": url})
                continue
            if not os.path.exists(target := _target(folder, path)):
                raise UsageError(f"{target} does not exist. Check the --{kind} path.")
            if other := read_by.get((kind, target)):
                raise UsageError(f"{target} is already the source `{other}`. Leave it out.")
            if kind == "servers" and os.path.isdir(target):
                raise UsageError(f"{target} is a folder. Give --servers the client's file.")
            names.add(name := _free_name(kind, target, names))
            gitignore = {"gitignore": True} if os.path.isdir(target) else {}
            is_list = kind == "servers"
            origin = {"kind": "tools", "servers": path} if is_list else {"kind": kind, "path": path}
            documents = {"documents": True} if kind == "wiki" else {}
            sources.append({"name": name, **origin, **gitignore, **documents})
    return sources


def _live_address(kind: str, typed: str) -> tuple[str, str]:
    """Return a live source's address and its host. No message quotes it, as it may hold a key."""
    if kind not in ("cards", "tools"):
        raise UsageError(f"--{kind} takes a path. Only --cards and --tools take a URL.")
    scheme, _, rest = typed.strip().partition("://")
    url = f"{scheme.lower()}://{rest}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if re.fullmatch(r"https?://\S+", url) and parts.hostname and parts.port != 0:
            return url, parts.hostname
    raise UsageError(f"The --{kind} address is not valid. Give an http:// or https:// URL.")


def _free_name(kind: str, target: str, taken: Collection[str]) -> str:
    """Name the first source of a kind after the kind, and others after a folder, file or host."""
    stem = _FIRST_NAMES[kind]
    if stem in taken and kind != "servers":  # a client's file is called `config` or `settings`
        own = _as_name(Path(target).name if os.path.isdir(target) else Path(target).stem)
        stem = own if own and own not in _FIRST_NAMES.values() else stem
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in numbered if name not in taken)


def _as_name(text: str) -> str:
    """Spell a text with the characters that a source's name may have. Chinese becomes pinyin."""
    from ...analyzers.folding import HAN, fold
    from ...analyzers.lexicon.readings import pinyin_of

    latin = re.sub(f"[{HAN}]+", lambda run: f" {''.join(pinyin_of(run[0]))} ", fold(text))
    return "-".join(re.findall("[a-z0-9_]+", latin))


def _target(folder: Path, path: str) -> str:
    return os.path.realpath(folder / os.path.expanduser(path))


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UsageError("A source's path is not valid UTF-8. Rename it.") from None


def _overwrite(config: Path, content: bytes) -> None:
    """Write a file in place, so that it keeps its owner, its mode and any link to it."""
    with open(config, "r+b") as file:
        file.write(content)
        file.truncate()


def _unwritable(config: Path, error: OSError) -> UsageError:
    return UsageError(
        f"{config} cannot be written ({error.strerror}). Choose a folder that you can write to."
    )
