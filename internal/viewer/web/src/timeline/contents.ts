// What the server has for the part of the timeline that is in sight.
import { computed } from "@preact/signals";
import type { Heat, View } from "../protocol";
import { follow } from "../state/follow";
import { layout } from "../state/run";
import { heatOf, kinds, range, type Span, switches, wholeRange } from "../state/view";
import { type Box, type Contents, decodeHeat, decodeView, type Step } from "./decode";
import { plot, type Row, size, visibleRows } from "./geometry";

const mostLanes = 1024;
const mostPixels = 8192;
const mostHeatCells = 1024;

export function overlayLanes({ rank, threads }: Row): string[] {
  return threads.slice(1).map((thread) => `m.${rank}.${thread}`);
}

export function waitLanes({ rank, threads }: Row): string[] {
  return switches.waits.value && switches.mpi.value ? threads.map((thread) => `w.${rank}.${thread}`) : [];
}

export function pathLanes({ rank, threads }: Row): string[] {
  return switches.path.value ? threads.map((thread) => `p.${rank}.${thread}`) : [];
}

const hasRoom = computed(() => layout.value !== null && size.value.width > 0);

const view = follow<{ from: number; lanes: string }, View>("view", () => {
  const shown = visibleRows.value;
  const lanes = [shown.map(({ lane }) => lane), ...[overlayLanes, waitLanes, pathLanes].map((of) => shown.flatMap(of))];
  if (!hasRoom.value || heatOf.value || shown.length === 0) return null;
  return {
    ...wholeRange.value,
    pixels: Math.min(Math.round(plot.value.width), mostPixels),
    lanes: lanes.flat().filter(Boolean).slice(0, mostLanes).join(),
    kinds: kinds.value.join(),
    colour: switches.bytime.value ? "time" : "kind",
    messages: Number(switches.messages.value),
    collectives: Number(switches.collectives.value),
  };
});

/** Perhaps for an earlier range: it is drawn where it belongs until a sharper answer comes. */
export const contents = computed((): Contents => {
  const latest = view.latest.value;
  if (!latest) return { boxes: new Map(), steps: new Map(), arrows: [], communicators: [], hiddenCommunicators: 0 };
  return decodeView(latest.answer, latest.question.from, latest.question.lanes.split(","));
});

export function boxesOf(lane: string, within: Span = range.value, shortest = 0): Box[] {
  return contents.value.boxes.get(lane)?.boxes(within, shortest) ?? [];
}

export function stepsOf(lane: string, within: Span = range.value): Step[] {
  return contents.value.steps.get(lane)?.steps(within) ?? [];
}

const heatAnswer = follow<{ from: number; until: number; of: string }, Heat>("heat", () => {
  if (!hasRoom.value || !heatOf.value || (heatOf.value === "waiting" && !layout.value?.waits)) return null;
  return {
    ...wholeRange.value,
    columns: Math.min(Math.ceil(plot.value.width / 2), mostHeatCells),
    rows: Math.min(Math.ceil(plot.value.height), mostHeatCells),
    first: 0,
    last: (layout.value?.ranks ?? 1) - 1,
    of: heatOf.value,
  };
});

export const heat = computed(() => {
  const latest = heatAnswer.latest.value;
  if (!latest || latest.question.of !== heatOf.value) return null;
  const { question, answer } = latest;
  return { ...answer, start: question.from, end: question.until, shareAt: decodeHeat(answer) };
});

export const waiting = computed(() => !hasRoom.value || view.waiting.value || heatAnswer.waiting.value);
export const refusal = computed(() => view.refusal.value ?? heatAnswer.refusal.value);
