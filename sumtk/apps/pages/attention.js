// Each summary word carries its weights: for each layer, a map from the input word's position to its weight.
const CELL = 18;
const COLOUR = "#08306b";
const LONGEST_LABEL = 24;
const DRAWN_AT_ONCE = 10; // later inputs get their maps as they come into view

function lightUp(word) {
  const section = word.closest("section");
  const weights = JSON.parse(word.dataset.weights);
  for (const other of section.querySelectorAll(".words button")) other.classList.toggle("on", other === word);
  for (const layer of section.querySelectorAll(".layer")) {
    layer.querySelectorAll("span").forEach((span, at) => {
      const weight = (weights[layer.dataset.layer] || {})[at] || 0;
      span.style.background = weight ? `rgba(245, 158, 11, ${Math.sqrt(weight).toFixed(2)})` : "";
      span.title = weight || "";
    });
  }
  section.querySelector("output").textContent = word.dataset.copy ? `Copy probability ${word.dataset.copy}` : "";
}

function shortened(element) {
  const characters = [...element.textContent];
  return characters.length > LONGEST_LABEL ? characters.slice(0, LONGEST_LABEL - 1).join("") + "…" : element.textContent;
}

function drawScale(svg, left, top) {
  const steps = 20;
  const step = 5;
  for (let at = 0; at <= steps; at++) {
    draw(svg, "rect", { x: left + at * step, y: top, width: step, height: 10, fill: COLOUR, "fill-opacity": at / steps });
  }
  const width = (steps + 1) * step;
  draw(svg, "rect", { x: left, y: top, width, height: 10, fill: "none", stroke: "#999" });
  draw(svg, "text", { x: left - 4, y: top + 9, "text-anchor": "end" }, "0");
  draw(svg, "text", { x: left + width + 4, y: top + 9 }, "1");
}

// `rows` has a map of weights for each summary word.
function drawHeatMap(svg, title, source, summary, rows) {
  const left = widest(summary) + 16;
  const top = widest(source) + 16;
  const bottom = top + CELL * summary.length;
  const scaleLeft = left + widest([title]) + 24;
  startFigure(svg, Math.max(left + CELL * source.length, scaleLeft + 120) + 10, bottom + 32, title);

  const columnLabels = draw(svg, "g", { class: "source" });
  source.forEach((word, column) => {
    const x = left + CELL * column + CELL / 2 + 4;
    draw(columnLabels, "text", { transform: `translate(${x} ${top - 6}) rotate(-90)` }, word);
  });
  const rowLabels = draw(svg, "g", { class: "summary", "text-anchor": "end" });
  const cells = draw(svg, "g", { class: "cells", fill: COLOUR, "shape-rendering": "crispEdges" });
  summary.forEach((word, row) => {
    const y = top + CELL * row;
    draw(rowLabels, "text", { x: left - 6, y: y + CELL / 2 + 4 }, word);
    for (const [column, weight] of Object.entries(rows[row])) {
      const cell = draw(cells, "rect", { x: left + CELL * column, y, width: CELL, height: CELL, "fill-opacity": weight });
      draw(cell, "title", {}, `${word} ← ${source[column]}: ${weight}`);
    }
  });
  const frame = { x: left, y: top, width: CELL * source.length, height: bottom - top };
  draw(svg, "rect", { class: "frame", ...frame, fill: "none", stroke: "#999" });
  draw(svg, "text", { x: left, y: bottom + 21 }, title);
  drawScale(svg, scaleLeft, bottom + 12);
}

function drawMaps(section) {
  const words = [...section.querySelectorAll(".words button")];
  const weights = words.map(word => JSON.parse(word.dataset.weights));
  const source = [...section.querySelector(".layer").querySelectorAll("span")].map(shortened);
  for (const figure of section.querySelectorAll("figure")) {
    const rows = weights.map(layers => layers[figure.dataset.layer]);
    drawHeatMap(figure.querySelector("svg"), figure.dataset.title, source, words.map(shortened), rows);
  }
}

for (const word of document.querySelectorAll(".words button")) {
  word.style.borderBottomColor = `rgba(37, 99, 235, ${word.dataset.copy || 0})`;
  word.onmouseenter = word.onfocus = () => lightUp(word);
}

const watcher = new IntersectionObserver(entries => {
  for (const entry of entries.filter(each => each.isIntersecting)) {
    watcher.unobserve(entry.target);
    drawMaps(entry.target);
  }
}, { rootMargin: "1000px" });

document.querySelectorAll("section").forEach((section, at) => {
  if (!section.querySelector("figure")) return;
  if (at < DRAWN_AT_ONCE) drawMaps(section);
  else watcher.observe(section);
  for (const figure of section.querySelectorAll("figure")) {
    figure.querySelector("button").onclick = () => {
      const svg = figure.querySelector("svg");
      if (!svg.firstChild) drawMaps(section);
      saveFigure(svg, `attention-${at + 1}-layer-${Number(figure.dataset.layer) + 1}`);
    };
  }
});
