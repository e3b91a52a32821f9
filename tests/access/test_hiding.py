"""What the owner hid is not served, from the next request on, by either engine."""

import os
import shutil
from contextlib import nullcontext

import pytest
from cluster_support import temporary_indexes
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mulu.pipeline.access.served import served_to_anyone
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.files.globs import any_glob_matcher, globs_inside
from mulu.pipeline.index.engine import all_records
from mulu.schemas.errors import NotFoundError, UsageError

ALLOW = '[caller.bob]\n[caller.ana]\ntenant = "acme"\n[[rule]]\neffect = "allow"\n'
DENY = ALLOW + '[[rule]]\neffect = "deny"\n'
BOB = {"caller": "bob"}


@pytest.fixture(params=["tantivy", "opensearch"])
def either(request, kb):
    """A catalog that `configure` puts on each engine in turn."""
    with temporary_indexes() if request.param == "opensearch" else nullcontext() as indexes:
        kb.engine_table = indexes.table() if indexes else ""
        yield kb


def configure(kb, *sources, policy=None):
    """Make these the only sources. Each is a name, a path and any more lines."""
    text = 'policy = "policy.toml"\n' if policy else ""
    for name, path, *lines in sources or [("wiki", "wiki")]:
        text += f'[[source]]\nname = "{name}"\nkind = "wiki"\npath = "{path}"\n'
        text += "".join(f"{line}\n" for line in lines)
    kb.write("mulu.toml", text + getattr(kb, "engine_table", ""))
    kb.write("policy.toml", policy or "")


def write(kb, *paths):
    for path in paths:
        kb.write(f"wiki/{path}", f"zebra of {path}")


def seen(kb, **who):
    """The ids that a search finds. A list must have the same."""
    found = sorted(kb.ids("zebra", k=500, no_collapse=True, **who))
    assert found == sorted(hit.id for hit in kb.catalog.list(500, **who).hits)
    return found


def sendable(kb):
    """The ids of the indexed records whose text may leave the machine."""
    searcher = kb.catalog._searcher("bob" if load_settings(kb.folder).policy else None, None)
    records = filter(served_to_anyone(searcher.settings), all_records(searcher.reader))
    return sorted(record.id for record in records)


def image(kb, id, target, **who):
    try:
        return kb.catalog.image(id, target, **who).relative_to(kb.folder / "wiki").as_posix()
    except NotFoundError:
        return None


@pytest.mark.parametrize("who", [BOB, {"purpose": "audit"}, {"caller": ""}])
def test_a_caller_or_a_purpose_needs_a_policy(kb, who):
    catalog = kb.catalog
    kb.index({"a.md": "zebra"})
    for lookup in (catalog.search, catalog.show, catalog.links, catalog.authorize, catalog.call):
        with pytest.raises(UsageError, match='`policy = "policy'):
            lookup("wiki:a.md", **who)
    for report in (catalog.list, catalog.status, catalog.runs, catalog.glossary):
        with pytest.raises(UsageError, match="needs a policy"):
            report(**who)


@pytest.mark.parametrize(
    "command",
    ["search zebra --caller bob", "serve --purpose x", "serve --new-token --caller bob"],
)
def test_the_commands_refuse_a_caller_with_no_policy(kb, command):
    done = kb.cli(*command.split(), input="")
    assert (done.returncode, done.stdout) == (2, "") and "needs a policy" in done.stderr


def test_init_writes_the_policy_line_where_it_works(kb):
    kb.write("mulu.toml", (kb.folder / "mulu.toml").read_text().replace("# policy =", "policy ="))
    assert load_settings(kb.folder).policy == "policy.toml"


def test_an_exclude_holds_with_no_sync_and_as_a_sync_reads_it(either):
    kb = either
    configure(kb)
    write(kb, "a.md", "diary/b.md", "diary/ok.md", "diary/ok2.md", "x/c.tmp.md")
    (kb.folder / "wiki/latest.md").symlink_to("diary/b.md")
    (kb.folder / "wiki/short").symlink_to("diary")
    assert kb.catalog.sync().records == 9
    configure(kb, ("wiki", "wiki", 'exclude = ["diary/", "!ok*.md", "*2.md", "*.tmp.md"]'))
    left = ["wiki:a.md", "wiki:diary/ok.md", "wiki:short/ok.md"]
    assert seen(kb) == sendable(kb) == left
    assert kb.catalog.sync().records == 3 and seen(kb) == left


@pytest.mark.parametrize("command", ["sync", "rebuild"])
@pytest.mark.parametrize("how", ["exclude", "gitignore", "exclude while away", "inner source"])
def test_what_the_owner_leaves_out_does_not_trip_the_guard(kb, how, command):
    wiki = "wiki", "wiki", "gitignore = true"
    configure(kb, wiki)
    write(kb, "a.md", *(f"diary/{n}.md" for n in range(12)))
    (kb.folder / "wiki/short").symlink_to("diary")
    kb.catalog.sync()
    if how == "gitignore":
        kb.write("wiki/.gitignore", "diary/")
    elif how == "inner source":
        configure(kb, wiki, ("diary", "wiki/diary"))
    else:
        configure(kb, (*wiki, 'exclude = ["diary/**"]'))
    assert sendable(kb) == ["wiki:a.md"]
    if is_away := how.endswith("away"):
        (kb.folder / "wiki").rename(kb.folder / "away")
    run = getattr(kb.catalog, command)()
    assert (run.outcome, run.removed) == ("partial" if is_away else "ok", 24)


def test_excluded_pages_do_not_count_toward_the_guards_half(kb):
    write(kb, *(f"{folder}/{n}.md" for folder in ("diary", "work") for n in range(12)))
    kb.catalog.sync()
    configure(kb, ("wiki", "wiki", 'exclude = ["diary/**"]'))
    shutil.rmtree(kb.folder / "wiki/work")
    run = kb.catalog.sync()
    assert (run.outcome, run.records) == ("partial", 12)


def test_a_star_hides_the_folders_that_it_matches(either):
    kb = either
    configure(kb, policy=DENY + 'paths = ["hr/*"]')
    write(kb, "hr/old/a.md", "raw/old/b.md", "raw/keep.md")
    kb.catalog.sync()
    assert seen(kb, **BOB) == ["wiki:raw/keep.md", "wiki:raw/old/b.md"]
    configure(kb, ("wiki", "wiki", 'exclude = ["/*", "!raw/keep.md"]'))
    assert seen(kb) == ["wiki:raw/keep.md"] and kb.catalog.sync().records == 1


def test_a_link_into_a_dot_folder_is_not_followed(kb):
    write(kb, ".trash/a.md")
    (kb.folder / "wiki/a.md").symlink_to(".trash/a.md")
    (kb.folder / "wiki/bin").symlink_to(".trash")
    run = kb.catalog.sync()
    assert (run.records, [problem.path for problem in run.problems]) == (0, ["a.md", "bin"])


@pytest.mark.parametrize(
    ("glob", "advice"),
    [
        ("wiki/Private/**", "write `Private/**`"),
        ("./wiki/Private/", "write `Private/`"),
        ("private/**", "the source has `Private/`"),
        ("privat", "or remove it"),
        *((glob, None) for glob in ("Private", "*.png", "a/b/*.md", "old/a.md", ".git/", "!x")),
    ],
)
def test_an_exclude_that_matches_nothing_is_reported(kb, glob, advice):
    configure(kb, ("wiki", "wiki", f'exclude = ["old/", "{glob}"]'))
    write(kb, "Private/a.md", "a/b/c.md", "a/b/c.png", "old/a.md", ".git/HEAD")
    for report in (kb.catalog.sync(), kb.catalog.status(), kb.catalog.check()):
        problems = getattr(report, "warnings", report.problems)
        assert [advice in problem.message for problem in problems] == [True] * bool(advice)
    configure(kb)
    assert kb.catalog.status().problems == []


def test_a_page_that_was_moved_is_hidden_at_once_and_while_the_guard_keeps_it(either):
    kb, wiki = either, either.folder / "wiki"
    configure(kb, policy=DENY + 'paths = ["hr/**"]')
    write(kb, "hr/a.md", "open.md", *(f"pay/{n}.md" for n in range(12)))
    kb.catalog.sync()
    assert len(seen(kb, **BOB)) == 13
    (wiki / "pay").rename(wiki / "hr/pay")
    write(kb, *(f"hr/pay/{n}.md" for n in range(12)))
    assert seen(kb, **BOB) == sendable(kb) == ["wiki:open.md"]
    assert kb.catalog.sync().outcome == "partial" and seen(kb, **BOB) == ["wiki:open.md"]
    wiki.rename(kb.folder / "away")
    assert seen(kb, **BOB) == ["wiki:open.md"]
    assert kb.catalog.sync().outcome == "partial" and seen(kb, **BOB) == ["wiki:open.md"]
    (kb.folder / "away").rename(wiki)
    (wiki / "hr/pay").rename(wiki / "pay")
    assert len(seen(kb, **BOB)) == 13


def test_a_sync_of_the_new_path_hides_the_old_one_where_the_folder_is_lacking(either):
    kb, wiki = either, either.folder / "wiki"
    configure(kb, policy=DENY + 'paths = ["hr/**"]')
    write(kb, "hr/a.md", "open.md", "pay.md")
    kb.catalog.sync()
    (wiki / "pay.md").rename(wiki / "hr/pay.md")
    kb.catalog.sync(wiki / "hr/pay.md")
    if kb.engine_table:
        wiki.rename(kb.folder / "away")
    assert seen(kb, **BOB) == ["wiki:open.md"]


def test_a_link_left_in_place_of_a_moved_page_does_not_keep_it_visible(kb):
    configure(kb, policy=DENY + 'paths = ["hr/**"]')
    write(kb, "hr/a.md", "pay.md", "cafe\u0301/menu.md")
    kb.catalog.sync()
    (kb.folder / "wiki/pay.md").rename(kb.folder / "wiki/hr/pay.md")
    (kb.folder / "wiki/pay.md").symlink_to("hr/pay.md")
    assert seen(kb, **BOB) == ["wiki:café/menu.md"]


def test_a_wiki_of_many_folders_hides_a_moved_page_at_once(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.access.gone_files._FEW_FOLDERS", 1)
    monkeypatch.setattr("mulu.pipeline.access.gone_files._MAX_LAG_S", 1000)
    configure(kb, policy=ALLOW)
    write(kb, "a/a.md", "b/b.md", "c/c.md")
    kb.catalog.sync()
    assert len(seen(kb, **BOB)) == 3
    (kb.folder / "wiki/a/a.md").unlink()
    assert seen(kb, **BOB) == ["wiki:b/b.md", "wiki:c/c.md"]
    (kb.folder / "wiki/b/b.md").unlink()
    with pytest.raises(NotFoundError):
        kb.catalog.show("b", **BOB)


@pytest.mark.parametrize("sort", ["relevance", "title"])
def test_a_wiki_of_many_folders_names_no_moved_page(kb, monkeypatch, sort):
    monkeypatch.setattr("mulu.pipeline.access.gone_files._FEW_FOLDERS", 1)
    monkeypatch.setattr("mulu.pipeline.access.gone_files._MAX_LAG_S", 1000)
    monkeypatch.setattr("mulu.pipeline.access.gone_files.is_settled", lambda *times: True)
    configure(kb, policy=ALLOW)
    kb.index({"a/a.md": "# Zebra", "b/b.md": "# Zebra", "c/c.md": "# Apple\n\nzebra"})
    (hit,) = kb.catalog.search("zebra", k=1, **BOB).hits
    (copy,) = hit.copies
    gone = copy if sort == "relevance" else "wiki:c/c.md"
    (kb.folder / "wiki" / gone.removeprefix("wiki:")).unlink()
    (hit,) = kb.catalog.search("zebra", k=1, sort=sort, **BOB).hits
    assert gone not in (hit.id, *hit.copies)
    kb.index({"d/d.md": "Some words, and a zebra among them", "e/e.md": "# Zebra zebra"})
    total = kb.catalog.search("zebra", k=1, facets=True, **BOB).total
    (kb.folder / "wiki/d/d.md").unlink()
    assert kb.catalog.search("zebra", k=1, facets=True, **BOB).total == total - 1


@pytest.mark.parametrize("rule", ['exclude = ["private/"]', "gitignore = true"])
def test_with_no_policy_a_page_that_moved_out_of_sight_is_hidden_and_a_deleted_one_is_stale(
    either, rule
):
    kb, wiki = either, either.folder / "wiki"
    configure(kb, ("wiki", "wiki", rule))
    kb.write("wiki/.gitignore", "private/")
    write(kb, "private/a.md", "deleted.md", "open.md", "x.md", *(f"pay/{n}.md" for n in range(12)))
    kb.catalog.sync()
    assert len(seen(kb)) == 15
    (wiki / "deleted.md").unlink()
    (wiki / "x.md").rename(wiki / "private/renamed.md")
    (wiki / "pay").rename(wiki / "private/pay")
    write(kb, *(f"private/pay/{n}.md" for n in range(12)))
    assert seen(kb) == ["wiki:deleted.md", "wiki:open.md"] and kb.catalog.show("deleted").stale
    assert kb.catalog.sync().outcome == "partial"
    assert seen(kb) == ["wiki:deleted.md", "wiki:open.md"]
    with pytest.raises(NotFoundError):
        kb.catalog.show("wiki:x.md")
    (wiki / "private/pay").rename(wiki / "pay")
    assert len(seen(kb)) == 14


@pytest.mark.parametrize("who", [{}, BOB])
def test_a_gitignore_line_holds_from_the_next_request(either, who):
    kb = either
    sources = ("wiki", "wiki", "gitignore = true"), ("hr", "wiki/x/hr")
    configure(kb, *sources, policy=ALLOW if who else None)
    write(kb, "a.md", "diary/b.md", "diary/ok.md", "x/hr/pay.md")
    (kb.folder / "wiki/latest.md").symlink_to("diary/b.md")
    kb.catalog.sync()
    assert len(seen(kb, **who)) == 5
    kb.write("wiki/diary/.gitignore", "*\n!ok.md")
    assert seen(kb, **who) == ["hr:pay.md", "wiki:a.md", "wiki:diary/ok.md"]
    kb.write("wiki/x/.gitignore", "hr/p*.md")
    assert seen(kb, **who) == ["wiki:a.md", "wiki:diary/ok.md"]
    kb.write("wiki/diary/.gitignore", "# b.md")
    assert len(seen(kb, **who)) == 4
    configure(kb, ("wiki", "wiki"), sources[1], policy=ALLOW if who else None)
    assert len(seen(kb, **who)) == 5


def test_a_gitignore_line_holds_at_once_behind_a_linked_folder(kb):
    configure(kb, ("wiki", "wiki", "gitignore = true"))
    write(kb, "diary/b.md")
    (kb.folder / "wiki/short").symlink_to("diary")
    kb.catalog.sync()
    kb.write("wiki/.gitignore", "diary/")
    assert kb.ids("zebra", path="short/") == []


def test_an_exclude_covers_conflict_copies_unless_it_brings_one_back(either):
    kb = either
    configure(kb)
    write(kb, "pay.md", "pay.sync-conflict-20260102-030405-ABCDEFG.md", "pay (1).md", "pay 2.md")
    kb.catalog.sync()
    configure(kb, ("wiki", "wiki", 'exclude = ["pay.md", "!pay 2.md"]'))
    assert seen(kb) == sendable(kb) == ["wiki:pay 2.md"]
    assert kb.catalog.sync().records == 1


def test_an_empty_mount_point_is_served_as_stale_and_an_emptied_folder_is_not(kb):
    wiki = kb.folder / "wiki"
    configure(kb, policy=ALLOW)
    write(kb, "a.md")
    kb.catalog.sync()
    wiki.rename(kb.folder / "away")
    assert kb.catalog.show("a", **BOB).stale
    wiki.mkdir()
    assert kb.catalog.show("a", **BOB).stale
    os.rename(kb.folder / "away", wiki)
    (wiki / "a.md").unlink()
    assert seen(kb, **BOB) == []


@pytest.mark.parametrize(
    ("outer", "inner", "rule", "left"),
    [
        ("", 'tenant = "acme"', None, ""),
        ('tenant = "acme"', "", None, ""),
        ("", "", 'paths = ["x/hr/**"]', ""),
        ("", "", 'paths = ["hr"]', ""),
        ("", "", 'paths = ["x/*/pay.md"]', "faq"),
        ("", "", 'sources = ["wiki"]', ""),
        ("", "", 'sources = ["hr"]\npaths = ["/pay.md"]', "faq"),
        ("", "", 'ids = ["wiki:x/hr/pay.md"]', "faq"),
        ("", "", 'ids = ["hr:pay.md"]', "faq"),
        ('exclude = ["x/hr/pay.md"]', "", None, "faq"),
        ("", 'exclude = ["pay.md"]', None, "faq"),
        ('exclude = ["x/hr/**"]\ntenant = "acme"', "", None, "faq pay"),
    ],
)
def test_a_file_in_two_sources_needs_the_leave_of_both(either, outer, inner, rule, left):
    kb = either
    write(kb, "x/hr/pay.md", "x/hr/faq.md")
    # An index with both copies: the inner source is another folder, until it is a symlink.
    shutil.copytree(kb.folder / "wiki/x/hr", kb.folder / "hr")
    configure(kb, ("wiki", "wiki"), ("hr", "hr"))
    assert kb.catalog.sync().records == 4
    shutil.rmtree(kb.folder / "hr")
    (kb.folder / "hr").symlink_to("wiki/x/hr")
    configure(
        kb, ("wiki", "wiki", outer), ("hr", "hr", inner), policy=DENY + rule if rule else ALLOW
    )
    expected = [f"hr:{name}.md" for name in left.split()]
    assert seen(kb, **BOB) == expected
    run = kb.catalog.sync()
    assert (run.problems, seen(kb, **BOB)) == ([], expected)
    assert list(kb.catalog.status().by_source) == ["hr"]


def test_sources_of_one_folder_or_one_file_index_each_file_once(kb):
    write(kb, "a.md", "b.md", "c.md", "d/e.md")
    sources = [("one", "wiki", 'exclude = ["b.md"]'), ("two", "wiki", 'exclude = ["a.md"]')]
    configure(kb, *sources, ("file", "wiki/d/e.md"), policy=ALLOW)
    assert kb.catalog.sync().records == 4
    assert seen(kb, **BOB) == ["file:e.md", "one:a.md", "one:c.md", "two:b.md"]
    configure(kb, *sources, ("file", "wiki/d/e.md"), policy=DENY + 'sources = ["two"]')
    assert seen(kb, **BOB) == ["one:a.md"]


def test_the_outer_sources_gitignore_holds_in_the_inner(kb):
    write(kb, "hr/a.md", "hr/b.md", "notes/c.md")
    kb.write("wiki/.gitignore", "hr/b.md\nnotes/")
    inner = ("hr", "wiki/hr"), ("notes", "wiki/notes")
    configure(kb, ("wiki", "wiki", "gitignore = true"), *inner)
    kb.catalog.sync()
    assert seen(kb) == ["hr:a.md", "notes:c.md"]
    kb.catalog.sync(kb.write("wiki/.gitignore", "hr/*.md"))
    assert seen(kb) == ["notes:c.md"]


def test_links_cross_between_a_source_and_one_inside_it(kb):
    configure(kb, ("wiki", "wiki"), ("hr", "wiki/hr"))
    pages = {
        "home.md": "[[pay]] [faq](hr/faq.md)",
        "hr/pay.md": "[up](../home.md)",
        "hr/faq.md": "?",
    }
    kb.index(pages)
    home = kb.catalog.links("home")
    assert [page.id for page in home.links + home.backlinks] == [
        "hr:pay.md",
        "hr:faq.md",
        "hr:pay.md",
    ]
    assert [page.id for page in kb.catalog.links("faq").backlinks] == ["wiki:home.md"]
    assert kb.catalog.links().broken == kb.catalog.links().orphans == []


NAMES = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map("/".join)
PARTS = st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "[ab]"]), min_size=1, max_size=4)
SLASH = st.sampled_from(["", "/"])


@settings(max_examples=400)
@given(folder=NAMES, path=NAMES, start=SLASH, parts=PARTS, end=SLASH)
@example(folder="a", path="b", start="", parts=["a", "**"], end="/")
def test_a_glob_means_the_same_inside_a_folder(folder, path, start, parts, end):
    glob = start + "/".join(parts) + end
    inside = any_glob_matcher(tuple(globs_inside(f"{folder}/", glob)))
    assert inside(path) == any_glob_matcher((glob,))(f"{folder}/{path}")


@pytest.mark.parametrize("rule", ['paths = ["/x/pay_2026.md"]', 'ids = ["wiki:x/pay_2026.md"]'])
def test_a_deny_covers_conflict_copies(either, rule):
    kb = either
    configure(kb, policy=DENY + rule)
    marks = [
        *("", ".sync-conflict-20260102-030405-ABCDEFG", " (Ana's conflicted copy 2026-01-02)"),
        *("_conflict-20260102-030405", " (SFConflict a@b.c 2026-01-02-03-04-05)", " (1)", " 2"),
        *("_MY_PC_Jan-02-030405-2026_Conflict", " (冲突副本 2026-01-02)", "-DESKTOP-AB12CD3"),
        *("-NSConflict-ana-mac", ".bak", " - Copy", " (1).sync-conflict-20260102-030405-ABCDEFG"),
    ]
    others = [
        "pay_2026 (1).md",
        "x/pay_2026-a-pca.md",
        "x/pay_2026_review.md",
        "x/plan.sync-conflict-2026.md",
    ]
    write(kb, *(f"x/pay_2026{mark}.md" for mark in marks), *others)
    kb.catalog.sync()
    assert seen(kb, **BOB) == sendable(kb) == [f"wiki:{path}" for path in others]


def test_images_obey_what_pages_do(kb):
    names = ["logo", "private/id", "old/id2", "hr/chart", "acme/plan", "acme/draft", "files/scan"]
    for name in names:
        kb.write(f"wiki/{name}.png", "")
    (kb.folder / "wiki/alias.png").symlink_to("private/id.png")
    targets = [f"{name.rpartition('/')[2]}.png" for name in (*names, "alias")]
    kb.write("wiki/.gitignore", "private/")
    kb.write("wiki/a.md", " ".join(f"![[{target}]]" for target in targets))
    kb.write("wiki/people/pay.md", "![](../files/scan.png)")
    configure(
        kb,
        ("wiki", "wiki", "gitignore = true", 'exclude = ["old/"]'),
        ("acme", "wiki/acme", 'tenant = "acme"', 'exclude = ["draft.*"]'),
        policy=DENY + 'paths = ["hr/**"]\n[[rule]]\neffect = "deny"\ncallers = ["bob"]\n'
        'ids = ["wiki:people/pay.md"]',
    )
    kb.catalog.sync()

    def shown(caller):
        return list(filter(None, (image(kb, "wiki:a.md", t, caller=caller) for t in targets)))

    assert shown("bob") == ["logo.png"]
    assert shown("ana") == ["logo.png", "acme/plan.png", "files/scan.png"]
