// The scripts in this folder are joined into one module, which ends by calling start.
// Text from a trace only ever goes into textContent, or onto a canvas.

const PRINT_WIDTH = 840;

function start() {
  const root = document.documentElement;
  root.classList.add("scripted");

  const runs = (JSON.parse(document.getElementById("runs").textContent) ?? []).map((data) => new PackedRun(data));
  const timelines = [];
  for (const article of document.querySelectorAll("article")) {
    const timeline = article.querySelector("canvas") && new Timeline(article, runs);
    if (timeline) timelines.push(timeline);
    if (article.querySelector(".step-plot")) new StepPlot(article, runs, timeline);
    if (article.querySelector(".ops")) new OpTable(article.querySelector(".ops"));
  }

  const repaint = (width) => {
    const paints = new Paints();
    for (const timeline of timelines) timeline.repaint(paints, width);
  };
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => repaint());
  document.getElementById("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
    root.dataset.theme = dark ? "light" : "dark";
    repaint();
  });

  // A canvas is printed as it was last drawn, so it must turn light and narrow beforehand.
  let chosen;
  addEventListener("beforeprint", () => {
    chosen = root.dataset.theme;
    root.dataset.theme = "light";
    repaint(PRINT_WIDTH);
  });
  addEventListener("afterprint", () => {
    if (chosen) root.dataset.theme = chosen;
    else delete root.dataset.theme;
    repaint();
  });
  repaint();
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// leastBy returns the first item for which measure is least, or undefined if there is none.
function leastBy(items, measure) {
  let [best, least] = [undefined, Infinity];
  for (const item of items) {
    const value = measure(item);
    if (value < least) [best, least] = [item, value];
  }
  return best;
}

// indexesIn reads a list of numbers from an attribute, which may be missing.
function indexesIn(attribute) {
  return (attribute?.match(/\d+/g) ?? []).map(Number);
}

function counted(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

// formatTime writes nanoseconds finely enough to tell apart times that differ
// by step, or else to three digits.
function formatTime(ns, step = 0, largest = ns) {
  const [size, unit] = largest >= 1e9 ? [1e9, "s"] : largest >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  const decimals = step ? -Math.floor(Math.log10(step / size) + 1e-9) : 3 - String(Math.trunc(ns / size)).length;
  return `${(ns / size).toFixed(clamp(decimals, 0, 9))} ${unit}`;
}
