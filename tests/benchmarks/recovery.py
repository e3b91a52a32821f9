"""What a recovery costs beside a build. This is the part `recovery` of speed.py."""

import json
import random
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from contenders import mulu
from tables import header, row

sys.path.insert(0, str(Path(__file__).parent.parent))

from mulu.pipeline.files.checksums import read_checksummed
from sync_support import damage, generation

KINDS = (
    *("*.idx", "*.pos", "*.term", "*.store", "*.fast", "*.fieldnorm", "*.del", "*.terms"),
    *("*.parity", "files-*", "files.json", "meta.json", "manifest.json", "manifest-copy.json"),
    "../current.json",
)
COLUMNS = ("Files analyzed again", "CPU, s", "Share of a build's CPU")
MOST_ATTEMPTS = 30


def sync(contender):
    process = contender.start([*contender.update, "--json"])
    run = json.loads(process.communicate()[0])
    assert run["outcome"] == "ok", run
    return run


def kill_sync(contender, is_time):
    """Kill a sync once `is_time(its seconds, its cost)`. Tell whether it was still running."""
    process, began = contender.start([*contender.update, "--quiet"]), time.monotonic()
    while process.poll() is None:
        cost = {}
        with suppress(OSError):
            cost = read_checksummed(contender.store / "running.json")["cost"]
        if is_time(time.monotonic() - began, cost):
            process.kill()
        time.sleep(0.02)
    process.communicate()
    return process.returncode < 0


def append_to(pages):
    for page in pages:
        with open(page, "a", encoding="utf-8") as file:
            file.write("\nOne more line.\n")


def recovery(pages, work, options):
    pages = shutil.copytree(pages, work / "recovery-pages")
    contender, rng = mulu(work / "recovery", wiki=pages), random.Random(1)
    began = time.monotonic()
    build = sync(contender)
    seconds = time.monotonic() - began
    files, cpu_s = build["cost"]["files_analyzed"], build["cost"]["cpu_s"]

    def report(name, *runs):
        """Print the dearest of the recoveries."""
        assert all((r["kind"], r["records"]) == ("recovery", build["records"]) for r in runs), runs
        analyzed, used = (max(r["cost"][key] for r in runs) for key in ("files_analyzed", "cpu_s"))
        row(name, f"{analyzed / files:.1%}", f"{used:.2f}", f"{used / cpu_s:.1%}")

    def repair(kind, how):
        found = generation(contender.store).folder.glob(kind)
        damage(max(found, key=lambda path: path.stat().st_size), how, rng)
        return sync(contender)

    print(f"\nA build analyzes {files:,} files in {seconds:.1f} s, with {cpu_s:.1f} s of CPU.")
    by_size = sorted(pages.rglob("*.md"), key=lambda page: page.stat().st_size)
    append_to(by_size[-1:])
    sync(contender)
    header("The largest file of a kind, with a flipped bit or removed", *COLUMNS)
    for kind in KINDS:
        report(kind.removeprefix("../"), repair(kind, "rot"), repair(kind, "remove"))
    append_to(by_size[: len(by_size) // 4])
    assert sync(contender)["compacted"]
    for page in rng.sample(by_size, 9):  # enough small segments for a merge
        append_to([page])
        sync(contender)
    report("Any of them, after a compaction and a merge", *(repair(k, "cut") for k in KINDS))
    row("Must reach / aim", "25% / 10%", "", "")

    header("A first build that was killed", *COLUMNS)
    for name, is_time in {
        "At 70% of its time": lambda taken, _: taken >= 0.7 * seconds,
        "At 70% of its files": lambda _, cost: cost.get("files_analyzed", 0) >= 0.7 * files,
        "At 70% of its CPU": lambda _, cost: cost.get("cpu_s", 0) >= 0.7 * cpu_s,
    }.items():
        shutil.rmtree(contender.store)
        if kill_sync(contender, is_time):
            report(name, sync(contender))
        else:
            row(name, "It ended before the kill", "", "")
    row("Must reach / aim", "55% / 35%", "", "")

    shutil.rmtree(contender.store)
    for attempt in range(1, MOST_ATTEMPTS + 1):
        if not kill_sync(contender, lambda taken, _: taken >= 0.3 * seconds):
            segments = len(generation(contender.store).manifest.engine["segments"])
            assert generation(contender.store).records == build["records"]
            print(f"\nWith a limit of 30% of its time, a build ends in attempt {attempt},", end=" ")
            print(f"with {segments} segments.")
            return
    sys.exit(f"With a limit of 30% of its time, a build did not end in {MOST_ATTEMPTS} attempts.")
