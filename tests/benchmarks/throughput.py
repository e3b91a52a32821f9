"""MCP searches a second over HTTP. The clients are bare, to leave the cores to the server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

CLIENTS = 12
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


@contextmanager
def serving(contender):
    """Start a server. Give a function from queries to their rate, and the clients' load."""
    server = contender.start(contender.serve)
    try:
        url = urlsplit(json.loads(server.stdout.readline())["url"])
        token_file, headers = contender.store / "token", dict(HEADERS)
        if token_file.exists():  # not every commit's server asks for one
            headers["Authorization"] = f"Bearer {token_file.read_text().strip()}"
        yield partial(_searches_a_second, url, headers)
    finally:
        server.terminate()
        server.communicate()


def _searches_a_second(url, headers, queries):
    began, cpu = time.perf_counter(), time.process_time()
    found = _ask_all(url, headers, queries)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert found > len(queries) / 2, f"only {found} of {len(queries)} searches found anything"
    return len(queries) / seconds, cpu / seconds


def _ask_all(url, headers, queries):
    waiting = iter(queries)

    def client(_):
        with closing(HTTPConnection(url.hostname, url.port, timeout=120)) as connection:
            return sum(_search(connection, url.path, headers, query) for query in waiting)

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS)))


def _search(connection, path, headers, query):
    call = {"name": "search", "arguments": {"query": query}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    connection.request("POST", path, json.dumps(request).encode(), headers)
    reply = json.loads(connection.getresponse().read())
    assert "result" in reply and not reply["result"].get("isError"), reply
    return bool(json.loads(reply["result"]["content"][0]["text"]).get("candidates"))
