import pytest
from mulu.pipeline.files.decoding import decode
from mulu.schemas.errors import InputError

HANS = "---\ntitle: 备份\n---\n每晚对数据库做全量备份，保留 30 天。\n"
HANT = "# 防火牆設定\n\n預設拒絕所有連線。\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((HANS, name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("一一对应\n", "utf-16-le"),
        (HANS, "gbk"),
        (HANS + "𠮷\n", "gb18030"),
        (HANT, "gbk"),
        (HANT, "big5"),
        ('[[rule]]\neffect = "deny"\npaths = ["财务/**"]\n', "gbk"),
        ('[[rule]]\neffect = "deny"\npaths = ["機密/**"]\n', "big5"),
        ('[[rule]]\neffect = "deny"\npaths = ["Verträge/**"]\n', "cp1252"),
        ("中文", "gbk"),
        ("中文", "big5"),
        ("Don’t restart the café’s naïve Größe till.\n", "cp1252"),
    ],
)
def test_encoding_is_detected(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_line_ends(ending):
    assert decode(HANS.replace("\n", ending).encode()) == HANS


def test_a_few_bad_bytes_cost_only_themselves():
    warnings = []
    assert decode(HANS.encode() + b"\xff", warn=warnings.append) == HANS + "\ufffd"
    assert "not valid UTF-8" in warnings[0]


@pytest.mark.parametrize("encoding", [None, "gbk", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "# Café\n\nrésumé\n",
        "Call 张三 about 报销\n",
        "# 安装\n",
        "It’s the team’s job, and they don’t mind when the user’s request is late.\n",
        HANS,
    ],
)
def test_one_stray_byte_leaves_a_page_utf8_and_is_reported(text, encoding):
    warnings = []
    assert decode(text.encode() + b"it\x92s\n", encoding, warnings.append) == text + "it\ufffds\n"
    assert "not valid UTF-8 and were replaced" in warnings[0]


@pytest.mark.parametrize("text", ["Müller\n", "£5\n", "Ein „Gruß“ für die Gäste aus Köln.\n"])
def test_windows_1252_is_read_even_when_chardet_is_unsure(text):
    assert decode(text.encode("cp1252"), warn=pytest.fail) == text


@pytest.mark.parametrize("word", ["状态", "系统", "目录", "学习", "职业"])
def test_the_owner_is_told_of_a_gbk_file_that_is_valid_utf8(word):
    warnings, text = [], f"# {word}\n\nTODO\n"
    decode(text.encode("gbk"), "gbk", warnings.append)
    assert "read as UTF-8, but it is valid GBK too" in warnings[0]
    assert decode(text.encode(), "gbk", pytest.fail) == text


@pytest.mark.parametrize(("text", "saved_as"), [("résumé\n", "utf-8"), ("λ\n", "utf-8-sig")])
@pytest.mark.parametrize("encoding", ["gbk", "cp1252"])
def test_utf8_beside_files_of_a_stated_encoding_needs_no_warning(text, saved_as, encoding):
    assert decode(text.encode(saved_as), encoding, pytest.fail) == text


@pytest.mark.parametrize("encoding", [None, "big5"])
def test_what_is_not_text_is_refused(encoding):
    with pytest.raises(InputError, match="binary"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", encoding)


@pytest.mark.parametrize("saved_as", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_a_stated_encoding_settles_what_cannot_be_guessed_and_spares_unicode_files(saved_as):
    text = "Don’t restart it; it’s a café’s till.\n"
    assert decode(text.encode(saved_as), "gbk") == text


def test_a_page_is_the_same_record_however_it_was_saved(kb):
    saved = {name: HANS.replace("\n", "\r\n").encode(name) for name in ("gbk", "utf-16")}
    run = kb.index({"clean.md": HANS, "gbk.MD": saved["gbk"], "wide.Markdown": saved["utf-16"]})
    hits = kb.catalog.search("数据库", no_collapse=True).hits
    assert (len(hits), run.problems) == (3, [])
    assert len({(hit.title, hit.digest, hit.line, hit.snippet) for hit in hits}) == 1
