"""The demo sample, the agents' skill, the word lists and the built-in glossary."""

import os

FOLDER = os.path.dirname(__file__)


def cache_folder() -> str:
    """Return the user's folder for what mulu works out once and can always work out again."""
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mulu")


def read_bytes(name: str) -> bytes:
    with open(os.path.join(FOLDER, name), "rb") as file:
        return file.read()


def read_text(name: str) -> str:
    with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
        return file.read()
