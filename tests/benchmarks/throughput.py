"""MCP searches a second over HTTP. The clients are bare, to leave the cores to the server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

CLIENTS = 12
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


def searches_a_second(contender, warm_up, queries):
    """Start a server and ask each query once. Return the rate, and the clients' share of a core."""
    server = contender.start(contender.serve)
    try:
        url = urlsplit(json.loads(server.stdout.readline())["url"])
        token_file, headers = contender.store / "token", dict(HEADERS)
        if token_file.exists():  # not every commit's server asks for one
            headers["Authorization"] = f"Bearer {token_file.read_text().strip()}"
        _ask_all(url, headers, warm_up)
        began, cpu = time.perf_counter(), time.process_time()
        found = _ask_all(url, headers, queries)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    finally:
        server.terminate()
        server.communicate()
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
