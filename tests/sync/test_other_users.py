"""A state folder that this user does not fully own."""

import os
import shutil
import subprocess

import pytest
from support import MULU, ROOT
from sync_support import generation, pages

# Root would ignore the modes, so it gives up the capabilities that let it.
RESTRAINED = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.getuid() == 0 else []
pytestmark = pytest.mark.skipif(
    RESTRAINED and not shutil.which("setpriv"), reason="root needs setpriv to obey file modes"
)


def mulu(kb, *arguments):
    command = [*RESTRAINED, *MULU, "-C", kb.folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_read_only_index_answers_lookups(kb):
    kb.index(pages(3))
    subprocess.run(["chmod", "-R", "a-w", kb.state], check=True)
    try:
        assert "wiki:p1.md" in mulu(kb, "search", "topic1").stdout
        refused = mulu(kb, "sync")
        assert refused.returncode == 1 and "permissions" in refused.stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", kb.state], check=True)


def test_a_read_only_index_of_format_2_answers_lookups(kb):
    kb.folder = shutil.copytree(ROOT / "tests/stored/0.2.0", kb.folder.with_name("old"))
    state = (kb.folder / "state").rename(kb.folder / ".mulu")
    subprocess.run(["chmod", "-R", "a-w", state], check=True)
    try:
        assert "wiki:pets.md" in mulu(kb, "search", "cat", "--caller", "ana").stdout
    finally:
        subprocess.run(["chmod", "-R", "u+w", state], check=True)


def test_a_part_that_cannot_be_removed_is_only_a_warning(kb):
    """As one that a killed sync by root has left."""
    kb.catalog.sync()
    kb.write(".mulu/1.part/documents", "").parent.chmod(0o500)
    kb.write("wiki/a.md", "okapi")
    done = mulu(kb, "sync")
    (kb.state / "1.tmp").chmod(0o700)
    assert done.returncode == 0 and "1.tmp: this leftover" in done.stderr
    assert kb.paths("okapi") == ["a.md"]


def test_a_generation_that_cannot_be_removed_is_only_a_warning(kb):
    """As one that a sync by root has made."""
    kb.index(pages(30))
    subprocess.run(["chmod", "-R", "a-w", generation(kb.state).folder], check=True)
    try:
        for word in ("okapi", "zebra"):
            kb.write("wiki/p0.md", word)
            done = mulu(kb, "sync")
            assert done.returncode == 0 and "gen-000001.tmp: this leftover" in done.stderr
            assert kb.paths(word) == ["p0.md"]
    finally:
        subprocess.run(["chmod", "-R", "u+w", kb.state], check=True)
    assert kb.catalog.sync().problems == []
