"""Documents in a sync: who opts in, what is extracted when, and what a bad file costs."""

import json
import zlib

import pytest
from cluster_support import temporary_indexes
from document_files import docx, pdf
from endpoints import Endpoint
from mulu.pipeline.sync import extraction, runner, workers
from mulu.pipeline.sync.apply import commit

BOATS, NETS = pdf("The boats are moored."), docx("The nets are dried.")


def stored_texts(kb):
    files = sorted(kb.state.glob("extracted/*"))
    return " ".join(json.loads(zlib.decompress(file.read_bytes()))[2] for file in files)


def set_documents(kb, line):
    config = (kb.folder / "mulu.toml").read_text()
    kb.write("mulu.toml", config.replace("documents = true", line))


def causes(run):
    return {problem.path: problem.message for problem in run.problems}


def test_a_source_without_the_key_says_once_what_it_passes_over(kb):
    set_documents(kb, 'exclude = ["c.*"]')
    for name in ("a.pdf", "b.txt", "c.pdf"):
        kb.write(f"wiki/{name}", BOATS)
    run = kb.catalog.sync(strict=True)
    (notice,) = run.notices
    assert "2 documents" in notice.message and "`documents = true`" in notice.message
    assert (run.outcome, run.records, kb.catalog.sync().notices) == ("ok", 0, [])


def test_a_page_with_only_a_heading_is_the_page_of_its_hit(kb):
    pages = "The boats are moored.", "# Lighthouses", "The nets are dried in the sun."
    kb.index({"a.pdf": pdf(*pages)})
    (hit,) = kb.catalog.search("lighthouses").hits
    assert hit.page == 2 and hit.snippet.startswith("Lighthouses")


def test_each_content_is_extracted_once(kb):
    files = {"a.pdf": BOATS, "copy.pdf": BOATS, "b.docx": NETS, "~$b.docx": b"\x05owner"}
    run = kb.index(files)
    assert (run.cost.files_extracted, run.records, run.problems) == (2, 3, [])
    (kb.folder / "wiki/b.docx").rename(kb.folder / "wiki/c.docx")
    runs = [kb.catalog.sync(), kb.catalog.rebuild()]
    kb.configure(after="[analysis]\nmax_signals = 5")
    runs.append(kb.catalog.sync())
    assert [(r.cost.files_analyzed, r.cost.files_extracted) for r in runs] == [
        (1, 0),
        (3, 0),
        (3, 0),
    ]
    assert kb.paths("nets") == ["c.docx"]


def test_workers_extract_each_content_once(kb, monkeypatch):
    monkeypatch.setattr(runner, "_WORKERS_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "batches", lambda jobs: ([job] for job in jobs))
    run = kb.index({"a.pdf": BOATS, "b.pdf": BOATS})
    assert (run.cost.files_extracted, run.records) == (1, 2)


def test_damaged_text_is_extracted_again(kb):
    kb.index({"a.docx": NETS})
    (file,) = kb.state.glob("extracted/*")
    content = file.read_bytes()
    file.write_bytes(content[:20] + bytes([content[20] ^ 1]) + content[21:])
    assert kb.catalog.rebuild().cost.files_extracted == 1
    assert file.read_bytes() == content


def test_a_failed_run_loses_no_extraction_and_leaves_no_deleted_text(kb, monkeypatch):
    kb.index({"note.md": "harbour"})
    monkeypatch.setattr("mulu.pipeline.sync.apply.commit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        kb.index({"a.txt": "boats", "b.txt": "nets"})
    monkeypatch.setattr("mulu.pipeline.sync.apply.commit", commit)
    (kb.folder / "wiki/b.txt").unlink()
    assert kb.catalog.sync().cost.files_extracted == 0
    assert stored_texts(kb) == "boats"


def test_text_goes_when_its_file_is_changed_deleted_excluded_or_switched_off(kb):
    kb.index({f"{word}.txt": word for word in ("boats", "nets", "ropes", "sails")})
    kb.index({"sails.txt": "oars"})
    assert sorted(stored_texts(kb).split()) == ["boats", "nets", "oars", "ropes"]
    (kb.folder / "wiki/nets.txt").unlink()
    kb.catalog.sync(paths=[kb.folder / "wiki/nets.txt"])
    assert sorted(stored_texts(kb).split()) == ["boats", "oars", "ropes"]
    set_documents(kb, 'documents = true\nexclude = ["ropes.txt"]')
    kb.catalog.sync()
    assert sorted(stored_texts(kb).split()) == ["boats", "oars"]
    set_documents(kb, "documents = false")
    run = kb.catalog.sync()
    assert (run.outcome, run.records, run.notices, stored_texts(kb)) == ("ok", 0, [], "")


def test_a_cluster_has_the_page_and_the_text_is_kept_and_removed_alike(kb):
    with temporary_indexes() as indexes:
        kb.configure(after=indexes.table())
        kb.index({"a.pdf": pdf("Welcome", "The boats are moored."), "b.docx": NETS})
        assert [(hit.path, hit.page) for hit in kb.catalog.search("boats").hits] == [("a.pdf", 2)]
        assert kb.catalog.rebuild().cost.files_extracted == 0
        (kb.folder / "wiki/a.pdf").unlink()
        kb.catalog.sync()
        assert stored_texts(kb).strip() == "The nets are dried."


def test_a_document_is_embedded_as_its_text(kb):
    with Endpoint() as endpoint:
        kb.configure(after=endpoint.table())
        kb.write("wiki/a.docx", NETS)
        assert kb.catalog.sync(dry_run=True).to_embed.texts == 1
        kb.catalog.sync()
        assert endpoint.inputs == ["The nets are dried."]


def test_a_dry_run_stores_no_text(kb):
    kb.index({"note.md": "harbour"})
    kb.write("wiki/a.txt", "boats")
    assert kb.catalog.sync(dry_run=True).added == 1
    assert not (kb.state / "extracted").exists()


def test_a_bad_file_is_named_costs_only_itself_and_is_not_tried_again(kb):
    bad = {
        "locked.pdf": (pdf("secret", locked=True), "needs a password"),
        "scan.pdf": (pdf(""), "has no text"),
        "half.pdf": (BOATS[:300], "cut short"),
        "half.docx": (NETS[:300], "cut short"),
        "half.ipynb": ('{"cells": [', "cut short"),
    }
    run = kb.index({"good.pdf": BOATS} | {name: content for name, (content, _) in bad.items()})
    assert {name: bad[name][1] in cause for name, cause in causes(run).items()} == dict.fromkeys(
        bad, True
    )
    assert (run.outcome, kb.paths("boats")) == ("ok", ["good.pdf"])
    for again in (kb.catalog.sync(), kb.catalog.rebuild()):
        assert (again.cost.files_extracted, causes(again)) == (0, causes(run))
    assert "half.docx" not in causes(kb.index({"half.docx": NETS}))


def test_a_document_that_gets_a_password_loses_its_text_and_one_cut_short_keeps_it(kb):
    kb.index({"a.pdf": BOATS, "b.docx": NETS, "note.md": "harbour"})
    kb.index({"a.pdf": pdf("The boats are moored.", locked=True), "b.docx": NETS[:300]})
    assert (kb.paths("boats"), kb.paths("nets")) == ([], ["b.docx"])
    assert "boats" not in stored_texts(kb)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"cpu_s": 0.2}, "takes too long"), ({"memory_bytes": 100 * 2**20}, "too much memory")],
)
def test_a_document_past_a_limit_costs_only_itself(kb, monkeypatch, limits, cause):
    monkeypatch.setattr(extraction, "LIMITS", extraction.Limits(**limits))
    run = kb.index({"big.docx": docx(*["boats"] * 400_000), "small.txt": "nets"})
    assert [cause in message for message in causes(run).values()] == [True]
    assert kb.paths("nets") == ["small.txt"]
    assert kb.catalog.rebuild().cost.files_extracted == 0


def test_links_lead_to_documents_and_a_bare_name_means_the_note(kb):
    page = "[[a]] [[a.pdf]] [[a.html]] [it](../x/a.pdf#page=1) [[nets]] [no](gone.pdf)"
    files = {"x/a.md": "note", "x/a.pdf": BOATS, "x/a.html": "<p>saved", "x/nets.docx": NETS}
    kb.index(files | {"y/from.md": page})
    links = kb.catalog.links("y/from.md")
    assert links.targets == {
        "a": "wiki:x/a.md",
        "a.pdf": "wiki:x/a.pdf",
        "a.html": "wiki:x/a.html",
        "../x/a.pdf#page=1": "wiki:x/a.pdf",
        "nets": "wiki:x/nets.docx",
        "gone.pdf": None,
    }
    assert links.broken == []
    for name in ("a.pdf", "a.html", "nets"):
        assert [ref.id for ref in kb.catalog.links(name).backlinks] == ["wiki:y/from.md"]
    assert kb.catalog.show("[[a]]").path == "x/a.md"
