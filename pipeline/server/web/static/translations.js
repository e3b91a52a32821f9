// Putting each section of a page level with its translation.

const MOST_PAIRS_COMPARED = 1_000_000;
const isHeading = (block) => /^H\d$/.test(block.tag);

/** Describe each block of an article by what a translation keeps of it. */
function blocksOf(prose) {
  const total = prose.textContent.length;
  return [...prose.children].map((element) => ({
    element,
    tag: element.tagName,
    share: (element.textContent.length + 1) / total,
    // Names, numbers and code stay in Latin letters, and so does an id that the author states.
    words: new Set(`${element.id.slice(2)} ${element.textContent}`.toLowerCase().match(/[a-z\d]{2,}/g)?.slice(0, 30)),
  }));
}

/** Return how likely it is that one block translates another. 0 means that it does not. */
function likeness(one, other) {
  if (one.tag !== other.tag) return isHeading(one) && isHeading(other) ? 1 : 0;
  const shared = [...one.words].filter((word) => other.words.has(word)).length;
  const words = shared / Math.max(1, Math.min(one.words.size, other.words.size));
  return isHeading(one) ? 2 + 2 * words : 0.5 + words + Math.min(one.share, other.share) / Math.max(one.share, other.share);
}

/** Pair the blocks of two pages in order, as a diff does, so that the pairs are most alike in sum. */
function pairs(left, right) {
  const best = Array.from({ length: left.length + 1 }, () => new Float64Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(left[i], right[j]));
    }
  }
  const found = [];
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    const own = likeness(left[i], right[j]);
    if (own && best[i][j] === best[i + 1][j + 1] + own) found.push([left[i++], right[j++]]);
    else if (best[i][j] === best[i + 1][j]) i++;
    else j++;
  }
  return found;
}

// By the first article's text, the pairs of elements that are to be level.
const levelled = new WeakMap();

function startsToLevel(texts) {
  const [left, right] = texts.map(blocksOf);
  const found = left.length * right.length > MOST_PAIRS_COMPARED ? [] : pairs(left, right);
  return [texts, ...found.filter(([block]) => isHeading(block)).map((pair) => pair.map((block) => block.element))];
}

/** Give each heading the room above it that levels it with its translation. */
export function alignTranslations() {
  const texts = [...document.querySelectorAll(".side-by-side .prose")];
  if (texts.length !== 2) return;
  if (!levelled.has(texts[0])) levelled.set(texts[0], startsToLevel(texts));
  const starts = levelled.get(texts[0]);
  for (const start of starts.flat()) start.style.paddingTop = "";
  if (texts[0].offsetLeft === texts[1].offsetLeft) return; // one is above the other
  for (const [one, other] of starts) {
    const gap = one.getBoundingClientRect().top - other.getBoundingClientRect().top;
    (gap > 0 ? other : one).style.paddingTop = `${Math.abs(gap)}px`;
  }
}
