// What the user has chosen to see. All of it but the panels is in the URL.
import { computed, signal } from "@preact/signals";
import { clamp } from "../units";
import { remembered } from "./remembered";
import { runLength } from "./run";

export interface Span {
  start: number;
  end: number;
}

/** Null is the whole run. Fractions are kept, so that small steps of a wheel add up. */
export const chosenRange = signal<Span | null>(null);
export const chosenScroll = signal(0);

/** 0 folds all, 1 unfolds ranks and 2 their threads too. Null leaves it to the size of the trace. */
export const chosenLevel = signal<number | null>(null);
/** Ranks ("3") and threads ("3.1") that are the other way than the level says. */
export const flipped = signal<ReadonlySet<string>>(new Set());
export const heatOf = signal<"mpi" | "waiting" | null>(null);
export const ruler = signal<Span | null>(null);

export const switches = {
  mpi: signal(true),
  openmp: signal(true),
  other: signal(true),
  messages: signal(true),
  collectives: signal(true),
  waits: signal(true),
  path: signal(false),
  bytime: signal(false),
  grey: signal(false),
};

export const kindSwitches = [switches.mpi, switches.openmp, switches.other] as const;
export const kinds = computed(() => ([0, 1, 2] as const).filter((kind) => kindSwitches[kind].value));

export const sideShown = remembered("side", innerWidth >= 900);
export const panelsShown = remembered("panels", innerHeight >= 600);
export const overviewShown = remembered("overview", true);
/** While it is on, a plain drag measures. */
export const measuring = signal(false);
export const dialog = signal<"help" | "colours" | "recent" | "warnings" | null>(null);

export function opener(name: typeof dialog.value): () => void {
  return () => {
    dialog.value = name;
  };
}

const shortestRange = 10;

function fitLength(length: number): number {
  return Math.min(Math.max(length, shortestRange), runLength.value);
}

function fit({ start, end }: Span): Span {
  const length = fitLength(end - start);
  const from = clamp(start, 0, runLength.value - length);
  return { start: from, end: from + length };
}

export const range = computed(() => fit(chosenRange.value ?? { start: 0, end: runLength.value }));
export const wholeRange = computed(() => ({ from: Math.round(range.value.start), until: Math.round(range.value.end) }));

export function lengthOf(span: Span): number {
  return span.end - span.start;
}

export function between(one: number, other: number): Span {
  return { start: Math.min(one, other), end: Math.max(one, other) };
}

export function setRange(span: Span | null): void {
  chosenRange.value = span && lengthOf(span) < runLength.value ? fit(span) : null;
}

/** Multiplies the range's length, and keeps still the moment that is `anchor` (0 to 1) of the way across. */
export function zoom(factor: number, anchor = 0.5): void {
  const length = fitLength(lengthOf(range.value) * factor);
  const start = range.value.start + (lengthOf(range.value) - length) * anchor;
  setRange({ start, end: start + length });
}

export function pan(share: number): void {
  const shift = lengthOf(range.value) * share;
  if (chosenRange.value) setRange({ start: range.value.start + shift, end: range.value.end + shift });
}

export function centreOn(time: number, length = lengthOf(range.value)): void {
  setRange({ start: time - length / 2, end: time + length / 2 });
}

/** `margin` is on each side, as a share of the span. */
export function zoomTo(span: Span, margin = 0.1): void {
  centreOn((span.start + span.end) / 2, fitLength(lengthOf(span) * (1 + 2 * margin)));
}
