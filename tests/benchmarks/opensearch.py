"""The OpenSearch engine beside Tantivy, on nodes that this script starts and stops.

    python tests/benchmarks/opensearch.py DATA [PART]... [--node DIR] [--queries N] [--kills N]
                                          [--sizes SMALL LARGE] [--sets SET...]

The parts are agreement, trips, kills, node-loss and scale. DATA holds wikis/, lookups/ and
labelled/. Only scale reports times, so only it needs a quiet machine.
Exits 1 if a target is missed.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from statistics import mean, median, quantiles
from typing import NamedTuple

import httpx2
import psutil
from corpora import generate_catalog, short_lines
from mulu.pipeline import Catalog
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.evaluation.datasets.beir import read_beir
from mulu.pipeline.evaluation.datasets.translated_wiki import read_pages
from mulu.pipeline.evaluation.datasets.workspace import write_collection, write_wiki
from mulu.pipeline.index.engine import all_records
from mulu.pipeline.index.engines import open_reader
from mulu.pipeline.index.opensearch.client import connect
from mulu.schemas.errors import MuluError
from tables import header, row

NODES = Path(__file__).parent.parent / "opensearch-local"
SETS = ["bfcl-live", "cmrc2018", "xquad-en", "xquad-en2zh", "xquad-zh2en"]
PAGES, REWRITTEN = 100, 20


class Nodes:
    """A cluster, and the catalogs that a part puts in it."""

    def __init__(self, folder):
        self.urls, self.folder, self.names = (folder / "urls").read_text().split(), folder, []

    def engine(self, replicas=0, shards=3):
        """Return an `[engine]` table with a new name."""
        self.names.append(f"bench-{secrets.token_hex(4)}")
        keys = {"urls": self.urls, "name": self.names[-1], "shards": shards, "replicas": replicas}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        return '\n[engine]\nkind = "opensearch"\n' + "".join(lines)

    def ask(self, method, path):
        return httpx2.request(method, self.urls[0] + path, trust_env=False, timeout=120).json()

    def cpu_s(self):
        pids = [int(file.read_text()) for file in self.folder.glob("*.pid")]
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


@contextmanager
def running(count, already=None):
    if already:
        nodes = Nodes(already)
        try:
            yield nodes
        finally:
            for name in nodes.names:
                nodes.ask("DELETE", f"/{name}.*")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # under root, the nodes run as another user
        subprocess.check_output([NODES, "start", folder, str(count)])
        try:
            yield Nodes(Path(folder))
        finally:
            subprocess.run([NODES, "stop", folder], env=os.environ | {"SIGNAL": "KILL"})


def with_engine(folder, table):
    with open(folder / "mulu.toml", "a", encoding="utf-8") as config:
        config.write(table)
    return Catalog.open(folder)


def counted_search(catalog, query, **options):
    """Return a search's hits, and the number of its requests to the cluster."""
    if not (engine := load_settings(catalog.folder).engine):
        return catalog.search(query, **options).hits, 0
    cluster = connect(engine, catalog.folder)
    before = cluster.round_trips
    return catalog.search(query, **options).hits, cluster.round_trips - before


class Answer(NamedTuple):
    """One query's ranked labels on each engine."""

    relevant: dict
    local: list
    clustered: list
    trips: int


def ndcg(ranked, relevant):
    def gain(grades):
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades))

    return gain(relevant.get(label, 0) for label in ranked) / gain(
        sorted(relevant.values())[::-1][:10]
    )


def ask_both(nodes, folder, queries, label, **options):
    twin = folder.with_name(f"{folder.name}-cluster")
    shutil.copytree(folder, twin)
    local, clustered = Catalog.open(folder), with_engine(twin, nodes.engine())
    for catalog in (local, clustered):
        catalog.sync()
        catalog.search("warming up", **options)
    for text, relevant in queries:
        hits, trips = counted_search(clustered, text, **options)
        expected = local.search(text, **options).hits
        yield Answer(relevant, list(map(label, expected)), list(map(label, hits)), trips)


@cache
def answers(nodes, data, work, sets, size):
    """Ask each query once of both engines. Return the answers by set."""
    found, lookups = defaultdict(list), defaultdict(list)
    for name in sets:
        collection = read_beir(data / "labelled" / name)
        labels = write_collection(collection, work / name)
        queries = [(query.text, query.relevant) for query in collection.queries if query.relevant]
        queries = random.Random(1).sample(queries, min(size, len(queries)))
        found[name] += ask_both(
            nodes, work / name, queries, lambda hit, known=labels: known[hit.id], no_collapse=True
        )
    for line in (data / "lookups" / "lookups.jsonl").read_text(encoding="utf-8").splitlines():
        lookup = json.loads(line)
        lookups[lookup["wiki"]].append((lookup["query"], dict.fromkeys(lookup["expected"], 1)))
    for wiki, queries in lookups.items():
        write_wiki(work / wiki, read_pages(data / "wikis" / wiki / "pages"))
        found["everyday lookups"] += ask_both(nodes, work / wiki, queries, lambda hit: hit.path)
    return {**found, "all": [answer for each in found.values() for answer in each]}


def agreement(nodes, work, options):
    header("Set", "Queries", "Same first hit", "Same top 10", "nDCG@10, Tantivy", "OpenSearch")
    reached = True
    for name, each in answers(nodes, options.data, work, options.sets, options.queries).items():
        first = sum(a.local[:1] == a.clustered[:1] for a in each)
        local = mean(ndcg(a.local, a.relevant) for a in each)
        clustered = mean(ndcg(a.clustered, a.relevant) for a in each)
        whole = sum(a.local == a.clustered for a in each)
        row(name, len(each), first, whole, f"{local:.4f}", f"{clustered:.4f}")
        reached &= first >= 0.99 * len(each) and abs(local - clustered) <= 0.003
    return reached


def trips(nodes, work, options):
    header("Round trips", "Searches", "At most 5", "Median", "Most")
    reached = True
    for name, each in answers(nodes, options.data, work, options.sets, options.queries).items():
        counts = [answer.trips for answer in each]
        row(name, len(counts), sum(n <= 5 for n in counts), f"{median(counts):g}", max(counts))
        reached &= median(counts) <= 5
    return reached


class Watched:
    """A wiki that changes in rounds, and a reader on a machine with no files that checks it."""

    def __init__(self, folder, table):
        self.folder, self.round = folder, 0
        (folder / "wiki").mkdir(parents=True)
        for number in range(REWRITTEN, PAGES):
            (folder / f"wiki/{number}.md").write_text(f"steady page n{number}")
        self.change()
        Catalog.init(folder, wiki="wiki")
        self.catalog = with_engine(folder, table)
        self.catalog.sync()
        (folder / "reader").mkdir()
        shutil.copy(folder / "mulu.toml", folder / "reader")
        self.reader, self.reads = Catalog.open(folder / "reader"), Counter()

    def change(self):
        """Rewrite some pages, and rename one."""
        self.round += 1
        (self.folder / f"wiki/moved{self.round - 1}.md").unlink(missing_ok=True)
        for name in [f"moved{self.round}", *range(1, REWRITTEN)]:
            (self.folder / f"wiki/{name}.md").write_text(f"beacon r{self.round} n{name}")

    def rounds_seen(self):
        """Return the rounds that the index has pages of, or None if it lacks any page."""
        records = list(all_records(open_reader(load_settings(self.reader.folder))))
        rounds = {record.text.split()[1] for record in records if "beacon" in record.text}
        return rounds if len(records) == len({r.id for r in records}) == PAGES else None

    def read(self):
        hits = self.reader.search("beacon", k=REWRITTEN + 5).hits
        rounds = {hit.snippet.split()[1] for hit in hits}
        return len(hits) == REWRITTEN and len(rounds) == len(self.rounds_seen() or ()) == 1

    @contextmanager
    def reading(self):
        def loop():
            while not stop.wait(0.25):
                try:
                    self.reads["whole" if self.read() else "partial"] += 1
                except Exception as error:
                    self.reads["failed"] += 1
                    print(f"a read failed: {error!r}", file=sys.stderr)

        stop, thread = threading.Event(), threading.Thread(target=loop)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def is_sound(self):
        is_current = self.rounds_seen() == {f"r{self.round}"} and self.catalog.check().ok
        return is_current and set(self.reads) == {"whole"}


def sync_once(folder, rebuild, started):
    catalog = Catalog.open(folder)
    started.release()
    catalog.rebuild() if rebuild else catalog.sync()


def kills(nodes, work, options):
    """Kill syncs, and now and then a rebuild, at random moments within the time that one takes."""
    wiki, chance = Watched(work / "kills", nodes.engine()), random.Random(1)
    # With the imports done beforehand, no kill is wasted on a process that is still starting.
    processes = multiprocessing.get_context("forkserver")
    loaded = ["sync.run", "sync.analyze", "index.opensearch.store", "formats.page"]
    processes.set_forkserver_preload(["__main__", *(f"mulu.pipeline.{name}" for name in loaded)])
    outcomes, span = Counter(), None
    with wiki.reading():
        while outcomes["killed"] < options.kills:
            wiki.change()
            before, started = wiki.reader.revision(), processes.Semaphore(0)
            arguments = wiki.folder, chance.random() < 0.2, started
            (sync := processes.Process(target=sync_once, args=arguments)).start()
            started.acquire(timeout=120)
            began = time.monotonic()
            sync.join(span and chance.uniform(0.1, 1.2) * span)
            sync.kill()
            sync.join()
            if sync.exitcode >= 0:
                outcomes["failed" if sync.exitcode else "finished"] += 1
                span = time.monotonic() - began
            else:
                outcomes["killed"] += 1
                outcomes["published"] += wiki.reader.revision() != before
                span *= 1.05  # a run has more to do after each kill
            print(dict(outcomes), dict(wiki.reads), file=sys.stderr)
        wiki.catalog.sync()
    runs = wiki.catalog.runs().runs
    interrupted = {run.id for run in runs if run.outcome == "interrupted"}
    finished = (run for run in runs if run.outcome == "ok" and run.recovery)
    repaired = {id for run in finished for id in run.recovery.repairs_runs}
    header("Killed", "After publishing", "Failed", "Interrupted in the ledger", "Repaired", "Reads")
    counts = (outcomes[key] for key in ("killed", "published", "failed"))
    row(*counts, len(interrupted), len(repaired), dict(wiki.reads))
    return wiki.is_sound() and interrupted == repaired and not outcomes["failed"]


def node_loss(nodes, work, options):
    """Kill the cluster manager in the middle of a sync. Also ask an index that has no replica."""
    wiki = Watched(work / "replicated", nodes.engine(replicas=1))
    bare = Watched(work / "bare", nodes.engine(replicas=0))
    nodes.ask("GET", "/_cluster/health?wait_for_status=green&timeout=100s")
    manager = nodes.ask("GET", "/_cat/cluster_manager?format=json")[0]["node"]
    # So that it is also the node that every client is talking to.
    at = int(manager.removeprefix("node")) - 1
    for catalog in (wiki.catalog, wiki.reader):
        connect(load_settings(catalog.folder).engine, catalog.folder)._node = at

    def kill(done, total):
        if done == total // 2:
            psutil.Process(int((nodes.folder / f"{manager}.pid").read_text())).kill()

    outcomes = []
    with wiki.reading():
        for number in range(8):
            wiki.change()
            outcomes.append(wiki.catalog.sync(progress=kill if number == 2 else None).outcome)
    try:
        without = "whole" if bare.read() else "partial"
    except MuluError as error:
        without = f"an error: {error}"
    header("Syncs", "Finished", "Reads", "With no replica")
    row(len(outcomes), outcomes.count("ok"), dict(wiki.reads), without)
    return wiki.is_sound() and set(outcomes) == {"ok"} and without != "partial"


def scale(nodes, work, options):
    pages, builds = options.data / "wikis", {}
    queries = short_lines(pages / "karmada" / "pages", min(options.queries, 100))
    costs = ["Build, s", "its CPU, s", "node's CPU, s", "Index, MB"]
    header("Engine", "Records", *costs, "Search, ms", "95%", "its CPU", "node's CPU", "Trips")
    for size in options.sizes:
        generate_catalog(pages, work / f"generated{size}", size)
    # The first size is built twice, since the node compiles its code as it runs.
    for number, size in enumerate([options.sizes[0], *options.sizes]):
        for engine in ("Tantivy", "OpenSearch"):
            (folder := work / f"{engine}{number}").mkdir()
            sources = {kind: work / f"generated{size}" / kind for kind in ("cards", "tools")}
            catalog = Catalog.init(folder, **sources)
            with_engine(folder, nodes.engine() if engine == "OpenSearch" else "")
            node_cpu, run = nodes.cpu_s(), catalog.sync()
            build = [run.cost.wall_s, run.cost.cpu_s, nodes.cpu_s() - node_cpu]
            searching = search_costs(nodes, catalog, queries)
            if number:
                cells = [*build, run.cost.index_bytes / 1e6, *searching]
                row(engine, f"{run.records:,}", *(f"{cell:.1f}" for cell in cells))
                builds[engine, size] = run.cost.wall_s
    small, large = options.sizes
    growth = builds["OpenSearch", large] / builds["OpenSearch", small]
    print(f"\n{large / small:g} times the records take {growth:.1f} times as long on OpenSearch.")
    return growth <= 1.2 * large / small


def search_costs(nodes, catalog, queries):
    """Return the median and 95th percentile ms, the mean ms of CPU, and the median trips."""
    catalog.search("warming up")
    times, counts, began = [], [], (time.process_time(), nodes.cpu_s())
    for query in queries:
        start = time.perf_counter()
        counts.append(counted_search(catalog, query)[1])
        times.append((time.perf_counter() - start) * 1000)
    ended = time.process_time(), nodes.cpu_s()
    cpu = [(b - a) * 1000 / len(queries) for a, b in zip(began, ended, strict=True)]
    return median(times), quantiles(times, n=20)[-1], *cpu, median(counts)


PARTS = {
    part.__name__.replace("_", "-"): part for part in (agreement, trips, kills, scale, node_loss)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--node", type=Path, help="the folder of a node that is running already")
    parser.add_argument("--sets", nargs="*", default=SETS, help="the labelled sets")
    parser.add_argument("--queries", type=int, default=100, help="for each set")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--sizes", type=int, nargs=2, default=[20_000, 200_000])
    options = parser.parse_args()
    options.sets = tuple(options.sets)
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    missed, nodes = [], None
    with tempfile.TemporaryDirectory() as work, ExitStack() as cluster:
        for name in (name for name in PARTS if name in (options.parts or PARTS)):
            if name == "node-loss":
                cluster.close()
                nodes = cluster.enter_context(running(3))
            nodes = nodes or cluster.enter_context(running(1, options.node))
            missed += [] if PARTS[name](nodes, Path(work), options) else [name]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
