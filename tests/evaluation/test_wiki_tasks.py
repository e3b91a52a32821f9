from random import Random

import pytest
from mulu.pipeline import Catalog
from mulu.pipeline.evaluation.answers import holds
from mulu.pipeline.evaluation.datasets import mistakes
from mulu.pipeline.evaluation.datasets.wiki_tasks import make_tasks
from mulu.schemas.errors import UsageError


@pytest.fixture
def tasks(translated, tmp_path):
    return {task.name: task for task in make_tasks(translated, tmp_path / "work")}


def answers(task):
    return {question.query: question.paths for question in task.questions}


def pages_of(task):
    wiki = task.folder / "corpus" / "wiki"
    return {path.relative_to(wiki).as_posix() for path in wiki.rglob("*.md")}


def test_a_heading_is_asked_of_the_other_language_alone(tasks):
    assert answers(tasks["cross/zh-en"]) == {
        "数据库备份": ["en/backup.md"],
        "恢复快照": ["en/backup.md"],
        "防火墙规则": ["en/firewall.md"],
        "开放端口": ["en/firewall.md"],
    }
    assert all(path.startswith("en/") for path in pages_of(tasks["cross/zh-en"]))
    assert answers(tasks["cross/en-zh"])["Restore a snapshot"] == ["zh/backup.md"]
    assert answers(tasks["cross/hant-en"])["資料庫備份"] == ["en/backup.md"]


def test_in_a_half_translated_wiki_only_the_answer_lacks_its_translation(tasks):
    half, control = tasks["half/zh-en"], tasks["heading/zh"]
    ((answer,),) = {tuple(paths) for paths in answers(half).values()}
    (paired,) = {tuple(paths) for paths in answers(control).values()}
    assert half.folder == control.folder
    assert answer.startswith("en/")
    assert pages_of(half) == {answer, *paired, "en/untranslated.md"}


def test_a_link_is_answered_by_its_target_in_any_language(tasks):
    assert answers(tasks["link/text"]) == {"blocking traffic": ["en/firewall.md", "zh/firewall.md"]}


def test_an_answer_is_in_the_page_and_not_in_the_query(tasks):
    task = tasks["snippet/en"]
    for query, (path,), answer in task.questions:
        assert holds((task.folder / "corpus/wiki" / path).read_text(), [answer])
        assert answer not in query.split()


def test_a_task_can_be_searched_and_is_the_same_for_one_seed(tasks, translated, tmp_path):
    task = tasks["heading/en"]
    catalog = Catalog.open(task.folder)
    catalog.sync()
    assert all(catalog.search(q.query).hits[0].path in q.paths for q in task.questions)
    assert make_tasks(translated, tmp_path / "work") == list(tasks.values())


def test_a_wiki_in_one_language_is_refused(translated, tmp_path):
    with pytest.raises(UsageError, match="no page in both English and Chinese"):
        make_tasks(translated / "en", tmp_path / "work")


def test_mistakes():
    chance = Random(0)
    assert mistakes.cut_short("数据库备份", chance) == "数据库备"
    assert mistakes.cut_short("Database backup", chance) in ("Database back", "Database bac")
    assert mistakes.in_pinyin("银行重启", chance).replace(" ", "") == "yinhangchongqi"
    assert mistakes.as_initials("数据库备份", chance) == "sjkbf"
    assert mistakes.in_pinyin("备份 MySQL", chance) is None
    wrong = mistakes.with_homophone("防火墙", chance)
    assert sum(a != b for a, b in zip(wrong, "防火墙", strict=True)) == 1
    assert mistakes.in_pinyin(wrong, chance).replace(" ", "") == "fanghuoqiang"
