"""A clean llm-wiki, which tests then spoil."""

import hashlib

from support import Kb

SCHEMA = """# Wiki Schema

## Conventions
- Link pages with [[wikilinks]].

## Frontmatter
```yaml
---
title: Page Title
created: YYYY-MM-DD
updated: YYYY-MM-DD
type: entity | concept
tags: [from the taxonomy]
sources: [raw/articles/name.md]
# Optional:
owner: someone
---
```

## Tag Taxonomy
Add a tag here before you use it.

- Drinks: tea, coffee
- 方法：冲泡、烘焙
- `history` — where things came from
"""


def source(body, ingested="2026-01-05"):
    digest = hashlib.sha256(body.encode()).hexdigest()
    return f"---\ningested: {ingested}\nsha256: {digest}\n---\n{body}"


def topic(title, body, sources="raw/articles/oolong.md", tags="tea"):
    front = f"title: {title}\ncreated: 2026-01-05\nupdated: 2026-01-10\ntype: concept\n"
    return f"---\n{front}tags: [{tags}]\nsources: [{sources}]\n---\n{body}\n"


CLEAN = {
    "SCHEMA.md": SCHEMA,
    "index.md": "# Index\n\n- [[oolong]]\n- [[roasting]]\n- [[wuyi]]\n- [[gongfu]]\n",
    "log.md": "# Log\n\n## [2026-01-05] archive | [[a-page-long-gone]]\n",
    "raw/articles/oolong.md": source("# Oolong\n\nA clipped [link](../nowhere).\n"),
    "raw/articles/kilns.md": source("Charcoal kilns burn for days.\n"),
    "raw/papers/soil.pdf": b"%PDF-",
    "raw/assets/leaf.png": b"image",
    "_archive/concepts/roasting.md": topic("Roasting", "[[gone]]", tags="retired"),
    "concepts/oolong.md": topic(
        "Oolong",
        "Leaves are bruised, left to darken and then fired, which stops them halfway between green "
        "and black tea, so that the cup keeps both flowers and fruit. The maker decides by smell "
        "when to stop, often late at night, and a good batch can be steeped seven or eight times "
        "before it fades, each cup a little different from the one that came before it. ^half\n\n"
        "See [[roasting#Over charcoal]], [[wuyi|the hills]] and ![[leaf.png]]. `[[code]]`",
    ),
    "concepts/roasting.md": topic(
        "Roasting",
        "## Over charcoal\n\n[[oolong#^half]] [[gongfu]] [up](#over-charcoal) "
        "^[raw/articles/kilns.md]",
        tags="烘焙, history",
    ),
    "concepts/gongfu.md": topic("功夫茶", "用小壶冲泡[[Oolong]]。", sources="", tags="冲泡"),
    "entities/wuyi.md": topic(
        "Wuyi", "[[oolong]]", sources="raw/papers/soil.pdf, https://example.com/a, A talk with Lin"
    ),
}


class LintKb(Kb):
    def pages(self, pages):
        for path, content in pages.items():
            self.write(f"wiki/{path}", content)
        return self

    def replace(self, path, old, new):
        text = (self.folder / "wiki" / path).read_text(encoding="utf-8")
        assert old in text
        self.write(f"wiki/{path}", text.replace(old, new))

    def found(self, *paths, **options):
        return [(f.rule, f.path, f.line) for f in self.catalog.lint(paths, **options).findings]

    def targets(self, rule, **options):
        return [finding.target for finding in self.catalog.lint(rule=rule, **options).findings]
