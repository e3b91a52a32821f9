"""The table of Chinese clauses keeps up with the messages in the code."""

import ast
import re
from functools import cache

import pytest
from mulu.pipeline.files.translating import clauses, in_language, known_clauses
from mulu.pipeline.gateway.failures import UNAUTHORIZED, timed_out
from support import ROOT

# The calls whose text reaches a person, and the packages that make them.
CALLS = {"Problem", "InputError", "RequestWarning", "warn", "give_up", "WriteError", "BusyError"}
CALLS |= {"IndexUnavailableError", "IndexDamagedError", "IndexOutdatedError"}
CALLS |= {"ConfigError", "DeniedError", "IndexMissingError", "LoginError"}
PACKAGES = ("access", "config", "connect", "files", "formats", "index", "search", "sources", "sync")


def texts(node):
    """Yields each text under a node, with `7` for every field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "7" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


@cache
def reported():
    found = []
    for file in (f for name in PACKAGES for f in (ROOT / "pipeline" / name).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            is_call = isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in CALLS
            is_message = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "message"
            found += texts(node) if is_call or is_message else ()
    return found


def test_every_problem_and_warning_in_the_code_has_chinese():
    said = {clause for text in reported() for clause, _ in clauses(text)}
    prose = {clause for clause in said if re.search("[a-z]+ [a-z]+ [a-z]+", clause)}
    assert len(prose) > 80
    # A field at either end may stand for further clauses.
    wordings = {clause: (clause, clause.strip("7 ")) for clause in prose}
    missing = [c for c, each in wordings.items() if all(in_language(w, "zh") == w for w in each)]
    assert not missing, f"Add these to data/messages.zh.toml: {missing}"


def test_each_entry_is_one_clause_and_fills_in():
    for wording in known_clauses():
        english = re.sub(r"\{\w+\}", "7", wording.en)
        assert clauses(english) == [(english, "")]
        assert in_language(english, "zh") == re.sub(r"\{\w+\}", "7", wording.zh)


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        (
            "source `a; b. c` cannot be read (Permission denied); its records are kept",
            "无法读取来源 `a; b. c`（没有权限）；其记录已保留",
        ),
        (
            "it is binary, not text; remove it (its last good records are kept)",
            "这是二进制文件，不是文本；请删除它（已保留其上次完好的记录）",
        ),
        ("No record has the tag `path`.", "没有记录带有标签 `path`。"),
        (
            f"{UNAUTHORIZED} (HTTP 401): its login has lapsed. Run `mulu login t`.",
            "调用没有通过授权（HTTP 401）：其登录已失效。请运行 `mulu login t`。",
        ),
        (timed_out(1.5), "调用在 1.5 秒后超时，但可能已经生效"),
        ("Use one of: page, `a, b`.", "可用的值：page、`a, b`。"),
        ("it failed: Teapot {0}; not mine.", "出错了：Teapot {0}; not mine."),
    ],
)
def test_clauses_are_translated_and_other_peoples_text_is_not(english, chinese):
    assert (in_language(english, "zh"), in_language(english, "en")) == (chinese, english)
