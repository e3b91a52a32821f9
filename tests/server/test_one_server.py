"""`web` and `serve --http` are one server, which syncs local files and repairs its index."""

import os
import random

import click
import httpx2
from click.testing import CliRunner
from mulu.pipeline.cli.app import cli
from mulu.pipeline.server.freshness import with_repair
from mulu.pipeline.server.refresh import refreshing
from server.serving import web_server
from support import until
from sync_support import damage
from tool_servers import add_servers, on_stdio, tool


def test_both_commands_take_the_same_options():
    commands = (cli.get_command(click.Context(cli), name) for name in ("web", "serve"))
    web, serve = ({option.opts[0] for option in command.params} for command in commands)
    assert web ^ serve == {"--no-open", "--http"}


def test_a_stdio_server_can_also_start_from_a_bare_folder(tmp_path, monkeypatch):
    (tmp_path / "notes").mkdir()
    monkeypatch.chdir(tmp_path)
    served = []
    monkeypatch.setattr("mulu.pipeline.server.stdio.serve_stdio", lambda c, *_: served.append(c))
    CliRunner().invoke(cli, ["serve", "--wiki", "notes"], catch_exceptions=False)
    assert [catalog.folder for catalog in served] == [tmp_path]


def largest_file(kb):
    files = (file for file in kb.state.glob("gen-*/*") if file.suffix in (".term", ".idx"))
    return max(files, key=lambda file: file.stat().st_size)


def test_web_follows_edits_repairs_damage_and_starts_no_live_source(kb):
    add_servers(kb, {"s": on_stdio(kb.write("listed.json", [tool("echo")]))})
    kb.write("wiki/a.md", "apple")
    options = ("--no-token", "--caller", "ana", "--ranker", "bm25")
    with (
        web_server(kb.folder, *options) as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=60) as http,
    ):

        def found(query):
            reply = http.get("/api/search", params={"q": query}).json()
            return [(hit["id"], reply["ranker"]) for hit in reply.get("hits", ())]

        assert found("apple") == [("wiki:a.md", "bm25")]
        damage(largest_file(kb), "cut", random.Random(1))  # and nobody asks
        until(lambda: kb.catalog.runs().runs[-1].kind == "recovery")
        kb.write("wiki/b.md", "pear")
        until(lambda: found("pear"))
        assert http.get("/api/list").json()["facets"]["kind"] == {"page": 2}
    assert kb.catalog.check().ok
    assert {run.started_by for run in kb.catalog.runs().runs} == {"server"}


def test_a_lookup_that_meets_hidden_damage_is_answered_after_the_repair(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.server.freshness._MOST_WAIT_S", 60)
    kb.index({"a.md": "apple"})
    with refreshing(kb.folder, None) as refresher:
        refresher.wait_for_first_sync(None)
        # With its size and its time as they were, only reading the file shows the damage.
        before = (file := largest_file(kb)).stat()
        (damaged := kb.write("damaged", bytes(before.st_size))).chmod(before.st_mode)
        os.utime(damaged, ns=(before.st_atime_ns, before.st_mtime_ns))
        damaged.replace(file)
        assert with_repair(refresher, lambda: kb.paths("apple")) == ["a.md"]
    assert [run.kind for run in kb.catalog.runs().runs] == ["build", "recovery"]
