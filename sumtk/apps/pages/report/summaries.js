// Summaries side by side, a page at a time. A column is one run. A summary is a list of texts and [mark, text] pairs.
const PAGE_SIZE = 20;
const MARK_TITLES = { word: "The input lacks this word", number: "The input lacks this number" };
const DOUBTS = { unsupported: "Not supported", unchecked: "Not checked" };

function startSummaries({ columns, inputs, measure, checked }) {
  const systems = [...new Set(columns.map(column => column.system))];
  const columnsOf = systems.map(system => [...columns.keys()].filter(at => columns[at].system === system));
  const mean = values => values.reduce((sum, value) => sum + value, 0) / values.length;
  const plain = pieces => (pieces ?? []).map(piece => (Array.isArray(piece) ? piece[1] : piece)).join("");
  const marks = (input, kind) => input.summaries.flat().filter(piece => Array.isArray(piece) && piece[0] === kind).length;
  const spread = values => Math.max(...values) - Math.min(...values);
  let listed = [];

  inputs.forEach((input, at) => {
    input.number = at + 1;
    input.sentences = checked?.[at]; // of each column
    input.means = measure ? columnsOf.map(own => mean(own.map(column => input.scores[column]))) : [];
  });

  // Inputs are listed by `key`, largest first, and `note` says what that was.
  const orders = new Map([["input", { title: "Input order", key: input => -input.number, note: () => "" }]]);
  if (measure && columns.length > 1) {
    orders.set("gap", {
      title: `Systems differ most in ${measure}`,
      key: input => spread(systems.length > 1 ? input.means : input.scores),
      note: key => `${key.toFixed(1)} from best to worst`,
    });
  }
  if (columns.length > 1) {
    orders.set("wording", {
      title: "Systems differ most in wording",
      key: input => input.wording,
      note: key => `${Math.round(100 * key)}% of words differ`,
    });
  }
  if (measure && systems.length > 1) {
    orders.set("pair", {
      title: "One system beats another most",
      key: input => input.means[byId("winner").value] - input.means[byId("loser").value],
      note: key => `a gain of ${key.toFixed(1)}`,
    });
  }
  if (measure) orders.set("worst", { title: `Lowest ${measure}`, key: input => -mean(input.means), note: () => "" });
  if (checked) {
    const key = input => input.sentences.flat().filter(sentence => sentence.verdict === "unsupported").length;
    orders.set("unsupported", { title: "Most unsupported sentences", key, note: () => "" });
  }
  orders.set("numbers", { title: "Most invented numbers", key: input => marks(input, "number"), note: () => "" });
  orders.set("words", { title: "Most invented words", key: input => marks(input, "word"), note: () => "" });

  function showSummary(parent, pieces) {
    const text = add(parent, "span", { className: "text", dir: "auto" });
    for (const piece of pieces) {
      if (Array.isArray(piece)) add(text, "mark", { className: piece[0], title: MARK_TITLES[piece[0]], textContent: piece[1] });
      else text.append(piece);
    }
    if (!pieces.length) add(parent, "small", { textContent: "An empty summary" });
  }

  function showSentences(parent, sentences) {
    for (const { pieces, verdict, closest } of sentences) {
      const sentence = add(parent, "span", { className: verdict });
      showSummary(sentence, pieces);
      sentence.append(" ");
      const doubt = closest ? `${DOUBTS[verdict]}. The closest in the input: “${closest}”` : DOUBTS[verdict];
      if (doubt) add(sentence, "small", { textContent: doubt });
    }
  }

  function showSystem(parent, input, at) {
    const own = columnsOf[at].filter(column => input.summaries[column]);
    if (!own.length) return;
    const box = add(parent, "div");
    box.style.borderColor = styleOf(systems[at]).stroke;
    const heading = add(box, "h3");
    add(heading, "bdi", { textContent: systems[at] });
    if (measure) add(heading, "small", { textContent: input.means[at].toFixed(1), title: measure });
    for (const column of own) {
      const line = add(box, "p");
      const seed = columns[column].label.slice(systems[at].length + ", ".length);
      if (seed) add(line, "small", { textContent: measure ? `${seed} · ${input.scores[column].toFixed(1)}` : seed });
      if (input.sentences?.[column].length) showSentences(line, input.sentences[column]);
      else showSummary(line, input.summaries[column]);
      if (input.cut.includes(column)) add(line, "small", { textContent: "It read only the start of this input." });
    }
  }

  function showInput({ input, key }) {
    const article = add(byId("inputs"), "article");
    article.dataset.number = input.number;
    const given = add(article, "div", { className: "given" });
    add(given, "small", { textContent: `Input ${input.number}` });
    add(given, "p", { className: "source", dir: "auto", textContent: input.source });
    for (const reference of input.references) {
      add(given, "small", { textContent: "Reference" });
      add(given, "p", { className: "reference", dir: "auto", textContent: reference });
    }
    const outputs = add(article, "div", { className: "outputs" });
    for (const at of systems.keys()) showSystem(outputs, input, at);
    add(article, "small", { textContent: orders.get(byId("order").value).note(key) });
  }

  function showPage() {
    const page = Number(byId("page").value);
    const first = page * PAGE_SIZE;
    const shown = listed.slice(first, first + PAGE_SIZE);
    byId("inputs").replaceChildren();
    shown.forEach(showInput);
    for (const pager of document.querySelectorAll(".pager")) {
      const range = `${first + 1} to ${first + shown.length} of ${listed.length.toLocaleString("en")}`;
      pager.querySelector("output").textContent = shown.length ? range : "Nothing matches";
      pager.querySelector("[data-turn='-1']").ariaDisabled = page === 0;
      pager.querySelector("[data-turn='1']").ariaDisabled = first + PAGE_SIZE >= listed.length;
    }
  }

  function matches(input, wanted) {
    input.searched ??= [input.source, ...input.references, ...input.summaries.map(plain)].join("\n").toLowerCase();
    return input.searched.includes(wanted);
  }

  function list() {
    const wanted = byId("find").value.trim().toLowerCase();
    const order = orders.get(byId("order").value);
    listed = inputs
      .filter(input => !wanted || matches(input, wanted))
      .map(input => ({ input, key: order.key(input) }))
      .sort((one, other) => other.key - one.key);
    byId("pair").hidden = byId("order").value !== "pair";
    byId("page").value = 0;
    showPage();
  }

  for (const [value, order] of orders) add(byId("order"), "option", { value, textContent: order.title });
  systems.forEach((system, at) => {
    add(byId("winner"), "option", { value: at, textContent: system, selected: at === 1 });
    add(byId("loser"), "option", { value: at, textContent: system });
  });
  for (const id of ["order", "winner", "loser", "find"]) byId(id).oninput = list;
  byId("page").oninput = showPage;
  for (const button of document.querySelectorAll("[data-turn]")) {
    button.onclick = () => {
      if (button.ariaDisabled === "true") return; // `disabled` would drop the keyboard's focus
      setControl(byId("page"), Number(byId("page").value) + Number(button.dataset.turn));
      byId("summaries").scrollIntoView();
      document.querySelector(`[data-turn="${button.dataset.turn}"]`).focus(); // its twin above the list
    };
  }
  list();
}

if (report.examples) startSummaries(report.examples);
