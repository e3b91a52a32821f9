"""Logging in to an MCP server behind a real OAuth flow, and syncs and calls with that login."""

import json
import logging
import os
import re
import shutil
import stat
import subprocess
import sys
import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import anyio
import pytest
from mcp.shared.auth import OAuthClientInformationFull
from mulu import CallError, CallTimeoutError, LoginError, UsageError
from mulu.pipeline.remote import oauth_login
from remote.oauth_server import SCOPES, browser, distant_browser, oauth_service
from server.serving import call, over_stdio
from sources.live_servers import add_source
from support import MULU, delete_index_folder, until
from tool_servers import add_servers

LOGIN = "`mulu login mcp crm`"
TOOLS = [("mcp:crm#refuse", False), ("mcp:crm#whoami", False)]


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    yield
    assert opened == []


@pytest.fixture
def service(kb):
    """The server `crm` of a client's list, with no login yet."""
    with oauth_service() as service, kb.catalog:
        add_servers(kb, {"crm": {"url": service.url}})
        yield service


def log_in(kb, visit=browser, **options):
    return kb.catalog.login("mcp", "crm", visit=visit, **options)


def log_in_and_sync(kb):
    log_in(kb)
    assert problems(kb) == []


def problems(kb):
    return [problem.message for problem in kb.catalog.sync().problems]


def tools(kb):
    return sorted((hit.id, hit.stale) for hit in kb.catalog.list(caller="ana").hits)


def whoami(kb, **options):
    return kb.catalog.call("mcp:crm#whoami", caller="ana", **options).content[0]["text"]


def move(kb, url, **keys):
    kb.write("servers.json", {"mcpServers": {"crm": {"url": url, **keys}}})


def files_with(kb, secrets):
    files = (file for file in kb.folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(s.encode() in file.read_bytes() for s in secrets)]


def test_the_command_opens_a_browser_and_its_files_are_private(kb, service, tmp_path):
    script = "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
    (tmp_path / "browser.py").write_text(script)
    env = os.environ | {"BROWSER": f"{sys.executable} {tmp_path / 'browser.py'} %s"}
    assert LOGIN in problems(kb)[0]
    reading, writing = os.pipe()  # stays open, as a terminal would
    with open(reading) as stdin, open(writing, "w"):
        done = kb.cli("login", "mcp", "--json", env=env, stdin=stdin, umask=0)
    assert done.returncode == 0, done.stderr
    reply = {"source": "mcp", "server": "crm", "issuer": service.origin, "scopes": SCOPES}
    assert json.loads(done.stdout) == reply | {"renewable": True}
    assert not any(token in done.stderr for token in service.issued)
    assert (problems(kb), tools(kb)) == ([], TOOLS)
    (folder,) = kb.state.glob("login-*")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}
    assert modes == {folder.name: 0o700, "oauth.sqlite3": 0o600, "server.json": 0o600}


def test_the_command_takes_a_pasted_address_and_asks_again_after_a_wrong_one(kb, service):
    add_source(kb, "tools", url=service.url)
    command = [*MULU, "-C", kb.folder, "login", "live", "--no-open"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as login:
        address = next(line.strip() for line in login.stderr if "://" in line)
        pasted = distant_browser(address).removeprefix("http://")
        printed, errors = login.communicate(f"\n{address}\n '{pasted}'\r\n", timeout=120)
    assert (login.returncode, errors.count("Paste again")) == (0, 1)
    assert printed.startswith("Logged in to live.")
    # A login is for one source, though another has the same address.
    assert [problem.source for problem in kb.catalog.sync().problems] == ["mcp"]
    assert "live:#whoami" in dict(tools(kb))
    kb.catalog.logout("live")
    assert [problem for problem in problems(kb) if "Run `mulu login live`" in problem]


def test_a_failed_login_says_why_and_keeps_the_earlier_one(kb, service, monkeypatch):
    log_in_and_sync(kb)
    for spoil in (lambda a: a[:-5], lambda a: a.replace("/callback", "/other")):
        with pytest.raises(LoginError, match="cut short, or is from another login"):
            log_in(kb, lambda address, spoil=spoil: spoil(distant_browser(address)))
    service.consents = False
    with pytest.raises(LoginError, match="access was denied"):
        log_in(kb)
    monkeypatch.setattr(oauth_login, "WAIT_S", 0.01)
    with pytest.raises(LoginError, match="timed out"):
        log_in(kb, lambda address: None)
    assert problems(kb) == []


def test_what_takes_no_login_is_refused_before_anything_is_sent(kb, service):
    remote, with_token = {"url": service.url}, {"headers": {"authorization": "Bearer key"}}
    servers = {"a": remote, "b": remote | with_token, "off": remote | {"disabled": True}}
    kb.write("servers.json", {"mcpServers": servers | {"local": {"command": "true"}}})
    for names, said in [
        (["wiki"], "Name one of: mcp."),
        (["mcp"], "switched on: a, b."),
        (["mcp", "off"], "switched on: a, b."),
        (["mcp", "local"], "switched on: a, b."),
        (["mcp", "b"], "Remove that first"),
    ]:
        with pytest.raises(UsageError, match=said):
            kb.catalog.login(*names, visit=browser)
    with pytest.raises(UsageError, match="Name one of: mcp"):
        kb.catalog.logout("mpc")
    assert service.seen == []


def test_syncs_and_calls_refresh_and_no_token_is_shown_or_stored(kb, service, caplog):
    caplog.set_level(logging.INFO)
    log_in_and_sync(kb)
    service.access.clear()
    assert (problems(kb), service.refreshes) == ([], 1)
    for count in (2, 3):  # each refresh token works once, so the new one must have been stored
        service.access.clear()
        assert (whoami(kb), service.refreshes) == ("Sent Bearer ***", count)
    assert service.called == ["whoami", "whoami"]
    catalog = kb.catalog
    replies = [catalog.call(id, caller="ana") for id, _ in TOOLS]
    replies += [catalog.show("mcp:crm#whoami", caller="ana"), catalog.runs(), catalog.calls()]
    said = json.dumps(list(map(asdict, replies))) + caplog.text
    assert said.count("Sent Bearer ***") >= 5
    assert not any(token in said for token in service.issued)
    assert files_with(kb, service.issued) == ["oauth.sqlite3"]


def test_an_expired_token_is_refreshed_and_never_sent(kb, service):
    service.lifetime_s = 1
    log_in(kb)
    service.lifetime_s, service.seen = 3600, []
    expiry = time.time() + 1
    until(lambda: time.time() > expiry)
    assert (problems(kb), service.refreshes) == ([], 1)
    assert {header for _, header in service.seen} == {None, f"Bearer {service.issued[2]}"}


def test_a_sync_and_a_server_in_two_processes_refresh_once(kb, service):
    log_in_and_sync(kb)
    # The refresh is held until both have been refused with the old token.
    service.may_refresh = lambda: service.seen.count(("/mcp", f"Bearer {service.issued[0]}")) > 1

    async def serve():
        async with over_stdio(kb.folder, "--allow-calls", "--no-watch", "--caller", "ana") as mulu:
            await call(mulu, "call", id="mcp:crm#whoami")
            service.access.clear()
            service.seen.clear()
            with ThreadPoolExecutor() as threads:
                sync = threads.submit(kb.catalog.sync)
                called = await call(mulu, "call", id="mcp:crm#whoami")
            assert sync.result().problems == []
            assert (called["result"], service.refreshes) == (["Sent Bearer ***"], 1)
            service.revoke_all()
            assert LOGIN in (await call(mulu, "call", id="mcp:crm#whoami"))["message"]
            log_in(kb)
            assert (await call(mulu, "call", id="mcp:crm#whoami"))["result"] == called["result"]

    anyio.run(serve)


def test_a_refresh_that_outlasts_a_call_is_not_lost(kb, service):
    log_in_and_sync(kb)
    whoami(kb)
    config = kb.folder / "mulu.toml"
    usual = config.read_text()
    config.write_text(usual.replace("timeout_s = 120", "timeout_s = 0.5"))
    service.access.clear()
    service.may_refresh = lambda: False
    while not service.refreshes:  # a slow machine may time out before it asks for one
        with pytest.raises(CallTimeoutError):
            whoami(kb)
    service.may_refresh = lambda: True
    config.write_text(usual)
    assert (whoami(kb), service.refreshes) == ("Sent Bearer ***", 1)


@pytest.mark.parametrize("renews", [True, False])
def test_a_lapsed_login_keeps_the_records_and_names_the_command(kb, service, renews):
    service.renews = renews
    assert log_in(kb).renewable == renews
    kb.catalog.sync()
    service.revoke_all()
    service.seen.clear()
    for _ in range(2):
        run = kb.catalog.sync()
        said = f"it cannot be listed (its login has lapsed); its tools are kept. Run {LOGIN}"
        assert (run.outcome, [problem.message for problem in run.problems]) == ("partial", [said])
    assert tools(kb) == [(id, True) for id, _ in TOOLS]
    with pytest.raises(CallError, match=f"not called.*lapsed. Run {LOGIN}"):
        whoami(kb)
    assert not {"/authorize", "/register"} & {path for path, _ in service.seen}
    log_in_and_sync(kb)
    assert tools(kb) == TOOLS
    service.after_listing = service.revoke_all
    with pytest.raises(CallError, match=f"not authorized: its login has lapsed. Run {LOGIN}"):
        whoami(kb)
    assert service.called == []


def test_an_outage_of_the_token_endpoint_keeps_the_login(kb, service):
    log_in_and_sync(kb)
    service.access.clear()
    service.broken["/token"] = 503
    (said,) = problems(kb)
    assert said.endswith("HTTP 503); its tools are kept. Try again later")
    assert files_with(kb, service.refresh) == ["oauth.sqlite3"]


@pytest.mark.parametrize("revokes", [True, False])
def test_a_logout_forgets_the_tokens_even_for_an_open_connection(kb, service, revokes):
    log_in_and_sync(kb)
    whoami(kb)
    service.broken = {} if revokes else {"/revoke": 503}
    assert kb.catalog.logout("mcp", "other").forgotten == []
    (forgotten,) = kb.catalog.logout("mcp", "crm").forgotten
    assert (forgotten.server, forgotten.revoked, not service.access) == ("crm", revokes, revokes)
    with pytest.raises(CallError, match=LOGIN):
        whoami(kb)
    kb.catalog.close()
    assert list(kb.state.glob("login-*")) == files_with(kb, service.issued) == []


def test_a_token_never_follows_a_changed_address(kb, service):
    log_in_and_sync(kb)
    whoami(kb)
    with oauth_service() as other:
        for url in (other.url, f"{service.origin}/sse"):
            move(kb, url)
            assert LOGIN in problems(kb)[0]
            with pytest.raises(CallError, match=LOGIN):
                whoami(kb)
        assert {header for _, header in other.seen} == {None}
        assert {header for path, header in service.seen if path == "/sse"} == {None}
        move(kb, other.url)
        log_in_and_sync(kb)
        assert not service.access and files_with(kb, service.issued) == []
        assert {header for _, header in other.seen} == {None, f"Bearer {other.issued[0]}"}
        kb.write("servers.json", {"mcpServers": {}})
        assert [each.revoked for each in kb.catalog.logout("mcp").forgotten] == [True]
        assert not other.access


def test_a_server_that_speaks_only_sse(kb, service):
    move(kb, f"{service.origin}/sse")
    log_in_and_sync(kb)
    service.access.clear()
    assert (whoami(kb), service.refreshes) == ("Sent Bearer ***", 1)


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificate")
def test_https_with_a_private_authority_and_an_issuer_elsewhere(kb, tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=crm"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *options], check=True, capture_output=True)
    with oauth_service(ssl_keyfile=key, ssl_certfile=certificate) as service:
        add_servers(kb, {"crm": {"url": service.url}})
        with pytest.raises(LoginError, match="CERTIFICATE_VERIFY_FAILED"):
            log_in(kb)
        move(kb, service.url, ssl_verify=certificate)
        assert log_in(kb).issuer == service.issuer != service.origin
        service.access.clear()
        assert (problems(kb), service.refreshes) == ([], 1)
        assert [each.revoked for each in kb.catalog.logout("mcp").forgotten] == [True]


def test_the_scopes_of_a_clients_entry_hold_until_more_are_asked_for(kb, service):
    move(kb, service.url, oauth={"scopes": "read"})
    assert log_in(kb).scopes == ["read"]
    kb.catalog.sync()
    service.after_listing = lambda: setattr(service, "needs_scope", "write")
    needs = f"not authorized.*needs `--scope read --scope write`. Run {LOGIN}"
    with pytest.raises(CallError, match=needs) as error:
        whoami(kb)
    assert "write" not in error.value.summary  # which a model reads unquoted
    assert log_in(kb, scopes=["read", "write"]).scopes == SCOPES
    assert whoami(kb)


def test_an_application_that_the_owner_registers(kb, monkeypatch):
    with oauth_service(registers=False) as service:
        add_servers(kb, {"crm": {"url": service.url}})
        with pytest.raises(LoginError, match="does not let mulu register") as refusal:
            log_in(kb)
        back, port = re.search(r"address (\S+), .* --port (\d+)`", str(refusal.value)).groups()
        service.clients["mine"] = OAuthClientInformationFull(
            client_id="mine",
            client_secret="sesame",
            token_endpoint_auth_method="client_secret_post",
            redirect_uris=[back],
            scope=" ".join(SCOPES),
        )
        with monkeypatch.context() as patch:
            patch.setenv("CRM_SECRET", "sesame")
            log_in(kb, client_id="mine", client_secret_env="CRM_SECRET", port=int(port))
        service.access.clear()
        assert (problems(kb), service.refreshes) == ([], 1)


def test_a_damaged_or_deleted_login_is_named_and_can_be_made_again(kb, service):
    log_in_and_sync(kb)
    (file,) = kb.state.glob("login-*/oauth.sqlite3")
    file.write_bytes(b"damaged" * 100)
    assert "run `mulu logout mcp crm`" in problems(kb)[0]
    with pytest.raises(LoginError, match="run `mulu logout mcp crm`"):
        log_in(kb)
    assert [each.revoked for each in kb.catalog.logout("mcp").forgotten] == [False]
    log_in(kb)
    assert kb.catalog.rebuild().problems == []
    whoami(kb)
    delete_index_folder(kb.state)
    kb.catalog.close()
    assert not kb.state.exists()
