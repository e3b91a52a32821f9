// Finding the passage that an article opens at, and keeping it in view.
//
// Whatever starts a line of the page's file has that line's number in `data-line`.

// Marks this near to each other, in pixels, are read together.
const NEAR = 40;
const MOST_MARKS_COMPARED = 300;

const lineOf = (element) => Number(element.dataset.line);
const boxOf = (target) => target.getBoundingClientRect();

/** Return the range that shows some lines of the file, or null if they are above all that is shown. */
function rangeOfLines(prose, first, last) {
  const starts = [...prose.querySelectorAll("[data-line]")];
  // Footnotes are moved to the end, so the numbers are not all in order.
  const nearest = starts.reduce((most, each) => (lineOf(each) <= first ? Math.max(most, lineOf(each)) : most), 0);
  const at = starts.findIndex((each) => (nearest ? lineOf(each) === nearest : lineOf(each) <= last));
  if (at < 0) return null;
  const next = starts.slice(at).find((each) => lineOf(each) > last || lineOf(each) < nearest);
  const range = new Range();
  range.selectNodeContents(prose);
  range.setStartBefore(starts[at]);
  if (next) range.setEndBefore(next);
  return range;
}

const marksIn = (prose, range) => [...prose.querySelectorAll("mark")].filter((mark) => range?.intersectsNode(mark));

/** Return the first of the marks that have the most of the query near them. */
function densest(marks) {
  const placed = marks.slice(0, MOST_MARKS_COMPARED).map((mark) => [boxOf(mark).top, mark.textContent.toLowerCase()]);
  const scores = placed.map(([top]) => {
    const near = placed.filter(([other]) => other >= top && other - top < NEAR);
    return [...new Set(near.map(([, word]) => word))].join("").length;
  });
  return marks[scores.indexOf(Math.max(...scores))];
}

/** Tint the passage that an article opens at. Return its best mark, or else its start, or null. */
export function showPassage(article) {
  CSS.highlights?.delete("passage");
  if (!article) return null;
  const prose = article.querySelector(".prose");
  const passage = JSON.parse(article.dataset.passage);
  const tint = (range) => CSS.highlights?.set("passage", new Highlight(range));
  if (article.dataset.linkTo) {
    const links = [...document.querySelectorAll(":is(.prose, .properties) a[href^='/page?']")];
    const link = links.find((each) => new URLSearchParams(each.search).get("id") === article.dataset.linkTo);
    if (link) link.classList.add("linked");
    return link;
  }
  // The match may be in the title, the description, a tag or a property alone.
  const outside = !prose.querySelector("mark") && (article.querySelector("mark") ?? document.querySelector(".properties mark"));
  if (outside) return outside;
  if (!passage) {
    // A tool has no lines. Its JSON repeats the rest, so that comes last.
    const places = [":scope > .description mark", "table mark", "details mark"];
    const marks = article.querySelector(".fields, .description") ? places.map((place) => [...prose.querySelectorAll(place)]) : [];
    const [found, row] = [densest(marks.find((some) => some.length) ?? []), new Range()];
    if (found?.closest("tr")) {
      row.selectNode(found.closest("tr"));
      tint(row);
    }
    return found;
  }
  const [line, first, last] = passage;
  const [whole, best] = [rangeOfLines(prose, first, last), rangeOfLines(prose, line, line)];
  if (!whole) return null;
  // A snippet may join sentences that are screens apart.
  tint(best && boxOf(whole).height > innerHeight ? best : whole);
  const start = best ?? whole;
  return densest(marksIn(prose, best)) ?? densest(marksIn(prose, whole)) ?? start.startContainer.childNodes[start.startOffset];
}

/** Open the folds around an element, and return a function that scrolls it into view. */
export function reveal(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  return () => {
    // What is on the first screen is shown with the page's title.
    const isNearTop = boxOf(element).bottom + scrollY < innerHeight * 0.7;
    // This also scrolls a wide table or a block of code sideways.
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
    const box = element.closest("pre, table");
    if (box?.scrollLeft) element.scrollIntoView({ block: "nearest", inline: "center" });
    scrollTo(0, isNearTop ? 0 : boxOf(element).top + scrollY - innerHeight * 0.35);
  };
}

/** Call `scroll` now, and again whenever images or fonts move the element, until the reader moves. */
export function holdInView(element, scroll) {
  const article = document.querySelector("article");
  const release = new AbortController();
  let held;
  const hold = () => {
    if (!element.isConnected) return release.abort();
    scroll();
    held = { y: scrollY, height: article.offsetHeight };
  };
  const observer = new ResizeObserver(hold);
  const options = { signal: release.signal, passive: true };
  release.signal.addEventListener("abort", () => observer.disconnect());
  for (const event of ["wheel", "pointerdown", "keydown", "hashchange"]) addEventListener(event, () => release.abort(), options);
  // The browser also scrolls by itself when something above has grown, and that is not the reader.
  addEventListener("scroll", () => scrollY !== held.y && article.offsetHeight === held.height && release.abort(), options);
  hold();
  observer.observe(article);
}
