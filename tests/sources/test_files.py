import os
import unicodedata

import pytest


def indexed(kb):
    return sorted(kb.paths("walrus", k=50, no_collapse=True))


def test_sources_are_never_written(kb):
    def state():
        found = [path for name in ("wiki", "cards") for path in (kb.folder / name).rglob("*")]
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in [kb.folder / "wiki", *found]
        }

    kb.write("wiki/deep/plain.md", "walrus")
    kb.write("wiki/broken.md", "---\r\ntitle: *x*\r\n---\r\n海象".encode("gbk"))
    kb.write("cards/a.json", {"name": "a", "skills": []})
    before = state()
    kb.catalog.sync()
    kb.catalog.rebuild()
    assert kb.paths("walrus", no_translate=True) == ["deep/plain.md"]
    assert state() == before


def test_odd_names_stay_apart_and_open(kb):
    names = ["a_b.md", "a-b.md", "a b.md", "🐳.md", "调度 器.md"]
    assert kb.index({name: f"walrus {name}" for name in names}).records == 5
    hits = kb.catalog.search("walrus").hits
    assert sorted(hit.path for hit in hits) == sorted(names)
    for hit in hits:
        on_disk = (kb.folder / "wiki" / hit.path).read_text(encoding="utf-8")
        assert on_disk == kb.catalog.show(hit.id).text == f"walrus {hit.path}"


def test_ids_are_escaped_and_in_nfc(kb):
    kb.index({"c#~1%.md": "walrus", unicodedata.normalize("NFD", "café.md"): "walrus"})
    ids = sorted(kb.ids("walrus", no_collapse=True))
    assert ids == ["wiki:c%23%7E1%25.md", "wiki:caf\xe9.md"]


def test_a_name_in_gbk_is_read(kb):
    try:
        kb.write("wiki/" + os.fsdecode("数据备份.md".encode("gbk")), "walrus")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    kb.catalog.sync()
    assert indexed(kb) == ["数据备份.md"]


def test_hidden_vendored_and_other_files_are_passed_over(kb):
    names = [".obsidian/a.md", ".a.md", "x/node_modules/a.md", "a.csv", "A.MD", "b.mdx"]
    assert kb.index(dict.fromkeys(names, "walrus")).problems == []
    assert indexed(kb) == ["A.MD", "b.mdx"]


@pytest.mark.parametrize(
    ("globs", "left"),
    [
        (["raw/**"], ["log.md", "x/log.md", "x/raw/草稿.md"]),
        (["raw"], ["log.md", "x/log.md"]),
        (["log.md", "草*"], ["raw/a.md", "raw/keep.md"]),
        (["./log.md", "raw/"], ["x/log.md"]),
        (["raw/**", "x", "!raw/keep.md"], ["log.md", "raw/keep.md"]),
    ],
)
def test_exclude(kb, globs, left):
    kb.write("mulu.toml", f'[[source]]\nname="wiki"\nkind="wiki"\npath="wiki"\nexclude={globs}')
    names = ["log.md", "raw/a.md", "raw/keep.md", "x/log.md", "x/raw/草稿.md"]
    kb.index(dict.fromkeys(names, "walrus"))
    assert indexed(kb) == left


def test_symlinks_are_followed_only_inside_the_source(kb):
    wiki = kb.folder / "wiki"
    kb.write("wiki/real/a.md", "walrus")
    (wiki / "inside").symlink_to("real")
    (wiki / "real" / "up").symlink_to("..")
    (wiki / "self.md").symlink_to("self.md")
    (wiki / "out.md").symlink_to(kb.write("secret.md", "walrus"))
    problems = {problem.path: problem.message for problem in kb.catalog.sync().problems}
    assert indexed(kb) == ["inside/a.md", "real/a.md"]
    assert "leaves the source" in problems["out.md"]
    assert "loops" in problems["self.md"]
    assert "loops" in problems["real/up"]


def test_bad_files_are_named_and_the_rest_is_indexed(kb):
    os.mkfifo(kb.folder / "wiki" / "pipe.md")
    kb.write("tools/cut.json", '{"tools": [\n{"name": ')
    run = kb.index({"good.md": "walrus", "image.md": bytes(range(256))})
    problems = {problem.path: problem.message for problem in run.problems}
    assert (run.outcome, indexed(kb)) == ("ok", ["good.md"])
    assert "not a regular file" in problems["pipe.md"]
    assert "binary" in problems["image.md"]
    assert "line 2" in problems["cut.json"]


def test_a_source_may_be_one_file(kb):
    kb.write("notes.txt", "walrus")
    kb.write("mulu.toml", '[[source]]\nname = "n"\nkind = "wiki"\npath = "notes.txt"')
    kb.catalog.sync()
    assert kb.ids("walrus") == ["n:notes.txt"]
