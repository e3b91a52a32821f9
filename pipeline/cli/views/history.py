"""The ledger for a person at a terminal: a table of the runs, or all of one."""

import click

from ....schemas.changes import CHANGE_KINDS, count_by_kind
from ....schemas.runs import Cost, Run
from ....schemas.status import History
from ..output import in_bytes, in_locale, padded, plain, print_table, say, warn_each
from .runs import describe_cost, local_time, term

_LAST_RUNS = 15
_LABEL_CELLS = 9


def print_history(history: History, every_run: bool) -> None:
    """Print a row for each of the last runs, why any failed or recovered, and the totals."""
    warn_each(history.warnings)
    if not history.runs:
        click.echo(say("No runs.", "没有运行记录。"), err=True)
        return
    shown = history.runs if every_run else history.runs[-_LAST_RUNS:]
    header = ["run", "started", "by", "kind", "outcome", *CHANGE_KINDS, "problems", "time"]
    print_table(list(map(term, header)), list(map(_row, shown)), left=5)
    notes = [
        say("run {n}: ", "第 {n} 次运行：", n=run.id) + plain(in_locale(note))
        for run in shown
        if (note := _trouble(run))
    ]
    click.echo("\n".join(["", *notes]))
    if len(history.runs) > 1:
        for kind, total in history.totals.items():
            click.echo(term(kind) + say(": ", "：") + _describe_total(total))
    if earlier := len(history.runs) - len(shown):
        en = "The table leaves out {n:,} earlier entries; --since reaches them."
        click.echo(say(en, "表中略去了更早的 {n:,} 条，可用 --since 查看。", n=earlier))
    click.echo(say("`mulu runs N` shows all of run N.", "`mulu runs N` 显示第 N 次运行的详情。"))


def print_run(history: History) -> None:
    """Print all that the ledger has of one run, ending with a line for each record."""
    warn_each(history.warnings)
    (run,) = history.runs
    rows = [(say(en, zh), value) for en, zh, value in _facts(run) if value]
    new = set(run.new_problems)
    for problem in run.problems:
        where = f"{problem.source}:{problem.path}" if problem.source else problem.path
        where += say(" (new)", "（新）") * (problem in new)
        rows.append((say("problem", "问题"), f"{where}: {in_locale(problem.message)}"))
    for each in history.changes or ():
        origin = f"{each.moved_from} -> " if each.moved_from else ""
        rows.append((term(each.change), origin + each.id))
    click.echo("\n".join(plain(padded(label, _LABEL_CELLS) + value) for label, value in rows))


def _facts(run: Run) -> list[tuple[str, str, str]]:
    """Return each fact's English and Chinese label, and its value or nothing."""
    cost, counts, recovery = run.cost, count_by_kind(run), run.recovery
    started = say("by a {by}", "由{by}发起", by=term(run.started_by))
    commits = (f"{source} {commit[:12]}" for source, commit in run.commits.items())
    records = [say("{n:,} in all", "共 {n:,} 条", n=run.records)]
    records += [
        say("{n:,} {kind}", "{kind} {n:,} 条", n=counts[kind], kind=term(kind))
        for kind in CHANGE_KINDS
        if counts[kind]
    ]
    read = say("{size} read", "读取了 {size}", size=in_bytes(cost.bytes_read))
    index = _listed(in_bytes(cost.index_bytes), say("compacted", "已压缩") * run.compacted)
    en, zh = (
        "{c.requests:,}, {c.failed_requests:,} failed",
        "{c.requests:,} 次，失败 {c.failed_requests:,} 次",
    )
    return [
        ("Run", "运行", _listed(str(run.id), _kind(run) + say(" ", "") + term(run.outcome))),
        ("Started", "开始", _listed(local_time(run.started), started)),
        ("Cause", "原因", in_locale(run.cause) if run.cause not in ("requested", "watch") else ""),
        ("Paths", "路径", _describe_paths(run.paths or [])),
        ("Commits", "提交", _listed(*commits)),
        ("Error", "错误", in_locale(run.error or "")),
        ("Damage", "损坏", in_locale("; ".join(recovery.damage)) if recovery else ""),
        ("Recovery", "恢复", in_locale(recovery.summary) if recovery else ""),
        ("Records", "记录", _listed(*records)),
        ("Cost", "开销", _listed(describe_cost(cost), read)),
        ("Stages", "阶段", _listed(*(f"{name} {s:.2f} s" for name, s in cost.stages.items()))),
        ("Index", "索引", index if cost.index_bytes else ""),
        ("Requests", "请求", say(en, zh, c=cost) if cost.requests else ""),
        ("Vectors", "向量", _describe_billing(cost)),
    ]


def _listed(*parts: str) -> str:
    return say(", ", "，").join(filter(None, parts))


def _counted(count: float, en: str, zh: str) -> str:
    """Fill in `{n}`, or return nothing if there are none."""
    return say(en, zh, n=count) if count else ""


def _row(run: Run) -> list[object]:
    counts = count_by_kind(run)
    problems = f"{len(run.problems):,}" if run.problems else ""
    return [
        *(run.id, local_time(run.started), term(run.started_by), _kind(run), term(run.outcome)),
        *(f"{counts[kind]:,}" if counts[kind] else "" for kind in CHANGE_KINDS),
        problems + _counted(len(run.new_problems), " ({n:,} new)", "（新 {n:,}）"),
        f"{run.cost.wall_s:.1f} s",
    ]


def _kind(run: Run) -> str:
    return term(run.kind) if run.syncs == 1 else say("{n:,} syncs", "{n:,} 次同步", n=run.syncs)


def _trouble(run: Run) -> str | None:
    if run.error or not run.recovery:
        return run.error
    # Earlier releases wrote no summary.
    summary = run.recovery.summary or f"Analyzed {run.cost.files_analyzed:,} files."
    return f"{run.cause}. {summary}"


def _describe_paths(paths: list[str]) -> str:
    many = say("{n:,} files or folders", "{n:,} 个文件或文件夹", n=len(paths))
    return _listed(*paths) if len(paths) <= 3 else many


def _describe_total(total: dict[str, float]) -> str:
    billed = Cost(
        embedding_tokens=int(total["embedding_tokens"]),
        embedding_tokens_estimated=int(total["embedding_tokens_estimated"]),
        price=total["price"],
    )
    return _listed(
        say("{n:,} in all", "共 {n:,} 次", n=total["runs"]),
        _counted(total["failed"], "{n:,} failed", "失败 {n:,} 次"),
        say(
            "{wall_s:.1f} s, {cpu_s:.1f} s CPU", "用时 {wall_s:.1f} 秒，CPU {cpu_s:.1f} 秒", **total
        ),
        _describe_billing(billed),
    )


def _describe_billing(cost: Cost) -> str:
    """Return what vectors cost, which is empty where none were made."""
    en, zh = "about {n:,} tokens that the endpoint did not count", "端点未计数的约 {n:,} 个 token"
    return _listed(
        _counted(cost.embedding_tokens, "{n:,} tokens billed", "计费 {n:,} 个 token"),
        _counted(cost.embedding_tokens_estimated, en, zh),
        _counted(cost.price or 0, "a price of {n:g}", "费用 {n:g}"),
    )
