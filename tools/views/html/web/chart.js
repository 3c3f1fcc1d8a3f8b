// What the two charts share. Scripts are joined in order of name, so this one comes before theirs.

// About `parts` round values from `low` to `high`.
function ticks(low, high, parts, base) {
  const rough = Math.max((high - low) / parts, 1);
  const magnitude = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = [1, 2, 5, 10].map((m) => m * magnitude).find((size) => size >= rough);
  const values = [];
  for (let value = Math.ceil(low / step) * step; value <= high; value += step) values.push(value);
  return values;
}

// A subclass sets `top` (the most bytes shown), `box` and `index` (of the cursor), and has point().
class Chart {
  y(bytes) {
    const { top, bottom } = this.box;
    return bottom - (bytes / this.top) * (bottom - top);
  }

  level(kind, bytes) {
    const { left, right } = this.box;
    return svgElement("line", { class: kind, x1: left, x2: right, y1: this.y(bytes), y2: this.y(bytes) });
  }

  label(x, y, anchor, text) {
    return svgElement("text", { x, y, "text-anchor": anchor }, text);
  }

  grid() {
    return ticks(0, this.top, 5, 2).map((bytes) => [this.level("grid", bytes),
      this.label(this.box.left - 8, this.y(bytes) + 4, "end", bytes ? formatSize(bytes).replace(".00", "") : "0")]);
  }

  onKey(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1, End: Infinity, Home: -Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    this.point(this.index + step);
  }
}
