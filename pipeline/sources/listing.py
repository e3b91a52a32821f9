"""Listing the files of a source."""

import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from ...schemas.quick_classes import NamedTuple
from ...schemas.settings import Settings, Source
from ..formats.table import DOCUMENT_ENDINGS
from . import gitignore
from .local import cause_of, endings_of, signature, target_of
from .nesting import is_passed_over, nestings
from .paths import tidy_path
from .selection import Selection


class Listing(NamedTuple):
    """What a source holds."""

    # Each file's path from the source, as the disk spells it, with its signature.
    files: dict[str, str]
    warnings: list[tuple[str, str]]
    # Folders and links that could not be looked into, with the cause. Their files may still exist.
    unreadable: dict[str, str]
    # The real path of each file that is reached through a symlink.
    targets: dict[str, str]
    # The documents that it leaves out, if it has no `documents` key.
    documents_passed_over: list[str]


def list_files(selection: Selection, only: Collection[str] | None = None) -> Listing:
    """List a source's files, or those in the files and folders that `only` names.

    Raises OSError when the source itself is missing or unreadable.
    """
    source, root = selection.source, selection.root
    listing = Listing({}, [], {}, {}, [])
    info = os.stat(root)
    if not stat.S_ISDIR(info.st_mode):
        if not selection.skips(root.name):
            listing.files[root.name] = signature(info)
        return listing
    extensions = endings_of(source)
    counted = DOCUMENT_ENDINGS if source.kind == "wiki" and source.documents is None else ()
    real_root = os.path.realpath(root)
    # Each folder comes with the real paths of the links that led to it, to notice a loop.
    folders: list[tuple[str, tuple[str, ...]]] = [("", ())]
    named = _named_children(only)
    plain_files: list[str] = []
    top = f"{root}/"
    while folders:
        folder, via = folders.pop()
        try:
            entries = _entries(top + folder, named.get(folder))
            names = [entry.name for entry in entries]
            has_rules = selection.has_rules_in(folder, names)
        except OSError as error:
            if not folder:
                raise
            listing.unreadable[folder] = cause_of(error)
            continue
        plain = () if has_rules or via else extensions
        for name, entry in zip(names, entries, strict=True):
            file = folder + name
            try:
                # Nearly all are plain files that no rule can touch, and need just this.
                is_wanted = name.endswith(plain) and name[0] not in ".~"
                if is_wanted and not entry.is_symlink() and entry.is_file():
                    plain_files.append(file)
                    continue
                if is_passed_over(name) or _is_office_lock(name):
                    continue
                is_link = entry.is_symlink()
                is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
                wanted = is_folder or name.lower().endswith(extensions)
                if not wanted and not (is_link and not os.path.exists(entry)):
                    if name.lower().endswith(counted) and not (has_rules and selection.skips(file)):
                        listing.documents_passed_over.append(file)
                    continue
                end = "/" * is_folder
                if has_rules and selection.skips(file + end):
                    continue
                target = target_of(root, file) if is_link or via else ""
                if is_link and (fault := _link_fault(f"{root}/{file}", real_root, via)):
                    listing.warnings.append((file, f"skipped: the symlink {fault}"))
                elif target and selection.leaves_out_target(target + end):
                    continue
                elif is_folder:
                    here = (os.path.realpath(f"{root}/{folder}"),) if is_link else ()
                    folders.append((file + "/", via + here))
                elif is_link or via:
                    listing.targets[file] = target
                    # Unlike any cached signature, since a link can change while its file does not.
                    listing.files[file] = f"{signature(entry.stat())} linked"
                else:
                    plain_files.append(file)
            except FileNotFoundError:
                continue  # deleted while we looked
            except OSError as error:
                listing.unreadable[file] = cause_of(error)
    _add_signatures(listing, top, plain_files)
    _drop_respellings(listing)
    return listing


def _add_signatures(listing: Listing, top: str, files: list[str]) -> None:
    """Add some files to a listing. A loop that does nothing else is a tenth quicker."""
    for file in files:
        try:
            listing.files[file] = signature(os.stat(top + file))
        except FileNotFoundError:
            continue  # deleted while we looked
        except OSError as error:
            listing.unreadable[file] = cause_of(error)


def _is_office_lock(name: str) -> bool:
    """Tell whether this is the file that Office keeps beside an open document."""
    return name.startswith("~$") and name.lower().endswith(DOCUMENT_ENDINGS)


def ignored_files(settings: Settings, source: Source) -> list[str]:
    """List the files that `gitignore = true` leaves out of a source, sorted. Raises OSError."""
    nested = nestings(settings)
    kept = list_files(Selection(settings, replace(source, gitignore=True), nested)).files
    every = list_files(Selection(settings, replace(source, gitignore=False), nested)).files
    return sorted(tidy_path(file) for file in every if file not in kept)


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


def _link_fault(link: str, real_root: str, via: tuple[str, ...]) -> str | None:
    target = Path(os.path.realpath(link))
    if not os.path.exists(link):
        return "loops or leads nowhere; remove it"
    if not target.is_relative_to(real_root):
        return "leaves the source; add its target as a source of its own"
    if any(map(is_passed_over, target.relative_to(real_root).parts)):
        return "leads to a hidden file or folder; add its target as a source of its own"
    passed = (*via, os.path.realpath(os.path.dirname(link)))
    if any(Path(folder).is_relative_to(target) for folder in passed):
        return "loops; remove it"
    return None


def _drop_respellings(listing: Listing) -> None:
    """Keep one of the spellings of a name, such as NFC and NFD, since they would share an id."""
    seen: set[str] = set()
    for file in sorted(filterfalse(str.isascii, listing.files)):
        if (path := tidy_path(file)) in seen or (path != file and path in listing.files):
            del listing.files[file]
            listing.warnings.append((file, "skipped: another file has the same name; rename one"))
        else:
            seen.add(path)
