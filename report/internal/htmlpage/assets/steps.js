
// A table whose longest time is under a limit has a unit, of so many nanoseconds, and so many decimals; see units.ScaleFor.
const SCALES = [[1e5, "µs", 1e3, 2], [1e6, "µs", 1e3, 1], [1e7, "ms", 1e6, 3], [1e9, "ms", 1e6, 2], [1e10, "ms", 1e6, 1], [Infinity, "s", 1e9, 2]];

// A StepPlot lets a step be picked from the plot of each step's latency, with the pointer or the keys.
class StepPlot {
  constructor(article, runs, timeline) {
    this.plot = article.querySelector(".step-plot");
    this.svg = this.plot.querySelector("svg");
    const points = this.svg.querySelectorAll(".picked-point");
    this.picks = [...article.querySelectorAll(".pick")].map((panel, i) => new Pick(panel, runs[panel.dataset.run], (pick, tellTimeline) => {
      const [across, down] = this.place(pick.step);
      points[i].setAttribute("cx", `${100 * across}%`);
      points[i].setAttribute("cy", `${100 * down}%`);
      this.active = pick;
      points.forEach((point, n) => point.classList.toggle("active", n === i));
      if (tellTimeline && !pick.run.untraced) timeline?.showStep(pick.side, pick.step.index);
    }));
    for (const pick of this.picks) pick.goTo(pick.run.first, false);
    if (timeline) timeline.onStep = (side, index) => this.picks.find((pick) => pick.side === side).goTo(index, false);

    Object.assign(this.plot, { tabIndex: 0, role: "application", ariaLabel: "Pick a step" });
    this.plot.setAttribute("aria-describedby", `${article.id}-picking`);
    this.plot.addEventListener("keydown", (event) => this.press(event));
    this.plot.addEventListener("click", (event) => {
      const { pick, step } = this.nearest(event);
      pick.goTo(step.index);
    });
    this.plot.addEventListener("pointermove", (event) => {
      if (event.pointerType === "touch") return;
      const { pick, step } = this.nearest(event);
      showTip([`${pick.run.noun} ${step.index + 1}: ${formatTime(step.length)}`, ...(pick.side ? [pick.name] : [])], event.clientX, event.clientY);
    });
    this.plot.addEventListener("pointerleave", hideTip);
  }

  // place returns how far across and down the plot a step is drawn, from 0 to 1, as charts.go does.
  place(step) {
    this.axes ??= { low: Number(this.plot.dataset.low), high: Number(this.plot.dataset.high), steps: Number(this.plot.dataset.steps) };
    const { low, high, steps } = this.axes;
    return [(step.index + 0.5) / steps, 1 - clamp((step.length - low) / Math.max(high - low, 1), 0, 1)];
  }

  // nearest returns the step of either side that is drawn nearest to the pointer.
  nearest({ clientX, clientY }) {
    // The svg's own box would take in its labels in Firefox.
    const [outer, style] = [this.plot.getBoundingClientRect(), getComputedStyle(this.plot)];
    const [left, top] = [outer.left + parseFloat(style.paddingLeft), outer.top + parseFloat(style.paddingTop)];
    const [width, height] = [outer.right - parseFloat(style.paddingRight) - left, outer.bottom - parseFloat(style.paddingBottom) - top];
    const distance = (step) => {
      const [across, down] = this.place(step);
      return Math.hypot(left + across * width - clientX, top + down * height - clientY);
    };
    return leastBy(this.picks.map((pick) => ({ pick, step: leastBy(pick.run.steps, distance) })), ({ step }) => distance(step));
  }

  press(event) {
    const pick = this.active;
    const other = this.picks.find((p) => p !== pick);
    const toOtherSide = other && (() => other.goTo(other.step.index));
    const action = {
      ArrowLeft: () => pick.move(-1), ArrowRight: () => pick.move(1), Home: () => pick.goTo(0), End: () => pick.goTo(pick.run.count),
      ArrowUp: toOtherSide, ArrowDown: toOtherSide,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTip();
    action();
  }
}

// A Pick is the step that is picked on one side. It shows that step's ledger beside the typical one's.
class Pick {
  constructor(panel, run, onChange) {
    Object.assign(this, { panel, run, onChange, side: panel.dataset.side, name: panel.dataset.name, number: panel.querySelector("input") });
    this.number.max = run.count;
    this.number.addEventListener("change", () => this.goTo(this.number.value ? this.number.valueAsNumber - 1 : this.step.index));
    const actions = {
      previous: () => this.move(-1),
      next: () => this.move(1),
      typical: () => this.goTo(run.first),
      slowest: () => this.goTo(leastBy(run.steps, (step) => -step.length).index),
    };
    for (const button of panel.querySelectorAll("[data-pick]")) button.addEventListener("click", actions[button.dataset.pick]);
  }

  move(by) {
    const { steps } = this.run;
    this.goTo(steps[clamp(steps.indexOf(this.step) + by, 0, steps.length - 1)].index);
  }

  // goTo picks the step that is nearest to an index.
  goTo(index, tellTimeline = true) {
    const { run } = this;
    const step = (this.step = leastBy(run.steps, (s) => Math.abs(s.index - index)));
    this.number.value = step.index + 1;
    const untraced = run.untraced ? " It was timed with tracing off, so it has no spans, and its time in the runtime is one row." : "";
    this.panel.querySelector(".picked").replaceChildren(
      element("b", `${run.noun} ${step.index + 1} of ${run.count} takes ${formatTime(step.length)}.`), ` ${step.remark}${untraced}`);
    this.showLedger();
    this.onChange(this, tellTimeline);
  }

  showLedger() {
    const { run, step } = this;
    const typicalLength = run.typical.reduce((sum, time) => sum + time, 0);
    const longest = Math.max(step.length, typicalLength, 1);
    const [, unit, size, decimals] = SCALES.find(([limit]) => longest < limit);
    const number = (ns) => (ns / size).toFixed(decimals);
    const signed = (ns) => (Number(number(ns)) === 0 ? number(0) : `${ns > 0 ? "+" : ""}${number(ns)}`);

    const table = this.panel.querySelector("table");
    table.replaceChildren();
    const headings = [`Ledger (${unit})`, "this step", "typical", "extra"].map((text) => Object.assign(element("th", text), { scope: "col" }));
    table.createTHead().insertRow().append(...headings);
    const body = table.createTBody();
    const addRow = (name, time, typical) => {
      const row = body.insertRow();
      row.append(Object.assign(element("th", name), { scope: "row" }), ...[number(time), number(typical), signed(time - typical)].map((text) => element("td", text)));
      return row;
    };
    run.ledgers.rows.forEach((name, i) => {
      if (!step.times[i] && !run.typical[i]) return;
      const bucket = name.split(".")[0];
      const row = addRow(run.untraced && name === "unresolved" ? "in the runtime" : name, step.times[i], run.typical[i]);
      const bar = element("span", "", `share ${bucket}`);
      bar.style.width = `${(100 * step.times[i]) / longest}%`;
      row.cells[0].append(bar);
    });
    addRow("wall", step.length, typicalLength).className = "whole";
  }
}
