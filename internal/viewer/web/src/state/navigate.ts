// Going to things: zooming, unfolding and scrolling until they are in sight.
import { batch } from "@preact/signals";
import { get } from "../api";
import type { Origin, Place } from "../protocol";
import { plot, rowFor, rows, scrollTo, scrollTop, visibleRows } from "../timeline/geometry";
import { threadOfLane } from "../timeline/lanes";
import { flip } from "../timeline/rows";
import { complain, layout } from "./run";
import { origin, selectedSpan, selection } from "./selection";
import {
  centreOn,
  chosenLevel,
  flipped,
  heatOf,
  kindSwitches,
  lengthOf,
  range,
  ruler,
  type Span,
  setRange,
  switches,
  zoomTo,
} from "./view";

function showLane(lane: string): void {
  heatOf.value = null;
  const owner = threadOfLane(lane);
  const before = rowFor(lane);
  if (owner && before?.fold && !before.fold.open && !before.threads.includes(owner.thread)) flip(before.fold.key);
  const row = rowFor(lane);
  if (!row) return;
  const top = row.top - scrollTop.value;
  if (top < 0 || top + row.height > plot.value.height) scrollTo(row.top + (row.height - plot.value.height) / 2);
}

/** Keeps the zoom if the span can be seen well at it. */
function showSpan(span: Span): void {
  const share = lengthOf(span) / lengthOf(range.value);
  if (share < 0.02 || share > 0.9) zoomTo(span, share > 0.9 ? 0.25 : 3);
  else if (span.start < range.value.start || span.end > range.value.end) centreOn((span.start + span.end) / 2);
}

/** What the user goes to must not be filtered out. */
function showKindOf({ lane }: Place, region = -1): void {
  if (lane.startsWith("w.")) switches.waits.value = switches.mpi.value = true;
  const kind = layout.value?.regions[region]?.kind;
  if (kind !== undefined) kindSwitches[kind].value = true;
}

export function visit(place: Place, region?: number): void {
  batch(() => {
    showKindOf(place, region);
    selection.value = { lane: place.lane, at: place.start, region: /^[cm]\./.test(place.lane) ? region : undefined };
    showSpan(place);
    showLane(place.lane);
  });
}

export function visitClosely(place: Place): void {
  batch(() => {
    zoomTo(place, 1);
    visit(place);
  });
}

/** The last step is a stretch of work, not one item, so there is nothing to select. */
export function visitStep(step: Place): void {
  batch(() => {
    visit(step);
    if (!step.lane.startsWith("w.")) selection.value = null;
  });
}

/** A rank with no trace has no row, and then the next one serves. */
function scrollToRank(rank: number | undefined): void {
  scrollTo(rank === undefined ? 0 : (rows.value.find((row) => row.rank >= rank)?.top ?? Number.POSITIVE_INFINITY));
}

export function visitRank(rank: number): void {
  heatOf.value = null;
  scrollToRank(rank);
}

/** The rank at the top stays there. */
export function unfoldAll(open: boolean): void {
  const rank = scrollTop.value > 0 ? visibleRows.value.find((row) => row.rank >= 0)?.rank : undefined;
  batch(() => {
    chosenLevel.value = open ? 2 : 0;
    flipped.value = new Set();
    scrollToRank(rank);
  });
}

export function zoomToSelection(): void {
  const span = selectedSpan() ?? ruler.value;
  if (span) zoomTo(span);
}

export function resetView(): void {
  setRange(null);
}

export async function traceOrigin(wait: Place): Promise<void> {
  try {
    const steps = await get<Origin>("origin", { lane: wait.lane, at: wait.start });
    batch(() => {
      origin.value = steps;
      const last = steps.at(-1);
      if (!last) return;
      const start = steps.reduce((least, step) => Math.min(least, step.start), last.start);
      const end = steps.reduce((most, step) => Math.max(most, step.end), last.end);
      zoomTo({ start, end }, 0.25);
      showLane(last.lane);
    });
  } catch (error) {
    complain(error);
  }
}
