import fcntl
import json

import pytest
from endpoints import HANG_UP, Endpoint, failure
from mulu.pipeline.evaluation.selection.runner import parse_choice
from mulu.pipeline.models.chat import Chat
from mulu.schemas.errors import BusyError, UsageError

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def says(text, usage=USAGE):
    return {"choices": [{"message": {"content": text}}], "usage": usage}


def picks(id, usage=USAGE):
    return says(json.dumps({"id": id}), usage)


def candidates(request):
    context = request.body["messages"][1]["content"].rpartition("\n\nRequest: ")[0]
    return [candidate["id"] for candidate in json.loads(context)["candidates"]]


@pytest.fixture
def endpoint():
    with Endpoint(lambda request: picks(candidates(request)[0])) as endpoint:
        yield endpoint


@pytest.fixture
def select(evaluate, endpoint, tmp_path):
    fixed = ["--url", endpoint.url, "--model", "m", "--ranker", "bm25", "--out", tmp_path / "out"]
    return lambda *arguments, **options: evaluate("select", *fixed, *arguments, **options)


def test_each_way_to_fail_has_its_own_count(kb, endpoint, select, json_lines, tmp_path):
    long = "x9" * 120 + ".md"
    kb.index({"fox.md": "fox den", "owl.md": "owl den", long: "yak"})
    cases = [
        ("fox,fox.md", picks("wiki:fox.md"), "correct"),
        ("den,fox.md", picks("wiki:owl.md", usage=None), "chose_wrongly"),
        ("den,fox.md", picks(None), "chose_wrongly"),
        ("fox,fox.md", picks("wiki:owl.md"), "unreadable_reply"),
        ("fox,fox.md", failure(500), "api_failed"),
        ("owl,fox.md", picks("wiki:owl.md"), "not_found"),
        ("cake,fox.md", None, "not_found"),
        (f"yak,{long}", None, "cut_by_budget"),
        ("cake,", None, "correct"),
        ("den,", picks(None), "correct"),
        ("den,", HANG_UP, "api_failed"),
    ]
    queries = kb.write(
        "q.csv", "\n".join(["query,expected,split", *(f"{c[0]},dev" for c in cases)])
    )
    endpoint.script = [reply for _, reply, _ in cases if reply]
    options = [kb.folder, "--queries", queries, "--budget", 120, "--price", 1e6, 2e6]
    summary = select(*options)

    rows = json_lines(tmp_path / "out/selections.jsonl")
    assert [row["outcome"] for row in rows] == [outcome for *_, outcome in cases]
    assert (rows[0]["chosen_source"], rows[0]["chosen_path"]) == ("wiki", "fox.md")
    assert (rows[7]["candidate_ids"], rows[7]["llm_attempted"]) == ([], False)
    assert (rows[0]["time_to_failure_s"], rows[4]["inference_s"]) == (None, None)
    assert [n for n, row in enumerate(rows) if row["estimated_tokens"]] == [1, 4, 10]
    (arm,) = summary["arms"]
    assert {k: (v["count"], v["of"]) for k, v in arm.items() if "'of'" in str(v)} == {
        "candidate_recall": (5, 8),
        "llm_attempted": (8, 11),
        "api_success": (6, 8),
        "parse_error": (1, 6),
        "conditional_selection_correct": (1, 4),
        "end_to_end_correct": (3, 11),
    }
    assert [arm[stage]["n"] for stage in ("retrieval", "inference", "time_to_failure")] == [
        11,
        6,
        2,
    ]
    total = summary["cost"]["total"]
    assert (total["requests"], total["failed_requests"]) == (8, 2)
    assert (total["billed_tokens"], total["price"]) == (550, 600)
    assert total["estimated_tokens"] == sum(row["estimated_tokens"] or 0 for row in rows)
    assert total["failed_seconds"] == rows[4]["time_to_failure_s"] + rows[10]["time_to_failure_s"]
    assert "0.250 (1/4)" in select(*options, text=True)
    assert len(endpoint.requests) == 8


def test_a_reply_that_was_cut_off_is_counted_as_that(beir, endpoint, select, json_lines, tmp_path):
    folder = beir({"fox": "fox"}, {"fox": ["fox"]})
    endpoint.usual = {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}
    summary = select(folder, "--extra-body", '{"thinking": {"type": "enabled"}}')
    (row,) = json_lines(tmp_path / "out/selections.jsonl")
    assert (row["outcome"], row["finish_reason"]) == ("reply_cut", "length")
    assert summary["arms"][0]["outcomes"]["reply_cut"] == 1
    assert "Raise --max-tokens" in summary["warnings"][0]
    assert endpoint.requests[0].body["thinking"] == {"type": "enabled"}
    with pytest.raises(UsageError, match="differs in: request"):
        select(folder)
    with pytest.raises(AssertionError, match="not a JSON object"):
        select(folder, "--extra-body", "thinking=off")


def test_nested_catalogs_and_the_whole_catalog(beir, endpoint, select, tmp_path):
    tools = {f"t{n}": "other" for n in range(20)} | {"fox": "red fox", "owl": "barn owl"}
    folder = beir(tools, {"fox": ["fox"], "owl": ["owl"]}, tools=True)
    endpoint.usual = lambda request: (
        picks(ids[0]) if len(ids := candidates(request)) < 10 else failure(400, "<b>too long")
    )
    summary = select(folder, "--size", 12, "--size", 4, "--whole-catalog", "-k", 1)
    sent = [set(candidates(request)) for request in endpoint.requests]
    assert list(map(len, sent)) == [1, 4, 1, 4, 1, 12, 1, 12]
    assert sent[1] < sent[5]
    arms = {(arm["size"], arm["ranker"]): arm for arm in summary["arms"]}
    assert arms[12, "bm25"]["end_to_end_correct"]["count"] == 2
    whole = arms[12, "whole-catalog"]
    assert (whole["candidate_recall"]["rate"], whole["api_success"]["rate"]) == (1, 0)
    assert (whole["billed_prompt_tokens"], whole["inference"]["n"]) == (0, 0)
    assert whole["conditional_selection_correct"] == {"count": 0, "of": 0, "rate": None}
    assert summary["comparisons"][1]["difference"] == 1
    assert summary["warnings"][0].startswith("2 of the calls failed, the first with: HTTP 400")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;too long" in page
    assert "<b>" not in page


def test_the_model_sees_only_what_the_caller_may(kb, endpoint, select):
    kb.set_policy('[caller.ana]\n[[rule]]\neffect = "allow"\npaths = ["a.md"]')
    kb.index({"a.md": "fox", "b.md": "fox den"})
    queries = kb.write("q.csv", "query,expected,caller\nfox,a.md,ana\nfox,b.md,ana\nfox,a.md,eve")
    summary = select(kb.folder, "--queries", queries, "--split", "all", "--whole-catalog")
    assert list(map(candidates, endpoint.requests)) == [["wiki:a.md"]] * 2
    for arm in summary["arms"]:
        assert (arm["outcomes"]["denied"], arm["end_to_end_correct"]["of"]) == (2, 3)


def test_an_interrupted_run_resumes(beir, endpoint, select, json_lines, monkeypatch, tmp_path):
    words = ["fox", "owl", "yak"]
    folder = beir({word: word for word in words}, {word: [word] for word in words})
    rows, ask = tmp_path / "out/selections.jsonl", Chat.ask

    def until_the_third(*arguments):
        if len(endpoint.requests) == 2:
            raise KeyboardInterrupt
        return ask(*arguments)

    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="Aborted"):
        patch.setattr(Chat, "ask", until_the_third)
        select(folder)
    with open(rows, "ab") as file:
        file.write(b'{"size": 3, "ran')
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(BusyError):
            select(folder)
    with pytest.raises(UsageError, match=r"differs in: model, k\."):
        select(folder, "-k", 2, "--model", "another")
    summary = select(folder)
    assert [row["query"] for row in json_lines(rows)] == words
    assert len(endpoint.requests) == summary["cost"]["total"]["requests"] == 3
    assert summary["arms"][0]["end_to_end_correct"]["count"] == 3


@pytest.mark.parametrize(
    ("reply", "parsed"),
    [
        ('```json\n{ "id": "a", "why": "it fits" }\n```', ("a", False)),
        ('<think>{"id": "a"}?</think>{"id": "\\u4e59"}', ("乙", False)),
        (" `a`\n", ("a", False)),
        ('{"id": null}', (None, False)),
        ("None.", (None, False)),
        ('{"id": "c"}', (None, True)),
        ('{"id":"a"},\n{"id":"乙"}', (None, True)),
        ('{"id": "\\x"}', (None, True)),
        ('{"candidates":[\n{"id":"a","tool":"a()"},\n{"i', (None, True)),
        ("Not a", (None, True)),
        ("", (None, True)),
    ],
)
def test_a_reply_names_one_candidate_or_none(reply, parsed):
    assert parse_choice(reply, ["a", "乙"]) == parsed


def test_the_model_gets_no_text_that_is_excluded_or_denied(kb, endpoint, select):
    kb.index({"fox.md": "fox den", "diary/a.md": "fox zebra", "hr/a.md": "fox quagga"})
    config = (kb.folder / "mulu.toml").read_text(encoding="utf-8")
    kb.write("mulu.toml", config.replace('path = "wiki"', 'path = "wiki"\nexclude = ["diary/"]'))
    rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["hr/**"]'
    kb.write("policy.toml", f"[caller.bob]\n{rules}")
    kb.configure(before='policy = "policy.toml"')
    queries = kb.write("q.csv", "query,expected,split,caller\nfox,fox.md,dev,bob")
    select(kb.folder, "--queries", queries, "--whole-catalog")
    assert list(map(candidates, endpoint.requests)) == [["wiki:fox.md"]] * 2
