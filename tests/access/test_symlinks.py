import pytest

DENY = '[caller.ana]\n[[rule]]\neffect = "allow"\n[[rule]]\neffect = "deny"\n'


def seen(kb):
    return sorted(kb.ids("initech", caller="ana", no_collapse=True))


@pytest.mark.parametrize(
    "policy",
    [
        DENY + 'paths = ["hr/**"]',
        DENY + 'ids = ["wiki:hr/plan.md"]',
        '[caller.ana]\n[[rule]]\neffect = "allow"\npaths = ["people/**", "*k.md", "open/**"]',
    ],
)
def test_a_link_shows_a_file_only_to_those_who_may_see_the_file(kb, policy):
    kb.set_policy(policy)
    kb.write("wiki/hr/plan.md", "acquire initech")
    kb.write("wiki/open/news.md", "initech news")
    (kb.folder / "wiki/people").symlink_to("hr")
    (kb.folder / "wiki/link.md").symlink_to("people/plan.md")
    (kb.folder / "wiki/ok.md").symlink_to("open/news.md")
    assert kb.catalog.sync().records == 5
    assert seen(kb) == ["wiki:ok.md", "wiki:open/news.md"]
    assert kb.cli("show", "wiki:people/plan.md", "--caller", "ana").returncode == 1


def test_a_link_does_not_show_a_denied_tool(kb):
    kb.set_policy(DENY + 'ids = ["tools:t.json#drop"]')
    kb.write("tools/t.json", [{"name": n, "description": "initech"} for n in ("drop", "read")])
    (kb.folder / "tools/u.json").symlink_to("t.json")
    kb.catalog.sync()
    assert seen(kb) == ["tools:t.json#read", "tools:u.json#read"]


def test_a_folder_that_becomes_a_link_is_noticed_though_no_file_changes(kb):
    kb.set_policy(DENY + 'paths = ["hr/**"]')
    people, hr = kb.folder / "wiki/people", kb.folder / "wiki/hr"
    kb.index({"people/plan.md": "acquire initech"})
    kb.catalog.sync()
    people.rename(hr)
    people.symlink_to("hr")
    for _ in range(2):
        kb.catalog.sync()
        assert seen(kb) == []
    people.unlink()
    hr.rename(people)
    kb.catalog.sync()
    assert seen(kb) == ["wiki:people/plan.md"]
