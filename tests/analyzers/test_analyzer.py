import pytest
from hypothesis import given
from hypothesis import strategies as st
from mulu.analyzers.analyzer import Analyzer, han_grams
from mulu.analyzers.chinese import load_cut
from mulu.analyzers.folding import fold, fold_han, name_key
from mulu.analyzers.language import detect_language

ANALYZER = Analyzer(lambda: load_cut("rjieba", {}))


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("ＧＰＵ", "gpu"),
        ("Café Ørsted", "cafe orsted"),
        ("数\u200b据\u00ad库", "数据库"),
        ("數據庫裡", "数据库里"),
        ("⽂件", "文件"),  # a Kangxi radical, as copied from a PDF
        ("文件 程序 什么", "文件 程序 什么"),
        ("がぎ", "がぎ"),
    ],
)
def test_folding(text, folded):
    assert fold(text) == folded


def test_a_regional_variant_folds_unless_it_is_a_simplified_form_too():
    assert fold_han("衹裡 只台核群") == "只里 只台核群"


def test_both_scripts_fold_to_one_form():
    assert fold("顯著 隨著 乾淨 乾隆") == fold("显著 随着 干净 乾隆")
    once = fold_han("".join(map(chr, range(0x2E80, 0x32400))))
    assert fold_han(once) == once


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Running backups", ["run", "backup"]),
        ("getUserName", ["get", "user", "name", "getusernam"]),
        ("get_user_name", ["get", "user", "name", "getusernam"]),
        ("HTTPServer APIs", ["http", "server", "httpserver", "api"]),
        ("C++, C#", ["c", "c++", "c", "c#"]),
        ("ASP.NET", ["asp", "net", "aspnet", ".net"]),
        ("v2.10.3.", ["v2", "10", "3", "v2.10.3", "2.10.3"]),
        ("K8s调度", ["k8s", "调度"]),
        ("1,000", ["1", "000", "1000"]),
        ("Привет", ["привет"]),
        ("著名的作家", ["着名", "的", "作家"]),
    ],
)
def test_terms(text, terms):
    assert ANALYZER.terms(text).words.split() == terms


def test_han_grams_stay_inside_a_run():
    assert han_grams(ANALYZER.terms("死锁，避免")) == ["死", "锁", "避", "免", "死锁", "避免"]


def test_a_wrap_joins_han_but_the_end_of_a_block_does_not():
    assert "生产" in ANALYZER.terms("用于生\n产环境").words.split()
    assert "生产" not in han_grams(ANALYZER.terms("用于生 \n产环境"))


@given(st.text(st.sampled_from("ab-_.#+ \n数据庫，がＡé\u200b\x01\x0c"), max_size=40) | st.text())
def test_terms_keep_the_lines_of_any_text(text):
    terms = ANALYZER.terms(text)
    assert terms.words.count("\n") == terms.han.count("\n") == text.count("\n")
    assert "\f" not in terms.words


def test_names_match_however_they_are_joined():
    assert {name_key(n) for n in ("create_issue", "createIssue", "Create issue")} == {"createissue"}
    assert len({name_key(name) for name in ("C", "C++", "C#")}) == 3


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("How backups work", "en"),
        ("使用 kubectl apply 部署 Deployment 到集群", "zh-Hans"),
        ("防火牆設定與規則", "zh-Hant"),
        ("The company ByteDance (字节) runs many of its services on this framework today", "en"),
        ("データベースのバックアップを取る", "und"),
        ("12345", "und"),
    ],
)
def test_language(text, lang):
    assert detect_language(text) == lang


@pytest.mark.parametrize("text", ["● 数 据 库 备 份", "数 据 库 备 份 ①", "これの\n設定と数据\n库"])
def test_symbols_and_kana_beside_broken_chinese_do_not_stop_its_mending(text):
    assert "数据库" in ANALYZER.terms(text).words.split()


def test_a_no_break_space_parts_a_title_as_a_plain_one_does():
    assert ANALYZER.names(("Using\xa0createIssue",)) == ANALYZER.names(("Using createIssue",))
