// What the parts of the page share. Text from the model enters the document only through `fill`,
// which makes text nodes of it.

const report = JSON.parse(document.getElementById("data").textContent);
const layers = report.layers;
const byId = (id) => document.getElementById(id);

/** Of every table, in pixels. The graph is drawn beside its rows. */
const ROW_HEIGHT = 26;
document.documentElement.style.setProperty("--row", `${ROW_HEIGHT}px`);

/** An attribute whose value is a function is a listener. Children may be nested lists, or falsy. */
function fill(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function refill(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const SVG_NAMESPACE = byId("depth").namespaceURI;
const svg = (tag, ...rest) => fill(document.createElementNS(SVG_NAMESPACE, tag), ...rest);

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

const rounded = (value) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const steps = (error) => `${rounded(error)} step${error === 1 ? "" : "s"}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
/** Rounded down, so that 100% means all. */
const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;
const typeAndShape = (tensor) => `${tensor.type}[${tensor.shape}]`;

function scaled(value, base, units) {
  let power = 0;
  while (value >= base ** (power + 1) && power + 1 < units.length) ++power;
  return `${rounded(value / base ** power)} ${units[power]}`.trim();
}
const amount = (value) => scaled(value, 1000, ["", "k", "M", "G", "T"]);
const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]);

/** "MobilenetV2/", if most names start so. */
const commonRoot = (() => {
  const root = layers[layers.length >> 1]?.name.match(/^[^/;]+\//)?.[0] ?? "";
  return layers.filter((layer) => layer.name.startsWith(root)).length > layers.length / 2 ? root : "";
})();

/** TFLite's converter joins the names of all that it fused with ";", the layer's own first. */
function shortName(name) {
  const own = name.split(";")[0] || name;
  return commonRoot && own.startsWith(commonRoot) ? `…/${own.slice(commonRoot.length)}` : own;
}

/** The chosen layer. The address keeps it, so that a link can point at one. */
const selection = {
  index: null,
  listeners: [],
  set(index) {
    this.index = index;
    for (const listener of this.listeners) listener(index);
  },
  choose(index) {
    history.replaceState(null, "", `#layer-${index}`);
    this.set(index);
  },
  /** Also brings its details into view. */
  reveal(index) {
    this.choose(index);
    byId("layers").scrollIntoView({ block: "nearest", behavior: "smooth" });
  },
};

function showTooltip(event, heading, ...lines) {
  const tooltip = refill(byId("tooltip"), html("h3", {}, heading), lines.map((line) => html("p", {}, line)));
  tooltip.hidden = false;
  const beside = (position, size, room) => (position + 14 + size < room ? position + 14 : position - 14 - size);
  tooltip.style.left = `${Math.max(0, beside(event.clientX, tooltip.offsetWidth, innerWidth))}px`;
  tooltip.style.top = `${Math.max(0, beside(event.clientY, tooltip.offsetHeight, innerHeight))}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** A button for each layer; at first only as many as can be taken in at a glance. */
function layerChips(indices, most = 24) {
  const chips = html(
    "div",
    { class: "chips" },
    indices.slice(0, most).map((index) =>
      html("button", { title: layers[index].name, click: () => selection.reveal(index) }, index)),
    indices.length > most && html("button",
      { class: "quiet", click: () => chips.replaceWith(layerChips(indices, Infinity)) },
      `and ${indices.length - most} more`),
  );
  return chips;
}

/** Round numbers from `first` to `last`, about `count` of them at most. */
function ticks(first, last, count) {
  const least = Math.max(1, (last - first) / count);
  const power = 10 ** Math.floor(Math.log10(least));
  const stride = [1, 2, 5, 10].map((factor) => factor * power).find((value) => value >= least);
  const values = [];
  for (let value = Math.ceil(first / stride) * stride; value <= last; value += stride) values.push(value);
  return values;
}

/** Plots leave these many pixels for the labels of their axes. */
const MARGIN = { left: 64, right: 12 };

function gridLine(y, width, label) {
  return [
    svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y, y2: y }),
    svg("text", { x: MARGIN.left - 8, y: y + 4, "text-anchor": "end" }, label),
  ];
}

/** Calls `draw` now, and again whenever the page's width changes. */
function drawToFit(draw) {
  let width = document.body.clientWidth;
  draw();
  new ResizeObserver(() => {
    if (document.body.clientWidth === width) return;
    width = document.body.clientWidth;
    draw();
  }).observe(document.body);
}

