// Tells drags from clicks, and follows a drag wherever the pointer goes.
import { dragging } from "../state/history";
import type { Point } from "./geometry";

export interface Drag {
  move(to: Point): void;
  drop?(at: Point): void;
  click?(): void;
}

export function pointIn(element: Element, event: MouseEvent): Point {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** `begin` is asked what to do each time that the main button goes down. */
export function onDrag(element: HTMLElement, begin: (from: Point, event: PointerEvent) => Drag): void {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || !down.isPrimary) return;
    const from = pointIn(element, down);
    const drag = begin(from, down);
    const listening = new AbortController();
    element.setPointerCapture(down.pointerId);
    const move = (event: PointerEvent) => {
      const to = pointIn(element, event);
      dragging.value ||= Math.hypot(to.x - from.x, to.y - from.y) > 3;
      if (dragging.value) drag.move(to);
    };
    const end = (event: PointerEvent) => {
      listening.abort();
      if (dragging.value) drag.drop?.(pointIn(element, event));
      else if (event.type === "pointerup") drag.click?.();
      dragging.value = false;
    };
    element.addEventListener("pointermove", move, { signal: listening.signal });
    element.addEventListener("pointerup", end, { signal: listening.signal });
    element.addEventListener("pointercancel", end, { signal: listening.signal });
  });
}
