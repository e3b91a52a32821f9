import random

from mulu.analyzers.signals import capped_signals, ordered_signals


def test_unigrams_by_count_then_bigrams_with_scripts_taking_turns():
    tokens = ["zz", "数据", "aa", "zz", "bb", "备份"]
    assert ordered_signals([tokens]) == [
        *("zz", "aa", "备份", "bb", "数据"),
        *("aa_zz", "数据_aa", "bb_备份", "zz_bb", "zz_数据"),
    ]


def test_no_bigram_spans_two_parts():
    assert ordered_signals([["aa"], ["bb", "cc"]]) == ["aa", "bb", "cc", "bb_cc"]


def test_the_cap():
    assert capped_signals([["aa", "bb"]], 2) == (["aa", "bb"], True)
    assert capped_signals([["aa", "bb"]], 3) == (["aa", "bb", "aa_bb"], False)
    assert capped_signals([["aa", "bb"]], 0) == (["aa", "bb", "aa_bb"], False)


def test_any_cap_keeps_the_first_signals_of_the_order():
    chance, words = random.Random(1), ["aa", "bb", "cc", "dd", "数据", "备份", "日志"]
    for _ in range(300):
        parts = [chance.choices(words, k=chance.randrange(8)) for _ in range(3)]
        cap, ordered = chance.randrange(1, 20), ordered_signals(parts)
        kept, was_cut = capped_signals(parts, cap)
        assert (sorted(kept), was_cut) == (sorted(ordered[:cap]), len(ordered) > cap)


def test_analyze_shows_what_the_cap_kept_and_dropped(kb):
    kb.configure(after="[analysis]\nmax_signals = 4")
    analysis = kb.catalog.analyze("Backups of the x 數據庫, nightly backups")
    assert analysis.signals == ["backups", "nightly", "数据库", "backups_数据库"]
    assert analysis.dropped_signals == ["数据库_nightly", "nightly_backups"]
