import pytest
from lint_support import CLEAN, LintKb


@pytest.fixture
def wiki(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return LintKb(tmp_path / "kb")


@pytest.fixture
def llm_wiki(wiki):
    return wiki.pages(CLEAN)
