"""Telling the source of a site, whose menus are generated, from a folder of notes."""

import os
from pathlib import Path
from typing import Literal

from ...schemas.record import Record
from ..files.languages import language_markers

Generator = Literal["hugo", "vitepress", "other"]
# These serve only the pages that a language has. Most others fall back to the original.
WITHOUT_FALLBACK = ("hugo", "vitepress")

_HUGO_FILES = ("hugo.toml", "hugo.yaml", "hugo.json", "config/_default")
# Its older names, which other programs use too. They count beside a folder `content`.
_OLDER_HUGO_FILES = ("config.toml", "config.yaml", "config.yml")
_OTHER_FILES = (
    *("docusaurus.config.js", "docusaurus.config.ts", "mkdocs.yml", "mkdocs.yaml", "_config.yml"),
    *("book.toml", "astro.config.mjs", ".vitepress", ".vuepress", "docs.json", "mint.json"),
)
_MENU_KEYS = ("sidebar_position", "sidebar_label", "sidebar.order", "nav_order", "linktitle")
# The source may be `content/docs/` in the site's folder.
_FOLDERS_ABOVE = 2


def generator_of(root: Path, pages: list[Record]) -> Generator | None:
    """Go by a generator's settings in or just above the folder, and then by the pages."""
    folders = [root, *root.parents[:_FOLDERS_ABOVE]]

    def has(names: tuple[str, ...]) -> bool:
        return any(os.path.exists(folder / name) for folder in folders for name in names)

    if (root / ".obsidian").exists() and not has(_HUGO_FILES + _OTHER_FILES):
        return None
    if has(_HUGO_FILES) or any(f"/{page.path}".endswith("/_index.md") for page in pages):
        return "hugo"
    if has((".vitepress",)):
        return "vitepress"
    if has(_OTHER_FILES) or any(map(_is_for_a_site, pages)):
        return "other"
    if any(_has_older_hugo_settings(folder, root) for folder in folders):
        return "hugo"
    is_mostly_translated = 2 * sum(bool(language_markers(p.path)) for p in pages) > len(pages)
    return "other" if is_mostly_translated else None


def _has_older_hugo_settings(folder: Path, root: Path) -> bool:
    content = folder / "content"
    holds_the_pages = root.is_relative_to(content) or (root == folder and os.path.isdir(content))
    return holds_the_pages and any(os.path.exists(folder / name) for name in _OLDER_HUGO_FILES)


def _is_for_a_site(page: Record) -> bool:
    return page.path.endswith(".mdx") or not page.properties.keys().isdisjoint(_MENU_KEYS)
