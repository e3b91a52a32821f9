"""The Health page tells the truth of each run, in both languages."""

import html
import re
import shutil

import httpx2
import pytest
from mulu.pipeline.sync.joining import WATCH
from mulu.pipeline.sync.run import Options, synchronize
from server.serving import web_server
from support import Kb


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("health"))
    kb.index({f"many/{n}.md": f"topic{n}" for n in range(210)})
    with (
        web_server(kb.folder, "--no-token", "--no-watch") as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        yield kb, client


@pytest.fixture
def kb(served):
    return served[0]


@pytest.fixture
def get(served):
    def get(address="/status", language="en"):
        return served[1].get(address, headers={"Accept-Language": language}).text

    return get


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def latest_run(page):
    return page.split('<details class="change"')[1].partition("</details>")[0]


def sync_as_watcher(kb):
    synchronize(kb.catalog._settings(), Options(cause=WATCH, started_by="watcher"))


def test_a_watchers_entry_counts_pages_lists_the_latest_first_and_says_it_is_a_sum(kb, get):
    kb.index({"a.md": "apple", "b.md": "banana", "d.md": "date"})
    for n, name in enumerate("aada"):
        kb.write(f"wiki/{name}.md", f"fruit {n}")
        sync_as_watcher(kb)
    (kb.folder / "wiki/b.md").rename(kb.folder / "wiki/c.md")
    sync_as_watcher(kb)
    page = get()
    said = text_of(latest_run(page))
    assert re.search(r"5 syncs, summed Run \d+–\d+ 2 changed 1 moved", said) and " more" not in said
    assert "Changed wiki:a.md wiki:d.md Moved wiki:b.md → wiki:c.md" in said
    assert "wiki:b.md since moved or removed" in text_of(page) and "b.md</a>" not in page


def test_a_run_leads_to_all_of_its_pages(kb, get):
    kb.index({f"many/{n}.md": f"topic{n} edited" for n in range(210)})
    address = re.search('href="([^"]*)">and 190 more', latest_run(get()))[1]
    assert len(set(re.findall(r">(wiki:many/\d+\.md)</a>", get(address)))) == 210


def test_what_the_guard_holds_is_told_with_its_command_for_as_long_as_it_is_held(kb, get):
    shutil.move(kb.folder / "wiki/many", kb.folder / "away")
    try:
        sync_as_watcher(kb)
        assert 'class="partial"><title>' in re.sub(r">\s+<", "><", get())
        kb.write("wiki/other.md", "a later save")
        kb.catalog.sync([kb.folder / "wiki/other.md"])
        english, chinese = text_of(get()), text_of(get(language="zh"))
    finally:
        shutil.move(kb.folder / "away", kb.folder / "wiki/many")
    assert re.search("records of 210 files that are gone.{,99} mulu sync --allow-mass-d", english)
    assert "wait for a sync" not in english and "No file has a problem" not in english
    assert "防误删保护保留了其中 210 个文件的记录" in chinese and " are kept" not in chinese
    assert "The guard" not in get() and "No file has a problem" in get()


def test_under_a_policy_the_guard_is_told_of_by_a_count_of_the_callers_own_files(tmp_path):
    kb = Kb(tmp_path)
    kb.index({f"gone/{name}{n}.md": "text" for name in ("open", "hr") for n in range(6)})
    kb.write("wiki/stays.md", "text")
    kb.write("mulu.toml", 'policy = "policy.toml"\n' + (tmp_path / "mulu.toml").read_text())
    rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["hr*.md"]\n'
    kb.write("policy.toml", f"[caller.ana]\n{rules}")
    shutil.rmtree(tmp_path / "wiki/gone")
    assert kb.catalog.sync().outcome == "partial"
    with web_server(tmp_path, "--no-token", "--no-watch", "--caller", "ana") as url:
        said = text_of(httpx2.get(f"{url}status", trust_env=False, timeout=60).text)
    assert re.search("records of 6 files that are gone.{,99} mulu sync --allow-mass-delete", said)
    assert "wait for a sync" not in said and "gone/" not in said


@pytest.mark.parametrize("rule", ["exclude", "gitignore"])
def test_no_run_or_problem_names_a_file_that_was_left_out_later(kb, get, rule):
    kb.index({"diary/moved.md": "one", "diary/bad.md": "---\na: [\n---\n", "shown.md": rule})
    (kb.folder / "wiki/diary/moved.md").rename(kb.folder / "wiki/diary/new.md")
    kb.catalog.sync([kb.folder / "wiki/diary"])
    settings = (kb.folder / "mulu.toml").read_text()
    assert "diary/bad.md" in get() and "diary/new.md" in get()
    kb.write("wiki/.gitignore", "diary/\n" if rule == "gitignore" else "")
    if rule == "exclude":
        kb.write(
            "mulu.toml", settings.replace('path = "wiki"', 'path = "wiki"\nexclude = ["dia*/"]')
        )
    try:
        for _ in range(2):
            served = "".join(map(get, ["/status", "/api/status", "/api/runs"]))
            assert "shown.md" in served and "diary" not in served
            kb.catalog.sync()
    finally:
        shutil.rmtree(kb.folder / "wiki/diary")
        (kb.folder / "wiki/.gitignore").unlink()
        kb.write("mulu.toml", settings)
        kb.catalog.sync()


def test_a_recovery_tells_its_cause_and_what_it_kept_redid_and_cost(kb, get):
    def interrupt(done, total):
        raise KeyboardInterrupt

    for n in range(3):
        kb.write(f"wiki/many/{n}.md", f"topic{n} edited once more")
    with pytest.raises(KeyboardInterrupt):
        kb.catalog.sync(progress=interrupt)
    assert "The last run was interrupted" in get()
    run = kb.catalog.sync()
    said = text_of(latest_run(get()))
    assert f"Cause run {run.id - 1} was interrupted" in said
    assert f"Kept {run.records - 3} of {run.records} records" in said
    assert f"Redone {run.cost.files_analyzed} files were analyzed" in said
    assert f"Cost {run.cost.wall_s:.2f} s, and {run.cost.cpu_s:.2f} s of CPU" in said
    assert f"第 {run.id - 1} 次运行被中断" in get(language="zh")


def test_a_damaged_index_is_told_and_then_its_repair(kb, get):
    kb.catalog.sync()
    max(kb.state.glob("gen-*/*.store"), key=lambda file: file.stat().st_size).unlink()
    assert "The index is missing or damaged" in get()
    assert "索引不存在或已损坏" in get(language="zh")
    kb.catalog.sync()
    assert re.search("Recovery .*Cause .*\\.store is missing", text_of(latest_run(get())))


def test_a_files_problem_is_chinese_on_the_page_and_in_the_digest(kb, get):
    kb.index({"open.md": "---\ntitle: 未完\n\n正文"})
    try:
        page, digest = get(language="zh"), kb.catalog.digest(language="zh")
    finally:
        (kb.folder / "wiki/open.md").unlink()
        kb.catalog.sync()
    assert "缺少结尾的 <code>---</code>，已按正文读取" in page
    assert any("已按正文读取" in item.message for item in digest.problems.items)
