"""The check stage: examining the stored index, to settle what kind of run this is."""

from collections import Counter

from ...schemas.settings import Settings
from ..files.background import BackgroundCall
from ..index.store import StoredIndex
from ..index.summary import count_records
from . import recovery, scan, stat_cache
from .recording import Recording
from .scope import Scope, key_prefixes


def check_index(
    settings: Settings, scope: Scope | None, recording: Recording, *, verify: bool, rebuild: bool
) -> tuple[StoredIndex, scan.ScanInput | None]:
    """Examine the index, and settle what kind of run this is.

    Also returns the listing of every source, unless the run can keep to its `scope`. One that has
    anything to rebuild or repair cannot.
    """
    store, run, meter, past = recording
    had_index = any(earlier.outcome in recovery.FINISHED for earlier in past.ended)

    def start_from(index: StoredIndex) -> recovery.StartingState:
        # Without the lock, the ledger is read after the index, so that it has the index's run.
        runs = store.ledger.read(has_lock=False) if run.dry_run else past
        return recovery.starting_state(index, runs, store.ledger.name, settings)

    start, scan_input, cause = None, None, run.cause
    if scope is not None:
        start = start_from(store.examine(False, had_index, key_prefixes(scope)))
    if start is None or not start.is_routine:
        trusts_cache = not (verify or rebuild)
        cache = stat_cache.load(settings.state) if trusts_cache else stat_cache.EMPTY
        verifying = BackgroundCall(lambda: store.examine(True, had_index, prefixes=[]))
        try:
            scan_input = scan.gather_input(settings, store, cache)
        finally:
            verifying.wait()
        try:
            stored = verifying.result()
        except Exception:  # a cluster's may have passed by now
            stored = store.examine(True, had_index, prefixes=[])
        start = start_from(stored if stored.damage else scan_input.stored)
    recovery.classify(run, start, rebuild, cause)
    if not start.is_routine:
        meter.save()  # record the damage first, because the repair removes the evidence
    if not run.dry_run and (start.damage or not start.stored.exists):
        store.ledger.repair()
        start = start._replace(restored=start.stored.repair())
    if scan_input and (start.stored.damage or start.stored.refusal):
        # Look again, for what is still damaged and for all that can be kept.
        stored = recovery.with_lost_files_unread(store.examine(True, had_index, salvage=True))
        scan_input = scan_input._replace(stored=stored, maybe_changed=None)
        start = start._replace(
            stored=stored, reason_to_rebuild=recovery.reason_to_rebuild(stored, settings)
        )
        recovery.classify(run, start, rebuild, cause)
    return start.stored, scan_input


def record_counts(index: StoredIndex) -> Counter[str]:
    """Count each source's records. The file table is used if the totals cannot be trusted."""
    if index.summary and not index.older:
        return count_records(index.summary.groups)["source"]
    counts: Counter[str] = Counter()
    for name, files in index.files.items():
        counts[name] = sum(len(entry.record_hashes) for entry in files.values())
    return counts
