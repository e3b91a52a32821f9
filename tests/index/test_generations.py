import errno
import os
import stat

import pytest
from mulu.pipeline.files.checksums import verify_checksum, with_checksum
from mulu.pipeline.index.engine import all_records
from mulu.pipeline.index.tantivy.reader import current_reader
from sync_support import assert_equals_fresh_build, generation, pages


def inodes(kb):
    return {path.name: path.stat().st_ino for path in generation(kb.state).folder.glob("*.store")}


def test_a_sync_links_the_old_segments_instead_of_copying_them(kb):
    kb.index(pages(30))
    before = inodes(kb)
    kb.index({"new.md": "new"})
    assert before.items() < inodes(kb).items()


def test_segments_are_copied_where_there_are_no_hard_links(kb, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EPERM, "no hard links here")

    kb.index(pages(30))
    monkeypatch.setattr(os, "link", refuse)
    kb.index({"p0.md": "edited"})
    assert kb.catalog.check().ok
    assert_equals_fresh_build(kb.catalog, ["common"])


def test_a_reader_keeps_a_generation_that_was_removed(kb):
    kb.index({"a.md": "before"})
    held = current_reader(kb.state)
    kb.index({"a.md": "after"})
    assert not held.generation.folder.exists()
    assert [record.text for record in all_records(held)] == ["before"]
    assert [r.text for r in all_records(current_reader(kb.state, held))] == ["after"]


def test_the_state_folder_is_private(kb):
    kb.catalog.sync()
    assert stat.S_IMODE(kb.state.stat().st_mode) == 0o700


def test_a_checksummed_line_has_the_documented_form():
    assert (
        with_checksum({"generation": None}) == b'{"crc32":"8a0372cd","data":{"generation":null}}\n'
    )


def test_every_flipped_bit_and_cut_of_a_checksummed_line_is_noticed():
    line = with_checksum({"名": [1, "a"]})
    assert verify_checksum(line) == {"名": [1, "a"]}
    for at in range(len(line)):
        flips = [line[:at] + bytes([line[at] ^ 1 << bit]) + line[at + 1 :] for bit in range(8)]
        for damaged in (line[:at], *flips):
            with pytest.raises(ValueError):
                verify_checksum(damaged)


def test_small_syncs_merge_their_own_segments_and_leave_the_large_one(kb):
    kb.index(pages(250))
    (large,) = inodes(kb).items()
    for number in range(20):
        kb.index({f"p{number}.md": "common edited"})
        assert large in inodes(kb).items() and len(inodes(kb)) <= 8
    assert len(list(generation(kb.state).folder.glob("*.terms"))) == 1
    assert_equals_fresh_build(kb.catalog, ["common", "edited"])


def test_deletions_reach_more_segments_than_one_writer_is_shown(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.index.tantivy.writer._SMALL_SEGMENT_DOCUMENTS", 0)
    for folder in range(9):
        kb.index({f"{folder}/{path}": text for path, text in pages(8).items()})
    before = inodes(kb)
    assert kb.index({f"{folder}/p0.md": "edited" for folder in range(9)}).updated == 9
    assert len(before) == 9 and before.items() < inodes(kb).items()
    assert_equals_fresh_build(kb.catalog, ["common", "edited"])
