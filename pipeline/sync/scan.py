"""The scan stage: which files of a source are new, changed, gone or out of reach."""

import os
from contextlib import suppress
from dataclasses import field
from functools import lru_cache
from pathlib import Path

from ...schemas.errors import InputError
from ...schemas.quick_classes import NamedTuple, dataclass
from ...schemas.record import content_hash, record_id
from ...schemas.runs import Cost, Problem
from ...schemas.settings import Settings, Source
from ..formats.table import format_of, is_document_file
from ..index.store import NO_FILE, FileEntry, FileTable, Store, StoredIndex
from ..sources.folder_apps import app_of_inner_folder, app_of_source
from ..sources.listing import Listing, list_files
from ..sources.local import cause_of, read_file, size_and_times
from ..sources.mounts import is_there
from ..sources.paths import tidy_path
from ..sources.selection import Selection, selections
from .commits import commit_of, newly_committed, with_last_commits
from .jobs import Job, link_target, reading_settings
from .recovery import reason_to_rebuild
from .scope import Scope, covers, translation_key
from .stat_cache import StatCache

# By source: its files, or why they cannot be listed. A live source has none.
Listings = dict[str, Listing | OSError]
# For more files than this, it is quicker to read the whole file table.
_FEW_CHANGED = 300


@dataclass(eq=False)
class Changes:
    """How one source differs from the file table."""

    name: str
    # The entries of the files that the run looks at.
    before: dict[str, FileEntry]
    # None for a source that is no longer configured.
    source: Source | None = None
    root: Path | None = None
    # The note app that its folder shows, and the commit that is checked out there.
    app: str = ""
    commit: str = ""
    # Files to read even if their bytes are the same, since a commit has changed their dates.
    committed: set[str] = field(default_factory=set)
    jobs: list[Job] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    # Those of them that the owner has left out, as by `exclude`. To remove them is no loss.
    left_out: set[str] = field(default_factory=set)
    # Whether the source is an empty folder that may be a mount point.
    may_be_unmounted: bool = False
    # By server: the keys of its `record_hashes` that its client has switched off or not approved.
    switched_off: dict[str, set[str]] = field(default_factory=dict)
    # Files whose records stay because the source, or their folder, could not be read.
    out_of_reach: list[str] = field(default_factory=list)
    # Entries that change though their records do not.
    refreshed: dict[str, FileEntry] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    partial: bool = False
    # How many documents it leaves out, if it has no `documents` key.
    documents_passed_over: int = 0
    # What goes into the stat cache.
    signatures: dict[str, str] = field(default_factory=dict)

    def give_up(self, where: str, cause: str, remedy: str = "") -> "Changes":
        """Note that the whole source cannot be read."""
        kept = "; its records are kept" if self.before else ""
        message = f"source `{self.name}` cannot be read ({cause}){kept}"
        remedy = remedy or "Restore it or edit mulu.toml"
        self.problems.append(Problem(where, f"{message}. {remedy}", self.name))
        self.out_of_reach, self.partial = list(self.before), True
        return self


class ScanInput(NamedTuple):
    """Every local source as it is now, beside as much of the index as a comparison needs."""

    stored: StoredIndex
    listings: Listings
    cache: StatCache
    # For each local source: its commit, and the pages that were committed since the cache's.
    commits: dict[str, tuple[str, set[str]]]
    # By source, the only files that can differ from the index. None if any of them can.
    maybe_changed: dict[str, set[str]] | None = None

    @property
    def file_count(self) -> int:
        """How many files the local sources have."""
        return sum(len(each.files) for each in self.listings.values() if isinstance(each, Listing))


def gather_input(settings: Settings, store: Store, cache: StatCache) -> ScanInput:
    """List the sources, and read the file table for the files that the cache cannot vouch for."""
    listings = {name: _list(selection) for name, selection in selections(settings).items()}
    commits = {name: _commits(settings, name, cache) for name in listings}
    if cache.run is not None:
        maybe_changed = {}
        for name in cache.sources.keys() | settings.sources.keys():
            listing, source = listings.get(name), settings.sources.get(name)
            listed = listing.files if isinstance(listing, Listing) else {}
            how_read = read_as(source, _app_of(settings, source))
            maybe_changed[name] = cache.of(name).maybe_changed(listed, how_read)
            maybe_changed[name] |= listed.keys() & commits[name][1] if listed else set()
            # A file may have been pinned since, and not yet be approved.
            maybe_changed[name] |= listed.keys() if source and source.pin else set()
        if sum(map(len, maybe_changed.values())) <= _FEW_CHANGED:
            keys = [
                (name, translation_key(f)) for name, files in maybe_changed.items() for f in files
            ]
            index = store.examine(thorough=False, prefixes=keys)
            is_same = index.summary and index.summary.identity == cache.run
            if is_same and not reason_to_rebuild(index, settings):
                return ScanInput(index, listings, cache, commits, maybe_changed)
    return ScanInput(store.examine(thorough=False), listings, cache, commits)


def _commits(settings: Settings, name: str, cache: StatCache) -> tuple[str, set[str]]:
    source = settings.sources[name]
    commit = commit_of(root := settings.resolve(source.path or ""))
    if source.kind != "wiki" or name not in cache.sources:
        return commit, set()
    return commit, newly_committed(root, cache.of(name).commit, commit)


def _app_of(settings: Settings, source: Source | None) -> str:
    if not source or source.kind != "wiki":
        return ""
    return app_of_source(str(settings.resolve(source.path or "")))


def _list(selection: Selection, only: list[str] | None = None) -> Listing | OSError:
    try:
        return list_files(selection, only)
    except OSError as error:
        return error


def scan_everything(
    settings: Settings, found: ScanInput, cost: Cost, read_all: bool = False, live: bool = True
) -> list[Changes]:
    """Compare all sources with the index. With `read_all`, each file that exists is a job."""
    every, table, selected = [], found.stored.files, selections(settings)
    for name, source in settings.sources.items():
        changes = _start(settings, source, table.get(name, {}))
        listing, signatures = found.listings.get(name), found.cache.of(name).signatures
        if found.maybe_changed is not None:
            maybe_changed = found.maybe_changed[name]
            changes.before = {f: e for f, e in changes.before.items() if f in maybe_changed}
            changes.signatures = dict(signatures)
            for file in maybe_changed:
                changes.signatures.pop(file, None)
            if isinstance(listing, Listing):
                listed = {f: listing.files[f] for f in sorted(maybe_changed) if f in listing.files}
                listing = listing._replace(files=listed)
        if listing is not None:
            changes.commit, changes.committed = found.commits[name]
            every.append(_compare(changes, listing, signatures, cost, read_all))
            is_known = name in found.cache.sources and not read_all
            _add_last_commits(changes, is_known and found.cache.of(name).commit == changes.commit)
            _explain_absences(changes, settings, selected[name])
        elif live:
            every.append(_compare_live(changes, source, settings, cost, read_all))
    dropped = sorted(table.keys() - settings.sources.keys())
    return every + [Changes(name, table[name], gone=list(table[name])) for name in dropped]


def scan_paths(
    settings: Settings, scope: Scope, table: FileTable, cost: Cost, report_unknown: bool
) -> list[Changes]:
    """Compare only the paths in `scope` with the table, which need hold no more than them.

    With `report_unknown`, a path that is neither on disk nor in the table is a problem.
    """
    found, selected = [], selections(settings)
    for name, paths in scope.items():
        before = {f: entry for f, entry in table.get(name, {}).items() if covers(paths, f)}
        # The disk may spell a known file in another Unicode form than the caller does.
        spellings = paths + [file for file in before if not file.isascii()]
        listing = _list(selected[name], spellings)
        changes = _compare(_start(settings, settings.sources[name], before), listing, {}, cost)
        changes.commit = commit_of(changes.root) if changes.root else ""
        _add_last_commits(changes, is_same_commit=True)
        _explain_absences(changes, settings, selected[name])
        for path in paths if report_unknown and isinstance(listing, Listing) else ():
            is_known = any(covers([path], file) for file in before)
            if not is_known and not os.path.lexists(f"{changes.root}/{path}".rstrip("/")):
                message = "there is no such file, and none is indexed; check the path"
                changes.problems.append(Problem(tidy_path(path), message, name))
        found.append(changes)
    return found


def _add_last_commits(changes: Changes, is_same_commit: bool) -> None:
    if changes.jobs and changes.root and changes.source and changes.source.kind == "wiki":
        changes.jobs = with_last_commits(changes.root, changes.jobs, is_same_commit)


def read_as(source: Source | None, app: str = "") -> str:
    """Return what changes when the `read_as` of any of the source's files does."""
    if not source:
        return ""
    return reading_settings(source.kind, source.encoding, documents=bool(source.documents), app=app)


def _start(settings: Settings, source: Source, before: dict[str, FileEntry]) -> Changes:
    root = None if source.path is None else settings.resolve(source.path)
    return Changes(source.name, before, source, root, _app_of(settings, source))


def _compare(
    changes: Changes,
    listing: Listing | OSError,
    signatures: dict[str, str],
    cost: Cost,
    read_all: bool = False,
) -> Changes:
    """Fill in the changes of a local source."""
    source, root, before = changes.source, changes.root, changes.before
    assert source and source.path is not None and root
    if isinstance(listing, OSError):
        return changes.give_up(source.path, cause_of(listing))
    folder = f"{root if root.is_dir() else root.parent}/"
    documents = bool(source.documents)
    changes.documents_passed_over = len(listing.documents_passed_over)
    apps: dict[str, str] = {}

    @lru_cache
    def reading(ending: str, target: str, app: str) -> tuple[str, bool]:
        """Return the `read_as` of such a file, and whether it is a document."""
        how_read = reading_settings(source.kind, source.encoding, target, ending, documents, app)
        return how_read, documents and format_of(ending, documents).is_document

    for file, signature in listing.files.items():
        entry, target = before.get(file, NO_FILE), listing.targets.get(file, "")
        app = app_of_inner_folder(folder, file, apps) or changes.app
        how_read, is_document = reading(file[file.rfind(".") :], target, app)
        if entry.hash and entry.read_as == how_read and not (read_all or file in changes.committed):
            if (cached := signatures.get(file)) == f"{signature} {entry.hash}":
                changes.signatures[file] = cached
                continue
            if _has_same_bytes(changes, file, folder + file, source.kind, cost):
                if target:  # so that every sync looks where the link leads
                    changes.signatures.pop(file, None)
                continue
        size, modified_ns, _ = size_and_times(signature)
        how = (source.kind, source.encoding, folder + file, size, modified_ns, target)
        changes.jobs.append(
            Job(source.name, file, entry, "read", *how, is_document=is_document, app=app)
        )

    blocked = tuple(listing.unreadable)
    for file in before.keys() - listing.files.keys():
        (changes.out_of_reach if file.startswith(blocked) else changes.gone).append(file)
    faults = [
        (file, f"it cannot be read ({cause}); any records are kept. Check its permissions")
        for file, cause in listing.unreadable.items()
    ]
    for file, message in sorted(listing.warnings + faults):
        changes.problems.append(Problem(tidy_path(file), message, source.name))
    changes.partial = bool(blocked)
    return changes


def _explain_absences(changes: Changes, settings: Settings, selection: Selection) -> None:
    """Find the unlisted files that the owner has left out, which go even if out of reach."""
    changes.may_be_unmounted = bool(changes.gone) and not is_there(settings, changes.name)
    for file in (*changes.gone, *changes.out_of_reach):
        target = link_target(changes.before[file])
        is_target_left_out = target and selection.leaves_out_target(target, unreadable=False)
        is_switched_off = not selection.source.documents and is_document_file(file)
        is_switched_off = is_switched_off and selection.root.is_dir()
        if is_target_left_out or is_switched_off or selection.leaves_out(file, unreadable=False):
            changes.left_out.add(file)
    changes.gone += [file for file in changes.out_of_reach if file in changes.left_out]
    changes.out_of_reach = [file for file in changes.out_of_reach if file not in changes.left_out]


def _has_same_bytes(changes: Changes, file: str, location: str, kind: str, cost: Cost) -> bool:
    """Hash a file whose signature is new, and remember the signature if the bytes are not."""
    with suppress(InputError):
        content, signature = read_file(location, kind)
        cost.bytes_read += len(content)
        if (found := content_hash(content)) == changes.before[file].hash:
            if signature:
                changes.signatures[file] = f"{signature} {found}"
            return True
    return False


def _compare_live(
    changes: Changes, source: Source, settings: Settings, cost: Cost, read_all: bool
) -> Changes:
    """Fill in the changes of a live source. Each listing is a file, named after its server."""
    from ..sources.fetched import Withheld
    from ..sources.live import describe_address, fetch_listings

    current = {
        file: entry
        for file, entry in changes.before.items()
        if entry.confirmed and entry.read_as == read_as(source) and not read_all
    }
    try:
        listings = fetch_listings(settings, source, current.get("", NO_FILE).validators, cost)
    except InputError as error:
        return changes.give_up(describe_address(source), str(error), error.remedy)
    changes.gone = [file for file in changes.before if file not in listings]
    # The owner took those servers off the list. One that turns empty may have been reset instead.
    changes.left_out = set(changes.gone) if source.servers and listings else set()
    for file, listing in listings.items():
        known = changes.before.get(file, NO_FILE)
        if isinstance(listing, Withheld):
            changes.gone += [file] if file in changes.before else []
            changes.left_out.add(file)
            if listing.notice:
                message = f"it is not started: {listing.notice}"
                changes.problems.append(Problem(file, message, source.name))
            continue
        if isinstance(listing, InputError):
            kept = "; its tools are kept" if known.record_hashes else ""
            remedy = listing.remedy or f"Check it in {source.servers}"
            message = f"it cannot be listed ({listing}){kept}. {remedy}"
            changes.problems.append(Problem(file, message, source.name))
            changes.out_of_reach += [file] if file in changes.before else []
            changes.partial = True
            continue
        content, validators, tools_off = listing
        changes.switched_off[file] = {record_id("", "", name)[1:] for name in tools_off}
        if content is None or content_hash(content) == current.get(file, NO_FILE).hash:
            cost.bytes_read += len(content or b"")
            changes.refreshed[file] = known._replace(validators=validators)
        else:
            job = Job(source.name, file, known, "read", source.kind, source.encoding)
            job = job._replace(size=len(content), content=content, validators=validators)
            changes.jobs.append(job)
    return changes


def live_sources_as_stored(settings: Settings, index: StoredIndex, is_full: bool) -> list[Changes]:
    """Return changes that keep each live source's records, for a run that does not contact it.

    Stale records stay stale. Those that are copied, into a new index or after damage, become so.
    """
    every = []
    for name, source in settings.sources.items():
        if source.path is None:
            files = index.files.get(name, {})
            stale = index.summary.unconfirmed.get(name, []) if index.summary else []
            kept = [f for f in files if is_full or f in stale or (name, f) in index.lost_files]
            every.append(Changes(name, files, source, out_of_reach=kept))
    return every
