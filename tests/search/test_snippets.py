"""A snippet shows the passage that answers."""

import json

import pytest

OPENING = "Every night a job copies each volume to cold storage."


def snippet(kb, page, query):
    kb.index({"a.md": page})
    return kb.catalog.search(query).hits[0].snippet


def test_if_only_the_title_matched_it_is_the_opening_prose(kb):
    head = "---\ntitle: Snapshots\nowner: ops\n---\n# Snapshots\n\n- [[Home]]\n\n"
    page = f"{head}```sh\nrun the whole thing now\n```\n\n{OPENING}"
    assert snippet(kb, page, "snapshots") == OPENING


def test_prose_comes_before_a_list_of_links(kb):
    links = "- [Restore a volume](b.md)\n- [Restore a volume again](c.md)"
    prose = "To restore a volume, stop the service first."
    assert snippet(kb, f"# Storage\n\n{links}\n\n## Steps\n\n{prose}", "restore volume") == prose


def test_the_words_that_the_title_lacks_choose_the_passage(kb):
    page = (
        "# Zephyr gateway\n\nThe Zephyr gateway is a gateway.\n\n## Limits\n\nIts timeout is 30 s."
    )
    assert snippet(kb, page, "zephyr gateway timeout") == "Its timeout is 30 s."


@pytest.mark.parametrize(
    "echo", ["What is the kafka retention period?", "| kafka | retention | period |\n|-|-|-|"]
)
def test_a_line_that_only_repeats_the_query_does_not_hide_the_answer(kb, echo):
    answer = "The retention is 7 days by default for all topics."
    page = f"# Notes\n\n{echo}\n\n## Other\n\n{OPENING}\n\n## More\n\n{answer}"
    assert answer in snippet(kb, page, "kafka retention period")


def test_a_repeated_heading_is_named_so_that_show_finds_it(kb):
    kb.index({"a.md": "# Log\n\n## v1\n\n### Fixed\n\nA leak.\n\n## v2\n\n### Fixed\n\nA crash."})
    (hit,) = kb.catalog.search("crash").hits
    assert kb.catalog.show(hit.id, section=hit.section).text.endswith("A crash.")


def test_an_entry_in_the_table_of_contents_is_not_the_passage(kb):
    contents = "- [Install](#install)\n- [Timeout](#timeout)\n\nThe VPN reaches the office."
    sections = "## Install\n\nDownload it.\n\n## Timeout\n\nSessions end after 8 hours."
    kb.index({"a.md": f"# VPN guide\n\n{contents}\n\n{sections}"})
    assert "8 hours" in kb.catalog.search("vpn timeout").hits[0].snippet


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("The ==quorum== is three. ^a1b2c3", "The quorum is three."),
        ("**注意：**quorum 是三个。", "注意：quorum 是三个。"),
        ("**注意：**这里的 quorum 是==三个==。", "注意：这里的 quorum 是三个。"),
        ("A quorum if `a==b && c==d`, or `x == y == z`.", None),
        ("A quorum of `2**3**4` in `**/a/**`, with `f(**options)`.", None),
        ("The quorum needs `lodash ^4.17.21`", None),
        ("See the quorum with `git log main ^release`", None),
        ("quorum 的条件是状态==1 且 类型==2，签字的是张**，李**", None),
        ("```\nquorum = ==three== ^a1b2c3\n```", "quorum = ==three== ^a1b2c3"),
    ],
)
def test_leftover_markup_is_dropped_and_code_is_kept(kb, written, shown):
    assert snippet(kb, written, "quorum") == (shown or written.replace("`", ""))


def test_pasted_colour_codes_hide_no_word_and_no_heading(kb):
    described = {"name": "open", "description": "\x1b[32mCreate a ticket\x1b[0m", "inputSchema": {}}
    kb.write("tools/tracker.json", json.dumps({"tools": [described]}))
    kb.index({"a.md": "\x1b[1m# Tides\x1b[0m\n\nHigh water."})
    assert kb.catalog.search("create").hits[0].snippet == "Create a ticket"
    assert kb.catalog.search("water").hits[0].title == "Tides"


def test_a_match_far_into_a_page_of_one_line_is_found(kb):
    page = "".join(f"Sentence number {n} is filler. " for n in range(3000)) + "The quorum is three."
    assert snippet(kb, page, "quorum").endswith("The quorum is three.")
