"""A run that has ended, and the status, for a person at a terminal."""

import re
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ....schemas.runs import Cost, Problem, Run
from ..output import and_more, in_bytes, in_locale, padded, plain, say, warn

if TYPE_CHECKING:
    from ....schemas.status import Status

_EXAMPLES = 3
_NAMED_CHANGES = 10
_CHINESE = {
    # Kinds of run, their outcomes, and what starts them.
    "build": "构建", "sync": "同步", "rebuild": "重建", "recovery": "恢复", "migration": "迁移",
    "ok": "成功", "partial": "部分完成", "failed": "失败", "interrupted": "被中断",
    "running": "进行中", "command": "命令", "server": "服务器", "watcher": "监视",
    # Kinds of change.
    "added": "新增", "updated": "更新", "changed": "修改", "moved": "移动", "removed": "删除",
    # The columns of `mulu runs`.
    "run": "编号", "started": "开始时间", "by": "发起者", "kind": "类型", "outcome": "结果",
    "problems": "问题", "time": "用时",
}  # fmt: skip
_LABEL_CELLS = 17
# What differs between problems of one kind: names, causes in brackets, and numbers.
_PARTICULARS = re.compile(r"`[^`]*`|\(.*\)|\d+")


def term(word: str) -> str:
    """Return a word of the ledger, such as a kind of run or of change, in the locale's language."""
    return say(word, _CHINESE[word]) if word in _CHINESE else word


def print_problems(problems: list[Problem]) -> None:
    """Warn of each problem. Many of one kind are summed up, with a count and three examples."""
    by_kind: dict[str, list[Problem]] = {}
    for problem in problems:
        by_kind.setdefault(_PARTICULARS.sub("", problem.message), []).append(problem)
    for alike in by_kind.values():
        for problem in alike[:_EXAMPLES]:
            source = f"{problem.source}:" if problem.source else ""
            warn(f"{source}{problem.path}: {in_locale(problem.message)}")
        if len(alike) > _EXAMPLES:
            more = len(alike) - _EXAMPLES
            en = "and {n:,} more like these, {all:,} in all; --json lists them"
            zh = "另有 {n:,} 个同类问题，共 {all:,} 个；--json 可全部列出"
            warn(say(en, zh, n=more, all=len(alike)))


def describe_cost(cost: Cost) -> str:
    """Return a run's time, memory and work in one line."""
    extracted = say(", {n:,} extracted", "，提取了 {n:,} 个", n=cost.files_extracted)
    return say(
        "{c.wall_s:.2f} s, {c.cpu_s:.2f} s CPU, {mb:,.1f} MB of memory, {n:,} files analyzed",
        "用时 {c.wall_s:.2f} 秒，CPU {c.cpu_s:.2f} 秒，内存 {mb:,.1f} MB，分析了 {n:,} 个文件",
        c=cost,
        # Not `in_bytes`: every sync prints this line, and would load rich for it.
        mb=cost.peak_rss_bytes / 1e6,
        n=cost.files_analyzed,
    ) + extracted * bool(cost.files_extracted)


def describe_run(run: Run) -> str:
    """Return what `sync` prints at its end."""
    moved = say("; of those added and removed, {n:,} moved", "；其中 {n:,} 条是移动", n=run.moved)
    summary = say(
        "{end}: {r.records:,} records ({r.added:,} added, {r.updated:,} updated, "
        "{r.removed:,} removed{moved})",
        "{end}：共 {r.records:,} 条记录（新增 {r.added:,}，更新 {r.updated:,}，"
        "删除 {r.removed:,}{moved}）",
        end=_ending(run),
        r=run,
        moved=moved * bool(run.moved),
    )
    lines = [summary, describe_cost(run.cost)]
    if run.dry_run:
        lines += _describe_changes(run)
    if due := run.to_embed:
        en = "It would embed {d.texts:,} texts, about {d.tokens:,} tokens{price}."
        zh = "将嵌入 {d.texts:,} 段文本，约 {d.tokens:,} 个 token{price}。"
        price = say(", at a price of about {n:g}", "，费用约 {n:g}", n=due.price or 0)
        lines.append(say(en, zh, d=due, price=price * (due.price is not None)))
    if run.compacted:
        lines.append(say("The index was compacted.", "索引已压缩。"))
    if run.cause not in ("requested", "watch") and run.kind != "build":
        lines.append(say("Cause: ", "原因：") + plain(in_locale(run.cause)))
    if run.recovery and run.recovery.summary:
        lines.append(in_locale(run.recovery.summary))
    return "\n".join(lines)


def _ending(run: Run) -> str:
    """Return a run's kind and outcome, such as `sync ok`."""
    kind, outcome = term(run.kind), term(run.outcome)
    return kind + say(" (dry run)", "（试运行）") * run.dry_run + say(" ", "") + outcome


def local_time(started: str) -> str:
    """Return a run's start in the local zone, to the minute."""
    return datetime.fromisoformat(started).astimezone().strftime("%Y-%m-%d %H:%M")


def _age(seconds: float) -> str:
    units = (("days", "天", 86400), ("hours", "小时", 3600), ("minutes", "分钟", 60))
    en, zh, scale = next((unit for unit in units if seconds >= 2 * unit[2]), ("seconds", "秒", 1))
    return f"{seconds / scale:.0f} {say(f'{en} ago', f'{zh}前')}"


def print_status(status: "Status") -> None:
    """Print a line for each fact that applies, and then the problems."""

    def row(en: str, zh: str, value: str) -> None:
        click.echo(padded(say(en, zh), _LABEL_CELLS) + value)

    last, build, none = status.last_run, status.last_full_build, say("none", "无")
    row("Records", "记录", f"{status.records:,} ({in_bytes(status.index_bytes)})")
    for en, zh, counts in (
        ("By source", "按来源", status.by_source),
        ("By kind", "按类型", status.by_kind),
        ("By language", "按语言", status.by_lang),
    ):
        if len(counts) > 1:
            row(en, zh, ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    row("Pending files", "待同步的文件", _describe_pending(status) or none)
    row("Last run", "上次运行", f"{local_time(last.started)}, {_ending(last)}" if last else none)
    age_s = status.last_good_age_s
    row("Last good run", "上次成功", none if age_s is None else _age(age_s))
    if build:
        cost = describe_cost(build.cost)
        row("Last full build", "上次完整构建", f"{local_time(build.started)}, {cost}")
    if status.embedded:
        en = "{e.records:,} records; {e.pending:,} pending, {e.withheld:,} not to be sent"
        zh = "{e.records:,} 条记录；{e.pending:,} 条待嵌入，{e.withheld:,} 条不发送"
        row("Embedded", "已嵌入", say(en, zh, e=status.embedded))
    print_problems(status.problems)


def _describe_pending(status: "Status") -> str:
    pending = status.pending
    files = (
        ("{n:,} new", "新增 {n:,} 个", pending.added),
        ("{n:,} changed", "修改 {n:,} 个", pending.updated),
        ("{n:,} deleted", "删除 {n:,} 个", pending.removed),
    )
    due = [say(en, zh, n=count) for en, zh, count in files if count]
    if pending.rebuild:
        due.append(say("a rebuild, as ", "需要重建：") + in_locale(pending.rebuild))
    advice = say(". Run `mulu sync`.", "。请运行 `mulu sync`。")
    return say(", ", "，").join(due) + advice * bool(due)


def _describe_changes(run: Run) -> list[str]:
    """Return a line for each kind of change, with the first ids."""
    lines = []
    for change, ids in asdict(run.changes).items():
        if named := ids[:_NAMED_CHANGES]:
            more = getattr(run, change) - len(named)
            lines.append(f"{term(change)} {plain(', '.join(named))}" + and_more(more))
    return lines
