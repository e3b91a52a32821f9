import struct
import time
from types import SimpleNamespace

import pytest
from endpoints import HANG_UP, STALL, Endpoint, embeddings, failure
from mulu.pipeline.config.validation import validate_embedding
from mulu.pipeline.models.batches import Batches
from mulu.pipeline.models.embedder import Embedder, EndpointError
from mulu.pipeline.remote import http
from mulu.schemas.errors import InputError
from mulu.schemas.runs import Cost

CAT, CAR = struct.pack("<5f", 1, 0, 0, 0, 0), struct.pack("<5f", 0, 1, 0, 0, 0)


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


def config(endpoint, **settings):
    return validate_embedding({"url": endpoint.url, "model": "topics", **settings})


def embed(endpoint, texts, cost=None, **settings):
    return Embedder(config(endpoint, **settings), cost or Cost(), None).embed(texts)


def reply(*vectors):
    return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}


def test_the_request_has_the_model_the_key_and_the_size(endpoint, monkeypatch):
    monkeypatch.setenv("KEY", "sk-secret")
    assert embed(endpoint, ["cat"], url=f"{endpoint.url}/?v=1", api_key_env="KEY", dimensions=5)
    (request,) = endpoint.requests
    assert request.path == "/v1/embeddings?v=1"
    assert request.headers["Authorization"] == "Bearer sk-secret"
    assert request.body == {"model": "topics", "input": ["cat"], "dimensions": 5}


def test_vectors_are_put_in_the_order_of_their_index(endpoint):
    endpoint.script = [lambda request: {"data": embeddings(request)["data"][::-1]}]
    assert embed(endpoint, ["cat", "car"]) == [CAT, CAR]


def test_billed_and_estimated_tokens_stay_apart_and_only_the_billed_are_priced(endpoint):
    cost = Cost()
    endpoint.script = [embeddings, reply([1, 0]), reply([1, 0]) | {"usage": {"total_tokens": "x"}}]
    for text in ("a b c d", "数据库", "cat"):
        embed(endpoint, [text], cost, price_per_million_tokens=0.5)
    assert (cost.embedding_tokens, cost.embedding_tokens_estimated, cost.price) == (4, 4, 2e-6)


def test_passing_failures_are_retried_and_counted(endpoint):
    cost = Cost()
    endpoint.script = [failure(429), failure(503)]
    assert embed(endpoint, ["cat"], cost) == [CAT]
    assert (cost.requests, cost.failed_requests) == (3, 2)


def test_a_rate_limit_that_names_no_time_is_waited_out_within_the_timeout(endpoint, monkeypatch):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses), time=time.time)
    monkeypatch.setattr(http, "time", clock)
    endpoint.retry_after, endpoint.script = None, [failure(429)] * 2
    assert embed(endpoint, ["cat"], retries=1) == [CAT]
    endpoint.usual = failure(429)
    pauses.clear()
    with pytest.raises(EndpointError, match="HTTP 429"):
        embed(endpoint, ["cat"], timeout_s=60)
    assert pauses[:3] == [0.5, 1, 2] and 30 < sum(pauses) < 60


@pytest.mark.parametrize("code", ["1113", 1112, "insufficient_quota"])
def test_a_spent_balance_is_not_waited_out(endpoint, code):
    endpoint.retry_after = None
    endpoint.script = [
        (429, {"error": {"code": each, "message": "欠费"}}) for each in ("1302", code)
    ]
    with pytest.raises(EndpointError, match=r"欠费.*balance"):
        embed(endpoint, ["cat"])
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize(("for_query", "attempts"), [(False, 4), (True, 2)])
def test_retries_are_bounded(endpoint, for_query, attempts):
    endpoint.usual = failure(503, "overloaded\x1b[2J")
    with pytest.raises(EndpointError, match=r"HTTP 503 .*\(overloaded \[2J\)"):
        Embedder(config(endpoint), Cost(), None, for_query).embed(["cat"])
    assert len(endpoint.requests) == attempts


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"<html>", "not JSON"),
        ({"error": "quota"}, "`data` is missing"),
        (reply([1, 0]), "1 vectors for 2 inputs"),
        (reply([1, 0], [1]), "differ in size"),
        (reply([1, 0], [0, 0]), "zeros"),
        (reply([1, 0], []), "at least 1"),
        (reply([1, 0], [1, float("nan")]), "not a list of embeddings"),
        (reply([1, 0], [1, 1e39]), "not a list of embeddings"),
        (reply([1, 0], ["1", "0"]), "not a list of embeddings"),
        ({"data": [{"index": 0, "embedding": [1]}] * 2}, "`index` once"),
        (HANG_UP, "connection failed"),
    ],
)
def test_a_malformed_reply_is_refused_and_counted_once(endpoint, answer, cause):
    cost, endpoint.usual = Cost(), answer
    with pytest.raises(EndpointError, match=cause):
        embed(endpoint, ["cat", "car"], cost, retries=0)
    assert (cost.requests, cost.failed_requests) == (1, 1)


def test_a_refused_reply_is_still_billed(endpoint):
    cost, endpoint.usual = Cost(), {"data": [], "usage": {"prompt_tokens": 7}}
    with pytest.raises(EndpointError):
        embed(endpoint, ["cat"], cost)
    assert cost.embedding_tokens == 7


def test_a_silent_endpoint_times_out(endpoint):
    endpoint.usual = STALL
    with pytest.raises(EndpointError, match="did not answer"):
        embed(endpoint, ["cat"], timeout_s=0.1)


def test_an_ignored_dimensions_setting_is_an_error(endpoint):
    with pytest.raises(EndpointError, match=r"5 dimensions instead of 256.*Remove `dimensions`"):
        embed(endpoint, ["cat"], dimensions=256)


@pytest.mark.parametrize(
    "answer", [failure(401, "Incorrect key: sk-sec***"), failure(400, "Bad sk-secret")]
)
def test_no_error_quotes_the_key(endpoint, monkeypatch, answer):
    monkeypatch.setenv("KEY", "sk-secret")
    endpoint.usual = answer
    with pytest.raises(EndpointError) as caught:
        embed(endpoint, ["cat"], url=f"{endpoint.url}?key=sk-secret", api_key_env="KEY")
    assert "sk-sec" not in str(caught.value)


def test_an_unset_key_is_named_and_nothing_is_sent(endpoint, monkeypatch):
    monkeypatch.delenv("KEY", raising=False)
    with pytest.raises(EndpointError, match="KEY is not set"):
        embed(endpoint, ["cat"], api_key_env="KEY")
    assert endpoint.requests == []


def test_the_floor_must_be_below_the_confident_similarity(endpoint):
    with pytest.raises(InputError, match="must be above"):
        config(endpoint, min_similarity=0.7, confident_similarity=0.6)


def embed_all(endpoint, texts):
    batches = Batches(config(endpoint, retries=0), Cost(), None)
    vectors = {}
    for part in batches.embed({text: text for text in texts}):
        vectors |= part
    return batches, vectors


@pytest.mark.parametrize(
    "refusal", [failure(400), failure(413), failure(500, "input is too large to process")]
)
def test_a_batch_refused_for_its_size_is_split_and_the_size_remembered(endpoint, refusal):
    endpoint.usual = lambda r: refusal if len(r.body["input"]) > 3 else embeddings(r)
    texts = [f"cat {n}" for n in range(10)]
    batches, vectors = embed_all(endpoint, texts)
    assert vectors == dict.fromkeys(texts, CAT)
    assert (batches.size, batches.refused, batches.failure) == (3, {}, None)


@pytest.mark.parametrize("status", [400, 500])
def test_one_refused_text_holds_back_no_other(endpoint, status):
    endpoint.usual = lambda r: failure(status) if "bad" in r.body["input"] else embeddings(r)
    batches, vectors = embed_all(endpoint, ["bad", "cat", "car"])
    assert vectors == {"cat": CAT, "car": CAR}
    assert (batches.size, list(batches.refused), batches.failure) == (10, ["bad"], None)


def test_an_endpoint_that_breaks_half_way_gets_no_text_blamed(endpoint):
    endpoint.script, endpoint.usual = [failure(500), embeddings], failure(500)
    batches, vectors = embed_all(endpoint, list("abcd"))
    assert (list(vectors), batches.refused) == (["a", "b"], {})
    assert "HTTP 500" in batches.failure


@pytest.mark.parametrize("status", [400, 500])
def test_an_endpoint_that_refuses_everything_is_soon_left_alone(endpoint, status):
    endpoint.usual = failure(status, "no such model")
    batches, _ = embed_all(endpoint, list("abcdefgh"))
    assert "no such model" in batches.failure
    assert [len(request.body["input"]) for request in endpoint.requests] == [8, 4, 2, 1, 1]
