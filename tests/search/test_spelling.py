"""What people really type: half a word, a typo, pinyin, a compound, a code or an emoji."""

import pytest
from support import Kb

PAGES = {
    "backup.md": "# 数据库备份\n\n每晚一次，保留三十天。",
    "breaker.md": "网关在错误过多时触发熔断，随后自动恢复。",
    "observability.md": "# Observability\n\nWhat a running system tells you.",
    "observatory.md": "# Obelisk\n\nA tall stone.",
    "rollout.md": "# Gateway deployment\n\nOne zone at a time.",
    "gateway.md": "# Gateway\n\nThe gateway fronts each gateway pool. Kubernetes configuration.",
    "oncall.md": "Follow the runbook. The page cache holds hot files. A form, for a house.",
    "dns.md": "# Service discovery\n\nNames come from the registry.",
    "tape.md": "A service may write to a tape, and later to a slow and very noisy disc.",
    "gpu.md": "机房新到四块 MI300X 加速卡，见 RFC 7231。",
    "star.md": "⭐️ Favourite recipes",
    "done.md": "👍🏽 Approved",
    "scan.md": "乙 方 应 当 按 期 支 付 租 金",
    "wide.md": "保　密　义　务\n\n仲  裁  条  款\n\n押 金 ： 5000",
    "board.md": "An STM32F407VG board, a 🇳🇿 plug and a 🆗 sticker. Signup is free.",
    "travel.md": "# Expenses 差旅报销制度\n\n具体策略另行通知。",
    "pdf.md": "⻔禁卡⻚面的⾼度",
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    kb = Kb(tmp_path_factory.mktemp("notes"))
    kb.index(PAGES)
    return kb


@pytest.mark.parametrize(
    ("typed", "substitutions", "path"),
    [
        ("observ", {}, "observability.md"),
        ("obse", {"obse": "observability"}, "observability.md"),
        ("gateway deplo", {"deplo": "deployment"}, "rollout.md"),
        ("service disc", {"disc": "discovery"}, "dns.md"),
        ("gateway deplyoment", {"deplyoment": "deployment"}, "rollout.md"),
        ("kuberentes", {"kuberentes": "kubernetes"}, "gateway.md"),
        ("kubrenetse", {"kubrenetse": "kubernetes"}, "gateway.md"),
        ("configuraton", {"configuraton": "configuration"}, "gateway.md"),
        ("huose", {"huose": "house"}, "oncall.md"),
        ("shujuku", {"shujuku": "数据库"}, "backup.md"),
        ("shu ju ku", {"shu ju ku": "数据库"}, "backup.md"),
        ("shujukubeifen", {"shujukubeifen": "数据库备份"}, "backup.md"),
        ("sjkbf", {"sjkbf": "数据库备份"}, "backup.md"),
        ("网关 rongduan", {"rongduan": "熔断"}, "breaker.md"),
        ("数剧库", {"数剧库": "数据库"}, "backup.md"),
        ("数据库被份", {"数据库被份": "数据库备份"}, "backup.md"),
        ("网关 融断", {"融断": "熔断"}, "breaker.md"),
        ("sjk", {"sjk": "数据库备份"}, "backup.md"),
        ("shujukubeif", {"shujukubeif": "数据库备份"}, "backup.md"),
        ("sujukubeifeng", {"sujukubeifeng": "数据库备份"}, "backup.md"),
        ("clbx", {"clbx": "差旅报销制度"}, "travel.md"),
        ("celue", {"celue": "策略"}, "travel.md"),
        ("数据备份", {"数据备份": "数据 备份"}, "backup.md"),
        ("sign up", {"sign up": "signup"}, "board.md"),
        ("pagecache", {"pagecache": "page cache"}, "oncall.md"),
        ("run book", {"run book": "runbook"}, "oncall.md"),
        ("rfc7231", {"rfc7231": "rfc 7231"}, "gpu.md"),
    ],
)
def test_a_word_is_corrected_and_the_reply_says_how(notes, typed, substitutions, path):
    reply = notes.catalog.search(typed)
    assert (reply.substitutions, reply.hits[0].path) == (substitutions, path)


@pytest.mark.parametrize(
    ("query", "path", "highlighted"),
    [
        ("300", "gpu.md", "MI300X"),
        ("⭐", "star.md", "⭐"),
        ("👍", "done.md", "👍"),
        ("支付租金", "scan.md", "支付租金"),
        ('"按期支付"', "scan.md", "按期支付"),
        ("保密义务", "wide.md", "保密义务"),
        ("仲裁", "wide.md", "仲裁"),
        ("押金", "wide.md", "押金"),
        ("f407", "board.md", "STM32F407VG"),
        ("🇳🇿", "board.md", "🇳🇿"),
        ("🆗", "board.md", "🆗"),
        ("门禁卡", "pdf.md", "⻔禁卡"),
        ("页面", "pdf.md", "⻚面"),
    ],
)
def test_text_is_found_however_it_was_written(notes, query, path, highlighted):
    hit = notes.catalog.search(query).hits[0]
    assert hit.path == path
    assert [hit.snippet[start:end] for start, end in hit.highlights] == [highlighted]


@pytest.mark.parametrize("query", ["horse", "foam party hats", '"kuberentes"', "🔥", "🇳🇴", "clb"])
def test_real_words_and_quotations_are_never_corrected(notes, query):
    assert notes.paths(query) == []


def test_an_exact_match_is_never_displaced_by_a_guess(kb):
    kb.index(
        {
            "title.md": "# Categorical data\n\nCategorical columns.",
            "word.md": "Other words. " * 50 + "The categ flag, on dry disc days.",
            "dry.md": "# Dry discovery",
            "typo.md": "Somebody wrote colunms here.",
        }
    )
    for query, path in (("categ", "word.md"), ("dry disc", "word.md"), ("colunms", "typo.md")):
        reply = kb.catalog.search(query)
        assert (reply.substitutions, reply.hits[0].path) == ({}, path)


def test_a_contraction_is_no_typo(kb):
    kb.index({"a.md": "A gateway retries, as it wouldnt say.", "b.md": "The gateway would wait."})
    assert kb.catalog.search("gateway wouldn't").substitutions == {}
