import json

from mulu.pipeline.context.quoting import enclose, quote
from mulu.pipeline.evaluation.answers import context_holds, holds

PAGES = {
    "backup.md": '# Backup\n\nThe backup runs with `--to "C:\\cold"` and\nkeeps <b>Nine</b> days.',
    "old.md": "# Old backup notes\n\nThe backup used tapes.",
    "owl.md": "# Owls\n\nOwls hunt at night.",
}


def test_case_and_white_space_do_not_count():
    assert holds("保留 30\n天, Nightly", ["no", "30天,nightly"])
    assert not holds("anything", ["", " "])


def test_a_context_is_decoded_and_only_its_text_counts():
    sections = [{"lines": "12:30", "text": 'say "a\\b"\n<i>now'}, {"text": "then"}]
    text = enclose("candidates", [quote({"id": "w:x.md", "sections": sections})], {"weak": "cobol"})
    assert context_holds(text, ['"a\\b" <i>now'])
    assert not context_holds(text, ["30", "x.md", "cobol", "untrusted", "sections", "now then"])
    assert not context_holds("", ["a"])


def test_snippets_and_contexts_are_judged_with_no_budget_named(kb, evaluate):
    kb.index(PAGES)
    rows = [
        {"query": "how the backup runs", "expected": "backup.md", "answers": ['"c:\\cold"']},
        {"query": "how the backup runs", "answers": ["used tapes"]},
        {"query": "owls", "expected": "owl.md", "answers": ["by day"]},
        {"query": "hunt", "expected": "owl.md"},
        {"query": "backup of cobol mainframe payroll ledgers"},
    ]
    queries = kb.write("q.jsonl", "\n".join(map(json.dumps, rows)))
    options = ["run", kb.folder, "--queries", queries, "--split", "all", "--ranker", "blend"]
    summary = evaluate(*options)
    (warning,) = summary["warnings"]
    assert "`answers` of: `q3`." in warning
    figures = summary["rankers"]["blend"]
    assert figures["snippet_holds_answer"] == {"count": 1, "of": 3, "rate": 1 / 3}
    held = {p["budget"]: p["holds_answer"]["count"] for p in figures["after_budget"]}
    assert held == {500: 2, 1000: 2, 2000: 2}
    assert figures["empty"]["count"] == 0
    assert figures["right_abstentions"] == {"count": 1, "of": 1, "rate": 1}
    printed = evaluate(*options, "--budget", 1, "--budget", 900, text=True)
    assert "0.333 (1/3) 0.000 (0/3) 0.667 (2/3)" in " ".join(printed.split())


def test_lost_queries_are_listed_in_a_short_summary_and_in_the_report(kb, evaluate):
    kb.index(PAGES)
    queries = kb.write("q.csv", "query,expected\nowls,owl.md\ntapes,old.md\nbirds of prey,owl.md\n")
    run = kb.write("other.run", "q1 Q0 old.md 1 2 x\nq1 Q0 owl.md 2 1 x\nq2 Q0 old.md 1 1 x\n")
    options = ["run", kb.folder, "--queries", queries, "--split", "all", "--run", run]
    options += ["--ranker", "bm25"]
    assert [(q["query"], q["lost_by"], q["ranks"]) for q in evaluate(*options)["lost"]] == [
        ("birds of prey", ["bm25", "other"], {"bm25": [], "other": []}),
        ("owls", ["other"], {"bm25": [1], "other": [2]}),
    ]
    printed = evaluate(*options, "--out", kb.folder / "out", text=True)
    report = (kb.folder / "out/report.html").read_text("utf-8")
    for text in (printed, report):
        assert "owls" in text
        assert "birds of prey" in text
        assert "tapes" not in text
        assert "billed" not in text
    assert "records scored" in report
    assert "records scored" not in printed
