"""The everyday commands follow a Chinese locale, and what programs read does not."""

import json

from click.testing import CliRunner
from mulu.pipeline.cli.app import cli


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
