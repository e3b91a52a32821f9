"""Links, anchors, duplicates and translations in a site's source and in a folder of notes."""

import os
import subprocess

import pytest
from lint_support import CLEAN, topic

GUIDE = (
    "# Guide\n\n## Set up (Linux)\n\n## Use {#usage}\n\n## Notes\n\n## Notes\n\n<a id='old'></a>\n"
)
PROSE = "Every night the job copies each table to another region and then checks the copy.\n"
SITE = {
    "en/_index.md": "# Home",
    "en/ops/guide.md": GUIDE,
    "en/ops/only-english.md": "# Only",
    "zh/ops/guide.md": "# 指南\n\n## 安装",
    "en/ops/img/a b.png": b"image",
    "en/post.md": "# On HTTP/3",
    "en/ops/LICENSE": "text",
}


@pytest.mark.parametrize(
    ("link", "rule"),
    [
        ("[x](guide.md#set-up-linux) [x](guide.md#usage) [x](guide.md#notes-1)", None),
        ("[x](guide.md#old) [x](guide.md#top) [x](../guide/#use) [x](/ops/guide/)", None),
        ("![](img/a%20b.png) [x](LICENSE) [x](img/) [x](../../../outside.md)", None),
        ("![](/static-elsewhere/a.png) ![]({{ site.url }}/a.png)", None),
        ("## Here\n\n[x](#here) `[x](#code)` [[#7](https://example.com/7)]", None),
        ("[[#7]](https://example.com/7) [x](#no link) [x](/2024/01/02/on-http/3/)", None),
        ("<!-- [x](#comment) -->\n\n```\n[x](#code)\n```", None),
        ('{{% include "part.md" %}}\n\n[x](#from-the-part)', None),
        ("[x](gone.md)", "broken-link"),
        ("![](img/gone.png)", "broken-link"),
        ("![](img/A%20B.png)", "broken-link"),
        ("[x](Guide.md)", "broken-link"),
        ("[x](/zh/ops/only-english/)", "broken-link"),
        ("[x](/docs/ops/guide/) [x](/docs/ops/only-english/) [x](/docs/no/no)", "broken-link"),
        ("[x](guide.md#notes-2)", "broken-anchor"),
        ("[x](../../zh/ops/guide.md#use)", "broken-anchor"),
        ("[x](#nowhere)", "broken-anchor"),
    ],
)
def test_a_link_on_a_site(wiki, link, rule):
    wiki.pages(SITE | {"en/ops/a.md": f"# A\n\n{link}\n"})
    found = wiki.found(rule=["broken-link", "broken-anchor"])
    assert found == ([(rule, "en/ops/a.md", 3)] if rule else [])


def test_a_link_that_works_only_in_another_language(wiki):
    wiki.pages(SITE | {"zh/ops/a.md": "[x](only-english.md) ![](img/a%20b.png)"})
    (finding,) = wiki.catalog.lint(rule="broken-link").findings
    assert finding.remedy == "Translate en/ops/only-english.md, or link to it."


def test_vitepress_serves_no_page_in_place_of_its_translation(wiki):
    pages = {".vitepress/config.ts": "", "ops/a.md": "# A", "ops/b.md": "# B"}
    wiki.pages(pages | {"zh/ops/b.md": "[x](/zh/ops/a) [x](/ops/a)"})
    assert wiki.targets("broken-link") == ["/zh/ops/a"]


def test_a_site_whose_file_names_have_the_language(wiki):
    pages = {"config.toml": "", "content/b.md": "## Use", "content/b.zh.md": "## 用法"}
    links = "[x](b.md#用法) [x](b.md#use) [x](b.md#没有) [x](C.md)"
    wiki.pages(pages | {"content/a.zh.md": links, "content/c.zh.md": "丙", "content/a.md": "A"})
    assert wiki.targets("broken-anchor") == ["b.md#没有"]
    assert wiki.targets("broken-link") == ["C.md"]
    assert "orphan" not in wiki.catalog.lint().counts


def test_a_logseq_tag_needs_no_page(wiki):
    note = "tags:: [[big idea]]\n\n- #[[two words]] [[gone]]"
    wiki.pages({"logseq/config.edn": "{}", "pages/a.md": note})
    assert wiki.targets("broken-link") == ["gone"]


def test_a_formula_has_no_links(wiki):
    maths = "$R[[x]]$ and $$[[1,2]] + E[f](y)$$ cost $5, [[gone]] or $6. $a$ [[lost]] $b$"
    assert sorted(wiki.pages({"a.md": maths}).targets("broken-link")) == ["gone", "lost"]


@pytest.mark.parametrize(
    ("link", "likely"),
    [
        ("[x](fier.md)", "zh/fire.md"),
        ("![](img/kiln.jpg)", "zh/img/kiln.png"),
        ("![](img/klin.png)", "zh/img/kiln.png"),
        ("![](img/kiln2.png)", None),
    ],
)
def test_the_likely_target_of_a_mistyped_name(wiki, link, likely):
    wiki.pages({"fire.md": "Fire", "zh/fire.md": "火", "zh/img/kiln.png": b"x", "zh/a.md": link})
    (finding,) = wiki.catalog.lint(rule="broken-link").findings
    assert finding.remedy.startswith(f"Did you mean {likely}?" if likely else "Correct the link")


def test_an_editor_is_not_strict_about_letter_case(wiki):
    wiki.pages({".obsidian/app.json": "{}", "a.md": "[x](Plan.md) ![](A.png)", "plan.md": "[[a]]"})
    assert wiki.pages({"files/a.png": b"image"}).found() == []


def test_the_likely_target(wiki):
    pages = {"ops/backup.md": "## Restoring", "pics/a.png": b"image", "v1-notes.md": ""}
    wiki.pages(pages | {"a.md": "[[bakup]]\n[[backup#Restore it]]\n![](./a.png)\n[[v2-notes]]"})
    findings = wiki.catalog.lint(rule=["broken-link", "broken-anchor"]).findings
    assert [finding.remedy for finding in findings] == [
        "Did you mean ops/backup.md?",
        "Did you mean pics/a.png?",
        "Correct the link, add what it names, or remove it.",
        "Did you mean the heading `Restoring`?",
    ]


def test_translations_and_versions_are_neither_duplicates_nor_ambiguous(wiki):
    text = f"# Backup\n\n{PROSE * 2}"
    paths = ["v1/en/b.md", "v2/en/b.md", "v2/zh/b.md", "b-v1.2.md", "b-v1.3.md"]
    wiki.pages(dict.fromkeys(paths, text) | {"a.md": "[[b]]"})
    assert wiki.found(rule=["duplicate", "ambiguous-link"]) == []
    assert wiki.pages({"v2/en/copy.md": text}).found(rule="duplicate") == [
        ("duplicate", "v2/en/copy.md", 1)
    ]


def test_a_template_that_many_pages_share_is_not_compared_each_with_each(wiki, monkeypatch):
    from mulu.pipeline.lint import duplicates

    compared = []
    monkeypatch.setattr(duplicates, "_are_alike", lambda *texts: compared.append(texts))
    wiki.pages(
        {f"{n}.md": f"{PROSE}\n{n} is a number of its own, and ends in {n}" for n in range(60)}
    )
    wiki.pages({"again.md": f"{PROSE}\n7 is a number of its own, and ends in seven"})
    wiki.found(rule="duplicate")
    assert len(compared) == 1


def test_orphans_are_off_for_a_site_unless_asked_for(wiki):
    wiki.pages({"a.md": "[[b]]", "b.md": "Text", "README.md": "Start here"})
    assert wiki.found() == [("orphan", "a.md", 1)]
    wiki.write("mkdocs.yml", "")
    assert wiki.found() == []
    assert wiki.found(rule="orphan") == [("orphan", "a.md", 1)]


@pytest.mark.parametrize(
    ("others", "orphans"),
    [
        ({"site/_index.md": "Home", "site/a.md": "[x](b.md)", "site/b.md": "B"}, []),
        ({"diary/a.md": "A", "diary/b.md": "B"}, []),
        ({"notes/a.md": "[[b]]", "notes/b.md": "B"}, ["notes/a.md"]),
    ],
)
def test_an_llm_wiki_does_not_turn_orphans_on_for_the_pages_beside_it(wiki, others, orphans):
    wiki.pages(others | {f"kb/{path}": text for path, text in CLEAN.items()})
    wiki.pages({"kb/concepts/alone.md": topic("Alone", "Text.")})
    found = [path for rule, path, _ in wiki.found() if rule == "orphan"]
    assert found == ["kb/concepts/alone.md", *orphans]


@pytest.mark.parametrize(
    ("original", "translation"),
    [
        ("en/{}.md", "zh/{}.md"),
        ("{}.md", "{}.zh.md"),
        ("docs/{}.md", "i18n/zh/docusaurus-plugin-content-docs/current/{}.md"),
    ],
)
def test_translations(wiki, original, translation):
    pairs = {
        "done": ("## One\n\nText", "## 一\n\n正文"),
        "english": (PROSE, PROSE),
        "short": ("## One\n\nText\n\n## Two\n\nMore", "## 一\n\n正文"),
        "merged": ("## One\n\nText\n\n## Two\n\nMore", "## 一\n\n正文\n\n更多"),
        "old": ("---\nupdated: 2026-02-01\n---\nText", "---\nupdated: 2026-01-01\n---\n正文"),
        "posted": ("---\ndate: 2026-02-01\n---\nText", "---\ndate: 2026-01-01\n---\n正文"),
    }
    for name, texts in pairs.items():
        wiki.pages({original.format(name): texts[0], translation.format(name): texts[1]})
    assert wiki.pages({original.format("alone"): "Text"}).found() == [
        ("translation-behind", translation.format("old"), 1),
        ("translation-behind", translation.format("short"), 1),
        ("translation-missing", original.format("alone"), 1),
        ("translation-missing", original.format("english"), 1),
    ]


def test_a_translated_folder_or_readme_asks_nothing_of_other_pages(wiki):
    pages = {"guide/en/a.md": "Text", "guide/zh/a.md": "正文", "notes/b.md": "Text", "c.md": "Text"}
    assert wiki.pages(pages | {"README.md": "Text", "README.zh.md": "正文"}).found() == []


def test_a_translation_is_behind_by_git_and_never_by_a_files_time(wiki):
    def commit(day):
        who = {
            f"GIT_{role}_{key}": "a"
            for role in ("AUTHOR", "COMMITTER")
            for key in ("NAME", "EMAIL")
        }
        environment = os.environ | who | {"GIT_AUTHOR_DATE": f"{day}T12:00:00Z"}
        for command in ("init -q", "add .", "commit -qm change"):
            subprocess.run(["git", *command.split()], cwd=wiki.folder, env=environment, check=True)

    wiki.pages({"en/a.md": "Text", "zh/a.md": "正文"})
    os.utime(wiki.folder / "wiki/zh/a.md", (1, 1))
    assert wiki.found() == []
    commit("2026-01-01")
    wiki.pages({"en/a.md": "More text"})
    commit("2026-03-01")
    (finding,) = wiki.catalog.lint().findings
    assert finding.message == "It last changed on 2026-01-01, and its original on 2026-03-01."
    assert wiki.pages({"zh/a.md": "更多正文"}).found() == []


def test_a_chinese_page_with_a_word_changed_is_a_duplicate(wiki):
    text = (
        "每天夜里，任务把每张表复制到另一个地域，随后逐一核对副本的行数与校验和。"
        "核对失败时，值班人员会收到告警，并在早会之前重新执行当天的任务。"
        "副本保留三十天，每个季度做一次恢复演练，结果记录在运维手册的附录里。"
    )
    wiki.pages(
        {"a.md": text, "b.md": text.replace("三十", "六十"), "c.md": text[:40] + "无关" * 35}
    )
    assert wiki.found(rule="duplicate") == [("duplicate", "b.md", 1)]
