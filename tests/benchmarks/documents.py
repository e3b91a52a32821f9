"""How well documents are read and found, and what their build costs beside the bare libraries.

    python tests/benchmarks/documents.py DATA/documents [--cpu]

The folder has `files/` and `expected.jsonl`, whose rows are a `file` with either a `query`, the
text that it `has` and perhaps its `page`, or a `problem`.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

from mulu.pipeline import Catalog

# What the libraries alone do with each file, as one process.
_BARE = """
import json, sys
from contextlib import suppress
from pathlib import Path
import anydoc, chardet, html_to_markdown, pdf_inspector, pypdfium2

for file in Path(sys.argv[1]).rglob("*.*"):
    content, ending = file.read_bytes(), file.suffix.lower()
    with suppress(pypdfium2.PdfiumError, ValueError, anydoc.ConvertError):
        if ending == ".pdf":
            [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)]
            pdf_inspector.extract_pages_markdown_bytes(content)
        elif ending in (".html", ".htm"):
            html_to_markdown.convert(content.decode(chardet.detect(content)["encoding"]))
        elif ending == ".ipynb":
            json.loads(content)
        elif ending != ".txt":
            anydoc.to_markdown_bytes(content)
"""
_ROUNDS = 3


def comparable(text):
    """Return a text in NFKC, without white space and Markdown's marks."""
    text = re.sub(r"(?m)^ *[-*+] |\]\([^()\s]*\)", "", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\s*_`\\#|\[\]]", "", text)


def print_quality(catalog, run, rows):
    problems = {problem.path: problem.message for problem in run.problems}
    names = ("Expected text is there", "File is first", "File is first, at the right page")
    there, first, paged, named = figures = [], [], [], []
    for row in rows:
        if "problem" in row:
            named.append((row["problem"] in problems.get(row["file"], ""), row))
            continue
        text = "" if row["file"] in problems else catalog.show(row["file"]).text
        there.append((comparable(row["has"]) in comparable(text), row))
        hits = catalog.search(row["query"], k=1).hits
        first.append((is_first := bool(hits) and hits[0].path == row["file"], row))
        if "page" in row:
            paged.append((is_first and hits[0].page == row["page"], row))
    for name, results in zip((*names, "Bad file has its cause"), figures, strict=True):
        right = sum(is_right for is_right, _ in results)
        print(f"{name}: {right} of {len(results)} ({right / max(len(results), 1):.0%})")
        for row in (row for is_right, row in results if not is_right):
            print(f"  missed: {row['file']}: {row.get('query', row.get('problem'))}")


def cpu_s(*arguments):
    """Return the processor time of a Python process and its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build_cpu_s(wiki):
    with tempfile.TemporaryDirectory() as folder:
        Catalog.init(folder, wiki=wiki)
        return cpu_s("-m", "mulu.pipeline.cli", "-C", folder, "sync")


def print_cost(catalog, files, notes):
    notes.mkdir()
    for number, hit in enumerate(catalog.list(k=1000).hits):
        (notes / f"{number}.md").write_text(catalog.show(hit.id).text, encoding="utf-8")
    rounds = [
        (build_cpu_s(files), cpu_s("-c", _BARE, files), build_cpu_s(notes)) for _ in range(_ROUNDS)
    ]
    documents, bare, markdown = map(statistics.median, zip(*rounds, strict=True))
    print(f"CPU s: documents {documents:.2f}, bare libraries {bare:.2f}, Markdown {markdown:.2f}")
    print(f"Ratio to the sum of the last two: {documents / (bare + markdown):.2f}")
    print(f"Ratio to the libraries, after taking off Markdown: {(documents - markdown) / bare:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpu", action="store_true", help="also time the build")
    options = parser.parse_args()
    files = options.folder.resolve() / "files"
    lines = (options.folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        catalog = Catalog.init(folder, wiki=files)
        print_quality(catalog, catalog.sync(), map(json.loads, lines))
        if options.cpu:
            print_cost(catalog, files, Path(folder, "notes"))


if __name__ == "__main__":
    main()
