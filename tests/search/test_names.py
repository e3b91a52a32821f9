"""The page that is about the query comes before one that mentions it."""

FILLER = {f"other{n}.md": f"# Note {n}\n\nNothing of interest." for n in range(10)}


def test_a_title_in_the_other_language_beats_scattered_words(kb):
    minutes = "# 会议纪要\n\n## 行政\n\n旅行改期了。\n\n## 采购\n\n新的政策还没定。"
    kb.index(FILLER | {"a.md": "# Travel policy\n\nBook early.", "b.md": minutes})
    assert kb.paths("旅行政策") == ["a.md", "b.md"]


def test_one_heading_with_the_whole_query_beats_its_words_in_several(kb):
    filler = "\n\nSome words that say little. " * 5
    whole = f"# Guide\n\n## Rotate keys{filler}"
    apart = "# Notes\n\n## Rotate logs\n\nRotate.\n\n## Hot keys\n\nKeys."
    kb.index(FILLER | {"whole.md": whole, "apart.md": apart})
    first, second = kb.catalog.search("rotate keys", explain=True).hits
    assert (first.path, second.path) == ("whole.md", "apart.md")
    assert (first.explain[0].field, first.explain[0].term) == ("about", "heading")


def test_the_folder_supplies_the_word_that_a_title_lacks(kb):
    pages = {
        f"{product}/limits.md": f"# Quotas\n\nAlpha and beta, {product}."
        for product in ("alpha", "beta")
    }
    kb.index(FILLER | pages)
    assert kb.paths("beta quotas")[0] == "beta/limits.md"
    assert kb.paths("alpha quotas")[0] == "alpha/limits.md"


def test_the_text_of_incoming_links_names_a_page(kb):
    links = "Before you leave, read [the exit checklist](../hr/offboarding.md) with some care."
    kb.index(FILLER | {"hr/offboarding.md": "# Offboarding\n\nReturn the laptop.", "a/b.md": links})
    assert kb.paths("the exit checklist") == ["hr/offboarding.md", "a/b.md"]
    kb.index({"a/b.md": "See [[offboarding|leaving us]] first."})
    assert kb.paths("the exit checklist") == []
    assert kb.paths("leaving us")[0] == "hr/offboarding.md"


def test_a_page_answers_to_its_file_name_and_its_top_heading(kb):
    mention = "# Minutes\n\nOn travel rules, travel rules and expense claims, expense claims."
    page = "---\ntitle: T-14\n---\n# Expense claims\n\nKeep receipts."
    kb.index({"travel_rules.md": page, "minutes.md": mention})
    assert kb.paths("travel rules")[0] == kb.paths("expense claims")[0] == "travel_rules.md"


def test_a_word_can_be_left_out(kb):
    kb.index(
        {"a.md": "A queue in Kafka", "b.md": "A queue on disk, 内存不够", "c.md": "queue in C"}
    )
    assert sorted(kb.paths("queue", without="kafkas")) == ["b.md", "c.md"]
    assert kb.paths("queue", without=["KAFKA", "記憶體"]) == ["c.md"]
    assert kb.paths("queue", without=["kafka", "內存", "C++"]) == ["c.md"]
    assert (
        kb.json("search", "queue", "--without", "kafka", "--without", "c")["hits"][0]["path"]
        == "b.md"
    )
    assert "a.md" in kb.paths("queue -kafka")


def test_the_nearest_tags_are_named_as_written(kb):
    kb.index({"a.md": "---\ntags: [ProjectAlpha, 資料庫管理]\n---\ninvoice"})
    for typed, written in (("ProjectAlfa", "ProjectAlpha"), ("資料庫", "資料庫管理")):
        (warning,) = kb.catalog.search("invoice", tag=typed).warnings
        assert warning.startswith(f"No record has the tag `{typed}`. The nearest are: `{written}`")


def test_a_filter_value_that_no_record_has_is_named_with_the_nearest(kb):
    kb.index({"ops/a.md": "---\ntags: [billing, network]\n---\ninvoice"})
    assert (
        kb.catalog.search("invoice", tag="biling")
        .warnings[0]
        .startswith("No record has the tag `biling`. The nearest are: `billing`")
    )
    assert "`ops/`" in kb.catalog.search("invoice", path="opps/**").warnings[0]
    assert kb.catalog.search("absent", tag="billing").warnings == []


def test_a_word_is_left_out_in_every_form_that_a_search_finds_untranslated(kb):
    groups = [
        ["软件", "軟件", "軟體"],
        ["optimize", "optimise", "optimising"],
        ["kvcache", "KV cache", "kv-cache"],
        ["color scheme", "colour scheme"],
    ]
    others = ["software", "cache the kv", "a scheme of colour", "rental"]
    texts = [text for group in groups for text in group] + others
    kb.index({f"{number}.md": f"install {text}" for number, text in enumerate(texts)})

    def dropped(word):
        kept = kb.paths("install", k=50, without=word)
        return [text for number, text in enumerate(texts) if f"{number}.md" not in kept]

    for group in groups:
        for word in group[:2] if group[0] == "optimize" else group:
            assert dropped(word) == group, word
    assert dropped("rent") == []
