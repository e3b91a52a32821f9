"""A wiki's own vocabulary, learned from its brackets and its translated pages."""

TARGET = {"en/only.md": "# Tuning the flux\n\nA skyhub needs little memory."}
TRANSLATED = {
    "en/intro.md": "# Skyhub\n\nIt routes calls.\n\n## Fluxer\n\nIt queues them.",
    "zh/intro.md": "# 云枢\n\n它负责路由调用。\n\n## 流转器\n\n它负责排队。",
}
POLICY = '[caller.ana]\n[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\n'


def pairs(kb, **options):
    return {(term.chinese, term.english) for term in kb.catalog.glossary(**options).terms}


def test_titles_and_headings_of_a_translated_page_teach_terms(kb):
    kb.index(TARGET | TRANSLATED)
    assert pairs(kb) == {("云枢", "skyhub"), ("流转器", "fluxer")}
    hit = kb.catalog.search("雲樞", path="en/only.md", explain=True).hits[0]
    assert "learned" in {share.origin for share in hit.explain}
    assert kb.paths("云枢", path="en/only.md", no_translate=True) == []


def test_terms_that_keep_meeting_in_translated_paragraphs_are_paired(kb):
    english = [
        "A shard holds rows.",
        "Move a shard at night.",
        "Rows are small.",
        "Split one shard.",
    ]
    chinese = ["切片保存记录。", "在夜间移动切片。", "记录很小。", "拆分切片。"]
    kb.index({"a.md": "\n\n".join(english), "a.zh.md": "\n\n".join(chinese)})
    assert pairs(kb) == {("切片", "shard")}


def test_a_translation_in_brackets_teaches_a_term(kb):
    kb.index({"a.md": "常用的星门（Warp Gate）。\n\nCold Lane（冷道）。备份（每晚）"})
    assert pairs(kb) == {("星门", "warp gate"), ("冷道", "cold lane")}


def test_an_edit_of_either_page_relearns_that_pair_alone(kb):
    kb.index(TARGET | TRANSLATED)
    run = kb.index({"en/intro.md": TRANSLATED["en/intro.md"].replace("Skyhub", "Airhub")})
    assert (run.updated, pairs(kb)) == (1, {("云枢", "airhub"), ("流转器", "fluxer")})
    (kb.folder / "wiki/en/intro.md").unlink()
    kb.catalog.sync()
    assert pairs(kb) == set()


def test_the_owners_glossary_overrides_and_the_listing_has_its_form(kb):
    kb.configure(after='[analysis]\nglossary = "glossary.txt"')
    kb.write("glossary.txt", "云枢 = cloudpivot")
    kb.index(TARGET | TRANSLATED)
    assert kb.cli("glossary").stdout == "流转器 = fluxer\n"
    assert kb.paths("云枢", path="en/only.md") == kb.paths("skyhub", lang="zh") == []


def test_no_caller_gets_a_term_from_a_page_that_it_may_not_see(kb):
    kb.set_policy(POLICY + 'paths = ["absent.md"]')
    kb.index(TARGET | TRANSLATED | {"zh/intro.md": TRANSLATED["zh/intro.md"] + "星门（Warp Gate）"})
    assert kb.paths("云枢", path="en/only.md", caller="ana") == ["en/only.md"]
    for rule, left in [
        ('paths = ["en/intro.md"]', {("星门", "warp gate")}),
        ('ids = ["wiki:en/intro.md"]', {("星门", "warp gate")}),
        ('paths = ["zh/**"]', set()),
    ]:
        kb.write("policy.toml", POLICY + rule)
        assert pairs(kb, caller="ana") == left
        assert kb.paths("云枢", path="en/only.md", caller="ana") == []


def test_a_term_is_learned_without_its_verb_or_its_quotation_marks(kb):
    kb.index({"a.md": "我们使用云枢（Skyhub）。“影子流量”（shadow traffic）。"})
    learned = {term.chinese: term.english for term in kb.catalog.glossary().terms}
    assert learned == {"云枢": "skyhub", "影子流量": "shadow traffic"}


def test_one_bracket_does_not_translate_a_word_of_the_dictionary(kb):
    pages = {"a.md": "模型（lockstep）。内存（memory）。", "b.md": "They run in lockstep."}
    kb.index(pages)
    assert pairs(kb) == {("内存", "memory")}
    assert kb.paths("模型", path="b.md") == []
    kb.index({"c.md": "另一种，模型（lockstep）。"})
    assert ("模型", "lockstep") in pairs(kb)


def test_a_remark_in_brackets_is_no_translation(kb):
    kb.index({"a.md": "长期对话（Locomo）。模型输出（o）。意图检测（intent detection）。"})
    assert pairs(kb) == {("意图检测", "intent detection")}
