// One heatmap figure: a panel for each input, with one view and one colour scale.

const CELL_PIXELS = 4;
const MARGIN = { l: 92, r: 4, t: 24, b: 44 };
const GUTTER_PIXELS = 84; // For the profile and the names of groups, which a narrow plot goes without.
const NARROW_PIXELS = 480;
const TICK_PIXELS = { category: 8, distance: 16 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity, Escape: Infinity };

class Heatmap {
  // `page` has the theme and the other heatmaps, whose time axes zoom with this one's.
  constructor(figure, plot, cellsBySide, page) {
    Object.assign(this, { figure, plot, page });
    this.view = { x: [0, plot.x.bins], y: [0, plot.y.bins] };
    this.panels = [...figure.querySelectorAll(".side")].map((side, index) => ({
      node: side.querySelector(".plot"),
      readout: side.querySelector(".cell"),
      cells: cellsBySide[index],
      annotations: plot.annotations[index],
      picked: null, // A position on each axis, so that it outlasts a zoom.
    }));
  }

  async start() {
    await this.draw();
    for (const panel of this.panels) this.#listen(panel);
    for (const button of this.figure.querySelectorAll("[data-zoom]")) {
      const picked = () => this.panels.find((panel) => panel.picked)?.picked;
      button.addEventListener("click", () => this.#zoom(Number(button.dataset.zoom), picked()));
    }
  }

  async draw() {
    const { plot, panels, page } = this;
    const { clientWidth, clientHeight } = panels[0].node;
    const narrow = clientWidth < NARROW_PIXELS;
    const left = plot.y.quantity === "category" ? 170 : MARGIN.l;
    const margin = { ...MARGIN, l: narrow ? Math.min(left - 28, 110) : left };
    const gutter = narrow ? 0 : GUTTER_PIXELS;
    const size = { x: clientWidth - margin.l - margin.r - gutter, y: clientHeight - margin.t - margin.b, gutter };
    const [x, y] = ["x", "y"].map((name) => {
      const finest = Math.max(...panels.map(({ cells }) => cells.steps[name]));
      return new Ruler(plot[name], this.view[name], size[name] / CELL_PIXELS, finest);
    });
    for (const panel of panels) {
      panel.grid = new Grid(plot, panel.cells, x, y);
      this.#keepPick(panel);
    }
    const peak = Math.max(...panels.map(({ grid }) => grid.peak));
    const ramps = plot.cycle ? page.theme.cycle : page.theme.pair;
    const shades = panels.map(({ grid }) => grid.shades(peak, ramps[0].length, page.mixedShare));
    if (!plot.cycle) this.#legend(ramps, shades, peak);
    this.frame = { size, outer: { margin, width: clientWidth, height: clientHeight } };
    panels.forEach((panel, index) => (panel.traces = this.#traces(panel.grid, shades[index], ramps)));
    await Promise.all(panels.map((panel) => this.#paint(panel)));
  }

  #paint(panel) {
    const { size, outer } = this.frame;
    return Plotly.react(panel.node, panel.traces, { ...this.#layout(panel, size), ...outer }, PLOTLY_CONFIG);
  }

  #traces(grid, z, ramps) {
    const colours = ramps.flat();
    const image = {
      type: "heatmap",
      x: grid.x.edges(),
      y: grid.y.edges(),
      z,
      zmin: 0,
      zmax: colours.length - 1,
      colorscale: colours.map((colour, index) => [index / (colours.length - 1), colour]),
      showscale: false,
      hoverinfo: "none",
      hoverongaps: false,
    };
    if (this.plot.y.quantity === "address" || !this.frame.size.gutter) return [image];
    const bars = this.plot.layers.map((_, layer) => ({
      type: "bar",
      orientation: "h",
      xaxis: "x2",
      x: grid.profile(layer),
      y0: grid.y.start(0.5),
      dy: grid.y.step,
      marker: { color: ramps[layer][ramps[layer].length >> 1], line: { width: 0 } },
      hoverinfo: "skip",
    }));
    return [image, ...bars];
  }

  #layout(panel, size) {
    const { plot, view } = this;
    const { theme } = this.page;
    const { shapes, annotations } = new Overlay(plot, panel.annotations, view, size, theme);
    if (panel.picked) {
      const { x, y } = panel.grid;
      const [column, line] = this.#cellAt(panel, panel.picked);
      const corners = { x0: x.start(column), x1: x.start(column + 1), y0: y.start(line), y1: y.start(line + 1) };
      shapes.push({ type: "rect", ...corners, line: { color: theme.alarm, width: 3 } });
    }
    const share = size.x / (size.x + size.gutter);
    const tickPixels = TICK_PIXELS[plot.y.quantity] ?? 24;
    return {
      ...baseLayout(theme),
      xaxis: { ...axisLayout(plot.x, view.x, size.x, 70, theme), domain: [0, share], showgrid: false, ticks: "outside" },
      yaxis: { ...axisLayout(plot.y, view.y, size.y, tickPixels, theme), ...(size.gutter ? {} : { title: {} }) },
      xaxis2: { domain: [share + (1 - share) / 12, 1], visible: false, fixedrange: true },
      barmode: "stack",
      bargap: 0,
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A swipe scrolls the page.
      shapes,
      annotations,
    };
  }

  #legend(ramps, shades, peak) {
    const used = new Set(shades.flat(2).flatMap((shade) => (shade === null ? [] : Math.floor(shade / ramps[0].length))));
    const keys = [...this.plot.layers, "both"].flatMap((name, ramp) => {
      const swatch = element("i");
      swatch.style.background = `linear-gradient(to right, ${ramps[ramp].join()})`;
      return used.has(ramp) ? [name, swatch] : [];
    });
    const scale = `1 to ${count(peak)} ${this.plot.unit} a cell, log scale`;
    this.figure.querySelector(".legend").replaceChildren(...keys, scale);
  }

  #cellAt({ grid }, { x, y }) {
    return [grid.x.place(x), grid.y.place(y)];
  }

  #describe(panel, point) {
    const holding = (bands, position) =>
      bands.filter(({ start, end, label }) => label && start <= position && position < end);
    const { marks, losses, groups, regions } = panel.annotations;
    return [
      ...panel.grid.describe(...this.#cellAt(panel, point)),
      ...holding(marks, point.x).map(({ label }) => [this.plot.cycle ? "directory" : "phase", label]),
      ...holding(groups, point.y).map(({ label }) => ["near group", label]),
      ...holding(regions, point.y).map(({ label }) => ["near", label]),
      ...holding(losses, point.x).map(({ label }) => ["warning", label]),
    ];
  }

  #pick(panel, { x, y }) {
    panel.picked = { x, y };
    this.#keepPick(panel);
    this.#paint(panel);
  }

  // Cells change with the view. The pick moves to the nearest filled one, or ends if it is out of view.
  #keepPick(panel) {
    const { grid, picked } = panel;
    const cell = picked && this.#cellAt(panel, picked);
    if (cell && !grid.total(...cell)) {
      const found = grid.holds(...cell) && grid.nearest(cell);
      panel.picked = found ? grid.centre(found) : null;
    }
    panel.readout.replaceChildren(...(panel.picked ? paragraphs(this.#describe(panel, panel.picked)) : []));
  }

  #listen(panel) {
    const { node } = panel;
    node.on("plotly_hover", ({ points, event }) => showTooltip(this.#describe(panel, points[0]), event));
    node.on("plotly_unhover", hideTooltip);
    node.on("plotly_click", ({ points }) => this.#pick(panel, points[0]));
    node.on("plotly_doubleclick", () => this.#zoom(Infinity));
    node.on("plotly_relayout", () => this.#show({ x: node.layout.xaxis.range, y: node.layout.yaxis.range }));
    node.addEventListener("pointerdown", () => node.focus({ preventScroll: true }));
    node.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS) this.#step(panel, ...ARROWS[event.key]);
      else if (event.key in ZOOM_KEYS) this.#zoom(ZOOM_KEYS[event.key], panel.picked);
      else return;
      event.preventDefault();
    });
  }

  #step(panel, across, up) {
    const { grid } = panel;
    const from = panel.picked && this.#cellAt(panel, panel.picked);
    const found = from ? grid.next(from, across, up) : grid.next([-1, 0], 1, 0);
    if (found) return this.#pick(panel, grid.centre(found));
    const beyond = from && grid.nextOutOfView(from, across, up);
    if (!beyond) return;
    panel.picked = beyond;
    const moved = (name) => {
      const [low, high] = this.view[name];
      const inView = low <= beyond[name] && beyond[name] < high;
      return inView ? [low, high] : this.#around(name, beyond[name], high - low);
    };
    this.#show({ x: moved("x"), y: moved("y") });
  }

  // Returns a range of an axis with `centre` in its middle, or as near to that as the axis allows.
  #around(name, centre, length) {
    const start = clamp(Math.round(centre - length / 2), 0, this.plot[name].bins - length);
    return [start, start + length];
  }

  #zoom(factor, centre) {
    const scaled = (name) => {
      const { bins, mergeable } = this.plot[name];
      const [low, high] = this.view[name];
      // Zooming in on seek distances stretches only time, so that both signs stay in view.
      const keep = name === "y" && !mergeable && this.plot.x.mergeable && factor < 1;
      const length = Math.min((high - low) * (keep ? 1 : factor), bins);
      return keep ? [low, high] : this.#around(name, centre?.[name] ?? (low + high) / 2, length);
    };
    if (factor === Infinity) for (const each of this.#linked()) each.view.y = [0, each.plot.y.bins];
    this.#show({ x: scaled("x"), y: scaled("y") });
  }

  #show(view) {
    hideTooltip();
    for (const name of ["x", "y"]) {
      const { bins } = this.plot[name];
      const least = Math.min(4, bins);
      const low = clamp(Math.floor(view[name][0]), 0, bins - least);
      this.view[name] = [low, clamp(Math.ceil(view[name][1]), low + least, bins)];
    }
    for (const heatmap of this.#linked()) {
      heatmap.view.x = this.view.x;
      heatmap.draw();
    }
  }

  // Returns the heatmaps that share this one's x axis, itself included.
  #linked() {
    const timed = (heatmap) => heatmap.plot.x.quantity === "time";
    return timed(this) ? this.page.heatmaps.filter(timed) : [this];
  }
}
