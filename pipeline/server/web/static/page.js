// What the other scripts share: fetching a view, and putting it in place of the one on screen.

import { notePlace, returnTo } from "./place.js";

export const box = document.getElementById("box");
// A reply that takes longer than this is told of, and still waited for.
const SLOW_MS = 5000;
// A view that is another address's is marked after this long. Marking it at each keystroke would
// have the browser paint it again while the server is searching.
const BEHIND_MS = 500;
const narrow = matchMedia("(max-width: 52rem)");
const waiting = new Set();
let hasFailed = false;
let behindTimer = null;
let latestLoad = 0;
let loads = 0;
let receivedAt = performance.now();

/** Return the address without its #section, since a jump to a heading does not change the view. */
export const address = () => location.pathname + location.search;
// The address that the view on screen was sent for.
let shown = address();

/** Return the parts of a view that are replaced apart. The search view has two. */
function partsOf(page) {
  const parts = [...page.querySelectorAll("main > [data-address], body > [data-address]")];
  return parts.length ? parts : [...page.querySelectorAll("main")];
}

// Each part's HTML as the server sent it, before any script changed it.
const received = new WeakMap(partsOf(document).map((part) => [part, part.outerHTML]));

/** Clear the screen at once, and load the page again for whoever is signed in now. */
export function startAfresh() {
  document.body.style.visibility = "hidden";
  document.title = "mulu";
  location.reload();
}

export const belongsToAddress = () => shown === address();
export const isLoading = () => loads > 0;
/** Return the milliseconds since the server last sent the view, or a part of it. */
export const viewAge = () => performance.now() - receivedAt;

/** Say so if the view is another address's, or may be behind because the server does not answer. */
export function showWhetherCurrent() {
  const isOffline = hasFailed || waiting.size > 0;
  document.getElementById("offline").hidden = !isOffline;
  document.querySelector("main").ariaBusy = belongsToAddress() ? null : "true";
  if (belongsToAddress()) {
    clearTimeout(behindTimer);
    behindTimer = null;
    markBehind(false);
  } else behindTimer ??= setTimeout(markBehind, BEHIND_MS, true);
}

function markBehind(isBehind) {
  document.getElementById("behind").hidden = !isBehind;
  document.body.classList.toggle("behind", isBehind);
}

/** Fetch a text, with its response. Null means that the server is away, or asks for a token. */
export async function get(target, headers = {}) {
  const slow = setTimeout(() => waiting.add(slow) && showWhetherCurrent(), SLOW_MS);
  const reply = await fetch(target, { headers: { Accept: "text/html", ...headers }, cache: "no-store" })
    .then(async (response) => ({ response, text: await response.text() }))
    .catch(() => null);
  clearTimeout(slow);
  waiting.delete(slow);
  // Only mulu sends this header, so a failure without it is a proxy's own page.
  hasFailed = !reply || (reply.response.status > 500 && !reply.response.headers.has("content-security-policy"));
  showWhetherCurrent();
  if (reply?.response.status === 401) return startAfresh() ?? null;
  return hasFailed ? null : reply;
}

/**
 * Fetch the view for the present address, or from `source` a part of it, and show it.
 * Returns whether it came while it was still wanted.
 */
export async function load({ source = address(), headers } = {}) {
  const [thisLoad, wanted] = [++latestLoad, address()];
  loads++;
  showWhetherCurrent();
  const reply = await get(source, headers);
  loads--;
  if (!reply || thisLoad !== latestLoad || wanted !== address()) return false;
  const page = new DOMParser().parseFromString(reply.text, "text/html");
  if (!show(page)) return false;
  [shown, receivedAt] = [wanted, performance.now()];
  document.title = page.title || document.title;
  showWhetherCurrent();
  return true;
}

/** Replace the parts that have changed, keeping the reader's place. Returns false if none fits. */
function show(page) {
  const parts = partsOf(page);
  const old = (part) => partsOf(document).find((each) => each.id === part.id);
  const [main, fits] = [page.querySelector("main"), parts.length > 0 && parts.every(old)];
  if (!fits && !main) return false;
  const changed = fits ? parts.filter((part) => part.outerHTML !== received.get(old(part))) : parts;
  if (!changed.length) return true;
  const place = notePlace();
  for (const part of changed) received.set(part, part.outerHTML);
  if (fits) for (const part of changed) old(part).replaceWith(part);
  else document.querySelector("main").replaceWith(main);
  foldPanels();
  document.dispatchEvent(new Event("viewchange"));
  // A place in one kind of view means nothing in another.
  if (fits) returnTo(place);
  return true;
}

/** Fold the side panels where there is no room beside the content. */
function foldPanels() {
  for (const panel of document.querySelectorAll(".open-when-wide")) panel.open = !narrow.matches;
}

narrow.addEventListener("change", foldPanels);
foldPanels();
