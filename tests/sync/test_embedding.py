import queue
import subprocess
import sys
import time

import pytest
from endpoints import STALL, Endpoint, embeddings, failure
from mulu.pipeline.models.vector_cache import CACHE_NAME
from support import MULU, delete_index_folder

PAGES = {"a.md": "A cat.", "b.md": "A red car.", "c.md": "Rain."}


@pytest.fixture
def endpoint(kb):
    with Endpoint() as running:
        kb.configure(after=running.table(batch_size=2, retries=1, price_per_million_tokens=2.0))
        yield running


def test_a_build_embeds_in_batches_and_enters_the_cost_in_the_ledger(kb, endpoint):
    endpoint.script = [failure(429)]
    assert kb.index(PAGES).outcome == "ok"
    assert [len(request.body["input"]) for request in endpoint.requests] == [2, 2, 1]
    cost = kb.catalog.runs().runs[-1].cost
    assert (cost.requests, cost.failed_requests) == (3, 1)
    assert (cost.embedding_tokens, cost.embedding_tokens_estimated, cost.price) == (6, 0, 12e-6)


def test_nothing_is_paid_for_twice(kb, endpoint):
    tool = {"name": "bake", "description": "Bread.", "inputSchema": {}}
    kb.write("tools/oven.json", {"tools": [tool]})
    kb.index(PAGES | {"cat.md": "An untitled page about a cat."})
    endpoint.requests.clear()
    kb.catalog.sync()
    kb.catalog.rebuild()
    (kb.folder / "wiki/cat.md").rename(kb.folder / "wiki/pets.md")
    (kb.folder / "tools/oven.json").rename(kb.folder / "tools/kitchen.json")
    kb.index({"copy.md": PAGES["b.md"]})
    for generation in kb.state.glob("gen-*"):
        delete_index_folder(generation)
    run = kb.catalog.sync()
    assert (run.kind, run.outcome, endpoint.requests) == ("recovery", "ok", [])
    assert sorted(kb.paths("kitten", ranker="vector")) == ["a.md", "pets.md"]
    assert kb.paths("loaf", ranker="vector") == ["kitchen.json"]


def test_an_edit_pays_for_its_section_and_undoing_it_for_nothing(kb, endpoint):
    page = f"# Notes\n\n## One\n\n{'cat ' * 200}\n\n## Two\n\n{'car ' * 200}\n\n## Three\n\nrain\n"
    kb.index({"a.md": page})
    endpoint.requests.clear()
    kb.index({"a.md": page.replace("rain", "bread")})
    kb.index({"a.md": page})
    assert endpoint.inputs == ["Notes > Three\nbread"]


def test_a_sync_with_no_change_loads_no_client(kb, endpoint):
    kb.index(PAGES)
    script = (
        "import sys; from mulu.pipeline import Catalog;"
        "assert Catalog.open(sys.argv[1]).sync().outcome == 'ok'; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, kb.folder], text=True).split()
    assert not {"httpx2", "numpy", "mulu.pipeline.models.embedder"} & set(loaded)


def test_keywords_commit_while_the_endpoint_is_down_and_the_next_sync_catches_up(kb, endpoint):
    endpoint.script, endpoint.usual = [embeddings], failure(503)
    run = kb.index(PAGES | {"d.md": "Bread.", "e.md": "Tea."})
    assert (run.outcome, run.cost.requests, run.cost.failed_requests) == ("partial", 3, 2)
    (problem,) = run.problems
    assert "HTTP 503" in problem.message
    assert kb.paths("tea") == ["e.md"]

    endpoint.usual = embeddings
    endpoint.requests.clear()
    run = kb.catalog.sync()
    assert (run.outcome, run.problems, len(endpoint.inputs)) == ("ok", [], 3)


def test_a_renamed_page_keeps_its_vectors_while_the_endpoint_is_down(kb, endpoint):
    kb.index(PAGES)
    (kb.folder / "wiki/a.md").rename(kb.folder / "wiki/z.md")
    endpoint.usual = failure(503)
    assert kb.index({f"new{n}.md": f"Tea {n}." for n in range(9)}).outcome == "partial"
    endpoint.usual = embeddings
    assert kb.paths("kitten", ranker="vector") == ["z.md"]


@pytest.mark.parametrize("status", [400, 500])
def test_a_refused_page_is_named_and_the_rest_are_embedded(kb, endpoint, status):
    endpoint.usual = lambda r: failure(status) if "Rain." in r.body["input"] else embeddings(r)
    run = kb.index(PAGES)
    assert (run.outcome, [(p.source, p.path) for p in run.problems]) == (
        "partial",
        [("wiki", "c.md")],
    )
    assert sorted(kb.paths("kitten sedan", ranker="vector")) == ["a.md", "b.md"]
    assert [problem.path for problem in kb.index({"d.md": "Bread."}).problems] == ["c.md"]
    assert kb.paths("loaf", ranker="vector") == ["d.md"]


def test_a_sync_with_no_change_prunes_what_went_out_of_use_a_month_ago(kb, endpoint, monkeypatch):
    kb.index(PAGES)
    kb.index({"a.md": "Bread."})
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    endpoint.requests.clear()
    assert kb.catalog.sync().outcome == "ok"
    assert kb.paths("car") == ["b.md"]
    kb.index(PAGES)
    assert endpoint.inputs == ["A cat."]


def test_a_killed_sync_loses_only_the_batch_in_flight(kb, endpoint):
    for path, text in PAGES.items():
        kb.write(f"wiki/{path}", text)
    arrived = queue.Queue()
    endpoint.script = [embeddings, lambda request: arrived.put(request) or STALL]
    with subprocess.Popen([*MULU, "-C", kb.folder, "sync", "--quiet"]) as process:
        in_flight = arrived.get(timeout=120).body["input"]
        process.kill()
    endpoint.requests.clear()
    assert kb.catalog.sync().outcome == "ok"
    assert endpoint.inputs == in_flight


def test_check_finds_a_damaged_cache_and_sync_pays_only_for_what_was_lost(kb, endpoint):
    kb.index(PAGES)
    path, one = kb.state / CACHE_NAME, b"\0\0\x80\x3f"
    path.write_bytes(path.read_bytes().replace(one + bytes(16), one + b"\1" + bytes(15), 1))
    assert [problem.path for problem in kb.catalog.check().problems] == [CACHE_NAME]
    endpoint.requests.clear()
    run = kb.catalog.sync()
    assert (run.kind, run.outcome, endpoint.inputs) == ("recovery", "ok", ["A cat."])
    assert run.recovery.damage == [f"{CACHE_NAME} has a row that fails its checksum"]
    assert "Analyzed no file. Embedded text for 2 tokens. It took" in run.recovery.summary
    assert kb.catalog.check().ok


def test_a_deleted_cache_is_made_again_and_even_a_quiet_sync_says_what_that_cost(kb, endpoint):
    kb.index(PAGES)
    (kb.state / CACHE_NAME).unlink()
    said = kb.cli("sync", "--quiet").stderr
    assert f"{CACHE_NAME} is missing" in said and "Embedded text for 6 tokens" in said
    assert kb.catalog.sync().kind == "sync"


def test_a_cache_that_cannot_be_opened_fails_no_keyword_sync(kb, endpoint):
    kb.index(PAGES)
    (kb.state / CACHE_NAME).unlink()
    (kb.state / CACHE_NAME).mkdir()
    run = kb.index({"d.md": "Tea."})
    assert (run.outcome, [problem.path for problem in run.problems]) == ("partial", [CACHE_NAME])
    assert kb.paths("tea") == ["d.md"]


def test_going_back_to_a_model_is_free(kb, endpoint):
    kb.index(PAGES)
    config = (kb.folder / "mulu.toml").read_text()
    kb.write("mulu.toml", config.replace("topics", "other"))
    assert kb.catalog.sync().cost.embedding_tokens == 6
    kb.write("mulu.toml", config)
    assert kb.catalog.sync().cost.requests == 0
    assert kb.paths("kitten", ranker="vector") == ["a.md"]


def test_vectors_of_another_size_are_not_mixed_in(kb, endpoint):
    kb.index(PAGES)
    endpoint.usual = {"data": [{"embedding": [1, 2]}]}
    (problem,) = kb.index({"d.md": "Tea."}).problems
    assert "2 dimensions instead of 5" in problem.message


def test_a_dry_run_sends_nothing(kb, endpoint):
    kb.write("wiki/a.md", "A cat.")
    kb.catalog.sync(dry_run=True)
    assert endpoint.requests == []
