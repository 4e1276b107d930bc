// What the user points at, selects and measures. It has a canvas of its own, so that moving the pointer redraws little.
import { dragging } from "../state/history";
import { item, origin, selectedSpan, selection } from "../state/selection";
import { ink } from "../state/theme";
import { heatOf, lengthOf, ruler, type Span } from "../state/view";
import { contents } from "../timeline/contents";
import type { Arrow } from "../timeline/decode";
import {
  arrowLine,
  type Band,
  boxBand,
  inSight,
  memberBands,
  middleOf,
  plot,
  rowFor,
  scale,
  threadRow,
} from "../timeline/geometry";
import { marquee } from "../timeline/gestures";
import { hovered } from "../timeline/hit";
import { duration } from "../units";
import { badge, fill, type Pen, withinPlot } from "./canvas";
import { drawArrow } from "./links";

function bandsOf(lane: string): Band[] {
  const row = rowFor(lane);
  const communicator = contents.value.communicators.find((each) => each.lane === lane);
  if (communicator) return memberBands(communicator);
  return row ? [boxBand(row)] : [];
}

function outline(pen: Pen, lane: string, span: Span, colour: string, width: number): void {
  if (!inSight(span)) return;
  const [left, right] = [scale.value.edgeOf(span.start), scale.value.edgeOf(span.end)];
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  for (const { top, height } of bandsOf(lane)) pen.roundRect(left - 1, top - 1, right - left + 2, height + 2, 2);
  pen.stroke();
}

function stress(pen: Pen, arrow: Arrow): void {
  const line = arrowLine(arrow);
  pen.strokeStyle = pen.fillStyle = ink.value.accent;
  pen.lineWidth = 2.5;
  if (line) drawArrow(pen, line, 11);
}

function drawHover(pen: Pen): void {
  const hit = dragging.value ? null : hovered.value;
  if (hit?.kind === "arrow") stress(pen, hit.arrow);
  if (hit?.kind === "box" || hit?.kind === "frame") outline(pen, hit.lane, hit.box, ink.value.text, 1);
}

function drawSelection(pen: Pen): void {
  const [chosen, span] = [selection.value, selectedSpan()];
  if (chosen?.arrow) stress(pen, chosen.arrow);
  else if (chosen && span) outline(pen, chosen.lane, span, ink.value.text, 2);
}

function drawArrivals(pen: Pen): void {
  const arrivals = item.current.value?.arrivals ?? [];
  for (const [i, { rank, time }] of arrivals.entries()) {
    const row = threadRow(rank, 0);
    if (!row || !inSight({ start: time, end: time })) continue;
    const [x, band] = [scale.value.xOf(time), boxBand(row)];
    const colour = i === arrivals.length - 1 ? ink.value.danger : ink.value.text;
    fill(pen, colour, x - 1, x + 1, band);
    badge(pen, String(i + 1), colour, x, middleOf(band));
  }
}

function drawOrigin(pen: Pen): void {
  for (const [i, step] of (origin.value ?? []).entries()) {
    const [band] = bandsOf(step.lane);
    if (!band || !inSight(step)) continue;
    outline(pen, step.lane, step, ink.value.path, 2);
    const x = (scale.value.edgeOf(step.start) + scale.value.edgeOf(step.end)) / 2;
    badge(pen, String(i + 1), ink.value.path, x, Math.max(band.top, Math.min(plot.value.top + 9, middleOf(band))));
  }
}

function shade(pen: Pen, left: number, right: number, band: Band): void {
  pen.globalAlpha = 0.14;
  fill(pen, ink.value.accent, left, right, band);
  pen.globalAlpha = 1;
  for (const x of [left, right]) fill(pen, ink.value.accent, x, x, band);
}

function drawRuler(pen: Pen): void {
  const span = ruler.value;
  if (!span || !inSight(span)) return;
  const [left, right] = [scale.value.edgeOf(span.start), scale.value.edgeOf(span.end)];
  withinPlot(pen, () => shade(pen, left, right, plot.value));
  fill(pen, ink.value.accent, Math.max(left, plot.value.left), right, { top: plot.value.top - 2, height: 2 });
  badge(pen, duration(lengthOf(span)), ink.value.accent, (left + right) / 2, plot.value.top + 9);
}

export function drawMarks(pen: Pen): void {
  withinPlot(pen, () => {
    if (marquee.value) {
      const [from, to] = marquee.value;
      pen.strokeStyle = ink.value.accent;
      pen.lineWidth = 2;
      pen.strokeRect(from.x, from.y, to.x - from.x, to.y - from.y);
    }
    if (!heatOf.value) for (const draw of [drawHover, drawSelection, drawOrigin, drawArrivals]) draw(pen);
  });
  drawRuler(pen);
}
