"""One page, one hit."""

import pytest

ENGLISH, CHINESE = "# Backups\n\nBack up with velero.", "# 备份\n\n使用 velero 备份集群。"


def test_copies_fold_into_one_hit_and_k_is_still_filled(kb):
    kb.index({f"v{v}/{n}.md": f"velero {n}" for v in range(30) for n in range(4)})
    hits = kb.catalog.search("velero", k=4).hits
    assert sorted(hit.path[-4:] for hit in hits) == ["0.md", "1.md", "2.md", "3.md"]
    assert [len(hit.copies) for hit in hits] == [29] * 4
    assert len(kb.paths("velero", k=200, no_collapse=True)) == 120
    assert kb.catalog.search("velero", path="v1/**").hits[0].copies == []


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("en/a.md", "zh/a.md"),
        ("x/en/a.md", "x/zh_TW/a.md"),
        ("a.md", "a.zh.md"),
        ("a.md", "zh-cn/a.md"),
    ],
)
def test_the_translation_in_the_querys_language_is_shown(kb, english, chinese):
    kb.index({english: ENGLISH, chinese: CHINESE})
    for query, shown, linked in (("velero", english, chinese), ("velero 集群", chinese, english)):
        (hit,) = kb.catalog.search(query).hits
        assert (hit.path, hit.translations) == (shown, [f"wiki:{linked}"])
    (hit,) = kb.catalog.search("备份", lang="en").hits
    assert (hit.path, hit.translations) == (english, [])


def test_other_sources_and_tools_never_collapse(kb):
    kb.configure(after='[[source]]\nname = "more"\nkind = "wiki"\npath = "more"')
    kb.write("more/a.md", ENGLISH)
    for folder in ("en", "zh"):
        kb.write(f"tools/{folder}/t.json", [{"name": "velero"}])
    kb.index({"a.md": ENGLISH})
    assert len(kb.ids("velero")) == 4


def test_navigation_does_not_crowd_out_the_page(kb):
    pages = {
        "index.md": "# Index\n\n- [[lease]] lease renewal\n- [[other]] more on lease renewal\n",
        "log.md": "# Log\n\n## 2026-01-02 lease renewal\n\nEdited lease renewal.\n",
        "notes.md": "# Locks\n\n"
        + "Locks protect shared state. " * 10
        + "Lease renewal avoids deadlock.",
    }
    kb.index(pages)
    assert kb.paths("lease renewal")[0] == "notes.md"


def test_a_translation_that_lacks_the_answer_does_not_stand_in(kb):
    kb.index(
        {"zh/x.md": "# Redis Server\n\n这是说明，错误码是 E4711。", "en/x.md": "A server guide"}
    )
    assert kb.paths("Redis Server") == kb.paths("server E4711") == ["zh/x.md"]


def test_copies_do_not_keep_a_better_page_from_being_scored(kb):
    # The engine prefers the repeated words; only exact scoring sees that these stand together.
    apart = "member member one two three four cluster cluster"
    pages = {f"v{v}/{n}.md": f"{apart} {n}" for v in range(10) for n in range(4)}
    kb.index(pages | {"best.md": "one two three four five member cluster six"})
    assert kb.paths("member cluster", k=100)[0] == "best.md"
    assert kb.paths("member cluster", k=1) == ["best.md"]


SAMPLER = "# Sampler\n\nA sampler chooses traces.\n\n"
SAMPLER_ZH = "# 采样器\n\n采样器选择链路。\n\n"


@pytest.mark.parametrize(
    ("english", "chinese", "shown"),
    [
        ("## Parents\n\nA sampler keeps the state.", "## 父级\n\n采样器保留状态。", "zh"),
        ("## Parents\n\nA sampler keeps the state.", "采样器保留一些别的东西和数字。", "en"),
        ("A sampler keeps the state of each parent that it is given.", "采样器保留。", "en"),
    ],
)
def test_a_translation_is_shown_only_if_it_has_kept_up(kb, english, chinese, shown):
    kb.index({"en/a.md": SAMPLER + english, "zh/a.md": SAMPLER_ZH + chinese})
    assert kb.paths("采样器选择链路时保留什么状态？") == [f"{shown}/a.md"]


def test_a_translation_that_lacks_a_name_of_the_query_is_not_shown(kb):
    english, chinese = "It keeps the state in tracebag.", "它把状态保留在别的地方。"
    kb.index({"en/a.md": SAMPLER + english, "zh/a.md": SAMPLER_ZH + chinese})
    assert kb.paths("采样器选择链路时在 tracebag 保留状态吗？") == ["en/a.md"]
