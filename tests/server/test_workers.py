import json
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import psutil
import pytest
from server.serving import owner_token
from support import MULU, Kb

SEARCH = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "search", "arguments": {"query": "backup"}},
}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("workers"))
    kb.index({"a.md": "backup"})
    return kb


@contextmanager
def serving(kb, workers):
    """Gives the server's process, and a function that searches on one kept-alive connection."""
    options = ["--http", "--port", "0", "--json", "--no-watch", "--workers", str(workers)]
    headers = {"Accept": "application/json, text/event-stream"}
    with (
        psutil.Popen([*MULU, "-C", kb.folder, "serve", *options], stdout=subprocess.PIPE) as server,
        httpx2.Client(headers=headers, trust_env=False, timeout=60) as client,
    ):
        url = json.loads(server.stdout.readline())["url"]
        client.headers["Authorization"] = f"Bearer {owner_token(kb.folder)}"

        def search():
            (content,) = client.post(url, json=SEARCH).json()["result"]["content"]
            return [hit["id"] for hit in json.loads(content["text"])["candidates"]]

        try:
            yield server, search
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_one_connection_uses_every_worker_and_dead_ones_are_replaced(kb):
    with serving(kb, 2) as (server, search):
        assert server.children() == []
        assert search() == ["wiki:a.md"]
        first = server.children()
        for worker in first:
            worker.kill()
        # A worker is replaced when its turn comes, so two calls must have reached both.
        assert [search(), search()] == [["wiki:a.md"]] * 2
        second = server.children()
        assert len(first) == len(second) == 2 and not set(first) & set(second)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_workers_end_with_the_server(kb, number, code):
    with serving(kb, 2) as (server, search):
        assert search() == ["wiki:a.md"]
        workers = server.children()
        server.send_signal(number)
        assert server.wait(60) == code
        deadline = time.monotonic() + 60
        while not all(map(has_ended, workers)):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_one_worker_is_the_server_itself(kb):
    with serving(kb, 1) as (server, search):
        assert (search(), server.children()) == (["wiki:a.md"], [])
