"""The guard against mass deletion: a pure function from a source's losses to what is kept."""

from collections import Counter

from ...schemas.quick_classes import NamedTuple
from .jobs import AnalyzedFile
from .scan import Changes

WAY_OUT = "If that is intended, run `mulu sync --allow-mass-delete`"
_GUARDED_FROM_RECORDS = 10
_DISPLACED_FILES = 3


class Verdict(NamedTuple):
    """Which deleted or shrinking files keep their records, and the message that says so."""

    kept: frozenset[str] = frozenset()
    message: str = ""
    # What the files that are new in this run note as `FileEntry.displaced`.
    displaced: list[str] | None = None


def shrinking(changes: Changes, results: dict[str, AnalyzedFile]) -> dict[str, int]:
    """Return the files that were not written because they lose records, and how many they lose.

    A tool that the owner has switched off is no loss.
    """
    return {
        file: len(
            changes.before[file].record_hashes.keys()
            - result.entry.record_hashes.keys()
            - changes.switched_off.get(file, set())
        )
        for file, result in results.items()
        if result.entry.confirmed and not result.written
    }


def judge(changes: Changes, results: dict[str, AnalyzedFile], had: int) -> Verdict:
    """Hold every loss back if a source that `had` ten records or more would lose over half.

    Files that are held already are judged by themselves too, or those that came in their place
    would outnumber them and end the hold.
    """
    if not (before := changes.before):
        return Verdict()
    stand_ins = _stand_ins(changes, results)
    uncounted = (changes.left_out | stand_ins) & before.keys()
    had -= sum(len(before[file].record_hashes) for file in uncounted)
    losses = _losses(changes, results, uncounted)
    losing = sum(losses.values())
    held = [file for file, entry in before.items() if entry.kept_by_guard and file not in uncounted]
    had_held = sum(len(before[file].record_hashes) for file in held)
    losing_held = sum(losses.get(file, 0) for file in held)
    is_still_mass = losing_held * 2 > max(had_held, _GUARDED_FROM_RECORDS)
    if changes.source is None or not (losing * 2 > had or is_still_mass):
        return Verdict()
    # The first to go may have stood in for others itself, after an earlier wrong mount.
    lost = sorted(losses, key=lambda file: (bool(before[file].displaced), file))[:_DISPLACED_FILES]
    earlier = (before[lost[0]].displaced or [])[-_DISPLACED_FILES:] if lost else []
    displaced = None if stand_ins else lost + earlier
    if had < _GUARDED_FROM_RECORDS and not is_still_mass:
        return Verdict(displaced=displaced)
    message = (
        f"source `{changes.name}` would lose {losing} of its {had} records, so they are kept. "
        + WAY_OUT
    )
    return Verdict(frozenset(losses), message, displaced)


def still_kept(changes: Changes) -> list[str]:
    """Return the files whose records the guard has kept, less those that are back as they were."""
    amiss = {*changes.gone, *changes.out_of_reach, *(job.file for job in changes.jobs)}
    return sorted(f for f, entry in changes.before.items() if entry.kept_by_guard and f in amiss)


def _losses(
    changes: Changes, results: dict[str, AnalyzedFile], uncounted: set[str]
) -> dict[str, int]:
    """Return how many records each deleted or shrinking file loses."""
    before, losses = changes.before, shrinking(changes, results)
    # A file whose bytes turn up under a new name has moved, and that loses nothing.
    entries = (results[file].entry for file in _new_files(changes))
    arrived = Counter(entry.hash for entry in entries if entry.record_hashes)
    for file in sorted(set(changes.gone) - uncounted):
        arrived[before[file].hash] -= 1
        if arrived[before[file].hash] < 0:
            losses[file] = len(before[file].record_hashes)
    return losses


def _stand_ins(changes: Changes, results: dict[str, AnalyzedFile]) -> set[str]:
    """Return the files that go just as those that they displaced come back."""
    before = changes.before
    back = _new_files(changes)
    back |= {file for file, entry in before.items() if entry.kept_by_guard}
    back -= {*changes.gone, *changes.out_of_reach, *shrinking(changes, results)}
    return {file for file in changes.gone if back.intersection(before[file].displaced or ())}


def _new_files(changes: Changes) -> set[str]:
    """Return the files that the index lacks.

    A sync of some paths also parses their translations again. Those are not in `before`, yet old.
    """
    return {job.file for job in changes.jobs if job.action == "read"} - changes.before.keys()
