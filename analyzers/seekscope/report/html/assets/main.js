// Decodes the data, draws the pictures, and draws them again when the theme or the width changes.

async function decode(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function setDark(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  document.getElementById("theme").setAttribute("aria-pressed", dark);
}

async function main() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  setDark(system.matches);
  const data = await decode(document.getElementById("data").textContent);
  const page = {
    mixedShare: data.mixedShare,
    get theme() {
      return data.themes[root.dataset.theme];
    },
  };
  page.heatmaps = [...document.querySelectorAll(".heatmap")].map(
    (figure, index) => new Heatmap(figure, data.plots[index], data.cells[index], page),
  );
  const branches = data.trees.flatMap((tree) => tree ?? []);
  const trees = [...document.querySelectorAll(".tree")].flatMap((node, index) =>
    data.trees[index] ? new TreeMap(node, data.trees[index], branches, page) : [],
  );
  const pictures = [...page.heatmaps, ...trees];
  for (const picture of pictures) await picture.start();

  const redraw = () => pictures.forEach((picture) => picture.draw());
  const changeTheme = (dark) => {
    setDark(dark);
    redraw();
  };
  system.addEventListener("change", () => changeTheme(system.matches));
  document.getElementById("theme").addEventListener("click", () => changeTheme(root.dataset.theme !== "dark"));
  // Paper is white, whatever the screen shows.
  let wasDark;
  addEventListener("beforeprint", () => {
    wasDark = root.dataset.theme === "dark";
    changeTheme(false);
  });
  addEventListener("afterprint", () => changeTheme(wasDark));
  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(redraw, 150);
  });
  root.dataset.ready = "true";
}

main();
