// The words on the rows: the names of boxes, and of calls that never returned.
import { textOn } from "../palette";
import { colours, outside, textColours } from "../state/colours";
import { regionName, runLength } from "../state/run";
import { matches } from "../state/search";
import { ink } from "../state/theme";
import { range } from "../state/view";
import { boxesOf, overlayLanes } from "../timeline/contents";
import { type Band, boxBand, inSight, middleOf, plot, type Row, scale, visibleRows } from "../timeline/geometry";
import { tailOf } from "../timeline/hit";
import { boxName, epochsOf, holdsCalls, mergedName } from "../timeline/lanes";
import { fill, fitted, hatching, type Pen, setFont, write } from "./canvas";

function isDimmed(lane: string, id: number): boolean {
  return holdsCalls(lane) && matches.value?.[id] === false;
}

function drawNames(pen: Pen, lane: string, band: Band, lanesOver: string[]): void {
  const { edgeOf, timeAt } = scale.value;
  const epochs = epochsOf(lane);
  // Arrows begin and end half way down, so tall boxes have their names at the top.
  const y = band.height >= 36 ? band.top + 11 : middleOf(band);
  const shortest = 30 * scale.value.timePerPixel;
  for (const box of boxesOf(lane, range.value, shortest)) {
    const left = Math.max(edgeOf(box.start), plot.value.left) + 5;
    const width = Math.min(edgeOf(box.end), plot.value.left + plot.value.width) - left - 4;
    if (width < 26 || (!epochs && box.id === outside) || isDimmed(lane, box.id)) continue;
    const name = boxName(lane, box.id);
    const merged = box.count < 0 ? "" : mergedName(lane, box.count);
    const both = merged ? `${merged} · ${name}` : name;
    const full = merged && fitted(pen, both, width) !== both ? merged : both;
    // "Allreduce" says more than "MPI_Al…".
    const text = fitted(pen, fitted(pen, full, width) === full ? full : full.replace(/^MPI_/, ""), width);
    if (!text || (merged && text !== full)) continue;
    const right = left + pen.measureText(text).width;
    if (lanesOver.some((over) => boxesOf(over, { start: timeAt(left), end: timeAt(right) }).length > 0)) continue;
    const ground = epochs?.[box.id]?.colour ?? colours.value[box.id] ?? ink.value.muted;
    // Clears the hatching behind the name.
    fill(pen, ground, left - 2, right + 2, { top: y - 6, height: 13 });
    write(pen, text, epochs ? textOn(ground) : (textColours.value[box.id] ?? ""), left, y, width + 1);
  }
}

function drawTail(pen: Pen, row: Row, band: Band): void {
  const tail = tailOf(row);
  if (!tail || !inSight({ start: tail.end, end: runLength.value })) return;
  const plotRight = plot.value.left + plot.value.width;
  const left = Math.min(scale.value.edgeOf(tail.end), plotRight - 6);
  fill(pen, hatching(pen, ink.value.danger), left, plotRight, band);
  const text = `never returned from ${regionName(tail.stuckIn)}`;
  const width = pen.measureText(text).width;
  // The rank that ran longest has no tail to speak of, so its words stand to the left.
  const x = Math.min(Math.max(left, plot.value.left) + 10, plotRight - width - 14);
  fill(pen, ink.value.surface, x - 4, x + width + 4, { top: middleOf(band) - 7, height: 14 });
  write(pen, text, ink.value.danger, x, middleOf(band), width + 1);
}

export function drawWords(pen: Pen): void {
  for (const row of visibleRows.value) {
    const band = boxBand(row);
    const lanes = [row.lane, ...overlayLanes(row)];
    setFont(pen, band.height < 15 ? 10 : 11, 500);
    if (band.height >= 12) {
      for (const [i, lane] of lanes.entries()) drawNames(pen, lane, band, lanes.slice(i + 1));
    }
    drawTail(pen, row, band);
  }
}
