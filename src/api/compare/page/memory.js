// Each arena as addresses over time.

const blocksOfLayer = layers.map(() => []);

function drawBlock(block, x, y) {
  const layer = layers[block.layer];
  const element = svg("rect", {
    class: `block ${layer?.placement ?? "own"}`,
    x: x(block.first),
    width: x(block.last + 1) - x(block.first),
    y: y(block.offset + block.bytes),
    height: Math.max(1, y(block.offset) - y(block.offset + block.bytes)),
    pointermove: (event) => showTooltip(event, layer?.name ?? "An input of the model",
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
  const moments = Math.max(1, report.moments.length);
  const x = (moment) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * moment) / moments;
  const y = (offset) => top + height * (1 - offset / arena.bytes);
  return [
    html("h3", {}, arena.on_device ? "On the NPU" : "On the host",
      html("span", { class: "quiet" }, ` · ${bytes(arena.bytes)}, at most ${bytes(peakBytes(arena))} in use at once`)),
    svg("svg", { height: top + height + 22, role: "img", "aria-label": `The plan of ${arena.name}` },
      [0, 0.5, 1].map((share) => gridLine(y(share * arena.bytes), width, bytes(Math.round(share * arena.bytes)))),
      arena.blocks.map((block) => drawBlock(block, x, y)),
      ticks(0, report.moments.length - 1, width / 110).map((moment) =>
        svg("text", { x: x(moment + 0.5), y: top + height + 16, "text-anchor": "middle" },
          `layer ${report.moments[moment]}`))),
  ];
}

function highlightBlocks(index) {
  for (const block of byId("arenas").querySelectorAll(".chosen")) block.classList.remove("chosen");
  for (const block of blocksOfLayer[index] ?? []) block.classList.add("chosen");
}

drawToFit(() => {
  for (const blocks of blocksOfLayer) blocks.length = 0;
  const width = byId("arenas").clientWidth;
  refill(byId("arenas"), report.arenas.map((arena) => drawArena(arena, width)));
  highlightBlocks(selection.index);
});
selection.listeners.push(highlightBlocks);

