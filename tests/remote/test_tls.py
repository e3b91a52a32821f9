import shutil
import ssl
import subprocess

import httpx2
import pytest
from cluster_support import serving
from mulu.pipeline.remote.credentials import tls_context
from mulu.pipeline.remote.http import Limits, request
from mulu.schemas.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificates")
NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"


@pytest.fixture
def url(tmp_path):
    """A server whose authority, root.pem, has no key usage, as with OpenSearch's recipe."""
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -x509 {NEW_KEY} -days 2 -subj /CN=root -keyout root.key -out root.pem",
        f"req {NEW_KEY} -subj /CN=node -keyout node.key -out node.csr",
        "x509 -req -in node.csr -CA root.pem -CAkey root.key -set_serial 2 -days 2 "
        "-extfile names -out node.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "node.pem", tmp_path / "node.key")
    with serving(lambda _: (200, {}), tls) as address:
        yield address


def shake_hands(url, context):
    return httpx2.get(url, verify=context, trust_env=False).status_code


def test_the_systems_authorities_are_trusted_and_no_others(url, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        request("GET", url, limits=Limits(attempts=1))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    assert request("GET", url).status == 200
    own = [str(tmp_path / "node.pem"), str(tmp_path / "node.key")]
    assert shake_hands(url, tls_context(client_cert=own)) == 200


def test_a_root_with_no_key_usage_is_taken_where_python_is_strict(url, tmp_path, monkeypatch):
    usual = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    root = str(tmp_path / "root.pem")
    with pytest.raises(httpx2.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        shake_hands(url, as_from_python_3_13(cafile=root))
    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    assert shake_hands(url, tls_context(root)) == 200
