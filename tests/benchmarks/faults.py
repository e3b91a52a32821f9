"""The fault campaign: real SIGKILLs with a reader running, damaged files, a full disk, wear.

    python tests/benchmarks/faults.py [--kills 200] [--resumes 21] [--damages 200]
                                      [--full-disks 30] [--small-syncs 500] [--seed 1]

Every round is judged against the files that the campaign wrote, and the first lost record, wrong
answer, leftover file or orphan process ends it. Nothing but `sync` ever repairs the index.
Repairs and resumed builds are killed too, and each campaign ends equal to a fresh build.
"""

import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from mulu.pipeline import Catalog
from mulu.pipeline.index.engine import all_records
from mulu.pipeline.index.tantivy.reader import current_reader
from mulu.schemas.errors import IndexDamagedError, IndexMissingError
from mulu.schemas.record import content_hash
from support import MULU, Kb, delete_index_folder
from sync_support import DAMAGE, assert_equals_fresh_build, damage, generation, litter

SMALL, WIDE = 60, 1_500  # pages; a full build of the wide wiki uses worker processes
SENTENCES = ("每晚对数据库做全量备份。", "租約過期可以避免死鎖。", "防火墙规则需要复核。")
CACHES = ("stat-cache.bin",)


class CannotMount(Exception):
    pass


class Wiki:
    """Two sources. While `archive` is away, the index holds the only copy of its records."""

    def __init__(self, folder, size, rng):
        self.folder, self.state, self.rng = folder, folder / ".mulu", rng
        self.hashes, self.written = {}, 0
        for source in ("wiki", "archive"):
            (folder / source).mkdir(parents=True)
        self.catalog = Catalog.init(folder, wiki=["wiki", "archive"])
        for number in range(size):
            self.write(f"p{number}.md", chinese=number % 10 == 0)
        for number in range(5):
            self.write(f"old{number}.md", source="archive")

    def write(self, name, source="wiki", chinese=False):
        self.written += 1
        words = " ".join(f"w{self.rng.randrange(500)}" for _ in range(20))
        text = f"# {name}\n\nanchor v{self.written} {words}\n"
        content = (text + self.rng.choice(SENTENCES) * chinese).encode()
        (self.folder / source / name).write_bytes(content)
        self.hashes[f"{source}:{name}"] = content_hash(content)

    def change(self, edits):
        names = sorted(os.listdir(self.folder / "wiki"))
        gone, *edited = self.rng.sample(names, edits + 1)
        (self.folder / "wiki" / gone).unlink()
        del self.hashes[f"wiki:{gone}"]
        for name in [*edited, f"new{self.written}.md"]:
            self.write(name)

    def set_archive(self, present):
        there, away = self.folder / "archive", self.folder / "away"
        if there.exists() != present:
            os.rename(*((away, there) if present else (there, away)))

    def expected(self):
        return sorted(self.hashes.items())

    def indexed(self):
        return sorted((r.id, r.file_hash) for r in all_records(current_reader(self.state)))

    def recover(self):
        run = self.catalog.sync()
        assert run.outcome == ("ok" if (self.folder / "archive").exists() else "partial"), run
        assert self.indexed() == self.expected(), (set(self.indexed()) ^ set(self.expected()), run)
        assert run.records == len(self.hashes)
        assert self.catalog.check().ok
        assert litter(self.state) == []
        return run

    def compare_with_fresh_build(self):
        self.set_archive(True)
        self.recover()
        assert_equals_fresh_build(self.catalog, ["anchor w1 w2", "全量备份"])

    def command(self, *arguments):
        return [*MULU, "-C", str(self.folder), *arguments]


@contextmanager
def reading(wiki, before, tally):
    """Searches all the while, and must see the state before the run or the one after it."""
    stop, failures, after = threading.Event(), [], wiki.expected()

    def read():
        seen = before
        try:
            while not stop.wait(0.02):
                try:
                    assert wiki.catalog.search("anchor", k=3, no_translate=True).hits
                    now = wiki.indexed()
                except IndexMissingError:
                    now = None
                assert now in (seen, after), "a reader saw a partial state, or went back in time"
                seen = now
                tally["reads"] += 1
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if failures:
        raise failures[0]


def run_and_kill(wiki, command, delay_s):
    """Returns how long the run took, or None if it was killed, and its workers at that moment."""
    process = subprocess.Popen(
        wiki.command(command), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while process.poll() is None and not (wiki.state / "running.json").exists():
        time.sleep(0.002)
    began, children = time.monotonic(), []
    with suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess):
        process.wait(delay_s)
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children()
    process.kill()
    took_s = time.monotonic() - began
    # Workers share this pipe, so it closes only when the last of them has ended.
    errors = process.communicate(timeout=60)[1].decode()
    assert "Traceback" not in errors and "panicked" not in errors, errors
    assert process.returncode in (0, 3, -signal.SIGKILL), errors
    return (None if process.returncode < 0 else took_s), len(children)


def kill_campaign(folder, kills, rng):
    small, wide = Wiki(folder / "small", SMALL, rng), None
    small.recover()
    scenarios = ["sync", "repair", "first build", "compaction", "rebuild", "repair with no parity"]
    scenarios = scenarios * 3 + ["workers"]
    tally, stages, hit, lengths, costs = Counter(), Counter(), Counter(), {}, []
    while hit.total() < kills:
        scenario, wiki = scenarios[hit.total() % len(scenarios)], small
        if scenario == "workers":
            if not wide:
                wide = Wiki(folder / "wide", WIDE, rng)
                wide.recover()
            wiki = wide
        before = wiki.indexed()
        wiki.set_archive(scenario == "first build" or rng.random() < 0.5)
        wiki.change(SMALL // 2 if scenario == "compaction" else 2)
        if scenario == "first build":
            delete_index_folder(wiki.state)
            before = None
        command = "rebuild" if scenario in ("rebuild", "workers") else "sync"
        last_id = max((run.id for run in wiki.catalog.runs().runs), default=0)
        # The first round of each scenario runs to its end, to learn how long that takes.
        delay_s = rng.uniform(0, lengths[scenario]) if scenario in lengths else 600
        if scenario.startswith("repair"):  # a reader is rightly refused until it is repaired
            kinds = ["*.idx", "*.terms", "files-*", "manifest.json"]
            if scenario == "repair":
                kinds.append("*.store")  # without parity, that is the archive's only copy
            else:
                for path in wiki.state.glob("gen-*/*.parity"):
                    path.unlink()
            path = rng.choice(sorted(wiki.state.glob(f"gen-*/{rng.choice(kinds)}")))
            damage(path, rng.choice(DAMAGE), rng)
            took_s, workers = run_and_kill(wiki, command, delay_s)
        else:
            with reading(wiki, before, tally):
                took_s, workers = run_and_kill(wiki, command, delay_s)
                with suppress(IndexMissingError):
                    assert wiki.indexed() in (before, wiki.expected())
        victim = wiki.catalog.runs().runs[-1]
        assert victim.id == last_id + 1, "the run is not in the ledger"
        run = wiki.recover()
        if victim.outcome != "interrupted":
            lengths[scenario] = took_s or delay_s
            tally["runs that ended before the kill"] += 1
            continue
        assert run.kind == "recovery" and run.recovery.repairs_runs == [victim.id]
        lengths[scenario] *= 1.05  # so that a fast round does not keep later kills early
        hit[scenario] += 1
        is_redone = run.cost.files_analyzed or run.recovery.kept["files_resumed"]
        stages["before the swap" if is_redone else "after the swap"] += 1
        tally["workers alive at a kill"] += workers
        costs.append(run.cost.wall_s)
    for wiki in filter(None, (small, wide)):
        wiki.compare_with_fresh_build()
    return {"kills": dict(hit), **stages, **tally, "median recovery s": statistics.median(costs)}


def resume_campaign(folder, rounds, rng):
    """Kill a long run, and then up to three that resume it. Files change and rot in between."""
    wiki, tally = Wiki(folder / "resumed", WIDE, rng), Counter()
    wiki.recover()
    scenarios, length_s = ("first build", "rebuild", "repair"), wiki.catalog.rebuild().cost.wall_s
    while (number := sum(tally[each] for each in scenarios)) < rounds:
        scenario, kills = scenarios[number % 3], 0
        wiki.set_archive(scenario == "first build" or rng.random() < 0.5)
        if scenario == "first build":
            delete_index_folder(wiki.state)
        elif scenario == "repair":  # which then has to analyze every file
            for path in wiki.state.glob("gen-*/manifest*"):
                path.unlink()
        for _ in range(rng.randint(2, 4)):
            command = "rebuild" if scenario == "rebuild" else "sync"
            took_s, _ = run_and_kill(wiki, command, rng.uniform(0.2, 0.9) * length_s)
            if took_s is not None:
                length_s = length_s if kills else took_s
                break
            kills += 1
            wiki.change(rng.choice((0, 3)))
            saved = [p for p in sorted(wiki.state.glob("*.part/*")) if p.stat().st_size > 1]
            if saved and rng.random() < 0.5:
                damage(rng.choice(saved), rng.choice(DAMAGE), rng)
                tally["damaged files in parts"] += 1
        run = wiki.catalog.rebuild() if scenario == "rebuild" else wiki.recover()
        if run.recovery:
            tally["files that last attempts took over"] += run.recovery.kept["files_resumed"]
        assert wiki.indexed() == wiki.expected()
        wiki.compare_with_fresh_build()
        tally.update({scenario: min(kills, 1), "kills": kills})  # a round with no kill is repeated
    return dict(tally)


def damage_campaign(folder, damages, rng):
    wiki = Wiki(folder / "damaged", SMALL, rng)
    wiki.recover()
    files, ways, tally, costs = Counter(), Counter(), Counter(), []
    for _ in range(damages):
        wiki.set_archive(True)
        wiki.change(1)  # gives the index a second segment and a list of deletions
        wiki.recover()
        answer = [hit.id for hit in wiki.catalog.search("anchor", k=5).hits]
        current = generation(wiki.state)
        names = [*current.every_checksum, "manifest.json", "manifest-copy.json"]
        targets = [current.folder / name for name in names]
        targets += [wiki.state / name for name in ("current.json", "ledger.jsonl", *CACHES)]
        by_type = {}
        for path in targets:
            name = "files-*.json" if path.name.startswith("files-") else path.name
            by_type.setdefault(name if "json" in path.suffix else path.suffix, []).append(path)
        kind, how = rng.choice(sorted(by_type)), rng.choice(DAMAGE)
        path = rng.choice(by_type[kind])
        damage(path, how, rng)
        wiki.set_archive(False)

        catalog = Catalog.open(wiki.folder)
        try:
            assert [hit.id for hit in catalog.search("anchor", k=5).hits] == answer
            tally["searches answered rightly"] += 1
        except IndexDamagedError as error:
            assert "mulu sync" in str(error)
            tally["searches refused with the remedy"] += 1
        named = [Path(problem.path).name for problem in catalog.check().problems]
        assert named == ([] if path.name in CACHES else [path.name]), (path, how, named)
        run = wiki.recover()
        assert run.cost.files_analyzed == 0, (path, how, run)
        if path.name not in CACHES:
            assert run.kind == "recovery" and path.name in run.recovery.damage[0]
            costs.append(run.cost.wall_s)
        files[kind] += 1
        ways[how] += 1
    wiki.compare_with_fresh_build()
    return {
        "files": dict(sorted(files.items())),
        "ways": dict(ways),
        **tally,
        "median recovery s": statistics.median(costs),
    }


@contextmanager
def small_file_system(folder):
    folder.mkdir()
    try:
        command = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise CannotMount("mounting a tmpfs is not allowed; try under `unshare -rm`") from None
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(ballast, leave_bytes=0):
    with open(ballast, "ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(file.tell() - leave_bytes)


def full_disk_campaign(folder, rounds, rng):
    tally = Counter()
    with small_file_system(folder / "disk") as disk:
        wiki = Wiki(disk / "kb", SMALL, rng)
        wiki.recover()
        for number in range(rounds):
            before, last_id = wiki.indexed(), wiki.catalog.runs().runs[-1].id
            wiki.set_archive(rng.random() < 0.5)
            wiki.change(rng.choice((2, SMALL // 2)))
            room = rng.randrange(generation(wiki.state).size * 2) if number % 5 else 0
            wiki.catalog.close()  # an old generation that is still open holds its space
            fill(disk / "ballast", room)
            with reading(wiki, before, tally):
                command = wiki.command(rng.choice(("sync", "rebuild")))
                done = subprocess.run(command, capture_output=True, text=True, timeout=120)
            assert "Traceback" not in done.stderr and "panicked" not in done.stderr, done.stderr
            entry = wiki.catalog.runs().runs[-1]
            assert entry.id == last_id + 1, "the run is not in the ledger"
            if done.returncode == 1:
                assert entry.outcome == "failed" and "mulu sync" in done.stderr, done.stderr
                assert wiki.indexed() == before
            else:
                assert done.returncode in (0, 3) and wiki.indexed() == wiki.expected()
            assert litter(wiki.state) == []
            tally["runs that failed" if done.returncode == 1 else "runs that fitted"] += 1
            (disk / "ballast").unlink()
            assert (wiki.recover().kind == "recovery") == (done.returncode == 1)
    return dict(tally)


def wear_campaign(folder, syncs, rng):
    """No fault but age: small syncs must leave the index within twice a fresh build's size."""

    def rewrite(name, words):
        kb.write(f"wiki/{name}", " ".join(f"w{rng.randrange(3000)}" for _ in range(words)))

    kb, ratios, compactions = Kb(folder / "worn"), [], 0
    kb.catalog.sync()  # built empty, so that the first build says nothing of a fresh size
    for number in range(SMALL):
        rewrite(f"p{number}.md", 60)
    kb.catalog.sync()
    for number in range(1, syncs + 1):
        if number % 3:
            rewrite(f"p{rng.randrange(SMALL + 10)}.md", 60)
        else:  # like a wiki's log, one long page changes far more often than the rest
            rewrite("log.md", 3000)
        compactions += kb.catalog.sync().compacted
        if number % 20 == 0 or number == syncs:
            ratios.append(round(assert_equals_fresh_build(kb.catalog, ["w1 w2 w3"]), 2))
    assert max(ratios) <= 2 and litter(kb.state) == [], ratios
    return {"compactions": compactions, "last size ratio": ratios[-1], "largest": max(ratios)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--resumes", type=int, default=21)
    parser.add_argument("--damages", type=int, default=200)
    parser.add_argument("--full-disks", type=int, default=30)
    parser.add_argument("--small-syncs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    campaigns = {
        kill_campaign: options.kills,
        resume_campaign: options.resumes,
        damage_campaign: options.damages,
        full_disk_campaign: options.full_disks,
        wear_campaign: options.small_syncs,
    }
    for campaign, rounds in campaigns.items():
        if not rounds:
            continue
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="mulu-faults-") as folder:
            try:
                result = campaign(Path(folder), rounds, random.Random(options.seed))
            except CannotMount as reason:
                result = {"skipped": str(reason)}
        result["took s"] = round(time.monotonic() - began)
        print(campaign.__name__, json.dumps(result, indent=2), flush=True)


if __name__ == "__main__":
    main()
