import base64
import json
import random
import sys

import bpe_openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mulu.pipeline.context.budget import largest_fitting
from mulu.pipeline.context.tokens import load_tokenizer
from mulu.schemas.errors import UsageError
from support import ROOT

OPENAI = ["o200k_base", "cl100k_base"]
NOISE = random.Random(1).randbytes(600)
HARD = {
    "base64": base64.b64encode(NOISE).decode(),
    "hex": NOISE.hex(),
    "numbers": json.dumps(list(NOISE)),
    "traditional": "叢集裡的節點會定期回報狀態，記憶體不足時觸發驅逐。",
    "rare": "龘靐齉爨灪麤𠮷𡈽" * 5,
    "pinyin": "Team: Zhang Xiuqing, Ouyang Zhuoxuan, Xie Qiuyue. Women meitian beifen shujuku.\n",
    "polish": "Kopia zapasowa bazy danych jest wykonywana kazdej nocy i przechowywana miesiac.",
    "finnish": "Tietokannasta otetaan varmuuskopio joka yö, ja sitä säilytetään kuukauden ajan.",
    "pods": "api-xkqzt-mwbrd web-qoazv-uejxk worker-hbnpw-tyzcu " * 5,
    "emoji": "🐳🧪🪢🫠" * 10,
    "code": (ROOT / "pipeline/remote/http.py").read_text(encoding="utf-8"),
}


def test_named_encodings_count_exactly():
    assert [load_tokenizer(name).count("hello world") for name in OPENAI] == [2, 2]
    assert load_tokenizer("o200k_base").count("<|endoftext|>") > 1


@pytest.mark.parametrize("name", OPENAI)
def test_a_long_text_is_counted_in_parts_with_the_same_result(name):
    text = (HARD["code"] + HARD["traditional"]) * 12
    assert load_tokenizer(name).count(text) == len(bpe_openai.get_encoding(name).encode(text))
    assert load_tokenizer(name).count("龘" * 110_000) > 200_000


def test_the_estimate_is_a_little_above_the_count_of_o200k():
    demo = [path for path in (ROOT / "data/demo").rglob("*.*") if path.suffix != ".pdf"]
    texts = HARD | {path.name: path.read_text(encoding="utf-8") for path in demo}
    for name, text in texts.items():
        exact = load_tokenizer("o200k_base").count(text)
        assert exact <= load_tokenizer(None).count(text) <= 1.25 * exact, name


def test_a_tokenizer_file_counts_without_its_truncation_or_padding(tmp_path):
    description = {
        "version": "1.0",
        "truncation": {
            "direction": "Right",
            "max_length": 4,
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "padding": {
            "strategy": {"Fixed": 4},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "?",
        },
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    for name in (f"hf:{tmp_path}", f"hf:{tmp_path}/tokenizer.json"):
        assert [load_tokenizer(name).count("a b " * n) for n in (0, 1, 50)] == [0, 2, 100]


def test_an_unusable_tokenizer_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="Use one of: estimate, o200k_base"):
        load_tokenizer("gpt")
    (tmp_path / "bad.json").write_text("{}")
    for name in ("bad.json", "absent.json"):
        with pytest.raises(UsageError, match="cannot be loaded"):
            load_tokenizer(f"hf:{tmp_path / name}")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(UsageError, match="`tokenizers` extra"):
        load_tokenizer(f"hf:{tmp_path}/bad.json")


@given(st.sets(st.integers(0, 60)), st.integers(0, 60))
def test_the_size_found_fits_even_when_counts_are_not_monotonic(fitting, high):
    assert largest_fitting(0, high, lambda n: 0 if n in fitting else 9, 5) in fitting | {0}


@pytest.mark.parametrize("name", ["traditional", "code", "pinyin"])
def test_a_budget_is_filled_with_a_few_short_drafts(name):
    text, count, drafts = HARD[name] * 500, load_tokenizer(None).count, []
    size = largest_fitting(0, len(text), lambda n: drafts.append(n) or count(text[:n]), 1500)
    assert 1450 < count(text[:size]) <= 1500
    assert len(drafts) <= 6 and sum(drafts) < 12 * size
