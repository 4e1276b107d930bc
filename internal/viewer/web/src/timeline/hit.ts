// What is under the pointer.
import { computed, signal } from "@preact/signals";
import { outside } from "../state/colours";
import { layout, processes } from "../state/run";
import type { Selection } from "../state/selection";
import { between, heatOf, lengthOf, range, type Span, switches } from "../state/view";
import { clamp } from "../units";
import { boxesOf, contents, heat, overlayLanes, stepsOf } from "./contents";
import type { Arrow, Box, Communicator, Step } from "./decode";
import { arrowLine, type Band, boxBand, memberBands, type Point, plot, type Row, rowBand, scale, visibleRows } from "./geometry";
import { holdsCalls } from "./lanes";

export type Hit =
  | { kind: "box"; row: Row; lane: string; box: Box; wait?: Box }
  | { kind: "frame"; lane: string; box: Box; communicator: Communicator }
  | { kind: "arrow"; arrow: Arrow }
  | { kind: "step"; row: Row; step: Step }
  | { kind: "tail"; row: Row; region: number }
  | { kind: "label"; row: Row }
  | { kind: "heat"; first: number; last: number; share: number | null };

function holds({ top, height }: Band, y: number): boolean {
  return top <= y && y < top + height;
}

/** The time within two pixels of a place, since the thinnest boxes are hard to point at. */
function around(x: number): Span {
  return { start: scale.value.timeAt(x - 2), end: scale.value.timeAt(x + 2) };
}

/** Of those around a place. Hairlines come first, or they could not be pointed at; among them, the one that the pixel shows. */
function nearest<T extends Span>(spans: T[], x: number, kindOf: (span: T) => number = () => 0): T | undefined {
  const { timeAt, timePerPixel } = scale.value;
  const time = timeAt(x);
  const away = ({ start, end }: T) => Math.max(start - time, time - end, 0);
  const order = (span: T) => (lengthOf(span) < (away(span) === 0 ? 6 : 2) * timePerPixel ? kindOf(span) : 3);
  return spans.sort((one, other) => order(one) - order(other) || away(one) - away(other))[0];
}

function boxIn(lane: string, x: number): Box | undefined {
  const regions = holdsCalls(lane) && !switches.bytime.value ? layout.value?.regions : undefined;
  return nearest(boxesOf(lane, around(x)), x, ({ id }) => regions?.[id]?.kind ?? 0);
}

function distance({ x, y }: Point, [from, to]: [Point, Point]): number {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = clamp(((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(from.x + along * dx - x, from.y + along * dy - y);
}

function arrowAt(point: Point, reach: number): Hit | null {
  let best: Hit | null = null;
  let least = reach;
  for (const arrow of switches.messages.value ? contents.value.arrows : []) {
    const line = arrowLine(arrow);
    const away = line ? distance(point, line) : reach;
    if (away < least) [best, least] = [{ kind: "arrow", arrow }, away];
  }
  return best;
}

function frameAt({ x, y }: Point): Hit | null {
  for (const communicator of switches.collectives.value ? contents.value.communicators : []) {
    const box = nearest(communicator.frames.boxes(around(x)), x);
    if (box && memberBands(communicator).some((band) => holds(band, y))) {
      return { kind: "frame", lane: communicator.lane, box, communicator };
    }
  }
  return null;
}

/** A neighbour's wait may be as near, so it has to overlap the box. */
function waitIn(lane: string, box: Box, x: number): Box | undefined {
  const waits = /^[cm]\./.test(lane) ? boxesOf(`w${lane.slice(1)}`, around(x)) : [];
  return waits.find(({ start, end }) => start < box.end && end > box.start);
}

function boxAt(row: Row, x: number): Hit | null {
  const step = nearest(stepsOf(row.lane, around(x)), x);
  if (step) return { kind: "step", row, step };
  for (const lane of [row.lane, ...overlayLanes(row)].reverse()) {
    const box = boxIn(lane, x);
    if (box) return { kind: "box", row, lane, box, wait: waitIn(lane, box, x) };
  }
  const tail = tailOf(row);
  return tail && scale.value.timeAt(x) >= tail.end ? { kind: "tail", row, region: tail.stuckIn } : null;
}

/** The row's thread that never left a region. */
export function tailOf({ rank, threads }: Row): { end: number; stuckIn: number } | null {
  const all = processes.value.get(rank)?.threads;
  return threads.map((id) => all?.[id]).find((thread) => thread && thread.stuckIn >= 0) ?? null;
}

export function rankInHeat(y: number): number {
  const ranks = layout.value?.ranks ?? 1;
  return clamp(Math.floor(((y - plot.value.top) / plot.value.height) * ranks), 0, ranks - 1);
}

function heatAt({ x, y }: Point): Hit | null {
  const [map, ranks] = [heat.value, layout.value?.ranks ?? 1];
  if (!map) return null;
  const row = Math.floor(((y - plot.value.top) / plot.value.height) * map.rows);
  const column = Math.floor(((scale.value.timeAt(x) - map.start) / lengthOf(map)) * map.columns);
  if (column < 0 || column >= map.columns || row >= map.rows) return null;
  const firstOf = (index: number) => Math.floor((index * ranks) / map.rows);
  return { kind: "heat", first: firstOf(row), last: firstOf(row + 1) - 1, share: map.shareAt(row, column) };
}

export function hitAt(point: Point): Hit | null {
  const { left, top, width } = plot.value;
  if (point.y < top || point.x > left + width) return null;
  if (heatOf.value) return point.x < left ? null : heatAt(point);
  const row = visibleRows.value.find((each) => holds(rowBand(each), point.y));
  if (point.x < left) return row ? { kind: "label", row } : null;
  const box = row && holds(boxBand(row), point.y) ? boxAt(row, point.x) : null;
  const quiet = box?.kind === "box" && holdsCalls(box.lane) && box.box.id === outside;
  return quiet || !box ? (arrowAt(point, 5) ?? box ?? frameAt(point)) : (arrowAt(point, 1.5) ?? box);
}

export const pointer = signal<Point | null>(null);
export const hovered = computed(() => pointer.value && hitAt(pointer.value));

/** Where the pointer is across the range, from 0 to 1. The middle if it is elsewhere. */
export function pointerShare(): number {
  const x = pointer.value?.x ?? -1;
  return x < plot.value.left ? 0.5 : clamp((scale.value.timeAt(x) - range.value.start) / lengthOf(range.value), 0, 1);
}

export function spanOfHit(hit: Hit | null): Span | null {
  if (hit?.kind === "arrow") return between(hit.arrow.sender.time, hit.arrow.receiver.time);
  if (hit?.kind === "step") return hit.step;
  return hit?.kind === "box" || hit?.kind === "frame" ? hit.box : null;
}

export function selectionOfHit(hit: Hit | null, x: number): Selection | null {
  if (hit?.kind === "arrow") {
    const { rank, thread, time } = hit.arrow.sender;
    return { lane: `c.${rank}.${thread}`, at: time, arrow: hit.arrow };
  }
  if (hit?.kind !== "box" && hit?.kind !== "frame") return null;
  const { lane, box } = hit;
  const at = clamp(Math.floor(scale.value.timeAt(x)), Math.max(box.start, 0), box.end - 1);
  if (box.count >= 0) return { lane, at, merged: { start: box.start, end: box.end, count: box.count } };
  return { lane, at, region: /^[cm]\./.test(lane) ? box.id : undefined };
}
