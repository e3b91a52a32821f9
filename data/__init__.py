"""The demo sample, the agents' skill, the word lists and the built-in glossary."""

import os

FOLDER = os.path.dirname(__file__)


def read_bytes(name: str) -> bytes:
    with open(os.path.join(FOLDER, name), "rb") as file:
        return file.read()


def read_text(name: str) -> str:
    with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
        return file.read()
