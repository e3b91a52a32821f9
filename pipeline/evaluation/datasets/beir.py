"""Reading a BEIR folder: corpus.jsonl, queries.jsonl, qrels/SPLIT.tsv and perhaps tools.json."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ....schemas.errors import InputError, UsageError
from ....schemas.validation import describe
from ...files.json_files import parse_values
from .dataset import Query, read_text, shuffle_key
from .qrels import read_judgments


class Document(NamedTuple):
    """A line of corpus.jsonl, with its definition from tools.json if there is one."""

    title: str
    text: str
    tool: dict[str, Any] | None = None
    # Which of several pooled sets it comes from.
    part: int = 1


class Collection(NamedTuple):
    """Documents by their labels, and the queries of one split."""

    documents: dict[str, Document]
    queries: list[Query]
    warnings: tuple[str, ...] = ()


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(alias="_id", min_length=1)
    title: str | None = None
    text: str


def is_beir(folder: Path) -> bool:
    """Whether a folder is laid out as BEIR's are."""
    return (folder / "corpus.jsonl").is_file()


def read_beir(folder: Path, split: str = "dev") -> Collection:
    """Read a BEIR folder. Raises UsageError, naming the file and line, if it is not valid."""
    qrels = _qrels_path(folder, split)
    tools = _tools(folder / "tools.json") if (folder / "tools.json").exists() else None
    documents = {}
    for line in _lines(folder / "corpus.jsonl"):
        if tools is not None and line.id not in tools:
            raise UsageError(
                f"{folder / 'tools.json'} has no tool named `{line.id}`, which corpus.jsonl lists. "
                "Add it, or remove tools.json to index the corpus as pages."
            )
        documents[line.id] = Document(line.title or "", line.text, (tools or {}).get(line.id))
    if not documents:
        raise UsageError(f"{folder / 'corpus.jsonl'} has no documents. Add a line for each.")
    texts = {line.id: line.text for line in _lines(folder / "queries.jsonl")}
    judged = read_judgments(qrels, texts, documents)
    if missing := judged.keys() - texts.keys():
        raise UsageError(
            f"{folder / 'queries.jsonl'} has no query `{min(missing)}`, which qrels/{split}.tsv "
            "judges. Add it or remove its judgments."
        )
    queries = [
        Query(id, texts[id], {label: grade for label, grade in grades.items() if grade > 0})
        for id, grades in judged.items()
    ]
    ids = {label for grades in judged.values() for label in grades}
    if not (unknown := ids - documents.keys()):
        return Collection(documents, queries)
    cause = (
        f"{qrels}: {len(unknown):,} of {len(ids):,} judged ids are not in the corpus, "
        f"such as `{min(unknown)}`."
    )
    if unknown == ids:
        raise UsageError(f"{cause} Write them as `_id` is written in corpus.jsonl.")
    # Some published sets have a few.
    return Collection(documents, queries, (f"{cause} They count as answers that were missed.",))


def pool(folders: Sequence[Path], split: str = "dev") -> Collection:
    """Join sets into one. Ids gain their folder's name, which is also a query's kind."""
    if len(folders) == 1:
        return read_beir(folders[0], split)
    names = [folder.resolve().name for folder in folders]
    if len(set(names)) < len(names):
        raise UsageError("Two of the folders to pool have the same name. Rename or drop one.")
    pooled = Collection({}, [])
    for part, (name, folder) in enumerate(sorted(zip(names, folders, strict=True)), 1):
        documents, queries, warnings = read_beir(folder, split)
        pooled = pooled._replace(warnings=pooled.warnings + warnings)
        for id, document in documents.items():
            pooled.documents[f"{name}/{id}"] = document._replace(part=part)
        for query in queries:
            relevant = {f"{name}/{id}": grade for id, grade in query.relevant.items()}
            pooled.queries.append(
                replace(query, id=f"{name}/{query.id}", relevant=relevant, kind=name)
            )
    return pooled


def nested(whole: Collection, sizes: Sequence[int], seed: int) -> list[Collection]:
    """Draw a catalog of each size, each inside the next, with the same queries for all.

    Queries are kept in the order given, for as long as the smallest can hold their answers.
    """
    if max(sizes) > len(whole.documents):
        raise UsageError(
            f"A catalog of {max(sizes):,} cannot be drawn from {len(whole.documents):,} records. "
            "Lower --size, or name more folders to pool."
        )
    answers: set[str] = set()
    queries = []
    for query in whole.queries:
        needed = {id for id in query.relevant if id in whole.documents} - answers
        if len(answers) + len(needed) > min(sizes):
            break
        answers |= needed
        queries.append(query)
    if not queries:
        raise UsageError(f"A catalog of {min(sizes)} cannot hold a query's answers. Raise --size.")
    order = sorted(whole.documents, key=lambda id: (id not in answers, shuffle_key(seed, id)))
    return [
        Collection(
            {id: whole.documents[id] for id in sorted(order[:size])}, queries, whole.warnings
        )
        for size in sizes
    ]


def _lines(path: Path) -> Iterator[_Line]:
    seen = set()
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if not text.strip() or text.startswith("```"):
            continue
        try:
            line = _Line.model_validate_json(text)
        except ValidationError as error:
            raise UsageError(f"{path}, line {number}: {describe(error)}. Correct it.") from None
        if line.id in seen:
            raise UsageError(f"{path}, line {number}: the id `{line.id}` is repeated. Rename one.")
        seen.add(line.id)
        yield line


def _qrels_path(folder: Path, split: str) -> Path:
    path = folder / "qrels" / f"{split}.tsv"
    if not path.is_file():
        splits = ", ".join(sorted(found.stem for found in path.parent.glob("*.tsv")))
        way_out = f"Give --split one of: {splits}" if splits else "Add the judgments"
        raise UsageError(f"{path} does not exist. {way_out}.")
    return path


def _tools(path: Path) -> dict[str, dict[str, Any]]:
    try:
        return {tool["name"]: tool for tool in parse_values(read_text(path))[0]["tools"]}
    except InputError as error:
        raise UsageError(f"{path}: {error}.") from None
    except (KeyError, TypeError):
        raise UsageError(
            f'{path} is not {{"tools": [{{"name": …}}, …]}}. Correct or remove it.'
        ) from None
