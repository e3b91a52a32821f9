import json
import subprocess
from html.parser import HTMLParser

import ir_measures
import pytest
from endpoints import Endpoint, embeddings, failure
from mulu.pipeline.cli import experiments
from mulu.pipeline.evaluation import experiments as library
from mulu.schemas.errors import MuluError, UsageError
from support import MULU

PAGES = {"cat": "the cat sleeps", "car": "the car stalls", "rain": "rain falls", "b b": "bread"}
QUERIES = {"cat": ["cat"], "bread": ["b b"], "drizzle": ["rain"]}
POLICY = """
[caller.ana]
purposes = ["support"]
[[rule]]
effect = "allow"
[[rule]]
effect = "deny"
paths = ["secret.md"]
"""


def test_the_real_command_needs_no_mulu_toml_and_leaves_nothing(beir, tmp_path):
    folder = beir(PAGES, QUERIES)
    before = sorted(tmp_path.rglob("*"))
    command = [*MULU, "eval", "run", folder, "--split", "dev", "--ranker", "bm25", "--json"]
    summary = json.loads(subprocess.check_output(command, cwd=tmp_path))
    bm25 = summary["rankers"].pop("bm25")
    assert (bm25["nDCG@10"], bm25["R@10"]) == pytest.approx((2 / 3, 2 / 3))
    assert bm25["never_scored"] == pytest.approx(1 - 2 / 12)
    assert (summary["label"], summary["rankers"], summary["records"]) == ("exploratory", {}, 4)
    assert summary["build_s"] == summary["cost"]["build"]["seconds"]
    assert sorted(tmp_path.rglob("*")) == before


def test_a_tie_keeps_its_order_out_to_a_run_file_and_back(beir, evaluate, json_lines, tmp_path):
    folder, out = beir({f"d {n}": "fox" for n in range(6)}, {"fox": ["d 2"]}), tmp_path / "out"
    ours = evaluate("run", folder, "--ranker", "signals", "--out", out)["rankers"]["signals"]
    (row,) = json_lines(out / "rows.jsonl")
    assert ours["MRR@10"] == 1 / (row["ranked"].index("d 2") + 1)
    qrels = ir_measures.read_trec_qrels(str(out / "qrels.txt"))
    run = ir_measures.read_trec_run(str(out / "mulu-signals.run"))
    assert ir_measures.RR.calc_aggregate(qrels, run) == ours["MRR@10"]
    again = evaluate("run", folder, "--ranker", "signals", "--run", out / "mulu-signals.run")
    assert again["rankers"]["mulu-signals"]["nDCG@10"] == ours["nDCG@10"]
    assert {c["verdict"] for c in again["comparisons"]} == {"inconclusive"}


def test_another_system_is_judged_by_the_same_rules(kb, evaluate):
    kb.index({"en/a.md": "Backups run nightly.", "zh/a.md": "每晚备份。", "b b.md": "Bread."})
    queries = kb.write("q.csv", "query,expected\n备份,en/a.md\nbread,b b.md\nnightly,zh/a.md\n")
    lines = ["q1 Q0 zh/a.md 1 9 x", "q2 Q0 b%20b.md 2 1 x", "q2 Q0 gone.md 1 1 x", "q8 Q0 a 1 1 x"]
    run = kb.write("glm.run", "\n".join(lines))
    options = ["run", kb.folder, "--queries", queries, "--split", "all", "--run", run]
    summary = evaluate(*options, "--ranker", "bm25")
    # A translation of the answer is the answer.
    assert [figures["MRR@10"] for figures in summary["rankers"].values()] == [1, 0.5]
    assert "`gone.md`" in summary["warnings"][0]
    for content, message in (("q1 Q0 b b.md 1 1 x", "line 1"), ("7 Q0 a 1 1 x", "none of")):
        run.write_text(content)
        with pytest.raises(UsageError, match=message):
            evaluate(*options)


def test_a_denial_is_not_a_miss(kb, evaluate):
    kb.set_policy(POLICY)
    kb.index({"open.md": "salary bands", "secret.md": "salary list"})
    rows = [
        "salary,open.md;secret.md,ana,support",
        "salary,secret.md,ana,",
        "salary,open.md,eve,",
        "salary,open.md,ana,gossip",
        "salary,open.md,,",
        "list,,ana,",
    ]
    queries = kb.write("q.csv", "\n".join(["query,expected,caller,purpose", *rows]))
    summary = evaluate("run", kb.folder, "--queries", queries, "--split", "all", "--ranker", "bm25")
    figures = summary["rankers"]["bm25"]
    assert (figures["R@10"], figures["judged"], figures["denied"]["count"]) == (1, 1, 4)
    assert figures["right_abstentions"] == {"count": 1, "of": 1, "rate": 1}
    assert "no `caller`" in summary["warnings"][0]


def test_recall_after_the_budget_is_that_of_the_context(kb, evaluate):
    kb.index({f"{n}.md": f"fox {'den ' * n}" for n in range(1, 7)})
    queries = kb.write("q.csv", "query,expected,split\nfox,1.md;2.md;3.md;4.md;5.md;6.md,dev")
    options = ["--ranker", "bm25", "-k", 5, "--budget", 1, "--budget", 90, "--budget", 900]
    points = evaluate("run", kb.folder, "--queries", queries, *options)["rankers"]["bm25"]
    tight = kb.catalog.context("fox", 90, 5, ranker="bm25")
    assert 0 < len(tight.included) < 5
    assert [p["recall"] for p in points["after_budget"]] == [0, len(tight.included) / 6, 5 / 6]
    assert points["after_budget"][1]["tokens"] == tight.tokens


def test_vectors_are_measured_and_charged_but_a_fallback_is_refused(beir, evaluate, tmp_path):
    with Endpoint() as endpoint:
        table = tmp_path / "embedding.toml"
        table.write_text(endpoint.table(retries=0, price_per_million_tokens=1e6))
        options = ["run", beir(PAGES, QUERIES), "--embedding", table, "--work", tmp_path / "work"]
        summary = evaluate(*options, "--ranker", "vector")
        assert summary["rankers"]["vector"]["R@1"] == 1
        retrieval, total = summary["cost"]["retrieval"], summary["cost"]["total"]
        assert (retrieval["requests"], retrieval["billed_tokens"]) == (3, 3)
        billed = sum(len(text.split()) for text in endpoint.inputs)
        assert (total["requests"], total["price"]) == (len(endpoint.requests), billed)
        endpoint.usual = failure(503)
        with pytest.raises(MuluError, match=r"hybrid cannot be measured.*keywords alone"):
            evaluate(*options, "--ranker", "hybrid")
        beir(PAGES | {"new": "never embedded"}, QUERIES)
        endpoint.usual = lambda r: failure(503) if "never" in str(r.body) else embeddings(r)
        with pytest.raises(MuluError, match=r"vector cannot be measured.*no vectors yet"):
            evaluate(*options, "--ranker", "vector")


def test_a_sync_in_mid_run_spoils_it(kb, evaluate, monkeypatch):
    kb.index({"a.md": "fox"})
    queries = kb.write("q.csv", "query,expected,split\nfox,a.md,dev")
    judge = library.judge
    monkeypatch.setattr(library, "judge", lambda *a: kb.index({"b.md": "fox"}) and judge(*a))
    with pytest.raises(MuluError, match="A sync changed the index"):
        evaluate("run", kb.folder, "--queries", queries)


def test_text_stays_text_in_the_report_and_the_terminal(kb, evaluate, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    kb.index({f"{markup}.md": "fox", "b.md": "owl"})
    rows = [{"query": f"</td><script>{n}", "expected": f"{markup}.md", "kind": n} for n in "ab"]
    rows.append({"query": "owl", "expected": "b.md", "kind": "\x1b]0;x\x07<b>"})
    queries = kb.write("q.jsonl", "\n".join(map(json.dumps, rows)))
    run = kb.write("<i>$_{系统$.run", "q1 Q0 b.md 1 1 x")
    options = ["--queries", queries, "--split", "all", "--run", run, "--out", tmp_path / "out"]
    printed = evaluate("run", kb.folder, *options, text=True)
    assert "Exploratory" in printed
    assert "0.667 (2/3)" in printed
    assert "\x1b" not in printed
    page, tags, texts = HTMLParser(), [], []
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "a", "b", "i"} & {tag for tag, _ in tags}
    assert [a["src"][:18] for tag, a in tags if tag == "img"] == ["data:image/svg+xml"] * 2
    assert {f"wiki:{markup}.md", "</td><script>a", "<i>$_{系统$"} <= set(texts)


def test_wrong_usage_says_the_way_out(kb, beir, evaluate, monkeypatch):
    queries = kb.write("q.csv", "query,expected\nfox,")
    for arguments, message in (
        ([], "Name a BEIR folder"),
        ([kb.folder], "together with --queries"),
        ([kb.folder, "--queries", queries, "--size", 1], "for BEIR folders"),
        ([beir(PAGES, QUERIES), "--embedding", kb.folder / "mulu.toml"], "no .embedding. table"),
        ([beir(PAGES, QUERIES), "--run", kb.write("bm25.run", "")], "Rename it"),
    ):
        with pytest.raises(UsageError, match=message):
            evaluate("run", *arguments)
    monkeypatch.setattr(experiments, "find_spec", lambda module: module != "ir_measures")
    with pytest.raises(UsageError, match=r"needs ir_measures.*`eval` extra"):
        evaluate("run", kb.folder)
