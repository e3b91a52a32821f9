"""Lint's findings for a person at a terminal, or for an editor that jumps to `file:line`."""

import os
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from ....schemas.findings import LintReport
from ...config.loading import load_settings
from ...files.wording import Wording
from ..output import plain, styled

_CLEAN = Wording("No findings in {n} page.|No findings in {n:,} pages.", "{n:,} 个页面中没有问题。")
_TOTAL = Wording(
    "Errors: {errors:,}. Warnings: {warnings:,}. Pages checked: {n:,}.",
    "错误 {errors:,} 个，警告 {warnings:,} 个，共检查 {n:,} 个页面。",
)
_IN_BASELINE = Wording(" The baseline left out {n:,}.", "基线中已有的 {n:,} 个未列出。")
_COLOURS = {"error": "red", "warning": "yellow"}


def print_findings(report: LintReport, folder: Path, language: str) -> None:
    """Print a line for each finding, with its path from the current folder, and then the counts."""
    settings = load_settings(folder)

    @cache
    def start_of(source: str) -> str:
        root = settings.resolve(settings.sources[source].path or "")
        start = os.path.relpath(root.parent if root.is_file() else root)
        return "" if start == "." else f"{start}/"

    @cache
    def file_of(source: str, path: str) -> str:
        file = _as_on_disk(start := start_of(source), path)
        is_inside_the_source = start.endswith("../")
        return plain(os.path.relpath(file) if is_inside_the_source else file)

    labels = {name: styled(name, fg=colour) for name, colour in _COLOURS.items()}
    gap = "" if language == "zh" else " "
    lines = [
        f"{file_of(f.id.partition(':')[0], f.path)}:{f.line}: {labels[f.severity]}: "
        f"{plain(f.message + gap + f.remedy)} [{f.rule}]"
        for f in report.findings
    ]
    if lines:
        lines += ["", *(f"{count:7,}  {rule}" for rule, count in report.counts.items())]
    errors, warnings = report.errors, len(report.findings) - report.errors
    total = (_TOTAL if lines else _CLEAN).say(
        language, errors=errors, warnings=warnings, n=report.pages
    )
    left_out = _IN_BASELINE.say(language, n=report.in_baseline) if report.in_baseline else ""
    click.echo("\n".join([*lines, total + left_out]))


def _as_on_disk(start: str, path: str) -> str:
    """Spell a path, which is in NFC, so that it opens. A name from a Mac may be in NFD."""
    if path.isascii() or os.path.exists(start + path):
        return start + path
    for name in path.split("/"):
        with suppress(OSError):
            spellings = os.listdir(start or ".")
            name = next((s for s in spellings if unicodedata.normalize("NFC", s) == name), name)
        start += f"{name}/"
    return start[:-1]
