import random
import subprocess
import sys
from dataclasses import replace

import pytest
from mulu.pipeline.models.vector_cache import (
    CACHE_NAME,
    CacheError,
    cache_damage,
    open_cache,
    repair_cache,
)
from mulu.schemas.settings import EmbeddingSettings

CONFIG = EmbeddingSettings("http://127.0.0.1/v1", "m")
DAY = 24 * 3600
VECTORS = {f"hash{n}": random.Random(n).randbytes(1536) for n in range(100)}


@pytest.fixture
def state(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    assert repair_cache(folder) is None
    with open_cache(folder, CONFIG) as cache:
        cache.add(VECTORS, {7: [(1, "hash0"), (9, "hash1")]})
    return folder


def stored(state, config=CONFIG):
    with open_cache(state, config) as cache:
        return {text_hash: cache.vector(text_hash) for text_hash in cache.text_hashes()}


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_what_is_added_is_read_back(state):
    assert (cache_damage(state), repair_cache(state), stored(state)) == ([], None, VECTORS)
    with open_cache(state, CONFIG) as cache:
        assert (cache.dimensions(), cache.records()) == (384, {7: [[1, "hash0"], [9, "hash1"]]})


def test_no_file_is_no_damage(tmp_path):
    assert cache_damage(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("change", [{"model": "other"}, {"dimensions": 384}])
def test_another_model_shares_nothing(state, change):
    assert stored(state, replace(CONFIG, **change)) == {}


def test_a_changed_vector_is_never_returned(state):
    path = state / CACHE_NAME
    path.write_bytes(flip(path.read_bytes(), path.read_bytes().index(VECTORS["hash5"])))
    with pytest.raises(CacheError, match=r"checksum.*mulu sync"):
        stored(state)


@pytest.mark.parametrize(
    ("damage", "at_least"),
    [
        pytest.param(lambda c: flip(c, c.index(VECTORS["hash5"])), 99, id="vector"),
        pytest.param(lambda c: flip(c, c.index(b'[[1, "hash0"]') + 2), 100, id="record"),
        pytest.param(lambda c: bytes(4096) + c[4096:], 0, id="header"),
        pytest.param(lambda c: c.replace(b"text_hash TEXT", b"text_ha\xffh TEXT"), 0, id="schema"),
        pytest.param(lambda c: c[:81920] + bytes(4096) + c[86016:], 98, id="page"),
        pytest.param(lambda c: c[: len(c) // 2], 40, id="cut"),
        pytest.param(lambda c: b"", 0, id="emptied"),
        pytest.param(lambda c: random.Random(0).randbytes(len(c)), 0, id="overwritten"),
    ],
)
def test_damage_is_found_and_the_sound_vectors_are_saved(state, damage, at_least):
    path = state / CACHE_NAME
    path.write_bytes(damage(path.read_bytes()))
    (problem,) = cache_damage(state)
    assert (problem.path, repair_cache(state)) == (CACHE_NAME, problem.message)
    saved = stored(state)
    assert saved.items() <= VECTORS.items()
    assert len(saved) >= at_least
    assert cache_damage(state) == []
    assert list(state.iterdir()) == [path]


def test_a_vector_is_pruned_30_days_after_its_last_use(state):
    size, used = (state / CACHE_NAME).stat().st_size, {"hash0", "hash1"}
    with open_cache(state, CONFIG) as cache:
        assert cache.prune(used | {"hash2"}, 0) == 30 * DAY
        cache.prune(used | {"hash3"}, 10 * DAY)
        cache.prune(used, 29 * DAY)
        assert cache.text_hashes() == VECTORS.keys()
        assert cache.prune(used, 30 * DAY) == 40 * DAY
        assert cache.text_hashes() == used | {"hash2", "hash3"}
        assert cache.prune(used, 59 * DAY) is None
    assert stored(state) == {text_hash: VECTORS[text_hash] for text_hash in used}
    assert (state / CACHE_NAME).stat().st_size < size / 4
    assert cache_damage(state) == []


def test_a_write_that_was_killed_half_way_is_rolled_back(state):
    script = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        "db.execute('PRAGMA cache_size = 1'); db.execute('UPDATE vectors SET crc = 0'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, state / CACHE_NAME], check=True)
    assert (state / f"{CACHE_NAME}-journal").exists()
    assert (cache_damage(state), stored(state)) == ([], VECTORS)
