"""Exit codes, and where a failure is printed."""

import json
import shutil
import subprocess
import sys

import pytest
from support import MULU, Kb


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("errors") / "kb")
    kb.index({"a.md": "# Walrus\n", "long.md": "a line of text\n" * 20_000})
    return kb


def failure(result):
    assert "Traceback" not in result.stderr
    error = json.loads(result.stdout)["error"]
    return result.returncode, error["code"], error["message"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "code", "cause"),
    [
        (["show", "wiki:none.md"], 1, "not_found", "no such record"),
        (["show", "wiki:a.md", "--lines", "x"], 2, "usage", "Write A:B"),
        (["search"], 2, "usage", "QUERY"),
        (["search", "a", "-k", "1001"], 2, "usage", "1,000"),
        (["search", "a" * 10_001], 2, "usage", "10,000"),
        (["serch", "a"], 2, "usage", "Did you mean 'search'?"),
        (["init"], 2, "usage", "already exists"),
        (["authorize", "wiki:a.md"], 6, "denied", "no policy"),
    ],
)
def test_json_errors(synced, arguments, exit_code, code, cause):
    *codes, message = failure(synced.cli(*arguments, "--json"))
    assert codes == [exit_code, code]
    assert cause in message


def test_without_json_an_error_goes_to_stderr_alone(synced):
    result = synced.cli("show", "--", "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: There is no such record")


def test_no_match_is_not_an_error(synced):
    result = synced.cli("search", "violin")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "No match.\n")


def test_missing_index_and_broken_settings(kb):
    assert failure(kb.cli("search", "a", "--json"))[:2] == (5, "index_missing")
    kb.set_policy("[[rule")
    assert failure(kb.cli("search", "a", "--json"))[:2] == (2, "policy")
    kb.write("mulu.toml", "[[source")
    assert failure(kb.cli("sync", "--json"))[:2] == (2, "config")


def test_a_skipped_file_exits_0_unless_strict_and_a_lost_source_exits_3(kb):
    kb.write("cards/bad.json", "{")
    result = kb.cli("sync")
    assert result.returncode == 0
    assert "cards:bad.json: " in result.stderr
    assert kb.cli("sync", "--strict").returncode == 3
    shutil.rmtree(kb.folder / "wiki")
    assert kb.cli("sync").returncode == 3


def test_a_closed_pipe_is_quiet(synced):
    command = [*MULU, "-C", synced.folder, "show", "wiki:long.md"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_an_unexpected_fault_still_prints_json(synced):
    script = (
        "from mulu.pipeline import Catalog, cli; Catalog.status = lambda self: 1 / 0; cli.main()"
    )
    command = [sys.executable, "-c", script, "-C", synced.folder, "status", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, json.loads(result.stdout)["error"]["code"]) == (1, "failed")
    assert "Traceback" in result.stderr


def test_a_media_type_without_its_prefix_is_a_usage_error(kb):
    kb.index({"a.md": "invoice"})
    done = kb.cli("search", "invoice", "--signal", "application/pdf")
    assert done.returncode == 2
    assert "`in:`" in done.stderr
