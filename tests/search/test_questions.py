"""Whole questions: which page comes first, and how a reply says that it has no answer."""

import pytest

FILLER = "今天的会议讨论了预算和人员。" * 12
NOTES = {f"notes/{n}.md": f"# 记录 {n}\n\n会议讨论了预算。" for n in range(8)}
WIKI = NOTES | {
    "apps.md": "# 程序接入网关\n\n程序接入网关需要令牌。窄轨铁路也有网关。",
    "en.md": "# Connect a program\n\nA cool program needs the same token for the gateway.",
    "cache.md": "# Upkeep\n\nYou may flush queues at night. The cache is left alone.",
}


@pytest.mark.parametrize("query", ["意图识别怎么做评测？", "意图识别 评测 方法"])
def test_a_long_overview_does_not_beat_the_page_on_the_subject(kb, query):
    overview = FILLER.join(["# 年度总结\n\n", "意图", "识别", "评测", "方法", "做", "。"])
    subject = "# 意图识别的指标\n\n意图识别的评测看准确率和召回率。"
    kb.index(NOTES | {"overview.md": overview, "subject.md": subject})
    assert kb.paths(query)[0] == "subject.md"


def test_a_question_prefers_the_page_that_has_its_words_in_one_passage(kb):
    gap = " Nothing else of note happened on that day or on the next." * 2
    apart = gap.join(["Tokens and tokens.", " Gateways, gateways.", " They expire and expire."])
    together = f"At the gateway, a token will expire after an hour.{gap * 4}"
    kb.index(NOTES | {"apart.md": apart, "together.md": together})
    hits = kb.catalog.search("When does a gateway token expire?", explain=True).hits
    assert [hit.path for hit in hits] == ["together.md", "apart.md"]
    first, second = (sum(s.share for s in h.explain if s.field == "question") for h in hits)
    assert first / hits[0].score > second / hits[1].score


@pytest.mark.parametrize("asking", ["多久", "多长", "几天"])
def test_a_word_of_asking_is_not_translated_into_a_match(kb, asking):
    english = "# Secrets\n\nThe audit log is kept a few days, how long or no longer."
    kb.index({"zh.md": "# 备份\n\n日志保留两周。", "en.md": english})
    first = kb.catalog.search(f"日志保留{asking}").hits[0]
    assert (first.path, first.coverage) == ("zh.md", 1)


def test_a_word_of_a_longer_gloss_earns_no_coverage(kb):
    kb.index({"a.md": "Leave the panel on the left.", "b.md": "The left panel."})
    reply = kb.catalog.search("年假")
    assert [(hit.path, hit.coverage) for hit in reply.hits] == [("a.md", 0)]
    assert (reply.weak, reply.missing_words) == (True, ["年假"])
    assert kb.paths("年假", min_coverage=0.1) == []
    kb.index({"c.md": "Annual leave is twenty days."})
    assert [hit.coverage for hit in kb.catalog.search("年假").hits] == [1, 0]


@pytest.mark.parametrize(
    ("query", "missing"),
    [
        ("COBOL 程序怎么接入网关？", "COBOL"),
        ("cobol 程序怎么接入网关？", "cobol"),
        ("Does the gateway need a SAML token?", "SAML"),
        ("does the gateway need a saml program?", "saml"),
        ("区块链程序怎么接入？", "区块链"),
        ("钉钉怎么接入网关？", "钉钉"),
    ],
)
def test_a_question_about_what_no_page_has_is_weak(kb, query, missing):
    kb.index(WIKI)
    reply = kb.catalog.search(query)
    assert (reply.weak, reply.missing_words, reply.substitutions) == (True, [missing], {})


@pytest.mark.parametrize(
    "query",
    [
        "程序自己已经接入网关了，还是需要哪几种令牌？",
        "whether a program needs a token",
        "有多少条窄轨铁路",
        "程序到底最多需要几种令牌",
    ],
)
def test_words_of_asking_and_wrong_cuts_are_not_missing(kb, query):
    kb.index(WIKI)
    assert kb.catalog.search(query).missing_words == []


@pytest.mark.parametrize(
    ("query", "glued", "name"),
    [("语雀这件事进网关了吗", "事进", "语雀"), ("美团的网关有多少幅画", "幅画", "美团")],
)
def test_characters_glued_by_a_guess_are_not_missing_but_a_name_is(kb, query, glued, name):
    kb.index(WIKI)
    missing = kb.catalog.search(query).missing_words
    assert name in missing and glued not in missing


def test_a_name_that_the_other_language_spells_by_sound_does_not_make_a_hit_weak(kb):
    kb.index(NOTES | {"a.md": "# 桥梁\n\n科瓦尔斯基设计桥梁和隧道。"})
    reply = kb.catalog.search("Which bridge and tunnel did Kowalsky design?")
    assert (reply.weak, reply.missing_words) == (False, ["Kowalsky"])


@pytest.mark.parametrize(
    ("typed", "meant"), [("flsh queues", "flush"), ("cahce at night", "cache")]
)
def test_a_short_slip_is_still_corrected(kb, typed, meant):
    kb.index(WIKI)
    assert list(kb.catalog.search(typed).substitutions.values()) == [meant]
