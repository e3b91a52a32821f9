// Keeps the screen to what the server would send now, to whoever is signed in now.

import { belongsToAddress, get, isLoading, load, startAfresh, viewAge } from "./page.js";

const EVERY_MS = 1000;
// Not every change shows in the revision: a run may change no record, and a file may just go.
const WHOLE_VIEW_EVERY_MS = 4000;
// A view that is slow to make, such as a large wiki's Lint, rests this many times as long.
const REST = 5;
const LONGEST_REST_MS = 15000;
// The server logs each failure, so it is asked less often while there is one.
const AFTER_FAILURE_MS = 4000;

// The revision is `RIGHTS.RECORDS`. An error's page has none.
const rightsIn = (revision) => revision?.split(".")[0];
let shown = document.querySelector("main").dataset.revision;
let rights = rightsIn(shown);
let timer;
let loadMs = performance.now();

async function refresh() {
  const reply = await get("/revision");
  const revision = reply?.response.ok ? reply.text : "";
  if (revision && rights && rightsIn(revision) !== rights) return startAfresh();
  rights ||= rightsIn(revision);
  const isDue = !document.hidden && viewAge() > Math.max(WHOLE_VIEW_EVERY_MS, Math.min(REST * loadMs, LONGEST_REST_MS));
  if (reply && (revision !== shown || isDue || !belongsToAddress()) && !isLoading()) {
    const start = performance.now();
    // The header keeps a search that nobody made out of the search log.
    if (await load({ headers: { "Mulu-Refresh": "1" } })) shown = revision;
    loadMs = performance.now() - start;
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, reply?.response.ok === false ? AFTER_FAILURE_MS : EVERY_MS);
}

timer = setTimeout(refresh, EVERY_MS);
// Browsers slow the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// Some browsers keep a page for Back whatever its headers say, so it is kept blank.
addEventListener("pagehide", () => (document.body.style.visibility = "hidden"));
addEventListener("pageshow", (event) => event.persisted && location.reload());
