"""The JSON API, /health and /metrics, and the rules that hold for every route."""

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families
from server.serving import hashed, http_server, owner_token, web_server
from support import Kb, delete_index_folder

POLICY = f"""
[caller.ana]
token_sha256 = ["{hashed("ana-token")}"]
[caller.bo]
token_sha256 = ["{hashed("bo-token")}"]
[[rule]]
effect = "allow"
paths = ["open/**"]
[[rule]]
effect = "allow"
callers = ["bo"]
"""
BAD_FRONT_MATTER = "---\ntitle: x\n\nbackup"
PAGES = {
    "open/backup.md": "---\ntags: [ops]\nowner: li\n---\n# Backup\n\n"
    "[[restore]] [[gone]] [[payroll]]\n\n"
    "![](a.svg) ![](notes.csv) ![](../secret/b.svg) ![](../../outside.svg)",
    "open/restore.md": "# Restore\n\nFrom the backup.",
    "open/bad.md": BAD_FRONT_MATTER,
    "secret/payroll.md": "---\ntags: [secret]\n---\nbackup [[restore]] [[secret-gone]] ![](b.svg)",
    "secret/bad.md": BAD_FRONT_MATTER,
    **dict.fromkeys(
        ["open/a.svg", "open/unlinked.svg", "secret/b.svg", "../outside.svg"], "<svg/>"
    ),
    "open/notes.csv": "text",
}
BACKUP = "wiki:open/backup.md"
ROUTES = [
    *("/", "/results?q=backup", "/run?number=1", "/revision", "/status", f"/page?id={BACKUP}"),
    *(f"/image?id={BACKUP}&target=a.svg", "/static/base.css", "/openapi.json"),
    *("/metrics", "/api/search?q=backup", "/api/list", f"/api/show?id={BACKUP}", "/api/links"),
    *("/api/links?id=restore", "/api/status", "/api/runs", "/api/lint", "/lint"),
    "/api/context?q=backup",
]
HTML = {"Accept": "text/html"}


def client_of(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("api"))
    kb.set_policy(POLICY)
    kb.index(PAGES | {"secret/old.md": "old"})
    (kb.folder / "wiki/secret/old.md").unlink()
    kb.catalog.sync(kb.folder / "wiki/secret/old.md")
    kb.write("wiki/secret/pending.md", "new")
    budgets = ("--budget", "70", "--max-budget", "120")
    with http_server(kb.folder, "--no-watch", "--workers", "2", *budgets) as url:
        yield kb, url.removesuffix("/mcp")


@pytest.fixture
def ana(served):
    with client_of(served[1], "ana-token") as client:
        yield client


@pytest.fixture
def bo(served):
    with client_of(served[1], "bo-token") as client:
        yield client


@pytest.fixture
def stranger(served):
    with client_of(served[1]) as client:
        yield client


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("search?q=backup&k=2&no-translate=true", "search backup -k 2 --no-translate"),
        ("list?tag=ops&where=owner=li&sort=title", "list --tag ops --where owner=li --sort title"),
        ("context?q=backup&budget=90&tag=ops", "context backup --budget 90 --tag ops"),
        ("show?id=Restore&lines=1:2", "show Restore --lines 1:2"),
        (f"links?id={BACKUP}", f"links {BACKUP}"),
        ("links", "links"),
    ],
)
def test_a_route_gives_its_commands_json(served, ana, route, command):
    printed = served[0].json(*command.split(), "--caller", "ana")
    for hit in printed.get("hits", ()):
        assert hit["file"] == str(served[0].folder / "wiki" / hit["path"])
        hit["file"] = None  # where it is on the server is not a client's business
    assert ana.get(f"/api/{route}").json() == printed


def test_context_keeps_to_the_servers_budgets(served, bo):
    def context(**given):
        return bo.get("/api/context", params={"q": "backup", **given})

    assert context().json()["included"]
    assert context().json() == context(budget=70).json() != context(budget=120).json()
    assert context(budget=9000).json() == context(budget=120).json()
    assert served[0].catalog.context("backup", 9000, caller="bo").tokens > 120
    assert context(budget=0).status_code == 400
    assert context(tokenizer="hf:x").status_code == 422


def test_a_caller_who_sees_everything_gets_the_whole_status_and_runs(served, bo):
    ageless = {"last_good_age_s": 0}
    assert bo.get("/api/status").json() | ageless == served[0].json("status") | ageless
    assert bo.get("/api/runs").json() == served[0].json("runs")


@pytest.mark.parametrize(
    ("route", "status", "code"),
    [
        ("/api/search", 422, "usage"),
        ("/api/search?q=a&k=many", 422, "usage"),
        ("/api/search?q=a&caller=bo", 422, "usage"),
        ("/api/search?q=a&k=0", 400, "usage"),
        ("/api/search?q=a&min_coverage=nan", 400, "usage"),
        ("/api/list?since=someday", 400, "usage"),
        ("/api/runs?since=someday", 400, "usage"),
        (f"/api/show?id={BACKUP}&budget=9&tokenizer=hf:x", 422, "usage"),
        ("/api/show?id=wiki:none.md", 404, "not_found"),
        ("/api/links?id=wiki:secret/payroll.md", 404, "not_found"),
        ("/api/nothing", 404, "not_found"),
    ],
)
def test_bad_input_gets_the_usual_error(ana, route, status, code):
    reply = ana.get(route)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_openapi_describes_each_route(ana):
    paths = ana.get("/openapi.json").json()["paths"]
    assert {*paths} >= {route.partition("?")[0] for route in ROUTES if "/api/" in route}
    names = {parameter["name"] for parameter in paths["/api/search"]["get"]["parameters"]}
    assert names >= {"q", "k", "tag", "since", "where", "sort", "offset"}


def test_every_route_checks_token_host_and_origin(ana, stranger):
    for route in ROUTES:
        reply = ana.get(route)
        assert reply.status_code == 200, route
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store" or route.startswith("/static/")
        assert stranger.get(route).status_code == 401
        assert stranger.get(route, headers=HTML).status_code == 401
    for route in [*ROUTES, "/health", "/sign-in", "/sign-in.css"]:
        assert ana.get(route, headers={"Host": "other.invalid"}).status_code == 421
        assert ana.get(route, headers={"Origin": "http://other.invalid"}).status_code == 403


def test_the_liveness_probe_needs_no_token_under_a_policy(stranger):
    assert stranger.get("/health").json() == {"status": "ok"}


def test_no_route_names_a_hidden_record(ana, bo):
    for route in [*ROUTES, "/page?id=restore"]:
        # The visible page's own text names the hidden image.
        assert "secret" not in ana.get(route).text.replace("../secret/b.svg", ""), route
    for route in ("/", "/status", "/api/status", "/api/runs", "/api/links"):
        assert "secret" in bo.get(route).text
    for route in ("/api/show", "/page"):
        hidden, missing = (ana.get(f"{route}?id=wiki:secret/{n}.md") for n in ("payroll", "none"))
        assert (hidden.status_code, hidden.text) == (404, missing.text)


def test_health_does_not_gather_the_names_of_hidden_pages(ana, bo):
    assert "payroll" not in ana.get("/status").text
    assert "secret-gone" in bo.get("/status").text


def test_status_runs_and_metrics_count_only_visible_records(ana, bo):
    status = ana.get("/api/status").json()
    assert (status["records"], status["by_source"], status["index_bytes"]) == (3, {"wiki": 3}, 0)
    assert [problem["path"] for problem in status["problems"]] == ["open/bad.md"]
    assert status["pending"]["added"] == 0
    history = ana.get("/api/runs").json()
    (build,) = history["runs"]
    assert (build["added"], build["cost"]["files_analyzed"]) == (3, 0)
    assert history["totals"]["build"]["bytes_read"] == 0
    names = [("mulu_records",), ("mulu_problems",), ("mulu_run_analyzed_files_total", "build")]
    assert [[samples(client)[name] for name in names] for client in (ana, bo)] == [
        [3, 1, 0],
        [5, 2, 6],
    ]


def test_request_times_cover_the_calls_of_every_worker(ana):
    count = ("mulu_request_seconds_count", "/mcp", "200")
    before = samples(ana)
    call = {"name": "search", "arguments": {"query": "backup"}}
    for _ in range(4):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        ana.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
    ana.get("/api/list")
    after = samples(ana)
    assert after[count] - before.get(count, 0) == 4
    assert after["mulu_request_seconds_count", "/api/list", "200"] >= 1
    assert after[("mulu_last_good_run_age_seconds",)] > 0


def test_only_an_image_that_a_visible_page_links_to_is_served(ana):
    def image(id, target):
        return ana.get("/image", params={"id": id, "target": target})

    assert "sandbox" in image(BACKUP, "a.svg").headers["content-security-policy"]
    for target in ("unlinked.svg", "notes.csv", "../secret/b.svg", "../../outside.svg"):
        assert image(BACKUP, target).status_code == 404
    assert image("wiki:secret/payroll.md", "b.svg").status_code == 404
    assert ana.get("/static/%2e%2e/messages.toml").status_code == 404


def test_the_cookie_comes_only_from_the_own_form_and_only_reads(served, stranger):
    def sign_in(token="ana-token", origin=served[1], then="/?q=a"):
        headers = {"Origin": origin} if origin else {}
        return stranger.post("/sign-in", data={"token": token, "then": then}, headers=headers)

    assert [sign_in(origin=other).status_code for other in ("http://127.0.0.1", None)] == [403] * 2
    assert sign_in("wrong-token").status_code == 401
    assert "wrong-token" not in sign_in("wrong-token").text
    assert not stranger.cookies
    for elsewhere in ("//other.invalid", "/\\other.invalid", "http://other.invalid"):
        assert sign_in(then=elsewhere).headers["location"] == "/"
    reply = sign_in()
    assert reply.headers["location"] == "/?q=a"
    assert {"HttpOnly", "SameSite=lax"} <= {*reply.headers["set-cookie"].split("; ")}
    assert stranger.get("/api/list").json()["total"] == 3
    assert stranger.post("/mcp", json={}).status_code == stranger.get("/mcp").status_code == 401
    stranger.post("/sign-out", headers={"Origin": served[1]})
    assert stranger.get("/api/list").status_code == 401


def test_one_command_serves_a_folder_of_notes_and_health_tells_of_a_lost_index(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.md").write_text("backup")
    with web_server(tmp_path, "--wiki", "notes", "--no-watch") as url, client_of(url) as client:
        assert client.get("/api/search?q=backup").status_code == 401
        assert client.get("/health").json() == {"status": "ok"}
        client.headers["Authorization"] = f"Bearer {owner_token(tmp_path)}"
        assert client.get("/api/search?q=backup").json()["hits"][0]["path"] == "a.md"
        delete_index_folder(tmp_path / ".mulu")
        probe = client.get("/health")
        assert (probe.status_code, probe.json()) == (503, {"status": "unavailable"})
        assert "mulu sync" in client.get("/", headers=HTML).text
        assert samples(client)[("mulu_index_up",)] == 0


def test_a_wiki_that_the_configuration_lacks_is_refused_with_the_way_out(kb):
    (kb.folder / "other").mkdir()
    refused = kb.cli("web", "--wiki", "other", "--no-open", "--port", 0)
    assert refused.returncode == 2 and "mulu add --wiki other" in refused.stderr
