"""What became of each record over one run or several: the net of the ledger's lists of ids.

Those lists cannot tell a move from a removal, nor the order of a watcher's syncs. So an entry also
keeps a `Change` for each net change that involves a removed id, and the lists tell the rest.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .runs import RecordChanges, Run, pack, unpack

CHANGE_KINDS = ("added", "changed", "moved", "removed")


class Change(NamedTuple):
    """A record's id before and after. `old` is empty if it was added, and `new` if it was removed.

    The ledger stores these fields in this order.
    """

    old: str
    new: str
    # Whether its text is known to have changed.
    edited: bool = False
    # The rest tells of the record as it last left an id, which the index no longer can.
    title: str = ""
    file_hash: str = ""
    file_size: int = 0
    # Its other paths in its source: where it was in between, and where its symlink led.
    other_paths: Sequence[str] = ()

    @property
    def kind(self) -> str:
        """One of `CHANGE_KINDS`."""
        if self.old and self.new:
            return "changed" if self.old == self.new else "moved"
        return "added" if self.new else "removed"


def path_of(id: str) -> str:
    """Return the path in a record's id."""
    path = id.partition("#")[0].partition(":")[2]
    return path.replace("%23", "#").replace("%7E", "~").replace("%25", "%")


def keep_removals(changes: RecordChanges, net: Iterable[Change]) -> None:
    """Store with an entry's lists those of its net changes that the lists cannot tell."""
    removed = set(changes.whole()[2])
    kept = [change for change in net if change.old in removed or change.new in removed]
    changes.removals = pack(kept) if kept else ""


def changes_of(run: Run) -> list[Change]:
    """Return the net changes of one entry. An earlier release's has no moves and no titles."""
    added, updated, removed = run.changes.whole()
    stored = [Change(*row) for row in unpack(run.changes.removals)] if run.changes.removals else []
    told = {id for change in stored for id in (change.old, change.new)}
    came, went = set(added), set(removed)
    return [
        *(Change("", id) for id in added if id not in told and id not in went),
        *(
            Change(id, id, edited=True)
            for id in updated
            if id not in told and id not in came and id not in went
        ),
        *stored,
        *(Change(id, "") for id in removed if id not in told and id not in came),
    ]


def net_changes(runs: Iterable[Run]) -> list[Change]:
    """Return one change for each record. One that was added and then removed has none."""
    present: dict[str, Change] = {}
    gone: dict[str, Change] = {}
    for run in runs:
        # All leave their ids before any takes one, since a record may move to where another was.
        for change in [_after(present.pop(each.old, None), each) for each in changes_of(run)]:
            if not change.old and change.new in gone:
                change = gone.pop(change.new)._replace(new=change.new)
            if change.new:
                present[change.new] = change
            elif change.old:
                gone[change.old] = change
    return [*present.values(), *gone.values()]


def _after(earlier: Change | None, later: Change) -> Change:
    """Make one change of two that a record went through."""
    if earlier is None:
        return later
    paths = [*earlier.other_paths, *later.other_paths]
    paths += [path_of(later.old)] if later.old not in (earlier.old, later.new) else []
    return (earlier if later.kind == "changed" else later)._replace(
        old=earlier.old,
        edited=earlier.edited or later.edited,
        other_paths=list(dict.fromkeys(paths)),
    )


def count_by_kind(run: Run) -> Counter[str]:
    """Count an entry's records by `CHANGE_KINDS`. Each counts once, however often it was saved."""
    if run.syncs > 1:
        return Counter(change.kind for change in changes_of(run))
    counts = run.added - run.moved, run.updated, run.moved, run.removed - run.moved
    return Counter(dict(zip(CHANGE_KINDS, counts, strict=True)))
