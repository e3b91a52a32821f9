"""Several wordings give one reply, and the order of hits does not depend on how many are wanted."""

import json
import random

import pytest
from mulu import UsageError
from support import Kb

WORDS = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    kb, chance = Kb(tmp_path_factory.mktemp("many")), random.Random(3)

    def words(most):
        return " ".join(chance.choices(WORDS, k=chance.randint(1, most)))

    kb.index({f"{n}.md": f"# {words(3)} {n}\n\n{words(120)}" for n in range(250)})
    return kb


@pytest.mark.parametrize("query", ["alpha", "delta echo kilo", ["golf hotel", "lima bravo"]])
@pytest.mark.parametrize("ranker", ["blend", "bm25"])
def test_a_larger_k_or_an_offset_only_adds_hits_at_the_end(many, query, ranker):
    hits = many.catalog.search(query, 120, ranker=ranker).hits
    ids, scores = [hit.id for hit in hits], [round(hit.score, 6) for hit in hits]
    assert len(set(ids)) == 120 and scores == sorted(scores, reverse=True)
    for offset, k in [(0, 1), (0, 3), (0, 10), (0, 11), (0, 50), (10, 20), (7, 4), (85, 30)]:
        assert many.ids(query, k=k, offset=offset, ranker=ranker) == ids[offset : offset + k]


@pytest.fixture
def notes(kb):
    kb.index(
        {
            "pause.md": "# Suspension\n\nIntro.\n\n## Flag\n\nSet dispatching to false to suspend.",
            "hold.md": "# 暂停\n\n把任务挂起。",
            "other.md": "# Trains\n\nHold on to the rail for a while.",
        }
    )
    return kb


def test_a_page_that_several_wordings_find_comes_first(notes):
    queries = ["hold for a while", "suspend dispatching", "dispatching flag"]
    assert notes.paths(queries[0])[0] == "other.md"
    reply = notes.catalog.search(queries, explain=True)
    assert reply.hits[0].path == "pause.md" and "other.md" in [hit.path for hit in reply.hits]
    assert "dispatching to false" in reply.hits[0].snippet and reply.hits[0].highlights
    assert all(sum(s.share for s in h.explain) == pytest.approx(h.score) for h in reply.hits)
    assert "dispatching to false" in notes.catalog.context(queries, 150).text
    assert notes.paths(queries[0], also=queries[1:]) == notes.paths(queries)
    assert {"pause.md", "other.md"} <= set(notes.paths(queries, sort="title"))


def test_one_wording_twice_is_that_wording(notes):
    assert notes.catalog.search(["rail", "rail", " "]) == notes.catalog.search("rail")


def test_a_page_and_its_translation_found_by_two_wordings_are_one_hit(kb):
    kb.index({"en/a.md": "# Zebra\n\nIt has stripes.", "zh/a.md": "# 动物\n\n它身上有黑白花纹。"})
    (hit,) = kb.catalog.search(["stripes", "花纹"], no_translate=True).hits
    assert (hit.path, hit.translations) == ("en/a.md", ["wiki:zh/a.md"])


def test_the_terminal_takes_also_and_six_wordings_are_refused(notes):
    reply = notes.json("search", "violin", "--also", "rail")
    assert [hit["path"] for hit in reply["hits"]] == ["other.md"]
    assert reply["missing_words"] == ["violin"]
    with pytest.raises(UsageError, match="There are 6 queries"):
        notes.catalog.search(list("abcdef"))


def test_missing_words_are_in_the_context_s_text(notes):
    context = notes.catalog.context("suspend dispatching in COBOL", 300)
    assert context.missing_words == json.loads(context.text)["missing_words"] == ["COBOL"]


def test_a_hit_s_lines_hold_its_passage(notes):
    (hit,) = notes.catalog.search("dispatching").hits
    assert (
        notes.catalog.show(hit.id, lines=hit.lines).text == "Set dispatching to false to suspend."
    )
