// Marking a search's matches in an article.

// Chinese has no spaces, so only a word in Latin letters must stand by itself.
function pattern(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const start = /^[A-Za-z0-9]/.test(word) ? "(?<![A-Za-z0-9])" : "";
  const end = /[A-Za-z0-9]$/.test(word) ? "(?![A-Za-z0-9])" : "";
  return start + literal + end;
}

// Markup that may stand inside a word, such as the spans that colour code.
const WITHIN_A_WORD = "span, a, b, i, em, strong, code";

/** Return an element's text, and each of its text nodes with the offset at which it starts. */
function textOf(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const nodes = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.previousSibling?.matches?.(WITHIN_A_WORD) === false || node.matches?.(WITHIN_A_WORD) === false) text += "\n";
    if (!(node instanceof Text) || node.parentElement.closest("math")) continue;
    nodes.push([node, text.length]);
    text += node.data;
  }
  return [text, nodes];
}

/** Wrap each of the words in <mark>, wherever the element's text has it. */
export function mark(element, words) {
  if (!words.length) return;
  const [text, nodes] = textOf(element);
  const matches = [...text.matchAll(new RegExp(`(?:${words.map(pattern).join("|")})+`, "gi"))];
  // From the end, so that splitting a node moves no offset that is still needed.
  for (const match of matches.reverse()) {
    for (let end = match.index + match[0].length; end > match.index; ) {
      while (nodes.at(-1)[1] >= end) nodes.pop();
      const [node, offset] = nodes.at(-1);
      const start = Math.max(match.index, offset);
      node.splitText(Math.min(end - offset, node.length));
      const [word, marked] = [node.splitText(start - offset), document.createElement("mark")];
      word.replaceWith(marked);
      marked.append(word);
      end = start;
    }
  }
}
