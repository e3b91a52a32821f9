"""Filters by date and property, sorting, paging, facets and listing."""

import os
import time

import pytest
from mulu.pipeline.search.ranking.order import title_key
from mulu.schemas.errors import UsageError


def page(title, text="", **keys):
    front = "".join(f"{key}: {value}\n" for key, value in {"title": title, **keys}.items())
    return f"---\n{front}---\n\n{text}\n"


def listed(kb, **options):
    return [hit.path for hit in kb.catalog.list(**options).hits]


@pytest.fixture
def notes(kb):
    kb.write("tools/t.json", {"tools": [{"name": "run_backup", "description": "Run a backup."}]})
    kb.index(
        {
            "a.md": page("Beta", "backup", updated="2024-01-10", tags="[Ops/DB]", status="Done"),
            "b.md": page("alpha", "backup", updated="2024-03-01", tags="[ops]", status="draft"),
            "c.md": page(
                "备份", "数据库的备份方法", updated="2024-02-05", status="done", owner="Li"
            ),
        }
    )
    return kb


def test_a_listing_is_newest_first_and_counts_every_record(notes):
    listing = notes.catalog.list(2, kind="page")
    assert [(h.path, h.updated, h.tags) for h in listing.hits] == [
        ("b.md", "2024-03-01", ["ops"]),
        ("c.md", "2024-02-05", []),
    ]
    assert listing.total == 3
    assert listing.facets == {
        "tag": {"ops": 2, "ops/db": 1},
        "source": {"wiki": 3},
        "kind": {"page": 3},
        "lang": {"en": 2, "zh-Hans": 1},
    }
    assert listed(notes, kind="page", offset=2) == ["a.md"]
    assert listed(notes, offset=9) == []
    assert listed(notes, sort="title") == ["b.md", "c.md", "a.md", "t.json"]


@pytest.mark.parametrize("zone", ["UTC", "XXX-8", "XXX+8", "XXX-14"])
def test_a_span_of_days_includes_both_ends_in_any_time_zone(notes, zone):
    span = ("list", "--kind", "page", "--json", "--since")
    for since, until, total in (("2024-02-05", "2024-02-05", 1), ("2024-02-06", "2024-02-29", 0)):
        done = notes.cli(*span, since, "--until", until, env=os.environ | {"TZ": zone})
        assert f'"total": {total},' in done.stdout


@pytest.mark.parametrize("zone", ["XXX-8", "XXX+8"])
def test_a_time_with_no_zone_stays_on_its_day(kb, zone):
    for name, clock in (("early", "00:30"), ("late", "21:30")):
        kb.write(f"wiki/{name}.md", page(name, created=f"2024-03-01 {clock}"))
    env = os.environ | {"TZ": zone}
    kb.cli("sync", env=env)
    shown = kb.cli("list", "--since", "2024-03-01", "--until", "2024-03-01", env=env).stdout
    assert shown.count("2024-03-01") == 2


def test_an_age_goes_by_the_file_when_the_page_has_no_date(kb):
    old = time.time() - 10 * 86400
    os.utime(kb.write("wiki/old.md", "backup"), (old, old))
    kb.index({"new.md": "backup too"})
    assert kb.paths("backup", since="7d") == ["new.md"]
    assert kb.paths("backup", until="7d") == ["old.md"]
    assert kb.catalog.context("backup", 500, since="7d").included == ["wiki:new.md"]


def test_every_property_must_hold_with_any_of_its_values(notes):
    assert listed(notes, where="Status=DONE") == ["c.md", "a.md"]
    assert listed(notes, where=["status=done", "owner = li"]) == ["c.md"]
    assert listed(notes, where={"status": ["draft", "done"]}) == ["b.md", "c.md", "a.md"]
    assert notes.paths("backup", where="status＝draft") == ["b.md"]
    assert "`done`" in notes.catalog.list(where="status=don").warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        {"where": "status"},
        {"where": "=done"},
        {"since": "soon"},
        {"since": "2024-02-01", "until": "2024-01-01"},
        {"sort": "size"},
        {"offset": -1},
        {"k": 0},
    ],
)
def test_a_bad_option_is_refused(notes, options):
    with pytest.raises(UsageError):
        notes.catalog.list(**options)
    with pytest.raises(UsageError):
        notes.catalog.search("backup", **options)


def test_a_search_counts_its_matches_only_when_asked(notes):
    notes.index({"d.md": page("Other", "nothing alike", tags="[ops]")})
    assert notes.catalog.search("backup").total is None
    reply = notes.catalog.search("backup", 1, facets=True)
    assert (reply.total, reply.facets["tag"]) == (4, {"ops": 2, "ops/db": 1})
    assert notes.catalog.search("zzqqx", facets=True).total == 0


def test_a_hit_says_whether_it_was_found_by_translation(notes):
    hits = notes.catalog.search("backup", kind="page").hits
    assert {hit.path: hit.translated for hit in hits} == {
        "a.md": False,
        "b.md": False,
        "c.md": True,
    }


def test_the_matched_words_are_given_as_the_page_writes_them(kb):
    kb.index({"a.md": "# Notes\n\nIntro.\n\n## Later\n\nTwo Backups of the 數據庫.", "b.md": "x"})
    matched = kb.catalog.matches("wiki:a.md", "database backup")
    assert (matched.words, matched.section) == (["Backups", "數據庫"], "Later")
    assert kb.catalog.matches("wiki:a.md", "bakcup").words == ["Backups"]
    assert kb.catalog.matches("wiki:b.md", "backup").words == []


@pytest.fixture
def many(kb):
    """120 pages on one subject, some with a translation, and newer ones with one word of it."""
    pages = {}
    for n in range(120):
        text = "quorum " * (1 + n % 5) + "filler " * (n * 7 % 31) + "election"
        pages[f"en/{n}.md"] = page(f"Note {n}", text, updated=f"{1900 + n + 71}-01-01")
        if n % 4 == 0:
            pages[f"zh/{n}.md"] = page(f"笔记 {n}", f"这是关于选举的中文说明文字 {text[-20:]}")
    for n in range(15):
        pages[f"junk{n}.md"] = page(f"Aside {n}", "election", updated="2099-01-01")
    kb.index(pages)
    return kb


@pytest.mark.parametrize(
    ("k", "sort", "hits"), [(7, "relevance", 135), (25, "relevance", 135), (25, "title", 120)]
)
def test_paging_neither_repeats_nor_skips_a_hit(many, k, sort, hits):
    pages = [many.paths("quorum election", k=k, offset=n, sort=sort) for n in range(0, 160, k)]
    names = [path.rpartition("/")[2] for paths in pages for path in paths]
    assert len(names) == len(set(names)) == hits
    assert pages[0] == many.paths("quorum election", k=k, sort=sort)


def test_a_sorted_search_has_all_the_real_matches_and_no_others(many):
    reply = many.catalog.search("quorum election", 4, sort="updated", lang="en", facets=True)
    assert [hit.title for hit in reply.hits] == [f"Note {n}" for n in (119, 118, 117, 116)]
    assert reply.total == 120 and all(hit.score > 0 and hit.highlights for hit in reply.hits)
    by_title = many.catalog.search("quorum election", 11, sort="title").hits
    assert [hit.title for hit in by_title] == [f"Note {n}" for n in range(11)]
    assert by_title[0].translations == ["wiki:zh/0.md"]


def test_a_sorted_search_leaves_out_the_far_meanings_of_a_word(kb):
    kb.index({"a.md": "这是任务的调度说明", "b.md": "Scheduling of jobs", "c.md": "Manage disks"})
    assert "c.md" in kb.paths("调度")
    assert kb.paths("调度", sort="title") == ["a.md", "b.md"]


def test_titles_sort_by_pinyin_and_by_the_value_of_numbers():
    titles = ["2b", "10a", "安装", "Backup", "部署", "重启", "的确", "《調度》", "网络", "重要"]
    assert sorted(titles[1::2] + titles[::2], key=title_key) == titles


def test_the_command_lists_records_and_says_how_to_get_more(notes):
    lines = notes.cli("list", "--kind", "page", "-k", 1, "--offset", 1).stdout.splitlines()
    assert lines[:3] == [
        "2024-02-05  备份  wiki:c.md",
        "",
        "2 to 2 of 3. For more, add --offset 2.",
    ]
    assert "tag: ops (2), ops/db (1)" in lines
    assert notes.cli("search", "backup", "--offset", 2).stdout.startswith("3. ")


def test_a_listing_names_translations_even_if_they_fail_its_filters(kb):
    english = "# Backup\n\nHow to make a backup of the database."
    kb.index({"en/a.md": english, "zh/a.md": "# 备份\n\n如何备份数据库", "copy.md": english})
    hits = {hit.path: hit for hit in kb.catalog.list(lang="en").hits}
    assert hits["en/a.md"].translations == ["wiki:zh/a.md"]
    assert hits["en/a.md"].copies == ["wiki:copy.md"]
    rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["zh/**"]'
    kb.write("policy.toml", f"[caller.bob]\n{rules}")
    kb.configure(before='policy = "policy.toml"')
    assert [hit.translations for hit in kb.catalog.list(caller="bob").hits] == [[], []]
