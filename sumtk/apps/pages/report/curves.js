// The charts of training and validation. A point is [update, figure], and a figure of null breaks the line.
const WIDTH = 420;
const HEIGHT = 280;
const PLOT = { left: 56, right: WIDTH - 16, top: 32, bottom: HEIGHT - 40 };
const MOST_DOTS = 30; // a line of more points than this gets no dots
const view = { hidden: new Set(), from: 0, logarithmic: false };

function numeral(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e7)) return Number(value.toPrecision(3)).toExponential();
  return value.toLocaleString("en", { maximumSignificantDigits: 6 });
}

function roundTicks(low, high, leastStep) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = Math.max(leastStep, [1, 2, 5, 10].map(each => each * power).find(each => (high - low) / each <= 6));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step + 0);
}

// An axis that takes in all `values`: where each value lies between two pixels, and the values to label.
function axis(values, start, end, { logarithmic = false, whole = false }) {
  const warp = logarithmic ? Math.log10 : value => value;
  let low = warp(values.reduce((least, value) => Math.min(least, value)));
  let high = warp(values.reduce((most, value) => Math.max(most, value)));
  const margin = (high - low) * 0.04 || (whole ? 1 : Math.abs(high) * 0.05 || 1);
  low -= margin;
  high += margin;
  let ticks = logarithmic ? roundTicks(10 ** low, 10 ** high, 0) : roundTicks(low, high, whole ? 1 : 0);
  if (logarithmic && high - low > 2.5) {
    ticks = roundTicks(low, high, 1).map(power => 10 ** power);
  } else if (logarithmic && high - low > 1) {
    const near = [0, 1, 2, 3].flatMap(at => [1, 2, 5].map(each => each * 10 ** (Math.floor(low) + at)));
    ticks = near.filter(tick => low <= warp(tick) && warp(tick) <= high);
  }
  return { ticks, place: value => Number((start + (end - start) * (warp(value) - low) / (high - low)).toFixed(1)) };
}

function drawAxes(svg, x, y) {
  for (const tick of y.ticks) {
    const at = y.place(tick);
    draw(svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: at, y2: at, stroke: "#e6e6e6" });
    draw(svg, "text", { x: PLOT.left - 6, y: at + 4, "text-anchor": "end" }, numeral(tick));
  }
  for (const tick of x.ticks) {
    const at = x.place(tick);
    draw(svg, "line", { x1: at, x2: at, y1: PLOT.bottom, y2: PLOT.bottom + 4, stroke: "#888" });
    draw(svg, "text", { x: at, y: PLOT.bottom + 17, "text-anchor": "middle" }, numeral(tick));
  }
  draw(svg, "path", { d: `M${PLOT.left} ${PLOT.top}V${PLOT.bottom}H${PLOT.right}`, fill: "none", stroke: "#888" });
  draw(svg, "text", { x: (PLOT.left + PLOT.right) / 2, y: HEIGHT - 6, "text-anchor": "middle" }, "Update");
}

// Gives the points that it drew, with their places.
function drawLine(svg, line, x, y) {
  const style = styleOf(line.system);
  const group = draw(svg, "g", { class: "line", "data-system": report.systems.indexOf(line.system) });
  const path = draw(group, "path", { fill: "none", "stroke-width": 1.5, "stroke-linejoin": "round", ...style });
  const drawn = [];
  let route = "";
  line.points.forEach(([update, value], at) => {
    if (value === null) return;
    const centre = { cx: x.place(update), cy: y.place(value) };
    const joined = (line.points[at - 1]?.[1] ?? null) !== null;
    route += `${joined ? "L" : "M"}${centre.cx} ${centre.cy}`;
    if (line.points.length <= MOST_DOTS || !joined) draw(group, "circle", { ...centre, r: 2, fill: style.stroke });
    if (update === line.best) draw(group, "circle", { ...centre, r: 4.5, fill: "none", stroke: style.stroke });
    drawn.push({ ...centre, line, update, value });
  });
  path.setAttribute("d", route);
  return drawn;
}

function drawLegend(svg, systems) {
  systems.forEach((system, at) => {
    const y = PLOT.top + 6 + 18 * at;
    draw(svg, "line", { x1: WIDTH, x2: WIDTH + 24, y1: y, y2: y, "stroke-width": 2, ...styleOf(system) });
    draw(svg, "text", { x: WIDTH + 30, y: y + 4 }, system);
  });
}

// On the page one legend serves all charts. A saved chart needs its own.
function drawChart(svg, chart, withLegend) {
  const lines = chart.lines
    .filter(line => !view.hidden.has(line.system))
    .map(line => ({ ...line, points: line.points.filter(([update]) => update >= view.from) }));
  const legend = withLegend ? [...new Set(lines.map(line => line.system))] : [];
  const width = WIDTH + (legend.length ? widest(legend) + 40 : 0);
  startFigure(svg, width, Math.max(HEIGHT, PLOT.top + 18 * legend.length + 6), chart.title);
  draw(svg, "text", { x: PLOT.left, y: 20, "font-weight": "bold", "font-size": 13 }, chart.title);
  const points = lines.flatMap(line => line.points).filter(([, value]) => value !== null);
  if (!points.length) {
    draw(svg, "text", { x: WIDTH / 2, y: HEIGHT / 2, "text-anchor": "middle", fill: "#767676" }, "No points to show");
    return [];
  }
  const values = [...points.map(([, value]) => value), ...chart.leads];
  const x = axis(points.map(([update]) => update), PLOT.left, PLOT.right, { whole: true });
  const y = axis(values, PLOT.bottom, PLOT.top, { logarithmic: view.logarithmic && values.every(value => value > 0) });
  drawAxes(svg, x, y);
  for (const lead of chart.leads) {
    const at = y.place(lead);
    draw(svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: at, y2: at, stroke: "#767676", "stroke-dasharray": "4 4" });
    draw(svg, "text", { x: PLOT.right, y: at - 4, "text-anchor": "end", fill: "#767676" }, `lead baseline ${lead}`);
  }
  drawLegend(svg, legend);
  return lines.flatMap(line => drawLine(svg, line, x, y));
}

function highlight(system) {
  const wanted = report.systems.indexOf(system);
  for (const line of document.querySelectorAll("#curves .line")) {
    line.classList.toggle("dimmed", wanted >= 0 && Number(line.dataset.system) !== wanted);
  }
}

function showChart(figure) {
  const chart = report.charts[figure.dataset.chart];
  const svg = figure.querySelector("svg");
  const readout = figure.querySelector("output");
  const drawn = drawChart(svg, chart, false);
  svg.onpointermove = event => {
    if (!drawn.length) return;
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = point => Math.hypot(point.cx - pointer.x, point.cy - pointer.y);
    const nearest = drawn.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    readout.textContent = `${numeral(nearest.value)} at update ${nearest.update.toLocaleString("en")}: ${nearest.line.label}`;
  };
  svg.onpointerleave = () => readout.replaceChildren();
  figure.querySelector("button").onclick = () => {
    const whole = document.createElementNS(SVG, "svg");
    drawChart(whole, chart, true);
    saveFigure(whole, chart.title.toLowerCase().replaceAll(" ", "-"));
  };
}

function showCharts() {
  document.querySelectorAll("#curves figure").forEach(showChart);
}

function startCurves() {
  for (const system of report.systems) {
    const label = add(byId("legend"), "label");
    const box = add(label, "input", { type: "checkbox", checked: true, autocomplete: "off" });
    const swatch = draw(label, "svg", { width: 26, height: 10 });
    draw(swatch, "line", { x1: 1, x2: 25, y1: 5, y2: 5, "stroke-width": 3, ...styleOf(system) });
    add(label, "bdi", { textContent: system });
    box.oninput = () => {
      if (box.checked) view.hidden.delete(system);
      else view.hidden.add(system);
      showCharts();
    };
    label.onpointerenter = () => highlight(view.hidden.has(system) ? null : system);
    label.onpointerleave = () => highlight(null);
  }
  byId("from").oninput = event => {
    view.from = Number(event.target.value);
    showCharts();
  };
  byId("logarithmic").oninput = event => {
    view.logarithmic = event.target.checked;
    showCharts();
  };
  showCharts();
}

if (report.charts.length) startCurves();
