// Directories by seek cost: a tree map, and a table that does the same from the keyboard.

const LISTED_DIRECTORIES = 8;

class TreeMap {
  current = 0;
  listed = LISTED_DIRECTORIES;

  // `all` has the branches of every tree on the page, which share one scale of area and of colour.
  constructor(root, branches, all, page) {
    Object.assign(this, { branches, page });
    this.costs = all.map(({ seconds, entries }) => seconds / entries).sort((a, b) => a - b);
    this.node = root.querySelector(".map");
    this.node.style.setProperty("--share", branches[0].seconds / Math.max(...all.map(({ seconds }) => seconds)));
    this.body = root.querySelector("tbody");
    // Start at the first directory that has more than one subdirectory.
    for (let only; (only = this.#children(this.current)).length === 1; ) {
      if (!this.#children(only[0]).length) break;
      this.current = only[0];
    }
  }

  async start() {
    await this.draw();
    this.node.on("plotly_treemapclick", ({ nextLevel }) => {
      if (nextLevel !== undefined) this.#enter(Number(nextLevel.slice(1)));
      return false;
    });
    this.node.on("plotly_hover", ({ points, event }) => {
      const index = Number(points[0].id.slice(1));
      const { entries, cost, each } = this.branches[index];
      const lines = [["directory", this.#path(index)], ["entries", count(entries)]];
      showTooltip([...lines, ["modelled seek time", `${cost}, ${each} for each entry`]], event);
    });
    this.node.on("plotly_unhover", hideTooltip);
  }

  async draw() {
    const { branches, node } = this;
    const { theme } = this.page;
    const ramp = theme.pair[0].slice(0, 9); // The part on which text stays legible.
    // A few extreme directories must not leave all the others in one shade.
    const [low, high] = [0.05, 0.95].map((share) => this.costs[Math.floor(share * this.costs.length)]);
    const strength = (cost) => clamp((cost - low) / (high - low || Infinity), 0, 1);
    const shade = ({ seconds, entries }) => ramp[Math.round(strength(seconds / entries) * (ramp.length - 1))];
    // Plotly refuses children that add up to a rounding error more than their parent.
    const own = branches.map(({ seconds }) => seconds);
    for (const { parent, seconds } of branches.slice(1)) own[parent] = Math.max(own[parent] - seconds, 0);
    const inView = (index) => index === this.current || branches[index].parent === null;
    const trace = {
      type: "treemap",
      ids: branches.map((_, index) => `d${index}`),
      parents: branches.map(({ parent }) => (parent === null ? "" : `d${parent}`)),
      labels: branches.map(({ name }) => plotlyText(name)),
      text: branches.map(({ cost }) => cost),
      values: own,
      level: `d${this.current}`,
      maxdepth: 3,
      marker: {
        colors: branches.map((branch, index) => (inView(index) ? theme.panel : shade(branch))),
        line: { color: theme.paper, width: 1 },
      },
      textfont: { color: theme.ink },
      tiling: { pad: 1 },
      pathbar: { visible: false },
      hoverinfo: "none",
    };
    const size = { width: node.clientWidth, height: node.clientHeight, margin: { l: 0, r: 0, t: 0, b: 0 } };
    this.#list();
    await Plotly.react(node, [trace], { ...baseLayout(theme), ...size }, PLOTLY_CONFIG);
  }

  #children(index) {
    const found = [...this.branches.keys()].filter((other) => this.branches[other].parent === index);
    return found.sort((a, b) => this.branches[b].seconds - this.branches[a].seconds);
  }

  #path(index) {
    const { name, parent } = this.branches[index];
    return parent ? `${this.#path(parent)}/${name}` : name;
  }

  #enter(index) {
    hideTooltip();
    this.current = index;
    this.listed = LISTED_DIRECTORIES;
    return this.draw();
  }

  #list() {
    const row = (index, text) => {
      const { entries, cost, each } = this.branches[index];
      const button = element("button", text);
      button.addEventListener("click", () => this.#enter(index).then(() => this.body.querySelector("button")?.focus()));
      const figures = [count(entries), cost, each].map((figure) => element("td", figure));
      for (const cell of figures) cell.className = "figure";
      return element("tr", element("td", index === this.current ? element("b", text) : button), ...figures);
    };
    const { parent } = this.branches[this.current];
    const below = this.#children(this.current);
    this.body.replaceChildren(
      ...(parent === null ? [] : [row(parent, "↑ up")]),
      ...[this.current, ...below.slice(0, this.listed)].map((index) => row(index, this.#path(index))),
      ...(below.length > this.listed ? [this.#rowForMore(below.length - this.listed)] : []),
    );
  }

  #rowForMore(hidden) {
    const button = element("button", `${count(hidden)} more`);
    button.addEventListener("click", () => {
      const first = this.body.rows.length - 1;
      this.listed = Infinity;
      this.#list();
      this.body.rows[first].querySelector("button").focus();
    });
    return element("tr", element("td", button));
  }
}
