// The reader's place in a view: the open folds, the focus and the scroll.
//
// A place names elements by what they are, so it can be found again in a view that has changed. The
// names are hashes, since places are stored and the next user of the tab may not see the same pages.

const LANDMARKS = "h1, h2, h3, h4, h5, h6, p, pre, tr, summary, li > a";
const KEPT_NEIGHBOURS = 8;

/** Return what an element is known by: its `data-key`, id or address, or else its text. */
function label(element) {
  const own = element.dataset.key || element.id || element.getAttribute("href");
  if (own) return own;
  if (element.matches("details")) return element.querySelector("summary")?.textContent.replace(/\d/g, "") ?? "";
  return element.matches("summary") ? label(element.parentElement) : element.textContent.slice(0, 200);
}

const hash = (text) => [...text].reduce((sum, char) => (sum * 31 + char.codePointAt(0)) | 0, 0);
const all = (tag) => [...document.getElementsByTagName(tag)];
const alike = (tag, key) => all(tag).filter((other) => hash(label(other)) === key);

function nameOf(element) {
  const [tag, key] = [element.localName, hash(label(element))];
  return { tag, key, nth: alike(tag, key).indexOf(element) };
}

function find({ tag, key, nth }) {
  const found = alike(tag, key);
  return found[nth] ?? found[0];
}

/** Return each fold with a name for it. This takes one pass, since a page may have thousands. */
function folds() {
  const seen = {};
  return all("details").map((fold) => {
    const key = hash(label(fold));
    return [`${key}.${(seen[key] = (seen[key] ?? 0) + 1)}`, fold];
  });
}

/** Return the first elements that are in view, each with its distance from the window's top. */
function landmarks() {
  const top = (element) => element.getBoundingClientRect().top;
  // A side panel does not move with the text.
  const inView = (element) => top(element) > 0 && element.checkVisibility() && !element.closest("aside, nav");
  const found = [];
  for (const element of scrollY ? document.querySelectorAll(`main :is(${LANDMARKS})`) : []) {
    if (inView(element) && found.push([nameOf(element), top(element)]) === KEPT_NEIGHBOURS) break;
  }
  return found;
}

/** Name the focused element, and then those that take over the focus if it goes. */
function focusAndSuccessors() {
  const focused = document.activeElement;
  if (!focused || focused === document.body) return [];
  const others = all(focused.localName);
  const at = others.indexOf(focused);
  return [...others.slice(at, at + KEPT_NEIGHBOURS), ...others.slice(0, at).slice(-1)].map(nameOf);
}

/** Return the reader's place, as plain data. */
export function notePlace() {
  const scrolled = [...document.querySelectorAll("main *")].filter((each) => each.scrollLeft || each.scrollTop);
  return {
    folds: Object.fromEntries(folds().map(([name, fold]) => [name, fold.open])),
    focus: focusAndSuccessors(),
    boxes: scrolled.map((each) => [nameOf(each), each.scrollLeft, each.scrollTop]),
    landmarks: landmarks(),
    scrollY,
  };
}

/** Put the reader back in a place. */
export function returnTo(place) {
  for (const [name, fold] of folds()) fold.open = place.folds[name] ?? fold.open;
  for (const [name, left, top] of place.boxes) find(name)?.scrollTo(left, top);
  place.focus.map(find).find((each) => each?.checkVisibility())?.focus({ preventScroll: true });
  const [name, top] = place.landmarks.find(([name]) => find(name)) ?? [];
  const y = name ? scrollY + find(name).getBoundingClientRect().top - top : place.scrollY;
  if (Math.abs(y - scrollY) >= 1) scrollTo(scrollX, y);
}
