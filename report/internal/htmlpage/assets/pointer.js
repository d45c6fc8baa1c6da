
// A pointer that moves more pixels than this while it is down drags, and does not click.
const CLICK_SLACK = 4;

// watchPointer lets a mouse or fingers on one run's canvas select, pan and zoom a timeline.
function watchPointer(timeline, run) {
  const held = new Map(); // the x of each pointer that is down
  let travelled = 0;
  const on = (type, handler) => run.canvas.addEventListener(type, handler, { passive: false });
  const under = (event) => run.at(event.offsetX, event.offsetY);
  const timeAt = (x) => timeline.view.from + ((x - run.left) / (run.width - run.left)) * (timeline.view.to - timeline.view.from);

  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (!held.size) travelled = 0;
    held.set(event.pointerId, event.offsetX);
    run.canvas.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => {
    const [before, now] = [held.get(event.pointerId), event.offsetX];
    if (before === undefined) return timeline.hover(under(event), event);
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    held.set(event.pointerId, now);
    travelled += Math.abs(now - before);
    if (other === undefined) timeline.pan((before - now) / (run.width - run.left));
    else timeline.zoomAt(Math.max(Math.abs(now - other), 10) / Math.max(Math.abs(before - other), 10), timeAt(other));
  });
  on("pointerup", (event) => {
    if (!held.has(event.pointerId) || travelled > CLICK_SLACK) return;
    const choice = under(event);
    timeline.select(choice);
    if (!choice?.block) timeline.hover(choice, event); // A finger can read a lane's whole name in no other way.
  });
  on("lostpointercapture", (event) => held.delete(event.pointerId));
  on("pointerleave", (event) => event.pointerType !== "touch" && timeline.hover(null));
  on("dblclick", (event) => {
    const block = under(event)?.block;
    if (block) timeline.fit(block);
  });
  on("wheel", (event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return; // the page scrolls
    event.preventDefault();
    if (zooms) timeline.zoomAt(Math.exp(-clamp(event.deltaY, -40, 40) / 100), timeAt(event.offsetX));
    else timeline.pan(event.deltaX / run.width);
  });
}
