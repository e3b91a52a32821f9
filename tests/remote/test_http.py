import gzip
import json
import time
from email.utils import formatdate

import pytest
from mulu.pipeline.remote import http as network
from mulu.pipeline.remote.credentials import public_address, secret
from mulu.pipeline.remote.http import Limits, request
from mulu.schemas.errors import InputError
from mulu.schemas.runs import Cost
from sources.live_servers import scripted_server
from support import until

QUICK = Limits(pause_s=0.001)


def in_turn(*replies):
    remaining = iter(replies)
    return lambda asked: next(remaining)(asked)


def test_posts_json():
    with scripted_server(lambda asked: asked.reply(200, asked.body)) as server:
        assert request("POST", server.url, json={"input": ["备份"]}).json() == {"input": ["备份"]}
    assert server.seen[0].headers["Content-Type"] == "application/json"


def test_retries_are_bounded_and_counted():
    cost = Cost()
    flaky = in_turn(lambda asked: None, lambda asked: asked.reply(503), lambda a: a.reply(200))
    with scripted_server(flaky) as server:
        assert request("GET", server.url, limits=QUICK, cost=cost).status == 200
    assert (cost.requests, cost.failed_requests) == (3, 2)
    for status, attempts in ((500, 3), (401, 1)):
        with scripted_server(lambda asked, status=status: asked.reply(status)) as server:
            assert request("GET", server.url, limits=QUICK).status == status
        assert len(server.seen) == attempts


@pytest.mark.parametrize(
    ("asked_for", "pauses"),
    [
        ("7", [7, 7]),
        (formatdate(0, usegmt=True), [0, 0]),
        ("soon", [0.5, 1]),
        ("3600", []),
        (formatdate(2**32, usegmt=True), []),
    ],
)
def test_retry_after_is_obeyed_unless_it_passes_the_deadline(monkeypatch, asked_for, pauses):
    slept = []
    monkeypatch.setattr(network.time, "sleep", slept.append)
    with scripted_server(lambda asked: asked.reply(429, Retry_After=asked_for)) as server:
        assert request("GET", server.url).problem == "HTTP 429 Too Many Requests"
    assert slept == pauses


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_reply_that_drips_for_ever_meets_the_deadline(start):
    def drip(asked):
        asked.wfile.write(start)
        while asked.wfile.write(b"x"):
            time.sleep(0.02)

    with scripted_server(drip) as server, pytest.raises(InputError, match="in time"):
        request("GET", server.url, limits=Limits(timeout_s=0.3))


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (b"x" * 2000, "identity", "over 1,000 bytes"),
        (gzip.compress(b"x" * 100_000, mtime=0), "gzip", "over 1,000 bytes"),
        (b"x", "gzip, gzip", "more than once"),
        (b"not gzip", "gzip", "request failed"),
    ],
    ids=["plain", "compressed", "twice", "corrupt"],
)
def test_size_is_capped_after_decompression(content, encoding, cause):
    with (
        scripted_server(lambda a: a.reply(200, content, Content_Encoding=encoding)) as server,
        pytest.raises(InputError, match=cause),
    ):
        request("GET", server.url, limits=Limits(max_bytes=1000))


def test_a_redirect_is_followed_only_within_the_address():
    moved = in_turn(lambda a: a.reply(307, Location="/new"), lambda a: a.reply(200, a.body))
    with scripted_server(moved) as server:
        assert request("POST", server.url, json=[1], headers={"X-Key": "k"}).json() == [1]
    assert (server.seen[1].path, server.seen[1].headers["X-Key"]) == ("/new", "k")

    with (
        scripted_server(lambda asked: asked.reply(200)) as other,
        scripted_server(lambda asked: asked.reply(302, Location=json.loads(asked.body))) as server,
    ):
        for target in (other.url, server.url.replace("127.0.0.1", "localhost")):
            with pytest.raises(InputError, match="not the configured address"):
                request("POST", server.url, json=target)
        assert (len(server.seen), other.seen) == (2, [])
        with pytest.raises(InputError, match="over 5 times"):
            request("POST", server.url, json="/again")


def test_loopback_goes_through_no_proxy(monkeypatch):
    with (
        scripted_server(lambda asked: asked.reply(502)) as proxy,
        scripted_server(lambda asked: asked.reply(200)) as server,
    ):
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name.upper(), raising=False)
            monkeypatch.setenv(name, "" if name == "no_proxy" else proxy.url)
        assert request("GET", server.url).status == 200
    assert proxy.seen == []


def test_secrets_stay_out_of_messages(monkeypatch):
    assert public_address("https://me:pw@a.invalid:8/key/mcp?key=1") == "https://a.invalid:8"
    monkeypatch.setenv("MULU_TEST_KEY", " abc\n")
    assert secret("MULU_TEST_KEY") == "abc"
    monkeypatch.setenv("MULU_TEST_KEY", "abc\ndef")
    with pytest.raises(InputError, match=r"^the environment variable MULU_TEST_KEY is not one"):
        secret("MULU_TEST_KEY")


def test_a_connection_is_used_again_and_still_meets_the_deadline():
    def keep_open(asked):
        asked.close_connection = False
        asked.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    def drip(asked):
        asked.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
        while asked.wfile.write(b"x"):
            time.sleep(0.02)

    with scripted_server(in_turn(keep_open, drip)) as server:
        request("GET", server.url)
        with pytest.raises(InputError, match="in time"):
            request("GET", server.url, limits=Limits(timeout_s=1.5))
        until(lambda: len(server.seen) == 2)
    assert server.seen[0].client_address == server.seen[1].client_address
