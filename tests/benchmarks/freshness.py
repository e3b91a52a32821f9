"""What it costs `mulu serve` to keep the index fresh: CPU when idle, and memory over many edits.

    python tests/benchmarks/freshness.py WIKI [--edits N] [--idle SECONDS]

It serves a copy of the folder on stdio. Each edit rewrites a page and is read back as soon as the
index has it, so that each is a sync of its own. Figures are for the server and its syncing process.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import anyio
import psutil
from tables import header, row

sys.path.insert(0, str(Path(__file__).parent.parent))
from server.serving import call_text, over_stdio
from support import Kb


async def measure(kb, edits, idle_s):
    pages = sorted((kb.folder / "wiki").rglob("*.md"))
    texts = [page.read_bytes() for page in pages]
    async with over_stdio(kb.folder) as client:
        await call_text(client, "search", query="backup")
        processes = psutil.Process().children(recursive=True)

        def cpu_s():
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        before = cpu_s()
        await anyio.sleep(idle_s)
        print(f"{len(pages)} pages. Idle: {(cpu_s() - before) / idle_s:.2%} of a core.")
        header("Edits", "Server MB", "Syncing process MB", "Median seconds until read")
        delays = []
        for number in range(1, edits + 1):
            page, mark = pages[number % len(pages)], f"Edit {number}."
            page.write_bytes(texts[number % len(pages)] + f"\n\n{mark}".encode())
            id, saved = f"wiki:{page.relative_to(kb.folder / 'wiki')}", time.monotonic()
            while mark not in await call_text(client, "read", id=id, lines="-1:"):
                assert time.monotonic() < saved + 60
                await anyio.sleep(0.05)
            delays.append(time.monotonic() - saved)
            if number % max(edits // 10, 1) == 0:
                memory = (round(process.memory_info().rss / 1e6) for process in processes)
                row(number, *memory, median(delays))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki", type=Path)
    parser.add_argument("--edits", type=int, default=1000)
    parser.add_argument("--idle", type=float, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kb = Kb(Path(folder))
        shutil.copytree(options.wiki, kb.folder / "wiki", dirs_exist_ok=True)
        kb.catalog.sync()
        anyio.run(measure, kb, options.edits, options.idle)


if __name__ == "__main__":
    main()
