// The head of the page: the verdict, the main figures, and layers grouped by their trouble.

function showHeader() {
  const where = { sim: "the simulator", board: "the board", cpu: "the processor" }[report.device];
  const name = report.model.split("/").at(-1) || "Model";
  document.title = `${name} on ${report.target} - npuforge compare`;
  fill(byId("title"), { title: report.model }, name);
  fill(byId("subtitle"), {},
    `${report.target} on ${where}, against ${report.reference === "cpu" ? "cpu" : "the reference"}`,
    ` · ${counted(layers.length, "layer")} · ${counted(report.samples.length, "input")}`,
    report.skipped.length > 0 && `, ${report.skipped.length} skipped`);
}

function showVerdict() {
  const index = report.first_wrong_layer;
  const wrong = layers.flatMap((layer, i) => (layer.cause ? [i] : []));
  fill(byId("verdict"), { class: index !== null || report.whole_run_differs ? "wrong" : "right" },
    html("h2", {}, report.verdict),
    index === null
      ? html("p", { class: "quiet" },
        "A step is the distance between two neighbouring values of a tensor. A layer's own error ",
        "is measured on the reference's input; the accumulated error includes all layers before it.")
      : [
        html("p", {}, html("strong", {}, "Likely cause: "), `${layers[index].cause.explanation}.`),
        html("button", { click: () => selection.reveal(index) }, `Inspect layer ${index}`),
      ],
    wrong.length > 1 && html("div", {}, "Also wrong:", layerChips(wrong.slice(1))));
}

function showTiles() {
  const tile = (label, figure, note) =>
    html("div", { class: "tile" }, label, html("strong", {}, figure), html("span", { class: "quiet" }, note));
  const total = (key) => sum(layers.map((layer) => layer[key]));
  const onNpu = layers.filter((layer) => layer.placement === "npu").length;
  const samples = report.samples.length;
  const cosine = 1 - largest(report.outputs.map((output) => 1 - output.cosine));
  fill(byId("tiles"), {},
    report.top1_agreement !== null && tile("Top-1 agreement", percent(report.top1_agreement),
      `${Math.round(report.top1_agreement * samples)} of ${counted(samples, "input")}`),
    tile("Largest output error", steps(largest(report.outputs.map((output) => output.max_error))),
      `cosine ${cosine.toFixed(6)}`),
    report.device !== "cpu" && tile("Work on the NPU", percent(report.npu_mac_share),
      `${onNpu.toLocaleString("en")} of ${counted(layers.length, "layer")}, ${counted(total("jobs"), "job")}`),
    tile("Multiply-adds", amount(total("multiply_adds")), "for one input"),
    tile("Memory", bytes(total("weight_bytes") + sum(report.arenas.map((arena) => arena.bytes))),
      `${bytes(total("weight_bytes"))} of it weights`));
}

/** `keysOf` gives the groups that a layer belongs to; the largest group comes first. */
function showGroups(section, keysOf, describe) {
  const groups = new Map();
  layers.forEach((layer, index) => {
    for (const key of keysOf(layer)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(index);
    }
  });
  section.hidden = groups.size === 0;
  fill(section, {}, html("div", { class: "scrolls" },
    [...groups].sort((a, b) => b[1].length - a[1].length).map(([key, indices]) =>
      html("div", { class: "group" }, describe(key, indices), layerChips(indices)))));
}

function showFallbacks() {
  const work = sum(layers.map((layer) => layer.multiply_adds));
  const withoutValue = (reason) => reason.split(" (here: ")[0];
  showGroups(byId("fallbacks"), (layer) => (layer.reason ? [withoutValue(layer.reason)] : []),
    (reason, indices) => {
      const types = [...new Set(indices.map((index) => layers[index].type))].join(", ");
      const share = sum(indices.map((index) => layers[index].multiply_adds)) / work;
      return [
        html("p", {}, sentence(reason)),
        html("p", { class: "quiet" }, `${counted(indices.length, "layer")}: ${types}`,
          share > 0 && ` · ${percent(share)} of the multiply-adds`),
      ];
    });
}

function showWarnings() {
  const meanings = {
    saturation: "Saturation: many values are cut off at an end of their range.",
    channel_spread: "A wide spread of channel scales: some channels' weights dwarf the others'.",
    mixed_ranges: "Mixed ranges: one scale serves values of very different sizes.",
    fp16_overflow: "FP16 overflow: values past 65504 become infinite on an NPU.",
  };
  showGroups(byId("warnings"), (layer) => layer.warnings.map((warning) => warning.kind),
    (kind, indices) => [
      html("p", {}, meanings[kind]),
      html("p", { class: "quiet" }, counted(indices.length, "layer")),
    ]);
}

showHeader();
showVerdict();
showTiles();
showFallbacks();
showWarnings();

