"""The `[engine]` table, credentials and TLS. These need no node."""

import shutil
import ssl
import subprocess
from base64 import b64encode

import pytest
from cluster_support import closed_port, engine_table, serving
from mulu.schemas.errors import ConfigError, IndexMissingError, IndexUnavailableError

SECRET = "s3cret-pw"
NO_POINTER = 404, {"found": False}
URLS = ["http://127.0.0.1:1"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"urls": []}, "engine.urls"),
        ({"urls": ["127.0.0.1:9200"]}, "engine.urls"),
        ({"urls": ["http://127.0.0.1:port"]}, "engine.urls"),
        ({"urls": [f"https://me:{SECRET}@127.0.0.1"]}, "no password"),
        ({"name": "a*"}, "engine.name"),
        ({"name": "a.b"}, "engine.name"),
        ({"shards": 0}, "engine.shards"),
        ({"kind": "solr"}, "engine.kind"),
        ({"kind": "tantivy"}, "no other key"),
        ({"username_env": "U"}, "both"),
        ({"token_env": SECRET}, "name of a variable"),
        ({"password": SECRET}, "password"),
        ({"client_key": "k.pem"}, "client_cert"),
    ],
)
def test_a_faulty_table_is_refused_by_its_key(kb, keys, message):
    kb.configure(after=engine_table(**{"urls": URLS, "name": "mulu"} | keys))
    with pytest.raises(ConfigError, match=message) as caught:
        kb.catalog.ignored()
    assert SECRET not in str(caught.value)


def test_the_kind_tantivy_is_the_default(kb):
    kb.index({"a.md": "apple"})
    kb.configure(after='[engine]\nkind = "tantivy"')
    assert kb.paths("apple") == ["a.md"] and kb.catalog.sync().kind == "sync"


@pytest.mark.parametrize(
    ("keys", "header"),
    [
        ({"token_env": "OS_SECRET"}, f"Bearer {SECRET}"),
        (
            {"username_env": "OS_USER", "password_env": "OS_SECRET"},
            f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}",
        ),
    ],
)
def test_refused_credentials_give_an_error_without_them(kb, monkeypatch, keys, header):
    sent = []

    def refuse(request):
        sent.append(request.headers["Authorization"])
        return 401, {"error": f"{sent[-1]} is wrong"}

    with serving(refuse) as url:
        kb.configure(after=engine_table([url], "mulu", **keys))
        with pytest.raises(ConfigError, match="is not set"):
            kb.paths("x")
        monkeypatch.setenv("OS_USER", "me")
        monkeypatch.setenv("OS_SECRET", f"{SECRET}\n")
        done = kb.cli("sync")
    assert set(sent) == {header}
    assert done.returncode == 5 and "refuses the credentials" in done.stderr
    assert header.split()[1] not in done.stderr + done.stdout


def test_a_missing_permission_is_named_with_the_rights_that_are_needed(kb):
    reason = f"no permissions for [indices:data/read/msearch] and User [name={SECRET}]"
    with serving(
        lambda _: (403, {"error": {"type": "security_exception", "reason": reason}})
    ) as url:
        kb.configure(after=engine_table([url], "mulu"))
        with pytest.raises(IndexUnavailableError, match="`indices:data/read/msearch`") as caught:
            kb.paths("x")
    assert "`cluster_composite_ops_ro`" in str(caught.value) and SECRET not in str(caught.value)


def test_a_cluster_that_is_down_is_named(kb):
    with closed_port() as url:
        kb.configure(after=engine_table([url], "mulu"))
        with pytest.raises(IndexUnavailableError, match=f"{url} cannot be reached"):
            kb.paths("x")


def test_the_next_node_is_asked_when_one_is_down_or_busy(kb):
    busy = 429, {"error": {"type": "rejected_execution_exception"}}
    with closed_port() as down, serving(lambda _: busy) as a, serving(lambda _: NO_POINTER) as b:
        kb.configure(after=engine_table([down, a, b], "mulu"))
        with pytest.raises(IndexMissingError):
            kb.paths("x")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")
@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        (["ca_file", "client_cert", "client_key"], IndexMissingError, "There is no index"),
        (["client_cert", "client_key"], IndexUnavailableError, "CERTIFICATE_VERIFY_FAILED"),
        (["ca_file"], IndexUnavailableError, "cannot be reached"),
        (["ca_file", "client_cert"], ConfigError, "engine.client_cert"),
    ],
)
def test_both_ends_of_tls_are_verified(kb, keys, error, message):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=kb.folder, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=kb.folder / "cert.pem")
    tls.load_cert_chain(kb.folder / "cert.pem", kb.folder / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {key: "key.pem" if key == "client_key" else "cert.pem" for key in keys}
    with serving(lambda _: NO_POINTER, tls) as url:
        kb.configure(after=engine_table([url], "mulu", **files))
        with pytest.raises(error, match=message):
            kb.paths("x")
