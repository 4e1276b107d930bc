// What the mouse does on the timeline.
import { batch, signal } from "@preact/signals";
import { continueGesture } from "../state/history";
import { visitRank } from "../state/navigate";
import { item, selection } from "../state/selection";
import { between, heatOf, measuring, pan, range, ruler, setRange, zoom, zoomTo } from "../state/view";
import { clamp } from "../units";
import { type Drag, onDrag, pointIn } from "./drag";
import { type Point, plot, scale, scrollTo, scrollTop } from "./geometry";
import { hitAt, pointer, pointerShare, rankInHeat, selectionOfHit, spanOfHit } from "./hit";

/** The corners of what is being dragged out on the heat map. */
export const marquee = signal<[Point, Point] | null>(null);

function timeUnder({ x }: Point): number {
  return Math.round(clamp(scale.value.timeAt(x), range.value.start, range.value.end));
}

function measure(from: Point): Drag {
  const start = timeUnder(from);
  return {
    move(to) {
      ruler.value = between(start, timeUnder(to));
    },
    drop() {
      measuring.value = false;
    },
    click() {
      ruler.value = null;
    },
  };
}

function chooseRanks(from: Point): Drag {
  return {
    move(to) {
      marquee.value = [from, to];
    },
    drop(at) {
      marquee.value = null;
      if (Math.abs(at.x - from.x) > 8) setRange(between(timeUnder(from), timeUnder(at)));
      visitRank(rankInHeat(Math.min(from.y, at.y)));
    },
    click: () => visitRank(rankInHeat(from.y)),
  };
}

function slide(from: Point): Drag {
  const [{ start, end }, top, { timePerPixel }] = [range.value, scrollTop.value, scale.value];
  return {
    move(to) {
      const shift = from.x < plot.value.left ? 0 : (from.x - to.x) * timePerPixel;
      batch(() => {
        if (shift) setRange({ start: start + shift, end: end + shift });
        scrollTo(top + from.y - to.y);
      });
    },
    click() {
      // It may be the first half of a double click.
      continueGesture();
      if (from.x >= plot.value.left) selection.value = selectionOfHit(hitAt(from), from.x);
    },
  };
}

function onWheel(event: WheelEvent, at: Point): void {
  event.preventDefault();
  continueGesture();
  pointer.value = at;
  const pixels = [1, 33, plot.value.height][event.deltaMode] ?? 1;
  const [dx, dy] = [event.deltaX * pixels, event.deltaY * pixels];
  if (event.altKey || at.x < plot.value.left) scrollTo(scrollTop.value + dy);
  else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / plot.value.width);
  // A pinch comes as small steps with Ctrl held.
  else zoom(Math.exp(clamp(dy * (event.ctrlKey ? 0.01 : 0.0025), -0.5, 0.5)), pointerShare());
}

function onDoubleClick(at: Point): void {
  const hit = hitAt(at);
  // A call may be cut into several boxes by those inside it, and the item is all of it.
  const whole = hit?.kind === "box" && hit.box.count < 0 ? item.current.value : null;
  const span = whole ?? spanOfHit(hit);
  if (span) zoomTo(span);
}

/** `frame` also holds the buttons that lie over the labels. */
export function listenForGestures(frame: HTMLElement, canvas: HTMLElement): void {
  onDrag(canvas, (from, event) => {
    if (event.shiftKey || measuring.value || from.y < plot.value.top) return measure(from);
    return heatOf.value ? chooseRanks(from) : slide(from);
  });
  canvas.addEventListener("dblclick", (event) => onDoubleClick(pointIn(canvas, event)));
  frame.addEventListener("wheel", (event) => onWheel(event, pointIn(canvas, event)), { passive: false });
  frame.addEventListener("pointermove", (event) => {
    pointer.value = pointIn(canvas, event);
  });
  frame.addEventListener("pointerleave", () => {
    pointer.value = null;
  });
}
