"""Pages in git are dated by their last commits, and a run records the commit that it saw."""

import os
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments, day="2020-01-01"):
    moment = f"{day}T12:00:00Z"
    env = os.environ | {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
    who = "-c", "user.name=test", "-c", "user.email=test@example.com"
    command = ["git", "-C", folder, *who, *arguments]
    return subprocess.run(
        command, env=env, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(folder, day, pages):
    for path, text in pages.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    git(folder, "init", "-q")
    git(folder, "add", "--", *pages)
    git(folder, "commit", "-qm", "Edit", day=day)
    return git(folder, "rev-parse", "HEAD")


def days(kb):
    return {hit.path: hit.updated[:10] for hit in kb.catalog.search("kiln", k=200).hits}


@pytest.mark.parametrize("others", [0, 110])
def test_a_page_has_its_own_date_or_its_last_commits_or_its_files(kb, others):
    pages = {f"wiki/{name}.md": f"kiln {name}" for name in ("old", "窑 [1]", "edited", "crlf")}
    pages |= {"wiki/own.md": "---\ndate: 2015-05-05\n---\nkiln", "wiki/crlf.md": "kiln\nhot\n"}
    commit(kb.folder, "2021-01-01", pages | {f"wiki/x/{n}.md": f"{n}" for n in range(others)})
    head = commit(kb.folder, "2022-02-02", {"wiki/窑 [1]": "", "wiki/窑 [1].md": "kiln, again"})
    kb.write("wiki/crlf.md", "kiln\r\nhot\r\n")
    for name in ("edited", "untracked"):
        os.utime(kb.write(f"wiki/{name}.md", f"kiln, {name} now"), (1_700_000_000,) * 2)
    git(kb.folder, "pack-refs", "--all")
    assert kb.catalog.sync().commits["wiki"] == head
    assert days(kb) == {
        "old.md": "2021-01-01",
        "crlf.md": "2021-01-01",
        "窑 [1].md": "2022-02-02",
        "own.md": "2015-05-05",
        "edited.md": "2023-11-14",
        "untracked.md": "2023-11-14",
    }


def test_a_commit_dates_a_page_that_was_already_indexed(kb):
    kb.index({"a.md": "kiln a", "b.md": "kiln b"})
    commit(kb.folder, "2021-01-01", {"wiki/a.md": "kiln a", "wiki/b.md": "kiln b"})
    kb.catalog.sync()
    kb.index({"a.md": "kiln, edited"})
    assert days(kb)["a.md"] > "2024"
    commit(kb.folder, "2022-02-02", {"wiki/a.md": "kiln, edited"})
    assert kb.catalog.sync().cost.files_analyzed == 1
    assert days(kb) == {"a.md": "2022-02-02", "b.md": "2021-01-01"}
    assert kb.catalog.sync().cost.files_analyzed == 0


def test_a_merge_and_a_shallow_clone_inside_the_source(kb, tmp_path):
    origin, text = tmp_path / "origin", "kiln\n" + "\n" * 9 + "end\n"
    commit(origin, "2021-01-01", {"a.md": text, "b.md": "kiln b"})
    git(origin, "checkout", "-qb", "side")
    commit(origin, "2021-02-02", {"a.md": "side " + text})
    git(origin, "checkout", "-q", "-")
    commit(origin, "2021-03-03", {"a.md": text + "main\n"})
    git(origin, "merge", "--no-edit", "side", day="2021-04-04")
    git(kb.folder, "clone", origin.as_uri(), "wiki/whole")
    kb.catalog.sync()
    assert days(kb) == {"whole/a.md": "2021-04-04", "whole/b.md": "2021-01-01"}
    shutil.rmtree(kb.folder / "wiki/whole")
    git(kb.folder, "clone", "--depth=1", origin.as_uri(), "wiki/shallow")
    kb.catalog.sync(allow_mass_delete=True)
    assert days(kb) == {"shallow/a.md": "2021-04-04", "shallow/b.md": "2021-04-04"}


def test_no_program_that_the_repository_names_is_run(kb):
    commit(kb.folder, "2021-01-01", {"wiki/a.md": "kiln", ".gitattributes": "* filter=x diff=x"})
    program = kb.write("mark.sh", f"#!/bin/sh\ntouch '{kb.folder}/ran'\n")
    program.chmod(0o755)
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.x.clean",
        "diff.x.textconv",
        "diff.external",
    ):
        git(kb.folder, "config", key, str(program))
    kb.catalog.sync()
    assert days(kb) == {"a.md": "2021-01-01"}
    assert not (kb.folder / "ran").exists()


def test_without_git_a_page_has_its_files_date(kb, monkeypatch):
    head = commit(kb.folder, "2021-01-01", {"wiki/a.md": "kiln"})
    monkeypatch.setenv("PATH", str(kb.folder))
    run = kb.catalog.sync()
    assert (run.commits["wiki"], run.problems) == (head, [])
    assert days(kb)["a.md"] > "2024"
