// A heat map has a `title`, its `source` and `summary` words, and `rows`: each summary word's weights by column.
const CELL = 18;
const COLOUR = "#08306b";

// The square root keeps a row whose weight is spread over many words in sight, beside one with a single peak.
const shade = (weight, highest) => Math.sqrt(weight / highest).toFixed(3);
const highestOf = rows => rows.reduce((most, row) => Math.max(most, ...Object.values(row)), 0) || 1;
const labelRoom = words => widest(words) + 16;
const fullWidth = map => labelRoom(map.summary) + CELL * map.source.length + 10;

function drawScale(parent, left, top, highest) {
  const steps = 20;
  const step = 5;
  for (let at = 0; at <= steps; at++) {
    const opacity = shade(at, steps);
    draw(parent, "rect", { x: left + at * step, y: top, width: step, height: 10, fill: COLOUR, "fill-opacity": opacity });
  }
  const width = (steps + 1) * step;
  draw(parent, "rect", { x: left, y: top, width, height: 10, fill: "none", stroke: "#999" });
  draw(parent, "text", { x: left - 4, y: top + 9, "text-anchor": "end" }, "0");
  draw(parent, "text", { class: "highest", x: left + width + 4, y: top + 9 }, String(highest));
}

// The columns are narrowed to fit `room`, and then only some have a label.
function drawHeatMap(svg, { title, source, summary, rows }, room = Infinity) {
  const left = labelRoom(summary);
  const top = labelRoom(source);
  const bottom = top + CELL * summary.length;
  const column = Math.min(CELL, (room - left - 10) / source.length);
  const scaleLeft = widest([title]) + 32;
  const width = Math.max(left + column * source.length + 10, scaleLeft + 150);
  const highest = highestOf(rows);
  startFigure(svg, width, bottom + 32, title);

  const cells = draw(svg, "g", { class: "cells", fill: COLOUR });
  summary.forEach((word, row) => {
    for (const [at, weight] of Object.entries(rows[row])) {
      const box = { x: left + column * at, y: top + CELL * row, width: column, height: CELL };
      const cell = draw(cells, "rect", { ...box, "fill-opacity": shade(weight, highest) });
      draw(cell, "title", {}, `${word} ← ${source[at]}: ${weight}`);
    }
  });
  const frame = { x: left, y: top, width: column * source.length, height: bottom - top };
  draw(svg, "rect", { class: "frame", ...frame, fill: "none", stroke: "#999" });

  const columnLabels = draw(svg, "g", { class: "source" });
  draw(columnLabels, "rect", { width, height: top - 1, fill: "#fff" });
  for (let at = 0; at < source.length; at += Math.ceil(CELL / column)) {
    const x = left + Math.max(column * (at + 0.5) + 4, 10); // clear of the rows' labels
    draw(columnLabels, "text", { transform: `translate(${x} ${top - 6}) rotate(-90)` }, source[at]);
  }
  const rowLabels = draw(svg, "g", { class: "summary", "text-anchor": "end" });
  draw(rowLabels, "rect", { width: left - 1, height: bottom + 1, fill: "#fff" });
  summary.forEach((word, row) => draw(rowLabels, "text", { x: left - 6, y: top + CELL * (row + 0.5) + 4 }, word));
  const legend = draw(svg, "g", { class: "legend" });
  draw(legend, "text", { x: 8, y: bottom + 21 }, title);
  drawScale(legend, scaleLeft, bottom + 12, highest);
}

// Each set of labels follows the scrolling across it, and so stays in view.
function pinLabels(scroller) {
  scroller.querySelector(".source").setAttribute("transform", `translate(0 ${scroller.scrollTop})`);
  for (const group of scroller.querySelectorAll(".summary, .legend")) {
    group.setAttribute("transform", `translate(${scroller.scrollLeft} 0)`);
  }
}
