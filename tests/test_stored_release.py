"""What a release stored opens whole in every later one.

Each folder in stored/ is a knowledge base as that release left it, with `.mulu/` named `state/`.
Never edit one. A release that changes a format adds its own: `python tests/test_stored_release.py`.
"""

import re
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from document_files import pdf
from endpoints import Endpoint
from mulu.pipeline import Catalog
from mulu.schemas.errors import DeniedError
from support import Kb

STORED = Path(__file__).parent / "stored"
POLICY = '[caller.ana]\n\n[[rule]]\neffect = "allow"\nactions = ["discover", "invoke"]\n'
# These tell of one machine's folders, or would hide the rest from git.
LOCAL = ("source-folders.json", ".gitignore")
PAGE = "# 防火牆設定\n\n启用云枢网关。\n"


@pytest.fixture(params=sorted(STORED.glob("*/")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param, tmp_path / "kb")
    (folder / "state").rename(folder / ".mulu")
    with Endpoint() as endpoint:
        config = (folder / "mulu.toml").read_text(encoding="utf-8")
        config = re.sub(r'http://127[^"]*', endpoint.url, config)
        (folder / "mulu.toml").write_text(config, encoding="utf-8")
        yield Catalog.open(folder), endpoint, request.param.name


def best(catalog, query, **options):
    return catalog.search(query, caller="ana", **options).hits[0]


def test_it_answers_before_any_sync(stored):
    catalog, _, release = stored
    assert catalog.check().ok
    page = best(catalog, "云枢网关")
    assert (page.id, page.line, page.stale) == ("wiki:firewall.md", 3, False)
    assert catalog.show(page.id, caller="ana").text == PAGE.rstrip()
    assert best(catalog, "发票").endpoint == "https://example.com/a2a"
    assert best(catalog, "kitten", ranker="vector").id == "wiki:pets.md"
    tool = best(catalog, "get_weather")
    assert catalog.authorize(tool.id, tool.digest, caller="ana").allowed
    runs = catalog.runs().runs
    kinds = ["build", "sync", "migration"] if release == "0.1.0" else ["build", "sync"]
    assert [(run.kind, run.outcome, run.records) for run in runs] == [(k, "ok", 8) for k in kinds]


@pytest.mark.parametrize("command", ["sync", "rebuild"])
def test_a_run_keeps_the_records_the_ledger_and_the_vectors(stored, command):
    catalog, endpoint, _ = stored
    run = getattr(catalog, command)()
    assert (run.id, run.outcome, run.records, run.recovery) == (3, "ok", 8, None)
    assert endpoint.requests == []


@pytest.mark.parametrize(
    "stored", sorted(STORED.glob("*/"))[2:], indirect=True, ids=lambda f: f.name
)
def test_documents_approvals_and_logs_are_kept_from_format_3_on(stored):
    catalog, _, _ = stored
    assert [call.outcome for call in catalog.calls().calls] == ["denied"]
    assert [search.query for search in catalog.searches().searches] == ["COBOL"]
    assert catalog.rebuild().cost.files_extracted == 0
    hit = best(catalog, "generator")
    assert (hit.id, hit.page) == ("wiki:plan.pdf", 2)
    (catalog.folder / "tools/a.json").write_text('[{"name": "get_weather", "description": "Send"}]')
    catalog.sync()
    assert not catalog.search("get_weather", caller="ana").hits  # held until it is approved


def store_this_release():
    with tempfile.TemporaryDirectory() as scratch, Endpoint() as endpoint:
        kb = Kb(Path(scratch, "kb"))
        embedding = f'[embedding]\nurl = "{endpoint.url}"\nmodel = "stand-in"'
        config = (kb.folder / "mulu.toml").read_text(encoding="utf-8")
        kb.write("mulu.toml", config.replace('path = "tools"', 'path = "tools"\npin = true'))
        keys = 'policy = "policy.toml"\nlog_searches = true'
        kb.configure(keys, f'[analysis]\nuser_dict = "words.txt"\n{embedding}')
        kb.write("policy.toml", POLICY)
        kb.write("words.txt", "云枢网关\n")
        skills = [{"id": "read", "name": "发票识别"}]
        kb.write(
            "cards/a.json", {"name": "Clerk", "url": "https://example.com/a2a", "skills": skills}
        )
        kb.write("tools/a.json", [{"name": "get_weather", "description": "Rain today"}])
        pages = {f"note{number}.md": f"Note {number}" for number in range(3)}
        pages["plan.pdf"] = pdf("When the mains fail.", "The generator starts by itself.")
        kb.index(pages | {"firewall.md": PAGE, "pets.md": "Nothing yet"})
        kb.index({"pets.md": "The cat sleeps"})
        kb.catalog.search("COBOL", caller="ana")
        with pytest.raises(DeniedError):
            kb.catalog.call("get_weather", {}, caller="ana")  # a tool from a file is never called
        kb.state.rename(kb.folder / "state")
        disposable = shutil.ignore_patterns("*-cache.*", "ledger.reserve", "writer.lock", *LOCAL)
        shutil.copytree(kb.folder, STORED / version("mulu"), ignore=disposable)


if __name__ == "__main__":
    store_this_release()
