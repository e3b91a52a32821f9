"""Imports point one way, one folder knows the engine, and quick commands load nothing heavy."""

import ast
import dataclasses
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.metadata import packages_distributions, requires
from importlib.util import resolve_name

import pytest
from mulu.analyzers.lexicon.store import compile_for
from support import ROOT

# A layer may import those below it, and not its neighbours.
LAYERS = [
    ["pipeline.cli"],
    ["pipeline.server", "pipeline.evaluation", "pipeline.connect"],
    ["pipeline.__init__", "pipeline.public"],
    ["pipeline.catalog"],
    ["pipeline.digest", "pipeline.usage"],
    ["pipeline.context", "pipeline.gateway", "pipeline.lint"],
    ["pipeline.search", "pipeline.sync"],
    ["pipeline.access"],
    ["pipeline.sources", "pipeline.index", "pipeline.models"],
    ["pipeline.config", "pipeline.remote"],
    ["pipeline.formats"],
    ["pipeline.files"],
    ["analyzers"],
    ["schemas", "data"],
]
SEARCH_STAGES = ["searcher", "results", "ranking", "query"]
SHELLS = ("pipeline.cli", "pipeline.server")
BEHIND_CATALOG = ("pipeline.search", "pipeline.sync", "pipeline.index", "pipeline.sources")
HEAVY = {"pydantic", "numpy", "httpx2", "yaml", "jieba", "rjieba", "mcp", "chardet", "rich"}
FOR_DOCUMENTS = {"anydoc", "html_to_markdown", "pdf_inspector", "pypdfium2"}
HEAVY |= FOR_DOCUMENTS | {"a2a", "google.protobuf"}
# Each of these takes a millisecond or more, of the hundred or so that a search process has.
SLOW_TO_LOAD = {"hashlib", "logging", "pathspec", "pickle", "random", "shutil", "sqlite3"}
SLOW_TO_LOAD |= {"decimal", "importlib.metadata", "subprocess", "tempfile", "tomllib"}
# All that an ordinary search may load, by package. Import anything else where it is used.
FOR_A_SEARCH = {
    "analyzers": "analyzer cache chinese compact english folding garbage language patterns "
    "query_segmenter signals version",
    "analyzers.lexicon": "cedict glossary store table word_lists",
    "pipeline": "catalog",
    "pipeline.access": "left_out nodes policy visibility",
    "pipeline.cli": "app options output own_modules search views.hits",
    "pipeline.config": "analysis loading",
    "pipeline.files": "checksums copies decoding globs steps",
    "pipeline.formats": "markdown.syntax passage_text",
    "pipeline.index": "engine engines record_terms stored_record summary",
    "pipeline.index.tantivy": "generations packs queries reader schema search",
    "pipeline.search": "open_index parameters searcher",
    "pipeline.search.query": "demotion expand filters glossaries missing mistyping parse phrases "
    "plan plausibility statistics",
    "pipeline.search.ranking": "blend candidate matching names ranker retrieval scoring weights",
    "pipeline.search.results": "attempt clues collapse fusion highlights hits passages pieces "
    "snippets staleness weak",
    "pipeline.sources": "local nesting",
    "schemas": "errors fields hits limits passages query quick_classes record request sections "
    "settings",
}


def imports_of(path):
    package = ".".join(["mulu", *path.parent.parts])
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """Every pair of a module and a name that it imports, without `mulu.`."""
    files = [f for top in ("analyzers", "pipeline", "schemas") for f in (ROOT / top).rglob("*.py")]
    return [
        (".".join(path.with_suffix("").parts), name.removeprefix("mulu."))
        for path in sorted(file.relative_to(ROOT) for file in files)
        for name in imports_of(path)
    ]


def is_in(module, *parts):
    return any(f"{module}.".startswith(f"{part}.") for part in parts)


def imports_against(layers, imports):
    """The imports that lead from one part to another that is not in a lower layer."""
    depth = {part: number for number, layer in enumerate(layers) for part in layer}
    wrong = []
    for pair in imports:
        own, other = (next((p for p in depth if is_in(name, p)), None) for name in pair)
        if own and other and own != other and depth[other] <= depth[own]:
            wrong.append(pair)
    return wrong


def test_imports_point_one_way(imports):
    parts = [part for layer in LAYERS for part in layer]
    assert [module for module, _ in imports if not is_in(module, *parts)] == []
    assert imports_against(LAYERS, imports) == []


def test_the_table_in_the_docs_has_the_same_layers():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?`) \|", text.partition("\n## ")[0], re.MULTILINE)
    rows = [set(re.findall(r"`(?:pipeline/)?(\w+)", cell)) for cell in cells]
    assert rows == [{part.rpartition(".")[2] for part in layer} - {"__init__"} for layer in LAYERS]


def test_a_stage_of_a_search_imports_only_earlier_ones(imports):
    assert imports_against([[f"pipeline.search.{s}"] for s in SEARCH_STAGES], imports) == []


def test_the_command_line_and_the_server_reach_the_index_only_through_catalog(imports):
    assert [
        (m, name) for m, name in imports if is_in(m, *SHELLS) and is_in(name, *BEHIND_CATALOG)
    ] == []


def test_only_its_own_folder_imports_tantivy(imports):
    importers = {module for module, name in imports if is_in(name, "tantivy")}
    assert importers and all(is_in(module, "pipeline.index.tantivy") for module in importers)


def test_nothing_outside_index_imports_an_engine(imports):
    engines = ("pipeline.index.tantivy", "pipeline.index.opensearch")
    importers = {module for module, name in imports if is_in(name, *engines)}
    assert importers and all(is_in(module, "pipeline.index") for module in importers)


def test_the_wheel_has_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    files = [f for top in ("analyzers", "pipeline") for f in (ROOT / top).rglob("__init__.py")]
    found = {".".join(["mulu", *file.parent.relative_to(ROOT).parts]) for file in files}
    assert found - set(project["tool"]["setuptools"]["packages"]) == {"mulu.pipeline.public"}


def test_whatever_is_imported_comes_with_an_install(imports):
    """It is named in pyproject.toml, or is a requirement of what is."""

    def names(requirements):
        return {re.match(r"[\w.-]+", each)[0].lower().replace("_", "-") for each in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [
        r for key, each in project["optional-dependencies"].items() if key != "dev" for r in each
    ]
    named = names(project["dependencies"] + extras) - {"mulu"}
    needed = (r for name in named for r in requires(name) or () if "extra ==" not in r)
    installed, sources = named | names(needed), packages_distributions()
    modules = {name.partition(".")[0] for _, name in imports} - sys.stdlib_module_names
    foreign = modules - {"analyzers", "data", "pipeline", "schemas", "mulu"}
    assert [module for module in foreign if not names(sources.get(module, ())) & installed] == []


def test_neither_engine_imports_the_other(imports):
    assert imports_against([["pipeline.index.tantivy", "pipeline.index.opensearch"]], imports) == []


def test_no_modules_import_each_other_in_a_circle(imports):
    """Imports for types alone and those inside functions count too."""
    files = (f for top in ("analyzers", "pipeline", "schemas") for f in (ROOT / top).rglob("*.py"))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files}
    graph = TopologicalSorter()
    for module, name in imports:
        # A module itself, a name in a module, or a name in a package.
        parent = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        graph.add(module, *[each for each in candidates if each in modules][:1])
    graph.prepare()  # raises CycleError, which names the circle


def loaded_by(kb, *arguments):
    """What a command prints, and the modules that it has loaded by its end."""
    script = (
        "import atexit, sys; from mulu.pipeline.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, "-C", kb.folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "click" in loaded
    return done.stdout, loaded


def loaded_by_python():
    """The modules that this Python, its site and the libraries of a search load without us."""
    command = [sys.executable, "-c", "import click, Stemmer, sys, tantivy; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize("query", ["backup", "数据库备份"])
def test_a_search_loads_only_what_it_needs(kb, query):
    kb.write("glossary.txt", "\ufeff云枢 = Skyhub\r\n")
    kb.configure(after='[analysis]\nglossary = "glossary.txt"')
    kb.index({"a.md": "数据库备份 backup"})
    compile_for(records=10**6)
    printed, loaded = loaded_by(kb, "search", query)
    assert "wiki:a.md" in printed
    assert not loaded & (HEAVY | SLOW_TO_LOAD) - loaded_by_python()
    allowed = {f"mulu.{p}.{name}" for p, names in FOR_A_SEARCH.items() for name in names.split()}
    ours = [import_module(name) for name in loaded if name.startswith("mulu.")]
    assert {each.__name__ for each in ours if not hasattr(each, "__path__")} - allowed == set()
    assert slow_dataclasses(loaded) == []


def test_a_name_with_a_word_of_a_demoted_folder_loads_no_glob_library(kb):
    kb.index({"copy.md": "backup", "trash.md": "backup now", "snapshots/a.md": "backup later"})
    printed, loaded = loaded_by(kb, "search", "backup")
    assert "wiki:trash.md" in printed and "pathspec" not in loaded


def slow_dataclasses(loaded):
    """Those of our modules that should take `dataclass` from `schemas/quick_classes.py`."""
    ours = [import_module(name) for name in sorted(loaded) if name.startswith("mulu.")]
    return [each.__name__ for each in ours if vars(each).get("dataclass") is dataclasses.dataclass]


def test_a_sync_with_no_change_loads_no_analyzer_or_parser(kb):
    kb.index({"a.md": "数据库备份 backup"})
    printed, loaded = loaded_by(kb, "sync")
    assert "0 updated" in printed
    assert not loaded & (HEAVY | {"mulu.analyzers.folding", "pyromark", "shutil", "tempfile"})
    assert slow_dataclasses(loaded) == []


def test_a_sync_of_one_page_loads_no_heavy_library(kb):
    kb.index({"a.md": "backup"})
    kb.write("wiki/a.md", "backup, café")
    printed, loaded = loaded_by(kb, "sync")
    assert "1 updated" in printed
    assert not loaded & {"pydantic", "numpy", "httpx2", "chardet", "rich"}
    assert not loaded & {*FOR_DOCUMENTS, "mulu.pipeline.sync.extraction"}
