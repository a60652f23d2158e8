// Counting sparse cells into the grid that a view shows. Positions are in bins of the axes.

// The part of an axis that is in view, cut into at most `most` places of `step` bins each.
// The data may have merged its bins already, so a step is a multiple of `finest`.
class Ruler {
  constructor(axis, [low, high], most, finest) {
    this.axis = axis;
    this.step = axis.mergeable ? Math.ceil((high - low) / most / finest) * finest : 1;
    this.first = Math.floor(low / this.step) * this.step;
    this.size = Math.ceil((high - this.first) / this.step);
  }

  place(position) {
    return Math.floor((position - this.first) / this.step);
  }

  start(place) {
    return this.first + place * this.step;
  }

  edges() {
    return Array.from({ length: this.size + 1 }, (_, place) => this.start(place));
  }

  label(place) {
    const last = Math.min(this.start(place + 1), this.axis.bins) - 1;
    const ends = [this.axis.lows[this.start(place)], this.axis.highs[last]];
    if (ends[0].startsWith("-") && this.axis.quantity === "distance") ends.reverse();
    return ends[0] === ends[1] ? ends[0] : ends.join(" to ");
  }
}

// The counts of one input in the current view, by layer and in total.
class Grid {
  constructor(plot, cells, x, y) {
    Object.assign(this, { plot, cells, x, y });
    this.layers = plot.layers.map(() => new Float64Array(x.size * y.size));
    this.totals = new Float64Array(x.size * y.size);
    this.#eachRow((row, column, bottom, top) => {
      for (let line = bottom; line <= top; line++) {
        this.layers[cells.layer[row]][line * x.size + column] += cells.weight[row];
        this.totals[line * x.size + column] += cells.weight[row];
      }
    });
    this.peak = this.totals.reduce((most, total) => Math.max(most, total), 2);
  }

  #eachRow(visit) {
    const { cells, x, y } = this;
    for (let row = 0; row < cells.x.length; row++) {
      const column = x.place(cells.x[row]);
      if (column < 0 || column >= x.size) continue;
      const top = y.place(cells.y[row] + cells.height[row]);
      visit(row, column, Math.max(y.place(cells.y[row]), 0), Math.min(top, y.size - 1));
    }
  }

  holds(column, line) {
    return column >= 0 && column < this.x.size && line >= 0 && line < this.y.size;
  }

  total(column, line) {
    return this.holds(column, line) ? this.totals[line * this.x.size + column] : 0;
  }

  centre([column, line]) {
    return { x: this.x.start(column + 0.5), y: this.y.start(line + 0.5) };
  }

  // Returns the filled cell that is nearest to this one, or null if none is in view.
  nearest([column, line]) {
    let best = { cell: null, away: Infinity };
    this.totals.forEach((total, index) => {
      const cell = [index % this.x.size, Math.floor(index / this.x.size)];
      const away = Math.hypot(cell[0] - column, cell[1] - line);
      if (total && away < best.away) best = { cell, away };
    });
    return best.cell;
  }

  // Returns each cell's colour as ramp * levels + level, by the rule of heatmap/renderers/colours.py.
  shades(peak, levels, mixedShare) {
    return Array.from({ length: this.y.size }, (_, line) =>
      Array.from({ length: this.x.size }, (_, column) => {
        const total = this.total(column, line);
        if (!total) return null;
        const counts = this.layers.map((layer) => layer[line * this.x.size + column]);
        const most = Math.max(...counts);
        const mixed = !this.plot.cycle && total - most >= total * mixedShare;
        const level = Math.round((Math.log(total) / Math.log(peak)) * (levels - 1));
        return (mixed ? 2 : counts.indexOf(most)) * levels + level;
      }),
    );
  }

  profile(layer) {
    const { size } = this.x;
    return Array.from({ length: this.y.size }, (_, line) =>
      this.layers[layer].subarray(line * size, (line + 1) * size).reduce((a, b) => a + b, 0),
    );
  }

  // Returns the filled cell that an arrow key leads to, or null. Sideways, it is the nearest in height.
  next([column, line], across, up) {
    const { x, y } = this;
    for (let at = line + up; up && at >= 0 && at < y.size; at += up) {
      if (this.total(column, at)) return [column, at];
    }
    for (let at = column + across; across && at >= 0 && at < x.size; at += across) {
      for (let away = 0; away < y.size; away++) {
        const found = [line + away, line - away].find((other) => this.total(at, other));
        if (found !== undefined) return [at, found];
      }
    }
    return null;
  }

  // Returns the position of the event that an arrow key leads to where `next` finds none, or null.
  nextOutOfView([column, line], across, up) {
    const { cells, x, y } = this;
    let best = { position: null, ahead: Infinity, aside: Infinity };
    for (let row = 0; row < cells.x.length; row++) {
      const level = clamp(y.start(line), cells.y[row], cells.y[row] + cells.height[row]);
      const [right, above] = [x.place(cells.x[row]) - column, y.place(level) - line];
      const [ahead, aside] = [right * across + above * up, Math.abs(across ? above : right)];
      if (ahead <= 0 || (up && aside)) continue;
      if (ahead < best.ahead || (ahead === best.ahead && aside < best.aside)) {
        best = { position: { x: cells.x[row] + 0.5, y: level + 0.5 }, ahead, aside };
      }
    }
    return best.position;
  }

  // Returns lines of [label, text] that say what is in a cell.
  describe(column, line) {
    const { plot, cells, x, y } = this;
    const total = this.total(column, line);
    const layers = plot.layers
      .map((name, layer) => [name, this.layers[layer][line * x.size + column]])
      .filter(([name, weight]) => name && weight)
      .map(([name, weight]) => `${name} ${count(weight)}`);
    const processes = new Map();
    const owners = new Map();
    const add = (sums, name, weight) => name && sums.set(name, (sums.get(name) ?? 0) + weight);
    this.#eachRow((row, at, bottom, top) => {
      if (at !== column || line < bottom || line > top) return;
      add(processes, cells.processes[cells.process[row]], cells.weight[row]);
      add(owners, cells.owners[cells.owner[row]], cells.weight[row]);
    });
    return [
      [plot.unit, layers.join(", ") || count(total)],
      [plot.x.title, x.label(column)],
      [plot.y.title, y.label(line)],
      ...heaviest("process", processes, total, 3),
      ...heaviest("file", owners, total, 5),
    ];
  }
}

function heaviest(label, sums, total, most) {
  const top = [...sums].sort((a, b) => b[1] - a[1]).slice(0, most);
  const rest = top.reduce((left, [, weight]) => left - weight, total);
  if (top.length && rest) top.push(["others", rest]);
  return top.map(([name, weight]) => [label, `${name} (${count(weight)})`]);
}
