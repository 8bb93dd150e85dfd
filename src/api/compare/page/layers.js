// The graph, drawn downwards beside a table with one row for each layer, and the chosen layer's
// details.

const readers = layers.map(() => []);
layers.forEach((layer, index) => layer.sources.forEach((source) => readers[source].push(index)));

/** A value that skips layers travels in a lane beside them. Past the last lane, they share it. */
function assignLanes() {
  const mostLanes = 8;
  const busyUntil = [];
  return readers.map((list, index) => {
    const last = list.at(-1) ?? index;
    if (last <= index + 1) return 0;
    const free = busyUntil.findIndex((until) => until <= index);
    const lane = free >= 0 ? free : Math.min(busyUntil.length, mostLanes - 1);
    busyUntil[lane] = Math.max(busyUntil[lane] ?? 0, last);
    return lane + 1;
  });
}

const lanes = assignLanes();
const laneX = (lane) => 12 + 9 * lane;
const graphWidth = laneX(largest(lanes)) + 10;

/** Edges are drawn only when no layer is filtered out, since they would end nowhere. */
function drawGraph(shown) {
  const y = (row) => (row + 0.5) * ROW_HEIGHT;
  const [x, bend] = [laneX(0), ROW_HEIGHT / 2];
  const edges = { npu: "", cpu: "" };
  const nodes = { npu: "", cpu: "" };
  shown.forEach((from, row) => {
    const placement = layers[from].placement;
    nodes[placement] += `M${x - 5},${y(row)}a5,5 0 1 0 10,0a5,5 0 1 0 -10,0z`;
    const side = laneX(lanes[from]);
    for (const to of shown.length === layers.length ? readers[from] : []) {
      edges[placement] += `M${x},${y(from)}` + (to === from + 1
        ? `V${y(to)}`
        : `Q${side},${y(from)} ${side},${y(from) + bend}V${y(to) - bend}Q${side},${y(to)} ${x},${y(to)}`);
    }
  });
  const paths = (byTone, style) =>
    Object.entries(byTone).map(([tone, d]) => d && svg("path", { class: `${style} ${tone}`, d }));
  fill(refill(byId("graph"), paths(edges, "line"), paths(nodes, "filled")),
    { width: graphWidth, height: shown.length * ROW_HEIGHT });
}

const orBlank = (value, format) => (value === 0 ? "" : format(value));

const COLUMNS = [
  { title: "", width: graphWidth, cell: () => "" },
  { title: "#", width: 52, style: "number quiet", cell: (_, index) => index },
  { title: "Name", cell: (layer) => [layer.warnings.length > 0 && "⚠ ", shortName(layer.name)] },
  { title: "Operator", width: 168, cell: (layer) => layer.type },
  { title: "On", width: 60, cell: (layer) => html("span", { class: `badge ${layer.placement}` }, layer.placement.toUpperCase()) },
  { title: "Own", width: 48, style: "number", cell: (layer) => rounded(layer.local_max_error) },
  { title: "Accum.", width: 62, style: "number", cell: (layer) => rounded(layer.max_error) },
  { title: "Cosine", width: 72, style: "number", cell: (layer) => layer.cosine.toFixed(5) },
  { title: "Mult.-adds", width: 86, style: "number", cell: (layer) => orBlank(layer.multiply_adds, amount) },
  { title: "Jobs", width: 46, style: "number", cell: (layer) => orBlank(layer.jobs, amount) },
  { title: "Weights", width: 80, style: "number", cell: (layer) => orBlank(layer.weight_bytes, bytes) },
];

const FILTERS = {
  "All layers": () => true,
  "Wrong": (layer) => layer.cause,
  "With a warning": (layer) => layer.warnings.length > 0,
  "On the CPU": (layer) => layer.placement === "cpu",
  "On the NPU": (layer) => layer.placement === "npu",
};

const rows = layers.map((layer, index) =>
  html("tr", { class: layer.cause ? "wrong" : "", title: layer.name, click: () => selection.choose(index) },
    COLUMNS.map((column) => html("td", { class: column.style ?? "" }, column.cell(layer, index)))));
let shownLayers = [];

function applyFilter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const passes = FILTERS[byId("filter").value];
  shownLayers = [...layers.keys()].filter((index) => {
    const layer = layers[index];
    const text = `${layer.name} ${layer.type} ${layer.reason}`.toLowerCase();
    return passes(layer) && words.every((word) => text.includes(word));
  });
  refill(byId("layer-table").tBodies[0], shownLayers.map((index) => rows[index]));
  refill(byId("shown"), `${shownLayers.length.toLocaleString("en")} of ${counted(layers.length, "layer")}`);
  drawGraph(shownLayers);
}

function highlightRow(index) {
  if (!shownLayers.includes(index)) {
    byId("search").value = "";
    byId("filter").selectedIndex = 0;
    applyFilter();
  }
  byId("layer-table").querySelector(".chosen")?.classList.remove("chosen");
  rows[index].classList.add("chosen");
  const scroller = byId("scroller");
  const top = shownLayers.indexOf(index) * ROW_HEIGHT;
  const room = scroller.clientHeight - 2 * ROW_HEIGHT;
  if (top < scroller.scrollTop || top > scroller.scrollTop + room) scroller.scrollTop = top - room / 2;
}

function showDetails(index) {
  const layer = layers[index];
  const [name, ...fused] = layer.name.split(";");
  const note = (tone, heading, text) =>
    html("p", { class: `note ${tone}` }, html("strong", {}, `${heading}: `), `${text}.`);
  const facts = {
    "Output": typeAndShape(layer.output),
    "Scale": layer.output.scale > 0 && `${layer.output.scale.toPrecision(4)}, zero at ${layer.output.zero_point}`,
    "Own error": `${steps(layer.local_max_error)}, mean ${rounded(layer.local_mean_error)}`,
    "Accumulated": `${steps(layer.max_error)}, mean ${rounded(layer.mean_error)}`,
    "Cosine": layer.cosine.toFixed(6),
    "Multiply-adds": layer.multiply_adds.toLocaleString("en"),
    "NPU jobs": layer.jobs > 0 && String(layer.jobs),
    "Weights": counted(layer.weight_bytes, "byte"),
    "Reads": layer.sources.length > 0 && layerChips(layer.sources),
    "Read by": readers[index].length > 0 && layerChips(readers[index]),
  };
  refill(byId("details"),
    html("p", { class: "quiet" }, `Layer ${index}: ${layer.type} on the ${layer.placement.toUpperCase()}`),
    html("h3", {}, name),
    layer.cause && note("wrong", "Wrong", layer.cause.explanation),
    layer.reason && note("cpu", "On the CPU", layer.reason),
    layer.warnings.map((warning) => note("own", "Warning", warning.explanation)),
    html("dl", {}, Object.entries(facts).map(([term, value]) =>
      value && [html("dt", {}, term), html("dd", {}, value)])),
    fused.length > 0 && html("div", { class: "quiet" }, "Fused with:", fused.map((other) => html("p", {}, other))));
}

function stepThroughRows(event) {
  const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const next = shownLayers[shownLayers.indexOf(selection.index) + direction];
  if (next === undefined) return;
  event.preventDefault();
  selection.choose(next);
}

fill(byId("layer-table").tHead, {}, html("tr", {}, COLUMNS.map(({ title, width, style }) =>
  html("th", { class: style ?? "", style: width ? `width: ${width}px` : "" }, title))));
fill(byId("filter"), { change: applyFilter }, Object.keys(FILTERS).map((name) => html("option", {}, name)));
fill(byId("search"), { input: applyFilter });
fill(byId("scroller"), { keydown: stepThroughRows });
applyFilter();
selection.listeners.push(highlightRow, showDetails);

