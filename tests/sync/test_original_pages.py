"""A Chinese page is analyzed with the page that it translates."""

import pytest
from sync_support import assert_equals_fresh_build, pages, records

CHINESE = "每晚对数据库做一次全量备份。"
ENGLISH = "The database is backed up in full every night."


def originals(kb):
    return {r.path: r.detail.original_page for r in records(kb.state) if r.detail.original_page}


def test_each_chinese_spelling_of_a_path_finds_its_original(kb):
    paired = {"zh/a.md": "en/a.md", "zh-TW/a.md": "en/a.md", "b.zh.md": "b.md"}
    paired["d/cn/c.md"] = "d/c.md"
    chinese = dict.fromkeys([*paired, "zh/alone.md"], CHINESE)
    kb.index(chinese | dict.fromkeys([*paired.values(), "c.md"], ENGLISH))
    assert originals(kb) == paired


@pytest.mark.parametrize("paths", [None, ["wiki/en/a.md"], ["wiki/en"]])
def test_a_page_follows_its_original_without_counting_as_updated(kb, paths, monkeypatch):
    def learn(self, page, original):
        if original:
            page.record.detail = page.record.detail._replace(original_page=original.record.text)

    monkeypatch.setattr("mulu.pipeline.sync.analyze.Learner.learn", learn)
    kb.index(pages(20) | {"zh/a.md": "甲"})
    for text in ("added", "changed"):
        kb.write("wiki/en/a.md", text)
        run = kb.catalog.sync(paths)
        assert run.changes.added + run.changes.updated == ["wiki:en/a.md"]
        assert originals(kb) == {"zh/a.md": text}
    kb.index({"zh/a.md": "乙"})
    assert originals(kb) == {"zh/a.md": "changed"}
    (kb.folder / "wiki/en/a.md").unlink()
    assert (kb.catalog.sync(paths).updated, originals(kb)) == (0, {})
    assert_equals_fresh_build(kb.catalog)


def test_originals_that_a_guard_held_are_paired_again_when_they_return(kb):
    kb.index({f"en/{path}": ENGLISH for path in pages(12)} | {"zh/p0.md": CHINESE})
    (kb.folder / "wiki/en").rename(kb.folder / "away")
    assert kb.catalog.sync().outcome == "partial"
    (kb.folder / "away").rename(kb.folder / "wiki/en")
    kb.catalog.sync()
    assert originals(kb) == {"zh/p0.md": "en/p0.md"}


def test_workers_pair_pages_too(kb, monkeypatch):
    monkeypatch.setattr("mulu.pipeline.sync.runner._WORKERS_FROM_BYTES", 0)
    texts = {"en": ENGLISH, "zh": CHINESE}
    kb.index({f"{lang}/{path}": text for lang, text in texts.items() for path in pages(150)})
    assert originals(kb) == {f"zh/{path}": f"en/{path}" for path in pages(150)}
