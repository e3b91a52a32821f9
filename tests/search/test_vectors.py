import sys

import pytest
from endpoints import Endpoint, embeddings, failure
from mulu.pipeline.models.vector_cache import CACHE_NAME
from mulu.schemas.errors import ConfigError, MuluError, UsageError

PAGES = {
    "a.md": "The cat sleeps.",
    "b.md": "The cat hides in the car.",
    "c.md": "Rain tomorrow.",
    "d.md": "Bread needs yeast.",
}
POLICY = """
[caller.ana]
[[rule]]
effect = "allow"
[[rule]]
effect = "deny"
paths = ["secret/**"]
"""
both_rankers = pytest.mark.parametrize("ranker", ["vector", "hybrid"])


@pytest.fixture
def endpoint(kb):
    with Endpoint() as running:
        kb.configure(after=running.table(retries=0, min_similarity=0.3, confident_similarity=0.5))
        yield running


def restrict(kb):
    kb.write("policy.toml", POLICY)
    kb.configure(before='policy = "policy.toml"')


def test_vector_scores_are_cosines(kb, endpoint):
    kb.index(PAGES)
    hits = kb.catalog.search("feline", ranker="vector").hits
    assert [(hit.path, hit.score) for hit in hits] == [("a.md", 1.0), ("b.md", 0.70711)]


@both_rankers
def test_a_confident_match_with_no_shared_word_is_not_weak(kb, endpoint, ranker):
    kb.index(PAGES)
    reply = kb.catalog.search("feline", ranker=ranker)
    assert (reply.ranker, reply.weak, reply.warnings) == (ranker, False, [])
    assert (reply.hits[0].path, reply.hits[0].coverage) == ("a.md", 1.0)


@both_rankers
def test_a_match_just_above_the_floor_is_weak_and_one_below_is_none(kb, endpoint, ranker):
    kb.index({"a.md": "cat " + "car " * 2, "b.md": "rain " + "bread " * 4})
    reply = kb.catalog.search("feline", ranker=ranker)
    assert ([hit.path for hit in reply.hits], reply.weak) == (["a.md"], True)
    assert kb.catalog.search("drizzle", ranker=ranker).status == "no_match"


@both_rankers
def test_the_hit_names_the_most_similar_section(kb, endpoint, ranker):
    kb.index({"a.md": f"# Notes\n\n## One\n\n{'car ' * 200}\n\n## Two\n\n{'cat ' * 200}\n"})
    (hit,) = kb.catalog.search("feline", ranker=ranker).hits
    assert (hit.section, hit.line) == ("Two", 9)


def test_vectors_choose_among_passages_with_the_same_words_and_only_the_query_is_sent(kb, endpoint):
    sections = [
        f"## Part {n}\n\nIts fee is {n}. {f'{word}. ' * 160}"
        for n, word in enumerate(["Car", "Cat", "Rain"])
    ]
    kb.index({"a.md": "\n\n".join(sections)})
    assert "fee is 0" in kb.catalog.context("feline fee", 92).text
    assert "fee is 1" not in kb.catalog.context("feline fee", 92).text
    sent = len(endpoint.inputs)
    assert "fee is 1" in kb.catalog.context("feline fee", 92, ranker="hybrid").text
    assert endpoint.inputs[sent:] == ["feline fee"]


@both_rankers
def test_shares_add_up_to_the_score(kb, endpoint, ranker):
    kb.index(PAGES)
    for hit in kb.catalog.search("feline hides", ranker=ranker, explain=True).hits:
        assert sum(share.share for share in hit.explain) == pytest.approx(hit.score)
        assert [share.field for share in hit.explain].count("vector") == 1


def test_hybrid_finds_by_either_and_prefers_both(kb, endpoint):
    kb.index({"word.md": "Zebra rain.", "meaning.md": "A cat.", "both.md": "Zebra cat."} | PAGES)
    paths = kb.paths("zebra feline", ranker="hybrid")
    assert paths[0] == "both.md"
    assert set(paths) == {"both.md", "word.md", "meaning.md", "a.md", "b.md"}


def test_an_exact_name_comes_first_in_hybrid(kb, endpoint):
    kb.index(PAGES | {"named.md": "# Kitten\n\n" + "car " * 50, "close.md": "A kitten, a kitten."})
    assert kb.paths("kitten", ranker="vector")[0] != "named.md"
    assert kb.paths("kitten", ranker="hybrid")[0] == "named.md"


@both_rankers
def test_permissions_and_filters_apply_before_the_cut(kb, endpoint, ranker):
    kb.index(PAGES | {f"secret/{n}.md": f"Cat {n}." for n in range(80)})
    assert kb.paths("feline", k=1, ranker=ranker, path="b.md") == ["b.md"]
    assert kb.paths('feline "hides in"', k=1, ranker=ranker) == ["b.md"]
    restrict(kb)
    assert kb.paths("feline", k=2, ranker=ranker, caller="ana") == ["a.md", "b.md"]


@both_rankers
def test_hidden_records_change_no_score_and_no_warning(kb, endpoint, ranker):
    restrict(kb)
    # The owner may see the secrets, so they are due to be embedded.
    policy = (kb.folder / "policy.toml").read_text(encoding="utf-8")
    for_ana = policy.replace('effect = "deny"', 'effect = "deny"\ncallers = ["ana"]')
    kb.write("policy.toml", f"[caller.owner]\n{for_ana}")
    kb.index(PAGES)
    before = kb.catalog.search("feline", ranker=ranker, caller="ana")
    kb.index({"secret/embedded.md": "Cat."})
    endpoint.script = [failure(503)]
    assert kb.index({"secret/waiting.md": "Car."}).outcome == "partial"
    assert kb.catalog.search("feline", ranker=ranker, caller="ana") == before


@both_rankers
def test_a_deeper_look_embeds_the_query_once(kb, endpoint, ranker):
    kb.index({f"{n}.md": "# Pet\n\nA cat." for n in range(70)} | {"b.md": PAGES["b.md"]})
    endpoint.requests.clear()
    assert kb.paths("feline", k=2, ranker=ranker)[1:] == ["b.md"]
    assert endpoint.inputs == ["feline"]


@both_rankers
def test_nothing_is_sent_when_nothing_could_match(kb, endpoint, ranker):
    kb.index(PAGES)
    endpoint.requests.clear()
    assert kb.paths(" ", ranker=ranker) == kb.paths("cat", kind="tool", ranker=ranker) == []
    assert endpoint.requests == []


def test_prefixes_are_sent_and_a_long_query_is_cut(kb):
    with Endpoint() as endpoint:
        table = endpoint.table(query_prefix="q: ", document_prefix="d: ", max_input_bytes=100)
        kb.configure(after=table)
        kb.index({"a.md": "A cat.", "empty.md": ""})
        assert kb.paths("cat " * 50, ranker="vector") == ["a.md"]
    assert endpoint.inputs == ["d: A cat.", "q: " + "cat " * 25]


@pytest.mark.parametrize("fault", ["down", "malformed", "damaged", "missing"])
def test_hybrid_falls_back_to_keywords_and_says_so_while_vector_fails(kb, endpoint, fault):
    kb.index(PAGES)
    assert kb.paths("cat", ranker="hybrid")
    if fault == "damaged":
        (kb.state / CACHE_NAME).write_bytes(b"garbage" * 100)
    elif fault == "missing":
        (kb.state / CACHE_NAME).unlink()
    else:
        endpoint.usual = failure(503) if fault == "down" else {"data": []}
    reply = kb.catalog.search("cat", ranker="hybrid")
    assert (reply.ranker, reply.hits) == ("blend", kb.catalog.search("cat").hits)
    (warning,) = reply.warnings
    assert warning.startswith("These results are from keywords alone.")
    with pytest.raises(MuluError, match=r"embedding endpoint|vector cache"):
        kb.catalog.search("cat", ranker="vector")


def test_a_page_that_waits_for_its_vectors_is_found_by_its_words(kb, endpoint):
    kb.index(PAGES)
    endpoint.usual = failure(503)
    kb.index({"new.md": "A kitten was adopted."})
    endpoint.usual = embeddings
    reply = kb.catalog.search("adopted kitten", ranker="hybrid")
    assert (reply.ranker, reply.hits[0].path) == ("hybrid", "new.md")
    assert "no vectors yet" in reply.warnings[0]

    kb.catalog.sync()
    reply = kb.catalog.search("feline", ranker="vector")
    assert ("new.md" in [hit.path for hit in reply.hits], reply.warnings) == (True, [])


def test_an_edited_page_is_not_found_by_its_old_meaning(kb, endpoint):
    kb.index(PAGES)
    endpoint.script = [failure(503)]
    kb.index({"a.md": "Tea."})
    assert kb.paths("feline", ranker="vector") == ["b.md"]


@both_rankers
def test_without_an_endpoint_the_error_says_what_to_add(kb, ranker):
    kb.index(PAGES)
    with pytest.raises(ConfigError, match=r"\[embedding\]"):
        kb.catalog.search("cat", ranker=ranker)


def test_without_numpy_the_error_names_the_extra(kb, endpoint, monkeypatch):
    kb.index(PAGES)
    monkeypatch.delitem(sys.modules, "mulu.pipeline.search.ranking.similarity", raising=False)
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(UsageError, match=r"need numpy\. Install mulu with its `vectors` extra"):
        kb.catalog.search("cat", ranker="hybrid")
