// Keeps the view in the URL's hash, with one entry in the browser's history for each gesture.
import { batch, computed, effect, signal } from "@preact/signals";
import { arrowFrom } from "../timeline/decode";
import { searchText } from "./search";
import { type Selection, selection } from "./selection";
import { chosenLevel, chosenRange, chosenScroll, flipped, heatOf, ruler, type Span, switches } from "./view";

const defaults = new Map(Object.values(switches).map((each) => [each, each.peek()]));

function spanText(span: Span | null | undefined): string | undefined {
  return span ? `${Math.round(span.start)},${Math.round(span.end)}` : undefined;
}

const hash = computed(() => {
  const { lane, at, region, merged, arrow } = selection.value ?? {};
  const ends = arrow && [arrow.sender, arrow.receiver].flatMap(({ rank, thread, time }) => [rank, thread, time]);
  const fields = {
    range: spanText(chosenRange.value),
    scroll: Math.round(chosenScroll.value) || undefined,
    unfold: chosenLevel.value,
    except: [...flipped.value].join() || undefined,
    heat: heatOf.value,
    ruler: spanText(ruler.value),
    find: searchText.value || undefined,
    lane,
    at,
    region,
    merged: merged && `${spanText(merged)},${merged.count}`,
    arrow: arrow && `${ends},${arrow.count}`,
  };
  const changed = Object.entries(switches).filter(([, each]) => each.value !== defaults.get(each));
  return [...Object.entries(fields), ...changed.map(([name, each]) => [name, Number(each.value)])]
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value)).replaceAll("%2C", ",")}`)
    .join("&");
});

/** A field's whole numbers, or none unless there are just `count`, since anyone may have typed the URL. */
function numbers(fields: URLSearchParams, name: string, count: number): number[] {
  const values = fields.get(name)?.split(",").map(Number) ?? [];
  return values.length === count && values.every(Number.isSafeInteger) ? values : [];
}

function spanOf([start, end]: number[]): Span | null {
  return start !== undefined && end !== undefined && start <= end ? { start, end } : null;
}

function selectionOf(fields: URLSearchParams): Selection | null {
  const lane = fields.get("lane");
  const [at] = numbers(fields, "at", 1);
  if (!lane || at === undefined) return null;
  const [merged, arrow] = [numbers(fields, "merged", 3), numbers(fields, "arrow", 7)];
  const span = spanOf(merged);
  return {
    lane,
    at,
    region: numbers(fields, "region", 1)[0],
    merged: span ? { ...span, count: merged[2] ?? 0 } : undefined,
    arrow: arrow.length > 0 ? arrowFrom(arrow, 0) : undefined,
  };
}

let written = "";

function restore(): void {
  const fields = new URLSearchParams(location.hash.slice(1));
  const heat = fields.get("heat");
  batch(() => {
    chosenRange.value = spanOf(numbers(fields, "range", 2));
    chosenScroll.value = numbers(fields, "scroll", 1)[0] ?? 0;
    chosenLevel.value = numbers(fields, "unfold", 1)[0] ?? null;
    flipped.value = new Set(fields.get("except")?.split(","));
    heatOf.value = heat === "mpi" || heat === "waiting" ? heat : null;
    ruler.value = spanOf(numbers(fields, "ruler", 2));
    searchText.value = fields.get("find") ?? "";
    selection.value = selectionOf(fields);
    for (const [name, each] of Object.entries(switches)) {
      each.value = fields.has(name) ? fields.get(name) === "1" : (defaults.get(each) ?? false);
    }
    written = hash.value;
  });
}

/** A drag is a gesture for as long as it lasts. */
export const dragging = signal(false);
const rolling = signal(false);
let rollTimer = 0;

/** Wheels, scroll bars, typing and held keys have no clear end, so their gesture ends with a pause. */
export function continueGesture(): void {
  rolling.value = true;
  clearTimeout(rollTimer);
  rollTimer = setTimeout(() => {
    rolling.value = false;
  }, 350);
}

/** Whether the URL has caught up with the view. */
export const atRest = computed(() => !dragging.value && !rolling.value);

function write(): void {
  if (!atRest.value || hash.value === written) return;
  written = hash.value;
  history.pushState(null, "", `${location.href.split("#")[0]}${written ? `#${written}` : ""}`);
}

export function keepHistory(): void {
  restore();
  addEventListener("popstate", restore);
  effect(() => {
    // Waiting for the handler to end makes one entry of all that it changes.
    if (atRest.value && hash.value !== written) queueMicrotask(write);
  });
}
