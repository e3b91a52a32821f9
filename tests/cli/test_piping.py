"""Hits for other programs, and hints for a query that was written for another program."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from mulu import NotFoundError, UsageError
from mulu.pipeline.cli.app import cli
from support import Kb

PAGE = "---\ntitle: 手册\n---\n## One\n\n先看 **walrus** 的说明。\nMore.\n\n"
PAGE += "## Two\n\nRun `tar -xzf`.\n"
ODD_NAMES = ["cafe\u0301 100%25.md", "10:30 notes.md", "line\nbreak.md"]


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("piping") / "kb")
    tools = [{"name": name, "description": "walrus"} for name in "ab"]
    kb.write("tools/t.json", json.dumps(tools, indent=1))
    skills = [{"id": "swim", "name": "otter"}]
    kb.write("cards/a.json", {"name": "a", "url": "https://a.example", "skills": skills})
    kb.write("alone.md", "otter alone")
    kb.catalog.add(wiki="alone.md")
    odd = {name: f"otter {number}" for number, name in enumerate(ODD_NAMES)}
    kb.index({"zh/a b.md": PAGE, "gone.md": "heron", **odd})
    (kb.folder / "wiki/gone.md").unlink()
    return kb


@pytest.fixture
def mulu(kb, monkeypatch):
    monkeypatch.chdir(kb.folder)
    return lambda *arguments: CliRunner().invoke(cli, arguments)


def test_every_hits_file_opens_and_can_be_shown(kb):
    hits = kb.catalog.search("otter").hits
    assert len(hits) == 5
    for hit in hits:
        assert "otter" in Path(hit.file).read_text() and os.path.isabs(hit.file)
        assert kb.catalog.show(hit.file).id == hit.id
        assert kb.catalog.show(f"{os.path.relpath(hit.file, kb.folder)}:1").id == hit.id
    assert [hit.file for hit in kb.catalog.search("heron").hits] == [None]


def test_files_are_printed_once_and_nothing_else_is(kb, mulu):
    files = [str(kb.folder / path) for path in ("tools/t.json", "wiki/zh/a b.md")]
    assert sorted(mulu("search", "walrus", "--files").stdout.splitlines()) == files
    assert mulu("list", "--kind", "tool", "--files").stdout == f"{files[0]}\n"
    gone = mulu("search", "heron", "--files")
    assert gone.stdout == "" and "wiki:gone.md is left out" in gone.stderr
    assert mulu("search", "walrus", "--files", "--json").exit_code == 2


def test_a_control_character_in_a_name_needs_null(kb, mulu):
    by_line = mulu("search", "otter", "--files")
    assert len(by_line.stdout.splitlines()) == 4 and "--null" in by_line.stderr
    *files, rest = mulu("search", "otter", "--files", "--null").stdout.split("\0")
    assert (len(files), rest) == (5, "") and all(map(os.path.isfile, files))


def test_vimgrep_has_the_files_own_line_and_the_column_in_bytes(kb, mulu):
    lines = sorted(mulu("search", "walrus", "--format", "vimgrep").stdout.splitlines())
    assert lines == [
        f"{kb.folder}/tools/t.json:3:3:a",
        f"{kb.folder}/tools/t.json:7:3:b",
        f"{kb.folder}/wiki/zh/a b.md:6:10:先看 **walrus** 的说明。",
    ]
    assert mulu("show", lines[2]).stdout == "先看 **walrus** 的说明。\nMore.\n\n"


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("zh/a b.md:7", (7, 8)),
        ("wiki/zh/a b.md:4", (4, 8)),
        ("wiki:zh/a b.md:11", (11, 11)),
        ("手册:2-6", (2, 6)),
        ("10:30 notes", (1, 1)),
    ],
)
def test_a_name_may_end_with_a_line(kb, name, lines):
    assert kb.catalog.show(name).lines == lines


def test_a_wrong_file_or_line_is_refused(kb):
    with pytest.raises(UsageError, match="has 11 lines"):
        kb.catalog.show("zh/a b.md:12")
    with pytest.raises(NotFoundError):
        kb.catalog.show("none.md:1")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["lang:zh walrus"], "`--lang zh`"),
        (["walrus", "Tag：运维"], "`--tag 运维`"),
        (['path:"a b" walrus'], "`--path 'a b'`"),
        (["walrus after:2024-01-01"], "`--since 2024-01-01`"),
        (["walrus -hertz"], "`--without hertz`"),
        (["walrus", "-hertz"], "`--without hertz`"),
        (["walrus", "-kitex"], "`--without kitex`"),
        (["ls", "-l"], "`-l`. To search for it"),
        (["walrus", "--path", "wiki/zh/**"], "`--source wiki --path 'zh/**'`"),
        (["walrus", "--path", "wiki"], "`--source wiki`"),
    ],
)
def test_a_filter_in_another_programs_syntax_gets_a_hint(mulu, arguments, hint):
    assert hint in mulu("search", *arguments).stderr
    assert hint in mulu("context", *arguments, "--budget", "200").stderr


@pytest.mark.parametrize(
    "query", ["tar -xzf", "kind: Pod", "kind:Pod", '"lang:zh"', "ls -l --all", "https://a.example"]
)
def test_text_that_only_looks_like_a_filter_gets_none(mulu, query):
    assert json.loads(mulu("search", query, "--json").stdout)["warnings"] == []


def test_a_hit_shows_only_what_applies(mulu):
    printed = mulu("search", "walrus", "--kind", "page").stdout
    assert "line 6" in printed and not any(w in printed for w in ("page", "score", "coverage"))
    assert "score" in mulu("search", "walrus", "--explain").stdout
    assert "coverage" in mulu("search", "walrus otter").stdout
    assert "kind:" not in mulu("list", "--kind", "page").stdout
