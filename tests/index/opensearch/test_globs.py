"""What needs no node. The engines' contract has random globs on a real one."""

import random
import re

import pytest
from mulu.pipeline.files.globs import any_glob_matcher
from mulu.pipeline.index.opensearch.globs import lucene_regex
from mulu.schemas.errors import DeniedError, UsageError


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
def test_odd_globs_match_what_pathspec_matches():
    chance = random.Random(1)

    def joined(pieces, most):
        return "".join(chance.choices(pieces, k=chance.randint(1, most)))

    paths = {joined([*"ab/-[]!^# \\\n中", "a", "/"], 5) for _ in range(400)}
    paths = [path for path in paths if "" not in path.split("/")]
    matching = 0
    for _ in range(1500):
        glob = joined([*"ab/*?-[]!^# \\中", "/", "**", "**/", "./", "[a-b]", "[]a]"], 5)
        try:
            regex = lucene_regex(glob)
        except UsageError:
            continue
        # All that is written of Lucene's syntax means the same to Python.
        found = [path for path in paths if regex and re.fullmatch(regex, path, re.DOTALL)]
        assert found == list(filter(any_glob_matcher((glob,)), paths)), glob
        matching += bool(found)
    assert matching > 300


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
def test_a_form_that_is_not_known_denies():
    with pytest.raises(DeniedError, match="cannot be sent"):
        lucene_regex("private/[[:alpha:]]*")
