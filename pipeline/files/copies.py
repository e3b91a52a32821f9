"""The names that sync services, editors and people give to a second version of a file."""

import re

from ...analyzers.patterns import lazy_regex

# The conflict copies of Dropbox, Nextcloud, Obsidian Sync, Syncthing, ownCloud, Seafile,
# Synology Drive and Nutstore.
CONFLICT_GLOBS = (
    *("*[Cc]onflicted copy*", "*[Cc]onflicted Copy*", "*.sync-conflict-*", "*_conflict-20*"),
    *("*(SFConflict *", "*_Conflict.*", "*-NSConflict-*"),
    *("*冲突副本*", "*冲突的副本*", "*衝突的複本*"),
)
# What a program or a person adds to a file's name to keep a second version of it. An `unsure` mark
# may also be part of an ordinary name: `etcd_backup.md` is no copy of `etcd.md`.
_CONFLICT = "conflict|konflikt|conflit|冲突|衝突|競合"
_COPY = "copy|副本|複本|拷贝|backup|bak|备份|備份|old|orig|tmp|mine"
_COPY_MARK = lazy_regex(
    rf"""
      (?= [-_ .~(\[（的副] )                                     # only to fail sooner
      (?: [ ]?[(\[（] [^/(\[（]* (?:{_CONFLICT}) [^/]* [)\]）]  # Plans (conflict 2026-01-02)
        | [ ]-[ ] (?:copy|副本|複製) (?:[ ]\(\d+\))?            # Plans - Copy (2)
        | \. (?:conflict\d*|old|tmp|mine) | ~[-\d]*             # Plans.old, Plans~
        | (?-i: _(?:BACKUP|BASE|LOCAL|REMOTE)_\d+ )             # git mergetool
        | (?-i: -(?:DESKTOP|LAPTOP)-[A-Z0-9]{{7,8}} ) (?:-\d)?   # OneDrive adds a computer's name
        | (?P<unsure>
            (?: _ | [ ]?[(（] ) (?:{_COPY}|{_CONFLICT}) [-_ \d]* [)）]?
          | (?: [ ]copy | [-的 ]?副本 ) [ \d]*
          | [ ]?\(\d\) | [ ][2-9]                                # Google Drive, iCloud
          | -[^-/]* (?:-?MacBook|-?iMac|(?-i:-PC)) [^/.]* )
      ) (?=\.\w+$)
    | (?<![^/])
      (?: Copy[ ]of[ ] | ~\$?
        | (?P<folder> _?(?:backups?|bak|old|备份)/ (?!(?:_?index|readme|overview)\.) ) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Each of those marks has one of these, so most paths need not wait for the pattern to compile.
_IN_ANY_MARK = [
    *f"{_CONFLICT}|{_COPY}|複製|(|~|_base_|_local_|_remote_|top-|macbook|imac|-pc".split("|"),
    *(f" {digit}." for digit in range(2, 10)),
]
# The marks of those services, and of editors' backups, that `_COPY_MARK` does not have.
# They are compiled when first used, which few lookups do.
_SERVICE_MARK = (
    r"(?:\.sync-conflict-|_conflict-20|-NSConflict-|[ -]?(?:冲突的?副本|衝突的複本))[^/]*(?=\.\w+$)"
    r"|\.(?:bak|backup|orig)(?=\.\w+$)"
)
# Synology Drive puts a computer's name, which may have `_` in it, and a time before its mark.
_SYNOLOGY_MARK = r"_[^/]+_Conflict(?=\.\w+$)"


def copy_mark(path: str) -> re.Match[str] | None:
    """Find the mark of a copy in a path. The groups `unsure` and `folder` tell its kind."""
    return _COPY_MARK.search(path) if any(map(path.casefold().__contains__, _IN_ANY_MARK)) else None


def originals(path: str) -> list[str]:
    """List the paths that a file may be a copy of, by its name alone. Most files have none."""
    folder, slash, name = path.rpartition("/")
    if "_Conflict" in name and (mark := re.search(_SYNOLOGY_MARK, name)):
        cuts = [at for at in range(mark.start(), mark.end()) if name[at] == "_"]
        return [f"{folder}{slash}{name[:at]}{name[mark.end() :]}" for at in cuts]
    marks = filter(None, (re.search(_SERVICE_MARK, name), copy_mark(name)))
    found = {f"{folder}{slash}{name[: mark.start()]}{name[mark.end() :]}" for mark in marks}
    return [each for original in found for each in (original, *originals(original))]
