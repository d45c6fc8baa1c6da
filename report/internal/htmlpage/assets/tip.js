
// The tooltip keeps so many pixels from the window's edges, and from the place that it is about.
const [TIP_MARGIN, TIP_OFFSET] = [4, 14];
// Only a name makes a line longer than this.
const TIP_LONG_LINE = 120;

function hideTip() {
  document.getElementById("tip").hidden = true;
}

// showTip shows lines, the first as their heading, beside a place in the window that reaches from top to bottom.
function showTip(lines, x, top, bottom = top) {
  const tip = document.getElementById("tip");
  const { clientWidth, clientHeight } = document.documentElement;
  tip.replaceChildren(...lines.map((line) => element("div", line, line.length > TIP_LONG_LINE ? "long" : "")));
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  const fitsBelow = bottom + TIP_OFFSET + height + TIP_MARGIN <= clientHeight;
  const y = fitsBelow ? bottom + TIP_OFFSET : top - TIP_OFFSET - height;
  tip.style.left = `${clamp(x + TIP_OFFSET, TIP_MARGIN, clientWidth - width - TIP_MARGIN)}px`;
  tip.style.top = `${Math.max(Math.min(y, clientHeight - height - TIP_MARGIN), TIP_MARGIN)}px`;
}
