// All ranks at once, as a heat map.
import { computed } from "@preact/signals";
import { channels, ramp } from "../palette";
import { layout } from "../state/run";
import { dark, ink } from "../state/theme";
import { heat } from "../timeline/contents";
import { fullHeat } from "../timeline/decode";
import { plot, scale } from "../timeline/geometry";
import { roundStep } from "../timeline/ticks";
import { type Pen, setFont, withinPlot, write } from "./canvas";

const picture = computed(() => {
  const map = heat.value;
  if (!map?.rows || !map.columns) return null;
  const shades = Array.from({ length: fullHeat + 1 }, (_, i) => [...channels(ramp(i / fullHeat, dark.value)), 255]);
  const image = new ImageData(map.columns, map.rows);
  for (let row = 0; row < map.rows; row++) {
    for (let column = 0; column < map.columns; column++) {
      const share = map.shareAt(row, column);
      if (share !== null) image.data.set(shades[Math.round(share * fullHeat)] ?? [], 4 * (row * map.columns + column));
    }
  }
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [map.columns, map.rows];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
});

export function drawHeat(pen: Pen): void {
  const [map, image, { left, top, height }] = [heat.value, picture.value, plot.value];
  if (map && image) {
    withinPlot(pen, () => {
      const [from, until] = [scale.value.xOf(map.start), scale.value.xOf(map.end)];
      pen.imageSmoothingEnabled = false;
      pen.drawImage(image, from, top, until - from, height);
    });
  }
  const ranks = layout.value?.ranks ?? 1;
  const step = roundStep(Math.max((ranks * 24) / height, 1));
  setFont(pen, 12, 600);
  for (let rank = 0; rank < ranks; rank += step) {
    const y = Math.max(top + ((rank + 0.5) / ranks) * height, top + 8);
    if (y < top + height - 6) write(pen, `Rank ${rank}`, ink.value.text, 24, y, left - 30);
  }
}
