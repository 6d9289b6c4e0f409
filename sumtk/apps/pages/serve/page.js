// One job at a time: a new one replaces it, and so does a change of mode.
let running = null; // its AbortController

function showStatus(text, { busy = false, done = 0, total = 0, spoken = false } = {}) {
  if (!busy && document.activeElement === byId("cancel")) byId("go").focus();
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("spoken", spoken);
  byId("progress").hidden = byId("cancel").hidden = !busy;
  if (total) Object.assign(byId("progress"), { max: total, value: done });
  else byId("progress").removeAttribute("value");
}

function showProgress({ stage, done, total }) {
  const working = mode() === "check" ? "Checking…" : "Writing and checking…";
  const text = { reading: "Reading the document…", waiting: "Waiting for the model…", working }[stage];
  showStatus(text, { busy: true, done, total });
}

function clear(status) {
  running?.abort();
  running = null;
  byId("problem").textContent = "";
  byId("reader").hidden = byId("attention").hidden = true;
  showStatus(status);
}

// Gives the function that shows the result.
async function ask(signal) {
  const settings = await fetchSettings(signal);
  takeLimits(settings);
  if (!byId("words").checkValidity()) {
    byId("words").focus();
    throw new Error(`The length can be from ${byId("words").min} to ${count(settings.max_words, "word")}.`);
  }
  const token = byId("token").value.trim();
  if (mode() === "explain") {
    const result = await fetchExplanation(explanationBody(settings), token, signal);
    return () => showAttention(result);
  }
  const report = event => signal.aborted || showProgress(event);
  const result = await fetchJob(mode(), await jobBody(settings), token, signal, report);
  return () => showBriefs([result], mode() === "check" ? "The summary" : "Brief");
}

function showProblem(error) {
  showStatus("");
  byId("problem").textContent = error.message;
  if (error.status !== 401) return;
  byId("problem").textContent = byId("token").value ? "The token is wrong." : "This server needs its token.";
  byId("token-field").hidden = false;
  byId("token").focus();
}

function goToResult() {
  const isBrief = mode() !== "explain";
  const heading = isBrief ? document.querySelector(".brief h2") : byId("summary-title");
  if (isBrief && !document.activeElement.matches("textarea")) heading.focus({ preventScroll: true });
  if (heading.getBoundingClientRect().top > innerHeight / 2) byId("job").scrollIntoView();
}

form.onsubmit = async event => {
  event.preventDefault();
  clear("");
  running = new AbortController();
  const { signal } = running;
  showStatus(mode() === "explain" ? "Summarizing…" : "Sending…", { busy: true });
  try {
    const show = await ask(signal);
    if (signal.aborted) return;
    show();
    document.body.classList.add("answered");
    showStatus("Done.", { spoken: true });
    goToResult();
  } catch (error) {
    if (!signal.aborted) showProblem(error);
  }
};

byId("cancel").onclick = () => clear("Cancelled.");
byId("modes").onchange = () => {
  clear("");
  document.body.classList.remove("answered");
  showForm();
};

showForm();
fetchSettings().then(settings => {
  takeLimits(settings);
  takeDefaults(settings);
}, showProblem);
