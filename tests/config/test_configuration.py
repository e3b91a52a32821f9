import os

import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.config.loading import find_folder, load_settings
from mulu.schemas.errors import ConfigError, UsageError

SOURCE = '[[source]]\nname = "wiki"\nkind = "wiki"\npath = "知识库"\n'


def load(folder, content):
    (folder / "mulu.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_defaults_however_the_file_was_saved(tmp_path, encoding):
    settings = load(tmp_path, SOURCE.replace("\n", "\r\n").encode(encoding))
    assert settings.resolve(settings.sources["wiki"].path) == tmp_path / "知识库"
    assert (settings.analysis.segmenter, settings.analysis.max_signals) == ("rjieba", 64)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "at least one `[[source]]`"),
        (SOURCE.replace("[[source]]", "[source]"), "double brackets"),
        (SOURCE + "exlude = []", "unknown key `source[1].exlude` (did you mean `exclude`?)"),
        (SOURCE + 'policy = "p.toml"', "move it above the first table"),
        ("max_signals = 3\n" + SOURCE, "move it into its own table"),
        (SOURCE + SOURCE, "two sources are named `wiki`"),
        (SOURCE.replace('"wiki"', '"My Wiki"', 1), "`source[1].name`: use only a-z"),
        (SOURCE + 'url = "https://a.example"', "needs exactly one of `path`"),
        (SOURCE + 'endpoints = ["https://a.example"]', "only a cards source with a `url`"),
        (SOURCE + 'endpoints = ["https://a.example/a2a"]', "only a scheme, a host and any port"),
        ('[[source]]\nname = "a"\nkind = "cards"\nurl = "a.example"', "http:// or https://"),
        (SOURCE + 'tenant = "acme"', "needs a `policy`"),
        (SOURCE + 'exclude = ["[z-a]"]', "not a valid glob"),
        (SOURCE + r"exclude = ['raw\**']", "separate folders with `/`"),
        (SOURCE + 'demote = ["[z-a]"]', "`source[1].demote`"),
        (SOURCE + 'encoding = "chinese-ish"', "no known encoding"),
        (SOURCE + 'encoding = "base64"', "no known encoding"),
        (SOURCE + 'gitignore = "yes"', "`source[1].gitignore`"),
        (SOURCE + "tenant = 2024-01-01", "`source[1].tenant`"),
        (SOURCE + 'exclude = ["a", ""]', "`source[1].exclude[2]`: must not be empty"),
        (SOURCE + r'encoding = "gbk\u0000"', "`source[1].encoding`: must not be empty or hold"),
        (SOURCE + 'headers_env = {"" = "KEY"}', "must not be empty"),
        ('policy = ""\n' + SOURCE, "`policy`: must not be empty"),
        (SOURCE.replace('"wiki"', r'"wiki\n"', 1), "`source[1].name`: use only a-z"),
        (SOURCE + '[embedding]\nurl = "ftp://a"\nmodel = "m"', "`embedding.url`: write an http"),
        (SOURCE + "timeout_s = nan", "`source[1].timeout_s`"),
        (SOURCE + "[analysis]\nmax_signals = -1", "`analysis.max_signals`"),
        (SOURCE.replace("知识库", r"C:\wiki"), "single quotes"),
        (SOURCE + "tenant = “acme”", "U+201C (left double quotation mark)"),
        (SOURCE + "tenant =\xa0'acme'", "no-break space"),
        (f"```toml\n{SOURCE}```", "Markdown fence"),
        (SOURCE + "a = " + "[" * 200 + "]" * 200, "nests over 100"),
    ],
)
def test_a_fault_is_named_with_the_file(tmp_path, content, cause):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(str(tmp_path / "mulu.toml"))
    assert cause in str(caught.value)


def test_an_edit_takes_effect_after_validation_was_remembered(kb):
    kb.catalog.sync()
    kb.configure(after="[analysis]\nmax_signals = 2")
    assert kb.json("analyze", "alpha beta gamma")["signals"] == ["alpha", "beta"]


def test_the_nearest_file_upward_is_found(tmp_path):
    (deep := tmp_path / "a" / "b").mkdir(parents=True)
    with pytest.raises(ConfigError, match="mulu init"):
        find_folder(deep)
    load(tmp_path, SOURCE)
    assert find_folder(deep) == tmp_path
    load(deep.parent, SOURCE)
    assert find_folder(deep) == deep.parent


def test_another_users_file_further_up_is_refused(tmp_path, monkeypatch):
    load(tmp_path, SOURCE)
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(ConfigError, match="belongs to another user"):
        find_folder(tmp_path / "below")
    assert find_folder(tmp_path) == tmp_path


def test_init_names_sources_and_keeps_paths_as_given(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    odd = 'a "b" \\ 🐳\x7f'
    (tmp_path / odd).mkdir()
    Catalog.init(tmp_path / "new", wiki=["~", tmp_path / odd], tools="~")
    settings = load_settings(tmp_path / "new")
    assert [(s.name, s.kind, s.path) for s in settings.sources.values()] == [
        ("wiki", "wiki", "~"),
        ("a-b", "wiki", str(tmp_path / odd)),
        ("tools", "tools", "~"),
    ]
    assert settings.resolve("~") == tmp_path


@pytest.mark.parametrize(
    ("path", "cause"), [("nowhere", "does not exist"), ("", "empty"), ("ftp://a.example", "URL")]
)
def test_a_failed_init_writes_nothing(tmp_path, path, cause):
    with pytest.raises(UsageError, match=cause):
        Catalog.init(tmp_path, cards=path)
    assert list(tmp_path.iterdir()) == []


def test_an_address_becomes_a_live_source(tmp_path):
    catalog = Catalog.init(tmp_path, cards="HTTPS://a.example/", tools="http://[::1]:81/mcp")
    assert catalog.add(cards="https://billing.example/a2a") == ["billing-example"]
    assert catalog.add(cards="http://127.0.0.1:81") == ["cards-2"]
    for given, cause in (
        ({"cards": "https://a.example"}, "already the source `cards`"),
        ({"wiki": "https://a.example"}, "--wiki takes a path"),
        *(({"tools": url}, "not valid") for url in ("http://", "http://a:b", "http://a b")),
    ):
        with pytest.raises(UsageError, match=cause):
            catalog.add(**given)
    assert [(s.kind, s.url, s.is_pinned) for s in load_settings(tmp_path).sources.values()] == [
        ("cards", "https://a.example/", True),
        ("tools", "http://[::1]:81/mcp", True),
        ("cards", "https://billing.example/a2a", True),
        ("cards", "http://127.0.0.1:81", True),
    ]


def test_init_never_overwrites(tmp_path):
    (tmp_path / "mulu.toml").write_text("# mine")
    with pytest.raises(UsageError, match="already exists"):
        Catalog.init(tmp_path, wiki="nowhere")
    assert (tmp_path / "mulu.toml").read_text() == "# mine"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("", "gbk"), *(("\ufeff", f"utf-{n}") for n in ("8", "16-le", "16-be"))],
)
def test_add_keeps_comments_and_line_ends_and_saves_utf_8(tmp_path, mark, encoding, line_end):
    def saved(text, encoding):
        return text.replace("\n", line_end).encode(encoding)

    before = f"# 我的知识库\n{SOURCE}[analysis]\nmax_signals = 9  # no line end"
    load(tmp_path, saved(mark + before, encoding))
    (tmp_path / "笔记").mkdir()
    assert Catalog.open(tmp_path).add(wiki="笔记") == ["biji"]
    added = '\n\n[[source]]\nname = "biji"\nkind = "wiki"\npath = "笔记"\ngitignore = true\n'
    added += "documents = true\n"
    assert (tmp_path / "mulu.toml").read_bytes() == saved(before + added, "utf-8")


@pytest.mark.parametrize(
    ("content", "paths", "cause"),
    [
        (SOURCE, {}, "nothing to add"),
        (SOURCE, {"wiki": "./知识库/"}, "already the source `wiki`"),
        (SOURCE, {"wiki": ".", "tools": "nowhere"}, "does not exist"),
        ('source = [{name = "a", kind = "wiki", path = "a"}]', {"wiki": "."}, "by hand"),
    ],
)
def test_a_failed_add_changes_nothing(tmp_path, content, paths, cause):
    (tmp_path / "知识库").mkdir()
    load(tmp_path, content)
    with pytest.raises(UsageError, match=cause):
        Catalog.open(tmp_path).add(**paths)
    assert (tmp_path / "mulu.toml").read_bytes() == content.encode()


def test_a_later_source_is_named_after_its_folder_or_file(tmp_path):
    folders = ["otel", "Café Notes", "a/docs", "b/docs", "銀行2", "🐳", "tools"]
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
    for file in ("a.json", "tracker.json"):
        (tmp_path / file).write_text("[]")
    Catalog.init(tmp_path, wiki=folders, tools=["a.json", "tracker.json"])
    assert " ".join(load_settings(tmp_path).sources) == (
        "wiki cafe-notes docs docs-2 yinhang-2 wiki-2 wiki-3 tools tracker"
    )
