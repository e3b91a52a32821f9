"""A clean llm-wiki has no findings, and each fault that is planted in it is found once."""

import hashlib

import pytest
from lint_support import CLEAN, source, topic

OOLONG, ROASTING, WUYI = "concepts/oolong.md", "concepts/roasting.md", "entities/wuyi.md"


def add_page(wiki, path, text, listed=True, linked=True):
    wiki.pages({path: text})
    link = f"[[{path.removesuffix('.md')}]]"
    if listed:
        wiki.replace("index.md", "- [[wuyi]]", f"- [[wuyi]] {link}")
    if linked:
        wiki.replace(ROASTING, "[up]", f"{link} [up]")


def edit(path, old, new):
    return lambda wiki: wiki.replace(path, old, new)


def add(path, title, body="Text.", **options):
    return lambda wiki: add_page(wiki, path, topic(title, body), **options)


def plant_ambiguity(wiki):
    add_page(wiki, "concepts/kiln.md", topic("Kiln", "An oven."))
    add_page(wiki, "entities/kiln.md", topic("Kiln Company", "A firm."))
    wiki.replace("concepts/gongfu.md", "。", "。[[kiln]]")


def plant_a_new_source(wiki):
    wiki.pages({"raw/articles/new.md": source("Floods reached Wuyi.\n", "2026-06-01")})
    wiki.replace("concepts/gongfu.md", "sources: []", "sources: [raw/articles/new.md]")
    wiki.replace("concepts/gongfu.md", "2026-01-10", "2026-06-02")


COPY = CLEAN[OOLONG].partition("]\n---\n")[2].replace("fruit", "honey")
FAULTS = {
    ("broken-link", OOLONG, 11): edit(OOLONG, "leaf.png", "stem.png"),
    ("broken-link", "index.md", 3): edit("index.md", "[[oolong]]", "[[oolong]] [[sencha]]"),
    ("broken-anchor", OOLONG, 11): edit(OOLONG, "#Over charcoal", "#Over gas"),
    ("broken-anchor", ROASTING, 11): edit(ROASTING, "^half", "^whole"),
    ("ambiguous-link", "concepts/gongfu.md", 9): plant_ambiguity,
    ("duplicate", "concepts/wulong-tea.md", 1): add("concepts/wulong-tea.md", "Wulong", COPY),
    ("duplicate", "entities/roast-house.md", 1): add("entities/roast-house.md", "Roasting"),
    ("front-matter", WUYI, 1): edit(WUYI, "created: 2026-01-05\n", ""),
    ("front-matter", ROASTING, 2): edit(ROASTING, "title: Roasting", "title: 'Roasting"),
    ("orphan", "concepts/puer.md", 1): add("concepts/puer.md", "Puer", "[[puer]]", linked=False),
    ("not-in-index", "concepts/white.md", 1): add("concepts/white.md", "White", listed=False),
    ("unknown-tag", ROASTING, 6): edit(ROASTING, "history", "drinks"),
    ("oversized", "concepts/long.md", 1): add("concepts/long.md", "Long", "Line.\n" * 193 + "End"),
    ("oversized", "log.md", 1): edit("log.md", "gone]]\n", "gone]]\n" + "## [2026] x\n" * 500),
    ("stale", WUYI, 3): plant_a_new_source,
    ("contested", WUYI, 7): edit(WUYI, "]\n---", "]\ncontested: true\n---"),
    ("missing-source", OOLONG, 7): edit(OOLONG, "oolong.md]", 'oolong.md, "[[raw/lost]]"]'),
    ("missing-source", WUYI, 6): edit(WUYI, "soil.pdf", "soil.pdf, raw/papers/rain.pdf"),
    ("source-drift", "raw/articles/kilns.md", 3): edit("raw/articles/kilns.md", "days", "hours"),
    ("uncited-source", "raw/a.md", 1): lambda w: w.pages({"raw/a.md": "Text", "raw/a.pdf": b"%"}),
}  # fmt: skip


def test_a_clean_wiki_has_no_findings(llm_wiki):
    assert llm_wiki.found() == []
    llm_wiki.catalog.sync()
    assert llm_wiki.found() == []


def test_each_planted_fault_is_found_once_with_no_index_a_stale_one_or_a_fresh_one(llm_wiki):
    llm_wiki.catalog.sync()
    for plant in FAULTS.values():
        plant(llm_wiki)
    stale = llm_wiki.catalog.lint()
    assert sorted((f.rule, f.path, f.line) for f in stale.findings) == sorted(FAULTS)
    llm_wiki.catalog.sync()
    assert llm_wiki.catalog.lint() == stale
    llm_wiki.state.rename(llm_wiki.folder / "gone")
    assert llm_wiki.catalog.lint() == stale
    assert not llm_wiki.state.exists()


def test_sources_are_links_and_a_missing_one_is_not_broken(llm_wiki):
    llm_wiki.replace(WUYI, "soil.pdf", "soil.pdf, raw/lost.md, kilns")
    llm_wiki.catalog.sync()
    backlinks = llm_wiki.catalog.links("raw/articles/oolong.md").backlinks
    assert f"wiki:{OOLONG}" in [ref.id for ref in backlinks]
    links = llm_wiki.catalog.links(WUYI)
    assert "wiki:raw/articles/kilns.md" in [ref.id for ref in links.links]
    assert links.broken == llm_wiki.catalog.links().broken == []


BODY = "标题\n\nText.\n"


@pytest.mark.parametrize(
    ("hashed", "encoding", "line_end"),
    [
        (f"\n{BODY}".encode(), "utf-8", "\n"),
        (f"\n\n{BODY}".encode(), "utf-8-sig", "\n"),
        (BODY.strip().encode(), "utf-16", "\n"),
        (BODY.encode(), "utf-8", "\r\n"),
        (BODY.replace("\n", "\r\n").encode(), "utf-8", "\n"),
        (BODY.encode("gb18030"), "gb18030", "\n"),
        (b"%PDF-", "utf-8", "\n"),
    ],
)
def test_any_fair_reading_of_a_hash_is_no_drift(llm_wiki, hashed, encoding, line_end):
    text = f"---\nsha256: {hashlib.sha256(hashed).hexdigest().upper()}\n---\n\n{BODY}"
    llm_wiki.pages({"raw/papers/soil.md": text.replace("\n", line_end).encode(encoding)})
    assert llm_wiki.found() == []


def test_a_sources_age_is_never_its_files_time(llm_wiki):
    llm_wiki.replace("raw/articles/oolong.md", "ingested: 2026-01-05\n", "")
    llm_wiki.replace(OOLONG, "2026-01-10", "2001-01-10")
    llm_wiki.catalog.sync()
    assert llm_wiki.found() == []


def test_an_excluded_raw_folder_makes_no_source_missing(llm_wiki):
    config = (llm_wiki.folder / "mulu.toml").read_text()
    llm_wiki.write(
        "mulu.toml", config.replace('path = "wiki"', 'path = "wiki"\nexclude = ["raw/"]')
    )
    assert llm_wiki.targets("missing-source") == []


def test_the_conventions_are_not_asked_of_other_wikis(wiki):
    text = "---\ntags: [any]\ncontested: true\nsources: [a book, notes.txt]\n---\n" + "x\n" * 300
    assert (
        wiki.pages({"concepts/a.md": text, "index.md": "[[a]]", "raw/b.md": "[[a]]"}).found(
            "wiki/concepts"
        )
        == []
    )
