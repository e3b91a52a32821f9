import json
import unicodedata
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mulu.schemas.errors import DeniedError, NotFoundError, PolicyError
from support import Kb

RANKERS = ["blend", "bm25", "signals", "signals-scan"]
OPEN_ONLY = '[caller.ana]\n[[rule]]\neffect = "allow"\npaths = ["open/**"]\n'
INVOKE = '[caller.ana]\n[[rule]]\neffect = "allow"\nactions = ["discover", "invoke"]\n'
ANA = {"caller": "ana"}


def tool(name, description="common"):
    return {"name": name, "description": description, "inputSchema": {}}


CALLERS = {
    "ana": {"tenant": "acme", "groups": ["ops"], "purposes": ["support", "audit"]},
    "bo": {"tenant": "other", "groups": ["ops", "dev"], "purposes": ["audit"]},
    "cy": {"groups": [], "purposes": []},
}
RECORDS = {
    "wiki:faq.md": "page",
    "wiki:hr/faq.md": "page",
    "wiki:hr/pay/薪酬.md": "page",
    "wiki:ops/hr.md": "page",
    "acme:faq.md": "page",
    "cards:hr/c.json#Clerk": "agent",
    "tools:t.json#read": "tool",
    "tools:t.json#drop": "tool",
}
# What each glob means, written out without a glob library.
GLOBS = {
    "hr/**": lambda path, effect: path.startswith("hr/"),
    "*.json": lambda path, effect: path.endswith(".json"),
    "hr/*.md": lambda path, effect: path == "hr/faq.md",
    "**/薪酬.md": lambda path, effect: path.endswith("薪酬.md"),
    "faq.md": lambda path, effect: path == "faq.md" or (effect == "deny" and "/faq.md" in path),
    "absent/**": lambda path, effect: False,
}
CHOICES = {
    "actions": ["discover", "invoke"],
    "callers": list(CALLERS),
    "groups": ["ops", "dev"],
    "purposes": ["support", "audit"],
    "sources": ["wiki", "acme", "cards", "tools"],
    "kinds": ["page", "agent", "tool"],
    "paths": list(GLOBS),
    "ids": list(RECORDS),
}


@st.composite
def rules(draw):
    # Few conditions at a time, or hardly any rule would apply.
    keys = draw(st.lists(st.sampled_from(list(CHOICES)), max_size=3, unique=True))
    keys += ["actions"] * draw(st.booleans())
    return {"effect": draw(st.sampled_from(["allow", "allow", "deny"]))} | {
        key: draw(st.lists(st.sampled_from(CHOICES[key]), min_size=1, max_size=3)) for key in keys
    }


def plainly_allowed(policy, caller, purpose, id, action):
    source, _, path = id.partition("#")[0].partition(":")
    if source == "acme" and CALLERS[caller].get("tenant") != "acme":
        return False
    facts = {
        "actions": [action],
        "callers": [caller],
        "groups": CALLERS[caller]["groups"],
        "sources": [source],
        "kinds": [RECORDS[id]],
        "ids": [id],
    }
    effects = set()
    for rule in policy:
        effect = rule["effect"]
        conditions = {"actions": ["discover"] if effect == "allow" else CHOICES["actions"]} | rule
        del conditions["effect"]
        facts["paths"] = [glob for glob, matches in GLOBS.items() if matches(path, effect)]
        facts["purposes"] = CHOICES["purposes"] if effect == "deny" and not purpose else [purpose]
        if all(set(facts[key]) & set(values) for key, values in conditions.items()):
            effects.add(effect)
    return effects == {"allow"}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("mixed"))
    kb.set_policy("")
    kb.configure(after='[[source]]\nname = "acme"\nkind = "wiki"\npath = "acme"\ntenant = "acme"')
    for number, id in enumerate(id for id, kind in RECORDS.items() if kind == "page"):
        kb.write(id.replace(":", "/"), f"common {number}")
    kb.write("cards/hr/c.json", {"name": "Clerk", "description": "common", "skills": []})
    kb.write("tools/t.json", [tool("read"), tool("drop")])
    kb.catalog.sync()
    return kb


@settings(max_examples=200)
@given(st.lists(rules(), max_size=5), st.sampled_from(list(CALLERS)), st.data())
def test_the_engine_filter_agrees_with_a_plain_evaluation(mixed, policy, caller, data):
    purpose = data.draw(st.sampled_from([None, *CALLERS[caller]["purposes"]]))
    tables = [(f"[caller.{name}]", keys) for name, keys in CALLERS.items()]
    lines = []
    for heading, keys in tables + [("[[rule]]", rule) for rule in policy]:
        lines += [heading, *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    mixed.write("policy.toml", "\n".join(lines))

    asker = {"caller": caller, "purpose": purpose}
    visible = {id for id in RECORDS if plainly_allowed(policy, caller, purpose, id, "discover")}
    for ranker in RANKERS:
        assert set(mixed.ids("common", ranker=ranker, no_collapse=True, **asker)) == visible
    assert {id for id in RECORDS if mixed.catalog.authorize(id, **asker).allowed} == {
        id for id in visible if plainly_allowed(policy, caller, purpose, id, "invoke")
    }


@pytest.fixture(scope="module")
def secretive(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("kb"))  # a hit has this path, so it must not say "secret"
    kb.set_policy(OPEN_ONLY)
    weak = "A long page that names payroll once. " + "Filler words. " * 50
    kb.index(
        {f"secret/{n}.md": f"# Payroll\n\npayroll payroll classified {n}" for n in range(100)}
        | {"open/weak.md": weak, "secret/copy.md": weak, "secret/zh.md": "数据库 zeppelin"}
        | {"open/guide.en.md": "A guide to the canteen.", "open/guide.zh.md": "食堂指南 canteen"}
    )
    kb.write("policy.toml", f'{OPEN_ONLY}[[rule]]\neffect = "deny"\npaths = ["*.zh.md"]')
    return kb


@pytest.mark.parametrize("ranker", RANKERS)
def test_a_weak_visible_match_beats_a_hundred_hidden_ones(secretive, ranker):
    reply = secretive.catalog.search("payroll", 1, ranker=ranker, explain=True, **ANA)
    (hit,) = reply.hits
    assert (hit.id, hit.copies) == ("wiki:open/weak.md", [])
    assert hit.explain and all(share.idf is None for share in hit.explain)
    context = secretive.catalog.context("payroll", 500, 1, ranker=ranker, **ANA)
    assert (context.included, context.omitted) == ([hit.id], [])
    told = json.dumps([asdict(reply), asdict(context)])
    assert "secret" not in told and "classified" not in told and "omitted" not in context.text


@pytest.mark.parametrize("query", ["classified", "zepelin", "shujuku", "database", '"数据库"'])
def test_hidden_words_spellings_and_translations_look_absent(secretive, query):
    hidden = secretive.catalog.search(query, explain=True, **ANA)
    absent = secretive.catalog.search("qqqq", explain=True, **ANA)
    assert hidden == replace(absent, missing_words=[query.strip('"')])
    assert hidden.status == "no_match"


def test_a_hidden_translation_is_neither_listed_nor_shown(secretive):
    (hit,) = secretive.catalog.search("食堂 canteen", **ANA).hits
    assert (hit.id, hit.translations) == ("wiki:open/guide.en.md", [])


def test_an_explanation_names_only_translations_that_the_hit_has(secretive):
    (hit,) = secretive.catalog.search("payroll database", explain=True, **ANA).hits
    assert "数据" not in str(hit.explain)


def test_a_hidden_id_or_source_answers_like_a_missing_one(secretive):
    for command, code in (("show", 1), ("authorize", 6)):
        hidden, missing = (
            secretive.cli(command, f"wiki:secret/{name}.md", "--caller", "ana", "--json")
            for name in ("7", "none")
        )
        assert (hidden.returncode, hidden.stdout, hidden.stderr) == (
            code,
            missing.stdout,
            missing.stderr,
        )
    with pytest.raises(NotFoundError, match="no such record"):
        secretive.catalog.show("wiki:secret/7.md", section="none", **ANA)
    assert secretive.ids("payroll", source="absent", **ANA) == []
    assert secretive.ids("payroll", path="secret/**", **ANA) == []


@pytest.mark.parametrize("asker", [{}, {"caller": "eve"}, {"caller": "ana", "purpose": "audit"}])
def test_a_missing_or_unknown_caller_is_denied(secretive, asker):
    catalog = secretive.catalog
    for ask in (catalog.search, catalog.show, lambda q, **a: catalog.context(q, 99, **a)):
        with pytest.raises(DeniedError):
            ask("wiki:open/weak.md", **asker)
    assert not catalog.authorize("wiki:open/weak.md", **asker).allowed


def test_denial_exits_6(secretive):
    assert secretive.cli("search", "payroll").returncode == 6


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('path = ["a"]', "did you mean `paths`"),
        ("paths = []", "at least 1 item"),
        ('groups = ["opps"]', "`opps` in `groups`"),
        ('sources = ["wikki"]', "source `wikki`"),
        ('ids = ["wiki"]', "starts with its source"),
        ('ids = ["wiki:hr/*"]', "no glob"),
        ('paths = ["!open/**"]', "negates"),
        ("paths = [", "not valid TOML"),
        (None, "cannot be read"),
    ],
)
def test_a_faulty_policy_denies_everything_and_says_why(kb, rule, cause):
    kb.set_policy(f'{OPEN_ONLY}[[rule]]\neffect = "deny"\n{rule}')
    if rule is None:
        (kb.folder / "policy.toml").unlink()
    with pytest.raises(PolicyError, match=f"{cause}.*Everything is denied"):
        kb.catalog.search("a", **ANA)


def test_a_record_cannot_widen_its_own_visibility(kb):
    kb.set_policy(f'{OPEN_ONLY}[[rule]]\neffect = "allow"\nsources = ["tools"]\n')
    claims = {"path": "open/a.md", "source": "tools", "id": "wiki:open/a.md", "tenant": "ana"}
    kb.write("cards/c.json", {"name": "../open/x", "description": "common", "skills": [], **claims})
    kb.index({"a.md": f"---\n{json.dumps(claims)}\n---\ncommon"})
    assert kb.ids("common", **ANA) == []


def test_a_deny_by_id_holds_for_a_repeated_name_and_another_spelling(kb):
    denied = ["tools:t.json#drop", unicodedata.normalize("NFD", "wiki:café.md")]
    kb.set_policy(f'{INVOKE}[[rule]]\neffect = "deny"\nids = {json.dumps(denied)}')
    kb.write("tools/t.json", [tool("drop"), tool("drop", "common too"), tool("drop2")])
    kb.index({"café.md": "common"})
    assert kb.ids("common", **ANA) == ["tools:t.json#drop2"]


def test_a_new_tenant_or_a_removed_source_holds_without_a_sync(kb):
    kb.set_policy(INVOKE)
    kb.index({"a.md": "common"})
    config = (kb.folder / "mulu.toml").read_text()
    assert kb.ids("common", **ANA) == ["wiki:a.md"]
    for edit in ('name = "wiki"\ntenant = "acme"', 'name = "renamed"'):
        kb.write("mulu.toml", config.replace('name = "wiki"', edit))
        assert kb.ids("common", **ANA) == []


def test_authorize_checks_again_at_the_time_of_the_call(kb):
    id = "tools:t.json#read"
    kb.write("tools/t.json", [tool("read"), tool("other")])
    kb.catalog.sync()
    digest = kb.catalog.context("read", 500).digests[id]

    def refusal():
        verdict = kb.catalog.authorize(id, digest, **ANA)
        return "" if verdict.allowed else verdict.reason

    assert "no policy" in kb.catalog.authorize(id).reason
    kb.set_policy('[caller.ana]\n[[rule]]\neffect = "allow"')
    assert "does not grant `invoke`" in refusal()
    kb.write("policy.toml", INVOKE)
    assert not refusal()
    kb.write("tools/t.json", [tool("read") | {"inputSchema": {"required": ["key"]}}, tool("other")])
    assert "stale" in refusal()
    kb.catalog.sync()
    assert "digest has changed" in refusal()
    kb.write("tools/t.json", [tool("other")])
    kb.catalog.sync()
    assert "no such record" in refusal()
