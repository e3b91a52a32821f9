"""The owner's token, the one-time code and the cookie."""

import json
import os
import re
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from click.testing import CliRunner
from mulu.pipeline.cli.app import cli
from mulu.pipeline.server import auth
from mulu.pipeline.server.auth import Authenticator
from mulu.pipeline.server.identity import BoundCatalog, Identity
from mulu.pipeline.server.peers import peer_user
from mulu.schemas.errors import DeniedError, UsageError, WriteError
from server.serving import hashed, owner_token
from support import MULU, Kb

POLICY = f'[caller.ana]\n[caller.bo]\ntoken_sha256 = ["{hashed("bo-token")}"]\n'
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a socket's user")
as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")


def with_policy(kb):
    kb.set_policy(POLICY)


def refuses(authenticator, *credentials):
    try:
        authenticator.identify(*credentials)
    except DeniedError:
        return True
    return False


def test_the_token_is_private_and_kept_across_restarts(kb):
    file = Authenticator(kb.folder, None, exposed=False).token_file
    token = owner_token(kb.folder)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and len(token) > 40
    assert (kb.state / ".gitignore").exists()
    file.write_bytes(f"\ufeff{token}\r\n".encode())
    file.chmod(0o644)
    again = Authenticator(kb.folder, None, exposed=False)
    assert again.identify(f"Bearer {token}") is None
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert all(refuses(again, header) for header in (None, "", "Bearer ", f"Basic {token}"))
    file.write_text("\n")
    renewed = Authenticator(kb.folder, None, exposed=False)
    assert refuses(renewed, "Bearer ") and refuses(renewed, f"Bearer {token}")
    assert renewed.identify(f"Bearer {owner_token(kb.folder)}") is None


def test_a_token_file_that_cannot_be_read_stops_the_server(kb):
    (kb.state / "token").mkdir(parents=True)
    with pytest.raises(WriteError, match="token cannot be read or written"):
        Authenticator(kb.folder, None, exposed=False)


def test_under_a_policy_the_owners_token_stands_only_for_a_fixed_caller(kb):
    with_policy(kb)
    fixed = Authenticator(kb.folder, "ana", exposed=False)
    owner = f"Bearer {owner_token(kb.folder)}"
    assert (fixed.identify(owner), fixed.identify("Bearer bo-token")) == ("ana", "bo")
    assert refuses(fixed, None)
    assert refuses(Authenticator(kb.folder, None, exposed=False), owner)
    config = (kb.folder / "mulu.toml").read_text()
    kb.write("mulu.toml", config.replace('policy = "policy.toml"', ""))
    assert refuses(fixed, owner)


def test_no_token_stands_in_only_for_an_absent_token_and_only_on_loopback(kb):
    assert Authenticator(kb.folder, None, exposed=False, no_token=True).identify(None) is None
    assert not (kb.state / "token").exists()
    with_policy(kb)
    fixed = Authenticator(kb.folder, "ana", exposed=False, no_token=True)
    assert fixed.identify(None) == fixed.identify(None, "a revoked cookie") == "ana"
    assert fixed.identify("Bearer bo-token") == "bo"
    assert all(refuses(fixed, header) for header in ("Bearer revoked", "Basic bo-token", ""))
    with pytest.raises(UsageError, match="needs --caller"):
        Authenticator(kb.folder, None, exposed=False, no_token=True)
    with pytest.raises(UsageError, match="--no-token is for loopback alone"):
        Authenticator(kb.folder, None, exposed=True, no_token=True)


def test_a_cookie_outlives_a_restart_but_not_its_scope_or_its_token(kb):
    with_policy(kb)
    cookie = Authenticator(kb.folder, None, exposed=False).cookie(hashed("bo-token"), "8765 1000")
    restarted = Authenticator(kb.folder, None, exposed=False)
    assert restarted.identify(None, cookie, "8765 1000") == "bo"
    assert refuses(restarted, None, cookie, "8766 1000") and refuses(restarted, f"Bearer {cookie}")
    assert refuses(restarted, None, "饼干", "8765 1000")
    kb.write("policy.toml", "[caller.bo]")
    assert refuses(restarted, None, cookie, "8765 1000")


def test_a_code_expires(kb, monkeypatch):
    authenticator = Authenticator(kb.folder, None, exposed=False)
    assert authenticator.redeem(authenticator.new_code())
    monkeypatch.setattr(auth, "_CODE_LIFE_S", -1)
    assert authenticator.redeem(authenticator.new_code()) is None


def test_a_bound_catalog_cannot_be_given_another_caller(kb):
    with_policy(kb)
    with pytest.raises(TypeError, match="caller"):
        BoundCatalog(kb.catalog, Identity("ana", None)).status(caller="bo")


@pytest.mark.parametrize("arguments", ["--new-token --caller ana", "--http --purpose audit"])
def test_a_caller_or_a_purpose_with_no_policy_is_refused(kb, arguments):
    assert kb.cli("serve", "--port", 0, *arguments.split()).returncode == 2


def test_a_new_token_is_for_a_caller_of_the_policy_and_joins_their_others(kb, monkeypatch):
    def new_token(caller):
        arguments = ["serve", "--new-token", "--caller", caller]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout

    kb.set_policy(f'[caller."张三"]\ntoken_sha256 = ["{hashed("old")}"]')
    monkeypatch.chdir(kb.folder)
    with pytest.raises(DeniedError, match=r"policy.toml has no caller `nobody`.*张三"):
        new_token("nobody")
    token, table, line = re.search(
        r"(?s)(mulu_\S+).*?(\[.*?\]).*?(token_.*)", new_token("张三")
    ).groups()
    kb.write("policy.toml", f"{table}\n{line}")
    authenticator = Authenticator(kb.folder, None, exposed=True)
    assert [authenticator.identify(f"Bearer {each}") for each in ("old", token)] == ["张三"] * 2


@on_linux
def test_the_user_of_a_connection_is_known():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        assert peer_user(client.getsockname(), client.getpeername()) == os.getuid()


@contextmanager
def opened(kb):
    """Runs `mulu web`, and gives the address that it passes to the browser."""
    browser = kb.write("browser", '#!/bin/sh\necho "$1"\n')
    browser.chmod(0o700)
    with subprocess.Popen(
        [*MULU, "-C", kb.folder, "web", "--no-watch", "--port", "0", "--json"],
        env=os.environ | {"BROWSER": str(browser)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            announced, link = server.stdout.readline(), server.stdout.readline().strip()
            yield httpx2.URL(link)
        finally:
            server.terminate()
        logged = announced + server.stderr.read()
    assert json.loads(announced)["token_file"] == str(kb.state / "token")
    assert owner_token(kb.folder) not in logged + link and "code=" not in logged


def client():
    return httpx2.Client(trust_env=False, timeout=60, follow_redirects=True)


def test_web_signs_one_browser_in_and_two_servers_keep_apart(kb, tmp_path_factory):
    other = Kb(tmp_path_factory.mktemp("other"))
    kb.write("wiki/a.md", "apple")
    other.write("wiki/a.md", "pear")
    with opened(kb) as link, opened(other) as other_link, client() as browser, client() as late:
        assert "apple" in browser.get(link).text and "pear" in browser.get(other_link).text
        assert late.get(link).status_code == 401
        assert "apple" in browser.get(link).text
        assert owner_token(kb.folder) not in str(browser.cookies)
        assert browser.post(link.join("/mcp"), json={}).status_code == 401
        browser.post(link.join("/sign-out"), headers={"Origin": f"http://127.0.0.1:{link.port}"})
        assert [browser.get(at.join("/")).status_code for at in (link, other_link)] == [401, 200]


def reply_to_another_user(url, cookie=""):
    os.seteuid(65534)
    try:
        connection = socket.socket()
    finally:
        os.seteuid(0)
    with connection:
        connection.connect((url.host, url.port))
        head = f"GET {url.raw_path.decode()} HTTP/1.0\r\nHost: {url.host}\r\nCookie: {cookie}"
        connection.sendall(f"{head}\r\n\r\n".encode())
        return connection.makefile().read()


@on_linux
@as_root
def test_the_code_and_the_cookie_are_of_no_use_to_another_user(kb):
    kb.write("wiki/a.md", "apple")
    with opened(kb) as link, client() as browser:
        assert "set-cookie" not in reply_to_another_user(link)
        assert "apple" in browser.get(link).text
        ((name, value),) = browser.cookies.items()
        assert " 401 " in reply_to_another_user(link.join("/api/list"), f"{name}={value}")
