// Each entry of the tab's history keeps the reader's place, for a reload and for Back.

import { belongsToAddress, box, load, showWhetherCurrent } from "./page.js";
import { notePlace, returnTo } from "./place.js";

/** Return the name under which the present entry's place is stored, giving it one if need be. */
function presentEntry() {
  if (!history.state) history.replaceState(`place ${Math.random()}`, "");
  return history.state;
}

let entry = presentEntry();

function savePlace() {
  try {
    if (entry) sessionStorage.setItem(entry, JSON.stringify(notePlace()));
  } catch {} // storage is switched off, or full
}

function savedPlace() {
  try {
    return JSON.parse(sessionStorage.getItem(presentEntry()));
  } catch {
    return null;
  }
}

/** Change the address, in a new entry or in the present one. The caller loads its view. */
export function goTo(address, isNewEntry) {
  if (isNewEntry) {
    savePlace();
    history.pushState(null, "", address);
  } else history.replaceState(history.state, "", address);
  entry = presentEntry();
  showWhetherCurrent();
}

addEventListener("pagehide", savePlace);
addEventListener("popstate", async () => {
  savePlace();
  // Until this entry's view has come, what is on screen is no entry's place.
  entry = null;
  const [wanted, place] = [presentEntry(), savedPlace()];
  if (!belongsToAddress()) {
    box.value = new URLSearchParams(location.search).get("q") ?? "";
    if ((await load()) && place) returnTo(place);
  } else showWhetherCurrent();
  if (wanted === history.state) entry = wanted;
});

const place = savedPlace();
if (place) returnTo(place);
else if (document.querySelector("main.search")) {
  box.focus({ preventScroll: true });
  box.setSelectionRange(box.value.length, box.value.length);
}
