"""A caller's whole reply is the one that an index without the hidden records gives."""

import json
import os
import random
from dataclasses import asdict

import pytest
from endpoints import Endpoint
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mulu.pipeline import MuluError
from mulu.schemas.request import RANKERS
from support import Kb

ALLOW = '[caller.ana]\n[[rule]]\neffect = "allow"\n'
DENY = '[[rule]]\neffect = "deny"\npaths = ["en/h*.md", "/SCHEMA.md", "hidden.json"'
ENGLISH = [
    "backup",
    "restore",
    "cluster",
    "database",
    "firewall",
    "rate",
    "limit",
    "cat",
    "kitten",
    "car",
    "rain",
    "storm",
]
CHINESE = ["备份", "恢复", "集群", "数据库", "防火墙", "限流", "云枢", "记忆体"]
# Only hidden records have these. Some are near a visible word, or join two of them.
SECRET = [
    "initech",
    "backus",
    "ratelimit",
    "clustered",
    "skyhub",
    "sedan",
    "收购",
    "数据仓库",
    "备粉",
]
TYPED = [
    "bakup",
    "initch",
    "backu",
    "firewal",
    "shujuku",
    "shougou",
    "beifen",
    "被份",
    "数据哭",
    "globex",
    "RateLimit",
]


def prose(chance, words, count):
    return " ".join(chance.choices(words, k=count))


def page(chance, words, names):
    link = f"[{prose(chance, words, 1)}](/{chance.choice(names)}) [[{chance.choice(names)[:-3]}]]"
    title = prose(chance, words, chance.randint(1, 2))
    return (
        f"---\ntags: [{chance.choice(words)}]\n---\n# {title}\n\n"
        f"{prose(chance, words, chance.randint(3, 40))} {link}\n\n"
        f"## {prose(chance, words, 1)}\n\n{prose(chance, words, 9)}\n"
    )


def corpus(seed):
    """The visible files and the hidden ones, which link to, copy and translate each other."""
    chance, plain = random.Random(seed), ENGLISH + CHINESE
    seen = [f"{folder}/p{n}.md" for folder in ("open", "raw") for n in range(7)]
    unseen = [f"hr/h{n}.md" for n in range(40)]
    visible = {f"wiki/{name}": page(chance, plain, seen + unseen[:4]) for name in seen}
    hidden = {f"wiki/{name}": page(chance, plain + SECRET * 2, seen) for name in unseen}
    hidden["wiki/hr/copy.md"] = visible["wiki/open/p0.md"]
    hidden["wiki/hr/terms.md"] = "云枢（Backup）与 收购（Cluster）。"
    hidden["wiki/SCHEMA.md"] = "# Rules"
    hidden["wiki/SCHEMA.sync-conflict-2026.md"] = page(chance, SECRET, seen)
    visible["wiki/index.md"] = visible["wiki/log.md"] = f"# Index\n\n{prose(chance, plain, 30)}"
    for n in range(3):
        body = "\n\n云枢用于保存集群的数据。" * 3
        visible[f"wiki/zh/h{n}.md"] = f"# 云枢\n\n## 防火墙 {n}{body}"
        hidden[f"wiki/en/h{n}.md"] = (
            f"# Skyhub\n\n## Initech {n}" + "\n\nSkyhub keeps the data." * 3
        )
    for files, name, words in ((visible, "seen", plain), (hidden, "hidden", plain + SECRET)):
        tools = [(f"{prose(chance, words, 1)}_{n}", prose(chance, words, 6)) for n in range(8)]
        files[f"tools/{name}.json"] = [{"name": n, "description": about} for n, about in tools]
    return visible, hidden


def hide(kb, how, hidden):
    """Hide files that are indexed, with no sync."""
    config = (kb.folder / "mulu.toml").read_text()
    if how == "deny":
        kb.write("policy.toml", ALLOW + DENY + ', "hr/**"]')
    elif how == "exclude":
        globs = '\nexclude = ["hr/", "en/", "SCHEMA*", "hidden.json"]\ngitignore'
        kb.write("mulu.toml", config.replace("\ngitignore", globs))
    elif how == "inner source":
        kb.write("policy.toml", ALLOW + DENY + "]")
        (kb.folder / "wiki/hr").mkdir(exist_ok=True)
        inner = '[[source]]\nname = "hr"\nkind = "wiki"\npath = "wiki/hr"\ntenant = "hr"\n'
        kb.write("mulu.toml", config + inner)
    else:
        for path in hidden:
            (kb.folder / path).unlink(missing_ok=True)


@pytest.fixture(scope="module", params=enumerate(["deny", "exclude", "gone", "inner source"], 1))
def catalogs(request, tmp_path_factory):
    seed, how = request.param
    visible, hidden = corpus(seed)
    with Endpoint() as endpoint:
        pair = []
        for files in (visible | hidden, visible):
            kb = Kb(tmp_path_factory.mktemp("kb"))
            kb.configure('policy = "policy.toml"', endpoint.table(batch_size=500))
            kb.write("policy.toml", ALLOW)
            for path, content in files.items():
                os.utime(kb.write(path, content), (1e9, 1e9))
            assert kb.catalog.sync().outcome == "ok"
            hide(kb, how, hidden)
            pair.append(kb.catalog)
        yield pair


def assert_same(catalogs, method, *arguments, **options):
    replies = []
    for catalog in catalogs:
        try:
            replies.append(asdict(getattr(catalog, method)(*arguments, caller="ana", **options)))
        except MuluError as error:
            replies.append(repr(error))
    first, second = (
        json.dumps(reply, ensure_ascii=False, indent=0).replace(str(catalog.folder), "FOLDER")
        for reply, catalog in zip(replies, catalogs, strict=True)
    )
    assert first == second
    return replies[0]


WORD = st.sampled_from(ENGLISH + CHINESE + SECRET + TYPED)
QUERIES = st.builds(
    str.format, st.sampled_from(["{}", "{} {}", "{} {} {}", "{}{}", '"{} {}"']), WORD, WORD, WORD
)
OPTIONS = st.fixed_dictionaries({"k": st.sampled_from([1, 3, 20])}).flatmap(
    lambda k: st.one_of(
        st.just(k),
        st.sampled_from(
            [
                *({"tag": tag} for tag in ("initech", "backu", "backup")),
                *({"path": path} for path in ("hr/**", "h/", "open/**")),
                *({"kind": "tool"}, {"lang": "en"}, {"signal": "server:hidde"}),
                *({"no_collapse": True}, {"min_coverage": 0.5}, {"without": "initech"}),
            ]
        ).map(lambda option: k | option),
    )
)


@pytest.mark.parametrize("ranker", RANKERS)
@settings(max_examples=30)
@given(query=QUERIES, options=OPTIONS)
@example(query="backup initech", options={"k": 1})
@example(query="skyhub", options={"k": 3})
def test_search_and_context_show_no_trace_of_hidden_records(catalogs, ranker, query, options):
    reply = assert_same(catalogs, "search", query, ranker=ranker, explain=True, **options)
    assert reply["ranker"] == ranker
    assert_same(catalogs, "context", query, 300, ranker=ranker, **options)


def test_the_other_lookups_show_no_trace_either(catalogs):
    assert catalogs[0].status().records > 2 * catalogs[1].status().records
    assert_same(catalogs, "glossary")
    assert_same(catalogs, "links")
    for hit in assert_same(catalogs, "list")["hits"]:
        assert_same(catalogs, "links", hit["id"])
    for name in ("wiki:hr/h0.md", "h0", "h9", "Skyhub", *SECRET):
        assert_same(catalogs, "show", name)
