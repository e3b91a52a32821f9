"""Catalogs on the OpenSearch node that MULU_OPENSEARCH names. `opensearch-local` starts one."""

import json
import os
import secrets
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest


def node_url():
    if not (url := os.environ.get("MULU_OPENSEARCH")):
        pytest.skip(
            "there is no OpenSearch node; set MULU_OPENSEARCH=$(tests/opensearch-local start DIR)"
        )
    return url


def engine_table(urls, name, **keys):
    keys = {"kind": "opensearch", "urls": urls, "name": name, "replicas": 0} | keys
    return "[engine]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


class Indexes:
    """The indexes of one catalog, for looking behind mulu's back."""

    def __init__(self, url):
        self.url, self.name = url, f"test-{secrets.token_hex(4)}"
        self.http = httpx2.Client(base_url=url, trust_env=False, timeout=60)

    def table(self, **keys):
        return engine_table(keys.pop("urls", [self.url]), self.name, **keys)

    def of_records(self):
        return sorted(self.http.get(f"/{self.name}.records-*/_alias").json())

    def documents(self):
        """Count all that is stored, hidden or not."""
        self.http.post(f"/{self.name}.records-*/_refresh")
        return self.http.get(f"/{self.name}.records-*/_count").json()["count"]


@contextmanager
def temporary_indexes(url=None):
    indexes = Indexes(url or node_url())
    with indexes.http:
        try:
            yield indexes
        finally:
            indexes.http.delete(f"/{indexes.name}.*")


@contextmanager
def serving(answer, tls=None):
    """Serve on loopback, and give the URL. `answer` turns a request into a status and JSON."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = answer(self)
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def closed_port():
    """Give the URL of a port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
