"""The package `mulu` exports all that a program needs to name."""

import dataclasses
import typing

import mulu
import mulu.pipeline
import pytest


def test_the_catalog_and_every_error_are_exported():
    def with_subclasses(error):
        return [
            error,
            *(each for child in error.__subclasses__() for each in with_subclasses(child)),
        ]

    assert mulu.Catalog is mulu.pipeline.Catalog
    errors = [e for e in with_subclasses(mulu.MuluError) if e.__module__ == "mulu.schemas.errors"]
    assert len(errors) > 10
    assert [getattr(mulu, error.__name__) for error in errors] == errors


def test_every_reply_and_each_of_its_parts_is_exported():
    def dataclasses_in(hint):
        if dataclasses.is_dataclass(hint):
            yield hint
        parts = typing.get_type_hints(hint).values() if dataclasses.is_dataclass(hint) else ()
        for part in (*parts, *typing.get_args(hint)):
            yield from dataclasses_in(part)

    exported = {name: getattr(mulu, name) for name in mulu.__all__}
    methods = [value for name, value in vars(mulu.Catalog).items() if name[0] != "_"]
    returned = [getattr(m, "__annotations__", {}).get("return") for m in methods]
    hints = [eval(hint, exported.copy()) if isinstance(hint, str) else hint for hint in returned]
    replies = {reply for hint in hints for reply in dataclasses_in(hint)}
    assert {mulu.SearchReply, mulu.Hit, mulu.Run, mulu.Cost} <= replies <= set(exported.values())


def test_an_unknown_name_is_an_import_error():
    with pytest.raises(ImportError):
        from mulu import Searcher  # noqa: F401
