"""From what the command line names to data sets that are ready to search."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ....schemas.errors import InputError, MuluError, UsageError
from ....schemas.record import Record, content_hash
from ....schemas.settings import CONFIG_NAME
from ...catalog import Catalog
from ...config.loading import load_settings, parse_toml, read_bytes
from ...config.validation import validate_embedding
from ...index.engine import all_records
from ...index.engines import open_reader
from ..answers import record_holds
from .beir import is_beir, nested, pool
from .dataset import Dataset, Query, shuffle_key
from .names import Names
from .query_file import read_queries
from .workspace import build

# For each part (corpus, queries, policy, settings), the hash of each item by its name.
Snapshot = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Inputs:
    """BEIR folders, or the folder of a mulu.toml with a file of `queries`."""

    folders: Sequence[Path]
    split: str = "dev"
    queries: Path | None = None
    sample: int | None = None
    seed: int = 0
    # For BEIR folders only.
    sizes: Sequence[int] = ()
    work: Path | None = None
    max_signals: int | None = None
    embedding: Path | None = None


@contextmanager
def open_datasets(inputs: Inputs) -> Iterator[list[Dataset]]:
    """Open a data set for each catalog size, or just one. A temporary index ends with them."""
    if inputs.queries:
        catalog = _own_catalog(inputs)
        settings = load_settings(catalog.folder)
        run = open_reader(settings).summary.run
        try:
            yield [_own_dataset(catalog, inputs.queries, inputs)]
        except KeyError:  # a record that was not there at the start has no label
            if open_reader(settings).summary.run == run:
                raise
        if open_reader(settings).summary.run != run:
            raise MuluError("A sync changed the index during the experiment. Run it again.")
    else:
        with TemporaryDirectory(prefix="mulu-eval-") as scratch:
            yield _public_datasets(inputs, inputs.work or Path(scratch))


def _drawn(queries: list[Query], inputs: Inputs) -> list[Query]:
    if not (inputs.sample or inputs.sizes):
        return queries
    return sorted(queries, key=lambda query: shuffle_key(inputs.seed, query.id))[: inputs.sample]


def _own_catalog(inputs: Inputs) -> Catalog:
    for_beir = inputs.sizes or inputs.work or inputs.embedding or inputs.max_signals is not None
    if for_beir or len(inputs.folders) > 1:
        raise UsageError(
            "With --queries, one index is measured as it stands. Pooling, --size, --work, "
            "--max-signals and --embedding are for BEIR folders; leave them out."
        )
    catalog = Catalog.open(inputs.folders[0])
    catalog.status()  # migrates an index of an earlier format
    return catalog


def _own_dataset(catalog: Catalog, path: Path, inputs: Inputs) -> Dataset:
    settings = load_settings(catalog.folder)
    names = Names(all_records(open_reader(settings)), settings)
    splits = read_queries(path, names)
    splits["all"] = splits["dev"] + splits["test"]
    if not (queries := splits.get(inputs.split)):
        filled = ", ".join(name for name in splits if splits[name])
        raise UsageError(f"{path} has no `{inputs.split}` queries. Give --split one of: {filled}.")
    dataset = Dataset(
        catalog, _drawn(queries, inputs), {id: id for id in names.ids}, names, collapse=True
    )
    if settings.policy and (unnamed := sum(not query.caller for query in dataset.queries)):
        dataset.warnings.append(
            f"There is a policy, so the {unnamed} queries with no `caller` in {path} are denied."
        )
    if misquoted := _misquoted(dataset.queries, all_records(open_reader(settings))):
        dataset.warnings.append(
            f"In {path}, no expected record has any of the `answers` of: {', '.join(misquoted)}. "
            "Quote them as the page has them."
        )
    return dataset


def _misquoted(queries: list[Query], records: Iterable[Record]) -> list[str]:
    """List the queries whose answers no reply could show from an expected record."""
    left = [query for query in queries if query.answers and query.relevant]
    for record in records if left else ():
        left = [
            q for q in left if not (record.id in q.relevant and record_holds(record, q.answers))
        ]
    return [f"`{query.id}`" for query in left]


def _public_datasets(inputs: Inputs, work: Path) -> list[Dataset]:
    for folder in inputs.folders:
        if not is_beir(folder):
            raise UsageError(
                f"{folder} has no corpus.jsonl. Name a BEIR folder, or the folder of a "
                f"{CONFIG_NAME} together with --queries FILE."
            )
    options: dict[str, Any] = {"embedding": inputs.embedding and _embedding(inputs.embedding)}
    if inputs.max_signals is not None:
        options["max_signals"] = inputs.max_signals
    whole = pool(inputs.folders, inputs.split)
    whole = whole._replace(queries=_drawn(whole.queries, inputs))
    if not inputs.sizes:
        return [build(whole, work, **options)]
    parts = nested(whole, inputs.sizes, inputs.seed)
    datasets = [build(part, work / str(len(part.documents)), **options) for part in parts]
    if (kept := len(parts[0].queries)) < len(whole.queries):
        datasets[0].warnings.append(
            f"A catalog of {min(inputs.sizes):,} holds the answers of only {kept:,} of the "
            f"{len(whole.queries):,} queries, so the rest were left out."
        )
    return datasets


def _embedding(path: Path) -> dict[str, Any]:
    try:
        table = parse_toml(read_bytes(path)).get("embedding")
        if table is None:
            raise InputError("it has no [embedding] table")
        return asdict(validate_embedding(table))
    except InputError as error:
        raise UsageError(f"{path}: {error}. Correct the file.") from None


def blind_queries(inputs: Inputs, dataset: Dataset) -> list[Query]:
    """Return the queries that tuning does not see: `test`, or else the largest other split."""
    if inputs.queries and dataset.names:
        return read_queries(inputs.queries, dataset.names)["test"]
    splits = [{path.stem for path in folder.glob("qrels/*.tsv")} for folder in inputs.folders]
    others = sorted(set.intersection(*splits) - {inputs.split})
    if "test" in others:
        others = ["test"]
    return max((pool(inputs.folders, split).queries for split in others), key=len, default=[])


def take_snapshot(inputs: Inputs, dataset: Dataset) -> Snapshot:
    """Hash each record, each query of every split, the policy and the settings."""
    settings = load_settings(dataset.catalog.folder)
    reader = open_reader(settings)

    def file_hash(name: str | None) -> str | None:
        return content_hash(read_bytes(settings.resolve(name))) if name else None

    queries: dict[str, Any]
    if inputs.queries and dataset.names:
        splits = read_queries(inputs.queries, dataset.names)
        queries = {q.id: [split, astuple(q)] for split in splits for q in splits[split]}
    else:
        queries = {}
        for folder in inputs.folders:
            for path in (folder / "queries.jsonl", *folder.glob("qrels/*.tsv")):
                name = path.relative_to(folder).as_posix()
                queries[name] = sorted([*queries.get(name, ()), content_hash(path.read_bytes())])
    parts: dict[str, dict[str, Any]] = {
        "corpus": {dataset.labels[record.id]: record.digest for record in all_records(reader)},
        "queries": queries,
        "policy": {
            "the policy file": file_hash(settings.policy),
            "the sources and their tenants": sorted(
                (source.name, source.tenant) for source in settings.sources.values()
            ),
        },
        "settings": {
            "mulu's version": version("mulu"),
            "[analysis]": asdict(reader.summary.analysis),
            "the glossary": file_hash(settings.analysis.glossary),
            "[embedding]": settings.embedding and asdict(settings.embedding),
        },
    }
    return {
        part: {name: hash_of(items[name]) for name in sorted(items)}
        for part, items in parts.items()
    }


def hash_of(value: Any) -> str:
    """Hash a JSON value, whatever the order of its keys."""
    return content_hash(json.dumps(value, sort_keys=True).encode())
