// Keys: `/` or Ctrl-K goes to the search box, and the arrows move through the results or the filters.

import { box } from "./page.js";
import { hits, toFirstHit } from "./search.js";

const visible = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
const results = () => [box, ...hits(), ...visible("#more")];
const filters = () => [box, ...visible(".toolbar a"), ...visible("#facets :is(a, summary)")];

document.addEventListener("keydown", (event) => {
  // An input method uses the arrows and Escape itself. Safari tells of it only by this key code.
  if (event.isComposing || event.keyCode === 229) return;
  const command = event.ctrlKey || event.metaKey;
  const toBox = command ? event.key === "k" : ["/", "Escape"].includes(event.key) && event.target !== box;
  if (toBox) {
    event.preventDefault();
    box.focus({ preventScroll: true });
    box.select();
    return;
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || command || event.altKey || location.pathname !== "/") return;
  const stops = [results(), filters()].find((each) => each.includes(event.target));
  if (!stops) return;
  event.preventDefault();
  if (event.target === box && step > 0) toFirstHit();
  else stops[stops.indexOf(event.target) + step]?.focus();
});

document.getElementById("to-filters").addEventListener("click", () => {
  const panel = document.getElementById("filters");
  if (panel) panel.open = true;
  (document.querySelector(".toolbar .chip") ?? panel?.querySelector("a"))?.focus();
});
