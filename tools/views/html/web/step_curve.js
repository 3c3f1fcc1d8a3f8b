// Live memory inside the step that set the peak: stacked by role, with the modules along it.

// From the bottom up, the longest-lived first. The hues are those of the map's sites.
const ROLE_COLOURS = {
  parameters: "#0072b2", optimizer_state: "#6b4fa3", workspaces: "#5c6470", other: "#8a93a1",
  unknown: "#c3c8d0", gradients: "#009e73", caches: "#f0e442", activations: "#e69f00",
  temporaries: "#56b4e9", optimizer_temporaries: "#cc79a7",
};
const PHASE_WORDS = { plain: "forward", backward: "backward", recompute: "backward", optimizer: "optimizer" };

function roleWords(role) {
  return role.replace("_", " ");
}

// Consecutive points that have the same name, as [name, first, last + 1].
function runsOf(points, nameOf) {
  const runs = [];
  points.forEach((point, i) => {
    if (runs.at(-1)?.[0] === nameOf(point)) runs.at(-1)[2] = i + 1;
    else runs.push([nameOf(point), i, i + 1]);
  });
  return runs;
}

class StepCurve extends Chart {
  constructor({ data, report, usage }) {
    super();
    this.report = report;
    this.points = usage.curve.map((point) => ({
      ...point,
      bytes: Object.fromEntries(usage.roles.map((role, i) => [role, point.roles[i]])),
      total: point.roles.reduce((sum, bytes) => sum + bytes, 0),
      layer: data.names[point.layer], module: data.names[point.module], operator: data.names[point.operator],
    }));
    this.roles = Object.keys(ROLE_COLOURS).filter((role) => this.points.some((point) => point.bytes[role] > 0));
    this.index = Math.max(0, this.points.findIndex((point) => point.peak));
    const limit = report.cap ?? report.total;
    this.limit = limit > 3 * report.peak_live ? null : limit;
    this.top = 1.08 * Math.max(report.peak_live, this.limit ?? 0, 1);
    byId("curve-section").hidden = this.points.length === 0;
  }

  refresh() {
    if (this.points.length === 0) return;
    show("curve-legend", this.roles.toReversed().map((role) =>
      legendItem(swatch("", `background: ${ROLE_COLOURS[role]}`), roleWords(role))));
    const [width, height] = [byId("curve").clientWidth, 300];
    this.box = { left: 76, right: width - 20, top: 8, bottom: height - 48 };
    const { left, right, top, bottom } = this.box;
    this.x = (index) => left + (index / this.points.length) * (right - left);
    this.cursor = svgElement("line", { class: "cursor", y1: top, y2: bottom });
    show("curve", svgElement("svg", {
      viewBox: `0 0 ${width} ${height}`, tabindex: 0, role: "application",
      "aria-label": "Chart of memory inside the step that set the peak; the arrow keys read its values",
      pointermove: (event) => this.point(Math.floor(((event.offsetX - left) / (right - left)) * this.points.length)),
      keydown: (event) => this.onKey(event),
    }, this.levels(), this.areas(), this.band("layers", bottom + 4, (point) => point.layer),
    this.band("phases", bottom + 26, (point) => PHASE_WORDS[point.phase]), this.cursor));
    this.point(this.index);
  }

  levels() {
    const { left } = this.box;
    return [
      this.grid(),
      this.limit && [this.level("limit", this.limit), svgElement("text", { x: left + 6, y: this.y(this.limit) - 4 },
        `${this.report.cap === null ? "device" : "cap"}: ${formatSize(this.limit)}`)],
    ];
  }

  // Each role is drawn from the axis to the top of its stack, the highest first.
  areas() {
    const tops = this.points.map(() => 0);
    return this.roles.map((role) => {
      const corners = this.points.map((point, i) => {
        const y = this.y(tops[i] += point.bytes[role]).toFixed(1);
        return `${this.x(i).toFixed(1)},${y} ${this.x(i + 1).toFixed(1)},${y}`;
      });
      const { left, right, bottom } = this.box;
      return svgElement("polygon",
        { "data-role": role, fill: ROLE_COLOURS[role], points: `${left},${bottom} ${corners.join(" ")} ${right},${bottom}` });
    }).reverse();
  }

  // A name that does not fit loses its leading parts.
  band(kind, y, nameOf) {
    const LETTER = 6.6;
    return svgElement("g", { class: kind }, runsOf(this.points, nameOf).filter(([name]) => name).map(([name, from, to]) => {
      const width = this.x(to) - this.x(from);
      const text = name.split(".").map((_, i, parts) => parts.slice(i).join("."))
        .find((tail) => tail.length * LETTER < width);
      return [svgElement("rect", { x: this.x(from), y, width, height: 18 }, svgElement("title", {}, name)),
        text && svgElement("text", { x: this.x(from) + width / 2, y: y + 13, "text-anchor": "middle" }, text)];
    }));
  }

  point(index) {
    this.index = clamp(index, 0, this.points.length - 1);
    const point = this.points[this.index];
    fill(this.cursor, { x1: this.x(this.index + 0.5), x2: this.x(this.index + 0.5) }, []);
    const roles = this.roles.filter((role) => point.bytes[role] > 0).sort((a, b) => point.bytes[b] - point.bytes[a]);
    show("curve-note", element("b", {}, `${point.peak ? "The peak: " : ""}${formatSize(point.total)}`),
      " after ", code(point.operator), point.module && [" in ", code(point.module)], ` (${PHASE_WORDS[point.phase]}): `,
      roles.map((role) => `${roleWords(role)} ${formatSize(point.bytes[role])}`).join(" \u00b7 "));
  }
}
