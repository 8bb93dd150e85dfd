// Tracks that share one axis, the layers in their order. Each series is one path, so that thousands
// of layers cost a few dozen elements.

class DepthPlot {
  constructor(element) {
    this.element = element;
    this.pressedAt = null;
    this.first = 0;
    this.last = layers.length - 1;
    fill(element, {
      pointerdown: (event) => this.press(event),
      pointermove: (event) => this.move(event),
      pointerup: (event) => this.release(event),
      pointerleave: () => this.leave(),
      pointercancel: () => this.leave(),
    });
    fill(byId("unzoom"), { click: () => this.zoom(0, layers.length - 1) });
    selection.listeners.push((index) => this.cover(this.chosenBand, index, index));
    drawToFit(() => this.draw());
  }

  zoom(first, last) {
    Object.assign(this, { first, last });
    byId("unzoom").hidden = last - first + 1 === layers.length;
    this.draw();
    zoomMemoryPlan(first, last);
  }

  /** The left edge of a layer. */
  x(index) {
    return MARGIN.left + (index - this.first) * this.pitch;
  }

  layerAt(event) {
    const x = event.clientX - this.element.getBoundingClientRect().left;
    return clamp(this.first + Math.floor((x - MARGIN.left) / this.pitch), this.first, this.last);
  }

  press(event) {
    this.pressedAt = { index: this.layerAt(event), x: event.clientX };
  }

  move(event) {
    const index = this.layerAt(event);
    const layer = layers[index];
    this.cover(this.pointerBand, this.pressedAt?.index ?? index, index);
    showTooltip(event, shortName(layer.name),
      `Layer ${index}: ${layer.type} on the ${layer.placement.toUpperCase()}`,
      `Own error ${rounded(layer.local_max_error)}, accumulated ${rounded(layer.max_error)}`,
      `${amount(layer.multiply_adds)} multiply-adds, ${bytes(layer.weight_bytes)} of weights`);
  }

  release(event) {
    const [from, index] = [this.pressedAt, this.layerAt(event)];
    this.leave();
    if (!from) return;
    if (from.index === index || Math.abs(event.clientX - from.x) < 5) selection.reveal(index);
    else this.zoom(Math.min(from.index, index), Math.max(from.index, index));
  }

  leave() {
    this.pressedAt = null;
    this.cover(this.pointerBand, null, null);
    hideTooltip();
  }

  cover(band, from, to) {
    const visible = from !== null && from >= this.first && from <= this.last;
    const width = Math.max(2, (Math.abs(to - from) + 1) * this.pitch);
    fill(band, { x: this.x(Math.min(from, to)), width: visible ? width : 0 });
  }

  draw() {
    this.width = this.element.getBoundingClientRect().width;
    this.pitch = (this.width - MARGIN.left - MARGIN.right) / (this.last - this.first + 1);
    this.visible = layers.slice(this.first, this.last + 1);
    this.bottom = 0;
    refill(this.element,
      this.placementTrack(),
      this.errorTrack(),
      this.cosineTrack(),
      this.amountTrack("Multiply-adds", "multiply_adds", amount),
      this.amountTrack("Weight bytes", "weight_bytes", bytes),
      this.amountTrack("NPU jobs", "jobs", amount),
      ticks(this.first, this.last, this.width / 70).map((index) =>
        svg("text", { x: this.x(index + 0.5), y: this.bottom + 16, "text-anchor": "middle" }, index)));
    const band = () => svg("rect", { class: "band", y: 22, height: this.bottom - 22 });
    [this.chosenBand, this.pointerBand] = [band(), band()];
    fill(this.element, { height: this.bottom + 22 }).prepend(this.chosenBand, this.pointerBand);
    this.cover(this.chosenBand, selection.index, selection.index);
  }

  /** Makes room for a track below the others, and gives its title with a legend of [tone, text]. */
  addTrack(title, height, legend = []) {
    const y = this.bottom + (this.bottom === 0 ? 14 : 26);
    this.bottom = y + 8 + height;
    return svg("text", { class: "track", x: MARGIN.left, y }, title,
      legend.map(([tone, text]) =>
        svg("tspan", { class: `filled ${tone}`, dx: 14, "font-weight": 400 }, `■ ${text}`)));
  }

  /** One path for each tone, the wrong layers last and wide enough to be seen. */
  bars(heightOf, toneOf, gap = this.pitch > 4 ? Math.max(this.pitch * 0.2, this.pitch - 48) : 0) {
    const paths = { own: "", npu: "", cpu: "", wrong: "" };
    this.visible.forEach((layer, i) => {
      const [height, tone] = [heightOf(layer), toneOf(layer)];
      const width = Math.max(this.pitch - gap, { wrong: 3, cpu: 1 }[tone] ?? 0);
      const x = this.x(this.first + i + 0.5) - width / 2;
      if (height > 0) paths[tone] += `M${x},${this.bottom}v${-Math.max(1, height)}h${width}V${this.bottom}z`;
    });
    return Object.entries(paths).map(([tone, d]) => d && svg("path", { class: `filled ${tone}`, d }));
  }

  line(heightOf, tone = "drift") {
    const points = this.visible.map((layer, i) => `${this.x(this.first + i + 0.5)},${this.bottom - heightOf(layer)}`);
    return svg("polyline", { class: `line ${tone}`, points: points.join(" ") });
  }

  placementTrack() {
    return [
      this.addTrack("Placement", 14, [["npu", "NPU"], ["cpu", "CPU"]]),
      this.bars(() => 14, (layer) => layer.placement, this.pitch > 4 ? 1 : 0),
    ];
  }

  errorTrack() {
    const height = 150;
    const title = this.addTrack("Error, in steps", height,
      [["own", "own"], ["wrong", "wrong"], ["drift", "accumulated"], ["mean", "its mean"]]);
    const worst = largest(this.visible.map((layer) => Math.max(layer.local_max_error, layer.max_error)));
    const octaves = Math.ceil(Math.log2(Math.max(2, worst)));
    // Logarithmic, but with a place for zero.
    const heightOf = (error) => (height * Math.log1p(error)) / Math.log1p(2 ** octaves);
    const levels = [0];
    for (let octave = 0; octave <= octaves; octave += Math.ceil(octaves / 8)) levels.push(2 ** octave);
    const spaced = levels.filter((level) => level === 0 || heightOf(level) > 11);
    const y = this.bottom - heightOf(report.tolerance);
    return [
      title,
      spaced.map((level) => gridLine(this.bottom - heightOf(level), this.width, amount(level))),
      this.bars((layer) => heightOf(layer.local_max_error), (layer) => (layer.cause ? "wrong" : "own")),
      report.tolerance <= 2 ** octaves &&
        svg("line", { class: "line dashed wrong", x1: MARGIN.left, x2: this.width - MARGIN.right, y1: y, y2: y }),
      this.line((layer) => heightOf(layer.max_error)),
      this.line((layer) => heightOf(layer.mean_error), "mean"),
    ];
  }

  cosineTrack() {
    const height = 44;
    const loss = largest(this.visible.map((layer) => 1 - layer.cosine));
    if (loss < 1e-6) return null;
    return [
      this.addTrack("Cosine similarity", height),
      gridLine(this.bottom - height, this.width, "1"),
      gridLine(this.bottom, this.width, (1 - loss).toFixed(loss < 1e-3 ? 6 : 4)),
      this.line((layer) => height * (1 - (1 - layer.cosine) / loss)),
    ];
  }

  amountTrack(title, key, format) {
    const height = 44;
    const most = largest(this.visible.map((layer) => layer[key]));
    if (most === 0) return null;
    return [
      this.addTrack(title, height),
      gridLine(this.bottom - height, this.width, format(most)),
      gridLine(this.bottom, this.width, "0"),
      this.bars((layer) => (height * layer[key]) / most, (layer) => layer.placement),
    ];
  }
}

if (layers.length > 0) new DepthPlot(byId("depth"));

