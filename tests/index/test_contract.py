"""What every engine must do. Each test runs on Tantivy, and on OpenSearch if there is a node."""

import random
import shutil
from contextlib import contextmanager

import pytest
from cluster_support import temporary_indexes
from mulu.pipeline import Catalog
from mulu.pipeline.config.analysis import configured_analysis
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.files.globs import any_glob_matcher
from mulu.pipeline.files.steps import at_once
from mulu.pipeline.index.documents import document_steps
from mulu.pipeline.index.engine import Prefetch, Search, all_records
from mulu.pipeline.index.engines import open_reader, open_store
from mulu.pipeline.search.open_index import OpenIndex
from mulu.schemas import fields
from mulu.schemas.errors import BusyError, IndexMissingError
from mulu.schemas.query import (
    EVERYTHING,
    Combined,
    OneOf,
    PathGlob,
    Phrase,
    Prefix,
    Range,
    Scored,
    Term,
    any_of,
    none_of,
)
from mulu.schemas.record import Record, ToolDetail
from mulu.schemas.runs import Run
from support import Kb

ENGINES = ["tantivy", "opensearch"]
PAGES = {
    "a.md": "---\nupdated: 2024-01-01\ntags: [ops]\n---\nred fox red fox red",
    "b.md": "---\nupdated: 2024-03-01\ntags: [ops, dev]\n---\nfox red wolf",
    "in/c.md": "---\nupdated: 2024-02-01\n---\nred wolves and a redwood, 数据库备份",
    **{f"copy/{n}/same.md": "---\nupdated: 2020-01-01\n---\nplum" for n in range(5)},
    **{f"plum{n}.md": f"---\nupdated: 2019-01-01\n---\nplum n{n} x y z" for n in range(3)},
}
NAME_PARTS = [
    "a",
    "b",
    "ab",
    "a.b",
    "文档",
    "a b",
    "[a]",
    "a+",
    "#a",
    "!a",
    "a&~<",
    'a"@',
    "😀",
    "-",
]
GLOB_PARTS = [*NAME_PARTS, "*", "*", "**", "?", "a*", "*b", "[ab]", "[!a]*", "[a-c]?", r"\[a\]"]


@contextmanager
def kb_on(engine, folder):
    kb = Kb(folder)
    if engine == "tantivy":
        yield kb
        return
    with temporary_indexes() as indexes:
        kb.configure(after=indexes.table(shards=2))
        yield kb


@pytest.fixture(params=ENGINES)
def kb(request, tmp_path):
    with kb_on(request.param, tmp_path) as kb:
        yield kb


@pytest.fixture(scope="module", params=ENGINES)
def reader(request, tmp_path_factory):
    """PAGES, in an index that also holds replaced and removed records."""
    with kb_on(request.param, tmp_path_factory.mktemp("kb")) as kb:
        kb.index(PAGES | {"a.md": "red redundant", "gone.md": "red fox redundant"})
        (kb.folder / "wiki/gone.md").unlink()
        assert not kb.index({"a.md": PAGES["a.md"]}).compacted
        yield reader_of(kb)


def reader_of(kb, cached_reader=None):
    return open_reader(load_settings(kb.folder), cached_reader)


def word(text):
    return Term(fields.WORDS, text)


def ranked(reader, *arguments, **options):
    return [record.path for record in reader.search([Search(*arguments, **options)])[0]]


def matching(reader, node):
    return sorted(record.path for record in reader.record_terms(reader.keys(node)))


def bodies(reader):
    return {record.path: record.text for record in all_records(reader)}


@pytest.mark.parametrize(
    ("node", "paths"),
    [
        (word("fox"), ["a.md", "b.md"]),
        (Phrase(fields.WORDS, ("red", "fox")), ["a.md"]),
        (Phrase(fields.GRAMS, ("数据", "据库")), ["in/c.md"]),
        (OneOf(fields.PATH, ("b.md", "none.md")), ["b.md"]),
        (Prefix(fields.ID, "wiki:in/"), ["in/c.md"]),
        (any_of([Prefix(fields.ID, "wiki:a."), Prefix(fields.ID, "wiki:.")]), ["a.md"]),
        (Range(fields.UPDATED, 1704067200, 1706745600), ["a.md", "in/c.md"]),
        (Combined((word("red"),), (word("fox"),), (word("wolf"),)), ["a.md", "in/c.md"]),
        (OneOf(fields.PATH, ()), []),
        (any_of([]), []),
        (any_of([any_of([]), OneOf(fields.PATH, ())]), []),
        (Combined(must_not=(word("fox"),)), []),
        (PathGlob(()), []),
    ],
)
def test_each_node_matches_its_records_and_an_empty_one_matches_none(reader, node, paths):
    assert matching(reader, node) == paths
    assert reader.count([node, node]) == reader.count([EVERYTHING] * 2, node) == [len(paths)] * 2
    assert sorted(ranked(reader, node, 20)) == sorted(ranked(reader, EVERYTHING, 20, node)) == paths


def test_an_unknown_node_is_refused(reader):
    with pytest.raises(AssertionError):
        reader.count([EVERYTHING], any_of([object()]))


def test_terms_are_listed_with_counts_of_live_and_visible_records(reader):
    red, tags = Prefix(fields.WORDS, "red"), Prefix(fields.STRUCTURED, "tag:")
    not_a = none_of([Term(fields.PATH, "a.md")])
    asked = [(red, EVERYTHING), (red, not_a), (tags, EVERYTHING), (tags, any_of([]))]
    assert reader.terms([*asked, (Prefix(fields.WORDS, "fo"), EVERYTHING)]) == [
        {"red": 3, "redwood": 1},
        {"red": 2, "redwood": 1},
        {"tag:dev": 1, "tag:ops": 2},
        {},
        {"fox": 2},
    ]
    assert reader.terms([(Prefix(fields.SOURCE, ""), EVERYTHING)]) == [{"wiki": len(PAGES)}]


def test_weights_and_term_frequency_set_the_order_and_a_filter_applies_first(reader):
    red = Scored(word("red"), 1.0, flat=False)
    assert ranked(reader, red, 3) == ["a.md", "b.md", "in/c.md"]
    assert ranked(reader, any_of([red, Scored(word("redwood"), 5.0)]), 1) == ["in/c.md"]
    assert ranked(reader, any_of([red]), 1, none_of([word("fox")])) == ["in/c.md"]
    assert ranked(reader, any_of([red]), 5, word("plum")) == []


def test_ties_are_in_the_order_of_the_id_key(reader):
    plum = Scored(word("plum"), 1.0)
    (tie,) = reader.search([Search(plum, 2, whole_tie=True)])
    order = reader.numbers(fields.ID_KEY, [record.key for record in tie])
    assert len(order) == 8 and order == sorted(order)
    assert ranked(reader, plum, 3) == [record.path for record in tie[:3]]


def test_copies_count_as_one_toward_a_limit_on_distinct_records(reader):
    node = any_of([Scored(word("plum"), 1.0), Scored(Term(fields.FOLDER, "copy/"), 1.0)])
    found = ranked(reader, node, 2, distinct=True)
    assert [path.startswith("copy/") for path in found] == [True] * 5 + [False]


def test_a_sorted_search_is_read_page_by_page(reader):
    pages = [ranked(reader, word("red"), 2, sort=fields.UPDATED, offset=n) for n in (0, 2, 4)]
    assert pages == [["b.md", "in/c.md"], ["a.md"], []]


def test_records_come_back_whole_and_in_the_order_asked(reader):
    keys = reader.keys()[::-1]
    reader.search([Search(EVERYTHING, 1)], prefetch=Prefetch(keys[:3], EVERYTHING))
    records = reader.records(keys)
    assert {record.path: record.text for record in records} == PAGES
    assert [r.id for r in records] == [terms.id for terms in reader.record_terms(keys)]


def test_totals_are_of_live_records(reader):
    assert reader.totals() == reader.summary.groups
    assert sum(group.records for group in reader.summary.groups) == len(PAGES)
    assert [(g.source, g.kind, g.records) for g in reader.totals(word("fox"))] == [
        ("wiki", "page", 2)
    ]


def test_thousands_of_clauses_are_taken(reader):
    absent = [word(f"none{n}") for n in range(1500)]
    heavy = Scored(word("redwood"), 2.0)
    assert ranked(reader, any_of([*(Scored(w, 1.0) for w in absent), heavy]), 5) == ["in/c.md"]
    denied = [Prefix(fields.ID, f"wiki:{n}~") for n in range(1030)] + [Prefix(fields.ID, "wiki:a")]
    assert ranked(reader, word("fox"), 5, none_of(absent + denied)) == ["b.md"]
    assert reader.count([*absent[:1100], word("fox")]) == [0] * 1100 + [2]


def test_globs_match_what_pathspec_matches_on_random_paths(kb):
    chance = random.Random(1)

    def joined(parts, most):
        return "/".join(chance.choices(parts, k=chance.randint(1, most)))

    paths = sorted({joined(NAME_PARTS, 4) for _ in range(300)} | {"", "a\nb/a", "a/b\n"})
    kb.index({})
    with drafting(kb, from_scratch=True) as (writer, commit):
        writer.include(part_of(kb, writer, paths))
        commit()
        writer.publish()
    ends = ["", "", "/"]
    globs = [chance.choice(ends) + joined(GLOB_PARTS, 3) + chance.choice(ends) for _ in range(200)]
    sets = [(glob,) for glob in [*globs, "**", "*", "*/", "/", " ", "./a", "a\\ ", "[a"]]
    sets += zip(globs[:40], globs[40:], strict=False)
    listings = reader_of(kb).terms([(Prefix(fields.PATH, ""), PathGlob(each)) for each in sets])
    assert sum(map(bool, listings)) > 75
    for each, listing in zip(sets, listings, strict=True):
        assert list(listing) == list(filter(any_glob_matcher(each), paths)), each


@contextmanager
def drafting(kb, from_scratch=False):
    """Give a writer, and a function that commits it with no change to the file table."""
    settings = load_settings(kb.folder)
    store = open_store(settings)
    with (
        store.lock(0),
        store.examine(False).writer(store.last_run_id() + 1, from_scratch) as writer,
    ):
        yield writer, lambda: writer.commit({}, {}, configured_analysis(settings), {})


def part_of(kb, writer, paths):
    """Write a finished part with a record for each path."""
    analyzer, part = OpenIndex(reader_of(kb)).analyzer, writer.new_part()
    for path in paths:
        values = f"wiki:{path}", "tool", "wiki", path, "t", [], "", "new", "new", "en"
        record = Record(*values, ToolDetail("", {}))
        record.file, record.digest = path, "ab"
        part.add([at_once(document_steps(record, analyzer, 64))])
    part.finish()
    return part


def test_a_reader_sees_nothing_of_a_draft_and_then_only_its_included_parts(kb):
    kb.index({"a.md": "old"})
    before = reader_of(kb)
    with drafting(kb) as (writer, commit):
        part_of(kb, writer, ["of-a-dead-worker"])
        writer.include(part_of(kb, writer, ["b"]))
        writer.remove("wiki", "a.md")
        commit()
        assert reader_of(kb, before) is before
        assert bodies(reader_of(kb)) == {"a.md": "old"}
        writer.publish()
    assert list(bodies(reader_of(kb, before))) == ["b"]
    assert bodies(before) == {"a.md": "old"}


def test_a_draft_that_is_left_never_shows(kb):
    kb.index({"a.md": "old"})
    with drafting(kb) as (writer, _):
        writer.include(part_of(kb, writer, ["abandoned"]))
    kb.index({"b.md": "new"})
    assert bodies(reader_of(kb)) == {"a.md": "old", "b.md": "new"}


def test_a_reader_outlasts_a_rebuild(kb):
    kb.index({"a.md": "old"})
    before = reader_of(kb)
    kb.write("wiki/a.md", "new")
    kb.catalog.rebuild()
    assert (bodies(before), bodies(reader_of(kb, before))) == ({"a.md": "old"}, {"a.md": "new"})


def test_a_second_writer_is_turned_away(kb):
    with open_store(load_settings(kb.folder)).lock(0), pytest.raises(BusyError):
        kb.catalog.sync()
    assert kb.catalog.sync().outcome == "ok"


def test_the_file_table_is_read_by_the_start_of_a_key(kb):
    kb.index({"a.md": "a", "in/b.md": "b", "in/c.md": "c"})
    (kb.folder / "wiki/in/c.md").unlink()
    kb.index({"in/b.md": "longer"})
    store = open_store(load_settings(kb.folder))
    files = store.examine(False, prefixes=[("wiki", "in/")]).files["wiki"]
    assert {file: entry.size for file, entry in files.items()} == {"in/b.md": 6}
    assert sorted(store.examine(True).files["wiki"]) == ["a.md", "in/b.md"]


def test_one_entry_of_the_ledger_takes_the_place_of_the_last_ones(kb):
    store = open_store(load_settings(kb.folder))
    with store.lock(0):
        for number in (1, 2, 3):
            store.ledger.append(Run(number, "2024-01-01", outcome="ok"), None)
        for count, number in ((2, 4), (1, 5)):
            store.ledger.replace_last(count, Run(number, "2024-01-01", outcome="ok"))
        store.ledger.note_start(Run(6, "2024-01-01"))
        assert store.ledger.read(has_lock=False).unfinished.outcome == "running"
    runs = store.ledger.read(has_lock=False).every_run
    assert [(run.id, run.outcome) for run in runs] == [(1, "ok"), (5, "ok"), (6, "interrupted")]


def test_upkeep_from_no_index_to_a_rebuild_with_a_source_away(kb):
    for command in (lambda: kb.paths("x"), kb.catalog.status, kb.catalog.check):
        with pytest.raises(IndexMissingError):
            command()
    assert kb.catalog.sync(dry_run=True).outcome == "ok" and kb.catalog.runs().runs == []
    kb.write("tools/t.json", {"tools": [{"name": "t", "description": "w" * 40_000}]})
    assert kb.index({"a.md": "apple", "b.md": f"---\nkey: {'长' * 12_000}\n---\npear"}).added == 3
    kb.write("wiki/a.md", "quince")
    assert kb.catalog.status().pending.updated == 1 and kb.catalog.search("apple").hits[0].stale
    assert kb.catalog.sync(paths=[kb.folder / "wiki/a.md"]).updated == 1
    shutil.rmtree(kb.folder / "wiki")
    assert kb.catalog.rebuild().outcome == "partial"
    (hit,) = Catalog.open(kb.folder).search("quince").hits
    assert hit.stale and kb.catalog.check().ok and kb.catalog.status().records == 3
    assert [run.kind for run in kb.catalog.runs().runs] == ["build", "sync", "rebuild"]


def test_a_caller_with_no_allow_rule_gets_nothing(kb):
    kb.write(
        "policy.toml",
        '[caller.none]\n[caller.some]\n[[rule]]\neffect = "allow"\ncallers = ["some"]\n'
        '[[rule]]\neffect = "deny"\npaths = ["secret/"]\n',
    )
    kb.configure(before='policy = "policy.toml"')
    kb.index({"open.md": "plan", **{f"secret/plan{n}.md": f"plan plan {n}" for n in range(70)}})
    assert kb.paths("plan", caller="none") == []
    assert kb.paths("plan", caller="some", k=1) == ["open.md"]
