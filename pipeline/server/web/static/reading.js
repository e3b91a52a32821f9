// The reading view: matches, the place to open at, copy buttons, the outline and translations.

import { mark } from "./marks.js";
import "./page.js"; // first, so that it sees the view as the server sent it
import { holdInView, reveal, showPassage } from "./passage.js";
import { alignTranslations } from "./translations.js";

/** Finish the view that the server sent, and return the element or range to open at, if any. */
function prepare() {
  for (const article of document.querySelectorAll("article")) {
    const words = JSON.parse(article.dataset.words);
    for (const part of article.querySelectorAll("header :is(h1, .lead, .chip), .prose")) mark(part, words);
    // The properties, which are beside the articles, are the first one's.
    if (article.matches(":first-of-type")) for (const value of document.querySelectorAll(".properties dd")) mark(value, words);
    if (navigator.clipboard) addCopyButtons(article);
  }
  alignTranslations();
  followOutline();
  return showPassage(document.querySelector("article"));
}

function addCopyButtons(article) {
  const { copy, copied } = article.dataset;
  for (const code of article.querySelectorAll("pre > code")) {
    const button = Object.assign(document.createElement("button"), { textContent: copy });
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
      button.textContent = copied;
      setTimeout(() => (button.textContent = copy), 1500);
    });
    const frame = Object.assign(document.createElement("div"), { className: "code" });
    code.parentElement.replaceWith(frame);
    frame.append(code.parentElement, button);
  }
}

/** Point out in the outline the section that is being read. */
function followOutline() {
  const links = [...document.querySelectorAll(".outline a")];
  const current = links.findLast((link) => {
    const heading = document.getElementById(link.getAttribute("href").slice(1));
    return heading?.getBoundingClientRect().top < 120;
  });
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
}

document.addEventListener("viewchange", prepare);
addEventListener("scroll", followOutline, { passive: true });
addEventListener("resize", alignTranslations);
// An image that loads or a fold that opens moves the headings. Neither event bubbles.
for (const event of ["load", "toggle"]) document.addEventListener(event, alignTranslations, true);
const match = prepare();
// After Back or a reload, the reader returns to where they were.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  const target = document.querySelector("article :target");
  if (target) holdInView(target, () => target.scrollIntoView());
  else if (match && !location.hash) holdInView(match, reveal(match));
}
