// What the other scripts share: fetching HTML, and putting another view in place of this one.

export const box = document.getElementById("box");
const narrow = matchMedia("(max-width: 52rem)");
let latestLoad = 0;
let loads = 0;
let receivedAt = performance.now();
// A document in which images do not load.
const inert = document.implementation.createHTMLDocument();
// The view as the server sent it, before any script changed it.
let received = inert.importNode(document.querySelector("main"), true);

/** Clear the screen at once, and load the page again for whoever is signed in now. */
export function startAfresh() {
  document.body.style.visibility = "hidden";
  document.title = "mulu";
  location.reload();
}

/** Fetch a response, or null if the server cannot be reached or asks for a token. */
export async function get(address) {
  const options = { headers: { Accept: "text/html" }, cache: "no-store" };
  const response = await fetch(address, options).catch(() => null);
  document.getElementById("offline").hidden = response !== null;
  if (response?.status !== 401) return response;
  startAfresh();
  return null;
}

export const isLoading = () => loads > 0;
/** Return the milliseconds since the server last sent the view, or a part of it. */
export const viewAge = () => performance.now() - receivedAt;

/** Show the view at an address, and return whether it came and was still wanted. */
export async function load(address) {
  const thisLoad = ++latestLoad;
  loads++;
  const html = await (await get(address))?.text().catch(() => null);
  loads--;
  if (!html || thisLoad !== latestLoad) return false;
  receivedAt = performance.now();
  const page = new DOMParser().parseFromString(html, "text/html");
  const next = page.querySelector("main");
  if (next && next.innerHTML !== received.innerHTML) show(next, page.title);
  return next !== null;
}

/** Put another view in place of this one. Focus stays on the same link, and folds stay open. */
function show(next, title) {
  const shown = document.querySelector("main");
  received = inert.importNode(next, true);
  const focused = shown.contains(document.activeElement) && document.activeElement.href;
  const summaries = (view, state) => [...view.querySelectorAll(`details${state} > summary`)];
  const opened = new Set(summaries(shown, "[open]").map((summary) => summary.textContent));
  for (const summary of summaries(next, "")) summary.parentElement.open ||= opened.has(summary.textContent);
  shown.replaceWith(next);
  document.title = title;
  foldPanels();
  [...next.querySelectorAll("a")].find((a) => a.href === focused)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("viewchange"));
}

/** Put HTML from the server into one part of the view. It outdates any load under way. */
export function fill(id, html) {
  latestLoad++;
  receivedAt = performance.now();
  for (const view of [document, received]) {
    const part = view.querySelector(`#${id}`);
    if (part) part.innerHTML = html;
  }
}

/** Fold the side panels where there is no room beside the content. */
export function foldPanels() {
  for (const panel of document.querySelectorAll(".open-when-wide")) panel.open = !narrow.matches;
}

narrow.addEventListener("change", foldPanels);
foldPanels();
