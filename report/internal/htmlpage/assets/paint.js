
const BUCKETS = ["compute", "memcpy", "launch", "host", "idle", "unresolved", "scope"];

// Paints holds the style sheet's colours and the page's textures, for a canvas.
class Paints {
  constructor() {
    const probe = document.body.appendChild(element("span", ""));
    const colour = (name) => {
      probe.style.color = `var(--${name})`;
      return getComputedStyle(probe).color;
    };
    for (const name of ["ink", "muted", "line", "card", "wash", "accent"]) this[name] = colour(name);
    this.font = `11px ${getComputedStyle(probe).fontFamily}`;
    this.buckets = BUCKETS.map((name) => {
      const fill = colour(name);
      const path = document.querySelector(`pattern#${name} path`);
      const [r, g, b] = fill.match(/[\d.]+/g);
      return { fill, texture: path ? texture(fill, path) : fill, text: 0.3 * r + 0.59 * g + 0.11 * b > 115 ? "#000" : "#fff" };
    });
    probe.remove();
  }
}

function texture(fill, path) {
  const side = 6;
  const pixels = Math.round(side * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: pixels, height: pixels }).getContext("2d");
  tile.scale(pixels / side, pixels / side);
  tile.fillStyle = fill;
  tile.fillRect(0, 0, side, side);
  tile.strokeStyle = getComputedStyle(path).stroke;
  tile.stroke(new Path2D(path.getAttribute("d")));
  const pattern = tile.createPattern(tile.canvas, "repeat");
  pattern.setTransform(new DOMMatrix().scale(side / pixels));
  return pattern;
}

// fitText returns as much of text as fits in width. ofEnd is the share of that
// which is taken from its end.
function fitText(context, text, width, ofEnd) {
  const full = context.measureText(text).width;
  if (full <= width) return text;
  for (let n = Math.floor((text.length * width) / full) - 1; n >= 5; n--) {
    const end = Math.round(n * ofEnd);
    const cut = `${text.slice(0, n - end)}…${text.slice(text.length - end)}`;
    if (context.measureText(cut).width <= width) return cut;
  }
  return "";
}
