// A brief's sentences: each with its verdict, its citation, and the reasons that open under it.
const RING = "M10 1.5a8.5 8.5 0 1 0 0 17a8.5 8.5 0 1 0 0-17";
const VERDICTS = {
  supported: {
    name: "supported",
    sign: `${RING}M6.2 10.3l2.6 2.6l5-5.4`,
    reason: "Checked, and found supported by:",
  },
  quoted: {
    name: "quoted",
    label: "Quoted",
    sign: "M8 5q-4.5 1.5-4.5 6v4h4.5v-4.5h-4.4M16.5 5q-4.5 1.5-4.5 6v4h4.5v-4.5h-4.4",
    reason: "These are the document’s own words.",
  },
  unsupported: {
    name: "not supported",
    label: "Not supported",
    sign: "M10 2l8.8 15.5h-17.6zM10 8v4.2M10 14.8v.1",
    reason: "The check found no support for this.",
  },
  unchecked: {
    name: "not checked",
    label: "Not checked",
    sign: `${RING}M7.7 7.9a2.3 2.3 0 1 1 3.4 2q-1.1.6-1.1 1.7M10 14.2v.1`,
    reason: "This could not be checked. Compare it with the document yourself.",
  },
};

function addSign(parent, verdict) {
  const shape = (within, tag, attributes) => {
    const element = within.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const svg = shape(parent, "svg", { class: "sign", viewBox: "0 0 20 20", role: "img", "aria-label": verdict.name });
  const line = { stroke: "currentColor", "stroke-width": 1.5, "stroke-linecap": "round", "stroke-linejoin": "round" };
  shape(svg, "path", { d: verdict.sign, fill: "none", ...line });
}

// A button would not let its text be selected.
function addSentence(item, sentence) {
  const verdict = VERDICTS[sentence.verdict];
  const control = add(item, "div", { className: "sentence", role: "button", tabIndex: 0, ariaExpanded: "false" });
  addSign(control, verdict);
  const line = add(control, "p", { dir: "auto" });
  add(line, "span", { className: "words", textContent: sentence.text });
  if (sentence.citation && sentence.verdict !== "unsupported") { // there it would claim too much
    const className = sentence.citation.length < 20 ? "citation short" : "citation";
    line.append(" ", create("bdi", { className, textContent: sentence.citation }));
  }
  if (verdict.label) line.append(" ", create("bdi", { className: "label", textContent: verdict.label, ariaHidden: "true" }));
  return control;
}

// Gives a button for each passage of the evidence.
function addReasons(item, sentence) {
  const reasons = add(item, "div", { className: "reasons" });
  if (sentence.missing.length) {
    add(reasons, "p", { className: "missing", textContent: `Not in the document: ${sentence.missing.join(", ")}` });
  }
  const isDoubted = sentence.verdict === "unsupported" || sentence.verdict === "unchecked";
  const closest = isDoubted && sentence.evidence.length ? " The document comes closest here:" : "";
  add(reasons, "p", { textContent: VERDICTS[sentence.verdict].reason + closest });
  return sentence.evidence.map(evidence => {
    const button = add(reasons, "button", { className: "passage", type: "button" });
    add(button, "small", { textContent: evidence.citation.slice(1, -1) });
    add(button, "span", { dir: "auto", textContent: evidence.text });
    return button;
  });
}

function tally(sentences) {
  const counts = Object.entries(VERDICTS).map(([key, { name }]) => [sentences.filter(each => each.verdict === key).length, name]);
  const kinds = counts.filter(([number]) => number).map(([number, name]) => `${number} ${name}`);
  return kinds.length ? `${count(sentences.length, "sentence")}: ${kinds.join(", ")}` : "No sentences";
}

// Pasted elsewhere, a sentence that did not pass must not look as if it had.
function withCitations(sentences) {
  const line = ({ text, verdict, citation }) => {
    if (verdict === "supported") return `${text} ${citation}`;
    if (verdict === "quoted") return `“${text}” ${citation}`;
    return `${text} [${VERDICTS[verdict].name}]`;
  };
  return sentences.map(sentence => line(sentence).trim()).join("\n");
}
