// Waits, as hatching over the calls that they are in.
import { boxesOf, waitLanes } from "../timeline/contents";
import { boxBand, scale, visibleRows } from "../timeline/geometry";
import { hatching, type Pen, snap } from "./canvas";

export function drawWaits(pen: Pen): void {
  const { edgeOf } = scale.value;
  pen.fillStyle = hatching(pen, "#2a0e0566");
  for (const row of visibleRows.value) {
    const { top, height } = boxBand(row);
    for (const { start, end } of waitLanes(row).flatMap((lane) => boxesOf(lane))) {
      const left = snap(edgeOf(start));
      pen.fillRect(left, top, snap(edgeOf(end)) - left, height);
    }
  }
}
