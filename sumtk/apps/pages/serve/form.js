// What the user has given, and whether the server will take it. A mode's name is that of its route.
const form = document.querySelector("form");
const mode = () => document.querySelector("#modes :checked").value;
const megabytes = bytes => `${Number((bytes / 1e6).toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 6 })} MB`;
let chosenFile = null;

function showForm() {
  const hasFile = chosenFile !== null && mode() !== "explain";
  for (const element of document.querySelectorAll("[data-modes]")) element.hidden = !element.dataset.modes.includes(mode());
  form.dataset.mode = mode();
  byId("words").parentElement.hidden = byId("words").disabled = mode() === "check";
  byId("go").textContent = mode() === "check" ? "Check" : "Summarize";
  byId("text").placeholder = mode() === "explain" ? "Paste a text" : "Paste a text, or drop a file here";
  byId("text").hidden = byId("formats").hidden = hasFile;
  byId("file-name").hidden = byId("remove").hidden = !hasFile;
  byId("file-name").textContent = chosenFile?.name ?? "";
  byId("pick").textContent = hasFile ? "Change" : "Choose a file";
}

function setFile(file) {
  chosenFile = file;
  if (file && mode() === "explain") document.querySelector("#modes input").click();
  showForm();
  byId(!file ? "text" : mode() === "check" ? "claims" : "go").focus();
}

// The server may have been restarted with other settings. Those are limits; its defaults only fill the form once.
function takeLimits(settings) {
  if (settings.needs_token) byId("token-field").hidden = false;
  byId("attention-mode").hidden = !settings.has_attention && mode() !== "explain";
  byId("size-limit").textContent = `, up to ${megabytes(settings.max_upload_bytes)}`;
  byId("privacy").textContent = settings.uses_endpoint
    ? "This server keeps nothing that you give it. To summarize a text, it sends that to a chat server."
    : "This server keeps nothing that you give it, and sends it nowhere else.";
  byId("words").min = mode() === "brief" ? settings.min_words : 1;
  byId("words").max = settings.max_words;
  byId("focus").maxLength = settings.max_focus_chars;
}

function takeDefaults(settings) {
  byId("words").value ||= settings.words ?? "";
  byId("whole").checked = settings.reads_whole;
}

function requireAtMost(size, limit, what, noun) {
  if (size > limit) throw new Error(`${what} has ${count(size, noun)}, and this server takes ${limit.toLocaleString("en")}. Shorten it.`);
}

function requireFilled(id, problem) {
  if (byId(id).value.trim()) return byId(id).value;
  byId(id).focus();
  throw new Error(problem);
}

async function sourceFile({ max_upload_bytes: limit }) {
  const file = chosenFile ?? new File([requireFilled("text", "Paste a text, or choose a file.")], "Pasted text");
  if (file.size > limit) {
    throw new Error(`${file.name} is ${megabytes(file.size)}, and this server takes ${megabytes(limit)}. Split it.`);
  }
  // A browser reports a file that it cannot read as if the network had failed.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} is a folder, or has changed since you chose it. Choose a file again.`);
  });
  return file;
}

async function jobBody(settings) {
  const body = new FormData();
  body.set("source", await sourceFile(settings));
  if (mode() === "check") {
    body.set("summary", requireFilled("claims", "Paste the summary to check."));
    requireAtMost([...body.get("summary")].length, settings.max_summary_chars, "The summary", "character");
  } else {
    body.set("words", byId("words").value && byId("words").valueAsNumber);
    body.set("focus", byId("focus").value);
  }
  return body;
}

function explanationBody(settings) {
  const text = requireFilled("text", "Paste a text.");
  requireAtMost([...text].length, settings.max_text_chars, "The text", "character");
  const options = { max_words: byId("words").valueAsNumber || null, long: byId("whole").checked ? settings.long : "cut" };
  const body = JSON.stringify({ texts: [text], options });
  requireAtMost(new Blob([body]).size, settings.max_body_bytes, "The text", "byte");
  return body;
}

byId("pick").onclick = () => byId("file").click();
byId("remove").onclick = () => setFile(null);
byId("file").onchange = ({ target }) => {
  if (target.files.length) setFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};

const carriesFiles = event => event.dataTransfer.types.includes("Files");
addEventListener("dragover", event => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", event => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  const { files } = event.dataTransfer;
  byId("problem").textContent = files.length > 1 ? "Drop one file at a time." : "";
  if (files.length === 1) setFile(files[0]);
});
addEventListener("keydown", event => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
