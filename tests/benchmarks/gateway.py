"""Calling tools through mulu: the tokens of a whole exchange, and the time that mulu adds.

    python tests/benchmarks/gateway.py DATA [--queries N] [--rounds N] [--servers N]

1,000 tools of seal-tools are split among SDK servers on stdio. An exchange is mulu's instructions
and tools, then a search, a read and a call, each with its request. The tool that is read and called
is the best hit, with placeholder arguments. Its result is the same with or without mulu.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from context_tokens import TOKENIZER, catalogs
from mcp import Client, StdioServerParameters
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.pipeline.files.json_files import canonical
from tables import header, row

sys.path.insert(0, str(Path(__file__).parent.parent))
from server.serving import over_stdio
from support import Kb
from tool_servers import add_servers, on_stdio, tool

TOOLS = 1000
PLACEHOLDERS = {"string": "text", "integer": 1, "number": 1, "boolean": True, "array": []}
ANA = {"caller": "ana"}


def tokens(value):
    text = value if isinstance(value, str) else canonical(value)
    return load_tokenizer(TOKENIZER).count(text)


def build(folder, tools, servers):
    kb, entries = Kb(folder), {}
    for number in range(servers):
        listed = kb.write(f"{number}.json", [*tools[number::servers], tool("echo")])
        entries[f"s{number}"] = on_stdio(listed)
    add_servers(kb, entries)
    assert kb.catalog.sync().problems == []
    return kb, entries


async def exchange(client, query):
    """The tokens of the search, the read and the call, and whether the call was made."""
    spent = []

    async def ask(name, **arguments):
        result = await client.call_tool(name, arguments)
        spent.append(
            tokens({"name": name, "arguments": arguments}) + tokens(result.content[0].text)
        )
        return json.loads(result.content[0].text)

    id = (await ask("search", query=query, kind="tool", k=5))["candidates"][0]["id"]
    schema = (await ask("read", id=id))["record"][0]["definition"]["inputSchema"]
    kinds = {name: schema["properties"][name].get("type") for name in schema.get("required", ())}
    arguments = {name: PLACEHOLDERS.get(kind, {}) for name, kind in kinds.items()}
    made = "error" not in await ask("call", id=id, arguments=arguments)
    return *spent, made


async def print_tokens(client, tools, queries):
    listed = (await client.list_tools()).tools
    own = [t.model_dump(by_alias=True, exclude_none=True, mode="json") for t in listed]
    fixed = tokens(own) + tokens(client.instructions)
    results = [await exchange(client, query) for query in queries]
    search, read, call, made = map(mean, zip(*results, strict=True))
    whole, every = fixed + search + read + call, tokens(tools)
    header("tools", "mulu's own", "search", "read", "call", "in all", "every tool", "ratio")
    row(len(tools), *map(round, (fixed, search, read, call, whole, every)), whole / every)
    print(f"\n{made:.0%} of {len(queries)} calls were made.")


async def medians_ms(rounds, *steps):
    """Each step's median time. They take turns, so that all meet the same load."""
    times = [[] for _ in steps]
    for number in range(rounds + rounds // 4):
        for step, taken in zip(steps, times, strict=True):
            start = time.perf_counter()
            await step(number)
            taken.append(time.perf_counter() - start)
    return [1000 * median(taken[-rounds:]) for taken in times]


async def print_times(kb, client, name, entry, queries, rounds):
    id, arguments = f"mcp:{name}#echo", {"text": "hello"}

    async def search(number):
        kb.catalog.search(queries[number % len(queries)], **ANA)

    launch = StdioServerParameters(**entry)
    async with Client(launch, mode="legacy", validate_tool_results=False) as direct:
        alone, *others = await medians_ms(
            rounds,
            lambda _: direct.call_tool("echo", arguments),
            lambda _: kb.catalog.call_async(id, arguments, **ANA),
            search,
            lambda _: client.call_tool("call", {"id": id, "arguments": arguments}),
            lambda n: client.call_tool("search", {"query": queries[n % len(queries)]}),
        )
    for way, (called, searched) in (("Catalog", others[:2]), ("serve", others[2:])):
        row(way, alone, called, called - alone, searched, (called - alone) / searched)


async def measure(options):
    _, named, asked = next(c for c in catalogs(options.data, options.queries) if c[0] == TOOLS)
    tools, queries = list(named.values()), [query.text for query in asked]
    with tempfile.TemporaryDirectory() as folder:
        kb, entries = build(Path(folder), tools, options.servers)
        serve = over_stdio(kb.folder, "--caller", "ana", "--allow-calls", "--tokenizer", TOKENIZER)
        async with serve as client:
            await print_tokens(client, tools, queries)
            header("through", "direct ms", "through mulu", "added", "search", "added / search")
            with kb.catalog:
                await print_times(kb, client, "s0", entries["s0"], queries, options.rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=400)
    parser.add_argument("--servers", type=int, default=20)
    asyncio.run(measure(parser.parse_args()))
