// Where things are on the timeline's canvas, in CSS pixels.
import { computed, signal } from "@preact/signals";
import { layout } from "../state/run";
import { chosenScroll, lengthOf, range, type Span } from "../state/view";
import { clamp } from "../units";
import type { Arrow, Communicator } from "./decode";
import { threadOfLane } from "./lanes";
import { type RowPlan, rowPlans, usualHeight } from "./rows";

export interface Point {
  x: number;
  y: number;
}

export interface Band {
  top: number;
  height: number;
}

/** Its top is counted from the first row's. */
export type Row = RowPlan & Band;

export const size = signal({ width: 0, height: 0 });

/** Names of threads and metrics need more room than those of ranks. */
const labelWidth = computed(() => {
  if (size.value.width < 700) return 148;
  const all = layout.value?.processes ?? [];
  if (all.some(({ threads }) => threads.some(({ metrics }) => metrics.length > 0))) return 240;
  return all.some(({ threads }) => threads.length > 1) ? 180 : 148;
});

/** The canvas without the labels and the axis. */
export const plot = computed(() => {
  const [left, top] = [labelWidth.value, 26];
  return { left, top, width: Math.max(size.value.width - left - 8, 1), height: Math.max(size.value.height - top, 1) };
});

export const scale = computed(() => {
  const { left, width } = plot.value;
  const { start } = range.value;
  const timePerPixel = lengthOf(range.value) / width;
  const xOf = (time: number) => left + (time - start) / timePerPixel;
  return {
    timePerPixel,
    xOf,
    timeAt: (x: number) => start + (x - left) * timePerPixel,
    /** Cut just off the plot, since canvases draw huge shapes badly. */
    edgeOf: (time: number) => clamp(xOf(time), left - 8, left + width + 8),
  };
});

export function inSight(span: Span): boolean {
  return span.end >= range.value.start && span.start <= range.value.end;
}

const mostStretch: Record<RowPlan["kind"], number> = { calls: 5, heading: 1, depth: 1.3, counter: 2.4, epochs: 1.5 };

/** Few rows share the height. If squeezing them somewhat avoids a scroll bar, they are squeezed. */
function stretchFor(plans: RowPlan[], room: number): number {
  const heightAt = (stretch: number) => plans.reduce((sum, { kind }) => sum + heightOf(kind, stretch), 0);
  if (plans.length > room / 12) return 1;
  for (let stretch = 5; stretch > 0.55; stretch -= 0.02) if (heightAt(stretch) <= room) return stretch;
  return 1;
}

function heightOf(kind: RowPlan["kind"], stretch: number): number {
  return Math.max(Math.floor(usualHeight[kind] * clamp(stretch, kind === "counter" ? 0.9 : 0, mostStretch[kind])), 13);
}

const room = computed(() => plot.value.height - 6);

export const rows = computed((): Row[] => {
  const stretch = stretchFor(rowPlans.value, room.value);
  let bottom = 2;
  return rowPlans.value.map((plan) => {
    const row = { ...plan, top: bottom, height: heightOf(plan.kind, stretch) };
    bottom += row.height;
    return row;
  });
});

export const mostScroll = computed(() => {
  const last = rows.value.at(-1);
  return Math.max(last ? last.top + last.height + 4 - plot.value.height : 0, 0);
});

export const scrollTop = computed(() => clamp(Math.round(chosenScroll.value), 0, mostScroll.value));

export function scrollTo(top: number): void {
  chosenScroll.value = clamp(top, 0, mostScroll.value);
}

export const visibleRows = computed(() => {
  const [top, bottom] = [scrollTop.value, scrollTop.value + plot.value.height];
  return rows.value.filter((row) => row.top + row.height > top && row.top < bottom);
});

const rowsByRank = computed(() => {
  const byRank = new Map<number, Row[]>();
  for (const row of rows.value) {
    if (!byRank.get(row.rank)?.push(row)) byRank.set(row.rank, [row]);
  }
  return byRank;
});

/** A thread's own row, or else its rank's. */
export function threadRow(rank: number, thread: number): Row | undefined {
  const own = rowsByRank.value.get(rank);
  return own?.find((row) => row.threads.includes(thread)) ?? own?.[0];
}

/** A lane's own row, or else the one that it is folded into. */
export function rowFor(lane: string): Row | undefined {
  const owner = threadOfLane(lane);
  const own = rowsByRank.value.get(owner?.rank ?? -1)?.find((row) => row.lane === lane);
  return own ?? (owner ? threadRow(owner.rank, owner.thread) : undefined);
}

export function rowBand(row: Band): Band {
  return { top: plot.value.top + row.top - scrollTop.value, height: row.height };
}

/** The part of a row that its boxes fill. Tall rows leave a gap, in which arrows can be seen. */
export function boxBand(row: Row): Band {
  const gap = row.kind === "depth" ? 1 : Math.max(2, Math.round(row.height * 0.42 - 6));
  const { top, height } = rowBand(row);
  return { top: top + Math.floor(gap / 2), height: height - gap };
}

export function middleOf({ top, height }: Band): number {
  return top + height / 2;
}

export function arrowLine({ sender, receiver }: Arrow): [Point, Point] | null {
  const [from, to] = [threadRow(sender.rank, sender.thread), threadRow(receiver.rank, receiver.thread)];
  if (!from || !to) return null;
  const { xOf } = scale.value;
  // A message within one row still slants, so that it is not taken for the critical path.
  const tilt = from === to ? boxBand(from).height / 3 : 0;
  return [
    { x: xOf(sender.time), y: middleOf(boxBand(from)) - tilt },
    { x: xOf(receiver.time), y: middleOf(boxBand(to)) + tilt },
  ];
}

/** Each unbroken stretch of visible rows that belong to a communicator. */
export function memberBands({ members }: Communicator): Band[] {
  const isMember = (rank: number) => members.some((first, i) => i % 2 === 0 && first <= rank && rank <= (members[i + 1] ?? -1));
  const bands: Band[] = [];
  for (const row of visibleRows.value.filter(({ rank }) => isMember(rank))) {
    const [last, band] = [bands.at(-1), rowBand(row)];
    if (last && last.top + last.height === band.top) last.height += band.height;
    else bands.push(band);
  }
  return bands.map(({ top, height }) => ({ top: top + 1, height: height - 2 }));
}
