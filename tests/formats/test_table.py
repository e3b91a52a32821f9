"""One row in the table of formats is all that a sync needs in order to read a new kind of file."""

import pytest
from mulu.pipeline.formats import table
from mulu.pipeline.sources import local
from sync_support import records


@pytest.fixture
def slides(monkeypatch):
    """Adds a format whose files hold their slides backwards. Returns what it has extracted."""
    extracted = []

    def extract(content, encoding, warn):
        extracted.append(content)
        return table.Extracted(content[::-1].decode(), [1, 3], {"title": "Harbour"})

    def install(version):
        row = table.Format("slides", (".slides",), 2**20, version, extract)
        monkeypatch.setattr(table, "FORMATS", (table.MARKDOWN, row))
        extracted.clear()
        return extracted

    return install


def test_a_file_of_another_format_is_a_page_within_its_own_limit(kb, slides, monkeypatch):
    monkeypatch.setattr(local, "MAX_PAGE_BYTES", 2**10)
    slides(1)
    run = kb.index({"a.SLIDES": b"boats\n\nmoor"[::-1], "big.slides": b"x" * (2**20 + 1)})
    (record,) = records(kb.state)
    assert (record.title, record.detail.page_starts) == ("Harbour", [1, 3])
    assert kb.paths("boats") == ["a.SLIDES"]
    assert ["limit of 1 MiB" in problem.message for problem in run.problems] == [True]


def test_a_new_version_reads_only_its_own_files_again(kb, slides):
    slides(1)
    kb.index({"a.slides": b"staob", "b.md": "boats"})
    assert kb.catalog.sync().cost.files_analyzed == 0
    extracted = slides(2)
    assert (kb.catalog.sync().cost.files_analyzed, extracted) == (1, [b"staob"])
    assert kb.catalog.sync().cost.files_analyzed == 0


def test_parsing_a_stored_page_again_extracts_nothing(kb, slides):
    slides(1)
    kb.index({"zh/a.slides": "每晚备份数据库。".encode()[::-1]})
    extracted = slides(1)
    kb.index({"en/a.slides": b"The database is backed up every night."[::-1]})
    (page,) = [record for record in records(kb.state) if record.detail.original_page]
    assert (page.title, page.text, page.detail.page_starts) == (
        "Harbour",
        "每晚备份数据库。",
        [1, 3],
    )
    assert len(extracted) == 1
