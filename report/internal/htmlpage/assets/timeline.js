
const ZOOM = 2;
const SHORTEST_VIEW = 100; // ns
const KEYS = {
  "+": "in", "=": "in", "-": "out", 0: "reset", ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down",
  n: "next", p: "previous", Enter: "fit",
};
// A step shows a finding if the finding's spans take more than this share of it.
const LEAST_SHARE_OF_FINDING = 0.01;
// A selected span is scrolled so many pixels clear of the window's edges.
const SCROLL_MARGIN = 16;

// A Timeline keeps an article's runs on one axis, and answers the buttons and keys.
// A choice, as this.selected and this.hovered are, is a track and a block of it.
class Timeline {
  constructor(article, packedRuns) {
    this.article = article;
    this.card = article.querySelector(".timeline");
    this.area = this.card.querySelector(".runs");
    this.banner = this.card.querySelector(".marked");
    this.sides = [...this.area.querySelectorAll("canvas")].map((canvas) => new Run(canvas, packedRuns[canvas.dataset.run]));
    this.view = {};
    this.selected = null; // by a click, a tap or a key
    this.hovered = null; // it also has the pointer's place, and lacks a block over a lane's name
    this.marked = null; // the button whose spans are highlighted
    this.onStep = null; // is told when the timeline turns to another step by itself
    this.refit();

    article.addEventListener("click", (event) => this.click(event.target));
    article.addEventListener("keydown", (event) => this.press(event));
    this.card.addEventListener("focusout", (event) => this.card.contains(event.relatedTarget) || this.select(null));
    addEventListener("scroll", () => (this.hovered || this.selected) && this.hover(null), { passive: true });
    addEventListener("popstate", (event) => this.goBack(event.state));
    for (const run of this.sides) watchPointer(this, run);
    new ResizeObserver(() => this.drawSoon()).observe(this.area);
  }

  // runs are the sides that have spans to draw.
  get runs() {
    return this.sides.filter((run) => run.step);
  }

  get tracks() {
    return this.runs.flatMap((run) => run.tracks);
  }

  showStep(side, index) {
    const run = this.sides.find((r) => r.side === side);
    if (!run || run.index === index) return;
    run.setStep(index);
    this.refit();
    this.mark(this.marked);
  }

  // turnTo is showStep, for a step that was not picked from the plot.
  turnTo(run, index) {
    this.showStep(run.side, index);
    if (!run.packed.untraced) this.onStep?.(run.side, index);
  }

  // refit shows the whole of each side's step.
  refit() {
    this.length = Math.max(SHORTEST_VIEW, ...this.runs.map((run) => run.step.length));
    this.card.querySelector("[data-do=lanes]").hidden = !this.runs.some((run) => run.foldable);
    this.showLanes(Boolean(this.allLanes));
    this.show(0, this.length);
  }

  // repaint takes a width for paper, and none for the screen.
  repaint(paints, width) {
    Object.assign(this, { paints, width });
    this.draw();
  }

  draw() {
    const outlined = [this.selected, this.hovered].filter((choice) => choice?.block);
    for (const run of this.runs) run.draw(this.view, this.paints, outlined, this.width);
    const { from, to } = this.view;
    const [first, last] = [from, to].map((time) => formatTime(time, (to - from) / 100, to));
    this.card.querySelector(".range").textContent = this.runs.length ? `In view: ${first} to ${last}.` : "";
    this.placeTip();
  }

  drawSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  // show moves the view. A span that leaves it is no longer selected.
  show(from, length) {
    length = clamp(length, SHORTEST_VIEW, this.length);
    from = clamp(from, 0, this.length - length);
    Object.assign(this.view, { from, to: from + length });
    if (this.selected && !this.selected.track.run.inView(this.selected.block)) this.select(null);
    this.hover(null);
  }

  pan(share) {
    const length = this.view.to - this.view.from;
    this.show(this.view.from + share * length, length);
  }

  // zoomAt keeps a time in its place.
  zoomAt(factor, time) {
    const { from, to } = this.view;
    const length = clamp((to - from) / factor, SHORTEST_VIEW, this.length);
    this.show(time - ((time - from) * length) / (to - from), length);
  }

  // zoom centres on the selected span, or else on the longest highlighted one in view, or else keeps the middle.
  zoom(factor) {
    const { from, to } = this.view;
    const lit = this.marked ? this.tracks.flatMap(({ run, blocks }) => blocks.filter((block) => run.isLit(block) && run.inView(block))) : [];
    const block = this.selected?.block ?? leastBy(lit, (b) => -b.length) ?? { start: from, end: to };
    const length = clamp((to - from) / factor, SHORTEST_VIEW, this.length);
    this.show((Math.max(block.start, from) + Math.min(block.end, to) - length) / 2, length);
  }

  fit(block, margin = 0.25) {
    const length = Math.max(block.length * (1 + 2 * margin), SHORTEST_VIEW);
    this.show((block.start + block.end - length) / 2, length);
  }

  click(target) {
    const button = target.closest("button") ?? (getSelection().isCollapsed ? target.closest(".finding")?.querySelector(".mark") : null);
    if (button?.matches(".other-step")) {
      const run = this.sides.find(({ canvas }) => canvas.parentNode.contains(button));
      this.turnTo(run, run.otherStep());
      if (button.hidden) this.area.focus({ preventScroll: true });
    } else if (button?.dataset.do) {
      this.act(button.dataset.do);
    } else if (button?.matches(".mark") && this.card.contains(button)) {
      this.mark(button.ariaPressed === "true" ? null : button);
    } else if (button?.matches(".mark")) {
      this.comeFrom(button);
    }
  }

  // comeFrom highlights what a button elsewhere in the page stands for, and jumps here. Back undoes the jump.
  comeFrom(button) {
    history.replaceState({ article: this.article.id, button: [...this.article.querySelectorAll(".mark")].indexOf(button) }, "");
    history.pushState(null, "");
    this.mark(button);
    // What happens only now and then is not in the typical step.
    const share = button.closest(".finding") ? LEAST_SHARE_OF_FINDING : 0;
    if (!button.dataset.row && !this.runs.some((run) => run.hasLit(run.step, share))) {
      for (const run of this.sides) this.turnTo(run, run.stepWithLit(share) ?? run.index);
    }
    this.show(0, this.length);
    this.area.focus({ preventScroll: true });
    this.card.parentNode.scrollIntoView();
  }

  // goBack returns to the button that was jumped from. The timeline may have pushed it down meanwhile.
  goBack(state) {
    if (state?.article !== this.article.id) return;
    requestAnimationFrame(() => this.article.querySelectorAll(".mark")[state.button]?.focus());
  }

  act(action) {
    const actions = {
      in: () => this.zoom(ZOOM),
      out: () => this.zoom(1 / ZOOM),
      reset: () => this.show(0, this.length),
      left: () => this.pan(-0.2),
      right: () => this.pan(0.2),
      up: () => this.changeTrack(-1),
      down: () => this.changeTrack(1),
      next: () => this.advance(1),
      previous: () => this.advance(-1),
      fit: () => this.selected && this.fit(this.selected.block),
      clear: () => this.mark(null),
      lanes: () => this.showLanes(!this.allLanes),
    };
    actions[action]();
  }

  // press answers the keys wherever the focus is in the timeline, its buttons included, and Escape anywhere in the article.
  press(event) {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input")) return;
    if (key === "Escape") return this.act("clear");
    if (!KEYS[key] || !this.card.contains(target) || (key === "Enter" && target.matches("button"))) return;
    event.preventDefault();
    this.act(KEYS[key]);
  }

  showLanes(all) {
    this.allLanes = all;
    this.card.querySelector("[data-do=lanes]").setAttribute("aria-pressed", all);
    for (const run of this.runs) run.layOut(all || !run.foldable);
    this.select(null);
  }

  // mark highlights what a button stands for: a row of the ledger, or listed classes.
  mark(button) {
    this.marked = button;
    const row = button?.dataset.row;
    for (const other of this.article.querySelectorAll(".mark")) {
      other.setAttribute("aria-pressed", other === button || (Boolean(row) && other.dataset.row === row));
    }
    for (const run of this.sides) {
      const inRow = () => run.classes.flatMap((c, i) => (c.row === row || c.row.startsWith(`${row}.`) ? [i] : []));
      run.lit = button && new Set(row ? inRow() : indexesIn(button.dataset[run.side === "B" ? "b" : "a"]));
    }
    if (!button && this.banner.contains(document.activeElement)) this.area.focus({ preventScroll: true });
    this.banner.hidden = !button;
    this.select(null);
    if (!button) return;

    const found = this.runs.map((run) => ({
      run, spans: run.countLit(run.spans), shown: run.countLit(run.tracks.slice(1).map((t) => t.blocks)),
    }));
    // Most of what is highlighted must be in sight.
    if (found.some(({ spans, shown }) => spans > 2 * shown)) this.showLanes(true);
    const counts = found.map(({ run, spans }) => {
      const count = spans ? counted(spans, "span") : run.countLit([run.step.strip]) ? "time between spans" : "nothing";
      return run.side ? `${count} in ${run.name}` : count;
    });
    const merged = !row && this.runs.some((run) => run.spans.some((track) => track.some((block) => block.count)));
    const text = `: ${counts.join(", ") || "no spans are drawn"}.${merged ? " Merged spans may hide more." : ""}`;
    this.banner.firstChild.replaceChildren(element("b", button.dataset.name ?? button.textContent), text);
  }

  changeTrack(by) {
    const tracks = this.tracks.filter((track) => track.blocks.length);
    const track = tracks[clamp(this.selected ? tracks.indexOf(this.selected.track) + by : 0, 0, tracks.length - 1)];
    const time = Math.max(this.selected?.block.start ?? 0, this.view.from);
    if (track) this.goTo(track, leastBy(track.blocks, (block) => Math.max(block.start - time, time + 1 - block.end, 0)));
  }

  // advance goes to the next or previous highlighted block, on through other tracks.
  advance(by) {
    const stops = this.tracks.flatMap((track) => track.blocks.map((block) => ({ track, block })));
    let at = stops.findIndex(({ block }) => block === this.selected?.block);
    if (at < 0) at = stops.findIndex(({ block }) => block.end > this.view.from) - by;
    for (let i = 1; i <= stops.length; i++) {
      const { track, block } = stops.at((at + i * by) % stops.length);
      if (track.run.isLit(block)) return this.goTo(track, block);
    }
  }

  // goTo selects a block, and moves both the view and the window until it can be seen.
  goTo(track, block) {
    const { from, to } = this.view;
    const length = to - from;
    const fillsView = block.start <= from && block.end >= to;
    if (block.length && block.length < length / 1000) this.fit(block, 25);
    else if (!fillsView && (block.start < from || block.end > to)) this.show(block.start - Math.max(length - block.length, length / 5) / 2, length);
    this.select({ track, block });
    this.draw();
    const { top, bottom } = this.boxOf(this.selected);
    const covered = this.article.querySelector("nav").offsetHeight + this.banner.offsetHeight; // Both stick to the window's top.
    scrollBy(0, Math.min(top - covered - SCROLL_MARGIN, 0) + Math.max(bottom + SCROLL_MARGIN - document.documentElement.clientHeight, 0));
  }

  select(choice) {
    this.selected = choice?.block ? choice : null;
    this.card.querySelector(".spoken").textContent = this.selected ? choice.track.run.describe(choice).join(". ") : "";
    this.hover(null);
  }

  hover(choice, pointer) {
    this.hovered = choice ? { ...choice, x: pointer.clientX, y: pointer.clientY } : null;
    this.drawSoon();
  }

  // boxOf returns where a choice lies in the window.
  boxOf({ track, block }) {
    const canvas = track.run.canvas.getBoundingClientRect();
    return { left: canvas.left + track.run.edges(block)[0], top: canvas.top + track.y, bottom: canvas.top + track.y + track.height };
  }

  // placeTip describes what the pointer is on, or else what is selected, for as long as that is in the window.
  placeTip() {
    const { hovered, selected } = this;
    const box = hovered ? { left: hovered.x, top: hovered.y, bottom: hovered.y } : selected && this.boxOf(selected);
    const shown = Boolean(box) && box.bottom > 0 && box.top < innerHeight;
    if (shown) showTip((hovered ?? selected).track.run.describe(hovered ?? selected), box.left, box.top, box.bottom);
    else if (this.hasTip) hideTip(); // Otherwise it belongs to another part of the page.
    this.hasTip = shown;
  }
}
