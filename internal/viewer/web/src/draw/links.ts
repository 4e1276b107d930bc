// What joins rows: messages, collectives and the critical path.
import { ink } from "../state/theme";
import { range } from "../state/view";
import { boxesOf, contents, pathLanes } from "../timeline/contents";
import { arrowLine, boxBand, memberBands, type Point, plot, scale, visibleRows } from "../timeline/geometry";
import { clamp } from "../units";
import { fill, type Pen, snap } from "./canvas";

/** The part of a line that is near the plot's width: at deep zoom its ends are too far off for a canvas. */
function shortened([from, to]: [Point, Point]): [Point, Point] {
  const cut = (end: Point): Point => {
    const x = clamp(end.x, -100, plot.value.left + plot.value.width + 100);
    return x === end.x || from.x === to.x
      ? { x, y: end.y }
      : { x, y: from.y + ((x - from.x) / (to.x - from.x)) * (to.y - from.y) };
  };
  return [cut(from), cut(to)];
}

export function drawArrow(pen: Pen, line: [Point, Point], head: number): void {
  const [from, to] = shortened(line);
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  pen.beginPath();
  pen.moveTo(from.x, from.y);
  pen.lineTo(to.x, to.y);
  pen.stroke();
  if (head === 0) return;
  pen.beginPath();
  pen.moveTo(to.x, to.y);
  for (const turn of [-0.42, 0.42]) pen.lineTo(to.x - head * Math.cos(angle + turn), to.y - head * Math.sin(angle + turn));
  pen.fill();
}

/** The more ink they would take, the fainter they are, so that the calls show through. */
export function drawArrows(pen: Pen): void {
  const lines = contents.value.arrows.map(arrowLine).filter((line) => line !== null);
  const { left, width, height } = plot.value;
  const length = lines.reduce((sum, [from, to]) => sum + Math.min(Math.abs(to.y - from.y), height) + 10, 0);
  const cover = length / (width * height);
  const strength = clamp(0.02 / cover, 0.12, 0.8);
  pen.strokeStyle = pen.fillStyle = ink.value.arrow;
  pen.lineWidth = 1;
  const head = lines.length > 800 ? 0 : clamp(0.25 / cover, 5, 7);
  for (const line of lines) {
    const onlyPasses = line.every(({ x }) => x < left || x > left + width);
    pen.globalAlpha = onlyPasses ? strength / 4 : strength;
    drawArrow(pen, line, head);
  }
}

/** They go under the calls, and fade as they crowd. */
export function drawFrames(pen: Pen): void {
  const { edgeOf } = scale.value;
  pen.strokeStyle = ink.value.accent;
  pen.lineWidth = 1;
  for (const communicator of contents.value.communicators) {
    const boxes = communicator.frames.boxes(range.value);
    const strength = clamp(plot.value.width / 60 / boxes.length, 0.25, 1);
    for (const band of memberBands(communicator)) {
      for (const box of boxes) {
        const [left, right] = [snap(edgeOf(box.start)), snap(edgeOf(box.end))];
        pen.globalAlpha = 0.06 * strength;
        fill(pen, ink.value.accent, left, right, band);
        pen.globalAlpha = 0.45 * strength;
        pen.setLineDash(box.count < 0 ? [] : [2, 3]);
        pen.strokeRect(left - 0.5, band.top + 0.5, right - left + 1, band.height - 1);
      }
    }
  }
}

export function drawPath(pen: Pen): void {
  const { edgeOf } = scale.value;
  const pieces = visibleRows.value
    .flatMap((row) => {
      const { top, height } = boxBand(row);
      const boxes = pathLanes(row).flatMap((lane) => boxesOf(lane));
      return boxes.map(({ start, end }) => ({ left: edgeOf(start), right: edgeOf(end), y: top + height - 1 }));
    })
    .sort((one, other) => one.left - other.left);
  const [along, across] = [new Path2D(), new Path2D()];
  for (const [i, { left, right, y }] of pieces.entries()) {
    along.moveTo(left, y);
    along.lineTo(Math.max(right, left + 1), y);
    // Across a wider gap the path may have gone through a row that is out of sight.
    const before = pieces[i - 1];
    if (!before || Math.abs(left - before.right) > 2 || pieces.length > plot.value.width / 6) continue;
    across.moveTo(before.right, before.y);
    across.lineTo(left, y);
  }
  const strokes: [Path2D, string, number][] = [
    [along, ink.value.surface, 6],
    [along, ink.value.path, 4],
    [across, ink.value.path, 1.5],
  ];
  for (const [path, colour, width] of strokes) {
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.stroke(path);
  }
}
