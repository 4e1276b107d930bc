// A row's calls or epochs, with its waits and names.
import { computed } from "@preact/signals";
import { mix, textOn } from "../palette";
import { colours, outside, textColours } from "../state/colours";
import { layout, regionName, runLength } from "../state/run";
import { matches } from "../state/search";
import { ink } from "../state/theme";
import { lengthOf, switches } from "../state/view";
import { contents, overlayLanes, waitLanes } from "../timeline/contents";
import type { Box } from "../timeline/decode";
import { type Band, boxBand, inSight, middleOf, plot, type Row, scale } from "../timeline/geometry";
import { tailOf } from "../timeline/hit";
import { boxName, epochsOf, holdsCalls, mergedName } from "../timeline/lanes";
import { fill, fitted, hatching, type Pen, setFont, write } from "./canvas";

const shownColours = computed(() =>
  colours.value.map((colour, id) => (matches.value?.[id] === false ? mix(colour, ink.value.outside, 0.8) : colour)),
);

function boxesOf(lane: string): Box[] {
  return contents.value.boxes.get(lane)?.filter(inSight) ?? [];
}

function isDimmed(lane: string, id: number): boolean {
  return holdsCalls(lane) && id !== outside && matches.value?.[id] === false;
}

/**
 * Boxes are at least a pixel wide, so they compete for pixels, and the last one drawn wins. That is one that the search matches,
 * then the most important kind unless colours go by time, and then the longest.
 */
function inDrawingOrder(lane: string): Box[] {
  const regions = holdsCalls(lane) && !switches.bytime.value ? layout.value?.regions : undefined;
  const sought = holdsCalls(lane) ? matches.value : null;
  const weight = ({ id }: Box) => (sought?.[id] ? 4 : 0) - (regions && id === outside ? 3 : (regions?.[id]?.kind ?? 0));
  return boxesOf(lane).sort((one, other) => weight(one) - weight(other) || lengthOf(one) - lengthOf(other));
}

function drawBoxes(pen: Pen, lane: string, band: Band): void {
  const { edgeOf } = scale.value;
  const palette = epochsOf(lane)?.map(({ colour }) => colour) ?? shownColours.value;
  for (const box of inDrawingOrder(lane)) {
    const [left, right] = [edgeOf(box.start), edgeOf(box.end)];
    const parted = right - left > 6 && box.count < 0 && !(holdsCalls(lane) && box.id === outside);
    fill(pen, palette[box.id] ?? ink.value.muted, left, parted ? right - 0.75 : right, band);
  }
}

function drawNames(pen: Pen, lane: string, band: Band, over: Box[]): void {
  const { edgeOf } = scale.value;
  const epochs = epochsOf(lane);
  // Arrows begin and end half way down, so tall boxes have their names at the top.
  const y = band.height >= 36 ? band.top + 11 : middleOf(band);
  for (const box of boxesOf(lane)) {
    const left = Math.max(edgeOf(box.start), plot.value.left) + 5;
    const width = Math.min(edgeOf(box.end), plot.value.left + plot.value.width) - left - 4;
    if (width < 26 || (!epochs && box.id === outside) || isDimmed(lane, box.id)) continue;
    const name = boxName(lane, box.id);
    const full = box.count < 0 ? name : mergedName(lane, box.count);
    // "Allreduce" says more than "MPI_Al…".
    const text = fitted(pen, fitted(pen, full, width) === full ? full : full.replace(/^MPI_/, ""), width);
    if (!text || (box.count >= 0 && text !== full)) continue;
    const right = left + pen.measureText(text).width;
    if (over.some(({ start, end }) => edgeOf(start) < right && edgeOf(end) > left)) continue;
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

export function drawRowOfBoxes(pen: Pen, row: Row, waitStyle: CanvasPattern | string): void {
  const band = boxBand(row);
  for (const lane of [row.lane, ...overlayLanes(row)]) drawBoxes(pen, lane, band);
  for (const { start, end } of waitLanes(row).flatMap(boxesOf)) {
    fill(pen, waitStyle, scale.value.edgeOf(start), scale.value.edgeOf(end), band);
  }
}

/** It goes over the arrows, which would cross the words out. */
export function drawWordsOfRow(pen: Pen, row: Row): void {
  const band = boxBand(row);
  const lanes = [row.lane, ...overlayLanes(row)];
  setFont(pen, band.height < 15 ? 10 : 11, 500);
  if (band.height >= 12) {
    for (const [i, lane] of lanes.entries()) drawNames(pen, lane, band, lanes.slice(i + 1).flatMap(boxesOf));
  }
  drawTail(pen, row, band);
}
