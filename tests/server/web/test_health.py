"""The Health page counts pages, not saves."""

import re

import httpx2
from mulu.pipeline.sync.joining import WATCH
from mulu.pipeline.sync.run import Options, synchronize
from server.serving import web_server


def test_a_page_that_was_saved_often_is_one_change_and_a_move_is_no_removal(kb):
    def sync_as_watcher():
        synchronize(kb.catalog._settings(), Options(cause=WATCH, started_by="watcher"))

    kb.index({"a.md": "apple", "b.md": "banana"})
    for n in range(3):
        kb.write("wiki/a.md", f"apple {n}")
        sync_as_watcher()
    (kb.folder / "wiki/b.md").rename(kb.folder / "wiki/c.md")
    sync_as_watcher()
    with web_server(kb.folder, "--no-token") as url:
        page = httpx2.get(httpx2.URL(url).join("/status"), trust_env=False, timeout=60).text
    latest = page.split('<details class="change"')[1].partition("</details>")[0]
    assert re.findall('"badge">(.*?)<', latest) == ["1 changed", "1 moved"]
    assert "<del>wiki:b.md</del>" in latest and " more" not in latest
