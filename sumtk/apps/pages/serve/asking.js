// Requests to the server. Each takes a signal, and the server drops the work of one that is aborted.
const NO_ANSWER = "The server did not answer. Is it still running?";
const refusal = (status, detail) => Object.assign(new Error(detail || `The server answered with status ${status}.`), { status });

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  const content = await response.json().catch(() => ({})); // a proxy's refusal is not JSON
  throw refusal(response.status, content.detail);
}

function authorization(token) {
  if (!token) return {};
  if (!/^[!-~]+$/.test(token)) throw refusal(401); // fetch refuses such a header
  return { Authorization: `Bearer ${token}` };
}

async function fetchSettings(signal) {
  return (await request("settings", { signal, cache: "no-store" })).json();
}

async function fetchExplanation(body, token, signal) {
  const headers = { "Content-Type": "application/json", ...authorization(token) };
  const response = await request("explain", { method: "POST", headers, body, signal });
  return (await response.json()).results[0];
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines;
  }
}

// The reply has a line for each step of progress, and then one with the result or the refusal.
async function fetchJob(path, body, token, signal, onProgress) {
  const headers = { Accept: "application/x-ndjson", ...authorization(token) };
  let result = null;
  for await (const line of linesOf(await request(path, { method: "POST", headers, body, signal }))) {
    const event = JSON.parse(line);
    if (event.detail) throw refusal(event.status, event.detail);
    if (event.stage) onProgress(event);
    result = event.result;
  }
  if (!result) throw new Error(NO_ANSWER);
  return result;
}
