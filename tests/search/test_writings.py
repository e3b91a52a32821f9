"""Addresses, tags, dates and numbers are found however they are written."""

from itertools import permutations

import pytest
from cluster_support import temporary_indexes
from support import Kb

# The ways to write one thing, and something else that is written much like it.
SAME = [
    (
        [
            *("2024-03-05", "2024/3/5", "2024.03.05", "20240305", "March 5, 2024", "5 Mar 2024"),
            *("5th of March 2024", "Mar 5th, 2024", "2024年3月5日", "二〇二四年三月五日"),
        ],
        "2024-05-03 and 5 more in March",
    ),
    (["25/12/2019", "12/25/2019", "2019-12-25"], "2019-12-26, 25"),
    (["July 1998", "1998-07", "1998年7月"], "1998 had 7 in July"),
    (["October 21", "21 Oct", "10月21日", "十月二十一号"], "21 came in October"),
    (["第12章", "第十二章", "第 12 章"], "本章有 12 个"),
    (["第105条", "第一百零五条"], "第一百五十条"),
    (["chapter 4", "chapter four", "Chapter IV"], "4 more for the chapter"),
    (["八个月", "8个月"], "九个月"),
    (["30000", "30,000", "3万", "三万", "30k"], "3000"),
    (["1.5 million", "1,500,000", "150万"], "15 million"),
]
ADDRESSES = {
    "[x](http://www.blog.example/Posts/one/?utm_source=a#top)": [
        "https://blog.example/posts/one",
        "blog.example/Posts/one?fbclid=1",
        '"https://blog.example/Posts/one"',
        "did I save https://m.blog.example/Posts/one/?",
    ],
    "https://blog.example/Posts/one-more.": ["http://blog.example/Posts/one-more"],
    "见https://tube.example/watch?v=abc&list=7&si=x这个": [
        "https://tube.example/watch?list=7&v=abc"
    ],
    "<https://tube.example/watch?v=xyz>": ["https://tube.example/watch?v=xyz&feature=share"],
    "[x](https://zh.wiki.example/wiki/%E8%87%BA%E7%81%A3_(x))": [
        "https://zh.wiki.example/wiki/臺灣_(x)"
    ],
    "---\nsource: https://arxiv.org/pdf/2403.09876v2.pdf\n---\nText": [
        "2403.09876",
        "arXiv:2403.09876v1",
        "https://arxiv.org/abs/2403.09876",
        "https://doi.org/10.48550/arXiv.2403.09876",
    ],
    "It is arXiv:2311.01234v3.": ["https://arxiv.org/abs/2311.01234v1", "2311.01234v1"],
    "[x](https://arxiv.org/abs/hep-th/9901001v2)": ["hep-th/9901001"],
    "[x](https://dl.acm.example/doi/pdf/10.1145/3292500.3330701?x=1)": [
        "10.1145/3292500.3330701",
        "doi:10.1145/3292500.3330701",
        "https://doi.org/10.1145/3292500.3330701",
    ],
    "DOI 10.1038/s41586-021-03819-2 says so": ["https://dx.doi.org/10.1038/s41586-021-03819-2"],
    "```\ngit clone https://github.com/Marrowby/quill-patch.git\n```": [
        "marrowby/quill-patch",
        "git@github.com:marrowby/quill-patch.git",
    ],
    "`git clone git@gitee.com:tessaly/ink-well.git`": [
        "https://gitee.com/Tessaly/ink-well",
        "git@gitee.com:tessaly/ink-well.git",
    ],
    "[x](https://github.com/marrowby/quill/blob/main/a.py)": [
        "marrowby/quill",
        "https://github.com/marrowby/quill",
    ],
}
ALSO_FOUND = {
    "2021-06-07T10:00:00Z": "June 7, 2021",
    "预算6.5万元": "65000",
    "融资7亿美元": "700 million",
    "v7.14.3": "7.14",
    "9.12.1": "v9.12",
    "Python 3.11": "python311",
    "802.11ac": "80211ac",
    "#home repair#": "#home repair#",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    """A page for each text. Gives the texts of a query's hits."""
    texts = [text for same, other in SAME for text in (*same, other)] + [*ADDRESSES, *ALSO_FOUND]
    pages = {f"{chr(97 + n // 26)}{chr(97 + n % 26)}x.md": text for n, text in enumerate(texts)}
    kb = Kb(tmp_path_factory.mktemp("writings"))
    kb.index(pages)
    return lambda query: [pages[path] for path in kb.paths(query, k=30)]


@pytest.mark.parametrize(("same", "other"), SAME, ids=[same[0] for same, _ in SAME])
def test_each_writing_finds_the_others_before_what_only_looks_alike(wiki, same, other):
    found = {query: [*wiki(query), other] for query in same}
    before_other = {query: hits[: hits.index(other)] for query, hits in found.items()}
    assert [pair for pair in permutations(same, 2) if pair[1] not in before_other[pair[0]]] == []


@pytest.mark.parametrize(("text", "query"), [(t, q) for t in ADDRESSES for q in ADDRESSES[t]])
def test_an_address_finds_the_page_that_has_it_and_no_other(wiki, text, query):
    assert wiki(query) == [text]


@pytest.mark.parametrize(("text", "query"), ALSO_FOUND.items())
def test_a_shorter_writing_finds_the_longer(wiki, text, query):
    assert wiki(query)[0] == text


def test_the_snippet_is_of_the_line_with_the_address(kb):
    filler = "A long paragraph on something else entirely. " * 12
    kb.index(
        {"a.md": f"{filler}\n\n{filler}\n\nRead [on tides](https://arxiv.org/abs/2311.01234)."}
    )
    (hit,) = kb.catalog.search("2311.01234").hits
    assert (hit.line, hit.snippet) == (5, "Read on tides.")


def test_an_excluded_pages_address_is_not_found(kb):
    kb.index({"a.md": "[x](https://github.com/marrowby/quill)", "b.md": "Other"})
    config = kb.folder / "mulu.toml"
    config.write_text(
        config.read_text().replace('path = "wiki"', 'path = "wiki"\nexclude = ["a.md"]')
    )
    assert kb.paths("marrowby/quill") == []


def test_a_cluster_finds_addresses_and_dates(kb):
    with temporary_indexes() as indexes:
        kb.configure(after=indexes.table())
        kb.index({"a.md": "[x](https://github.com/marrowby/quill) #ink", "b.md": "On 2024-03-05"})
        assert kb.paths("marrowby/quill") == kb.paths("#ink") == ["a.md"]
        assert kb.paths("March 5th, 2024") == ["b.md"]
