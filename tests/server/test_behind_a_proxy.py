"""The systemd unit and the nginx block of docs/server.md, with only their places changed."""

import re
import shlex
import shutil
import ssl
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from server.serving import found, hashed, http_server
from support import ROOT, until

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
SITE = "https://wiki.example.com"
POLICY = f"""
[caller.ana]
token_sha256 = ["{hashed("ana-token")}"]
[[rule]]
effect = "allow"
paths = ["open/**"]
"""


def block(language, replacements):
    text = (ROOT / "docs" / "server.md").read_text(encoding="utf-8")
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    for old, new in replacements.items():
        assert old in block
        block = block.replace(old, str(new))
    return block


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="it checks the unit")
def test_systemd_has_nothing_to_say_of_the_unit(tmp_path):
    unit = tmp_path / "mulu.service"
    unit.write_text(block("ini", {"/opt/mulu/bin/mulu": sys.executable}))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "mulu.service" not in done.stderr, done.stderr


@contextmanager
def nginx(port):
    """Gives the settings of a transport that reaches it. A Unix socket stands in for port 443."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # a socket's path must be short
        folder, host = Path(name), SITE.removeprefix("https://")
        new_certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={host} -addext subjectAltName=DNS:{host} "
            "-keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(new_certificate.split(), cwd=folder, check=True, capture_output=True)
        places = {"listen 443": f"listen unix:{folder}/tls", "/etc/ssl/mulu": folder, "8765": port}
        modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;"
            + "".join(f"{module}_temp_path {module};" for module in modules)
            + f"{block('nginx', places)} }}"
        )
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                until(lambda: (folder / "nginx.pid").exists() or proxy.poll() is not None)
                tls = ssl.create_default_context(cafile=folder / "fullchain.pem")
                yield {"uds": f"{folder}/tls", "verify": tls}
            finally:
                proxy.terminate()


@pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="nginx is the proxy")
@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_person_a_script_and_an_agent_get_in_over_tls(kb):
    kb.set_policy(POLICY)
    kb.index({"open/a.md": "# Backups\n\nThey are kept for 90 days.", "pay.md": "Backups of pay"})
    options = shlex.split(re.search("ExecStart=.* serve --http (.*)", block("ini", {}))[1])
    with (
        http_server(kb.folder, *options, "--workers", "1") as url,
        nginx(httpx2.URL(url).port) as way_in,
    ):
        transport = httpx2.AsyncHTTPTransport(**way_in)
        async with httpx2.AsyncClient(
            transport=transport, base_url=SITE, trust_env=False, timeout=60, follow_redirects=True
        ) as http:
            assert (await http.get("/health")).json() == {"status": "ok"}
            form = await http.get("/?q=backups", headers={"Accept": "text/html"})
            assert form.status_code == 401 and 'name="token"' in form.text

            async def sign_in(token, origin=SITE):
                fields = {"token": token, "then": "/?q=backups"}
                return await http.post("/sign-in", data=fields, headers={"Origin": origin})

            assert (await sign_in("wrong")).status_code == 401
            assert (await sign_in("ana-token", "https://other.invalid")).status_code == 403
            page = await sign_in("ana-token")
            assert str(page.url) == f"{SITE}/?q=backups"
            assert "90 days" in page.text and "pay.md" not in page.text
            assert [cookie.secure for cookie in http.cookies.jar] == [True]
            await http.post("/sign-out", headers={"Origin": SITE})
            assert (await http.get("/api/context?q=backups")).status_code == 401

            http.headers["Authorization"] = "Bearer ana-token"
            assert "90 days" in (await http.get("/api/context?q=backups")).json()["text"]
            async with Client(streamable_http_client(f"{SITE}/mcp", http_client=http)) as agent:
                assert await found(agent, "backups") == ["wiki:open/a.md"]
