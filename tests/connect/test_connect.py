"""`mulu connect`, in a temporary home, with stand-ins for the clients' commands."""

import json
import os
import re
import sys

import pytest
import yaml
from click.testing import CliRunner
from mulu import Catalog, DeniedError, UsageError
from mulu.data import read_text
from mulu.pipeline.cli.app import cli
from mulu.pipeline.connect import run, skill
from mulu.pipeline.connect.clients import CLIENTS
from mulu.pipeline.server.mcp.arguments import Call
from mulu.pipeline.server.mcp.tools import TOOLS

# Each takes the arguments that the real command documents, and writes the file that it writes.
STAND_IN = """
import json, os, pathlib, sys
home = pathlib.Path(os.environ["HOME"])
match [os.path.basename(sys.argv[0]), *sys.argv[1:]]:
    case ["hermes", "mcp", "add", name, "--command", command, "--args", *args]:
        assert input("Enable all tools? [Y/n/select]") == ""
        file, key = home / ".hermes/config.yaml", "mcp_servers"
    case ["claude", "mcp", "add", "--scope", "user", name, "--", command, *args]:
        file, key = home / ".claude.json", "mcpServers"
    case ["codex", "mcp", "add", name, "--", command, *args]:
        file, key = home / ".codex/config.toml", ""
file.parent.mkdir(exist_ok=True)
toml = f"[mcp_servers.{name}]\\ncommand = {json.dumps(command)}\\nargs = {json.dumps(args)}"
file.write_text(json.dumps({key: {name: {"command": command, "args": args}}}) if key else toml)
"""
SKILLS = {"hermes": ".hermes", "claude": ".claude", "codex": ".agents", "cursor": ".cursor"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "bin").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "bin"))
    for variable in ("HERMES_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def untried(home, kb, monkeypatch):
    """A catalog whose server is not started, which only two tests take the time for."""

    async def no_tools(command, secrets):
        return []

    monkeypatch.setattr(run, "_list_tools", no_tools)
    monkeypatch.chdir(kb.folder)
    return kb


def install(home, name, script=STAND_IN):
    (home / "bin" / name).write_text(f"#!{sys.executable} -IS\n{script}")
    (home / "bin" / name).chmod(0o755)


def connect(*arguments, exit_code=0):
    result = CliRunner().invoke(cli, ["connect", *arguments, "--json"], standalone_mode=False)
    if result.exception:
        raise result.exception
    assert result.return_value == exit_code, result.stderr
    return json.loads(result.stdout)


def files(folder):
    return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in folder.rglob("*") if f.is_file()}


def test_one_command_takes_a_newcomer_from_a_folder_to_a_server_that_answers(home):
    (wiki := home / "我的 wiki").mkdir()
    (wiki / "a.md").write_text("backup")
    install(home, "hermes")
    done = connect("hermes", "--wiki", wiki.name)
    assert (done["server"], done["config"]) == ("added", str(home / "mulu.toml"))
    assert os.path.isabs(done["command"][0]) and done["command"][-3:] == ["-C", str(home), "serve"]
    assert {"search", "read", "list", "lint"} <= set(done["tools"])
    assert Catalog.open(home).search("backup").hits


def test_a_server_that_does_not_start_is_reported(home, kb, monkeypatch):
    monkeypatch.chdir(kb.folder)
    install(home, "broken", "raise SystemExit('no such module')")
    monkeypatch.setattr(run, "_mulu_program", lambda: [str(home / "bin/broken")])
    assert "no such module" in connect("cursor", exit_code=3)["problems"][0]


@pytest.mark.parametrize("client", ["hermes", "claude", "codex"])
def test_the_clients_command_adds_it_and_a_second_run_changes_nothing(
    home, untried, client, monkeypatch
):
    install(home, client)
    assert connect(client)["server"] == "added"
    before = files(home)
    monkeypatch.chdir(home)
    again = connect(client, "--wiki", str(untried.folder / "wiki"))
    assert (again["server"], again["skill"], files(home)) == ("present", "unchanged", before)


@pytest.mark.parametrize("client", CLIENTS)
def test_with_no_command_it_gives_an_entry_that_works_and_still_the_skill(home, untried, client):
    done = connect(client)
    assert done["server"] == "manual"
    assert list(files(home)) == [home / SKILLS[client] / "skills/mulu/SKILL.md"]
    printed = CliRunner().invoke(cli, ["connect", client]).stdout
    assert done["entry"] in printed and done["file"] in printed
    untried.write(done["file"], done["entry"])
    assert connect(client)["server"] == "present"


def test_a_clients_own_variable_and_profile_move_its_files(home, untried, monkeypatch):
    (home / "h/profiles/work").mkdir(parents=True)
    (home / "h/active_profile").write_text("work\n")
    monkeypatch.setenv("HERMES_HOME", str(home / "h"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "c"))
    assert connect("hermes")["skill_file"] == str(home / "h/profiles/work/skills/mulu/SKILL.md")
    assert connect("claude")["file"] == str(home / "c/.claude.json")


@pytest.mark.parametrize("settings", ['{"mcpServers": {"mulu": {"command": "mine"}}}', "{oops"])
def test_another_entry_faulty_settings_and_an_own_skill_are_left_alone(home, untried, settings):
    install(home, "claude")
    untried.write(home / ".claude.json", settings)
    untried.write(home / ".claude/skills/mulu/SKILL.md", "mine")
    before = files(home)
    done = connect("claude", exit_code=3)
    assert (done["server"], done["skill"], files(home)) == ("manual", "kept", before)


def test_an_entry_with_the_users_own_options_counts(home, untried):
    command, *args = connect("cursor")["command"]
    entry = {"command": command, "args": [*args, "--budget", "900"], "disabled": True}
    untried.write(home / ".cursor/mcp.json", {"mcpServers": {"wiki": entry}})
    done = connect("cursor")
    assert (done["server"], done["name"], len(done["warnings"])) == ("present", "wiki", 1)


def test_a_command_that_fails_or_saves_nothing_is_not_taken_for_success(home, untried):
    install(home, "codex", "raise SystemExit('not signed in')")
    assert "not signed in" in connect("codex", exit_code=3)["problems"][0]
    install(home, "hermes", "print('Cancelled.')")
    done = connect("hermes")
    assert done["server"] == "manual" and "Cancelled" in done["warnings"][0]


def test_under_a_policy_the_entry_names_a_known_caller(home, untried):
    untried.write("policy.toml", "[caller.ana]\n[caller.bo]\n")
    untried.configure(before='policy = "policy.toml"')
    with pytest.raises(UsageError, match="--caller"):
        connect("cursor")
    with pytest.raises(DeniedError):
        connect("cursor", "--caller", "eve")
    assert not files(home)
    untried.configure(after='[defaults]\ncaller = "ana"')
    done = connect("cursor")
    assert done["command"][-2:] == ["--caller", "ana"]
    untried.write(done["file"], done["entry"])
    assert connect("cursor", "--caller", "bo", exit_code=3)["server"] == "manual"


def test_an_earlier_skill_is_updated_unless_it_was_edited(tmp_path, monkeypatch):
    file = tmp_path / "mulu/SKILL.md"
    with monkeypatch.context() as patch:
        patch.setattr(skill, "read_text", lambda name: "earlier\n")
        assert skill.install_skill(file) == "installed"
    assert skill.install_skill(file) == "updated"
    file.write_bytes(file.read_bytes() + b"My own rule.\n")
    assert skill.install_skill(file) == "kept"


def test_the_skill_has_its_name_and_its_examples_fit_the_tools():
    text = read_text("skill/SKILL.md")
    assert yaml.safe_load(text.split("---")[1])["name"] == "mulu"
    examples = re.findall(r"`(\w+) (\{.*?\})`", text)
    assert {name for name, _ in examples} == {"search", "read", "list", "lint", "call"}
    for name, arguments in examples:
        (Call if name == "call" else TOOLS[name].arguments).model_validate_json(arguments)
