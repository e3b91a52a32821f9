import json
import os
import subprocess

from support import MULU


def mulu(folder, *arguments):
    env = os.environ | {"TMPDIR": str(folder)}
    command = [*MULU, *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)


def test_demo_answers_every_lookup_and_leaves_nothing(tmp_path):
    reply = json.loads(mulu(tmp_path, "demo", "--json").stdout)
    assert reply["sync"]["problems"] == []
    assert all(search["hits"] for search in reply["searches"].values())
    first = {query: search["hits"][0]["id"] for query, search in reply["searches"].items()}
    assert first["数据库备份"] == "wiki:ops/database-backup.md"
    assert first["防火墙"] == "wiki:ops/firewall.md"
    assert first["限流"] == "wiki:ops/rate-limiting.md"
    (in_pdf,) = reply["searches"]["柴油发电机"]["hits"]
    assert (in_pdf["id"], in_pdf["page"]) == ("wiki:ops/power-outage.pdf", 2)
    assert first["发票识别"].startswith("cards:finance-assistant.json#")
    assert first["北京明天天气怎么样"].startswith("tools:weather.json#")
    assert "逻辑备份 | pg_dump | 每周 | 90 天" in reply["answer"]["text"]
    assert reply["context"]["included"][0] == "tools:tracker.json#create_issue"
    assert list(tmp_path.iterdir()) == []


def test_demo_finds_the_mainland_page_from_taiwan_vocabulary(tmp_path):
    searches = json.loads(mulu(tmp_path, "demo", "--json").stdout)["searches"]
    assert searches["記憶體不足"]["hits"][0]["id"] == "wiki:ops/out-of-memory.md"


def test_demo_prints_each_command_with_its_result(tmp_path):
    printed = mulu(tmp_path, "demo").stdout
    assert printed.startswith("$ mulu sync\nbuild ok: ")
    assert printed.index("$ mulu search 防火墙") < printed.index("wiki:ops/firewall.md")


def test_init_sync_and_search_from_a_subfolder(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops" / "a.md").write_text("每晚备份", encoding="utf-8")
    written = json.loads(mulu(tmp_path, "init", "--json").stdout)
    assert written == {"config": str(tmp_path / "mulu.toml"), "ignored": {"wiki": []}}
    mulu(tmp_path, "sync")
    assert "wiki:ops/a.md" in mulu(tmp_path / "ops", "search", "备份").stdout


def test_analyze_needs_no_configuration(tmp_path):
    reply = json.loads(mulu(tmp_path, "analyze", "K8s調度", "--json").stdout)
    assert {"k8s", "调度"} <= set(reply["terms"])
    assert (reply["signals"], reply["dropped_signals"]) == (["k8s", "调度", "k8s_调度"], [])


def test_analyze_shows_what_the_cap_dropped(kb):
    kb.configure(after="[analysis]\nmax_signals = 2")
    assert kb.cli("analyze", "beta beta alpha").stdout.splitlines()[-2:] == [
        "signals (2): beta alpha",
        "dropped signals (2): beta_alpha beta_beta",
    ]


def test_init_obeys_gitignore_and_says_what_that_leaves_out(tmp_path):
    (tmp_path / ".gitignore").write_text("draft*")
    for name in ("draft.md", "final.md"):
        (tmp_path / name).write_text("walrus")
    assert "1 now (draft.md)" in mulu(tmp_path, "init").stdout
    assert json.loads(mulu(tmp_path, "sync", "--json").stdout)["records"] == 1


def test_add_takes_paths_as_typed_in_a_subfolder(kb):
    kb.write("more/notes/a.md", "walrus")
    assert "Added notes to" in mulu(kb.folder / "more", "add", "--wiki", "notes").stdout
    kb.catalog.sync()
    assert kb.ids("walrus") == ["notes:a.md"]
