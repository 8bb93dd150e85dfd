// The distribution of the outputs' errors, and the inputs with the worst first.

function drawHistogram(output) {
  const values = sum(output.histogram.map((bin) => bin.count));
  return html("div", { class: "group" },
    html("h3", {}, output.name),
    html("p", { class: "quiet" }, `${typeAndShape(output)} · at most ${steps(output.max_error)}, `,
      `mean ${rounded(output.mean_error)} · cosine ${output.cosine.toFixed(6)}`),
    html("div", { class: "histogram" }, output.histogram.map(({ up_to, count }) => [
      html("span", { class: "number" }, up_to === 0 ? "exact" : `up to ${steps(up_to)}`),
      html("div", {
        class: `bar ${up_to === 0 ? "right" : "drift"}`,
        style: `width: max(${(100 * count) / values}%, ${count > 0 ? 2 : 0}px)`,
      }),
      html("span", { class: "number quiet" }, counted(count, "value")),
    ])));
}

function drawSamples() {
  const most = 500;
  const disagrees = (sample) => sample.reference_class !== sample.target_class;
  const worstFirst = [...report.samples].sort((a, b) => disagrees(b) - disagrees(a) || b.max_error - a.max_error);
  const className = (index) => report.labels[index]?.split(",")[0] || String(index);
  const cells = (tag, name, classes, ...numbers) => [
    html(tag, { class: "name" }, name),
    report.class_output !== null && classes().map((text) => html(tag, {}, text)),
    numbers.map((text) => html(tag, { class: "number" }, text)),
  ];
  return [
    html("table", {},
      html("tr", {}, cells("th", "Name", () => ["Reference", report.target], "Error", "Cosine")),
      worstFirst.slice(0, most).map((sample) =>
        html("tr", { class: disagrees(sample) ? "wrong" : "", title: sample.name },
          cells("td", sample.name.split("/").slice(-2).join("/"),
            () => [sample.reference_class, sample.target_class].map(className),
            rounded(sample.max_error), sample.cosine.toFixed(5))))),
    worstFirst.length > most && html("p", { class: "quiet" }, `and ${worstFirst.length - most} better ones`),
  ];
}

fill(byId("outputs"), {}, html("div", { class: "scrolls" }, report.outputs.map(drawHistogram)));
fill(byId("samples"), {}, html("div", { class: "scrolls" }, drawSamples()),
  report.skipped.length > 0 && html("details", { class: "note cpu" },
    html("summary", {}, `${counted(report.skipped.length, "file")} could not be read`),
    html("ul", { class: "scrolls" }, report.skipped.map(({ name, reason }) => html("li", {}, `${name}: ${reason}`)))));

