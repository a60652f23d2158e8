// Plotly's axes, shapes and annotations for one view of a heatmap.

const LETTER_PIXELS = 7;

function axisLayout(axis, range, pixels, tickPixels, theme) {
  const wanted = ((pixels / tickPixels) * axis.bins) / (range[1] - range[0]);
  const [, ticks] = axis.ticks.findLast(([most]) => most <= wanted) ?? axis.ticks[0];
  return {
    range: [...range],
    title: { text: axis.title, standoff: 6 },
    tickvals: ticks.map(([position]) => position),
    ticktext: ticks.map(([, label]) => plotlyText(label)),
    tickangle: 0,
    gridcolor: theme.rule,
    zeroline: false,
  };
}

// What is drawn over one panel: regions, groups, folds, phases and losses.
class Overlay {
  shapes = [];
  annotations = [];

  constructor(plot, annotations, view, size, theme) {
    Object.assign(this, { view, size, theme });
    this.#regionsAndGroups(annotations);
    this.#folds(plot);
    this.#marks(annotations.marks, plot.cycle);
    this.#losses(annotations.losses);
  }

  #pixels(name, position) {
    const [low, high] = this.view[name];
    return ((position - low) / (high - low)) * this.size[name];
  }

  // Returns the bands that are in view, cut to it.
  #visible(name, bands) {
    const [low, high] = this.view[name];
    return bands
      .filter(({ start, end }) => end > low && start < high)
      .map(({ start, end, label }) => ({ start: Math.max(start, low), end: Math.min(end, high), label }));
  }

  // Adds a band right across the picture, or a line if it has no width.
  #band(name, start, end, style) {
    const other = name === "x" ? "y" : "x";
    this.shapes.push({
      type: start === end ? "line" : "rect",
      [`${name}0`]: start,
      [`${name}1`]: end,
      [`${other}ref`]: `${other} domain`,
      [`${other}0`]: 0,
      [`${other}1`]: 1,
      line: { width: 0 },
      ...style,
    });
  }

  #label(text, color, place) {
    const font = { size: 11, color };
    this.annotations.push({ text: plotlyText(text), showarrow: false, font, ...place });
  }

  #regionsAndGroups({ regions, groups }) {
    const { muted, ink } = this.theme;
    const taken = [];
    const write = ({ start, end }, text, color, room) => {
      const y = (start + end) / 2;
      if (!this.size.gutter || taken.some((other) => Math.abs(this.#pixels("y", y) - other) < room)) return;
      taken.push(this.#pixels("y", y));
      this.#label(text.length > 13 ? text.split(" ").at(-1) : text, color, { xref: "x domain", x: 1, xanchor: "left", xshift: 3, y });
    };
    const named = new Set();
    const largestFirst = (a, b) => b.end - b.start - (a.end - a.start);
    const thick = ({ start, end }) => this.#pixels("y", end) - this.#pixels("y", start) >= 1;
    for (const region of this.#visible("y", regions).filter(thick).sort(largestFirst).slice(0, 80)) {
      this.#band("y", region.start, region.end, { fillcolor: muted, opacity: 0.14, layer: "below" });
      if (!named.has(region.label)) write(region, region.label, ink, 13);
      named.add(region.label);
    }
    for (const group of this.#visible("y", groups)) write(group, `group ${group.label}`, muted, 24);
  }

  #folds(plot) {
    const { muted, paper } = this.theme;
    for (const name of ["x", "y"]) {
      const folds = plot[name].folds.map(([bin, label]) => ({ start: bin, end: bin + 1, label }));
      let last = -Infinity;
      for (const { start, end, label } of this.#visible(name, folds)) {
        const y = (start + end) / 2;
        this.#band(name, y, y, { line: { color: muted, width: 1, dash: "4px,3px" } });
        if (name === "x" || this.#pixels("y", y) - last < 28) continue;
        last = this.#pixels("y", y);
        this.#label(label, muted, { xref: "x domain", x: 1, xanchor: "right", y, bgcolor: paper });
      }
    }
  }

  #marks(marks, cycle) {
    const { ink, rule } = this.theme;
    for (const { start, end, label } of this.#visible("x", marks)) {
      // One letter's width is left free, to keep neighbours apart.
      const room = Math.floor((this.#pixels("x", end) - this.#pixels("x", start)) / LETTER_PIXELS) - 1;
      const fits = label && room >= Math.min(label.length, 6);
      if (fits || !cycle) this.#band("x", start, start, { line: { color: cycle ? rule : ink, width: 1 } });
      if (!fits) continue;
      const text = label.length > room ? `${label.slice(0, room - 1)}…` : label;
      this.#label(text, ink, { x: start, xanchor: "left", yref: "y domain", y: 1, yanchor: "bottom" });
    }
  }

  #losses(losses) {
    const { alarm, paper } = this.theme;
    let last = -Infinity;
    for (const { start, end, label } of this.#visible("x", losses).slice(0, 200)) {
      this.#band("x", start, end, { fillcolor: alarm, opacity: 0.3, line: { color: alarm, width: 1 } });
      if (this.#pixels("x", start) - last < 120) continue;
      last = this.#pixels("x", start);
      this.#label(label, alarm, { x: start, yref: "y domain", y: 1, yanchor: "top", bgcolor: paper });
    }
  }
}
