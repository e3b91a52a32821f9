"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from mulu.pipeline.cli.app import cli
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "No match" not in done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    return tmp_path


def test_the_english_quick_start_and_the_python_examples(clone):
    printed = run(["sh", "-ec", blocks("README.md", "sh")[0]], clone)
    assert "wiki:ops/database-backup.md" in printed
    assert "tools:tracker.json#create_issue" in printed
    (short,), (long,) = blocks("README.md", "python"), blocks("docs/python.md", "python")
    assert run([sys.executable, "-c", short], clone).startswith("ops/out-of-memory.md")
    assert "not_found 1" in run([sys.executable, "-c", long], clone)


def test_the_chinese_quick_start(clone):
    printed = run(["sh", "-ec", blocks("README.md", "sh")[1]], clone)
    assert re.findall(r"^1\. (\S+)", printed, re.MULTILINE) == ["数据库备份", "Rate", "数据库备份"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_has_every_command_and_option():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    context = click.Context(cli)
    for name in cli.list_commands(context):
        assert f"`mulu {name}" in reference
        for option in cli.get_command(context, name).params:
            assert isinstance(option, click.Argument) or f"`{option.opts[0]}`" in reference
