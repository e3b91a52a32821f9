"""mulu beside its peers, in one run: building, syncing, searching and growing.

    python tests/benchmarks/speed.py DATA [peers|growth|million]... [--rounds N]

qmd is looked for on PATH, and bm25s and jieba in the Python named by $PEER_PYTHON (default: this
one). A peer that cannot be found is named and left out. Run nothing else meanwhile.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import nullcontext, suppress
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import corpora
import psutil
from mulu.pipeline import Catalog

HERE = Path(__file__).parent
MULU = str(Path(sys.executable).with_name("mulu"))
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
QUESTIONS = (HERE / "queries" / "questions.txt").read_text(encoding="utf-8").splitlines()[1:]
SEARCHES = {"English": "load balancing", "Chinese": "负载均衡"}
POLICY = """
[caller.agent]
groups = ["ops"]
[[rule]]
effect = "allow"
groups = ["ops"]
paths = ["team1*/**"]
[[rule]]
effect = "deny"
kinds = ["agent"]
paths = ["team11/**"]
"""


class Tool(NamedTuple):
    store: Path
    build: list
    update: list | None
    search: list
    environment: dict = {}


def timed(command, environment=None, watch_memory=False):
    """Seconds for the whole process, and the peak of its and its children's resident memory."""
    peak, ended = 0, threading.Event()
    began = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)),
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )

    def watch():
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    if watch_memory:
        threading.Thread(target=watch).start()
    output = process.communicate()[0]
    seconds = time.perf_counter() - began
    ended.set()
    if process.returncode:
        sys.exit(f"{command} failed:\n{output.decode()}")
    return seconds, peak / 1e6


def mulu_tool(folder, **sources):
    folder.mkdir()
    Catalog.init(folder, **sources)
    sync = [MULU, "-C", folder, "sync"]
    return Tool(folder / ".mulu", sync, sync, [MULU, "-C", folder, "search"])


def python_peer(name, pages, work):
    python = sys.executable if name == "fts5-rjieba" else PEER_PYTHON
    needs = {"fts5": "jieba", "fts5-rjieba": "rjieba", "bm25s": "bm25s, jieba, Stemmer"}[name]
    if subprocess.run([python, "-c", f"import {needs}"], capture_output=True).returncode:
        return None
    update, search = (
        [python, HERE / "peers.py", name, action, pages, work / name]
        for action in ("update", "search")
    )
    return Tool(work / name, update, None if name == "bm25s" else update, search)


def qmd_peer(pages, work):
    if not shutil.which("qmd"):
        return None
    environment = {"XDG_CACHE_HOME": str(work / "qmd"), "XDG_CONFIG_HOME": str(work / "qmd")}
    build = ["qmd", "collection", "add", pages, "--name", "pages"]
    return Tool(work / "qmd", build, ["qmd", "update"], ["qmd", "search", "-n", "10"], environment)


def build(tool):
    shutil.rmtree(tool.store, ignore_errors=True)
    tool.store.mkdir()
    os.sync()  # so that no tool pays for the writes of the one before it
    return timed(tool.build, tool.environment, watch_memory=True)


def peers(pages, work, rounds):
    found = {"mulu": mulu_tool(work / "mulu", wiki=pages), "qmd": qmd_peer(pages, work)}
    found |= {name: python_peer(name, pages, work) for name in ("fts5", "bm25s", "fts5-rjieba")}
    tools = {name: tool for name, tool in found.items() if tool}
    for name in found.keys() - tools.keys():
        print(f"Peer not found: {name}")
    cold = build(tools["mulu"]._replace(environment={"XDG_CACHE_HOME": str(work / "empty")}))
    print("mulu's first build, which also compiles the lexicon: {:.1f} s, {:.0f} MB".format(*cold))
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for name, tool in tools.items():
            seconds, megabytes = build(tool)
            samples["Full build, s"][name].append(seconds)
            samples["Peak memory of a build, MB"][name].append(megabytes)
    edited = sorted((pages / "cloudwego" / "zh" / "docs").rglob("*.md"))
    os.sync()
    for turn in range(rounds * 3):
        for measure in ("Sync with no change, s", "Sync after editing one Chinese page, s"):
            if "editing" in measure:
                with open(edited[turn], "a", encoding="utf-8") as page:
                    page.write(f"\n新增的一行 {turn}\n")
            for name, tool in tools.items():
                if tool.update:
                    samples[measure][name].append(timed(tool.update, tool.environment)[0])
        for language, query in SEARCHES.items():
            for name, tool in tools.items():
                seconds = timed([*tool.search, query], tool.environment)[0]
                samples[f"Search process, {language}, s"][name].append(seconds)
    print(f"\n| Median | {' | '.join(tools)} | qmd / mulu |\n|---{'|--:' * (len(tools) + 1)}|")
    for measure, by_tool in samples.items():
        medians = {name: median(values) for name, values in by_tool.items()}
        cells = [f"{medians[name]:.3g}" if name in medians else "–" for name in tools]
        ratio = f"{medians['qmd'] / medians['mulu']:.1f}" if "qmd" in medians else "–"
        print(f"| {measure} | {' | '.join(cells)} | {ratio} |")
    print(f"\nmulu warm: {percentiles(warm_seconds(work / 'mulu'))}")


def warm_seconds(folder, **options):
    """A newly opened catalog, so that no question finds its own counts remembered."""
    script = (
        "import json, sys, time; from mulu.pipeline import Catalog\n"
        "catalog, options = Catalog.open(sys.argv[1]), json.loads(sys.argv[2])\n"
        "catalog.search('预热 warm', **options)\n"
        "for question in sys.argv[3:]:\n"
        "    began = time.perf_counter(); assert catalog.search(question, **options).hits\n"
        "    print(time.perf_counter() - began)"
    )
    command = [sys.executable, "-c", script, folder, json.dumps(options), *QUESTIONS]
    return list(map(float, subprocess.check_output(command).split()))


def percentiles(seconds):
    return f"p50 {median(seconds) * 1e3:.1f} ms, p95 {quantiles(seconds, n=20)[-1] * 1e3:.1f} ms"


def growth(pages, work, rounds):
    corpora.replicate(pages, work / "tenfold", 10)
    large = mulu_tool(work / "mulu-10", wiki=work / "tenfold")
    # The wikis hold identical pages, which are analysed once; a replica holds none.
    tools = {
        "The wikis": mulu_tool(work / "mulu-1", wiki=pages),
        "One replica": mulu_tool(work / "mulu-replica", wiki=work / "tenfold" / "r0"),
        "Ten replicas": large,
    }
    builds = [[build(tool) for tool in tools.values()] for _ in range(rounds)]
    medians = [list(map(median, zip(*runs, strict=True))) for runs in zip(*builds, strict=True)]
    print("\n| Build | Seconds | MB | Ten replicas, times the seconds | Times the MB |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, megabytes) in zip(tools, medians, strict=True):
        times = f"{medians[-1][0] / seconds:.1f} | {medians[-1][1] / megabytes:.1f}"
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} | {times} |")
    print()
    print(f"Sync with no change: {median(timed(large.update)[0] for _ in range(3)):.2f} s")
    # rjieba cuts as jieba does, so this is the same index, and its queries are cut more quickly.
    (work / "large").mkdir()
    peer = python_peer("fts5-rjieba", work / "tenfold", work / "large")
    build(peer)
    warm = ["warm" if word == "search" else word for word in peer.search]
    ours, theirs = [], []
    for _ in range(rounds):
        ours += warm_seconds(work / "mulu-10")
        theirs += json.loads(subprocess.check_output([*warm, *QUESTIONS]))
    print(f"Warm search with snippets: mulu {percentiles(ours)}; FTS5 {percentiles(theirs)}")


def million(pages, work, rounds):
    corpora.generate_catalog(pages, work / "catalog", 1_000_000)
    folder = work / "mulu-million"
    tool = mulu_tool(folder, cards=work / "catalog" / "cards", tools=work / "catalog" / "tools")
    seconds, megabytes = build(tool)
    status = Catalog.open(folder).status()
    print(f"\n{status.records:,} cards and tools: built in {seconds:.0f} s and {megabytes:.0f} MB")
    print(f"Index: {status.index_bytes / 1e9:.2f} GB")
    print(f"Sync with no change: {median(timed(tool.update)[0] for _ in range(rounds)):.2f} s")
    print(f"Warm search: {percentiles(warm_seconds(folder))}")
    (folder / "policy.toml").write_text(POLICY)
    config = folder / "mulu.toml"
    config.write_text(f'policy = "policy.toml"\n{config.read_text()}')
    print(f"Warm search with a policy: {percentiles(warm_seconds(folder, caller='agent'))}")


def main():
    parts = {part.__name__: part for part in (peers, growth, million)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a new folder to work in and leave, to profile")
    options = parser.parse_args()
    if not (options.data / "wikis").is_dir():
        parser.error(f"{options.data} has no wikis/ folder; see docs/benchmarks.md")
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        # As pip does for a user; an editable install leaves it undone.
        for code in ("analyzers", "data", "pipeline", "schemas"):
            compileall.compile_dir(HERE.parents[1] / code, quiet=1)
        files = corpora.copy_wikis(options.data, work / "pages")
        print(f"{len(files):,} pages, {sum(f.stat().st_size for f in files) / 1e6:.0f} MB")
        build(mulu_tool(work / "first", wiki=files[0]))  # compiles the lexicon if need be
        for name in options.parts or parts:
            parts[name](work / "pages", work, options.rounds)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
