"""mulu's speed beside an earlier release and its peers, in one run.

    python tests/benchmarks/speed.py DATA [main|paths|growth|million]... --release PYTHON

`make bench` installs the release and the peers, and runs this. qmd is looked for on PATH, and
bm25s and jieba in the Python named by $PEER_PYTHON. A peer that cannot be found is named and left
out. Run nothing else meanwhile.
"""

import argparse
import compileall
import os
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from statistics import median, quantiles

import corpora
from contenders import mulu, python_peer, qmd, warm_seconds
from mulu.pipeline import Catalog
from tables import header, row
from throughput import searches_a_second

HERE = Path(__file__).parent
QUESTIONS = (HERE / "queries" / "questions.txt").read_text(encoding="utf-8").splitlines()[1:]
SEARCHES = {"English": "load balancing", "Chinese": "负载均衡"}
RELEASES = ("mulu", "release")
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

P50, P95 = "Warm search with snippets, p50, ms", "Warm search with snippets, p95, ms"
SERVED = "MCP searches a second over HTTP"
NO_CHANGE, ONE_EDIT = "Sync with no change, s", "Sync after editing one Chinese page, s"
BUILD, MEMORY, DISK = "Full build, s", "Peak memory of a build, MB", "Index on disk, MB"
PROCESS = {language: f"Search process, {language}, s" for language in SEARCHES}
# Each row's measures, the ratio that it must reach and the ratio that it aims at.
TARGETS = {
    "Warm search with snippets, p50 and p95": ([P50, P95], "2", "3"),
    "MCP searches a second over HTTP": ([SERVED], "3.5", "5"),
    "Sync with no change / after one edit": ([NO_CHANGE, ONE_EDIT], "1.3 / 1.5", "2 / 2.5"),
    "Full build": ([BUILD], "1", "1.3"),
    "`mulu search`, whole process, English / Chinese": (list(PROCESS.values()), "1", "1.2"),
}


def percentiles(seconds):
    return median(seconds) * 1e3, quantiles(seconds, n=20)[-1] * 1e3


def edit_a_page(pages, turn):
    chinese = sorted(path for path in pages.glob("**/zh*/**/*.md") if path.stat().st_size > 1000)
    with open(page := chinese[turn % len(chinese)], "a", encoding="utf-8") as file:
        file.write(f"\n新增的一行 {turn}\n")
    return page


def measure_processes(contenders, pages, rounds, samples):
    """Builds, syncs and search commands. The peers are slow, so they sit out the later turns."""

    def taking_part(turn, peer_turns):
        names = [name for name in contenders if name in RELEASES or turn < peer_turns]
        return [(name, contenders[name]) for name in names[:: -1 if turn % 2 else 1]]

    for turn in range(rounds):
        for name, contender in taking_part(turn, 1):
            seconds, megabytes = contender.build_afresh()
            samples[BUILD][name].append(seconds)
            samples[MEMORY][name].append(megabytes)
            samples[DISK][name].append(contender.megabytes_on_disk())
    os.sync()
    for turn in range(rounds * 8):  # a short process varies much, and costs little to repeat
        for measure in (NO_CHANGE, ONE_EDIT):
            if measure == ONE_EDIT:
                edit_a_page(pages, turn)
            for name, contender in taking_part(turn, rounds):
                if contender.update:
                    samples[measure][name].append(contender.timed(contender.update)[0])
        for language, query in SEARCHES.items():
            for name, contender in taking_part(turn, rounds):
                seconds = contender.timed([*contender.search, query])[0]
                samples[PROCESS[language]][name].append(seconds)


def measure_searches(contenders, pages, rounds, samples):
    """Searches in a running process and in a server. No process gets a query twice."""
    warm = {name: contenders[name] for name in (*RELEASES, "fts5-rjieba") if name in contenders}
    for _ in range(rounds):
        for name, seconds in warm_seconds(warm, QUESTIONS).items():
            for measure, value in zip((P50, P95), percentiles(seconds), strict=True):
                samples[measure][name].append(value)
    lines = corpora.short_lines(pages, 86)
    for _ in range(min(rounds, 2)):
        for name in RELEASES:
            rate, load = searches_a_second(contenders[name], lines[:36], QUESTIONS + lines[36:])
            samples[SERVED][name].append(rate)
            samples["Its clients' share of one core"][name].append(load)


def main_table(pages, work, options):
    found = {
        "mulu": mulu(work / "mulu", wiki=pages),
        "release": mulu(work / "release", options.release, wiki=pages),
        "qmd": qmd(pages, work),
        **{name: python_peer(name, pages, work) for name in ("fts5", "bm25s", "fts5-rjieba")},
    }
    contenders = {name: contender for name, contender in found.items() if contender}
    for name in found.keys() - contenders.keys():
        print(f"Peer not found: {name}")
    samples = defaultdict(lambda: defaultdict(list))
    measure_processes(contenders, pages, options.rounds, samples)
    measure_searches(contenders, pages, options.rounds, samples)
    medians = {m: {name: median(v) for name, v in by.items()} for m, by in samples.items()}
    header("Median", *contenders)
    for measure, by_name in medians.items():
        row(measure, *(f"{by_name[n]:.3g}" if n in by_name else "–" for n in contenders))

    def gain(measure, other="release"):
        ratio = medians[measure][other] / medians[measure]["mulu"]
        return 1 / ratio if measure == SERVED else ratio

    header("Times the release's speed", "Measured", "Must reach", "Aim")
    for name, (measures, floor, aim) in TARGETS.items():
        row(name, " / ".join(f"{gain(measure):.2f}" for measure in measures), floor, aim)
    print(f"\nThe index is {1 / gain(DISK):.2f} times the release's size, and may be 1.6 times.")
    if "qmd" in contenders:
        speed, memory = gain(BUILD, "qmd"), 1 / gain(MEMORY, "qmd")
        print(f"A build has {speed:.2f} times qmd's speed, and {memory:.2f} times its memory.")


def paths(pages, work, options):
    """`mulu sync PATH` after one edit, on the smallest wiki with Chinese pages and on them all."""
    wikis = [wiki for wiki in pages.iterdir() if any(wiki.glob("**/zh*/"))]
    small = min(wikis, key=lambda wiki: len(list(wiki.rglob("*"))))
    sizes = [mulu(work / f"paths-{n}", wiki=wiki) for n, wiki in enumerate((small, pages))]
    catalogs = [Catalog.open(contender.store.parent) for contender in sizes]
    processes, calls = [[], []], [[], []]
    for contender in sizes:
        contender.build_afresh()
    for turn in range(options.rounds * 3):
        page = edit_a_page(small, turn)
        for contender, seconds in zip(sizes, processes, strict=True):
            seconds.append(contender.timed([*contender.update, page])[0])
        page = edit_a_page(small, turn)
        for catalog, seconds in zip(catalogs, calls, strict=True):
            began = time.perf_counter()
            catalog.sync(paths=[page])
            seconds.append(time.perf_counter() - began)
    header("Sync of one named page", "Whole process, s", "In a running process, s")
    for catalog, process, call in zip(catalogs, processes, calls, strict=True):
        row(f"{catalog.status().records:,} pages", median(process), median(call))


def growth(pages, work, options):
    corpora.replicate(pages, work / "tenfold", 10)
    # The wikis hold identical pages, which are analyzed once; a replica holds none.
    one = mulu(work / "mulu-1", wiki=work / "tenfold" / "r0")
    ten = mulu(work / "mulu-10", wiki=work / "tenfold")
    header("", "Build, s", "Its peak memory, MB", "Index, MB", "Sync with no change, s")
    for name, contender in (("One replica", one), ("Ten replicas", ten)):
        seconds, megabytes = contender.build_afresh()
        sync = median(contender.timed(contender.update)[0] for _ in range(options.rounds))
        row(name, f"{seconds:.1f}", round(megabytes), round(contender.megabytes_on_disk()), sync)
    # rjieba cuts as jieba does, so this is the same index, and its queries are cut more quickly.
    (work / "large").mkdir()
    fts5 = python_peer("fts5-rjieba", work / "tenfold", work / "large")
    fts5.build_afresh()
    print_warm("Warm search of ten replicas", {"mulu": ten, "FTS5": fts5})


def million(pages, work, options):
    catalog, folder = work / "catalog", work / "mulu-million"
    corpora.generate_catalog(pages, catalog, 1_000_000)
    contender = mulu(folder, cards=catalog / "cards", tools=catalog / "tools")
    seconds, megabytes = contender.build_afresh()
    sync = median(contender.timed(contender.update)[0] for _ in range(options.rounds))
    header("Cards and tools", "Build, s", "Its peak memory, MB", "Index, MB", "No change, s")
    records, disk = Catalog.open(folder).status().records, contender.megabytes_on_disk()
    row(f"{records:,}", round(seconds), round(megabytes), round(disk), sync)
    print_warm("Warm search", {"With no policy": contender})
    (folder / "policy.toml").write_text(POLICY)
    config = folder / "mulu.toml"
    config.write_text(f'policy = "policy.toml"\n{config.read_text()}')
    restricted = contender._replace(warm=[*contender.warm, "agent"])
    print_warm("Warm search", {"With a policy": restricted})


def print_warm(title, contenders):
    header(title, "p50, ms", "p95, ms")
    for name, seconds in warm_seconds(contenders, QUESTIONS).items():
        row(name, *(f"{value:.1f}" for value in percentiles(seconds)))


def main():
    parts = {"main": main_table, "paths": paths, "growth": growth, "million": million}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: main")
    parser.add_argument("--release", type=os.path.abspath, help="the Python that has the release")
    parser.add_argument("--wiki", default="*", help="one folder of DATA/wikis, not all of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a new folder to work in and leave, to profile")
    options = parser.parse_args()
    names = options.parts or ["main"]
    if not any(options.data.glob(f"wikis/{options.wiki}/pages")):
        parser.error(f"{options.data} has no wikis/{options.wiki}/pages; see docs/benchmarks.md")
    if unknown := set(names) - parts.keys():
        parser.error(f"there is no part `{min(unknown)}`")
    if "main" in names and not options.release:
        parser.error("the main table needs --release; `make bench` installs one")
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as folder:
        work = Path(folder).absolute()
        # As pip does for a user; an editable install leaves it undone.
        for code in ("analyzers", "data", "pipeline", "schemas"):
            compileall.compile_dir(HERE.parents[1] / code, quiet=1)
        files = corpora.copy_wikis(options.data, work / "pages", options.wiki)
        print(f"{len(files):,} pages, {sum(f.stat().st_size for f in files) / 1e6:.0f} MB")
        for name in names:
            parts[name](work / "pages", work, options)


if __name__ == "__main__":
    main()
