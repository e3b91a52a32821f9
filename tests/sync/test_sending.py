"""What the embedding endpoint is sent, what is said of that beforehand, and what is left behind."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from cluster_support import temporary_indexes
from endpoints import Endpoint
from mulu.pipeline.cli.views.runs import describe_run, print_status
from mulu.pipeline.models.vector_cache import CACHE_NAME
from mulu.schemas.record import digest_of
from mulu.schemas.status import Embedded

PAGES = {"a.md": "A cat.", "hr/pay.md": "A zebra's car."}
OPEN = '[caller.bob]\n[caller.eve]\n[[rule]]\neffect = "allow"\n'
DENY = '[[rule]]\neffect = "deny"\npaths = ["hr/**"]\n'


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


def replace_in_config(kb, old, new):
    text = (kb.folder / "mulu.toml").read_text(encoding="utf-8")
    assert old in text
    kb.write("mulu.toml", text.replace(old, new))


def set_on_source(kb, name, line):
    replace_in_config(kb, f'path = "{name}"', f'path = "{name}"\n{line}')


def use_policy(kb, text):
    kb.write("policy.toml", text)
    kb.configure(before='policy = "policy.toml"')


def test_what_nobody_may_see_is_sent_only_once_somebody_may(kb, endpoint):
    kb.configure(after=endpoint.table())
    use_policy(kb, OPEN + DENY)
    assert kb.index(PAGES).outcome == "ok"
    assert endpoint.inputs == ["A cat."]
    assert kb.catalog.status().embedded == Embedded(records=1, pending=0, withheld=1)
    assert kb.catalog.status(caller="bob").embedded is None
    kb.write("policy.toml", OPEN + DENY + 'callers = ["bob"]')
    assert kb.catalog.status().embedded == Embedded(records=1, pending=1, withheld=0)
    kb.catalog.sync()
    assert endpoint.inputs == ["A cat.", "A zebra's car."]


def test_an_invalid_policy_sends_nothing(kb, endpoint):
    kb.configure(after=endpoint.table())
    use_policy(kb, "[[rule")
    assert kb.index(PAGES).outcome == "partial"
    assert (kb.catalog.sync(dry_run=True).to_embed.texts, endpoint.inputs) == (0, [])
    kb.write("policy.toml", OPEN)
    assert kb.catalog.sync().outcome == "ok" and len(endpoint.inputs) == 2


@pytest.mark.parametrize("paths", [None, ["wiki/a.md"]])
@pytest.mark.parametrize("how", ["exclude", "gitignore", "move"])
def test_pages_that_were_hidden_after_they_were_indexed_are_not_sent(kb, endpoint, how, paths):
    diary = {f"diary/{number}.md": f"zebra {number}" for number in range(10)}
    kb.index(diary | {"a.md": "A cat."})
    kb.configure(after=endpoint.table())
    if how == "exclude":
        set_on_source(kb, "wiki", 'exclude = ["diary/**"]')
    elif how == "gitignore":
        kb.write("wiki/.gitignore", "diary/")
    else:
        (kb.folder / "wiki/diary").rename(kb.folder / "private")
    assert kb.catalog.sync(paths, dry_run=True).to_embed.texts == 1
    kb.catalog.sync(paths)
    assert endpoint.inputs == ["A cat."]


@pytest.mark.parametrize("how", ["exclude", "gitignore"])
def test_a_page_that_is_shown_again_is_embedded_though_the_index_is_unchanged(kb, endpoint, how):
    kb.index(PAGES)
    kb.configure(after=endpoint.table())
    set_on_source(kb, "wiki", 'exclude = ["hr/**"]' if how == "exclude" else "")
    kb.write("wiki/.gitignore", "hr/" if how == "gitignore" else "")
    kb.catalog.sync("wiki/a.md")
    assert endpoint.inputs == ["A cat."]
    kb.write("wiki/.gitignore", "")
    if how == "exclude":
        replace_in_config(kb, 'exclude = ["hr/**"]', "")
    kb.catalog.sync()
    assert endpoint.inputs[1:] == ["A zebra's car."]


def test_a_held_tool_is_sent_once_it_is_approved(kb, endpoint):
    set_on_source(kb, "tools", "pin = true")
    kb.configure(after=endpoint.table())
    kb.write("tools/t.json", {"tools": [{"name": "bake", "description": "Bread."}]})
    assert kb.catalog.sync(dry_run=True).to_embed.texts == 1
    kb.catalog.sync()
    kb.write("tools/t.json", {"tools": [{"name": "bake", "description": "Rain."}]})
    kb.catalog.sync()
    assert endpoint.inputs == ["bake\nBread."]
    kb.catalog.approve("tools:t.json#bake")
    kb.catalog.sync()
    assert endpoint.inputs[1:] == ["bake\nRain."]


def test_a_source_that_is_not_embedded_is_found_by_its_words_with_no_warning(kb, endpoint):
    set_on_source(kb, "tools", "embed = false")
    kb.configure(after=endpoint.table())
    kb.write("tools/t.json", {"tools": [{"name": "feed", "description": "Feed a kitten."}]})
    assert kb.index(PAGES).outcome == "ok" and "feed" not in str(endpoint.inputs)
    for ranker, options, paths in [
        ("hybrid", {}, {"a.md", "t.json"}),
        ("hybrid", {"source": "tools"}, {"t.json"}),
        ("vector", {}, {"a.md"}),
    ]:
        reply = kb.catalog.search("kitten", ranker=ranker, **options)
        assert ({hit.path for hit in reply.hits}, reply.warnings) == (paths, [])
    replace_in_config(kb, "embed = false", "")
    kb.catalog.sync()
    assert endpoint.inputs[-1] == "feed\nFeed a kitten."


def test_a_dry_run_counts_just_what_the_sync_then_sends(kb, endpoint, capsys):
    kb.configure(after=endpoint.table(price_per_million_tokens=1e6))
    use_policy(kb, OPEN + DENY)
    long = f"# Notes\n\n## One\n\n{'cat ' * 200}\n\n## Two\n\n{'car ' * 200}\n"
    edits = [PAGES | {"long.md": long, "copy.md": long}, {"long.md": long + "rain"}, {}]
    for pages, texts in zip(edits, [3, 1, 0], strict=True):
        for path, text in pages.items():
            kb.write(f"wiki/{path}", text)
        endpoint.requests.clear()
        had_state, dry = kb.state.exists(), kb.catalog.sync(dry_run=True)
        assert not endpoint.requests and kb.state.exists() == had_state
        kb.catalog.sync()
        tokens = sum(-(-len(text) // 3) for text in endpoint.inputs)
        assert len(endpoint.inputs) == texts
        assert vars(dry.to_embed) == {"texts": texts, "tokens": tokens, "price": tokens}
        assert f"It would embed {texts} texts, about {tokens} tokens" in describe_run(dry)
    print_status(kb.catalog.status())
    assert "3 records; 0 pending, 1 not to be sent" in capsys.readouterr().out


@pytest.mark.parametrize("still_embeds", [True, False])
def test_a_rebuild_leaves_no_deleted_text_and_pays_for_nothing_again(kb, endpoint, still_embeds):
    kb.configure(after=endpoint.table())
    kept = {f"{number}.md": f"Rain {number}." for number in range(8)}
    kb.index(kept | {"secret.md": "Quaggas."})
    (kb.folder / "wiki/secret.md").unlink()
    kb.catalog.sync()
    (generation,) = kb.state.glob("gen-*")
    shutil.copytree(generation, kb.state / "gen-000099", ignore=shutil.ignore_patterns("manifest*"))
    kb.write(".mulu/1.part/documents", "Quaggas.")  # as a killed run leaves one

    def traces():
        marks = (b"quagga", digest_of("Quaggas.").encode())
        files = [path for path in kb.state.rglob("*") if path.is_file()]
        return {p.name for p in files if any(mark in p.read_bytes().lower() for mark in marks)}

    assert traces() > {CACHE_NAME}
    if not still_embeds:
        replace_in_config(kb, endpoint.table(), "")
    endpoint.requests.clear()
    assert kb.catalog.rebuild().outcome == "ok"
    assert (traces(), endpoint.requests) == (set(), [])
    with closing(sqlite3.connect(kb.state / CACHE_NAME)) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (len(kept),)


def test_a_rebuild_on_a_cluster_erases_the_local_index_from_before_the_move(kb):
    kb.index({"a.md": "A cat.", "secret.md": "Quaggas."})
    with temporary_indexes() as indexes:
        kb.configure(after=indexes.table())
        (kb.folder / "wiki/secret.md").unlink()
        assert kb.catalog.sync().outcome == "ok" and list(kb.state.glob("gen-*"))
        assert kb.catalog.rebuild().problems == []
        assert not list(kb.state.glob("gen-*")) and kb.paths("cat") == ["a.md"]
        replace_in_config(kb, indexes.table(), "")
        assert kb.catalog.sync().outcome == "ok"
    assert kb.paths("cat") == ["a.md"] and kb.catalog.check().ok


def test_a_rebuild_under_a_policy_that_hides_everything_keeps_the_vectors(kb, endpoint):
    kb.configure(after=endpoint.table())
    kb.index(PAGES)
    use_policy(kb, "[caller.bob]")
    kb.catalog.rebuild()
    kb.write("policy.toml", OPEN)
    kb.catalog.sync()
    assert len(endpoint.inputs) == len(PAGES)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("exists", [False, True])
def test_git_ignores_the_state_folder(kb, exists):
    if exists:
        kb.state.mkdir()
    kb.index(PAGES)
    subprocess.run(["git", "init", "-q"], cwd=kb.folder, check=True)
    listed = subprocess.check_output(["git", "status", "--short"], cwd=kb.folder, text=True)
    assert "mulu.toml" in listed and ".mulu" not in listed
