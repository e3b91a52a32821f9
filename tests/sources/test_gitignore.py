import random
import shutil
import subprocess

import pytest
from mulu.pipeline.sources.listing import ignored_files, list_files
from mulu.pipeline.sources.selection import Selection
from mulu.schemas.settings import AnalysisSettings, Settings, Source

SOURCE = Source("wiki", "wiki", ".", gitignore=True)


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def settings(root):
    return Settings(root, {"wiki": SOURCE}, None, AnalysisSettings(), None)


def listing(root, source=SOURCE):
    return list_files(Selection(settings(root), source, ()))


def listed(root):
    return sorted(listing(root).files)


def test_nested_files_and_negations_are_obeyed(tmp_path):
    pages = ["a.md", "site/a.md", "x/b.tmp.md", "x/keep.tmp.md", "x/y/a.md", "y/a.md"]
    rules = {".gitignore": "site/\n*.tmp.md\n!site/a.md\n", "x/.gitignore": "!keep*\n/y\n"}
    write(tmp_path, dict.fromkeys(pages, "") | rules)
    assert listed(tmp_path) == ["a.md", "x/keep.tmp.md", "y/a.md"]
    assert ignored_files(settings(tmp_path), SOURCE) == ["site/a.md", "x/b.tmp.md", "x/y/a.md"]
    assert sorted(listing(tmp_path, Source("wiki", "wiki", ".")).files) == pages


def test_a_source_that_its_parent_ignores_is_read(tmp_path):
    write(tmp_path, {".gitignore": "notes/\n*.md\n", "notes/a.md": ""})
    assert listed(tmp_path / "notes") == ["a.md"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_obeyed(tmp_path, encoding):
    rules = "草稿/\r\n\\\r\nold.md \r\n".encode(encoding)
    write(tmp_path, {".gitignore": rules, "草稿/a.md": "", "old.md": "", "a.md": ""})
    assert listed(tmp_path) == ["a.md"]


def test_a_folder_whose_rules_cannot_be_read_is_not_read_either(tmp_path):
    write(tmp_path, {"x/.gitignore": bytes(range(256)), "x/a.md": "", "b.md": ""})
    assert listed(tmp_path) == ["b.md"]
    assert ".gitignore is unusable" in listing(tmp_path).unreadable["x/"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_random_rules_leave_what_git_leaves(tmp_path):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/"]
    write(tmp_path, {folder + name: "" for folder in folders for name in ("a.md", "b.md")})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    globs = "* */ ** a a/ /a b/ /b/ *.md a.* /b.md a/b a/* a/** a/**/ **/b **/a/b a/**/b.md */a.md"
    lines = [sign + glob for glob in globs.split() for sign in ("", "!")]
    ask = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.md"]
    chance = random.Random(1)
    for _ in range(150):
        rules = {f"{at}.gitignore": "\n".join(chance.sample(lines, 3)) for at in ("", "a/")}
        write(tmp_path, rules)
        by_git = subprocess.check_output(ask, cwd=tmp_path, text=True).split()
        assert listed(tmp_path) == sorted(by_git), rules
