// The names of rows, and the time axis.
import { ink } from "../state/theme";
import { range } from "../state/view";
import { middleOf, plot, type Row, rowBand, scale, size, visibleRows } from "../timeline/geometry";
import { ticksFor } from "../timeline/ticks";
import { moment, reading } from "../units";
import { fill, type Pen, setFont, within, write } from "./canvas";
import { extentOf } from "./counter";

export function drawAxis(pen: Pen): void {
  const { left, top, width, height } = plot.value;
  const { offset, marks } = ticksFor(range.value, width);
  setFont(pen, 11);
  for (const { time, label } of marks) {
    const x = scale.value.xOf(time);
    fill(pen, ink.value.grid, x, x, { top, height });
    fill(pen, ink.value.line, x, x, { top: 7, height: top - 7 });
    if (x + 5 + pen.measureText(label).width < size.value.width) write(pen, label, ink.value.muted, x + 5, top / 2, 200);
  }
  fill(pen, ink.value.line, 0, size.value.width, { top: top - 1, height: 1 });
  if (!offset) return;
  setFont(pen, 11, 600);
  pen.textAlign = "right";
  write(pen, moment(offset), ink.value.text, left - 8, top / 2, left - 10);
  pen.textAlign = "left";
}

function drawChevron(pen: Pen, x: number, y: number, open: boolean): void {
  pen.beginPath();
  for (const side of [-1, 0, 1]) {
    const [across, along] = [side * 3.5, side ? -1.75 : 1.75];
    pen.lineTo(x + (open ? across : along), y + (open ? along : across));
  }
  pen.strokeStyle = ink.value.muted;
  pen.lineWidth = 1.5;
  pen.stroke();
}

function noteOf(row: Row): string {
  const extent = row.kind === "counter" ? extentOf(row) : null;
  if (!extent) return row.note;
  const [least, most] = [reading(extent.least), reading(extent.most)];
  return `${least === most ? least : `${least} to ${most}`} ${row.note}`;
}

/** Long names of metrics and threads tend to differ at their ends. */
function withoutMiddle(pen: Pen, text: string, width: number): string {
  let shown = text;
  for (let kept = Math.min(text.length - 1, 60); kept > 4 && pen.measureText(shown).width > width; kept--) {
    const head = Math.floor(kept / 5);
    shown = `${text.slice(0, head)}…${text.slice(head - kept)}`;
  }
  return shown;
}

function drawLabel(pen: Pen, row: Row): void {
  const band = rowBand(row);
  const [x, y, note] = [24 + row.indent * 12, middleOf(band), noteOf(row)];
  const room = plot.value.left - x - 8;
  const twoLines = note !== "" && band.height >= 30;
  const labelY = twoLines ? y - 7 : y;
  if (row.indent === 0 && row.top > 2) fill(pen, ink.value.grid, 0, size.value.width, { top: band.top, height: 1 });
  if (row.fold) drawChevron(pen, x - 11, labelY, row.fold.open);
  setFont(pen, row.indent === 0 && band.height >= 18 ? 12 : 11, row.indent === 0 ? 600 : 400);
  write(pen, withoutMiddle(pen, row.label, room), row.kind === "depth" ? ink.value.muted : ink.value.text, x, labelY, room);
  const used = twoLines ? 0 : pen.measureText(row.label).width + 7;
  setFont(pen, 10.5);
  write(pen, note, ink.value.muted, x + used, twoLines ? y + 7 : y, Math.max(room - used, 1));
}

export function drawLabels(pen: Pen): void {
  within(pen, 0, size.value.width, plot.value, () => {
    for (const row of visibleRows.value) drawLabel(pen, row);
  });
}
