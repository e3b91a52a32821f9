import json
from datetime import UTC, datetime

import pytest
from mulu.pipeline.sources.reader import read_records


def read(text, path="a.md"):
    (record,), warnings = read_records("wiki", "wiki", path, text.encode())
    assert record.body.count("\n") == record.text.count("\n")
    return record, warnings


def local(*moment):
    return f"{datetime(*moment).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


@pytest.mark.parametrize(
    ("line", "values", "is_reported"),
    [
        ("see: [[Tides]], [[moon|The moon]]", ["Tides", "The moon"], False),
        ("see: [[Tides]]", ["Tides"], False),
        ("see: [[[Tides]], [[Moon]]]", ["Tides", "Moon"], False),
        ('see:\n  - [[Tides]]\n  - "[[Moon]]"', ["Tides", "Moon"], False),
        ("see: Ticket #12 # a comment", ["Ticket #12 # a comment"], False),
        ("see:\xa0Tides", ["Tides"], False),
        ("\x1b[1msee: Tides\x1b[0m", ["Tides"], False),
        ("see: Tides # a comment", ["Tides"], False),
        ("see: Tides: a primer", ["Tides: a primer"], True),
        ("see: [Draft] Tides", ["[Draft] Tides"], True),
        ('see: "The "high" tide"', ['The "high" tide'], True),
        ('see: "Tides', ["Tides"], True),
        ("see: [Tides, @moon", ["Tides", "@moon"], True),
        ("see:\n- Tides\n-Moon", ["Tides", "Moon"], True),
        ("see:\n\t- Tides", ["Tides"], True),
        ("see:Tides", ["Tides"], True),
        ("see：潮汐", ["潮汐"], True),
        ("see: {{date}}", ["{{date}}"], True),
    ],
)
def test_an_odd_line_costs_nothing_else(line, values, is_reported):
    record, warnings = read(f"---\ntitle: Harbour\n# note\n{line}\ntags: [sea]\n---\nBoats.")
    assert record.properties == {"title": ["Harbour"], "see": values, "tags": ["sea"]}
    assert (record.title, record.signals) == ("Harbour", ["tag:sea"])
    assert record.body.split() == ["Boats."]
    assert ["invalid YAML on line 4" in warning for warning in warnings] == [True] * is_reported


def test_a_bad_line_of_toml_costs_nothing_else():
    record, (warning,) = read('+++\ntitle = "T"\nby = Ann\n[taxonomies]\ntags = ["a"]\n+++\n')
    assert record.properties == {"title": ["T"], "by": ["Ann"], "taxonomies.tags": ["a"]}
    assert record.signals == ["tag:a"]
    assert "invalid TOML on line 3" in warning


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_hugos_json_gives_what_yaml_does(indent):
    values = {"title": "潮汐", "tags": ["sea"], "draft": False, "by": None, "params": {"v": 1.5}}
    record, warnings = read(json.dumps(values, indent=indent) + "\n\nBoats {moor}")
    same, _ = read("---\ntitle: 潮汐\ntags: [sea]\ndraft: false\nparams:\n  v: 1.5\n---\n")
    assert (record.title, record.properties) == ("潮汐", same.properties)
    assert (record.body.split(), warnings) == (["Boats", "{moor}"], [])


@pytest.mark.parametrize(
    "start",
    ['{\n"port": "harbour"\n}', '{\n"title": harbour\n}', '{"title": ' + "[" * 5000 + " harbour}"],
    ids=["pasted", "invalid", "deep"],
)
def test_other_json_at_the_start_stays_text(start):
    record, _ = read(start + "\n\nBoats.")
    assert "harbour" in record.body and not record.properties


def test_prose_above_a_later_rule_stays_prose():
    record, _ = read("---\ntags: sea\n\n# Harbour\n\nBoats moor here.\n\n---\nMore.")
    assert (record.title, record.signals) == ("Harbour", ["tag:sea"])
    assert " ".join(record.body.split()) == "Harbour Boats moor here. More."


@pytest.mark.parametrize(
    "text",
    [
        "---\ntags: #sea #tide\n---\n",
        "---\ntags:\n  - #sea\n  - '#tide'\n---\n",
        "---\ntags: [#sea, #tide]\n---\n",
        "---\ntags: [[sea]] [[tide]]\n---\n",
        "---\n标签: sea，tide\n---\n",
        "tags:: sea, [[tide]]\n\n- Boats.",
        "- tags:: #sea #[[tide]]\n- Boats.",
        "# Harbour\n\nTags:: sea, tide\n\n```\ntags:: code\n```",
    ],
)
def test_tags_as_people_write_them(text):
    assert read(text)[0].detail.tags == ["sea", "tide"]


def test_logseq_properties_are_front_matter():
    record, _ = read("alias:: Port, [[Quay, north]], I/O\nkeeper:: [[Ann]]\n\n- Boats.")
    assert record.aliases == ["Port", "Quay, north", "I/O"]
    assert record.properties["keeper"] == ["Ann"]
    assert record.body.split() == ["Boats."]
    assert ("Ann", "Ann", 2, "wikilink") in record.links


def test_a_notion_export_has_properties_under_its_title():
    text = "# Harbour\n\nTags: sea, tide\nCreated: March 4, 2026 3:15 PM\n\nBoats."
    record, _ = read(text, f"Harbour {'0a' * 16}.md")
    assert (record.detail.tags, record.updated) == (["sea", "tide"], local(2026, 3, 4, 15, 15))


def test_every_value_is_kept_and_only_the_owners_are_searchable():
    record, _ = read(
        "---\nCrew:\n  - {name: Ann, age: 40}\n  - name: Bo\nboat:\n  hull: 48213\nweight: 300\n"
        f"layout: wide\ndraft: false\nsha256: {'0a' * 32}\nfrom: https://a.example/x\nnone:\n---\n"
    )
    assert record.properties["crew.name"] == ["Ann", "Bo"]
    assert record.properties["weight"] == ["300"]
    assert "none" not in record.properties
    assert record.summary.split() == ["Ann", "Bo", "48213", "a.example", "a"]


@pytest.mark.parametrize(
    ("written", "date"),
    [
        *[
            (day, "2026-03-14")
            for day in (
                *("2026-03-14", "2026/3/14", "2026.03.14", "2026年3月14日", "２０２６-０３-１４"),
                *("20260314", "March 14, 2026", "14 Mar 2026", "Saturday, March 14th 2026"),
                *("14/03/2026", "3/14/2026", "14.03.2026", "[[Mar 14th, 2026]]"),
            )
        ],
        ("2026-03-14 09:05", local(2026, 3, 14, 9, 5)),
        ("2026-03-14T09:05:00Z", "2026-03-14T09:05:00Z"),
        ("Sat, 14 Mar 2026 09:05:00 GMT", "2026-03-14T09:05:00Z"),
        ("2026-03-14T01:05:07.5+08:00", "2026-03-13T17:05:07Z"),
        ("2026-03-14 20:00:00 -0500", "2026-03-15T01:00:00Z"),
        ("2026年3月14日 下午3:05", local(2026, 3, 14, 15, 5)),
        ("Saturday, March 14th 2026, 12:05:00 am", local(2026, 3, 14, 0, 5)),
        ("1773446400000", "2026-03-14T00:00:00Z"),
        *[(text, None) for text in ("03/04/2026", "2026-02-30", "2026", "soon", "0001-01-01")],
    ],
)
def test_dates_as_people_type_them(written, date):
    assert read(f"---\ndate: {written}\n---\n")[0].updated == date


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("---\ndate: 2020-01-01\nlastmod: 2026-03-14\n---\n", "2026-03-14"),
        ("---\ncreated: 2026-03-14\nupdated:\n---\n", "2026-03-14"),
        ("---\ncreated: 2020-01-01\nupdated: 03/04/2026\n---\n", None),
        ("---\nlast_update:\n  date: 3/14/2026\n---\n", "2026-03-14"),
        ("+++\ndate = 2026-03-14T08:00:00+08:00\n+++\n", "2026-03-14T00:00:00Z"),
        ("# A\n\n**Last updated:** 14 March 2026\n", "2026-03-14"),
        ("# A\n\n*Posted on March 14, 2026*\n", "2026-03-14"),
        ("甲\n\n分类：ai · 更新：2026-03-14\n", "2026-03-14"),
        ("# A\n\nThe due date: 2026-03-14\n\n```\ndate: 2026-03-14\n```", None),
    ],
)
def test_the_date_is_that_of_the_last_change(text, date):
    assert read(text)[0].updated == date
