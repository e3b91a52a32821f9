"""A digest from start to end: choose the runs, and fill in each section for the audience."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from ...schemas.changes import CHANGE_KINDS, Change, net_changes, path_of
from ...schemas.digest import Digest, DigestItem, DigestSection, RecoveryCost, VectorCost
from ...schemas.errors import IndexUnavailableError
from ...schemas.record import record_id
from ...schemas.runs import Problem, Run
from ...schemas.settings import CONFIG_NAME, Settings
from ..access.approvals import load_approvals
from ..files.dates import parse_moment
from ..files.translating import in_language
from ..index.engines import open_reader, open_store
from ..sources.local import is_indexable
from ..sync.permissions import held_tools, is_about_held_tools
from ..sync.recording import last_full_scan
from ..sync.recovery import BROKEN, FINISHED
from ..sync.scope import covers
from .audience import Audience, Indexed
from .findings import new_findings
from .memory import Memory, Start

_LISTED = 200


def make_digest(
    settings: Settings,
    since: str | date | None,
    caller: str | None,
    purpose: str | None,
    language: str,
) -> Digest:
    """Report what happened since a moment or, with none, since yesterday's digest."""
    audience = Audience(settings, caller, purpose)
    memory = Memory(settings.state, caller, purpose, time.time())
    ledger = open_store(settings).ledger.read(has_lock=False).every_run
    if not ledger:
        open_reader(settings)  # raises if there is no index either
    ended = [run for run in ledger if run.outcome != "running"]
    if since is None:
        start = memory.daily_start(ended[-1].id if ended else 0)
    else:
        start = Start(parse_moment(since).timestamp())
    runs = [run for run in ended if start.covers(run)]
    earlier = [run for run in ended if not start.covers(run)]

    held = _held(settings)
    changes = [change for change in net_changes(runs) if change.new not in held]
    records = _changed_records(changes, runs, audience)
    digest = Digest(
        since=datetime.fromtimestamp(start.time).astimezone().isoformat(timespec="seconds"),
        added=records["added"],
        changed=records["changed"],
        moved=records["moved"],
        removed=records["removed"],
        findings=_section(new_findings(audience, memory, start, changes, language), audience),
        problems=_new_problems(earlier, runs, audience),
        needs_caller=audience.needs_caller,
    )
    if audience.is_owner:
        tools = [DigestItem(id, id) if audience.may_name(id) else None for id in sorted(held)]
        digest.held_tools = _section(tools, audience)
        digest.failed_runs = _failed_runs(runs, audience)
        digest.recovery, digest.vectors = _recovery_cost(runs), _vector_cost(runs)
    for item in (*digest.problems.items, *digest.failed_runs.items):
        item.message = item.message and in_language(item.message, language)
    memory.save()
    return digest


def _section(items: Sequence[DigestItem | None], audience: Audience) -> DigestSection:
    """Make a section, where None stands for what may not be named. A caller gets no hint of it."""
    named = [item for item in items if item]
    count = len(items if audience.is_owner else named)
    return DigestSection(count, count - len(named), named[:_LISTED])


def _changed_records(
    changes: list[Change], runs: list[Run], audience: Audience
) -> dict[str, DigestSection]:
    """Return a section for each of `CHANGE_KINDS`."""
    indexed = audience.indexed(change.new for change in changes if change.new)
    items: dict[str, list[DigestItem | None]] = {kind: [] for kind in CHANGE_KINDS}
    for change in sorted(_with_late_moves(changes, indexed), key=lambda c: c.new or c.old):
        kind, item = change.kind, None
        if kind == "removed" and audience.may_name_removed(change):
            item = DigestItem(change.old, change.title or _name_in(change.old))
        elif record := indexed.get(change.new):
            item = DigestItem(change.new, record.title)
            if kind == "changed" and not change.edited and _is_same_file(change, record):
                continue  # it was away for a while
            if kind == "moved" and audience.may_name(change.old):
                item.moved_from = change.old
            elif kind == "moved":
                kind = "added"
        items[kind].append(item)
    sections = {kind: _section(each, audience) for kind, each in items.items()}
    for run in (run for run in runs if audience.is_owner and run.syncs == 1):
        # Earlier releases kept only the first ids, or none.
        counts = {"added": run.added, "changed": run.updated, "removed": run.removed}
        for (kind, count), ids in zip(counts.items(), run.changes.whole(), strict=True):
            sections[kind].count += count - len(ids)
    return sections


def _with_late_moves(changes: list[Change], indexed: dict[str, Indexed]) -> list[Change]:
    """Join a page that one run removed with the same bytes that another added, as a move."""
    arrivals = {
        indexed[c.new].file_hash[:12]: c.new
        for c in changes
        if c.kind == "added" and c.new in indexed and "#" not in c.new
    }
    moves = {
        c.old: c._replace(new=arrivals.pop(c.file_hash))
        for c in changes
        if c.kind == "removed" and c.file_hash in arrivals
    }
    taken = {move.new for move in moves.values()}
    return [moves.get(c.old, c) for c in changes if c.new not in taken]


def _is_same_file(change: Change, record: Indexed) -> bool:
    return bool(change.file_hash) and record.file_hash.startswith(change.file_hash)


def _name_in(id: str) -> str:
    """Return what stands for a title that is not known: a tool's name, or a file's."""
    return id.partition("#")[2] or os.path.basename(path_of(id))


def _new_problems(earlier: list[Run], runs: list[Run], audience: Audience) -> DigestSection:
    """Report the problems that the runs met, and that have not been fixed."""
    before = _problems_after(earlier, [])
    known = set(before)
    new = [problem for problem in _problems_after(runs, before) if problem not in known]
    return _section([_problem(p, audience) for p in new if not is_about_held_tools(p)], audience)


def _problems_after(runs: list[Run], problems: list[Problem]) -> list[Problem]:
    """Return the problems that stand after these runs, given those before them."""
    if last := last_full_scan(runs):
        problems, runs = last.problems, [run for run in runs if run.id > last.id]
    for run in (run for run in runs if run.outcome in FINISHED and run.paths):
        synced = [path.split(":", 1) for path in run.paths or ()]
        problems = run.problems + [
            p for p in problems if not covers([path for s, path in synced if s == p.source], p.path)
        ]
    return list(dict.fromkeys(problems))


def _problem(problem: Problem, audience: Audience) -> DigestItem | None:
    settings = audience.settings
    if problem.source is None:
        if settings.policy:
            return None
        # Those of mulu.toml quote its `exclude`.
        is_safe = problem.path != CONFIG_NAME or audience.hides_nothing
        return DigestItem(problem.path, problem.path, message=problem.message if is_safe else None)
    id = record_id(problem.source, problem.path)
    if not audience.may_name(id):
        return None
    # That of a whole source, or of a file of cards or tools, may tell of hidden records.
    is_of_page = settings.sources[problem.source].kind == "wiki" and is_indexable(problem.path)
    if not (audience.is_owner or is_of_page):
        return None
    return DigestItem(id, f"{problem.source}:{problem.path}", message=problem.message)


def _held(settings: Settings) -> set[str]:
    if settings.has_pins:
        with suppress(IndexUnavailableError):
            return set(held_tools(settings, open_reader(settings), load_approvals(settings)))
    return set()


def _failed_runs(runs: list[Run], audience: Audience) -> DigestSection:
    """Report each run that broke off, and the last sync of everything if it was done in part."""
    last = last_full_scan(runs)
    items = [
        DigestItem(
            str(run.id),
            run.started,
            rule=run.outcome,
            message=run.error if run.error and audience.hides_nothing else None,
        )
        for run in reversed(runs)
        if run.outcome in BROKEN or (run is last and run.outcome == "partial")
    ]
    return _section(items, audience)


def _recovery_cost(runs: list[Run]) -> RecoveryCost | None:
    done = [(run, run.recovery) for run in runs if run.recovery and run.outcome in FINISHED]
    if not done:
        return None
    return RecoveryCost(
        runs=len(done),
        files_analyzed=sum(run.cost.files_analyzed for run, _ in done),
        records_lost=int(sum(recovery.lost.get("records", 0) for _, recovery in done)),
        wall_s=round(sum(run.cost.wall_s + each.lost.get("wall_s", 0) for run, each in done), 2),
    )


def _vector_cost(runs: list[Run]) -> VectorCost | None:
    billed = sum(run.cost.embedding_tokens for run in runs)
    estimated = sum(run.cost.embedding_tokens_estimated for run in runs)
    prices = [run.cost.price for run in runs if run.cost.price is not None]
    price = round(sum(prices), 6) if prices else None
    return VectorCost(billed, estimated, price) if billed or estimated else None
