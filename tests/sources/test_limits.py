import os

import pytest
from mulu.pipeline.sources.reader import read_records
from mulu.schemas.errors import InputError
from mulu.schemas.limits import MAX_CATALOG_BYTES, MAX_NESTING, MAX_PAGE_BYTES

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
FRONT_MATTER = {
    "aliases": ("---", ALIAS_BOMB + "tags: *a11", "use fewer aliases"),
    "recursive alias": ("---", "tags: &a [*a]", "invalid YAML"),
    "flow": ("---", "a: " + "[" * 50_000 + "]" * 50_000, "nests over 100"),
    "block": ("---", "a:\n" + "- " * 50_000 + "x", "nests over 100"),
    "complex keys": ("---", "a:\n " + "? " * 100_000 + "x", "nests over 100"),
    "long": ("---", "a: " + "x" * 300_000, "over 262,144 characters"),
    "toml arrays": ("+++", "a = " + "[" * 101 + "]" * 101, "nests over 100"),
    "toml recursion": ("+++", "a = " + "[" * 5_000 + "]" * 5_000, "nest"),
    "toml keys": ("+++", "a." * 5_000 + "a = 1", "nests over 100"),
}


@pytest.mark.parametrize("name", FRONT_MATTER)
def test_front_matter_past_a_limit_is_dropped(name):
    fence, block, cause = FRONT_MATTER[name]
    content = f"{fence}\n{block}\n{fence}\nwalrus".encode()
    (record,), (warning,) = read_records("wiki", "wiki", "a.md", content)
    assert cause in warning
    assert record.body.split() == ["walrus"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("[" * 100 + "]" * 100, "nests over 100"),
        (f'"{"x" * 300_000}"', "over 262,144 characters"),
    ],
    ids=["deep", "long"],
)
def test_json_front_matter_has_the_same_limits(value, cause):
    content = f'{{\n  "title": "T",\n  "a": {value}\n}}\nwalrus'
    (record,), (warning,) = read_records("wiki", "wiki", "a.md", content.encode())
    assert cause in warning
    assert (record.title, record.body.split()) == ("a", ["walrus"])
    pasted = content.replace("title", "name").encode()
    (record,), warnings = read_records("wiki", "wiki", "a.md", pasted)
    assert ("name" in record.body, warnings) == (True, [])


@pytest.mark.parametrize(
    ("rest", "cause"),
    [('\n  "a": 1', "invalid JSON on line 3"), (', "a": ' + "[" * 50_000, "nests over 100")],
    ids=["invalid", "recursion"],
)
def test_json_front_matter_that_cannot_be_parsed_is_reported_and_stays_text(rest, cause):
    content = f'{{\n  "title": "T"{rest}\n}}\nwalrus'.encode()
    (record,), (warning,) = read_records("wiki", "wiki", "a.md", content)
    assert cause in warning
    assert "title" in record.body


def test_ordinary_aliases_work():
    content = b"---\nkeywords: &k [ops, db]\ntags: *k\n---\n"
    (record,), warnings = read_records("wiki", "wiki", "a.md", content)
    assert (record.signals, warnings) == (["tag:ops", "tag:db"], [])


def test_json_nesting():
    def read(depth):
        schema = '{"items":' * (depth - 2) + '{"description": "walrus"}' + "}" * (depth - 2)
        content = f'{{"name": "t", "inputSchema": {schema}}}'.encode()
        return read_records("tools", "tools", "t.json", content)[0][0]

    assert read(MAX_NESTING).body == "walrus"
    for depth in (MAX_NESTING + 1, 100_000):
        with pytest.raises(InputError, match="nests over 100 levels"):
            read(depth)


def test_oversized_files_are_refused_unread(kb):
    os.truncate(kb.write("wiki/big.md", ""), MAX_PAGE_BYTES + 1)
    os.truncate(kb.write("tools/big.json", ""), MAX_CATALOG_BYTES + 1)
    run = kb.index({"small.md": "walrus"})
    problems = {problem.path: problem.message for problem in run.problems}
    assert "limit of 16 MiB" in problems["big.md"]
    assert "limit of 128 MiB" in problems["big.json"]
    assert (run.records, run.cost.bytes_read) == (1, len("walrus"))


@pytest.mark.parametrize(
    "unit",
    [
        *("\r", " ", "{{< ", "{/* ", " %%a%", "^[a/", "<h1>a</h1>\n", "<a ", "[[", "> ", "://"),
        *(
            "<script>",
            "<pre>",
            "<ruby>",
            '<a b="',
            "<a href=x>",
            "\n%% a\n",
            "\n!!! a",
            "[a](",
            "a:: ",
        ),
        *("\n<Tab a={", "\n<Tab>", '\n<Tab "', "\n- [[", "\na: b: c"),
    ],
)
def test_long_repetition_is_read(unit):
    """At this size, quadratic work would take minutes."""
    content = f"---\na{unit * (200_000 // len(unit))}x\n\nwalrus".encode()
    (record,), _ = read_records("wiki", "wiki", "a.md", content)
    assert record.body.split("\n")[record.text.count("\n")].strip() == "walrus"
