"""What a release stored in a cluster opens whole in every later one.

Each folder in stored/ is a knowledge base as that release left it, with `.mulu/` named `state/`.
Its `cluster.json` has the indexes and documents that the release sent to a real node. Never edit
one. A release that changes a format adds its own, by running this file with tests/ on the path.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from base64 import b64decode, b64encode
from importlib.metadata import version
from pathlib import Path

import pytest
from cluster_support import serving, temporary_indexes
from endpoints import Endpoint
from mulu.pipeline import Catalog
from mulu.schemas.errors import IndexUnavailableError
from support import Kb

STORED = Path(__file__).parent / "stored"
POLICY = '[caller.ana]\n\n[[rule]]\neffect = "allow"\nactions = ["discover", "invoke"]\n'
# These tell of one machine's folders, or would hide the rest from git.
LOCAL = ("source-folders.json", ".gitignore")
PAGE = "# 防火牆設定\n\n启用云枢网关。\n"
KILLED_BEFORE_PUBLISHING = """
import os, sys
from mulu.pipeline import Catalog
from mulu.pipeline.index.opensearch.writer import StateWriter

StateWriter.publish = lambda _: os._exit(9)
Catalog.open(sys.argv[1]).sync()
"""


def load(dump, indexes):
    """Send a dump to the node, under the name of `indexes`."""

    def renamed(text):
        return text.replace(dump["name"], indexes.name)

    for name, definition in dump["indexes"].items():
        body = json.loads(renamed(json.dumps(definition)))
        indexes.http.put(f"/{renamed(name)}", json=body).raise_for_status()
    for name, documents in dump["documents"].items():
        for key, document in documents.items():
            if key == "pointer":
                state = renamed(zlib.decompress(b64decode(document["state"])).decode())
                document["state"] = b64encode(zlib.compress(state.encode())).decode()
                document["token"] = renamed(document["token"])
            indexes.http.put(f"/{renamed(name)}/_doc/{key}", json=document).raise_for_status()
        indexes.http.post(f"/{renamed(name)}/_refresh")


@pytest.fixture(params=sorted(STORED.glob("*/")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param, tmp_path / "kb")
    (folder / "state").rename(folder / ".mulu")
    with temporary_indexes() as indexes, Endpoint() as endpoint:
        load(json.loads((folder / "cluster.json").read_bytes()), indexes)
        config = (folder / "mulu.toml").read_text(encoding="utf-8").partition("[engine]")[0]
        config = re.sub(r'http://127[^"]*', endpoint.url, config) + indexes.table()
        (folder / "mulu.toml").write_text(config, encoding="utf-8")
        yield Catalog.open(folder), endpoint, indexes


def pointer(indexes):
    return indexes.http.get(f"/{indexes.name}.control/_doc/pointer").json()


def digests(catalog):
    return sorted((hit.id, hit.digest) for hit in catalog.list(caller="ana").hits)


def answers(catalog):
    def best(query, **options):
        return catalog.search(query, caller="ana", **options).hits[0]

    page, tool = best("云枢网关"), best("get_weather")
    assert (page.id, page.line) == ("wiki:firewall.md", 3)
    assert catalog.show(page.id, caller="ana").text == PAGE.rstrip()
    assert best("发票").endpoint == "https://example.com/a2a"
    assert best("kitten", ranker="vector").id == "wiki:pets.md"
    assert catalog.search("nothing", caller="ana").hits == []  # the version that was replaced
    assert catalog.authorize(tool.id, tool.digest, caller="ana").allowed
    assert catalog.check().ok
    return digests(catalog)


def test_a_lookup_answers_and_writes_nothing(stored):
    catalog, _, indexes = stored
    before = pointer(indexes)
    assert len(answers(catalog)) == catalog.status().records == 4
    assert [(run.kind, run.outcome) for run in catalog.runs().runs] == [
        ("build", "ok"),
        ("sync", "ok"),
    ]
    assert pointer(indexes) == before


@pytest.mark.parametrize("away", [[], ["wiki", "cards", "tools"]])
def test_a_sync_migrates_it_and_loses_nothing(stored, away):
    catalog, endpoint, indexes = stored
    before = answers(catalog)
    is_older = pointer(indexes)["_source"]["format"] < 3
    endpoint.requests.clear()
    for source in away:
        (catalog.folder / source).rename(catalog.folder / f"{source}-away")
    run = catalog.sync()
    assert (run.id, run.kind == "migration", run.records, run.recovery) == (3, is_older, 4, None)
    assert (run.added, run.updated, run.removed, endpoint.requests) == (0, 0, 0, [])
    assert digests(catalog) == before and pointer(indexes)["_source"]["format"] == 3
    for source in away:
        (catalog.folder / f"{source}-away").rename(catalog.folder / source)
    assert (catalog.sync().kind, endpoint.requests) == ("sync", [])
    assert answers(catalog) == before


@pytest.mark.parametrize("stored", [STORED / "0.2.0"], indirect=True, ids=["0.2.0"])
def test_a_killed_migration_leaves_the_pointer_that_the_release_reads(stored):
    catalog, _, indexes = stored

    def published():
        source = pointer(indexes)["_source"]
        state = json.loads(zlib.decompress(b64decode(source["state"])))
        return source["format"], state | {"retired": None}  # any run deletes what is old enough

    before = answers(catalog), published()
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_PUBLISHING, catalog.folder])
    assert (killed.returncode, (answers(catalog), published())) == (9, before)
    assert catalog.sync().recovery.repairs_runs == [3]
    assert answers(catalog) == before[0]


def test_a_later_format_is_refused_and_left_alone(stored):
    catalog, _, indexes = stored
    later = pointer(indexes)["_source"] | {"format": 99}
    indexes.http.put(f"/{indexes.name}.control/_doc/pointer", json=later)
    for command in (catalog.sync, catalog.runs, lambda: catalog.search("cat", caller="ana")):
        with pytest.raises(IndexUnavailableError, match="Upgrade mulu"):
            command()
    assert pointer(indexes)["_source"] == later


def note_write(dump, method, path, body):
    """Enter a request in the dump, if it writes. An index keeps no source to read back."""
    index, *action = path.partition("?")[0].strip("/").split("/")
    documents = dump["documents"].setdefault(index.removesuffix(".write"), {})
    if action == ["_bulk"]:
        lines = list(map(json.loads, body.splitlines()))
        documents |= {a["index"]["_id"]: b for a, b in zip(lines[::2], lines[1::2], strict=True)}
    elif method == "PUT" and action:
        documents[action[1]] = json.loads(body)
    elif method == "PUT":
        dump["indexes"][index] = json.loads(body)
    elif method == "DELETE":
        del documents[action[1]]


def store_this_release():
    def relay(request):
        headers = {"Content-Type": "application/json"}
        reply = indexes.http.request(
            request.command, request.path, content=request.body, headers=headers
        )
        if reply.is_success and request.command != "GET":
            note_write(dump, request.command, request.path, request.body)
        return reply.status_code, reply.json()

    with (
        tempfile.TemporaryDirectory() as scratch,
        Endpoint() as endpoint,
        temporary_indexes() as indexes,
        serving(relay) as url,
    ):
        dump = {"name": indexes.name, "indexes": {}, "documents": {}}
        kb = Kb(Path(scratch, "kb"))
        config = (kb.folder / "mulu.toml").read_text(encoding="utf-8")
        kb.write("mulu.toml", config.replace('path = "tools"', 'path = "tools"\npin = true'))
        embedding = f'[embedding]\nurl = "{endpoint.url}"\nmodel = "stand-in"'
        kb.configure('policy = "policy.toml"', f"{embedding}\n{indexes.table(urls=[url])}")
        kb.write("policy.toml", POLICY)
        skills = [{"id": "read", "name": "发票识别"}]
        kb.write(
            "cards/a.json", {"name": "Clerk", "url": "https://example.com/a2a", "skills": skills}
        )
        kb.write("tools/a.json", [{"name": "get_weather", "description": "Rain today"}])
        kb.index({"firewall.md": PAGE, "pets.md": "Nothing yet"})
        kb.index({"pets.md": "The cat sleeps"})
        kb.write("cluster.json", dump)
        kb.state.rename(kb.folder / "state")
        # `engine.json` names the node, which is another each time.
        disposable = shutil.ignore_patterns("*-cache.*", "engine.json", "writer.lock", *LOCAL)
        shutil.copytree(kb.folder, STORED / version("mulu"), ignore=disposable)


if __name__ == "__main__":
    store_this_release()
