// The colours of the rows' boxes. A screen may hold a hundred thousand boxes, and a canvas is slow to fill that many rectangles.
// So each row is worked out as one line of the screen's pixels, which is then stretched to the row's height.
//
// A box is at least a pixel wide, so boxes compete for pixels. One that the search matches wins, then the most important kind
// unless colours go by time, and then the longest.
import { computed } from "@preact/signals";
import { channels, mix } from "../palette";
import { colours, outside } from "../state/colours";
import { layout } from "../state/run";
import { matches } from "../state/search";
import { density, ink } from "../state/theme";
import { range, switches } from "../state/view";
import { contents, overlayLanes } from "../timeline/contents";
import { boxBand, plot, scale, visibleRows } from "../timeline/geometry";
import { epochsOf } from "../timeline/lanes";
import { type Pen, snap } from "./canvas";

/** How the boxes with one id look. */
interface Look {
  pixel: number;
  weight: number;
  /** Whether a wide one ends with a gap, to part it from the next. */
  parted: boolean;
}

function pixelOf(colour: string): number {
  return new Uint32Array(new Uint8Array([...channels(colour), 255]).buffer)[0] ?? 0;
}

const regionLooks = computed(() =>
  colours.value.map((colour, id): Look => {
    const kind = id === outside ? 3 : (layout.value?.regions[id]?.kind ?? 2);
    const match = matches.value?.[id];
    return {
      pixel: pixelOf(match === false ? mix(colour, ink.value.well, 0.8) : colour),
      weight: (match ? 5 : 1) + (switches.bytime.value ? 0 : 3 - kind),
      parted: id !== outside,
    };
  }),
);

/** More than any look's weight, so that a lane that is laid over a row wins. */
const overlayWeight = 10;

function paintLane(line: Uint32Array, weights: Float32Array, lane: string, bonus: number): void {
  const looks = epochsOf(lane)?.map(({ colour }) => ({ pixel: pixelOf(colour), weight: 1, parted: true })) ?? regionLooks.value;
  const [from, perTime, wide] = [range.value.start, density.value / scale.value.timePerPixel, 6 * density.value];
  contents.value.boxes.get(lane)?.each((start, end, id, count) => {
    const look = looks[id];
    if (!look || end < from) return;
    const width = (end - start) * perTime;
    const left = Math.round((start - from) * perTime);
    const gap = look.parted && count < 0 && width > wide ? 1 : 0;
    const right = Math.min(Math.max(Math.round((end - from) * perTime) - gap, left + 1), line.length);
    const weight = bonus + look.weight + Math.min(width, 1) / 2;
    for (let x = Math.max(left, 0); x < right; x++) {
      if (weight <= (weights[x] ?? 0)) continue;
      weights[x] = weight;
      line[x] = look.pixel;
    }
  });
}

const strips = document.createElement("canvas");

export function drawStrips(pen: Pen): void {
  const rows = visibleRows.value;
  const width = Math.ceil(plot.value.width * density.value);
  if (rows.length === 0) return;
  const image = new ImageData(width, rows.length);
  const weights = new Float32Array(width);
  for (const [i, row] of rows.entries()) {
    const line = new Uint32Array(image.data.buffer, 4 * width * i, width);
    paintLane(line, weights.fill(0), row.lane, 0);
    for (const [layer, lane] of overlayLanes(row).entries()) paintLane(line, weights, lane, overlayWeight * (layer + 1));
  }
  if (strips.width !== width || strips.height < rows.length) [strips.width, strips.height] = [width, rows.length];
  strips.getContext("2d")?.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  for (const [i, row] of rows.entries()) {
    const { top, height } = boxBand(row);
    pen.drawImage(strips, 0, i, width, 1, snap(plot.value.left), snap(top), width / density.value, snap(height));
  }
}
