"""The command, its settings, its baseline, and who may see what."""

import json
import shutil
from typing import get_args

import httpx2
import pytest
from lint_support import CLEAN, LintKb
from mulu.pipeline.lint.run import RULES
from mulu.schemas.errors import ConfigError, DeniedError, InputError, UsageError
from mulu.schemas.settings import LintRule
from server.serving import owner_token, web_server

PAGES = {"a.md": "# A\n\n[[gone]] [[b]]", "sub/b.md": "[[a]] [x](/spec/a.md#b)", "c.md": "[[a]]"}


def test_the_settings_name_every_rule():
    assert sorted(rule.code for rule in RULES) == sorted(get_args(LintRule))


def test_the_command_prints_places_for_editors_and_a_baseline_makes_it_green(wiki, monkeypatch):
    done = wiki.pages(PAGES).cli("lint")
    assert done.returncode == 7
    places = [line.partition(": ")[0] for line in done.stdout.split("\n")[:3]]
    assert places == ["wiki/a.md:3", "wiki/sub/b.md:1", "wiki/c.md:1"]
    assert "      2  broken-link\n      1  orphan\n" in done.stdout
    wiki.write("known.json", wiki.cli("lint", "--json").stdout.encode("utf-16"))
    wiki.pages({"a.md": "# A\n\nMoved.\n\n[[gone]] [[b]]", "d.md": "Alone"})
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    done = wiki.cli("lint", "--baseline", "known.json")
    assert done.returncode == 0
    assert done.stdout.startswith("wiki/d.md:1: warning: 没有其他现行页面链接到此页。")
    assert done.stdout.endswith("基线中已有的 3 个未列出。\n")


def test_a_place_is_printed_as_the_disk_spells_it(wiki):
    wiki.pages({"café/re\u0301sume\u0301.md": "[[gone]]"})
    printed = wiki.cli("lint").stdout.partition(":")[0]
    assert (wiki.folder / printed).read_text("utf-8") == "[[gone]]"


def test_a_place_is_printed_from_the_current_folder(wiki):
    wiki.pages({"ops/a.md": "[[gone]]", "b.md": "[[gone]]"})
    lines = wiki.cli("-C", wiki.folder / "wiki/ops", "lint").stdout.splitlines()
    assert [line.partition(":")[0] for line in lines[:2]] == ["../b.md", "a.md"]


def test_a_baseline_may_be_edited_by_hand_and_a_bad_one_is_explained(wiki):
    finding = '{"rule": "broken-link", "id": "wiki:a.md", "target": "gone"}'
    wiki.pages({"a.md": "[[gone]]"})
    wiki.write("known.json", f'// Until the move.\n{{"findings": [{finding},]}}')
    assert wiki.found(baseline="known.json") == []
    for text, cause in {"": "is empty", '{"findings": [\n<<<<<<< HEAD': "line 2"}.items():
        wiki.write("known.json", text)
        with pytest.raises(UsageError, match=cause):
            wiki.found(baseline="known.json")


def test_a_clean_source_that_is_no_page_may_be_named(llm_wiki):
    assert llm_wiki.catalog.lint(["wiki/raw/papers/soil.pdf", "wiki/raw/assets"]).warnings == []


def test_paths_and_bad_arguments(wiki):
    wiki.pages(PAGES)
    assert wiki.found("wiki/sub") == [("broken-link", "sub/b.md", 1)]
    assert wiki.found(wiki.folder / "wiki/c.md") == [("orphan", "c.md", 1)]
    assert wiki.found(".") == wiki.found()
    assert wiki.catalog.lint(["wiki/c.md", "x.md"]).warnings == ["There is no page at x.md."]
    wiki.write("bad.json", json.dumps({"error": {}}))
    bad = {"paths": "wiki/su", "rule": "orphans", "baseline": "bad.json", "language": "fr"}
    for name, value in bad.items():
        with pytest.raises(UsageError, match=value):
            wiki.catalog.lint(**{name: value})


def test_settings_and_links_agree(wiki):
    wiki.pages(PAGES | {"old/d.md": "[[lost]]"})
    wiki.configure(
        after='[lint]\nrules = { orphan = "error", broken-link = "warning" }\n'
        'ignore_paths = ["old/"]\nignore_targets = ["/spec/*.md"]'
    )
    findings = wiki.catalog.lint().findings
    assert [(f.severity, f.path) for f in findings] == [("error", "c.md"), ("warning", "a.md")]
    links = wiki.catalog.links()
    assert [each.id for each in (*links.orphans, *links.broken)] == [f.id for f in findings]
    config = (wiki.folder / "mulu.toml").read_text()
    wiki.write("mulu.toml", config.replace('"error"', '"off"'))
    assert wiki.found() == [("broken-link", "a.md", 3)]
    wiki.write("mulu.toml", config.replace("orphan", "orphans"))
    with pytest.raises(ConfigError, match="orphans"):
        wiki.found()


def test_a_damaged_index_is_passed_over_and_a_lost_folder_is_told(wiki):
    wiki.pages(PAGES).catalog.sync()
    expected = wiki.found()
    shutil.move(wiki.folder / "wiki", wiki.folder / "away")
    assert wiki.found() == expected
    assert "out of reach" in wiki.catalog.lint().warnings[0]
    for file in wiki.state.rglob("*.store"):
        file.write_bytes(b"damaged")
    with pytest.raises(InputError, match="`wiki` cannot be read"):
        wiki.found()
    shutil.move(wiki.folder / "away", wiki.folder / "wiki")
    assert wiki.found() == expected


def test_a_source_inside_another_is_part_of_its_wiki(llm_wiki):
    llm_wiki.configure(after='[[source]]\nname = "raw"\nkind = "wiki"\npath = "wiki/raw"')
    llm_wiki.pages({"raw/new.md": "Text"})
    assert [finding.id for finding in llm_wiki.catalog.lint().findings] == ["raw:new.md"]


@pytest.mark.parametrize("by_policy", [True, False])
def test_hidden_and_excluded_files_leave_no_trace(tmp_path, by_policy):
    links = "[[payrol]] [[payroll#No]] ![[chart.png]] [x](../hr/chart.png) [x](../hr/payroll.md)"
    visible = CLEAN | {"concepts/a.md": f"---\nsources: [hr/payroll.md, raw/hr/b.md]\n---\n{links}"}
    hidden = {
        "hr/payroll.md": "---\ntitle: 'Oolong\n---\n[[a]] [[gone]]",
        "hr/oolong.md": CLEAN["concepts/oolong.md"],
        "hr/chart.png": b"image",
        "raw/hr/b.md": "Text",
        "raw/hr/c.csv": "Text",
    }
    reports = []
    for name, pages in (("with", visible | hidden), ("without", visible)):
        kb = LintKb(tmp_path / name).pages(pages)
        kb.catalog.sync()
        config, who = (kb.folder / "mulu.toml").read_text(), {"caller": "ana"} if by_policy else {}
        if by_policy:
            kb.configure(before='policy = "policy.toml"')
            rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["hr/"]'
            kb.write("policy.toml", f"[caller.ana]\n{rules}")
            with pytest.raises(DeniedError):
                kb.catalog.lint()
        else:
            kb.write(
                "mulu.toml", config.replace('path = "wiki"', 'path = "wiki"\nexclude = ["hr/"]')
            )
        with pytest.raises(UsageError, match="no page at"):
            kb.catalog.lint("wiki/hr/payroll.md", **who)
        reports.append(kb.catalog.lint(**who))
    assert reports[0] == reports[1]
    assert "payroll#No" in [finding.target for finding in reports[0].findings]


def test_the_api_and_the_page_follow_the_readers_language(wiki, monkeypatch):
    wiki.pages(PAGES | {"c.md": "[[<b>x]]"})
    expected = [vars(finding) for finding in wiki.catalog.lint(rule="orphan").findings]
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    with web_server(wiki.folder) as url:
        headers = {"Authorization": f"Bearer {owner_token(wiki.folder)}"}
        with httpx2.Client(headers=headers, trust_env=False, timeout=60) as http:
            home = httpx2.URL(url)
            assert http.get(home.join("/api/lint?rule=orphan")).json()["findings"] == expected
            assert http.get(home.join("/api/lint?rule=x")).json()["error"]["code"] == "usage"
            english = http.get(home.join("/lint")).text
            chinese = http.get(home.join("/lint"), headers={"Accept-Language": "zh-CN"}).text
    assert "The link to <code>&lt;b&gt;x</code> leads to no page." in english
    assert "链接 <code>gone</code> 指向的页面不存在。" in chinese
