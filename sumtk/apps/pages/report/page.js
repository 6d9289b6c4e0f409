// The report's data, each system's colour, and the buttons that copy the table of scores.
const report = JSON.parse(byId("data").textContent);
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444", "#8c564b"];
const DASHES = ["none", "7 3", "2 2"]; // for when the colours run out

function styleOf(system) {
  const at = report.systems.indexOf(system);
  return {
    stroke: COLOURS[at % COLOURS.length],
    "stroke-dasharray": DASHES[Math.floor(at / COLOURS.length) % DASHES.length],
  };
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.onclick = async () => {
    const area = byId(button.dataset.copy);
    for (const other of document.querySelectorAll("#scores textarea")) other.hidden = other !== area;
    area.select();
    const status = byId("copied");
    try {
      await navigator.clipboard.writeText(area.value);
      status.textContent = "Copied.";
    } catch {
      status.textContent = "The browser allows no copying from here. The text is selected: copy it yourself.";
    }
  };
}
