// Searching as the reader types and chooses filters, with the state kept in the address.

import { goTo } from "./history.js";
import { address, belongsToAddress, box, load } from "./page.js";

// After this long without a keystroke, the filters are counted and the results are announced.
const PAUSE_MS = 250;
const SINGLE = ["q", "k", "sort", "since", "until"];
// Whether the present entry of the history is one that typing made, and may go on changing.
let typing = false;
let searching = null;
let isGoingToHit = false;
let pause;

const parametersOf = (target) => new URL(target, location).searchParams;
const addressOf = (state) => (state.size ? `/?${state}` : "/");
export const hits = () => [...document.querySelectorAll(".hits h2 a")];

/** Put the box's text in the address, and return whether that changed it. */
function readBox() {
  const isSearch = location.pathname === "/";
  const state = new URLSearchParams(isSearch ? location.search : "");
  const text = box.value.trim() ? box.value : "";
  if (isSearch && text === (state.get("q") ?? "")) return false;
  for (const name of ["q", "k", "broken"]) state.delete(name);
  if (text) state.set("q", text);
  goTo(addressOf(state), !typing);
  return (typing = true);
}

/** Show the results for the box, and return whether they came. One request is out at a time. */
export function search() {
  searching ??= catchUp().finally(() => (searching = null));
  return searching;
}

async function catchUp() {
  let hasLoaded = false;
  for (let tried; readBox() || !(belongsToAddress() || tried === address()); hasLoaded = true) {
    clearTimeout(pause);
    tried = address();
    await load(document.getElementById("results") ? { source: `/results${location.search}` } : {});
    if (location.pathname !== "/") return false; // the reader went Back meanwhile
  }
  if (hasLoaded && belongsToAddress()) {
    scrollTo(0, 0);
    pause = setTimeout(loadAndAnnounce, PAUSE_MS);
  }
  return belongsToAddress();
}

async function loadAndAnnounce() {
  if (!(await load())) return false;
  document.getElementById("announcement").textContent = document.getElementById("results")?.dataset.announce ?? "";
  return true;
}

/** Go on to the first result, once the results are those of the box. Returns it, if it is there. */
export async function toFirstHit() {
  const text = box.value;
  isGoingToHit = true;
  const hit = (await search()) && text === box.value ? hits()[0] : null;
  hit?.focus();
  typing = isGoingToHit = false;
  return hit;
}

/** Make the change that a link stands for. The state may have moved on since the link was made. */
function stateAfter(link) {
  const [before, after] = [link.closest("[data-address]").dataset.address, link.href].map(parametersOf);
  const state = new URLSearchParams(location.search);
  for (const [name, value] of before) if (!after.has(name, value)) state.delete(name, value);
  for (const name of ["k", "broken"]) state.delete(name);
  for (const [name, value] of after) {
    if (!before.has(name, value) && !state.has(name, value)) state[SINGLE.includes(name) ? "set" : "append"](name, value);
  }
  return state;
}

// While an input method composes, the box holds its spelling and not yet the reader's words.
box.addEventListener("input", (event) => event.isComposing || search());
box.addEventListener("compositionend", search);

box.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // After a ↓ that still waits for the results, Enter is meant for the first of them.
  const opens = isGoingToHit;
  const hit = await toFirstHit();
  if (opens) hit?.click();
});

document.addEventListener("click", async (event) => {
  const link = event.target.closest("main.search a:is([href='/'], [href^='/?'])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  clearTimeout(pause);
  readBox();
  const [state, isMore, had] = [stateAfter(link), link.id === "more", hits().length];
  box.value = state.get("q") ?? "";
  goTo(addressOf(state), !isMore);
  typing = false;
  if ((await loadAndAnnounce()) && isMore) (hits()[had] ?? hits().at(-1))?.focus();
});

// After Back, what is typed next is a new search.
for (const event of ["pageshow", "popstate"]) addEventListener(event, () => (typing = false));
