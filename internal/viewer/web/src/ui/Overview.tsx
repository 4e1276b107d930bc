import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { penFor } from "../draw/canvas";
import { drawOverview, overviewHeight, overviewX } from "../draw/overview";
import { resetView } from "../state/navigate";
import { runLength } from "../state/run";
import { between, centreOn, chosenRange, lengthOf, range, setRange } from "../state/view";
import { type Drag, onDrag, pointIn } from "../timeline/drag";
import { type Point, plot, size } from "../timeline/geometry";
import { clamp } from "../units";
import { useDrawing } from "./hooks";

function timeAt({ x }: Point): number {
  return clamp((x - plot.value.left) / plot.value.width, 0, 1) * runLength.value;
}

/** The part of the range's frame that is under the pointer. A frame that fills most of the strip leaves room to select. */
function gripAt({ x }: Point): "start" | "end" | "middle" | null {
  const [left, right] = [overviewX(range.value.start), overviewX(range.value.end)];
  if (!chosenRange.value || x < left - 4 || x > right + 4) return null;
  if (right - left > 16 && x < left + 4) return "start";
  if (right - left > 16 && x > right - 4) return "end";
  return right - left < plot.value.width * 0.75 ? "middle" : null;
}

function beginDrag(from: Point): Drag {
  const [before, grip] = [range.value, gripAt(from)];
  const fixed = { start: before.end, end: before.start, middle: 0, none: timeAt(from) }[grip ?? "none"];
  return {
    move(to) {
      if (grip === "middle") centreOn(before.start + lengthOf(before) / 2 + timeAt(to) - timeAt(from));
      else setRange(between(fixed, timeAt(to)));
    },
    click() {
      if (chosenRange.value && from.x >= plot.value.left) centreOn(timeAt(from));
    },
  };
}

export function Overview(): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useDrawing(() => {
    if (!canvas.current) return;
    drawOverview(penFor(canvas.current, size.value.width, overviewHeight));
  });
  useEffect(() => {
    if (canvas.current) onDrag(canvas.current, beginDrag);
  }, []);
  return (
    <div class="overview">
      <canvas
        id="overview"
        ref={canvas}
        aria-label="The whole run. Drag to choose a range."
        onDblClick={resetView}
        onPointerMove={(event) => {
          event.currentTarget.dataset.grip = gripAt(pointIn(event.currentTarget, event)) ?? "";
        }}
      />
    </div>
  );
}
