// Memory over the steps, or over a PyTorch snapshot's recorded allocations.

class Timeline extends Chart {
  constructor(model) {
    super();
    const { report, timeline } = model;
    this.samples = timeline.samples;
    this.unit = timeline.unit;
    this.origin = model.data.origin;
    this.series = ["reserved", "live"];
    // Host memory is another quantity, so it earns a curve only when its growth can be seen.
    const hostRise = model.data.host_bytes_per_step * model.data.steps;
    if (hostRise > report.peak_reserved / 50) this.series.push("host");
    this.top = this.samples.reduce((most, sample) =>
      Math.max(most, ...this.series.map((name) => sample[name])), 1);
    this.limit = report.cap ?? report.total;
    if (this.limit > 3 * this.top) this.limit = null;
    this.top = 1.06 * Math.max(this.top, this.limit ?? 0);
    this.limitName = report.cap === null ? "device" : "cap";
    if (this.unit !== "step") show("timeline-title", "Memory over the recorded allocations");
  }

  refresh() {
    if (this.samples.length < 2) {
      show("timeline-note", this.origin === "pytorch"
        ? prose("This snapshot has no history. `torch.cuda.memory._record_memory_history()` records one.")
        : "Too few steps were completed to draw a curve.");
      return;
    }
    show("timeline-legend", this.series.map((name) => legendItem(swatch(name), name)));
    show("timeline-note", this.unit === "step" ? "Sampled between steps; the peaks lie inside them." : "\u00a0");
    const [width, height] = [byId("timeline").clientWidth, 210];
    const [first, last] = [this.samples[0].at, this.samples.at(-1).at];
    this.box = { left: 76, right: width - 20, top: 8, bottom: height - 24 };
    const { left, right, top, bottom } = this.box;
    this.x = (at) => left + ((at - first) / (last - first)) * (right - left);
    this.cursor = svgElement("line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
    this.index = -1;
    const path = (name) => this.samples.map((s) => `${this.x(s.at).toFixed(1)},${this.y(s[name]).toFixed(1)}`).join(" ");
    show("timeline", svgElement("svg", {
      viewBox: `0 0 ${width} ${height}`, tabindex: 0, role: "application",
      "aria-label": "Chart of memory over time; the arrow keys read its values",
      pointermove: (event) => this.point(this.samples.findLastIndex((s) => this.x(s.at) <= event.offsetX + 2)),
      keydown: (event) => this.onKey(event),
    }, this.axes(first, last),
    svgElement("polygon", { class: "area", points: `${left},${bottom} ${path("live")} ${right},${bottom}` }),
    this.series.map((name) => svgElement("polyline", { class: `curve ${name}`, points: path(name) })),
    this.cursor));
  }

  axes(first, last) {
    const { left, right, bottom } = this.box;
    return [
      this.grid(),
      ticks(first, last, (right - left) / 110, 10).map((at) =>
        this.label(this.x(at), bottom + 17, "middle", at.toLocaleString("en"))),
      this.limit && [this.level("limit", this.limit),
        this.label(left + 6, this.y(this.limit) + 14, "start", `${this.limitName}: ${formatSize(this.limit)}`)],
    ];
  }

  point(index) {
    this.index = clamp(index, 0, this.samples.length - 1);
    const sample = this.samples[this.index];
    fill(this.cursor, { x1: this.x(sample.at), x2: this.x(sample.at), visibility: "visible" }, []);
    show("timeline-note", `After ${count(sample.at, this.unit)}: ${formatSize(sample.live)} live, ` +
      `${formatSize(sample.reserved)} reserved` + (sample.host ? `, ${formatSize(sample.host)} on the host` : ""));
  }
}
