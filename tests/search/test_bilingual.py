"""Asking in one language or script and finding the page in another."""


def test_regional_vocabulary(kb):
    kb.index({"a.md": "软件需要更多内存", "b.md": "滑鼠與印表機", "c.md": "叢集", "d.md": "集群"})
    assert kb.paths("軟體") == kb.paths("記憶體") == ["a.md"]
    assert kb.paths("鼠标") == kb.paths("打印机") == ["b.md"]
    assert (kb.paths("叢集"), kb.paths("集群")) == (["c.md", "d.md"], ["d.md", "c.md"])


def test_british_and_american_spellings_find_each_other(kb):
    kb.index(
        {"us.md": "Optimizing colors", "uk.md": "Normalised behaviour", "c.md": "the Tor network"}
    )
    assert kb.paths("optimise") == kb.paths("colour") == ["us.md"]
    assert kb.paths("normalization") == kb.paths("behaviors") == ["uk.md"]
    assert kb.paths("tour") == []


def test_the_users_glossary(kb):
    kb.configure(after='[analysis]\nglossary = "glossary.txt"')
    kb.write("glossary.txt", "限流 = rate limiting\n")
    kb.index(
        {"en.md": "Rate limiting, and more rate limiting.", "cn.md": "网关支持限流和其他很多功能"}
    )
    assert kb.paths("限流") == ["cn.md", "en.md"]
    assert kb.paths("rate limiting") == ["en.md", "cn.md"]
    assert kb.paths("限流", lang="en") == ["en.md"]
    assert kb.paths("限流", no_translate=True) == ["cn.md"]


def test_a_glossary_edit_needs_no_sync(kb):
    kb.configure(after='[analysis]\nglossary = "glossary.txt"')
    kb.write("glossary.txt", "")
    kb.index({"a.md": "The Skyhub gateway"})
    assert kb.paths("云枢") == []
    kb.write("glossary.txt", "雲樞 = skyhub\nbroken line\n".encode("utf-16"))
    reply = kb.catalog.search("云枢", explain=True)
    share = reply.hits[0].explain[0]
    assert (share.term, share.stands_for, share.origin) == ("skyhub", "云枢", "glossary")
    assert "line 2" in reply.warnings[0]


def test_terms_of_several_words_and_their_highlights(kb):
    kb.index(
        {"a.md": "這裡說明負載均衡", "b.md": "Public libraries lend books", "c.md": "体重平衡"}
    )
    hit = kb.catalog.search("load balancing").hits[0]
    assert [hit.snippet[a:b] for a, b in hit.highlights] == ["負載均衡"]
    hit = kb.catalog.search("图书馆").hits[0]
    assert [hit.snippet[a:b] for a, b in hit.highlights] == ["libraries"]


def test_an_answer_in_the_other_language_beats_a_stray_word(kb):
    pages = {f"{n}.md": f"Notes on topic {n}" for n in range(40)}
    pages["answer.md"] = "Restore the database from a snapshot"
    pages["stray.md"] = "假期结束后恢复上班"
    kb.index(pages)
    assert kb.paths("如何从快照恢复数据库") == ["answer.md", "stray.md"]
    kb.index({"literal.md": "其他内容。" * 100 + "快照，以及数据库的恢复"})
    assert kb.paths("如何从快照恢复数据库")[0] == "literal.md"


def test_scattered_words_are_not_the_term(demo):
    assert demo.search("記憶體不足").hits[0].path == "ops/out-of-memory.md"


def test_coverage_and_weak(kb):
    kb.index({"both.md": "database backup", "one.md": "database tuning"})
    reply = kb.catalog.search("database backup")
    assert [round(hit.coverage) for hit in reply.hits] == [1, 0]
    assert not reply.weak
    assert kb.paths("database backup", min_coverage=0.9) == ["both.md"]
    assert kb.catalog.search("violin tuning lessons").weak


def test_many_alternatives_do_not_crowd_out_the_literal_word(kb):
    pages = {f"{n}.md": f"Kubernetes {n} runs on Kubernetes." for n in range(40)}
    kb.index(pages | {"long.md": "Other words. " * 300 + "k8s"})
    assert kb.paths("k8s")[0] == "long.md"
