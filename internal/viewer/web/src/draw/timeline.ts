// The whole timeline, layer by layer.
import { runName } from "../state/run";
import { ink } from "../state/theme";
import { heatOf, switches } from "../state/view";
import { size, visibleRows } from "../timeline/geometry";
import { fill, type Pen, penFor, withinPlot } from "./canvas";
import { drawCounter } from "./counter";
import { drawHeat } from "./heat";
import { drawAxis, drawLabels } from "./labels";
import { drawArrows, drawFrames, drawPath } from "./links";
import { drawMarks } from "./marks";
import { drawStrips } from "./strips";
import { drawWaits } from "./waits";
import { drawWords } from "./words";

function drawCounters(pen: Pen): void {
  for (const row of visibleRows.value) if (row.kind === "counter") drawCounter(pen, row);
}

export function drawTimeline(pen: Pen): void {
  fill(pen, ink.value.surface, 0, size.value.width, { top: 0, height: size.value.height });
  drawAxis(pen);
  if (heatOf.value) {
    drawHeat(pen);
    return;
  }
  drawLabels(pen);
  const layers = [
    switches.collectives.value && drawFrames,
    drawStrips,
    drawWaits,
    drawCounters,
    switches.messages.value && drawArrows,
    drawWords,
    drawPath,
  ];
  for (const draw of layers) if (draw) withinPlot(pen, () => draw(pen));
}

export function savePicture(): void {
  const canvas = document.createElement("canvas");
  const pen = penFor(canvas, size.value.width, size.value.height);
  drawTimeline(pen);
  drawMarks(pen);
  canvas.toBlob((blob) => {
    if (!blob) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(blob);
    link.download = `${runName.value}.png`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}
