"""`[defaults]` holds for lookups in the terminal and for stdio, and for nothing else."""

import json

import pytest
from click.testing import CliRunner
from mulu import ConfigError, DeniedError
from mulu.pipeline.cli.app import cli

POLICY = '[caller.ana]\n[caller.bo]\n[[rule]]\neffect = "allow"\ncallers = ["ana"]\n'


@pytest.fixture
def configured(kb, monkeypatch):
    kb.write("policy.toml", POLICY)
    kb.configure('policy = "policy.toml"', '[defaults]\ncaller = "ana"\nranker = "bm25"')
    kb.index({"backup.md": "backup"})
    monkeypatch.chdir(kb.folder)
    return kb


def run(*arguments):
    return CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False).stdout


def test_a_lookup_takes_the_defaults_unless_told(configured):
    reply = json.loads(run("search", "backup"))
    assert (reply["ranker"], len(reply["hits"])) == ("bm25", 1)
    reply = json.loads(run("search", "backup", "--ranker", "blend", "--caller", "bo"))
    assert (reply["ranker"], reply["hits"]) == ("blend", [])
    for command in (["list"], ["show", "backup.md"], ["links", "backup.md"]):
        assert "wiki:backup.md" in run(*command)


def test_neither_python_nor_the_digest_gets_the_caller(configured):
    with pytest.raises(DeniedError):
        configured.catalog.search("backup")
    configured.index({"payroll.md": "[[nowhere]]"})
    assert "payroll" in run("digest", "--caller", "ana")
    assert "payroll" not in run("digest")


@pytest.mark.parametrize(
    ("command", "caller"),
    [(["serve"], "ana"), (["serve", "--http"], None), (["web", "--no-open"], None)],
)
def test_only_a_stdio_server_gets_the_caller(configured, monkeypatch, command, caller):
    callers = []
    for function in ("stdio.serve_stdio", "http.serve_http"):
        monkeypatch.setattr(
            f"mulu.pipeline.server.{function}",
            lambda catalog, settings, identity, *rest, **options: callers.append(identity.caller),
        )
    run(*command)
    assert callers == [caller]


@pytest.mark.parametrize("key", ["ranker", "tokenizer", "caller", "purpose"])
def test_a_default_that_cannot_hold_is_named(kb, key):
    kb.configure(after=f'[defaults]\n{key} = "best"')
    with pytest.raises(ConfigError, match=key):
        kb.catalog.search("backup")
