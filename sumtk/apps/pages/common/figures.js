// Drawing figures in SVG, and saving them. A figure has its own colours and fonts, so a saved one needs no page.
const SVG = "http://www.w3.org/2000/svg";
const NOT_IN_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const FONT_SIZE = 12;
const FONT = "Helvetica, Arial, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_SIZE}px ${FONT}`;

function draw(parent, tag, attributes = {}, text = "") {
  const shape = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text.replace(NOT_IN_XML, "\ufffd");
  parent.append(shape);
  return shape;
}

function widest(texts) {
  return Math.ceil(texts.reduce((most, text) => Math.max(most, ruler.measureText(text).width), 0));
}

function startFigure(svg, width, height, title) {
  svg.replaceChildren();
  const attributes = {
    width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title.replace(NOT_IN_XML, "\ufffd"),
    "font-family": FONT, "font-size": FONT_SIZE, fill: "#222",
  };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  draw(svg, "rect", { width, height, fill: "#fff" });
}

function saveFigure(svg, name) {
  const content = '<?xml version="1.0" encoding="UTF-8"?>\n' + new XMLSerializer().serializeToString(svg);
  const href = URL.createObjectURL(new Blob([content], { type: "image/svg+xml" }));
  create("a", { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
