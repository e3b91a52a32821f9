"""A context shows the passages that answer, each with what it takes to understand and cite it."""

import json
import random
import string

import pytest
from mulu.pipeline.context.tokens import load_tokenizer

FILLER = "\n\n".join(f"Paragraph {n} is about something else, at some length." for n in range(40))


def sections(kb, query, budget=200, **options):
    context = kb.catalog.context(query, budget, **options)
    return json.loads(context.text)["candidates"][0]["sections"]


def test_a_row_comes_with_its_header_and_its_lines_hold_both(kb):
    rows = "\n".join(f"| plan{n} | {n * 7} | {n * 11} |" for n in range(60))
    kb.index({"a.md": f"# Plans\n\n| Plan | Seats | Price |\n|---|---|---|\n{rows}"})
    shown = sections(kb, "plan41 price")[0]
    assert shown["text"].startswith("Plan | Seats | Price\n")
    assert "plan41 | 287 | 451" in shown["text"]
    cited = kb.catalog.show("a.md", lines=shown["lines"]).text
    assert "| Plan |" in cited and "plan41" in cited
    assert "Price … plan41 | 287 | 451" in kb.catalog.search("plan41").hits[0].snippet


def test_code_comes_with_its_introduction_its_spacing_and_its_addresses(kb):
    code = "cluster:\n  apiserver: https://kube.example.com:5443/v1"
    kb.index({"a.md": f"{FILLER}\n\nPut this in the file:\n\n```yaml\n{code}\n```\n\n{FILLER}"})
    assert f"Put this in the file:\n{code}" in sections(kb, "apiserver")[0]["text"]
    assert "https://kube.example.com:5443/v1" in kb.catalog.search("apiserver").hits[0].snippet


@pytest.mark.parametrize(
    ("filler", "answer", "query"),
    [
        ("这是第{}句无关的话。", "保留期是九十天，到期自动删除。", "保留期"),
        (
            "Sentence {} says little, e.g. this. ",
            "Retention is 90 days, i.e. 0.25 years. ",
            "retention",
        ),
    ],
)
def test_a_long_paragraph_gives_whole_sentences(kb, filler, answer, query):
    sentences = [filler.format(n) for n in range(200)]
    sentences.insert(150, answer)
    kb.index({"a.md": "".join(sentences)})
    (shown,) = sections(kb, query)
    assert answer.strip() in shown["text"]
    assert any(shown["text"].startswith(sentence) for sentence in sentences)
    assert any(shown["text"].endswith(sentence.strip()) for sentence in sentences)


def test_the_answer_is_shown_though_another_page_ranks_first(kb):
    overview = f"# Gateway timeout\n\nThe gateway has a timeout.\n\n{FILLER}"
    detail = f"# Settings\n\n{FILLER}\n\nThe gateway timeout for uploads is 45 seconds."
    kb.index({"a.md": overview, "b.md": detail})
    assert kb.paths("gateway timeout")[0] == "a.md"
    assert "45 seconds" in kb.catalog.context("gateway timeout", 300).text


def test_names_without_text_take_a_tenth_of_the_budget_at_most(kb):
    kb.index({f"{n}.md": f"Backups of volume {n}. {FILLER}" for n in range(10)})
    for budget in (150, 300, 600, 1200):
        candidates = json.loads(kb.catalog.context("backups", budget).text)["candidates"]
        names = "".join(json.dumps(each) for each in candidates if "sections" not in each)
        assert "sections" in candidates[0]
        assert load_tokenizer("o200k_base").count(names) <= budget / 10


def test_an_empty_page_is_named(kb):
    kb.index({"zebra.md": "---\ndescription: To be written.\n---\n"})
    (page,) = json.loads(kb.catalog.context("zebra", 100).text)["candidates"]
    assert page == {"id": "wiki:zebra.md", "page": "zebra", "about": "To be written."}


def test_tools_beside_a_page_are_all_kept_and_so_is_the_answer(kb):
    about = "Deals with a backup. " + "It has more to say. " * 30
    kb.write("tools/t.json", [{"name": f"job{n}", "description": about} for n in range(9)])
    kb.index({"backup.md": f"# Backup\n\nA backup runs at 03:17.\n\n{FILLER}"})
    context = kb.catalog.context("backup", 500)
    assert (len(context.included), context.omitted) == (10, [])
    assert "03:17" in context.text


def test_a_tool_that_barely_matches_takes_no_room_from_the_answer(kb):
    kb.write("tools/t.json", [{"name": "paint_fence", "description": "Paints a fence, nightly."}])
    rows = "\n".join(f"| copy{n} | {n} days |" for n in range(30))
    kb.index({"b.md": f"# Nightly database backup\n\n| Backup | Kept |\n|---|---|\n{rows}"})
    context = kb.catalog.context("nightly database backup", 150)
    assert (context.included, context.omitted) == (["wiki:b.md"], ["tools:t.json#paint_fence"])


def generated(kind):
    chance = random.Random(1)
    letters = {"names": string.ascii_lowercase, "ids": string.ascii_letters + string.digits}
    if kind in letters:
        words = (
            "".join(chance.choices(letters[kind], k=chance.randint(5, 22))) for _ in range(3000)
        )
        return "\n".join(f"- roster {word}" for word in words)
    if kind == "rare":
        return "roster " + "".join(chr(chance.randint(0x4E00, 0x9FA5)) for _ in range(6000))
    return {"en": f"The roster.\n\n{FILLER}\n\n" * 9, "zh": "roster 容量规划需要预估流量。" * 900}[
        kind
    ]


@pytest.mark.parametrize("kind", ["en", "zh", "names", "ids", "rare"])
def test_a_budget_is_well_used_and_kept_by_the_real_count(kb, kind):
    kb.index({"a.md": generated(kind)})
    for budget in (200, 500, 2000):
        context = kb.catalog.context("roster", budget)
        assert context.shortened == ["wiki:a.md"]
        assert 0.75 * budget < load_tokenizer("o200k_base").count(context.text) <= budget


@pytest.mark.parametrize(
    ("page", "text", "snippet"),
    [
        (
            "- walrus\n  - tusk\n    - ivory\n- otter",
            "walrus\n  tusk\n    ivory\notter",
            "walrus · tusk · ivory · otter",
        ),
        (
            "- [ ] feed the walrus\n- [x] wash it",
            "[ ] feed the walrus\n[x] wash it",
            "[ ] feed the walrus · [x] wash it",
        ),
        (
            "| a | b |\n|-|-|\n| walrus | 1 |\n| otter | 2 |",
            "a | b\nwalrus | 1\notter | 2",
            "a | b · walrus | 1 · otter | 2",
        ),
        (
            "The walrus listens on the port\n~~8080~~ 9090.",
            "The walrus listens on the port ~~8080~~ 9090.",
            "The walrus listens on the port ~~8080~~ 9090.",
        ),
        ("walrus：张三\n电话：123", "walrus：张三\n电话：123", "walrus：张三 电话：123"),
        (
            "A [[Zoo|walrus]] is in ![[a.png|300]].",
            "A walrus is in a.png.",
            "A walrus is in a.png.",
        ),
    ],
)
def test_markup_that_has_a_meaning_is_kept(kb, page, text, snippet):
    kb.index({"a.md": page})
    assert sections(kb, "walrus")[0]["text"] == text
    assert kb.catalog.search("walrus").hits[0].snippet == snippet


def test_a_page_with_only_its_title_is_not_called_cut(kb):
    kb.index({"a.md": "# Walrus"})
    context = kb.catalog.context("walrus", 200)
    assert (context.included, context.shortened) == (["wiki:a.md"], [])


def test_a_short_heading_is_named_with_its_parent_as_show_takes_it(kb):
    kb.index({"a.md": "# Changes\n\n## v2 - 2026-05-21\n\n### Added\n\nA zebra."})
    (shown,) = sections(kb, "zebra")
    assert shown["section"] == "v2 - 2026-05-21 > Added"
    assert kb.catalog.show("a.md", section=shown["section"]).text.endswith("A zebra.")


def test_the_lines_hold_the_header_of_every_piece(kb):
    items = "".join(f"  - Item {n} is about something else, at some length\n" for n in range(40))
    kb.index({"a.md": f"- Parent\n{items}\n  The walrus is here.\n\n  - The walrus is here too"})
    for budget in range(90, 200, 10):
        for shown in sections(kb, "walrus", budget):
            cited = kb.catalog.show("a.md", lines=shown["lines"]).text
            assert all(line.strip(" …") in cited for line in shown["text"].split("\n"))
