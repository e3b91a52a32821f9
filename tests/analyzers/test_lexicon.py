import os
import subprocess
import sys
from pathlib import Path

import pytest
from mulu.analyzers.english import stem
from mulu.analyzers.lexicon import build
from mulu.analyzers.lexicon import store as lexicon
from mulu.analyzers.lexicon.cedict import glosses
from mulu.analyzers.lexicon.glossary import parse_glossary, term_key
from mulu.analyzers.lexicon.table import DamagedTableError, Table, pack
from mulu.analyzers.lexicon.to_chinese import start_of_words
from mulu.data import read_text
from support import MULU


def terms(key):
    return {(found.origin, found.term) for found in lexicon.equivalents_of(key)}


def test_each_source_is_compiled_both_ways():
    assert {("regional", "软件"), ("cc-cedict", "software")} <= terms("软体")
    assert ("cc-cedict", "图书馆") in terms(term_key("libraries"))
    assert ("built-in", "负载均衡") in terms(term_key("Load-balancing"))
    assert "数据库" in lexicon.words_with_sound("shujuku")


def test_glosses_leave_out_notes_and_descriptions():
    found = dict(glosses("to employ (sb)/CL:個|个[ge4]/sports team", is_name=False))
    assert list(found) == ["employ", "sports team", "sports", "team"]
    assert found["employ"] > found["sports team"] > found["team"]
    assert dict(glosses("Warsaw, capital of Poland", is_name=True)) == {"warsaw": 1.0}


def test_glossary_lines():
    text = "# note\n限流 ＝ rate limiting # why\nalone\nC# = C sharp\n"
    assert parse_glossary(text) == ([["限流", "rate limiting"], ["C#", "C sharp"]], [3])
    assert parse_glossary(read_text("glossary.txt")) == (build.built_in_glossary(), [])


def test_a_table_finds_keys_and_prefixes_across_its_blocks():
    rows = [("a", "first"), *(("ab", str(n)) for n in range(300)), ("abc", "x"), ("字", "last")]
    table = Table(pack([f"{key}\t{value}".encode() for key, value in rows]))
    assert table.starting_with("ab\t") == [str(n) for n in range(300)]
    assert table.starting_with("ab")[-2:] == ["\t299", "c\tx"]
    assert [table.starting_with(f"{key}\t") for key in ("", "a", "b", "字", "\udc80")] == [
        *([], ["first"], [], ["last"], [])
    ]


def test_a_table_tells_a_key_from_the_start_of_keys_in_any_block():
    keys = [f"{number:03d}x" for number in range(300)]
    table = Table(pack([f"{key}\t{value}".encode() for key in keys for value in ("old", key)]))
    assert [table.find(key) for key in keys] == keys
    assert {table.find(key[:-1]) for key in keys} == {""}
    assert {table.find(key) for key in ("!", "000y", "001xx", "300", "\udc80")} == {None}


def test_a_table_notices_any_changed_byte():
    content = pack([b"key\tvalue"])
    for at in range(len(content)):
        changed = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        with pytest.raises(DamagedTableError):
            Table(changed).starting_with("key")


def test_english_rows_worked_out_word_by_word_equal_the_compiled_ones():
    lexicon.compile_for(records=10**6)
    lines = Table(Path(lexicon.table_path("english")).read_bytes()).text().decode().split("\n")
    rows = dict(line.split("\t", 1) for line in lines[1:])
    respelt = map(stem, ["colour", "cafe", "dying", "happy", "possibility", "hoping"])
    for key in [*list(rows)[::2500], *respelt]:
        assert lexicon._rows_with(key.split()[0]).get(key) == rows.get(key), key


def test_every_word_of_the_dictionary_starts_as_its_stem_says():
    words = map(bytes.decode, set(lexicon._entry_finder()._words.split()))
    assert [word for word in words if not word.startswith(start_of_words(stem(word)))] == []


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder for the processes that a test starts."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "mulu"


def search(kb, query):
    return subprocess.check_output([*MULU, "-C", kb.folder, "search", query], text=True)


def test_a_first_sync_and_lookup_compile_only_what_they_read(kb, cache):
    kb.index({"a.md": "公共图书馆"})
    for path in cache.glob("lexicon-*"):
        assert path.suffix == ".frequencies"
    assert "wiki:a.md" in search(kb, "libraries")
    assert {path.suffix for path in cache.glob("lexicon-*")} == {
        ".cedict",
        ".frequencies",
        ".terms",
    }


def test_a_process_that_needs_many_english_words_compiles_them_all(cache):
    script = (
        "from mulu.analyzers.lexicon.store import equivalents_of\n"
        "for n in range(50): equivalents_of(f'word{n}')\n"
        "assert '图书馆' in [found.term for found in equivalents_of('librari')]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(cache.glob("*.english"))


def test_a_damaged_cache_is_made_again(kb, cache):
    kb.index({"a.md": "Public libraries"})
    search(kb, "图书馆")
    whole = {path: path.read_bytes() for path in cache.glob("lexicon-*")}
    (senses,), (terms,) = cache.glob("*.senses"), cache.glob("*.terms")
    senses.write_bytes(whole[senses].replace(b"/library/", b"/lxbrary/"))
    os.truncate(terms, 5000)
    assert "wiki:a.md" in search(kb, "图书馆")
    assert {path: path.read_bytes() for path in cache.glob("lexicon-*")} == whole


def test_a_cache_that_cannot_be_written_is_done_without(kb, cache):
    cache.parent.write_text("a file, where the folder should be")
    kb.index({"a.md": "公共图书馆"})
    assert "wiki:a.md" in search(kb, "libraries")


def test_processes_that_compile_at_once_all_answer(kb, cache):
    kb.index({"a.md": "Public libraries"})
    command = [*MULU, "-C", kb.folder, "search", "图书馆"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert all(b"wiki:a.md" in process.communicate()[0] for process in processes)
    assert not list(cache.glob("*.tmp"))
