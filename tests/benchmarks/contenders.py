"""The programs that the speed benchmarks compare, and how a whole process is timed."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parent
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)


class Contender(NamedTuple):
    # The folder of its index.
    store: Path
    # Commands. A query is added to `search`; `warm` reads queries, and prints each one's seconds.
    build: list
    update: list | None
    search: list
    warm: list | None = None
    serve: list | None = None
    environment: dict = {}

    def start(self, command, **options):
        command, environment = list(map(str, command)), os.environ | self.environment
        return psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)

    def timed(self, command, watch_memory_every=None, may_exit=0):
        """Return a process's seconds and, if watched, the peak MB of it and its children."""
        peak, ended = 0, threading.Event()
        began = time.perf_counter()
        process = self.start(command, stderr=subprocess.STDOUT)

        def watch():
            nonlocal peak
            while not ended.wait(watch_memory_every):
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))

        if watch_memory_every:
            threading.Thread(target=watch).start()
        output = process.communicate()[0]
        seconds = time.perf_counter() - began
        ended.set()
        if process.returncode not in (0, may_exit):
            sys.exit(f"{command} failed:\n{output}")
        return seconds, peak / 1e6

    def build_afresh(self):
        shutil.rmtree(self.store, ignore_errors=True)
        self.store.mkdir()
        os.sync()  # so that no program pays for the writes of the one before it
        return self.timed(self.build, watch_memory_every=0.1)

    def peak_megabytes(self, command):
        """Watch a short process closely. That slows it, so this run is not timed."""
        return self.timed(command, watch_memory_every=0.005)[1]

    def megabytes_on_disk(self):
        """Return the size of the index. A file with several hard links counts once."""
        files = (path.stat() for path in self.store.rglob("*") if path.is_file())
        return sum({file.st_ino: file.st_size for file in files}.values()) / 1e6


def mulu(folder, python=sys.executable, **sources):
    """The mulu that `python` imports, set up by its own `init`, with its lexicon compiled."""
    cache = folder.parent / "caches" / str(python).replace(os.sep, "_")
    if not cache.exists():
        (cache / "pages").mkdir(parents=True)
        for number in range(1_000):  # enough for a sync to compile the whole lexicon
            (cache / "pages" / f"{number}.md").write_text(f"page {number}")
        mulu_with_cache(cache / "catalog", python, cache, wiki=cache / "pages").build_afresh()
    return mulu_with_cache(folder, python, cache, **sources)


def mulu_with_cache(folder, python, cache, **sources):
    """The same with a given cache folder, which may be new."""
    folder.mkdir()
    command = [Path(python).with_name("mulu"), "-C", folder]
    contender = Contender(
        folder / ".mulu",
        build=[*command, "sync"],
        update=[*command, "sync"],
        search=[*command, "search"],
        warm=[python, HERE / "warm.py", folder],
        serve=[*command, "serve", "--http", "--port", "0", "--json"],
        environment={"XDG_CACHE_HOME": str(cache)},
    )
    contender.timed([*command, "init", *(w for k, v in sources.items() for w in (f"--{k}", v))])
    return contender


def python_peer(name, pages, work):
    python = sys.executable if name == "fts5-rjieba" else PEER_PYTHON
    needs = {"fts5": "jieba", "fts5-rjieba": "rjieba", "bm25s": "bm25s, jieba, Stemmer"}[name]
    if not _runs([python, "-c", f"import {needs}"]):
        return None
    update, search, warm = (
        [python, HERE / "peers.py", name, action, pages, work / name]
        for action in ("update", "search", "warm")
    )
    return Contender(work / name, update, None if name == "bm25s" else update, search, warm)


def qmd(pages, work):
    if not _runs(["qmd", "--version"]):
        return None
    return Contender(
        work / "qmd",
        build=["qmd", "collection", "add", pages, "--name", "pages"],
        update=["qmd", "update"],
        search=["qmd", "search", "-n", "10"],
        environment={"XDG_CACHE_HOME": str(work / "qmd"), "XDG_CONFIG_HOME": str(work / "qmd")},
    )


def _runs(command):
    found = shutil.which(command[0])
    return found and subprocess.run(command, capture_output=True).returncode == 0


def warm_seconds(contenders, queries):
    """Time each query once in a new process of each contender. They take turns, query by query."""
    processes = {name: c.start(c.warm, stdin=subprocess.PIPE) for name, c in contenders.items()}

    def ask(process, query):
        print(query, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    seconds = {name: [] for name in processes}
    for query in ["预热 warm", *queries]:
        for name, process in processes.items():
            seconds[name].append(ask(process, query))
    for process in processes.values():
        process.communicate()
    return {name: times[1:] for name, times in seconds.items()}
