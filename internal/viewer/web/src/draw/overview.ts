// The whole run in a strip: the share of time in MPI, and the range that the timeline shows.
import { computed } from "@preact/signals";
import { mix } from "../palette";
import { layout, runLength } from "../state/run";
import { ink } from "../state/theme";
import { chosenRange, range } from "../state/view";
import { decodeHeat } from "../timeline/decode";
import { plot } from "../timeline/geometry";
import { ticksFor } from "../timeline/ticks";
import { fill, type Pen, setFont, write } from "./canvas";

export const overviewHeight = 54;
const chart = { top: 17, height: overviewHeight - 21 };

/** For each column, the mean over the rows that have a record. */
const shares = computed(() => {
  const overview = layout.value?.overview;
  if (!overview) return [];
  const shareAt = decodeHeat(overview);
  return Array.from({ length: overview.columns }, (_, column) => {
    const known = Array.from({ length: overview.rows }, (_, row) => shareAt(row, column)).filter((share) => share !== null);
    return known.reduce((sum, share) => sum + share, 0) / Math.max(known.length, 1);
  });
});

export function overviewX(time: number): number {
  return plot.value.left + (time / runLength.value) * plot.value.width;
}

export function drawOverview(pen: Pen): void {
  const { left, width } = plot.value;
  const bottom = chart.top + chart.height;
  setFont(pen, 12, 600);
  write(pen, "Whole run", ink.value.text, 24, 21, left - 30);
  setFont(pen, 10.5);
  write(pen, "share of time in MPI", ink.value.muted, 24, 36, left - 30);
  for (const { time, label } of ticksFor({ start: 0, end: runLength.value }, width).marks) {
    const x = overviewX(time);
    if (x + pen.measureText(label).width < left + width) write(pen, label, ink.value.muted, x, 9, 100);
  }
  fill(pen, ink.value.outside, left, left + width, chart);
  pen.beginPath();
  pen.moveTo(left, bottom);
  for (const [i, share] of shares.value.entries()) {
    for (const edge of [i, i + 1]) pen.lineTo(left + (edge / shares.value.length) * width, bottom - share * chart.height);
  }
  pen.lineTo(left + width, bottom);
  const shading = pen.createLinearGradient(0, chart.top, 0, bottom);
  shading.addColorStop(0, ink.value.warm);
  shading.addColorStop(1, mix(ink.value.warm, ink.value.surface, 0.3));
  pen.fillStyle = shading;
  pen.fill();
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
