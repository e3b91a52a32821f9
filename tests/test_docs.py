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

READMES = ["README.md", "README.zh-CN.md"]
PAGES = [ROOT / name for name in (*READMES, "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))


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


def follow_readme(page, clone):
    """Run a README's commands and its Python example, and return what the commands print."""
    _make, commands = blocks(page, "sh")
    printed = run(["sh", "-ec", commands], clone)
    assert "wiki:ops/database-backup.md" in printed
    assert "tools:tracker.json#create_issue" in printed
    (example,) = blocks(page, "python")
    assert run([sys.executable, "-c", example], clone).startswith("ops/out-of-memory.md")
    return printed


def assert_shows_real_output(page, clone):
    (session,) = blocks(page, "console")
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        assert run(["sh", "-c", command], clone) == shown


def test_the_english_examples(clone):
    follow_readme("README.md", clone)
    assert_shows_real_output("README.md", clone)
    assert_shows_real_output("docs/agents.md", clone)
    (example,) = blocks("docs/python.md", "python")
    assert "not_found 1" in run([sys.executable, "-c", example], clone)


def test_the_chinese_examples(clone, monkeypatch):
    monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    printed = follow_readme("README.zh-CN.md", clone)
    first_hits = re.findall(r"^1\. (\S+)", printed, re.MULTILINE)
    assert first_hits == ["数据库备份", "Rate", "数据库备份"]
    assert_shows_real_output("README.zh-CN.md", clone)


def test_both_readmes_link_to_every_page():
    for readme in READMES:
        text = (ROOT / readme).read_text(encoding="utf-8")
        others = [page.relative_to(ROOT) for page in PAGES if page.name != readme]
        assert [page for page in others if f"]({page})" not in text] == []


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
