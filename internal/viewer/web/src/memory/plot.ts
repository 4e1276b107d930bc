// Draws where in a variable its samples fell, against time.
import { type Pen, setFont, snap } from "../draw/canvas";
import { ramp } from "../palette";
import { dark, ink } from "../state/theme";
import { roundStep, ticksFor } from "../timeline/ticks";
import { bytes, whole } from "../units";
import type { Addresses } from "./protocol";

export interface Frame {
  left: number;
  top: number;
  width: number;
  height: number;
}

export function placeText({ pattern }: Addresses, place: number): string {
  return pattern ? pattern.replace("#", String(Math.floor(place))) : `byte ${whole(Math.floor(place))}`;
}

/** It leaves out the ramp's faint end, in which a lone sample would be lost. */
export function colourOf(share: number): string {
  return ramp(0.35 + 0.65 * share, dark.value);
}

function placeTicks(plot: Addresses, height: number): { place: number; label: string }[] {
  const step = Math.max(roundStep((plot.length * 36) / height), 1);
  const isRound = !plot.pattern && plot.first + plot.length < 500 * step;
  const ticks = [];
  for (let n = Math.ceil(plot.first / step), count = 0; n * step < plot.first + plot.length && count < 50; n++, count++) {
    ticks.push({ place: n * step, label: isRound ? bytes(n * step) : placeText(plot, n * step) });
  }
  return ticks.length > 0 ? ticks : [{ place: plot.first, label: placeText(plot, plot.first) }];
}

export function drawPlot(pen: Pen, plot: Addresses, width: number, height: number): Frame {
  setFont(pen, 11);
  const ticks = placeTicks(plot, height);
  const left = Math.ceil(Math.max(...ticks.map(({ label }) => pen.measureText(label).width))) + 8;
  const frame = { left, top: 6, width: Math.max(width - left, 1), height: Math.max(height - 26, 1) };
  const x = (share: number) => snap(frame.left + share * frame.width);
  const y = (share: number) => snap(frame.top + (1 - share) * frame.height);
  const label = (text: string, align: CanvasTextAlign, across: number, down: number) => {
    [pen.fillStyle, pen.textAlign] = [ink.value.muted, align];
    pen.fillText(text, across, down);
    pen.fillStyle = ink.value.surface;
  };
  pen.fillStyle = ink.value.well;
  pen.fillRect(x(0), y(1), x(1) - x(0), y(0) - y(1));
  for (const tick of ticks) {
    const down = y((tick.place - plot.first) / plot.length);
    label(tick.label, "right", left - 6, down);
    pen.fillRect(x(0), down, frame.width, 1);
  }
  for (const mark of ticksFor({ start: plot.from, end: plot.until }, frame.width).marks) {
    const across = x((mark.time - plot.from) / (plot.until - plot.from));
    label(mark.label, across > width - 24 ? "right" : "center", across, height - 8);
    pen.fillRect(across, y(1), 1, frame.height);
  }
  const rows = plot.weights.length / plot.columns;
  const most = plot.weights.reduce((sofar, weight) => Math.max(sofar, weight), 0);
  plot.weights.forEach((weight, index) => {
    if (weight === 0) return;
    const [column, row] = [index % plot.columns, Math.floor(index / plot.columns)];
    const [start, top] = [x(column / plot.columns), y((row + 1) / rows)];
    pen.fillStyle = colourOf(weight / most);
    pen.fillRect(start, top, Math.max(x((column + 1) / plot.columns) - start, 1), Math.max(y(row / rows) - top, 1));
  });
  return frame;
}
