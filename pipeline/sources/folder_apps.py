"""Which note app a folder belongs to, by the settings file that the app keeps there."""

import os
import re

# The folders in which these apps keep their notes, one level below their settings.
_NOTE_FOLDERS = ("pages", "journals", "_posts", "notes", "vault")
_WITHIN_A_SOURCE = re.compile(r"/(?:pages|journals|_posts)/")


def _app_at(folder: str) -> str:
    if os.path.exists(f"{folder}/logseq/config.edn"):
        return "logseq"
    if os.path.exists(f"{folder}/dendron.yml"):
        return "dendron"
    # Hexo's settings file has the same name.
    is_jekyll = os.path.exists(f"{folder}/_config.yml") and not os.path.exists(f"{folder}/source")
    return "jekyll" if is_jekyll else ""


def app_of_source(folder: str) -> str:
    """Return `logseq`, `dendron`, `jekyll` or nothing, for the folder of a wiki."""
    parent, name = os.path.split(os.path.abspath(folder))
    return _app_at(folder) or (_app_at(parent) if name in _NOTE_FOLDERS else "")


def app_of_inner_folder(folder: str, file: str, known: dict[str, str]) -> str:
    """The same for a file in a graph or a site below the source's folder. `known` is a cache."""
    if not (notes := _WITHIN_A_SOURCE.search(file)):
        return ""
    if (inner := file[: notes.start()]) not in known:
        known[inner] = _app_at(os.path.join(folder, inner))
    return known[inner]
