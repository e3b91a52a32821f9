"""Listing and reading the files of a source. Sources are only ever read."""

import os
import stat
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...schemas.errors import InputError
from ...schemas.limits import MAX_CATALOG_BYTES
from ...schemas.settings import Source
from ..files.decoding import decode
from ..files.globs import glob_matcher
from ..formats.table import format_of, page_endings
from . import gitignore
from .paths import tidy_path

_CATALOG_EXTENSIONS = (".json", ".jsonl", ".ndjson")


class Listing(NamedTuple):
    """What a source holds."""

    # Each file's path from the source, as the disk spells it, with its signature.
    files: dict[str, str]
    warnings: list[tuple[str, str]]
    # Folders and links that could not be looked into, with the cause. Their files may still exist.
    unreadable: dict[str, str]
    # The real path of each file that is reached through a symlink.
    targets: dict[str, str]


def signature(info: os.stat_result) -> str:
    """Return what changes when a file does. An edit can restore the mtime, but not the ctime."""
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"


def is_indexable(name: str) -> bool:
    """Tell whether a file has an ending that some kind of source reads."""
    return name.lower().endswith(page_endings() + _CATALOG_EXTENSIONS)


def locate(root: Path, file: str) -> str:
    """Return where a source's file is. The source may be that one file."""
    return os.path.join(root, file) if os.path.isdir(root) else str(root)


def target_of(root: Path, file: str) -> str:
    """Return a file's real path in its source, or nothing if no symlink leads to it."""
    real = os.path.relpath(os.path.realpath(locate(root, file)), os.path.realpath(root))
    return "" if real in (file, ".") else tidy_path(real)


def list_files(root: Path, source: Source, only: Collection[str] | None = None) -> Listing:
    """List a source's files, or those in the files and folders that `only` names.

    Raises OSError when the source itself is missing or unreadable.
    """
    listing = Listing({}, [], {}, {})
    info = os.stat(root)
    if not stat.S_ISDIR(info.st_mode):
        listing.files[root.name] = signature(info)
        return listing
    extensions = page_endings() if source.kind == "wiki" else _CATALOG_EXTENSIONS
    is_excluded = glob_matcher(*source.exclude) if source.exclude else None
    # A `!` pattern may bring back a file inside an excluded folder.
    prunes = not any(pattern.startswith("!") for pattern in source.exclude)
    real_root = os.path.realpath(root)
    # Each folder comes with the real paths of the links that led to it, to notice a loop,
    # and with the .gitignore rules of the folders above it.
    folders: list[tuple[str, tuple[str, ...], tuple[gitignore.Rule, ...]]] = [("", (), ())]
    named = _named_children(only)
    while folders:
        folder, via, rules = folders.pop()
        try:
            entries = _entries(f"{root}/{folder}", named.get(folder))
        except OSError as error:
            if not folder:
                raise
            listing.unreadable[folder] = cause_of(error)
            continue
        names = [entry.name for entry in entries]
        if source.gitignore and gitignore.FILE_NAME in names:
            rules += _rules_in(root, folder, listing)
        for name, entry in zip(names, entries, strict=True):
            if name[0] == "." or name == "node_modules":
                continue
            file = folder + name
            try:
                is_link = entry.is_symlink()
                is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
                wanted = is_folder or name.lower().endswith(extensions)
                if not wanted and not (is_link and not os.path.exists(entry)):
                    continue
                testable = prunes or is_link or not is_folder
                if is_excluded and testable and is_excluded(tidy_path(file) + "/" * is_folder):
                    continue
                if rules and gitignore.is_ignored(rules, tidy_path(file) + "/" * is_folder):
                    continue
                if is_link and (fault := _link_fault(f"{root}/{file}", real_root, via)):
                    listing.warnings.append((file, f"skipped: the symlink {fault}"))
                elif is_folder:
                    here = (os.path.realpath(f"{root}/{folder}"),) if is_link else ()
                    folders.append((file + "/", via + here, rules))
                elif is_link or via:
                    listing.targets[file] = target_of(root, file)
                    # Unlike any cached signature, since a link can change while its file does not.
                    listing.files[file] = f"{signature(entry.stat())} linked"
                else:
                    listing.files[file] = signature(entry.stat())
            except FileNotFoundError:
                continue  # deleted while we looked
            except OSError as error:
                listing.unreadable[file] = cause_of(error)
    _drop_respellings(listing)
    return listing


def _named_children(only: Collection[str] | None) -> dict[str, set[str]]:
    """For each folder above the named paths, return the names in it that lead to them."""
    whole = set(only or ())
    children: dict[str, set[str]] = {}
    for path in whole:
        names = path.split("/")
        if not any("/".join(names[:depth]) in whole for depth in range(len(names))):
            for depth, name in enumerate(names):
                children.setdefault("".join(f"{n}/" for n in names[:depth]), set()).add(name)
    return children


def _entries(folder: str, names: set[str] | None) -> Sequence[os.DirEntry[str] | Path]:
    """Return what is in a folder. With `names`, return only those and any .gitignore."""
    if names is not None:
        paths = [Path(folder, name) for name in {*names, gitignore.FILE_NAME}]
        # Where the system cannot tell whether one exists, using it reports why.
        return [p for p in paths if p.name != gitignore.FILE_NAME or os.path.lexists(p)]
    with os.scandir(folder) as scan:
        return list(scan)


def ignored_files(root: Path, source: Source) -> list[str]:
    """The files that `gitignore = true` leaves out of a source, sorted. Raises OSError."""
    kept = list_files(root, replace(source, gitignore=True)).files
    every = list_files(root, replace(source, gitignore=False)).files
    return sorted(tidy_path(file) for file in every if file not in kept)


def _rules_in(root: Path, folder: str, listing: Listing) -> tuple[gitignore.Rule, ...]:
    """The rules of a folder's .gitignore. One that cannot be read gives a warning and none."""
    file = folder + gitignore.FILE_NAME
    try:
        content, _ = read_file(f"{root}/{file}", "wiki")
        return gitignore.parse_rules(tidy_path(folder), decode(content))
    except InputError as error:
        listing.warnings.append((file, f"not obeyed: {error}"))
        return ()


def _link_fault(link: str, real_root: str, via: tuple[str, ...]) -> str | None:
    target = Path(os.path.realpath(link))
    if not os.path.exists(link):
        return "loops or leads nowhere; remove it"
    if not target.is_relative_to(real_root):
        return "leaves the source; add its target as a source of its own"
    passed = (*via, os.path.realpath(os.path.dirname(link)))
    if any(Path(folder).is_relative_to(target) for folder in passed):
        return "loops; remove it"
    return None


def _drop_respellings(listing: Listing) -> None:
    """Keep one of the spellings of a name, such as NFC and NFD, since they would share an id."""
    seen: set[str] = set()
    for file in sorted(file for file in listing.files if not file.isascii()):
        if (path := tidy_path(file)) in seen or (path != file and path in listing.files):
            del listing.files[file]
            listing.warnings.append((file, "skipped: another file has the same name; rename one"))
        else:
            seen.add(path)


def read_file(location: str, kind: str) -> tuple[bytes, str | None]:
    """The bytes, and a signature if one can vouch for them. Raises InputError."""
    limit = format_of(location).max_bytes if kind == "wiki" else MAX_CATALOG_BYTES
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            now, info = time.time_ns(), os.fstat(descriptor)
            if not stat.S_ISREG(info.st_mode):
                raise InputError("it is not a regular file; remove it or add it to `exclude`")
            if info.st_size > limit:
                raise InputError(
                    f"it is over the limit of {limit >> 20} MiB; split or `exclude` it"
                )
            content = os.read(descriptor, info.st_size + 1)
            if len(content) != info.st_size:  # it is being written, or came in part
                with open(descriptor, "rb", buffering=0, closefd=False) as file:
                    content += file.read()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(
            f"it cannot be read ({cause_of(error)}); check the file and its permissions"
        ) from None
    return content, signature(info) if is_settled(info.st_ctime_ns, now) else None


def is_settled(changed_ns: int, now_ns: int) -> bool:
    """Tell whether another change would show. One in the same tick of the clock would not."""
    tick = 20_000_000 if changed_ns % 10**9 else 2 * 10**9
    return now_ns - changed_ns > tick


def cause_of(error: OSError) -> str:
    """Return an error's cause, without the path."""
    return error.strerror or str(error)
