"""The command line's own finder gives the modules that Python's would."""

from importlib import import_module
from importlib.machinery import PathFinder

import pytest
from mulu.pipeline.cli.own_modules import OwnModuleFinder


@pytest.mark.parametrize("name", ["mulu.pipeline.catalog", "mulu.pipeline.search.query"])
def test_a_module_or_a_package_has_its_usual_spec_and_code(name):
    path = import_module(name.rpartition(".")[0]).__path__
    ours, usual = OwnModuleFinder().find_spec(name, path), PathFinder.find_spec(name, path)
    for value in ("name", "origin", "cached", "parent", "submodule_search_locations"):
        assert getattr(ours, value) == getattr(usual, value)
    assert ours.loader.get_code(name) == usual.loader.get_code(name)


def test_what_is_missing_or_not_ours_is_left_to_python():
    finder = OwnModuleFinder()
    assert (
        finder.find_spec("mulu.pipeline.nothing", import_module("mulu.pipeline").__path__) is None
    )
    assert finder.find_spec("json.decoder", import_module("json").__path__) is None
