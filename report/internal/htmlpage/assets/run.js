
const AXIS_HEIGHT = 18;
const STRIP_HEIGHT = 24;
const TRACK_HEIGHT = 15;
const LANE_GAP = 5;
// Until all are asked for, so many lanes of devices are shown, and as many of the host,
// each with so many tracks of enclosing spans and of work.
const [FIRST_LANES, FIRST_SCOPES, FIRST_WORK] = [3, 2, 5];
const FEW_TRACKS = 2; // are not worth folding away
// The opacity of what is not highlighted, and of spans that only enclose or wait.
const DIM = 0.13;
const FAINT = 0.35;
// A highlight's frame is so many pixels thick, and at least so wide.
const [FRAME, MIN_FRAME_WIDTH] = [2, 3];

// A Run draws a step of one side on its canvas.
class Run {
  constructor(canvas, packed) {
    Object.assign(this, { canvas, packed, side: canvas.dataset.side, name: canvas.dataset.name, classes: packed.drawings.classes });
    this.bucketOf = this.classes.map((c) => BUCKETS.indexOf(c.row.split(".")[0] || "scope"));
    this.lit = null; // a Set of classes, while something is highlighted
    this.setStep(packed.captions[0].index);
  }

  // setStep turns to a step or a traced call. If the page lacks its spans, this.step is undefined.
  setStep(index) {
    const { packed } = this;
    const caption = this.canvas.previousElementSibling;
    this.index = index;
    this.step = packed.drawing(index);
    this.canvas.hidden = !this.step;
    caption.querySelector(".which").textContent =
      this.step?.text ?? `The spans of step ${index + 1} were left out, to keep the file small. Its ledger is above.`;
    caption.querySelector(".of-step").textContent = this.step?.caveats ?? "";
    Object.assign(caption.querySelector(".other-step"), {
      hidden: packed.untraced ? packed.captions.length < 2 : Boolean(this.step),
      textContent: packed.untraced ? "Next traced call" : "Nearest step with spans",
    });
    if (!this.step) return;
    this.spans = tracksOf(this.step); // shown or not
    this.layOut(false);
    if (this.folded <= FEW_TRACKS) this.layOut(true);
    this.foldable = this.folded > 0;
  }

  // otherStep returns the index of the next traced call, or of the nearest step that has spans.
  otherStep() {
    const { captions, untraced } = this.packed;
    const indexes = captions.map((caption) => caption.index).sort((a, b) => a - b);
    return untraced ? (indexes.find((i) => i > this.index) ?? indexes[0]) : leastBy(indexes, (i) => Math.abs(i - this.index));
  }

  // hasLit reports whether over a share of a step is highlighted, in any of its tracks.
  hasLit(step, share) {
    const litTime = (blocks) => blocks.reduce((time, block) => time + (this.isLit(block) ? block.length : 0), 0);
    return [step.strip, ...tracksOf(step)].some((blocks) => litTime(blocks) > share * step.length);
  }

  // stepWithLit returns the index of such a step, or undefined.
  stepWithLit(share) {
    return this.packed.captions.find(({ index }) => this.hasLit(this.packed.drawing(index), share))?.index;
  }

  // layOut stacks the ledger and the lanes, as tracks.
  layOut(all) {
    const seen = { true: 0, false: 0 };
    const lanes = this.step.lanes.filter((lane) => seen[lane.device]++ < FIRST_LANES || all);
    // By name, so that both sides have them in one order.
    lanes.sort((a, b) => b.device - a.device || byName(a.name, b.name));
    this.tracks = [{ run: this, lane: "ledger", first: true, strip: true, blocks: this.step.strip, y: AXIS_HEIGHT, height: STRIP_HEIGHT }];
    let y = AXIS_HEIGHT + STRIP_HEIGHT + LANE_GAP;
    for (const lane of lanes) {
      y += LANE_GAP;
      const shown = all ? [...lane.scopes, ...lane.work] : [...lane.scopes.slice(0, FIRST_SCOPES), ...lane.work.slice(0, FIRST_WORK)];
      shown.forEach((blocks, i) => {
        this.tracks.push({ run: this, lane: lane.name, first: i === 0, device: lane.device, blocks, y, height: TRACK_HEIGHT - 1 });
        y += TRACK_HEIGHT;
      });
    }
    this.folded = this.spans.length - (this.tracks.length - 1);
    this.height = y + (this.folded ? AXIS_HEIGHT : 2);
  }

  isLit(block) {
    return !this.lit || this.lit.has(block.class);
  }

  // countLit counts the highlighted spans of these tracks, merged or not.
  countLit(tracks) {
    return tracks.flat().reduce((n, block) => n + (this.isLit(block) ? (block.count || 1) : 0), 0);
  }

  x(time) {
    return this.left + (time - this.view.from) * this.scale;
  }

  time(x) {
    return this.view.from + (x - this.left) / this.scale;
  }

  draw(view, paints, outlined, width = this.canvas.clientWidth) {
    if (!width) return;
    Object.assign(this, { view, paints, width, left: width < 560 ? 76 : width < 860 ? 130 : 196 });
    this.scale = (width - this.left) / (view.to - view.from);
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.canvas.style.height = `${this.height}px`;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";

    this.drawNames(context);
    this.drawAxis(context);
    context.beginPath();
    context.rect(this.left, 0, width - this.left, this.height);
    context.clip();
    for (const track of this.tracks) this.drawTrack(context, track);
    context.globalAlpha = 1;
    if (this.lit) for (const track of this.tracks) this.drawFrames(context, track);
    for (const { track, block } of outlined.filter(({ track }) => track.run === this)) {
      const [from, to] = this.edges(block).map(Math.round);
      for (const [colour, thickness] of [[paints.card, 2 * FRAME], [paints.ink, FRAME]]) {
        Object.assign(context, { strokeStyle: colour, lineWidth: thickness });
        context.strokeRect(from - 1, track.y - 1, Math.max(to - from, 1) + 2, track.height + 2);
      }
    }
  }

  // drawFrames frames what is highlighted, since a grey span or a sliver does not stand out by its colour. Neighbours share a frame.
  drawFrames(context, track) {
    const frames = [];
    for (const block of track.blocks) {
      if (!this.isLit(block) || !this.inView(block)) continue;
      const [from, to] = this.edges(block).map(Math.round);
      const left = Math.min(from, this.width - MIN_FRAME_WIDTH);
      const right = Math.max(to, left + MIN_FRAME_WIDTH);
      if (frames.length && left <= frames.at(-1)[1]) frames.at(-1)[1] = Math.max(frames.at(-1)[1], right);
      else frames.push([left, right]);
    }
    Object.assign(context, { strokeStyle: this.paints.accent, lineWidth: FRAME });
    for (const [left, right] of frames) context.strokeRect(left + FRAME / 2, track.y + FRAME / 2, right - left - FRAME, track.height - FRAME);
  }

  inView(block) {
    return block.start <= this.view.to && block.end >= this.view.from;
  }

  drawNames(context) {
    const end = clamp(this.x(this.step.length), this.left, this.width);
    for (const track of this.tracks) {
      context.fillStyle = this.paints.wash;
      context.fillRect(this.left, track.y, end - this.left, track.height);
      if (!track.first) continue;
      context.font = (track.strip ? "600 " : "") + this.paints.font;
      context.fillStyle = track.strip || track.device ? this.paints.ink : this.paints.muted;
      context.fillText(fitText(context, track.lane, this.left - 8, 0.55), 0, track.y + track.height / 2 + 1);
    }
    context.font = this.paints.font;
    context.fillStyle = this.paints.muted;
    if (this.folded) context.fillText(`${counted(this.folded, "more track")} under All tracks`, this.left, this.height - 6);
  }

  drawAxis(context) {
    const { from, to } = this.view;
    const least = Math.max(90 / this.scale, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= least);
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      const x = Math.round(this.x(time));
      context.fillStyle = this.paints.line;
      context.fillRect(x, 2, 1, this.tracks.at(-1).y + TRACK_HEIGHT - 2);
      const label = time ? formatTime(time, step, to) : "0";
      context.fillStyle = this.paints.muted;
      if (x + 4 + context.measureText(label).width <= this.width) context.fillText(label, x + 4, 9);
    }
  }

  // edges returns a block's ends, cut to just beyond what can be seen.
  edges(block) {
    return [block.start, block.end].map((time) => clamp(this.x(time), this.left - 3, this.width + 3));
  }

  // drawTrack draws wide blocks one by one. The others add their time to columns
  // of pixels, so that many slivers look like no more than they come to.
  drawTrack(context, track) {
    const columns = new Map();
    for (const block of track.blocks) {
      if (block.start > this.view.to) break;
      if (block.end < this.view.from) continue;
      const [from, to] = this.edges(block);
      const lit = this.isLit(block);
      const opacity = (lit ? 1 : DIM) * (this.classes[block.class].faint && !(this.lit && lit) ? FAINT : 1);
      const density = block.count && block.length ? block.busy / block.length : 1;
      const bucket = this.bucketOf[block.class];
      const cover = (x) => {
        const parts = columns.get(x) ?? columns.set(x, []).get(x);
        let part = parts.find((p) => p.bucket === bucket && p.opacity === opacity);
        if (!part) parts.push((part = { bucket, opacity, stressed: this.lit && lit, cover: 1e-9 }));
        part.cover += density * (Math.min(to, x + 1) - Math.max(from, x));
      };
      if (to - from < 2 || block.count) {
        for (let x = Math.floor(from); x === Math.floor(from) || x < to; x++) cover(x);
      } else if (track.strip) {
        // Its ends share their columns, as a seam would look like a gap.
        this.drawBlock(context, track, block, Math.ceil(from), Math.floor(to), opacity);
        for (const x of [from, to]) if (x % 1) cover(Math.floor(x));
      } else {
        this.drawBlock(context, track, block, from, to - (to - from < 4 ? 0 : 0.75), opacity);
      }
    }
    for (const [x, parts] of columns) this.drawColumn(context, track, x, parts);
  }

  drawBlock(context, track, block, from, to, opacity) {
    const paint = this.paints.buckets[this.bucketOf[block.class]];
    const about = this.classes[block.class];
    context.globalAlpha = opacity;
    context.fillStyle = paint.texture;
    context.fillRect(from, track.y, to - from, track.height);

    const start = Math.max(from, this.left) + 2;
    const name = track.strip ? about.row : about.name || about.op || about.row;
    const text = to - start > 30 && fitText(context, name, to - start - 6, name.includes("/") ? 1 : 0);
    if (!text || (track.strip && text !== name)) return;
    if (opacity === 1) {
      context.fillStyle = paint.fill;
      context.fillRect(start, track.y + track.height / 2 - 6, context.measureText(text).width + 4, 12);
    }
    context.globalAlpha = this.isLit(block) ? 1 : 0.35;
    context.fillStyle = opacity === 1 ? paint.text : this.paints.ink;
    context.fillText(text, start + 2, track.y + track.height / 2 + 0.5);
  }

  drawColumn(context, track, x, parts) {
    const cover = parts.reduce((sum, part) => sum + part.cover, 0);
    let y = track.y + track.height;
    for (const part of parts.sort((a, b) => a.bucket - b.bucket)) {
      const height = (track.height * part.cover) / cover;
      const paint = this.paints.buckets[part.bucket];
      context.globalAlpha = part.opacity * (part.stressed || track.strip ? 1 : clamp(cover, 0.2, 1));
      context.fillStyle = paint.texture;
      context.fillRect(x, (y -= height), 1, height);
    }
  }

  // at returns what lies under a point: a track, and perhaps its nearest block.
  at(x, y) {
    const track = this.tracks.find((t) => y >= t.y && y <= t.y + t.height + 1);
    if (!track || x < this.left) return track && { track };
    const time = this.time(x);
    let block;
    let nearest = 3 / this.scale;
    for (const candidate of track.blocks) {
      const distance = Math.max(candidate.start - time, time - candidate.end, 0);
      if (distance < nearest) [block, nearest] = [candidate, distance];
    }
    return block && { track, block };
  }

  // describe returns lines about a block, the first as their heading.
  describe({ track, block }) {
    const lane = this.side ? `${this.name}: ${track.lane}` : track.lane;
    if (!block) return [lane];
    const about = this.classes[block.class];
    const row = about.row || "claims no time";
    const from = `from ${formatTime(block.start, Math.max(Math.min(block.length, this.step.length / 10) / 100, 1), this.step.length)}`;
    if (block.count) {
      const merged = track.blocks.filter((other) => other.count && other.start === block.start);
      const part = (other) => `${this.classes[other.class].row || "enclosing"}: ${other.count}, for ${formatTime(other.busy)}`;
      return [`Merged, within ${formatTime(block.length)} ${from}`, ...merged.map(part), lane];
    }
    const names = track.strip ? [row, about.name, about.op] : [about.name, about.op];
    const facts = [about.type === about.name ? "" : about.type, about.bytes && `${about.bytes.toLocaleString("en")} bytes`, !track.strip && row];
    return [...names, describeLength(block, from), facts.filter(Boolean).join(" · "), lane].filter(Boolean);
  }
}

function tracksOf(step) {
  return step.lanes.flatMap((lane) => [...lane.scopes, ...lane.work]);
}

// describeLength gives a span's own length, though the step's edge may cut it.
function describeLength({ length, before, after }, from) {
  if (!before && !after) return `${formatTime(length)}, ${from}`;
  const beyond = [before && `starts ${formatTime(before)} before it`, after && `ends ${formatTime(after)} after it`].filter(Boolean);
  return `${formatTime(before + length + after)}, of which ${formatTime(length)} is in this step; it ${beyond.join(" and ")}`;
}
