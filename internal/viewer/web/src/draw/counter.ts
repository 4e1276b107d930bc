// A metric's track, scaled to what is in sight.
import { mix } from "../palette";
import { ink } from "../state/theme";
import { stepsOf } from "../timeline/contents";
import type { Step } from "../timeline/decode";
import { type Row, rowBand, scale } from "../timeline/geometry";
import { fill, type Pen } from "./canvas";

export function extentOf(row: Row): { least: number; most: number } | null {
  const steps = stepsOf(row.lane);
  if (steps.length === 0) return null;
  return { least: Math.min(...steps.map(({ least }) => least)), most: Math.max(...steps.map(({ most }) => most)) };
}

export function drawCounter(pen: Pen, row: Row): void {
  const extent = extentOf(row);
  if (!extent) return;
  const { top, height } = rowBand(row);
  const floor = Math.min(extent.least, 0);
  const spread = Math.max(extent.most, 0) - floor || 1;
  const bottom = top + height - 3;
  const yOf = (value: number) => bottom - ((value - floor) / spread) * (height - 8);
  const area = mix(ink.value.surface, ink.value.accent, 0.2);
  let before: Step | undefined;
  for (const step of stepsOf(row.lane)) {
    const [left, right] = [scale.value.edgeOf(step.start), scale.value.edgeOf(step.end)];
    fill(pen, area, left, right, { top: Math.min(yOf(step.least), yOf(0)), height: Math.abs(yOf(0) - yOf(step.least)) });
    fill(pen, ink.value.accent, left, right, { top: yOf(step.most) - 1, height: yOf(step.least) - yOf(step.most) + 1.5 });
    if (before?.end === step.start) {
      const [high, low] = [yOf(Math.max(before.least, step.least)), yOf(Math.min(before.most, step.most))];
      if (low > high) fill(pen, ink.value.accent, left, left, { top: high, height: low - high });
    }
    before = step;
  }
}
