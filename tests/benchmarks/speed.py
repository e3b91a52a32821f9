"""mulu's speed beside another commit and beside its peers, in one run.

    python tests/benchmarks/speed.py DATA [main|ratios|recovery|paths|growth|lint|million]...
                                          --release PYTHON [--python PYTHON]

`make bench` installs the commit and the peers, and runs this. `ratios` is `main` without the peers.
qmd is looked for on PATH, and bm25s and jieba in the Python named by $PEER_PYTHON. A peer that
cannot be found is named and left out. Run nothing else meanwhile.
"""

import argparse
import compileall
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, nullcontext
from pathlib import Path
from statistics import median, quantiles

import corpora
from contenders import mulu, mulu_with_cache, python_peer, qmd, warm_seconds
from mulu.pipeline import Catalog
from recovery import recovery
from tables import header, row
from throughput import serving

HERE = Path(__file__).parent
QUESTIONS = (HERE / "queries" / "questions.txt").read_text(encoding="utf-8").splitlines()[1:]
SEARCHES = {"English": "load balancing", "Chinese": "负载均衡"}
RELEASES = ("mulu", "release")
SERVED_PARTS = 5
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
FIRST = {language: f"First sync and lookup of one page, {language}, s" for language in SEARCHES}
FIRST_MEMORY = "Peak memory of a first sync and lookup, MB"
SYNC_MEMORY, SEARCH_MEMORY = "Peak memory of a sync, MB", "Peak memory of a search process, MB"
ONE_PAGE = {
    "English": "# Load balancing\n\nA load balancer spreads requests over the healthy servers.\n",
    "Chinese": "# 负载均衡\n\n负载均衡器把请求分发到各个健康的服务器。\n",
}
# Each row's measures, the ratio to 020b401 that it must reach, and the ratio that it aims at.
TARGETS = {
    "First sync and lookup of one page, English / Chinese": (list(FIRST.values()), "3", "8"),
    "A `mulu search` process, English / Chinese": (list(PROCESS.values()), "1.25", "1.6"),
    "A sync after one edit": ([ONE_EDIT], "1.1", "1.5"),
    "A build": ([BUILD], "1", "1.3"),
    "A sync with no change": ([NO_CHANGE], "1", "1.3"),
    "A warm search, p50 / p95": ([P50, P95], "1", "1.3"),
    "MCP searches a second": ([SERVED], "1", "1.3"),
}


def percentiles(seconds):
    return median(seconds) * 1e3, quantiles(seconds, n=20)[-1] * 1e3


def edit_a_page(pages, turn):
    chinese = sorted(path for path in pages.glob("**/zh*/**/*.md") if path.stat().st_size > 1000)
    with open(page := chinese[turn % len(chinese)], "a", encoding="utf-8") as file:
        file.write(f"\n新增的一行 {turn}\n")
    return page


def measure_first_minute(pythons, work, rounds, samples):
    """A newcomer's sync and lookup, each time with a new catalog and an empty cache."""
    for language, query in SEARCHES.items():
        (wiki := work / f"one-{language}-page").mkdir(parents=True)
        (wiki / "page.md").write_text(ONE_PAGE[language], encoding="utf-8")
        for turn in range(rounds + 1):
            for name, python in pythons.items():
                folder = work / f"{name}-{language}-{turn}"
                new = mulu_with_cache(folder, python, folder / "cache", wiki=wiki)
                commands = new.build, [*new.search, query]
                if turn < rounds:
                    samples[FIRST[language]][name].append(sum(new.timed(c)[0] for c in commands))
                else:
                    samples[FIRST_MEMORY][name].append(max(map(new.peak_megabytes, commands)))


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
    edit_a_page(pages, 0)
    for name in RELEASES:
        each = contenders[name]
        samples[SYNC_MEMORY][name].append(each.peak_megabytes(each.update))
        for query in SEARCHES.values():
            samples[SEARCH_MEMORY][name].append(each.peak_megabytes([*each.search, query]))


def measure_searches(contenders, pages, rounds, samples):
    """Searches in a running process and in a server. No process gets a query twice."""
    warm = {name: contenders[name] for name in (*RELEASES, "fts5-rjieba") if name in contenders}
    for _ in range(rounds):
        for name, seconds in warm_seconds(warm, QUESTIONS).items():
            for measure, value in zip((P50, P95), percentiles(seconds), strict=True):
                samples[measure][name].append(value)
    lines = corpora.short_lines(pages, 86)
    warm_up, queries = lines[:36], QUESTIONS + lines[36:]
    for turn in range(rounds):
        with ExitStack() as stack:
            servers = {name: stack.enter_context(serving(contenders[name])) for name in RELEASES}
            for ask in servers.values():
                ask(warm_up)
            for part in range(SERVED_PARTS):  # short turns, so that both meet the same machine
                for name in RELEASES[:: -1 if (turn + part) % 2 else 1]:
                    rate, load = servers[name](queries[part::SERVED_PARTS])
                    samples[SERVED][name].append(rate)
                    samples["Its clients' share of one core"][name].append(load)


def main_table(pages, work, options):
    found = {name: python_peer(name, pages, work) for name in ("fts5", "bm25s", "fts5-rjieba")}
    found = {"qmd": qmd(pages, work), **found}
    peers = {name: peer for name, peer in found.items() if peer}
    for name in found.keys() - peers.keys():
        print(f"Peer not found: {name}")
    compare(pages, work / "main", options, peers)


def ratios(pages, work, options):
    """The main table without the peers."""
    compare(pages, work / "ratios", options, {})


def compare(pages, work, options, peers):
    """Print the medians of mulu, the release and the peers, and then mulu's ratios."""
    pythons, rounds = {"mulu": options.python, "release": options.release}, options.rounds
    contenders = {name: mulu(work / name, python, wiki=pages) for name, python in pythons.items()}
    contenders |= peers
    samples = defaultdict(lambda: defaultdict(list))
    measure_first_minute(pythons, work / "first", rounds, samples)
    measure_processes(contenders, pages, rounds, samples)
    measure_searches(contenders, pages, rounds, samples)
    medians = {m: {name: median(v) for name, v in by.items()} for m, by in samples.items()}
    header("Median", *contenders)
    for measure, by_name in medians.items():
        row(measure, *(f"{by_name[n]:.3g}" if n in by_name else "–" for n in contenders))

    def gain(measure, other="release"):
        """The median over runs that were next to each other, since a machine's speed drifts."""
        pairs = zip(samples[measure][other], samples[measure]["mulu"], strict=False)
        ratio = median(theirs / ours for theirs, ours in pairs)
        return 1 / ratio if measure == SERVED else ratio

    header("Times the release's speed", "Measured", "Must reach", "Aim")
    for name, (measures, floor, aim) in TARGETS.items():
        row(name, " / ".join(f"{gain(measure):.2f}" for measure in measures), floor, aim)
    header("Times the release's size", "Measured")
    for measure in (MEMORY, SYNC_MEMORY, SEARCH_MEMORY, FIRST_MEMORY, DISK):
        row(measure.removesuffix(", MB"), f"{1 / gain(measure):.2f}")
    if "qmd" in contenders:
        speed, memory = gain(BUILD, "qmd"), 1 / gain(MEMORY, "qmd")
        print(f"\nA build has {speed:.2f} times qmd's speed, and {memory:.2f} times its memory.")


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


def lint(pages, work, options):
    """`mulu lint` beside a build: on the pages, and on one and ten replicas of them."""
    corpora.replicate(pages, work / "lint-tenfold", 10)
    wikis = {"The pages": pages, "One replica": work / "lint-tenfold" / "r0"}
    header("", "Build, s", "Lint, s", "Its share of a build", "Lint with no index, s")
    seconds = []
    for number, (name, wiki) in enumerate(
        (wikis | {"Ten replicas": work / "lint-tenfold"}).items()
    ):
        contender = mulu(work / f"lint-{number}", wiki=wiki)
        command = [*contender.search[:-1], "lint", "--json"]
        with_no_index = contender.timed(command, may_exit=7)[0]
        rounds = range(options.rounds if name in wikis else 1)
        build = median(contender.build_afresh()[0] for _ in rounds)
        seconds.append(median(contender.timed(command, may_exit=7)[0] for _ in rounds))
        row(name, *(f"{n:.2f}" for n in (build, seconds[-1], seconds[-1] / build, with_no_index)))
    print(f"\nTen times the pages take {seconds[2] / seconds[1]:.1f} times as long to lint.")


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
    parts = {"main": main_table} | {
        part.__name__: part for part in (ratios, recovery, paths, growth, lint, million)
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: main")
    parser.add_argument(
        "--release", type=os.path.abspath, help="a Python that has the other commit"
    )
    parser.add_argument(
        "--python",
        type=os.path.abspath,
        default=sys.executable,
        help="a Python that has this code installed as the other commit is; default: this one",
    )
    parser.add_argument("--wiki", default="*", help="one folder of DATA/wikis, not all of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a new folder to work in and leave, to profile")
    options = parser.parse_args()
    names = options.parts or ["main"]
    if not any(options.data.glob(f"wikis/{options.wiki}/pages")):
        parser.error(f"{options.data} has no wikis/{options.wiki}/pages; see docs/benchmarks.md")
    if unknown := set(names) - parts.keys():
        parser.error(f"there is no part `{min(unknown)}`")
    if {"main", "ratios"} & set(names) and not options.release:
        parser.error("`main` and `ratios` need --release; `make bench` installs one")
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
