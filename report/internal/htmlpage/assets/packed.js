
// These flags share a number with a block's class; see htmltimeline.Track.
const [IS_MERGED, IS_CUT, NUM_FLAGS] = [1, 2, 4];

// varints returns the numbers in a string of base64. They may be too large for JavaScript's shifts.
function varints(base64) {
  const bytes = atob(base64);
  const numbers = [];
  for (let i = 0, value = 0, weight = 1; i < bytes.length; i++) {
    const byte = bytes.charCodeAt(i);
    value += (byte & 127) * weight;
    weight *= 128;
    if (byte >= 128) continue;
    numbers.push(value);
    [value, weight] = [0, 1];
  }
  return numbers;
}

// unpackTrack returns blocks with the fields of htmltimeline.Block.
function unpackTrack(base64) {
  const numbers = varints(base64);
  const blocks = [];
  for (let i = 0, start = 0; i < numbers.length; ) {
    start += numbers[i++];
    const [length, flags] = [numbers[i++], numbers[i++]];
    const block = { start, length, end: start + length, class: Math.floor(flags / NUM_FLAGS), count: 0, busy: 0, before: 0, after: 0 };
    if (flags & IS_MERGED) [block.count, block.busy] = [numbers[i++], numbers[i++]];
    if (flags & IS_CUT) [block.before, block.after] = [numbers[i++], numbers[i++]];
    blocks.push(block);
  }
  return blocks;
}

// A PackedRun has the fields of htmlpage.packedRun, and unpacks its steps as they are needed.
class PackedRun {
  #steps;
  #drawings = new Map();

  constructor(data) {
    Object.assign(this, data);
    this.captions ??= [];
  }

  // steps lists those that can be picked, in order, each with the time of every row.
  get steps() {
    if (this.#steps) return this.#steps;
    const { data, rows, unit } = this.ledgers;
    const numbers = varints(data);
    this.#steps = [];
    for (let i = 0, index = 0; i < numbers.length; i += 2 + rows.length) {
      index += numbers[i];
      const times = numbers.slice(i + 2, i + 2 + rows.length).map((n) => n * unit);
      this.#steps.push({ index, remark: this.remarks[numbers[i + 1]], times, length: times.reduce((sum, time) => sum + time, 0) });
    }
    return this.#steps;
  }

  // drawing returns the spans and the caption of a step or a traced call, or undefined if the page has none.
  drawing(index) {
    const place = this.captions.findIndex((caption) => caption.index === index);
    if (place >= 0 && !this.#drawings.has(index)) {
      const { length, strip, lanes } = this.drawings.timelines[place];
      this.#drawings.set(index, {
        ...this.captions[place], length, strip: unpackTrack(strip),
        lanes: lanes.map((lane) => ({ ...lane, scopes: lane.scopes.map(unpackTrack), work: lane.work.map(unpackTrack) })),
      });
    }
    return this.#drawings.get(index);
  }
}
