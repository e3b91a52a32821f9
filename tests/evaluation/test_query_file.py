from pathlib import Path
from types import SimpleNamespace

import pytest
from mulu.pipeline.evaluation.datasets.names import Names
from mulu.pipeline.evaluation.datasets.query_file import read_queries
from mulu.schemas.errors import UsageError

A, B = "wiki:ops/备份.md", "wiki:a;b.md"
CSV = 'query,expected\n"备份, restore",ops/备份.md\ncake,\n'


def record(id, kind="page", title=""):
    source, _, path = id.partition("#")[0].partition(":")
    return SimpleNamespace(id=id, source=source, path=path, kind=kind, title=title)


@pytest.fixture
def read(tmp_path):
    records = [record(A), record(B), record("wiki:twin.md"), record("old:twin.md")]
    records.append(record("tools:t.json#ping", "tool", "ping"))
    sources = {"wiki": SimpleNamespace(path="docs")}
    names = Names(records, SimpleNamespace(sources=sources, resolve=Path("/kb").joinpath))

    def read(content, name="queries.csv", splits=False):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = read_queries(tmp_path / name, names)
        return found if splits else sorted(found["dev"] + found["test"], key=lambda q: q.id)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.encode("gb18030"),
        "Query\tExpected\n备份, restore\tops/备份.md\ncake\n".encode("utf-16"),
        "sep=;\nquery;expected\n备份, restore;ops/备份.md\n;\ncake;none\n",
        'Our queries,,\n,,\n,问题,答案,notes\n,"备份,\nrestore",ops\\备份.md,x\n,cake,无,\n',
        'Expected paths, Query\ndocs/ops/备份, "备份, restore"\nExpected paths,Query\n,cake',
        f"```csv\n{CSV}```\n",
        '{"query": "备份, restore", "expected": ["/kb/docs/ops/备份.md"]}\n\n{"query": "cake"}',
    ],
)
def test_however_it_was_saved(read, content):
    queries = [(q.id, q.text, q.relevant) for q in read(content)]
    assert queries == [("q1", "备份, restore", {A: 1}), ("q2", "cake", {})]


def test_every_column(read):
    header = "id,query,expected,kind,caller,purpose,split\n"
    found = read(header + f'7.0,\'=SUM(A1),"{A}; ping",How-to.,ana,support,Test\n', splits=True)
    (query,) = found["test"]
    assert (query.id, query.text, query.kind) == ("7", "=SUM(A1)", "how-to")
    assert (query.caller, query.purpose) == ("ana", "support")
    assert list(query.relevant) == [A, "tools:t.json#ping"]


@pytest.mark.parametrize(
    "content",
    [
        'query,expected,Answers\nx,ping,"a, b; None;"\ny,,n/a\nz,,30\n',
        '{"query": "x", "expected": "ping", "answers": ["a,  b", "None", " "]}\n'
        '{"query": "y", "answers": []}\n{"query": "z", "answers": 30}',
    ],
)
def test_answers(read, content):
    assert [query.answers for query in read(content)] == [("a, b", "None"), (), ("30",)]


def test_every_fault_is_named_at_once(read):
    with pytest.raises(UsageError) as refusal:
        read("query,expected\nx,no.md; twin.md; ping\n,ping\ny,ping\nz,gone.md\n")
    faults = ["2: `no.md`", "2: `twin.md`", "3: `query`", "5: `gone.md`"]
    for fault, line in zip(faults, str(refusal.value).splitlines(), strict=True):
        assert f"line {fault}" in line


def test_a_separator_in_a_file_name_is_no_separator(read):
    assert read("query,expected\nx,a;b.md")[0].relevant == {B: 1}


def test_a_query_keeps_its_side_when_the_file_changes(read):
    def dev(numbers):
        rows = "".join(f"query {n},\n" for n in numbers)
        return {q.text for q in read("query,expected\n" + rows, splits=True)["dev"]}

    assert dev(range(99, 49, -1)) | dev(range(50)) == dev(range(100))
    assert 35 < len(dev(range(100))) < 65


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("query,expected\n", "has no queries"),
        ("query,answer\nx,y", "no header row"),
        ("query,question,expected\nx,y,", "two columns"),
        (
            CSV + "x,ops/备分.md",
            "line 4: `ops/备分.md` is not in the index .did you mean `ops/备份",
        ),
        (CSV + "x,twin.md", "line 4: `twin.md` may be `old:twin.md` or `wiki:twin.md`"),
        (CSV + "x, y,ping", "line 4 has more cells"),
        (CSV + '"x,ping\ny,ping\n', "line 4 opens a quote"),
        (CSV + ",ping", "line 4: `query` is missing"),
        ("id,query,expected\n1,x,\n1,y,", "line 3: the id `1` is repeated"),
        ("query,expected,split\nx,,train", "line 2: `split`"),
        ('{"query": "x", "expectd": ["ping"]}', "entry 1 is not"),
        (b"PK\x03\x04\x00\x00\x08\x00\x01\x02\x03", "Save it as"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(UsageError, match=f"queries.csv.*{message}"):
        read(content)
