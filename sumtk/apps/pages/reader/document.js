// The document beside a brief: its paragraphs, their places in the margin, and the passages that are lit.
const STRETCH = 4000; // characters that are laid out together
const REM_A_CHARACTER = 0.026; // a guess at a stretch's height, until it has been laid out

// How many of the sorted `items` are below `value`.
function countBelow(items, value, key = item => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Offsets count code points, as Python does. JavaScript counts two for each that is above U+FFFF.
function slicer(text) {
  const wide = Array.from(text.matchAll(/[\u{10000}-\u{10ffff}]/gu), (found, before) => found.index - before);
  const unit = offset => offset + countBelow(wide, offset);
  return (start, end) => text.slice(unit(start), unit(end));
}

class DocumentView {
  constructor(source) {
    this.source = source;
    this.slice = slicer(source.text);
    this.places = source.places;
    this.lit = [];
    this.stretches = [];
    this.elements = [];
    let start = -Infinity;
    for (const [at, block] of source.blocks.entries()) {
      if (block.start - start > STRETCH) {
        start = block.start;
        this.stretches.push(create("div", { className: "stretch" }));
      }
      const stretch = this.stretches.at(-1);
      stretch.style.setProperty("--height", `${(block.end - start) * REM_A_CHARACTER}rem`);
      const element = add(stretch, block.kind === "heading" ? "h3" : "p", { dir: "auto" });
      element.dataset.kind = block.kind;
      this.elements.push(element);
      this.fill(at, []);
    }
  }

  get size() {
    return count(this.source.text.match(/\S+/g)?.length ?? 0, "word");
  }

  fill(at, passages) {
    const { start, end, kind, speaker } = this.source.blocks[at];
    const element = this.elements[at];
    const before = offset => countBelow(this.places, offset, place => place.start);
    const places = this.places.slice(before(start), before(end));
    const named = speaker && this.slice(start, end).startsWith(speaker) ? start + [...speaker].length : start;
    const edges = [start, named, end, ...places.map(place => place.start), ...passages.flatMap(each => [each.start, each.end])];
    const cuts = [...new Set(edges)].filter(cut => start <= cut && cut <= end).sort((one, other) => one - other);

    element.replaceChildren();
    element.classList.toggle("new-page", at > 0 && places[0]?.start === start && places[0].page !== null);
    element.classList.toggle("numbered", kind === "item" && /^\(?\w{1,4}[.)] /.test(this.slice(start, start + 8)));
    cuts.slice(0, -1).forEach((from, number) => {
      const place = places.find(each => each.start === from);
      if (place) add(element, "span", { className: "place" }).dataset.label = place.name;
      let parent = from < named ? add(element, "b") : element;
      const passage = passages.find(each => each.start <= from && from < each.end);
      if (passage) parent = add(parent, "mark", { className: passage === passages[0] ? "current" : "" });
      parent.append(this.slice(from, cuts[number + 1]));
    });
  }

  // The first passage is the current one. Gives its first element.
  light(passages) {
    const { blocks } = this.source;
    for (const at of this.lit) this.fill(at, []);
    const touches = block => passages.some(each => each.start < block.end && block.start < each.end);
    this.lit = [...blocks.keys()].filter(at => touches(blocks[at]));
    for (const at of this.lit) this.fill(at, passages);
    return this.lit.map(at => this.elements[at].querySelector("mark.current")).find(Boolean);
  }
}
