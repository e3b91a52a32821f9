"""`mulu serve --http` under concurrent loopback clients, while syncs and a rebuild run.

    python tests/benchmarks/server_load.py DATA [--seconds 60] [--clients 16] [--wiki NAME]

The clients go on past the time until a sync and the rebuild have both finished.
Exits 1 if any request or run failed.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import quantiles

import anyio
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from server.serving import call, http_server, over_http
from support import Kb

POLICY = """
[caller.agent]
token_sha256 = ["{token_sha256}"]
[[rule]]
effect = "allow"
actions = ["discover", "invoke"]
[[rule]]
effect = "deny"
paths = ["private/**"]
"""
CANARY = "zzcanary"
PAUSE_BETWEEN_SYNCS_S = 2


def prepare(kb, data, wiki):
    """The token, and queries in both languages that have an answer."""
    shutil.copytree(
        data / "wikis" / wiki, kb.folder / "wiki", dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    seal = data / "labelled" / "seal-tools"
    kb.write("tools/tools.json", (seal / "tools.json").read_bytes())
    made = kb.json("serve", "--new-token")
    kb.set_policy(POLICY.format(**made))
    kb.write("wiki/canary.md", CANARY)
    kb.write("wiki/private/canary.md", f"{CANARY} {CANARY}")
    records = kb.json("sync")["records"]
    lines = (seal / "queries.jsonl").read_text(encoding="utf-8").splitlines()[:100]
    queries = [json.loads(line)["text"] for line in lines]
    queries += ["如何配置服务发现", "集群 调度 策略", "容器编排", "timeout and retry", CANARY] * 20
    return made["token"], queries, records


class Load:
    def __init__(self):
        self.times, self.failures, self.runs = defaultdict(list), Counter(), Counter()
        self.going = True

    async def timed(self, client, tool, **arguments):
        started = time.perf_counter()
        reply = await call(client, tool, **arguments)
        self.times[tool].append(time.perf_counter() - started)
        assert "error" not in reply, reply
        return reply

    async def visit(self, client, query):
        reply = await self.timed(client, "search", query=query)
        ids = [candidate["id"] for candidate in reply.get("candidates", ())]
        assert query != CANARY or ids == ["wiki:canary.md"], ids
        if ids:
            (record,) = (await self.timed(client, "read", id=ids[0]))["record"]
            if "tool" in record:
                verdict = await self.timed(client, "authorize", id=ids[0], digest=record["digest"])
                assert verdict["allowed"], verdict

    async def client(self, url, token, queries, number):
        chance = random.Random(number)
        async with over_http(url, token, "legacy" if number % 2 else "auto") as client:
            while self.going:
                try:
                    await self.visit(client, chance.choice(queries))
                except Exception as error:
                    self.failures[repr(error)[:200]] += 1
                    await anyio.sleep(0.1)

    def write(self, kb, seconds):
        """The rebuild starts a third of the way in."""
        started = time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds or not self.runs["rebuild"]:
            due = self.runs["sync"] and elapsed > seconds / 3 and not self.runs["rebuild"]
            command = "rebuild" if due else "sync"
            kb.write("wiki/canary.md", f"{CANARY} edit {self.runs.total()}")
            try:
                kb.cli(command, check=True)
            except subprocess.SubprocessError as error:
                self.failures[f"{command}: {error.stderr}"[:200]] += 1
            self.runs[command] += 1
            time.sleep(PAUSE_BETWEEN_SYNCS_S)

    async def run(self, kb, url, token, queries, options):
        async with anyio.create_task_group() as clients:
            for number in range(options.clients):
                clients.start_soon(self.client, url, token, queries, number)
            await anyio.to_thread.run_sync(self.write, kb, options.seconds)
            self.going = False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--wiki", default="", help="one folder of DATA/wikis, not all of them")
    options = parser.parse_args()
    load = Load()
    with tempfile.TemporaryDirectory() as folder:
        kb = Kb(Path(folder))
        token, queries, records = prepare(kb, options.data, options.wiki)
        with http_server(kb.folder, "--no-watch") as url:
            started = time.monotonic()
            anyio.run(load.run, kb, url, token, queries, options)
            seconds = time.monotonic() - started
            memory = sum(child.memory_info().rss for child in psutil.Process().children(True))
    requests = sum(map(len, load.times.values()))
    print(
        f"{records:,} records, {options.clients} clients, {seconds:.0f} s, "
        f"{load.runs['sync']} syncs and {load.runs['rebuild']} rebuild: {requests:,} requests "
        f"({requests / seconds:.0f} a second), {load.failures.total()} failed. "
        f"The server ended with {memory / 1e6:.0f} MB.\n"
    )
    print("| Tool | Requests | p50 ms | p95 ms | Most ms |\n|---|--:|--:|--:|--:|")
    for tool, times in load.times.items():
        cuts = quantiles(times * 2, n=20, method="inclusive")
        figures = " | ".join(f"{value * 1000:.0f}" for value in (cuts[9], cuts[18], max(times)))
        print(f"| {tool} | {len(times):,} | {figures} |")
    for failure, count in load.failures.most_common():
        print(f"{count} x {failure}")
    raise SystemExit(bool(load.failures))


if __name__ == "__main__":
    main()
