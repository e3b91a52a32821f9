"""Questions with their answers, and an index of each wiki that they are about."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from mulu import Catalog

# Karmada's version folders are near copies of current/.
EXCLUDE = {"karmada": ["v1.*/**"]}


def parser(description):
    arguments = argparse.ArgumentParser(description=description.partition("\n")[0])
    arguments.add_argument("data", type=Path)
    arguments.add_argument("questions", type=Path, nargs="+")
    arguments.add_argument("--wiki", action="append", default=[], metavar="NAME=FOLDER")
    return arguments


def folder_of(options, wiki):
    folders = dict(pair.split("=", 1) for pair in options.wiki)
    return Path(folders.get(wiki, options.data / "wikis" / wiki / "pages")).resolve()


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def each_question(options):
    """Give each question with the catalog of its wiki, which is indexed alone."""
    questions = [question for path in options.questions for question in read_json_lines(path)]
    for wiki in dict.fromkeys(question["wiki"] for question in questions):
        pages = folder_of(options, wiki)
        with TemporaryDirectory() as home:
            Path(home, "mulu.toml").write_text(
                f'[[source]]\nname = "wiki"\nkind = "wiki"\npath = {json.dumps(str(pages))}\n'
                f"exclude = {json.dumps(EXCLUDE.get(wiki, []))}\n"
            )
            with Catalog.open(home) as catalog:
                catalog.sync()
                yield from ((catalog, each) for each in questions if each["wiki"] == wiki)
