// The model's own summary, and for each of its words the source's words that it attended to.
const attention = {
  explanation: null,
  marks: new Map(), // an element for each place in the source that some word drew on
  words: [], // the summary's words, each with its element
  chosen: null, // the one of them that was clicked or has the focus
};
const strongest = word => [...word.drew_on].sort((one, other) => other[1] - one[1]).slice(0, 3);

function showAttention({ error, explanation }) {
  if (error) throw new Error(error);
  if (!explanation.source.length) throw new Error("The text is blank.");
  attention.explanation = explanation;
  showSummary(explanation.summary);
  showSource(explanation);
  chooseWord(null);
  byId("basis").textContent =
    explanation.basis === "attention" ? "are those that the model attended to" : "are spelt like words of the summary";
  byId("cautions").replaceChildren(...explanation.notes.map(note => create("p", { className: "notice", textContent: note })));
  byId("attention").hidden = false;
}

function showSummary(parts) {
  attention.words = [];
  byId("summary").replaceChildren();
  for (const part of parts) {
    if (!part.word) {
      byId("summary").append(part.text);
      continue;
    }
    // A button would spoil wrapping and copying. Tab stops once, and the arrow keys move on from there.
    const tabIndex = attention.words.length ? -1 : 0;
    const element = add(byId("summary"), "span", { textContent: part.text, role: "button", tabIndex });
    const word = { ...part, element };
    if (part.new) Object.assign(element, { className: "new", ariaLabel: `${part.text}, not in the source` });
    element.onfocus = () => chooseWord(word);
    element.onmouseenter = () => lightWords(word);
    element.onmouseleave = () => lightWords(attention.chosen);
    attention.words.push(word);
  }
}

function showSource({ source, read, paragraphs }) {
  const places = attention.words.flatMap(word => word.drew_on.map(([place]) => place));
  attention.marks = new Map(places.map(place => [place, create("mark", { textContent: source[place] })]));
  byId("source").replaceChildren();
  const starts = new Set(paragraphs);
  let paragraph = null;
  let parent = null;
  let opening = ""; // such as a quotation mark, which is in the part before a paragraph's first word
  source.forEach((text, place) => {
    if (starts.has(place)) parent = paragraph = add(byId("source"), "p", { dir: "auto" });
    if (place >= read && parent === paragraph) parent = add(paragraph, "span", { className: "unread" });
    const space = starts.has(place + 1) ? text.lastIndexOf(" ") : -1;
    parent.append(opening, attention.marks.get(place) || (space < 0 ? text : text.slice(0, space)));
    opening = space < 0 ? "" : text.slice(space + 1);
  });
  byId("source").normalize();
}

// For one word, or for all.
function lightWords(word) {
  const weights = new Map();
  for (const [place, weight] of word ? word.drew_on : attention.words.flatMap(strongest)) {
    weights.set(place, Math.max(weight, weights.get(place) || 0));
  }
  const top = Math.max(0.01, ...weights.values());
  for (const [place, mark] of attention.marks) mark.style.setProperty("--strength", (weights.get(place) || 0) / top);
}

function chooseWord(word) {
  attention.chosen = word;
  for (const each of attention.words) {
    each.element.setAttribute("aria-pressed", each === word);
    if (word) each.element.tabIndex = each === word ? 0 : -1;
  }
  lightWords(word);
  byId("detail").textContent = word ? describeWord(word) : describeSummary();
  if (word?.drew_on.length) attention.marks.get(strongest(word)[0][0]).scrollIntoView({ block: "nearest" });
}

function describeWord(word) {
  const { basis, source } = attention.explanation;
  const name = `“${word.text}”`;
  if (basis !== "attention") {
    return word.new ? `${name} is not in the source.` : `${name} is also in the source. Where the model looked is not known.`;
  }
  const named = strongest(word).map(([place, weight]) => `“${source[place]}” (${Math.round(100 * weight)}%)`);
  const attended = `attended to ${named.join(", ") || "no word in particular"}.`;
  return word.new ? `${name} is not in the source. It ${attended}` : `${name} ${attended}`;
}

function describeSummary() {
  const added = new Set(attention.words.filter(word => word.new).map(word => word.text));
  if (!attention.words.length) return "The model wrote no words.";
  return added.size ? `Not in the source: ${[...added].join(", ")}.` : "Every word is in the source.";
}

byId("summary").addEventListener("focusout", () => chooseWord(null));
byId("summary").onkeydown = event => {
  const { words, chosen } = attention;
  const at = words.findIndex(word => word.element === event.target);
  const right = getComputedStyle(byId("summary")).direction === "rtl" ? -1 : 1;
  const next = { ArrowRight: at + right, ArrowLeft: at - right, Home: 0, End: words.length - 1 }[event.key];
  if (event.key === "Escape") chooseWord(null);
  if (event.key === "Enter" || event.key === " ") chooseWord(chosen ? null : words[at]);
  if (next !== undefined || event.key === " ") event.preventDefault();
  words[next]?.element.focus();
};
