"""The work of one run: check, scan, analyse, commit, publish."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...schemas.runs import Run
from ...schemas.settings import Settings
from ..analysis_settings import analysis_change, configured_analysis
from ..index.draft import Draft
from ..index.generations import POINTER, Generation, publish, remove_generations
from . import compaction
from .baseline import Baseline
from .changes import find_changes
from .file_table import load_stat_cache, save_stat_cache
from .meter import Meter
from .update import Progress, Update


class Options(NamedTuple):
    rebuild: bool = False
    dry_run: bool = False
    verify: bool = False
    strict: bool = False
    allow_mass_delete: bool = False
    wait: float = 0.0
    progress: Progress | None = None


def reason_to_rebuild(baseline: Baseline, settings: Settings) -> str | None:
    if baseline.other_format:
        return "the index format changed"
    if baseline.generation is None:
        return "the index is damaged" if baseline.damage else "there is no index"
    return analysis_change(baseline.generation.manifest.analysis, settings)


def bring_up_to_date(
    settings: Settings, baseline: Baseline, run: Run, meter: Meter, options: Options
) -> Generation | None:
    """Fill in `run`. Until the pointer is swapped, a failure changes nothing that a reader sees."""
    base = None if run.full else baseline.generation
    with meter.stage("scan"):
        stat_cache = {} if options.verify or run.full else load_stat_cache(settings.state)
        sources = {
            name: find_changes(
                settings,
                source,
                baseline.table.get(name),
                stat_cache.get(name, {}),
                run.cost,
                run.full,
            )
            for name, source in settings.sources.items()
        }
    generation = None
    with _drafting(Draft(settings.state, base, run.id)) as draft:
        with meter.stage("analyze"):
            analysis = base.manifest.analysis if base else configured_analysis(settings)
            update = Update(run, baseline, sources, analysis, None if run.dry_run else draft, meter)
            update.apply(options.allow_mass_delete, options.progress)
            contents = (
                update.table,
                compaction.source_bytes(update.table),
                analysis,
                update.unconfirmed(),
            )
        if base and update.table == baseline.table and contents[-1] == base.manifest.unconfirmed:
            generation = base
        elif not run.dry_run:
            with meter.stage("commit"):
                generation = draft.finish(*contents)
    if (
        generation
        and base
        and generation != base
        and compaction.is_wasteful(generation, update.table)
    ):
        with meter.stage("compact"), _drafting(Draft(settings.state, None, run.id)) as draft:
            compaction.copy_records(generation, analysis, draft)
            generation, run.compacted = draft.finish(*contents), True

    if generation and not run.dry_run:
        with meter.stage("publish"):
            if generation != base or any(fault.path == POINTER for fault in baseline.damage):
                publish(generation)
            remove_generations(settings.state, keep=generation.folder)
            fresh_cache = {name: changes.stat_cache for name, changes in sources.items()}
            if fresh_cache != stat_cache:
                save_stat_cache(settings.state, fresh_cache)
        run.cost.index_bytes = generation.size
    update.count()
    run.problems = update.problems()
    if run.recovery:
        run.recovery.lost["records"] = update.lost_records
    partial = any(changes.partial for changes in sources.values())
    run.outcome = "partial" if partial or (options.strict and run.problems) else "ok"
    return generation


@contextmanager
def _drafting(draft: Draft) -> Iterator[Draft]:
    try:
        yield draft
    finally:
        if not draft.finished:
            draft.discard()
