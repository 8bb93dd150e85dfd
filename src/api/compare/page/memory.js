// Each arena as addresses over time.

const blocksOfLayer = layers.map(() => []);

/** The middle one of each layer's moments, since its transfers may come long before or after it. */
const momentOfLayer = (() => {
  const moments = layers.map(() => []);
  report.moments.forEach((layer, moment) => moments[layer].push(moment));
  return moments.map((list) => list[Math.floor(list.length / 2)]);
})();

/** The layers and the moments in view. */
let span = { first: 0, last: layers.length - 1, start: 0, end: Math.max(1, report.moments.length) };

function zoomMemoryPlan(first, last) {
  const inView = (layer) => layer >= first && layer <= last;
  const start = report.moments.findIndex(inView);
  if (start >= 0) span = { first, last, start, end: report.moments.findLastIndex(inView) + 1 };
  drawMemoryPlan();
}

function layerLabels(x, y, width) {
  let taken = -Infinity;
  return ticks(span.first, span.last, width / 110).map((layer) => {
    const position = x(momentOfLayer[layer] + 0.5);
    if (!(position > taken + 70)) return null;
    taken = position;
    return svg("text", { x: position, y, "text-anchor": "middle" }, `layer ${layer}`);
  });
}

function drawBlock(block, x, y) {
  const layer = layers[block.layer];
  const element = svg("rect", {
    class: `block ${layer?.placement ?? "own"}`,
    x: x(block.first),
    width: x(block.last + 1) - x(block.first),
    y: y(block.offset + block.bytes),
    height: Math.max(1, y(block.offset) - y(block.offset + block.bytes)),
    pointermove: (event) => showTooltip(event, layer ? shortName(layer.name) : "An input of the model",
      `${bytes(block.bytes)} at offset ${block.offset.toLocaleString("en")}`,
      `In use from layer ${report.moments[block.first] ?? 0} to ${report.moments[block.last] ?? 0}`),
    pointerleave: hideTooltip,
    click: () => layer && selection.reveal(block.layer),
  });
  blocksOfLayer[block.layer]?.push(element);
  return element;
}

function peakBytes(arena) {
  const changes = new Array(report.moments.length + 2).fill(0);
  for (const block of arena.blocks) {
    changes[block.first] += block.bytes;
    changes[block.last + 1] -= block.bytes;
  }
  let live = 0;
  return largest(changes.map((change) => (live += change)));
}

function drawArena(arena, width) {
  const [top, height] = [10, arena.blocks.length > 4 ? 170 : 60];
  const x = (moment) =>
    MARGIN.left + (width - MARGIN.left - MARGIN.right) * clamp((moment - span.start) / (span.end - span.start), 0, 1);
  const blocks = arena.blocks.filter((block) => block.last >= span.start && block.first < span.end);
  const y = (offset) => top + height * (1 - offset / arena.bytes);
  return [
    html("h3", {}, arena.on_device ? "On the NPU" : "On the host",
      html("span", { class: "quiet" }, ` · ${arena.name} · ${bytes(arena.bytes)}, at most ${bytes(peakBytes(arena))} in use at once`)),
    svg("svg", { height: top + height + 22, role: "img", "aria-label": `The plan of ${arena.name}` },
      [0, 0.5, 1].map((share) => gridLine(y(share * arena.bytes), width, bytes(Math.round(share * arena.bytes)))),
      blocks.map((block) => drawBlock(block, x, y)),
      layerLabels(x, top + height + 16, width)),
  ];
}

function highlightBlocks(index) {
  for (const block of byId("arenas").querySelectorAll(".chosen")) block.classList.remove("chosen");
  for (const block of blocksOfLayer[index] ?? []) block.classList.add("chosen");
}

function drawMemoryPlan() {
  for (const blocks of blocksOfLayer) blocks.length = 0;
  const width = byId("arenas").clientWidth;
  refill(byId("arenas"), report.arenas.map((arena) => drawArena(arena, width)));
  highlightBlocks(selection.index);
}

drawToFit(drawMemoryPlan);
selection.listeners.push(highlightBlocks);

