"""The guard against mass deletion: a pure function from a source's losses to what is kept."""

from collections import Counter
from typing import NamedTuple

from .jobs import AnalyzedFile
from .scan import Changes

_GUARDED_FROM_RECORDS = 10


class Verdict(NamedTuple):
    """Which deleted or shrinking files keep their records, and the message that says so."""

    kept: frozenset[str] = frozenset()
    message: str = ""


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
    before, losses = changes.before, shrinking(changes, results)
    # A file whose bytes turn up under a new name has moved, and that loses nothing.
    arrived = Counter(
        result.entry.hash
        for file, result in results.items()
        if file not in before and result.entry.record_hashes
    )
    for file in sorted(set(changes.gone) - changes.left_out):
        arrived[before[file].hash] -= 1
        if arrived[before[file].hash] < 0:
            losses[file] = len(before[file].record_hashes)
    had -= sum(len(before[f].record_hashes) for f in changes.left_out & before.keys())
    losing = sum(losses.values())
    held = [file for file, entry in before.items() if entry.held and file not in changes.left_out]
    had_held = sum(len(before[file].record_hashes) for file in held)
    losing_held = sum(losses.get(file, 0) for file in held)
    is_mass = had >= _GUARDED_FROM_RECORDS and losing * 2 > had
    is_still_mass = losing_held * 2 > max(had_held, _GUARDED_FROM_RECORDS)
    if changes.source is None or not (is_mass or is_still_mass):
        return Verdict()
    message = (
        f"source `{changes.name}` would lose {losing} of its {had} records, so they are kept. "
        "If that is intended, run again with --allow-mass-delete"
    )
    return Verdict(frozenset(losses), message)
