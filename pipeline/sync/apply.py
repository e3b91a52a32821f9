"""Turning a source's results into its new file table entries, and committing those."""

import os

from ...schemas.quick_classes import dataclass
from ...schemas.runs import Problem
from ...schemas.settings import IndexAnalysis
from ..index.store import FileEntry, IndexWriter, StoredIndex
from ..index.summary import gone_key
from ..sources.paths import tidy_path
from .guards import Verdict
from .jobs import AnalyzedFile
from .scan import Changes, read_as
from .scope import translation_key
from .stat_cache import CachedSource


@dataclass(eq=False)
class Update:
    """What a run does to one source. Files that it does not name stay as they are."""

    changes: Changes
    # The new entry of each file that gets one. None removes the file.
    entries: dict[str, FileEntry | None]
    # The files whose old documents go, whether or not new ones were written.
    replaced: list[str]
    # The files whose last good records stay, unconfirmed.
    kept: set[str]
    problems: list[Problem]
    partial: bool
    lost_records: int = 0
    # Whether the guard against mass deletion has kept records.
    is_guarded: bool = False

    @property
    def after(self) -> dict[str, FileEntry]:
        """The entries of all the files that the run looked at, as it leaves them."""
        if not self.entries:
            return self.changes.before
        return {f: e for f, e in (self.changes.before | self.entries).items() if e}


def cached_source(update: Update) -> CachedSource:
    """Return what the stat cache should hold for the source after the run."""
    signatures = update.changes.signatures
    doubtful = {f for f, entry in update.after.items() if entry.problems or f not in signatures}
    how_read = read_as(update.changes.source, update.changes.app)
    return CachedSource(how_read, signatures, sorted(doubtful | update.kept), update.changes.commit)


def settle(changes: Changes, results: dict[str, AnalyzedFile], verdict: Verdict) -> Update:
    """Decide for each changed file whether its records are replaced, removed or kept."""
    name, before = changes.name, changes.before
    kept = {*changes.out_of_reach, *verdict.kept}
    update = Update(
        changes, dict(changes.refreshed), [], kept, [*changes.problems], changes.partial
    )
    for job in changes.jobs:
        entry, signature, written, *_ = results[job.file]
        if written and job.known.record_hashes:
            update.replaced.append(job.file)
        if job.action != "read" or job.file in verdict.kept:
            continue
        if signature and not job.target:
            changes.signatures[job.file] = f"{signature} {entry.hash}"
        if not written:
            entry = entry._replace(record_hashes=job.known.record_hashes)
            kept.add(job.file)
            # A live listing is the whole source. So is a lone file, and a folder may have vanished.
            is_source = job.location == str(changes.root)
            is_away = not entry.hash and (
                is_source or not os.path.isdir(os.path.dirname(job.location))
            )
            update.partial |= is_away or job.content is not None
        displaced = job.known.displaced if job.file in before else verdict.displaced
        entry = entry._replace(displaced=displaced) if displaced else entry
        update.entries[job.file] = with_key(job.file, entry)
    for file in set(changes.gone) - verdict.kept:
        update.entries[file] = None
        update.replaced += [file] if before[file].record_hashes else []
    # A hold lasts for as long as the records are kept, also through a night with the source away.
    for file in verdict.kept.union(file for file, entry in before.items() if entry.kept_by_guard):
        if latest := update.entries.get(file, before[file]):
            update.entries[file] = latest._replace(kept_by_guard=file in kept)
    if verdict.message and changes.source:
        update.problems.append(Problem(changes.source.path or name, verdict.message, name))
        update.partial = update.is_guarded = True
    return update


def with_key(file: str, entry: FileEntry) -> FileEntry:
    """Return the entry with the key that the file table finds it by."""
    return entry if entry.translation_key else entry._replace(translation_key=translation_key(file))


def note_copies(update: Update, copies: dict[str, AnalyzedFile]) -> None:
    """Record which kept records reached a new index, and report those that did not."""
    after = update.after
    for file, copy in sorted(copies.items()):
        found = copy.entry.record_hashes
        # Without its hash the file is read again, with today's settings, once it can be.
        entry = after[file]._replace(hash="", record_hashes=found, validators=None)
        update.entries[file] = with_key(file, entry)
        if missing := len(after[file].record_hashes) - len(found):
            message = (
                f"{missing} records were lost: their stored copies are damaged and the "
                "file cannot be read. Restore it and run `mulu sync`"
            )
            update.problems.append(Problem(tidy_path(file), message, update.changes.name))
            update.lost_records += missing
            update.partial = True


def unconfirmed_files(updates: list[Update], earlier: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return the files whose records are stale: as `earlier`, but for those the run looked at.

    Those that were seen to be gone are listed again, until their source shows that they are back.
    """
    files = dict(earlier)
    for update in updates:
        name, after = update.changes.name, update.after
        stale = update.kept | {file for file, entry in after.items() if not entry.confirmed}
        elsewhere = [file for file in earlier.get(name, ()) if file not in update.changes.before]
        files[name] = sorted(elsewhere + [file for file in stale if after[file].record_hashes])
        changes = update.changes
        unseen = {*elsewhere, *changes.out_of_reach, *changes.gone}
        gone = unseen.intersection(earlier.get(gone_key(name), ()))
        gone.update(changes.gone if changes.root and not changes.may_be_unmounted else ())
        files[gone_key(name)] = sorted(gone.intersection(files[name]))
    return {name: stale for name, stale in sorted(files.items()) if stale}


def file_problems(source: str, entries: dict[str, FileEntry]) -> list[Problem]:
    """List what is wrong with the files, which stays a problem until they change."""
    problems = []
    for file, entry in sorted(item for item in entries.items() if item[1].problems):
        is_kept = entry.record_hashes and not entry.confirmed
        kept = " (its last good records are kept)" if is_kept else ""
        problems += [Problem(tidy_path(file) or source, p + kept, source) for p in entry.problems]
    return problems


def commit(
    writer: IndexWriter, updates: list[Update], index: StoredIndex | None, analysis: IndexAnalysis
) -> bool:
    """Commit the updates on top of `index`, or of nothing. Returns False if they change nothing."""
    base = index.summary if index else None
    unconfirmed = unconfirmed_files(updates, base.unconfirmed if base else {})
    if not (index and base):
        table = {update.changes.name: update.after for update in updates}
        writer.commit({}, table, analysis, unconfirmed)
        return True
    old, new = {}, {}
    for update in updates:
        name, before = update.changes.name, update.changes.before
        differing = {f: entry for f, entry in update.entries.items() if entry != before.get(f)}
        old[name] = {file: before[file] for file in differing if file in before}
        new[name] = {file: entry for file, entry in differing.items() if entry}
        for file in update.replaced:
            writer.remove(name, file)
    edits = [*old.values(), *new.values(), *(update.replaced for update in updates)]
    for source, file in index.lost_files:
        writer.remove(source, file)
    if not (any(edits) or index.damage) and unconfirmed == base.unconfirmed:
        return False
    writer.commit(old, new, analysis, unconfirmed)
    return True
