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


def test_runs_problems_and_errors_are_in_chinese_too(kb, monkeypatch, capsys):
    def mulu(*arguments):
        monkeypatch.setattr("sys.argv", ["mulu", *arguments])
        with pytest.raises(SystemExit):
            main()
        return "".join(capsys.readouterr())

    monkeypatch.chdir(kb.folder)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.delenv("LANGUAGE", raising=False)
    kb.index({"甲.md": "---\n甲: [\n---\n正文"})
    max(kb.state.glob("gen-*/*.term"), key=lambda file: file.stat().st_size).unlink()
    commands = ["check", "sync", "check", "runs", "runs 2", "search 正文 --tag 没有", "show 乙"]
    commands += ["show 甲:9", "show 甲 --lines 0", "list --caller 丙", "serve --new-token"]
    said = "".join(mulu(*command.split()) for command in commands)
    assert "保留了 1 条记录中的 1 条" in said
    assert re.findall(r".*[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}.*", re.sub("`.*?`", "", said)) == []
    assert "There is no such record" in mulu("show", "乙", "--json")
