import os
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from mulu.pipeline import Catalog
from support import ROOT, Kb

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(pytestconfig):
    """Keep the lexicon in pytest's cache, until the code that builds it changes."""
    code = b"".join(path.read_bytes() for path in sorted((ROOT / "analyzers").rglob("*.py")))
    folder = pytestconfig.cache.mkdir("lexicon")
    current = folder / f"{zlib.crc32(code):08x}"
    for old in set(folder.iterdir()) - {current}:
        shutil.rmtree(old, ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(current))
        yield


@pytest.fixture(scope="session", autouse=True)
def english():
    """Messages follow the locale, and the tests expect English unless they set another."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LANGUAGE", "LC_ALL"):
            patch.delenv(name, raising=False)
        patch.setenv("LC_MESSAGES", "C")
        yield


@pytest.fixture
def kb(tmp_path):
    return Kb(tmp_path / "kb")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets that MULU_DATA names."""
    if not os.path.isdir(folder := os.environ.get("MULU_DATA", "")):
        pytest.skip("the public data sets are absent; set MULU_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The bundled sample, indexed. Not to be changed."""
    sources = {kind: ROOT / "data" / "demo" / kind for kind in ("wiki", "cards", "tools")}
    catalog = Catalog.init(tmp_path_factory.mktemp("demo"), **sources)
    catalog.sync()
    return catalog
