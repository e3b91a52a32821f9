"""Names, links, backlinks, related pages and images, and what a policy hides of them."""

from dataclasses import asdict

import pytest
from mulu.pipeline.config.loading import load_settings
from mulu.pipeline.index.engine import all_records
from mulu.pipeline.index.engines import open_reader
from mulu.pipeline.search.links.pages import declared_routes
from mulu.schemas.errors import AmbiguousError, NotFoundError
from mulu.schemas.query import EVERYTHING
from support import Kb

PAGES = {
    "notes/Backup Plan.md": "---\ntitle: Nightly copies\naliases: [备份计划]\n---\n"
    "## Restore\n\nGo.",
    "notes/setup.md": "# Set up notes",
    "work/setup.md": "# Set up work",
    "v1/en/guide/install.md": "# Install one",
    "v1/zh/guide/install.md": "# 安装",
    "v2/zh/guide/install.md": "# 安装二",
    "v1/en/guide/only.md": "# Only in English",
    "v1/zh/guide/_index.md": "# 指南",
    "v1/zh/guide/02-tuning.md": "# 调优",
    "v1/zh/guide/old.md": "---\nslug: fresh\naliases: [/moved/here/]\n---\n# Old",
    "v1/zh/empty/child.md": "# Child",
    "proj/README.md": "# The project",
    "work/2025 Review.md": "A good year.",
    "site/post.md": "# Post",
    "site/post.zh.md": "# 文章",
}
FROM_ZH = "v1/zh/guide/start.md"
# The page that has the link, the link, and the path that it leads to, or why there is none.
CASES = [
    ("work/a.md", "[[backup plan]]", "notes/Backup Plan.md"),
    ("work/a.md", "[[Backup Plan#Restore|how]]", "notes/Backup Plan.md"),
    ("work/a.md", "[[Nightly copies]]", "notes/Backup Plan.md"),
    ("work/a.md", "![[備份計劃]]", "notes/Backup Plan.md"),
    ("work/deep/a.md", "[[setup]]", "work/setup.md"),
    ("work/a.md", "[[notes/setup]]", "notes/setup.md"),
    ("work/a.md", "[x](../notes/Backup%20Plan.md#restore)", "notes/Backup Plan.md"),
    ("work/a.md", "[x](Backup%20Plan.md)", "notes/Backup Plan.md"),
    ("work/a.md", "[[elsewhere/setup]]", "broken"),
    ("work/a.md", "[[Node.js]]", "broken"),
    ("work/a.md", "[x](./Backup%20Plan.md)", "broken"),
    ("work/a.md", "![[photo.png]]", "other"),
    ("work/a.md", "[x](run.sh)", "other"),
    ("work/a.md", "[x](../../README.md)", "other"),
    (FROM_ZH, "[[install]]", "v1/zh/guide/install.md"),
    (FROM_ZH, "[x](./install)", "v1/zh/guide/install.md"),
    (FROM_ZH, "[x](../install/)", "v1/zh/guide/install.md"),
    (FROM_ZH, "[x](only.md)", "v1/en/guide/only.md"),
    (FROM_ZH, "[x](/docs/guide/install/?a=1#b)", "v1/zh/guide/install.md"),
    (FROM_ZH, "[x](/en/docs/guide/install.html)", "v1/en/guide/install.md"),
    (FROM_ZH, "[x](/docs/v2/guide/install)", "v2/zh/guide/install.md"),
    (FROM_ZH, "[x](/docs/guide/)", "v1/zh/guide/_index.md"),
    (FROM_ZH, "[x](tuning)", "v1/zh/guide/02-tuning.md"),
    (FROM_ZH, "[x](fresh)", "v1/zh/guide/old.md"),
    (FROM_ZH, "[x](/moved/here)", "v1/zh/guide/old.md"),
    (FROM_ZH, "[x](/docs/guide/gone/)", "broken"),
    (FROM_ZH, "[x](/zh/)", "other"),
    (FROM_ZH, "[x](../empty/)", "other"),
    (FROM_ZH, "[x](/blog/2020/hello/)", "other"),
    ("site/a.zh.md", '[x]({{< relref "post" >}})', "site/post.zh.md"),
    ("site/a.md", "[x](post.md)", "site/post.md"),
    ("work/a.md", "[[readme]]", "proj/README.md"),
    ("work/a.md", "[[_index.md]]", "v1/zh/guide/_index.md"),
    ("work/a.md", "[[guide/_index]]", "v1/zh/guide/_index.md"),
    ("work/a.md", "[[index]]", "broken"),
    ("work/a.md", "[x](index.md)", "broken"),
    ("work/a.md", "[[2025 Review]]", "work/2025 Review.md"),
    ("work/a.md", "[[Review]]", "broken"),
]


def linking_path(number, path):
    folder, _, name = path.rpartition("/")
    return f"{folder}/n{number}{name}"


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("links") / "kb")
    kb.index(PAGES | {linking_path(n, path): link for n, (path, link, _) in enumerate(CASES)})
    return kb


@pytest.mark.parametrize("number", range(len(CASES)), ids=[link for _, link, _ in CASES])
def test_a_link_leads_where_its_author_meant(wiki, number):
    path, _, expected = CASES[number]
    links = wiki.catalog.links(linking_path(number, path), neighbors=False)
    (found,) = links.targets.values()
    assert (found or ("broken" if links.broken else "other")).removeprefix("wiki:") == expected
    if found:
        assert links.id in [ref.id for ref in wiki.catalog.links(found).backlinks]


def test_backlinks_are_only_the_links_that_resolve_to_the_page(wiki):
    backlinks = wiki.catalog.links("work/setup.md").backlinks
    assert [ref.id for ref in backlinks] == ["wiki:work/deep/n4a.md"]
    assert [r.id for r in wiki.catalog.links("site/post.md").translations] == [
        "wiki:site/post.zh.md"
    ]


@pytest.mark.parametrize(
    "name",
    [
        "notes/Backup Plan.md",
        "wiki/notes/Backup Plan.md",
        "notes\\Backup Plan.md",
        "notes/backup plan",
        "Backup Plan",
        "nightly copies",
        "备份计划",
        "[[Backup Plan|the plan]]",
    ],
)
def test_a_page_is_shown_by_any_of_its_names(wiki, name):
    shown = wiki.catalog.show(name)
    assert (shown.id, shown.properties["aliases"]) == ("wiki:notes/Backup Plan.md", ["备份计划"])


@pytest.mark.parametrize("name", ["README.md", "readme", "[[README]]", "proj/README", "proj"])
def test_a_folders_own_page_is_shown_by_its_file_name_too(wiki, name):
    assert wiki.catalog.show(name).id == "wiki:proj/README.md"


def test_a_wikilink_finds_a_page_whose_title_is_that_of_a_folders_page(kb):
    kb.index({"a.md": "[[Index]]", "contents.md": "# Index"})
    assert kb.catalog.links("a.md").targets == {"Index": "wiki:contents.md"}


def test_a_wikilink_names_a_section_too(wiki):
    assert wiki.catalog.show("[[Backup Plan#Restore]]").text == "## Restore\n\nGo."


@pytest.mark.parametrize("name", ["wiki:setup", "other/setup.md", "nothing", "", "[[]]", "a\0.md"])
def test_a_name_that_fits_nothing_is_not_found(wiki, name):
    with pytest.raises(NotFoundError, match="no such record"):
        wiki.catalog.show(name)


def test_an_ambiguous_name_lists_the_choices(wiki):
    with pytest.raises(AmbiguousError) as raised:
        wiki.catalog.show("setup")
    assert [c.id for c in raised.value.choices] == ["wiki:notes/setup.md", "wiki:work/setup.md"]
    assert "wiki:work/setup.md (Set up work)" in wiki.json("show", "setup")["error"]["message"]


def test_a_new_page_mends_a_link_without_reindexing_the_page_that_has_it(kb):
    kb.index({"a.md": "# A\n\n[[Later]] [[a]] [[Later]]"})
    assert kb.json("links") == {
        "broken": [{"id": "wiki:a.md", "title": "A", "target": "Later", "line": 3}],
        "orphans": [{"id": "wiki:a.md", "title": "A", "lang": "en"}],
    }
    assert "  Later\n    wiki:a.md line 3\n" in kb.cli("links").stdout
    assert kb.index({"later.md": "[[A]]"}).cost.files_analyzed == 1
    assert asdict(kb.catalog.links()) == {"broken": [], "orphans": []}
    assert "Backlinks (1)\n  later  wiki:later.md" in kb.cli("links", "A").stdout


def test_related_pages_share_words_or_tags_and_are_no_copy_or_translation(kb):
    text = "# Raft\n\nA leader wins an election by quorum."
    pages = {"en/raft.md": text, "copy.md": text, "zh/raft.md": "# Raft\n\n领导者 quorum election"}
    pages |= {"paxos.md": "A quorum decides the election.", "soup.md": "Boil onions. #food"}
    kb.index(pages | {"cake.md": "Bake it. #food"})
    assert [ref.id for ref in kb.catalog.links("en/raft.md").related] == ["wiki:paxos.md"]
    assert [ref.id for ref in kb.catalog.links("soup").related] == ["wiki:cake.md"]


def restrict(kb):
    kb.configure(before='policy = "policy.toml"')
    rules = '[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\npaths = ["private/"]'
    kb.write("policy.toml", f"[caller.ana]\n{rules}")


def test_a_hidden_page_is_exactly_like_a_missing_one(tmp_path):
    front = "---\nupdated: 2024-01-01\ntags: [{}]\nstatus: {}\n---\n"
    visible = {
        "a.md": front.format("ops", "open") + "quorum [[Secret]] [[plan]] [x](private/secret.md) "
        "[y](/private/deep/) [z](private/)",
        "x/y/plan.md": front.format("ops", "open") + "quorum plan",
        "lonely.md": front.format("misc", "open") + "alone",
    }
    hidden = {
        "private/secret.md": front.format("ops, pay", "closed")
        + "quorum [[lonely]] [[a]] [[gone]]",
        "private/deep/plan.md": "quorum plan",
    }
    answers = []
    for name, pages in (("with", visible | hidden), ("without", visible)):
        restrict(kb := Kb(tmp_path / name))
        kb.index(pages)
        catalog, ana = kb.catalog, {"caller": "ana"}
        with pytest.raises(NotFoundError) as raised:
            catalog.links("Secret", **ana)
        answers.append(
            [
                catalog.links("a", **ana),
                catalog.links(**ana),
                catalog.show("plan", **ana),
                catalog.list(**ana),
                catalog.list(where="status=close", sort="title", **ana),
                catalog.search("quorum", facets=True, sort="updated", **ana),
                catalog.search("quorum", facets=True, offset=1, **ana),
                catalog.file("wiki:private/secret.md", **ana),
                str(raised.value),
            ]
        )
    assert repr(answers[0]) == repr(answers[1]).replace(str(kb.folder), str(tmp_path / "with"))
    assert [link.target for link in answers[0][0].broken][:2] == ["Secret", "private/secret.md"]


def test_an_image_is_found_only_where_a_visible_page_may_lead(kb):
    restrict(kb)
    found = {
        "img/a%20b.png": "docs/img/a b.png",
        "/logo.svg": "static/logo.svg",
        "shot.png": "attachments/shot.png",
    }
    refused = [
        "../../outside.png",
        "link.png",
        "../private/p.png",
        "p.png",
        "to-private.png",
        "a.txt",
    ]
    for path in [
        *found.values(),
        "private/p.png",
        "docs/a.txt",
        "docs/unlinked.png",
        "../outside.png",
    ]:
        kb.write(f"wiki/{path}", b"image")
    (kb.folder / "wiki/docs/link.png").symlink_to(kb.folder / "outside.png")
    (kb.folder / "wiki/docs/to-private.png").symlink_to("../private/p.png")
    text = "".join(f"![]({target})\n" for target in [*found, *refused] if target != "shot.png")
    kb.index({"docs/a.md": f"{text}![[shot.png|300]]", "private/b.md": "![](/logo.svg)"})
    for target, path in found.items():
        assert kb.catalog.image("wiki:docs/a.md", target, caller="ana") == kb.folder / "wiki" / path
    asked = [("docs/a.md", target) for target in [*refused, "unlinked.png"]]
    for page, target in [*asked, ("private/b.md", "/logo.svg")]:
        with pytest.raises(NotFoundError, match="no such image"):
            kb.catalog.image(f"wiki:{page}", target, caller="ana")


def test_an_address_beside_the_source_is_not_broken_if_the_site_serves_that_under_a_prefix(kb):
    kb.index({"a.md": "[x](/docs/b/) [y](/training/)", "b.md": "[z](/gone/)"})
    assert [link.target for link in kb.catalog.links().broken] == ["/gone/"]


def test_a_pages_aliases_are_not_compared_each_with_each(kb):
    class Counted(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(other)
            return str.__eq__(self, other)

    names, compared = [f"name{number}" for number in range(200)], []
    kb.index({"a.md": f"---\naliases: [{', '.join(names)}, /old/]\n---\n"})
    (record,) = all_records(open_reader(load_settings(kb.folder)), EVERYTHING)
    record.aliases[:] = map(Counted, record.aliases)
    assert declared_routes(record) == [("old",)]
    assert 0 < len(compared) <= len(names)
