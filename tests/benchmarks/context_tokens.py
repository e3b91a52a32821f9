"""Tokens a request and recall of `context`, by catalog size and K, beside the whole catalog.

    python tests/benchmarks/context_tokens.py DATA [--queries N] [--estimate]

--estimate packs by the default estimate. Tokens are counted by o200k_base either way.
Exits 1 if seal-tools at 1,000 tools and K = 10 misses the target.
"""

import argparse
import json
import random
import re
import tempfile
from pathlib import Path
from statistics import mean

from mulu.pipeline import Catalog
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.pipeline.evaluation.datasets.beir import read_beir

TOKENIZER = "o200k_base"
SIZES, KS = (100, 1000, 5000), (5, 10, 20)
TOKENS_A_CANDIDATE = 60
TARGET = (1000, 10)
# Not the product's own rule, which this checks.
FIRST_SENTENCE = re.compile(r".*?(?:[a-z)][.!?](?= [A-Z])|$)")


def catalogs(data, wanted):
    """Each size with its tools and queries. A catalog holds the answers to all of its queries."""
    seal = read_beir(data / "labelled" / "seal-tools")
    tools = {name: document.tool for name, document in seal.documents.items()}
    chance = random.Random(1)
    queries = chance.sample(seal.queries, len(seal.queries))[:wanted]
    # seal-tools has 4,076 tools, so the largest catalog is filled up from another set.
    others = read_beir(data / "labelled" / "acebench-en").documents
    names = chance.sample(sorted(tools), len(tools)) + sorted(others.keys() - tools.keys())
    tools = {name: document.tool for name, document in others.items()} | tools
    for size in SIZES:
        answers, asked = {}, []
        for query in queries:
            if len(answers | query.relevant) <= size:
                answers |= query.relevant
                asked.append(query)
        chosen = list(dict.fromkeys([*answers, *names]))[:size]
        yield size, {name: tools[name] for name in sorted(chosen)}, asked


def keeps_essentials(shown, tool):
    name, _, parameters = shown["tool"].removesuffix(")").partition("(")
    required = tool["inputSchema"].get("required") or []
    required = [required] if isinstance(required, str) else required
    sentence = FIRST_SENTENCE.match(" ".join(tool["description"].split()))[0]
    return (
        name == tool["name"]
        and shown.get("about", "").startswith(sentence)
        and set(required) <= {parameter.split(": ")[0] for parameter in parameters.split(", ")}
    )


def measure(catalog, tools, queries, k, tokenizer):
    tokens, recalls, intact, omitted = [], [], [], 0
    for query in queries:
        context = catalog.context(query.text, k * TOKENS_A_CANDIDATE, k, tokenizer=tokenizer)
        candidates = json.loads(context.text or "{}").get("candidates", [])
        shown = {candidate["id"].partition("#")[2]: candidate for candidate in candidates}
        tokens.append(load_tokenizer(TOKENIZER).count(context.text))
        recalls.append(len(shown.keys() & query.relevant) / len(query.relevant))
        intact += [keeps_essentials(shown[name], tools[name]) for name in shown]
        omitted += len(context.omitted)
    return tokens, mean(recalls), intact.count(False) + omitted, len(intact) + omitted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--estimate", action="store_true")
    options = parser.parse_args()
    tokenizer = None if options.estimate else TOKENIZER
    print(
        "| Tools | Queries | Whole catalog | K | Budget | Mean tokens | Most | Recall "
        "| Candidates short of essentials |\n|" + "--:|" * 9
    )
    met = False
    for size, tools, queries in catalogs(options.data, options.queries):
        listing = json.dumps({"tools": list(tools.values())}, ensure_ascii=False, separators=",:")
        whole = load_tokenizer(TOKENIZER).count(listing)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tools.json").write_text(listing, encoding="utf-8")
            catalog = Catalog.init(folder, tools="tools.json")
            assert catalog.sync().records == size
            for k in KS:
                tokens, recall, short, candidates = measure(catalog, tools, queries, k, tokenizer)
                met |= (size, k) == TARGET and not short and max(tokens) <= 600
                print(
                    f"| {size:,} | {len(queries)} | {whole:,} | {k} | {k * TOKENS_A_CANDIDATE:,} "
                    f"| {mean(tokens):,.0f} | {max(tokens):,} | {recall:.3f} "
                    f"| {short} of {candidates:,} |",
                    flush=True,
                )
    print(f"\n600 tokens at 1,000 tools and K = 10, essentials kept: {'met' if met else 'missed'}")
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
