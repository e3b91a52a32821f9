"""What reaches a real terminal, and shell completion."""

import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest
from support import MULU, Kb

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b2J\u202e[bold]x[/bold]"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
OWN_STYLES = re.compile(r"\x1b\[[\d;]+m|\r(?=\n)|\x1b\]8;;(?:file://[!-~]+)?\x1b\\")


def on_terminal(kb, *arguments, **env):
    ours, theirs = pty.openpty()
    command = [*MULU, "-C", kb.folder, *arguments]
    env = os.environ | {"NO_COLOR": "", "TERM": "xterm"} | env
    output = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with suppress(OSError):  # how Linux reports the end
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("terminal") / "kb")
    text = f"walrus {HOSTILE}"
    skill = {"id": text, "name": text, "description": text}
    kb.write("cards/a.json", {"name": text, "url": text, "skills": [skill]})
    kb.write("tools/t.json", [{"name": "t", "description": text}])
    kb.write("tools/\x1b[2Jbad.json", "{")
    kb.index({"a.md": f"# {text}\n\n{text}\n", "\x1b[2J.md": text})
    return kb


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["search", "walrus", "--explain"], "[bold]x[/bold]"),
        (["search", "walrus", "--json"], "[bold]x[/bold]"),
        (["context", "walrus", "--budget", "2000"], "[bold]x[/bold]"),
        (["list"], "[bold]x[/bold]"),
        (["links"], "[bold]x[/bold]"),
        (["links", "a.md"], "[bold]x[/bold]"),
        (["show", "wiki:a.md"], "[bold]x[/bold]"),
        (["show", "tools:t.json#t"], "[bold]x[/bold]"),
        (["show", "wiki:a.md", "--section", "none"], "[bold]x[/bold]"),
        (["analyze", "a", "b", f"--{HOSTILE}"], "[bold]x[/bold]"),
        (["status", HOSTILE], "[bold]x[/bold]"),
        (["status"], "[2Jbad.json"),
    ],
)
def test_control_sequences_and_markup_arrive_as_plain_text(hostile, arguments, shown):
    output = OWN_STYLES.sub("", on_terminal(hostile, *arguments))
    assert shown in output
    assert not CONTROLS.search(output)


def test_an_id_links_to_its_file_only_on_a_terminal(hostile):
    url = f"{hostile.folder.as_uri()}/wiki/%1B%5B2J.md"
    assert f"\x1b]8;;{url}\x1b\\" in on_terminal(hostile, "search", "walrus")
    assert "\x1b" not in hostile.cli("search", "walrus").stdout


def test_only_a_long_text_goes_to_the_pager(kb):
    kb.index({"long.md": "line\n\n" * 40, "short.md": "line"})
    pager = {"PAGER": "sed s/line/paged/", "LINES": "24", "COLUMNS": "80"}
    assert "paged" in on_terminal(kb, "show", "long", **pager)
    assert on_terminal(kb, "show", "short", **pager).strip() == "line"


def test_json_is_lossless_utf8_in_any_locale(hostile):
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = hostile.cli("show", "wiki:a.md", "--json", env=env)
    assert json.loads(result.stdout)["text"].endswith(HOSTILE)


def test_colour_is_for_terminals_that_want_it(hostile):
    assert "\x1b[1mwalrus\x1b[0m" in on_terminal(hostile, "search", "walrus")
    assert "\x1b" not in on_terminal(hostile, "search", "walrus", NO_COLOR="1")
    assert "\x1b" not in hostile.cli("search", "walrus").stdout


def test_the_progress_bar_is_drawn_and_erased_only_on_a_terminal(kb):
    for number in range(12):
        kb.write(f"wiki/{number}.md", f"page {number}")
    output = OWN_STYLES.sub("", on_terminal(kb, "sync", TERM="xterm"))
    assert re.search(r"(?s)12/12 files.*\x1b\[2Kbuild ok: 12 records", output)
    assert on_terminal(kb, "rebuild", "--quiet") == ""
    assert kb.cli("rebuild").stderr == ""


def completion(instruction, words="", index=""):
    env = os.environ | {"_MULU_COMPLETE": instruction, "COMP_WORDS": words, "COMP_CWORD": index}
    return subprocess.run(MULU, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("shell", "words", "index", "offered"),
    [
        ("bash", "mulu sy", "1", "plain,sync"),
        ("zsh", "mulu search x --kind ag", "4", "plain\nagent\n"),
        ("fish", "mulu -C . search --expl", "--expl", "--explain"),
    ],
)
def test_shell_completion(shell, words, index, offered):
    script = completion(f"{shell}_source")
    assert f"_MULU_COMPLETE={shell}_complete" in script
    if shutil.which(shell):
        subprocess.run([shell, "-n"], input=script, text=True, check=True)
    assert offered in completion(f"{shell}_complete", words, index)
