"""A small knowledge base on disk, to drive through the library or the real command."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from mulu.pipeline import Catalog

ROOT = Path(__file__).parent.parent
MULU = [sys.executable, "-m", "mulu.pipeline.cli"]


def delete_index_folder(folder):
    """Rename it first: a thread of Tantivy's writes a lock file some time after an index opens."""
    shutil.rmtree(folder.rename(folder.with_name("deleted")))


class Kb:
    """A folder with mulu.toml and three empty sources: wiki/, cards/ and tools/."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / ".mulu"
        for name in ("wiki", "cards", "tools"):
            (folder / name).mkdir(parents=True)
        self.catalog = Catalog.init(folder, wiki="wiki", cards="cards", tools="tools")

    def write(self, path, content):
        """`content` is text, bytes, or a value to write as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False)
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def configure(self, before="", after=""):
        """Add lines to mulu.toml: top-level keys go before the sources, tables may go after."""
        config = self.folder / "mulu.toml"
        self.write("mulu.toml", f"{before}\n{config.read_text(encoding='utf-8')}\n{after}\n")

    def set_policy(self, policy):
        """Write policy.toml, and name it in mulu.toml."""
        self.configure('policy = "policy.toml"')
        self.write("policy.toml", policy)

    def move(self, old, new):
        """Move a page or a folder, by its paths in the wiki."""
        (self.folder / "wiki" / new).parent.mkdir(exist_ok=True)
        (self.folder / "wiki" / old).rename(self.folder / "wiki" / new)

    def index(self, pages):
        """Write pages by their path in the wiki, and sync."""
        for path, content in pages.items():
            self.write(f"wiki/{path}", content)
        return self.catalog.sync()

    def paths(self, query, **options):
        return [hit.path for hit in self.catalog.search(query, **options).hits]

    def ids(self, query, **options):
        return [hit.id for hit in self.catalog.search(query, **options).hits]

    def cli(self, *arguments, **options):
        command = [*MULU, "-C", str(self.folder), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)


def until(condition):
    """Wait until a condition holds. The test fails if that takes a minute."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
