// Each summary word carries its weights: for each layer, a map from the input word's position to its weight.
const LONGEST_LABEL = 24;
const DRAWN_AT_ONCE = 10; // later inputs get their maps as they come into view

function lightUp(word) {
  const section = word.closest("section");
  const weights = JSON.parse(word.dataset.weights);
  for (const other of section.querySelectorAll(".words button")) other.classList.toggle("on", other === word);
  for (const layer of section.querySelectorAll(".layer")) {
    const row = weights[layer.dataset.layer] || {};
    const highest = highestOf([row]);
    layer.querySelectorAll("span").forEach((span, at) => {
      span.style.background = row[at] ? `rgba(245, 158, 11, ${shade(row[at], highest)})` : "";
      span.title = row[at] || "";
    });
  }
  section.querySelector("output").textContent = word.dataset.copy ? `Copy probability ${word.dataset.copy}` : "";
}

function shortened(element) {
  const characters = [...element.textContent];
  return characters.length > LONGEST_LABEL ? characters.slice(0, LONGEST_LABEL - 1).join("") + "…" : element.textContent;
}

function mapOf(figure) {
  const section = figure.closest("section");
  const words = [...section.querySelectorAll(".words button")];
  return {
    title: figure.dataset.title,
    source: [...section.querySelector(".layer").querySelectorAll("span")].map(shortened),
    summary: words.map(shortened),
    rows: words.map(word => JSON.parse(word.dataset.weights)[figure.dataset.layer]),
  };
}

// A map that is wider than the page is shown whole at first, and can be enlarged.
function showMap(figure, enlarged = false) {
  const map = mapOf(figure);
  const scroller = figure.querySelector("div");
  const room = figure.parentElement.clientWidth - 20; // a scroll bar may need the rest
  drawHeatMap(figure.querySelector("svg"), map, enlarged ? Infinity : room);
  figure.classList.toggle("wide", fullWidth(map) > room);
  figure.classList.toggle("enlarged", enlarged);
  pinLabels(scroller);
  scroller.onscroll = () => pinLabels(scroller);
  Object.assign(figure.querySelector(".zoom"), {
    hidden: fullWidth(map) <= room,
    textContent: enlarged ? "Show the whole" : "Enlarge",
    onclick: () => showMap(figure, !enlarged),
  });
}

for (const word of document.querySelectorAll(".words button")) {
  word.style.borderBottomColor = `rgba(37, 99, 235, ${word.dataset.copy || 0})`;
  word.onmouseenter = word.onfocus = () => lightUp(word);
}

const watcher = new IntersectionObserver(entries => {
  for (const entry of entries.filter(each => each.isIntersecting)) {
    watcher.unobserve(entry.target);
    showMap(entry.target);
  }
}, { rootMargin: "1000px" });

document.querySelectorAll("section").forEach((section, at) => {
  for (const figure of section.querySelectorAll("figure")) {
    if (at < DRAWN_AT_ONCE) showMap(figure);
    else watcher.observe(figure);
    figure.querySelector(".save").onclick = () => {
      const whole = document.createElementNS(SVG, "svg");
      drawHeatMap(whole, mapOf(figure));
      saveFigure(whole, `attention-${at + 1}-layer-${Number(figure.dataset.layer) + 1}`);
    };
  }
});
