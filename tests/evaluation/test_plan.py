import json

import pytest
from mulu.schemas.errors import UsageError

QUERIES = "query,expected,split,caller\nfox,a.md,dev,ana\nowl,b.md,test,ana\ncake,,test,ana\n"
QUERIES += "".join(f"owl {n},b.md,test,ana\n" for n in range(5))
POLICY = '[caller.ana]\n[[rule]]\neffect = "allow"\n'


@pytest.fixture
def tuned(kb, evaluate):
    """The arguments that name the index, its queries and a plan that was frozen for them."""
    kb.configure(before='policy = "policy.toml"', after='[analysis]\nglossary = "glossary.txt"')
    kb.write("policy.toml", POLICY)
    kb.write("glossary.txt", "")
    kb.index({"a.md": "fox and den", "b.md": "owl", "c.md": "fox", "d.md": "fox in a den of dogs"})
    arguments = [kb.folder, "--queries", kb.write("q.csv", QUERIES), "--plan", kb.folder / "plan"]
    grid = ["-k", 1, "-k", 2, "-k", 3, "--budget", 10, "--budget", 500]
    assert evaluate("tune", *arguments, "--ranker", "bm25", *grid)["queries"] == 1
    return arguments


def test_the_test_runs_blind_under_the_tuned_setup(kb, evaluate, tuned):
    kb.catalog.rebuild()
    kb.write("q.csv", QUERIES.replace(",", ";").encode("utf-16"))
    summary = evaluate("run", *tuned)
    assert (summary["label"], summary["split"], summary["queries"]) == ("frozen", "test", 7)
    (point,) = summary["rankers"]["bm25"]["after_budget"]
    assert (point["k"], point["budget"], point["recall"]) == (2, 500, 1)
    for split in ("dev", "all"):
        assert evaluate("run", *tuned, "--split", split)["label"] == "exploratory"
    assert evaluate("run", *tuned[:3], "--split", "test")["label"] == "exploratory"


@pytest.mark.parametrize(
    ("file", "content", "part", "item"),
    [
        ("wiki/b.md", "owls", "corpus", "Changed in the corpus: wiki:b.md."),
        ("wiki/e.md", "elk", "corpus", "Added to the corpus: wiki:e.md."),
        (
            "q.csv",
            QUERIES.replace("owl,b.md", "owl,c.md"),
            "queries",
            "Changed in the queries: q2.",
        ),
        ("policy.toml", POLICY + 'kinds = ["page"]', "policy", "the policy file"),
        ("glossary.txt", "owl = 猫头鹰", "settings", "the glossary"),
    ],
)
def test_a_changed_snapshot_is_refused(kb, evaluate, tuned, file, content, part, item):
    kb.write(file, content)
    kb.catalog.sync()
    with pytest.raises(UsageError, match=rf"since the plan was frozen: {part}\.") as refusal:
        evaluate("run", *tuned)
    assert item in str(refusal.value)
    assert "a.md" not in str(refusal.value)


@pytest.mark.parametrize("last", ["owl 4,,test,ana", "owl 4,b.md,dev,ana", "owl 4,b.md,test,eve"])
def test_a_blind_set_too_small_for_a_verdict_is_not_frozen(kb, evaluate, tuned, last):
    kb.write("q.csv", QUERIES.replace("owl 4,b.md,test,ana", last))
    with pytest.raises(UsageError, match=r"at least 6 .* it has 5"):
        evaluate("tune", *tuned[:4], kb.folder / "other")
    assert not (kb.folder / "other").exists()


def test_tuning_prints_its_choice_first_and_leaves_the_grid_to_the_report(kb, evaluate, tuned):
    printed = evaluate("tune", *tuned[:4], kb.folder / "p", "--out", kb.folder / "out", text=True)
    assert printed.startswith("Froze K = 3")
    assert len(printed.splitlines()) <= 12
    assert "shortened" in (kb.folder / "out/report.html").read_text("utf-8")


def test_a_plan_cannot_be_bent(kb, evaluate, tuned):
    for arguments, message in (
        (["run", *tuned, "-k", 9], "A plan fixes"),
        (["run", *tuned, "--sample", 1], "A plan fixes"),
        (["tune", *tuned], "never replaced"),
        (["tune", *tuned[:4], kb.folder / "other", "--split", "test"], "would spoil"),
    ):
        with pytest.raises(UsageError, match=message):
            evaluate(*arguments)
    kb.write("plan", json.loads(tuned[-1].read_text()) | {"k": 9})
    with pytest.raises(UsageError, match="was edited"):
        evaluate("run", *tuned)


def test_a_public_set_is_frozen_across_scratch_indexes(beir, evaluate, tmp_path):
    folder = beir({"a": "fox"}, {f"fox {n}": ["a"] for n in range(6)}, splits=("dev", "test"))
    arguments = [folder, "--plan", tmp_path / "plan.json"]
    evaluate("tune", *arguments, "--ranker", "bm25")
    assert evaluate("run", *arguments)["label"] == "frozen"
    (folder / "qrels/test.tsv").write_text("q1\ta\t2")
    with pytest.raises(UsageError, match="frozen: queries, settings"):
        evaluate("run", *arguments, "--max-signals", 8)
