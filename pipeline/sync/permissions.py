"""What a sync does about permissions: trust first listings, and report what the owner must see."""

from collections.abc import Iterable
from contextlib import suppress

from ...schemas import fields
from ...schemas.errors import DeniedError, IndexUnavailableError, PolicyError, WriteError
from ...schemas.query import EVERYTHING, Prefix, any_of
from ...schemas.record import record_id
from ...schemas.runs import Problem
from ...schemas.settings import APPROVALS_NAME, CONFIG_NAME, Settings
from ..access.approvals import Approvals, load_approvals, pinned_versions, save_approvals
from ..access.policy import load_policy
from ..access.served import deny_scopes
from ..index.engine import IndexReader, all_records
from ..index.engines import open_reader
from ..index.store import StoredIndex, record_hash
from ..sources.paths import tidy_path
from ..sources.unmatched import exclude_problems
from .apply import Update
from .scan import Changes

_NAMED_TOOLS = 20
_SEE_APPROVE = "See `mulu approve`"


def trust_indexed_tools(settings: Settings, index: StoredIndex, pinned: Iterable[Changes]) -> None:
    """Approve what the index holds of each source that has not been pinned before.

    This comes before the run's changes are published, so that those are held. Raises WriteError.
    """
    approvals = load_approvals(settings)
    entries = {
        (changes.name, file): entry
        for changes in pinned
        if not approvals.cover(changes.name)
        for file, entry in changes.before.items()
        if entry.confirmed or entry.record_hashes
    }
    if not entries:
        return
    stored = index.records(entries.keys())
    records = [
        record
        for (source, file), entry in entries.items()
        for record in stored.of_file(source, file)
        if record_hash(record) in entry.record_hashes.items()  # not an older version
    ]
    approvals = approvals.adding(records, (record_id(s, tidy_path(file)) for s, file in entries))
    try:
        save_approvals(settings, approvals)
    except WriteError:
        if load_approvals(settings).listings != approvals.listings:  # one copy is enough
            raise


def trust_first_listings(settings: Settings, updates: Iterable[Update]) -> list[Problem]:
    """Approve the tools of the listings that were never read before, and fix a damaged copy."""
    approvals = load_approvals(settings)
    if approvals.lost:  # any of them may have been seen before
        return []
    listings = [
        record_id(update.changes.name, tidy_path(file))
        for update in updates
        for file in update.after.keys() - update.kept
        if update.after[file].confirmed
    ]
    first = [listing for listing in listings if listing not in approvals.listings]
    if not (first or approvals.listings):
        return []
    tools = any_of(Prefix(fields.ID, f"{listing}#") for listing in first)
    records = all_records(open_reader(settings), tools) if first else ()
    try:
        save_approvals(settings, approvals.adding(records, first))
    except WriteError as error:
        return [Problem(APPROVALS_NAME, str(error).rstrip("."))]
    return []


def held_tools(settings: Settings, reader: IndexReader, approvals: Approvals) -> list[str]:
    """Return the ids of the pinned tools that await approval."""
    asked = [(prefix, EVERYTHING) for prefix in pinned_versions(settings, approvals)]
    return approvals.held(reader.terms(asked))


def permission_problems(settings: Settings, with_index: bool = True) -> list[Problem]:
    """Report a policy that cannot be read, each deny or `exclude` in vain, and held tools."""
    problems, reader = exclude_problems(settings), None
    is_pinned = settings.has_pins
    with suppress(IndexUnavailableError):  # which is reported in its own right
        reader = open_reader(settings) if with_index and (settings.policy or is_pinned) else None
        problems += _pin_problems(settings, reader) if reader and is_pinned else []
    with suppress(IndexUnavailableError):
        problems += _policy_problems(settings, reader)
    return problems


def is_about_permissions(problem: Problem, settings: Settings) -> bool:
    """Tell whether `permission_problems` would find a problem again, if it still held."""
    return problem.source is None and problem.path in (settings.policy, APPROVALS_NAME, CONFIG_NAME)


def is_about_held_tools(problem: Problem) -> bool:
    """Tell whether a problem only says that tools await approval."""
    return problem.path == APPROVALS_NAME and problem.message.endswith(_SEE_APPROVE)


def _policy_problems(settings: Settings, reader: IndexReader | None) -> list[Problem]:
    try:
        policy = load_policy(settings)
    except PolicyError as error:
        return [Problem(settings.policy or "", str(error).rstrip("."))]
    if not (policy and reader):
        return []
    denies = list(deny_scopes(settings, policy))
    try:
        counts = reader.count([node for _, _, node in denies])
    except DeniedError as error:  # the engine refuses a rule, so lookups are denied too
        return [Problem(settings.policy or "", str(error).rstrip("."))]
    return [
        Problem(settings.policy or "", f"{what} matches no record, so it hides nothing. {advice}")
        for (what, advice, _), count in zip(denies, counts, strict=True)
        if not count
    ]


def _pin_problems(settings: Settings, reader: IndexReader) -> list[Problem]:
    approvals = load_approvals(settings)
    held = held_tools(settings, reader, approvals)
    messages = []
    if approvals.lost:
        messages.append("it is damaged, and so is its copy. Restore it, or approve the tools again")
    elif approvals.damaged:
        messages.append("it is damaged or missing, so its copy is used. `mulu sync` restores it")
    for id in held[:_NAMED_TOOLS]:
        change = "has changed" if approvals.of(id)[0] else "is new"
        messages.append(f"`{id}` {change}, and is held. {_SEE_APPROVE}")
    if len(held) > _NAMED_TOOLS:
        messages.append(f"{len(held) - _NAMED_TOOLS:,} more tools are held. {_SEE_APPROVE}")
    return [Problem(APPROVALS_NAME, message) for message in messages]
