// The reading view. Choosing a sentence opens its reasons, and brings its evidence into view in the document.
const CAVEAT = "A model checks each sentence, and misses some errors. Choose a sentence to read its evidence.";
const isStacked = () => getComputedStyle(byId("document")).position === "static";
let shownDocument = null;
let chosenItem = null;

function showDocument(source) {
  if (shownDocument?.source === source) return;
  shownDocument = new DocumentView(source);
  byId("document-name").textContent = source.id;
  byId("document-size").textContent = shownDocument.size;
  byId("pages").replaceChildren(...shownDocument.stretches);
  byId("pages").scrollTop = 0;
}

// Only the document scrolls, so the sentence stays where it is.
function reveal(mark) {
  const pages = byId("pages");
  const stretch = mark.closest(".stretch");
  for (const near of [stretch.previousSibling, stretch, stretch.nextSibling]) near?.classList.add("laid-out");
  const box = pages.getBoundingClientRect();
  const top = isStacked() ? box.top : Math.max(box.top, 0);
  const inSight = isStacked() ? box.height : Math.min(box.bottom, innerHeight) - top;
  pages.scrollTop += mark.getBoundingClientRect().top - top - inSight / 4;
  if (!isStacked()) mark.scrollIntoView({ block: "nearest" }); // it may be at the document's end, below the window
}

function showEvidence(brief, sentence, current) {
  const sourceOf = evidence => brief.sources.find(each => each.id === evidence?.document) ?? brief.sources[0];
  showDocument(sourceOf(current));
  const others = sentence.evidence.filter(each => each !== current && sourceOf(each) === sourceOf(current));
  const mark = shownDocument.light(current ? [current, ...others] : []);
  if (mark) reveal(mark);
}

function closeChosen() {
  if (!chosenItem) return;
  chosenItem.classList.remove("chosen");
  chosenItem.querySelector(".sentence").ariaExpanded = "false";
  chosenItem.querySelector(".reasons").remove();
  chosenItem = null;
  shownDocument.light([]);
}

function choose(item, brief, sentence) {
  closeChosen();
  chosenItem = item;
  item.classList.add("chosen");
  item.querySelector(".sentence").ariaExpanded = "true";
  const buttons = addReasons(item, sentence);
  const show = at => {
    buttons.forEach((button, number) => (button.ariaCurrent = String(number === at)));
    showEvidence(brief, sentence, sentence.evidence[at]);
  };
  buttons.forEach((button, at) => {
    button.onclick = () => {
      show(at);
      if (!isStacked()) return;
      byId("document").scrollIntoView();
      byId("back").focus({ preventScroll: true });
    };
  });
  item.scrollIntoView({ block: "nearest" });
  show(0);
}

function addItem(list, brief, sentence) {
  const name = sentence.evidence[0]?.document; // only in a digest
  const item = add(list, "li", { className: sentence.verdict });
  if (name && name !== list.dataset.document) {
    add(item, "h3", { dir: "auto", textContent: name });
    list.dataset.document = name;
  }
  const control = addSentence(item, sentence);
  control.onclick = () => (chosenItem === item ? closeChosen() : choose(item, brief, sentence));
  control.onkeydown = event => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
    if (step === undefined || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const all = [...document.querySelectorAll(".sentence")];
    const next = all[all.indexOf(control) + step];
    next?.focus();
    if (step === 0 || next?.ariaExpanded === "false") next.click();
  };
}

async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy with citations"), 2000);
  } catch { // browsers allow it only to pages of https, of localhost and of files
    const brief = button.closest(".brief");
    brief.querySelector("textarea")?.remove();
    const area = create("textarea", { value: text, rows: 6, readOnly: true, ariaLabel: "The text to copy" });
    brief.querySelector(".tally").after(area);
    area.focus();
    area.select();
  }
}

function addBrief(brief, title) {
  const section = add(byId("briefs"), "section", { className: "brief" });
  const header = add(section, "header");
  add(header, "h2", { dir: "auto", textContent: title, tabIndex: -1 });
  const button = add(header, "button", { className: "plain", type: "button", ariaLive: "polite", textContent: "Copy with citations" });
  button.onclick = () => copy(button, withCitations(brief.sentences));
  button.hidden = !brief.sentences.length;
  add(section, "p", { className: "tally note", textContent: tally(brief.sentences) });
  for (const note of [brief.error, ...brief.notes].filter(Boolean)) add(section, "p", { className: "notice", textContent: note });
  const list = add(section, "ol", { className: "sentences" });
  for (const sentence of brief.sentences) addItem(list, brief, sentence);
}

function showBriefs(briefs, title = "Brief") {
  chosenItem = null;
  byId("briefs").replaceChildren();
  for (const brief of briefs) addBrief(brief, briefs.length > 1 ? brief.id : title);
  add(byId("briefs"), "p", { className: "caveat note", textContent: CAVEAT });
  const first = briefs.flatMap(brief => brief.sources).find(source => source.text);
  byId("document").hidden = !first;
  byId("reader").hidden = false;
  if (first) showDocument(first);
}

byId("back").onclick = () => {
  chosenItem.scrollIntoView({ block: "nearest" });
  chosenItem.querySelector(".sentence").focus({ preventScroll: true });
};
byId("reader").onkeydown = event => {
  if (event.key !== "Escape") return;
  chosenItem?.querySelector(".sentence").focus();
  closeChosen();
};
