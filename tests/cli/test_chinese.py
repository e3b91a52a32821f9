"""The everyday commands follow a Chinese locale, and what programs read does not."""

import json
import re

import pytest
from click.testing import CliRunner
from mulu.pipeline.cli.app import cli, main


def test_a_day_in_a_chinese_locale(kb, monkeypatch):
    def mulu(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    monkeypatch.chdir(kb.folder)
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.delenv("LANGUAGE", raising=False)
    kb.write("wiki/a.md", "# 备份 {n}\n\n每晚备份。[[没有]]")
    kb.write("wiki/b.md", "---\ntitle: 恢复\n\n正文")
    synced = mulu("sync")
    assert "构建成功：共 2 条记录（新增 2" in synced and "警告：wiki:b.md" in synced
    found = mulu("search", "lang:zh 每晚备份")
    assert all(text in found for text in ("1. 备份 {n}", "第 3 行", "对应的选项是 `--lang zh`"))
    assert "第 1 至 2 条，共 2 条。" in mulu("list")
    assert "失效链接 (1)" in mulu("links", "a.md") and "孤立页面 (2)" in mulu("links")
    kb.write("wiki/c.md", "新的")
    assert "待同步的文件     新增 1 个。请运行 `mulu sync`。" in mulu("status")
    assert json.loads(mulu("status", "--json"))["last_run"]["outcome"] == "ok"


@pytest.fixture
def mulu(kb, monkeypatch, capsys):
    """Runs a command in a Chinese locale, and returns all that it printed."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["mulu", *arguments])
        with pytest.raises(SystemExit):
            main()
        return "".join(capsys.readouterr())

    monkeypatch.chdir(kb.folder)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.delenv("LANGUAGE", raising=False)
    return run


def english_in(said):
    return re.findall(r".*[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}.*", re.sub("`.*?`", "", said))


def test_runs_problems_and_errors_are_in_chinese_too(kb, mulu):
    kb.index({"甲.md": "---\n甲: [\n---\n正文"})
    max(kb.state.glob("gen-*/*.term"), key=lambda file: file.stat().st_size).unlink()
    commands = ["check", "sync", "check", "runs", "runs 2", "search 正文 --tag 没有", "show 乙"]
    commands += ["show 甲:9", "show 甲 --lines 0", "list --caller 丙", "serve --new-token"]
    said = "".join(mulu(*command.split()) for command in commands)
    assert "保留了 1 条记录中的 1 条" in said
    assert english_in(said) == []
    assert "There is no such record" in mulu("show", "乙", "--json")


def test_a_newcomers_mistakes_are_told_in_chinese(kb, mulu):
    commands = ["search 甲", "init", "add", "add --wiki 无", "add --wiki wiki", "-C 无 sync"]
    commands += ["serach", "search", "search 甲 --fiels", "search 甲 -k 乙", "sync mulu.toml"]
    for command in [*commands, "login wiki", "call 甲"]:
        said = mulu(*command.split())
        assert "错误：" in said and english_in(said) == [], command
    assert '"message": "There is no index in' in mulu("search", "甲", "--json")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("mulu.toml", "[[source]\n", "表名末尾应有 ']]'（第 1 行第 9 列）"),
        ("mulu.toml", 'policy = "a\n', "请补上右引号"),
        ("mulu.toml", 'policy = "D:\\notes\\"\n', "Windows 路径请写在单引号中"),
        ("mulu.toml", "policy = “a”\n", "只能出现在半角引号之内"),
        ("mulu.toml", "", "请至少写一个 `[[source]]` 表"),
        ("policy.toml", '[[rule]]\neffect = "alow"\n', "此项应为 'allow' 或 'deny'"),
        ("policy.toml", '[caller.me]\n[[rule]]\neffect = "allow"\n', "没有授予对这条记录的"),
    ],
)
def test_a_fault_in_the_settings_is_told_in_chinese(kb, mulu, file, text, cause):
    kb.index({"甲.md": "正文"})
    kb.write("mulu.toml", 'policy = "policy.toml"\n' + (kb.folder / "mulu.toml").read_text())
    kb.write(file, text)
    assert cause in mulu("call", "wiki:甲.md", "--caller", "me")


def test_connect_speaks_chinese(kb, mulu, monkeypatch, tmp_path):
    async def list_tools(command, secrets):
        return ["search"]

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("mulu.pipeline.connect.run._list_tools", list_tools)
    said = mulu("connect", "cursor")
    assert "下一步：添加上述条目，然后重启 Cursor。" in said and english_in(said) == []
