"""What the morning report tells, what it keeps to itself, and how it looks."""

import json
import os
import re
import time
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from cluster_support import temporary_indexes
from endpoints import Endpoint
from mulu.pipeline.cli.views.digest import describe_digest
from mulu.pipeline.digest import report
from mulu.pipeline.sync import recording
from mulu.schemas.digest import Digest, DigestItem, DigestSection, RecoveryCost, VectorCost
from mulu.schemas.errors import DeniedError, IndexUnavailableError
from rich.cells import cell_len
from sync_support import pages, tools

BAD = "---\ntitle: never closed\n"
POLICY = 'caller.ana = {}\nrule = [{effect = "allow"}, {effect = "deny", paths = ["hr/**"]}]'


@pytest.fixture
def wait(monkeypatch):
    """Give a function that lets hours pass, for syncs and digests alike."""
    passed, real = [0], recording.datetime

    def now():
        return time.time() + passed[0] * 3600

    monkeypatch.setattr(report, "time", SimpleNamespace(time=now))
    clock = SimpleNamespace(now=lambda zone: real.fromtimestamp(now(), zone))
    monkeypatch.setattr(recording, "datetime", clock)
    return lambda hours: passed.__setitem__(0, passed[0] + hours)


def start_day(kb, wait, content, **who):
    kb.index(content)
    wait(1)
    kb.catalog.digest(**who)
    wait(23)


def remove(kb, *paths):
    for path in paths:
        (kb.folder / "wiki" / path).unlink()
    kb.catalog.sync()


def set_on_source(kb, name, line):
    config = kb.folder / "mulu.toml"
    config.write_text(config.read_text().replace(f'path = "{name}"', f'path = "{name}"\n{line}'))


def titles(digest):
    kinds = ("added", "changed", "moved", "removed")
    return {k: [item.title for item in s.items] for k in kinds if (s := getattr(digest, k)).count}


def everything_said(digest):
    return json.dumps(asdict(digest), ensure_ascii=False) + describe_digest(digest, "en")


@pytest.mark.parametrize("engine", ["tantivy", "opensearch"])
def test_each_page_is_one_change_by_its_title(kb, wait, engine, request):
    if engine == "opensearch":
        indexes = temporary_indexes()
        kb.configure(after=indexes.__enter__().table())
        request.addfinalizer(lambda: indexes.__exit__(None, None, None))
    start_day(kb, wait, pages(6))
    for n in range(2):
        kb.index({"p0.md": f"# Page 0\n\nedit {n}", "draft.md": f"{n}", "new.md": f"# 新页\n{n}"})
    kb.move("p1.md", "ops/p1.md")
    remove(kb, "draft.md", "p2.md", "p3.md", "p4.md")
    kb.index({"p3.md": pages(6)["p3.md"], "ops/p4.md": pages(6)["p4.md"]})
    digest = kb.catalog.digest()
    assert titles(digest) == {
        "added": ["新页"],
        "changed": ["Page 0"],
        "moved": ["Page 1", "Page 4"],
        "removed": ["Page 2"],
    }
    assert "- Page 1: p1.md → ops/p1.md\n" in describe_digest(digest, "en")


def test_a_daily_job_is_told_everything_once_whoever_looks_in_between(kb, wait):
    start_day(kb, wait, pages(1))
    assert not kb.catalog.digest()
    wait(3)
    kb.index({"a.md": "# Apple"})
    assert titles(kb.catalog.digest()) == {"added": ["Apple"]}
    wait(72)
    kb.index({"b.md": "# Banana"})
    wait(1)
    assert titles(kb.catalog.digest()) == {"added": ["Apple", "Banana"]}
    wait(23)
    kb.catalog.sync()
    assert not kb.catalog.digest()


def test_only_findings_and_problems_that_are_new_and_still_there_are_told(kb, wait):
    old = {"a.md": "# A\n\n[x](gone.md) [b](b.md)", "b.md": "# B\n\n[a](a.md)", "bad.md": BAD}
    start_day(kb, wait, old | {"c.md": "# C\n\n[y](lost.md)"})
    kb.move("c.md", "d.md")
    kb.index({"a.md": old["a.md"].replace("\n", "\n\n") + " more", "mended.md": BAD, "e.md": BAD})
    kb.index({"mended.md": "fine"})
    remove(kb, "b.md")
    digest = kb.catalog.digest()
    assert [item.id for item in digest.problems.items] == ["wiki:e.md"]
    (link,) = (item for item in digest.findings.items if item.rule == "broken-link")
    assert (link.title, link.line, "b.md" in link.message) == ("A", 5, True)


def test_moving_two_duplicates_finds_nothing_new(kb, wait):
    text = "\n\n".join(f"Step {n} of the restore needs disk {n} of the array." for n in range(40))
    start_day(kb, wait, {"a.md": f"# Restore\n\n{text}", "b.md": f"# Restore\n\n{text} Done."})
    assert "duplicate" in kb.catalog.lint().counts
    kb.move("a.md", "ops/a.md")
    kb.move("b.md", "ops/b.md")
    kb.catalog.sync()
    digest = kb.catalog.digest()
    assert (digest.moved.count, digest.findings.count) == (2, 0)


def test_a_first_digest_takes_for_new_what_its_changes_may_have_caused(kb, wait):
    kb.index({"a.md": "[x](gone.md)", "b.md": "[c](c.md)", "c.md": "text"})
    wait(48)
    remove(kb, "c.md")
    found = kb.catalog.digest().findings.items
    assert [item.id for item in found if item.rule == "broken-link"] == ["wiki:b.md"]


@pytest.mark.parametrize("rule", ["exclude", "gitignore"])
@pytest.mark.parametrize("is_synced", [False, True])
def test_a_page_that_was_excluded_after_the_run_is_counted_and_not_named(kb, wait, rule, is_synced):
    secrets = {f"hr/zebra{n}.md": f"# Zebra {n}\n\n[x](none.md)" for n in range(4)}
    start_day(kb, wait, secrets | {"zebra-open.md": "# Zebra in the open"} | pages(8))
    kb.move("hr/zebra0.md", "hr/zebra9.md")
    kb.move("zebra-open.md", "hr/other.md")
    (kb.folder / "wiki/hr/zebra1.md").unlink()
    kb.index({"hr/zebra2.md": BAD, "hr/zebra5.md": "# Zebra", "p0.md": "# Open\n[x](hr/zebra3.md)"})
    if rule == "exclude":
        set_on_source(kb, "wiki", 'exclude = ["hr/", "zebra-typo.md"]')
    else:
        kb.write("wiki/.gitignore", "hr/")
    if is_synced:
        kb.catalog.sync()
    digest = kb.catalog.digest()
    assert "zebra" not in everything_said(digest).lower()
    assert [item.title for item in digest.changed.items] == ["Open"]
    withheld = [s.withheld for s in (digest.added, digest.changed, digest.moved, digest.removed)]
    assert withheld == ([0, 0, 0, 5] if is_synced else [1, 1, 2, 1])


def test_a_page_that_moved_into_an_excluded_folder_is_not_named_as_removed(kb, wait):
    set_on_source(kb, "wiki", 'exclude = ["hr/"]')
    start_day(kb, wait, {"zebra.md": "# Zebra", "zebra2.md": "# Zebra two"} | pages(2))
    kb.move("zebra.md", "hr/renamed.md")
    kb.write("wiki/hr/zebra2.md", "# Edited")
    remove(kb, "zebra2.md", "p0.md")
    digest = kb.catalog.digest()
    assert (titles(digest), digest.removed.withheld) == ({"removed": ["Page 0"]}, 2)


def test_a_caller_gets_no_hint_of_the_rest_and_no_caller_gets_no_name(kb, wait):
    kb.set_policy(POLICY)
    hidden = {"hr/zebra.md": "# Zebra", "hr/zebra2.md": "# Freed", "zebra3.md": "# Zebra three"}
    start_day(kb, wait, pages(2) | hidden, caller="ana")
    kb.move("hr/zebra2.md", "freed.md")
    kb.move("zebra3.md", "hr/zebra3.md")
    kb.index({"hr/zebra4.md": BAD, "a.md": "# Apple\n\n[x](hr/zebra.md)"})
    remove(kb, "hr/zebra.md", "p0.md")
    hers = kb.catalog.digest(caller="ana")
    assert titles(hers) == {"added": ["Apple", "Freed"], "removed": ["Page 0"]}
    assert (hers.removed.count, hers.moved.count, hers.problems.count) == (1, 0, 0)
    assert hers.findings.count and "zebra" not in everything_said(hers).lower()
    anyones = kb.catalog.digest(since="2001-01-01")
    assert anyones.added.count == anyones.added.withheld == 5 and anyones.problems.count == 1
    assert not re.search("zebra|apple|page|wiki:", everything_said(anyones), re.I)
    assert "--caller" in describe_digest(anyones, "en")
    with pytest.raises(DeniedError):
        kb.catalog.digest(caller="nobody")


def test_held_tools_and_what_recovery_and_vectors_cost(kb, wait):
    def stop(done, total):
        raise KeyboardInterrupt

    set_on_source(kb, "tools", "pin = true")
    kb.write("tools/s.json", tools("old"))
    with Endpoint() as endpoint:
        kb.configure(after=endpoint.table(price_per_million_tokens=2.0))
        start_day(kb, wait, pages(1))
        kb.write("tools/s.json", tools("old", "new"))
        kb.write("wiki/a.md", "# Apple")
        with pytest.raises(KeyboardInterrupt):
            kb.catalog.sync(progress=stop)
        cost = kb.catalog.sync().cost
    digest = kb.catalog.digest()
    assert [item.id for item in digest.held_tools.items] == ["tools:s.json#new"]
    assert (titles(digest), digest.added.count, digest.problems.count) == (
        {"added": ["Apple"]},
        1,
        0,
    )
    assert [(run.id, run.rule) for run in digest.failed_runs.items] == [("2", "interrupted")]
    assert (digest.recovery.runs, digest.recovery.files_analyzed) == (1, 2)
    assert digest.vectors == VectorCost(cost.embedding_tokens, 0, cost.price) and cost.price


def test_a_folder_that_is_away_and_a_damaged_index_do_not_stop_it(kb):
    kb.configure(after='[[source]]\nname = "usb"\nkind = "wiki"\npath = "usb"\noptional = true')
    kb.index({"a.md": "[x](gone.md)"})
    digest = kb.catalog.digest()
    assert [item.id for item in digest.problems.items] == ["usb:usb"]
    assert digest.findings.items[0].rule == "broken-link" and not digest.failed_runs.count
    for file in kb.state.glob("gen-*/*"):
        file.unlink()
    assert kb.catalog.digest().added.count == 1


def test_the_command_is_silent_without_news_and_follows_the_locale(kb):
    with pytest.raises(IndexUnavailableError):
        kb.catalog.digest()
    kb.index({"a.md": "# 苹果"})
    silent = kb.cli("digest", "--since", "2999-01-01")
    assert (silent.returncode, silent.stdout, silent.stderr) == (0, "", "")
    chinese = os.environ | {"LC_ALL": "zh_CN.UTF-8", "LANGUAGE": "", "PYTHONUTF8": "1"}
    assert "新增：1\n- 苹果\n" in kb.cli("digest", env=chinese).stdout


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_fullest_digest_fits_a_screen_and_holds_no_markup(language):
    title = (
        "\x1b[2J@everyone\n[a](https://x.example) <b>*_c_*</b> `MEDIA:/a.png` \u202e" + "长" * 200
    )

    def section(**values):
        items = [DigestItem(**{"id": f"w:{n}.md", "title": title} | values) for n in range(200)]
        return DigestSection(100_000, 7, items)

    digest = Digest(
        "2026-01-31T03:00:00+00:00",
        *(section(), section(), section(moved_from=f"w:{title}"), section()),
        section(rule="orphan", line=1, message=title),
        section(message=title),
        section(),
        section(title="2026-01-31T03:00:00+00:00", rule="failed", message=title),
        RecoveryCost(1, 2, 3, 4.0),
        VectorCost(5, 6, 0.7),
    )
    text = describe_digest(digest, language)
    assert sum(-(-cell_len(line) // 80) for line in text.split("\n")) < 24 and len(text) < 2000
    assert text.count("100,000") == 8 and "everyone" in text
    assert not re.search(r"[\x1b\u202e@\[<*`_]|://|MEDIA:", text)
