"""What a run reports: its counts, its problems, its notices and its outcome."""

from typing import TYPE_CHECKING

from ...schemas.errors import ConfigError
from ...schemas.record import record_id
from ...schemas.runs import Problem, RecordChanges, Run
from ...schemas.settings import Settings
from ..config.loading import read_bytes
from ..index.store import NO_FILE, StoredIndex
from ..sources.paths import tidy_path
from . import apply, scan
from .apply import Update
from .recording import Recording

if TYPE_CHECKING:
    from .removals import Removals


def fill_in(settings: Settings, run: Run, updates: list[Update], strict: bool) -> None:
    """Fill in the run's counts, problems and outcome."""
    _count_changes(run, updates)
    problems = []
    for update in updates:
        problems += update.problems + apply.file_problems(update.changes.name, update.after)
    run.problems = problems + _settings_problems(settings, run, updates)
    optional = {name for name, source in settings.sources.items() if source.optional}
    # The guard against mass deletion waits for the owner, whatever the source.
    is_partial = any(
        u.partial and (u.changes.name not in optional or u.is_guarded) for u in updates
    ) or (strict and any(problem.source not in optional for problem in run.problems))
    run.outcome = "partial" if is_partial else "ok"


def _settings_problems(settings: Settings, run: Run, updates: list[Update]) -> list[Problem]:
    """Check the files that only lookups read, since it is a sync's alerts that the owner sees."""
    problems = []
    if run.paths is None and (glossary := settings.analysis.glossary):
        try:
            read_bytes(settings.resolve(glossary))
        except ConfigError as error:
            problems.append(Problem(glossary, str(error)))
    hides = settings.policy or settings.has_excludes
    if settings.has_pins or (hides and run.paths is None):
        from .permissions import permission_problems

        # A dry run has not made the index that the rules will meet.
        problems += permission_problems(settings, with_index=not run.dry_run)
    return problems


def note_documents_passed_over(recording: Recording, changes: list[scan.Changes]) -> None:
    """Say once, to a person, that a source has documents which it does not read."""
    run = recording.run
    for each in changes if run.started_by == "command" and run.paths is None else ():
        told = (notice.source for earlier in recording.past.ended for notice in earlier.notices)
        if (count := each.documents_passed_over) and each.source and each.name not in told:
            message = (
                f"it passes over {count:,} document{'s' * (count > 1)} (PDF, Office, EPUB, HTML, "
                "text or notebook). To include them, set `documents = true` for it in mulu.toml"
            )
            run.notices.append(Problem(each.source.path or "", message, each.name))


def find_removals(index: StoredIndex, updates: list[Update]) -> "Removals | None":
    """Look at the records that are about to go, if there are any."""
    for update in updates:
        for file in update.entries.keys() & update.changes.before.keys():
            left = (update.entries[file] or NO_FILE).record_hashes
            if update.changes.before[file].record_hashes.keys() - left.keys():
                from .removals import Removals

                return Removals(index, updates)
    return None


def _count_changes(run: Run, updates: list[Update]) -> None:
    """Fill in the run's counts and changed ids, against the state before it."""
    added, updated, removed = [], [], []
    for update in updates:
        for file, entry in sorted(update.entries.items()):
            old = update.changes.before.get(file, NO_FILE).record_hashes
            new = (entry or NO_FILE).record_hashes
            if old != new:
                start = record_id(update.changes.name, tidy_path(file))
                added += [start + name for name in new if name not in old]
                updated += [start + n for n in new if old.get(n, new[n]) != new[n]]
                removed += [start + name for name in old if name not in new]
    run.added, run.updated, run.removed = len(added), len(updated), len(removed)
    run.records += run.added - run.removed
    run.changes = RecordChanges.of(added, updated, removed)
