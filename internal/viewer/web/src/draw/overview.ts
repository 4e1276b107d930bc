// The whole run in a strip: each kind's share of the time, and the range that the timeline shows.
import { mix, openMPColour } from "../palette";
import { colours, outside } from "../state/colours";
import { layout, runLength } from "../state/run";
import { ink } from "../state/theme";
import { chosenRange, kinds, range } from "../state/view";
import { plot } from "../timeline/geometry";
import { ticksFor } from "../timeline/ticks";
import { fill, type Pen, setFont, snap, write } from "./canvas";

export const overviewHeight = 54;
const chart = { top: 17, height: overviewHeight - 21 };

export function overviewX(time: number): number {
  return plot.value.left + (time / runLength.value) * plot.value.width;
}

/** The kinds that are shown stand on each other, the most important lowest. */
function drawShares(pen: Pen): void {
  const moments = layout.value?.overview ?? [];
  const edgeOf = (i: number) => overviewX((i / moments.length) * runLength.value);
  const quiet = (colour = ink.value.muted) => mix(colour, ink.value.well, 0.3);
  for (const [i, { shares, region }] of moments.entries()) {
    const tints = [
      ink.value.warm,
      quiet(openMPColour),
      region === outside ? ink.value.outside : quiet(colours.value[region]),
    ] as const;
    let [bottom, sum] = [chart.top + chart.height, 0];
    for (const kind of kinds.value) {
      sum = Math.min(sum + shares[kind], 1);
      const top = snap(chart.top + (1 - sum) * chart.height);
      if (top < bottom) fill(pen, tints[kind], edgeOf(i), edgeOf(i + 1), { top, height: bottom - top });
      bottom = top;
    }
  }
}

export function drawOverview(pen: Pen): void {
  const { left, width } = plot.value;
  setFont(pen, 12, 600);
  write(pen, "Whole run", ink.value.text, 24, 21, left - 30);
  setFont(pen, 10.5);
  write(pen, "share of time by kind", ink.value.muted, 24, 36, left - 30);
  for (const { time, label } of ticksFor({ start: 0, end: runLength.value }, width).marks) {
    const x = overviewX(time);
    if (x + pen.measureText(label).width < left + width) write(pen, label, ink.value.muted, x, 9, 100);
  }
  fill(pen, ink.value.well, left, left + width, chart);
  drawShares(pen);
  if (!chosenRange.value) return;
  const [from, until] = [overviewX(range.value.start), overviewX(range.value.end)];
  pen.globalAlpha = 0.6;
  fill(pen, ink.value.surface, left, from, chart);
  fill(pen, ink.value.surface, until, left + width, chart);
  pen.globalAlpha = 1;
  pen.strokeStyle = ink.value.accent;
  pen.lineWidth = 2;
  pen.beginPath();
  pen.roundRect(from, chart.top - 1, Math.max(until - from, 1), chart.height + 2, 2);
  pen.stroke();
}
