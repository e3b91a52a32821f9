"""The reference, the tuned path and the query segmenter cut alike."""

import random

import pytest
from mulu.analyzers.chinese import load_cut, parse_user_dict, segment, settle_frequencies
from mulu.analyzers.folding import HAN_RUN, fold
from mulu.analyzers.query_segmenter import load_query_cut
from support import ROOT


def runs_in(folder):
    texts = (page.read_text(encoding="utf-8") for page in sorted(folder.rglob("*.md")))
    return sorted({run for text in texts for run in HAN_RUN.findall(fold(text))})


def assert_same_cuts(runs, user_words):
    reference = load_cut("jieba", user_words)
    expected = [segment(run, reference) for run in runs]
    for cut in (load_cut("rjieba", user_words), load_query_cut("rjieba", user_words)):
        assert [segment(run, cut) for run in runs] == expected


def test_on_the_sample_with_a_user_dictionary():
    words = settle_frequencies(parse_user_dict("云枢网关\n全量备份 50 n\n# note\n").items())
    assert segment("启用云枢网关", load_cut("rjieba", words)) == ["启用", "云枢网关"]
    assert_same_cuts(["启用云枢网关", *runs_in(ROOT / "data" / "demo")], words)


def test_on_real_documentation(shared):
    runs = runs_in(shared / "wikis" / "opentelemetry")
    assert_same_cuts(random.Random(1).sample(runs, 3000), {})


@pytest.mark.parametrize("line", ["雲樞網關", "云枢网关 nz", " 云枢网关\r"])
def test_user_words_are_folded(line):
    assert parse_user_dict(line) == {"云枢网关": None}
