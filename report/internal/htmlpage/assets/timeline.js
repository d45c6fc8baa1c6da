
const ZOOM = 2;
const SHORTEST_VIEW = 100; // ns

// A Timeline keeps an article's runs on one axis, and answers the pointer and keys.
class Timeline {
  constructor(article, data) {
    this.article = article;
    this.section = article.querySelector(".timeline");
    this.area = this.section.querySelector(".runs");
    this.banner = this.section.querySelector(".marked");
    this.runs = [...this.area.querySelectorAll("canvas")].map((canvas) => new Run(canvas, data));
    this.length = Math.max(SHORTEST_VIEW, ...this.runs.map((run) => run.step.length));
    this.view = { from: 0, to: this.length };
    this.chosen = null; // the track and block that the pointer or keys are on
    this.marked = null; // the button whose spans are highlighted
    this.section.querySelector("[data-do=lanes]").hidden = !this.runs.some((run) => run.foldable);

    article.addEventListener("click", (event) => this.click(event.target));
    this.area.addEventListener("keydown", (event) => this.press(event));
    this.area.addEventListener("blur", () => this.choose(null));
    addEventListener("scroll", () => this.chosen && this.choose(this.byKey ? this.chosen : null), { passive: true });
    for (const run of this.runs) this.watchPointer(run);
    new ResizeObserver(() => this.drawSoon()).observe(this.area);
  }

  // repaint takes a width for paper, and none for the screen.
  repaint(paints, width) {
    Object.assign(this, { paints, width });
    this.draw();
  }

  draw() {
    for (const run of this.runs) run.draw(this.view, this.paints, this.chosen?.block && this.chosen, this.width);
    const { from, to } = this.view;
    const [first, last] = [from, to].map((time) => formatTime(time, (to - from) / 100, to));
    this.section.querySelector(".range").textContent = `In view: ${first} to ${last}.`;
  }

  drawSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  show(from, length) {
    length = clamp(length, SHORTEST_VIEW, this.length);
    from = clamp(from, 0, this.length - length);
    Object.assign(this.view, { from, to: from + length });
    this.drawSoon();
  }

  pan(share) {
    const length = this.view.to - this.view.from;
    this.show(this.view.from + share * length, length);
  }

  // zoom keeps the time at in its place: by default the chosen block, or the middle.
  zoom(factor, at) {
    const { from, to } = this.view;
    const block = this.chosen?.block;
    at ??= block ? clamp(block[START] + block[LENGTH] / 2, from, to) : (from + to) / 2;
    const length = clamp((to - from) / factor, SHORTEST_VIEW, this.length);
    this.show(at - ((at - from) * length) / (to - from), length);
  }

  fit(block, margin = 0.25) {
    const length = Math.max(block[LENGTH] * (1 + 2 * margin), SHORTEST_VIEW);
    this.show(block[START] + block[LENGTH] / 2 - length / 2, length);
  }

  click(target) {
    const button = target.closest("button") ?? (getSelection().isCollapsed ? target.closest(".finding")?.querySelector(".mark") : null);
    if (button?.matches(".mark")) {
      const elsewhere = !this.section.contains(button);
      this.mark(button === this.marked && !elsewhere ? null : button);
      if (elsewhere) {
        this.show(0, this.length);
        this.area.focus({ preventScroll: true });
        this.section.scrollIntoView();
      }
    } else if (button?.dataset.do) {
      this.act(button.dataset.do);
    }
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
      fit: () => this.chosen?.block && this.fit(this.chosen.block),
      clear: () => this.mark(null),
      lanes: () => this.showLanes(!this.allLanes),
    };
    actions[action]();
    if (action !== "clear") this.choose(this.byKey ? this.chosen : null);
  }

  press(event) {
    const action = {
      "+": "in", "=": "in", "-": "out", 0: "reset", ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down",
      n: "next", p: "previous", Enter: "fit", Escape: "clear",
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.act(action);
  }

  showLanes(all) {
    this.allLanes = all;
    this.section.querySelector("[data-do=lanes]").setAttribute("aria-pressed", all);
    for (const run of this.runs) run.layOut(all || !run.foldable);
    this.chosen = null;
    this.draw();
  }

  // mark highlights what a button stands for: a row of the ledger, or listed classes.
  mark(button) {
    this.marked = button;
    const row = button?.dataset.row;
    for (const other of this.article.querySelectorAll(".mark")) {
      other.setAttribute("aria-pressed", other === button || (Boolean(row) && other.dataset.row === row));
    }
    for (const run of this.runs) {
      const inRow = () => run.step.classes.flatMap((c, i) => (c.row === row || c.row.startsWith(`${row}.`) ? [i] : []));
      const listed = () => (button.dataset[run.side === "B" ? "b" : "a"].match(/\d+/g) ?? []).map(Number);
      run.lit = button && new Set(row ? inRow() : listed());
    }
    this.banner.hidden = !button;
    this.choose(null);
    if (!button) return;

    const found = this.runs.map((run) => ({
      run, spans: run.countLit(run.spans), shown: run.countLit(run.tracks.slice(1).map((t) => t.blocks)),
    }));
    // Most of what is highlighted must be in sight.
    if (found.some(({ spans, shown }) => spans > 2 * shown)) this.showLanes(true);
    const counts = found.map(({ run, spans }) => {
      const count = spans ? counted(spans, "span") : run.countLit([run.step.strip]) ? "time between spans" : "nothing";
      return run.side ? `${count} in ${run.side}` : count;
    });
    const merged = !row && this.runs.some((run) => run.spans.some((track) => track.some((block) => block[COUNT])));
    const text = `: ${counts.join(", ")}.${merged ? " Merged spans may hide more." : ""}`;
    this.banner.firstChild.replaceChildren(element("b", button.dataset.name ?? button.textContent), text);
  }

  get tracks() {
    return this.runs.flatMap((run) => run.tracks);
  }

  changeTrack(by) {
    const tracks = this.tracks;
    const track = tracks[clamp(this.chosen ? tracks.indexOf(this.chosen.track) + by : 0, 0, tracks.length - 1)];
    const time = this.chosen?.block?.[START] ?? this.view.from;
    this.goTo(track, track.blocks.find((block) => block[START] + block[LENGTH] > time) ?? track.blocks.at(-1));
  }

  // advance goes to the next or previous highlighted block, on through other tracks.
  advance(by) {
    const stops = this.tracks.flatMap((track) => track.blocks.map((block) => ({ track, block })));
    let at = stops.findIndex(({ track, block }) => track === this.chosen?.track && block === this.chosen.block);
    if (at < 0) at = stops.findIndex(({ block }) => block[START] + block[LENGTH] > this.view.from) - by;
    for (let i = 1; i <= stops.length; i++) {
      const { track, block } = stops.at((at + i * by) % stops.length);
      if (track.run.isLit(block)) return this.goTo(track, block);
    }
  }

  // goTo chooses a block by key, and brings it into view at a size that can be seen.
  goTo(track, block) {
    if (!block) return;
    const length = this.view.to - this.view.from;
    if (block[LENGTH] && block[LENGTH] < length / 1000) this.fit(block, 25);
    else if (block[START] > this.view.to || block[START] + block[LENGTH] < this.view.from) this.show(block[START] - length / 4, length);
    this.byKey = true;
    this.choose({ track, block });
    this.section.querySelector(".spoken").textContent = track.run.describe(this.chosen).join(". ");
  }

  // choose outlines a block and describes it, at the pointer or else under the block.
  choose(chosen, pointer) {
    const tip = document.getElementById("tip");
    this.chosen = chosen ?? null;
    this.byKey &&= Boolean(chosen) && !pointer;
    this.drawSoon();
    tip.hidden = !chosen;
    if (!chosen) return;
    const { track, block } = chosen;
    if (!pointer) {
      this.draw();
      const box = track.run.canvas.getBoundingClientRect();
      pointer = { clientX: box.left + track.run.edges(block)[0], clientY: box.top + track.y + track.height - 8 };
    }
    tip.replaceChildren(...track.run.describe(chosen).map((line) => element("div", line)));
    tip.style.left = "0";
    const above = pointer.clientY + 16 + tip.offsetHeight > innerHeight;
    tip.style.left = `${clamp(pointer.clientX + 12, 4, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${above ? pointer.clientY - 24 - tip.offsetHeight : pointer.clientY + 16}px`;
  }

  watchPointer(run) {
    const held = new Map(); // the x of each pointer that is down
    const on = (type, handler) => run.canvas.addEventListener(type, handler, { passive: false });
    const hover = (event) => this.choose(run.at(event.offsetX, event.offsetY), event);
    const timeAt = (x) => this.view.from + ((x - run.left) / (run.width - run.left)) * (this.view.to - this.view.from);

    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      held.set(event.pointerId, event.offsetX);
      run.canvas.setPointerCapture(event.pointerId);
      hover(event);
    });
    on("pointermove", (event) => {
      const [before, now] = [held.get(event.pointerId), event.offsetX];
      if (before === undefined) return hover(event);
      const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
      held.set(event.pointerId, now);
      if (other === undefined) this.pan((before - now) / (run.width - run.left));
      else this.zoom(Math.max(Math.abs(now - other), 10) / Math.max(Math.abs(before - other), 10), timeAt(other));
      if (Math.abs(now - before) > 1) this.choose(null);
    });
    on("lostpointercapture", (event) => held.delete(event.pointerId));
    on("pointerleave", (event) => event.pointerType !== "touch" && !this.byKey && this.choose(null));
    on("dblclick", (event) => {
      const block = run.at(event.offsetX, event.offsetY)?.block;
      if (block) this.fit(block);
      this.choose(null);
    });
    on("wheel", (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return; // the page scrolls
      event.preventDefault();
      this.choose(null);
      if (zooms) this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), timeAt(event.offsetX));
      else this.pan(event.deltaX / run.width);
    });
  }
}
