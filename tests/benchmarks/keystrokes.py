"""The time from a keystroke in Chromium to its results, beside a warm search for the same text.

    python tests/benchmarks/keystrokes.py DATA [--queries 40] [--wiki NAME]

Each query is a heading or short line of the wikis, typed a character at a time, and the next key
waits for the results. A keystroke's time runs from the box's `input` event until the new results
are in the document, and then until they are laid out. The frame that paints them is not counted.
The warm search is `Catalog.search` in this process. Both sides first search for other queries, and
then meet each text once, so neither gains from a cache that the other lacks.

Exits 1 if the median to laid-out results is over three times the warm search's.
"""

import argparse
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parent.parent))

from corpora import copy_wikis, short_lines
from mulu.pipeline import Catalog
from server.browser import CHROMIUM, chromium, sign_in
from server.serving import owner_token, web_server
from tables import header, row

MOST_RATIO = 3
MOST_KEYS = 20
# Leaves in `timed` the promise of the next keystroke's two times, in milliseconds.
TIME_NEXT_KEYSTROKE = """() => {
  window.timed = new Promise((resolve, reject) => {
    setTimeout(reject, 30000, new Error("No results came."));
    let typed;
    addEventListener("input", (event) => (typed = event.timeStamp), { capture: true, once: true });
    const observer = new MutationObserver(() => {
      const shown = document.getElementById("results");
      if (!typed || shown === before) return;
      observer.disconnect();
      const arrived = performance.now();
      document.body.getBoundingClientRect();
      resolve([arrived - typed, performance.now() - typed]);
    });
    const before = document.getElementById("results");
    observer.observe(document.body, { childList: true, subtree: true });
  });
}"""


def type_query(page, catalog, query):
    """Yield the milliseconds of a warm search, and the two of the page, for each character."""
    page.evaluate("document.getElementById('box').value = ''")
    for length, character in enumerate(query[:MOST_KEYS], 1):
        began = time.perf_counter()
        catalog.search(query[:length])
        warm = (time.perf_counter() - began) * 1000
        page.evaluate(TIME_NEXT_KEYSTROKE)
        page.keyboard.insert_text(character)
        yield warm, *page.evaluate("timed")
        page.evaluate("new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=40)
    parser.add_argument("--wiki", default="*", help="one folder of DATA/wikis, not all of them")
    options = parser.parse_args()
    if not CHROMIUM:
        raise SystemExit("There is no `chromium` on PATH. Install it.")
    with tempfile.TemporaryDirectory() as folder:
        pages = Path(folder, "wiki")
        copy_wikis(options.data, pages, options.wiki)
        warm_up = options.queries // 4 + 1
        queries = short_lines(pages, warm_up + options.queries)
        catalog = Catalog.init(folder, wiki="wiki")
        with web_server(folder) as url, chromium() as browser:
            page = browser.new_page()
            page.goto(url)
            sign_in(page, owner_token(Path(folder)))
            page.focus("#box")
            by_query = [list(type_query(page, catalog, query)) for query in queries]
        records = catalog.status().records
    warm, *keystrokes = zip(*chain(*by_query[warm_up:]), strict=True)
    print(f"{records:,} pages, {len(warm):,} keystrokes of {options.queries} queries.")
    header("Time of", "Median ms", "p95 ms", "Median, in warm searches")
    names = (
        "A warm search",
        "A keystroke, to results in the page",
        "A keystroke, to laid-out results",
    )
    for name, times in zip(names, (warm, *keystrokes), strict=True):
        figures = median(times), quantiles(times, n=20)[18], median(times) / median(warm)
        row(name, *(f"{figure:.1f}" for figure in figures))
    raise SystemExit(median(keystrokes[-1]) > MOST_RATIO * median(warm))


if __name__ == "__main__":
    main()
