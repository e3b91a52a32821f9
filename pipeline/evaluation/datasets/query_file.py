"""A person's own queries, from CSV as a spreadsheet saves it, or from JSON Lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ....schemas.errors import FaultListError, InputError, UsageError
from ....schemas.limits import MAX_QUERY_CHARS
from ....schemas.validation import describe
from ...files.json_files import parse_values
from .dataset import Query, read_text, shuffle_key
from .names import Names

_HEADINGS = {
    "query": ("query", "question", "text", "查询", "查詢", "问题", "問題"),
    "expected": ("expected", "expectedid", "expectedids", "expectedpath", "expectedpaths", "答案"),
    "answers": ("answers", "answertext", "答案原文"),
    "id": ("id", "queryid", "编号", "編號"),
    "kind": ("kind", "类型", "類型"),
    "caller": ("caller",),
    "purpose": ("purpose",),
    "split": ("split",),
}
_COLUMN = {heading: column for column, headings in _HEADINGS.items() for heading in headings}
_NO_ANSWER = ("none", "null", "n/a", "na", "-", "无", "無")
_BETWEEN_ANSWERS = re.compile(r"[;；|\n]")
# A code fence or a colour code, copied with the text from a chat or a terminal.
_PASTED = re.compile(r"^```\w*$|\x1b\[[\d;]*m", re.MULTILINE)
# A line put after the last, which only a quote left open can draw into a cell.
_END = "\uffff"
# Looking for the nearest name reads every name, so only the first faults get a suggestion.
_SUGGESTIONS = 20
_Rows = Iterator[tuple[str, dict[str, Any]]]


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARS)
    expected: list[str] = []
    answers: list[str] = []
    id: str | None = None
    kind: str | None = None
    caller: str | None = None
    purpose: str | None = None
    split: Literal["dev", "test"] | None = None

    @field_validator("expected", "answers", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @field_validator("kind", "split", mode="before")
    @classmethod
    def _in_one_spelling(cls, value: Any) -> Any:
        return unicodedata.normalize("NFKC", str(value)).strip().rstrip(".。").lower()

    @field_validator("id")
    @classmethod
    def _without_added_point(cls, value: str) -> str:
        return re.sub(r"^(\d+)\.0$", r"\1", value)


def read_queries(path: Path, names: Names) -> dict[str, list[Query]]:
    """Read a CSV or JSON Lines file of queries, and divide them into `dev` and `test`."""
    text = _PASTED.sub("", read_text(path))
    if not text.strip():
        raise UsageError(f"{path} is empty. Add a header row, `query,expected`, and the queries.")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or text.lstrip()[:1] == "{"
    splits: dict[str, list[Query]] = {"dev": [], "test": []}
    seen: set[str] = set()
    faults: list[str] = []
    try:
        rows = list(_json_rows(text) if is_json else _csv_rows(text))
    except InputError as error:
        raise UsageError(f"{path}: {error}.") from None
    if not rows:
        raise UsageError(f"{path} has no queries. Add a row for each.")
    for number, (place, cells) in enumerate(rows, 1):
        try:
            row = _Row.model_validate({k: v for k, v in cells.items() if _filled(v)})
        except ValidationError as error:
            faults.append(f"{path}, {place}: {describe(error)}. Correct or remove it.")
            continue
        if (id := row.id or f"q{number}") in seen:
            faults.append(f"{path}, {place}: the id `{id}` is repeated; rename one.")
        seen.add(id)
        relevant = {}
        for name in (name for cell in row.expected for name in _expected_names(cell, names)):
            try:
                relevant[names.require(name, suggest=len(faults) < _SUGGESTIONS)] = 1
            except InputError as error:
                faults.append(f"{path}, {place}: {error}.")
        wording = _tidy(row.query)
        # "None" may be what a page answers, but beside no page it says that there is no answer.
        answers = tuple(
            text for text in map(_tidy, row.answers) if text and (relevant or not _is_none(text))
        )
        # By wording, so that neither a repeat nor a new row moves a query to the other side.
        split = row.split or ("dev", "test")[shuffle_key("split", wording.casefold())[0] % 2]
        query = Query(id, wording, relevant, row.kind, row.caller, row.purpose, answers)
        splits[split].append(query)
    if faults:
        raise FaultListError(faults)
    return splits


def _filled(value: Any) -> bool:
    return value is not None and bool(str(value).strip())


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _is_none(cell: str) -> bool:
    return cell.casefold() in _NO_ANSWER


def _expected_names(cell: str, names: Names) -> list[str]:
    if names.knows(cell):  # a file's name may itself hold a separator
        return [cell]
    if _is_none(cell):
        return []
    parts = _BETWEEN_ANSWERS.split(cell)
    listed = (name for p in parts for name in ([p] if names.knows(p) else re.split("[,，、]", p)))
    return [name.strip() for name in listed if _filled(name)]


def _column(heading: str) -> str | None:
    return _COLUMN.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold()))


def _json_rows(text: str) -> _Rows:
    values = parse_values(text)
    entries = [entry for v in values for entry in (v if isinstance(v, list) else [v])]
    for number, entry in enumerate(entries, 1):
        keys = entry if isinstance(entry, dict) else {}
        cells = {column: value for key, value in keys.items() if (column := _column(key))}
        is_labelled = "expected" in cells or cells.get("answers")
        # A misspelt key must not pass for a query with no answer.
        if "query" not in cells or (not is_labelled and len(cells) < len(keys)):
            raise InputError(f'entry {number} is not {{"query": …, "expected": […]}}; correct it')
        yield f"entry {number}", cells


def _csv_rows(text: str) -> _Rows:
    start, delimiter, header = _find_header(text)
    columns = list(map(_column, header))
    if repeated := [c for c in columns if c and columns.count(c) > 1]:
        raise InputError(f"two columns are headed as `{repeated[0]}`; rename one")
    lines = io.StringIO("\n".join([*text.split("\n")[start + 1 :], _END]))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = start + 2
    try:
        for cells in reader:
            if any(map(_filled, cells[len(header) :])):
                raise InputError(
                    f"line {line} has more cells than the header; "
                    f"put quotes around a cell that holds {delimiter!r}"
                )
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise InputError(f"line {line} opens a quote that is never closed; close it")
            if any(map(_filled, cells)) and list(map(_column, cells)) != columns:
                named = zip(columns, map(_as_typed, cells), strict=False)
                row: dict[str, Any] = {column: cell for column, cell in named if column}
                row["answers"] = _BETWEEN_ANSWERS.split(row.get("answers", ""))
                yield f"line {line}", row
            line = start + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} is not CSV ({error}); check its quotes") from None


def _find_header(text: str) -> tuple[int, str, list[str]]:
    """Return the header's line, which may be below a title, its delimiter and its cells."""
    for number, line in enumerate(text.split("\n")[:50]):
        for delimiter in ",\t;|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            columns = set(map(_column, cells))
            if "query" in columns and columns & {"expected", "answers"}:
                return number, delimiter, cells
    raise InputError("it has no header row with the columns `query` and `expected`; add one")


def _as_typed(cell: str) -> str:
    """Remove the guards that keep a spreadsheet from taking text for a formula or a number."""
    if guarded := re.fullmatch(r"""'([=+\-@].*)|="([^"]*)\"""", cell, re.DOTALL):
        return guarded[1] or guarded[2]
    return cell
