// Search by name.
import { computed, signal } from "@preact/signals";
import { get } from "../api";
import type { Found } from "../protocol";
import { untraced } from "./colours";
import { visit } from "./navigate";
import { complain, layout } from "./run";
import { selection } from "./selection";
import { wholeRange } from "./view";

export const searchText = signal("");
export const found = signal<Found | null>(null);
const sought = computed(() => searchText.value.trim());

/** By region, whether its name matches. Null when nothing is sought. */
export const matches = computed(() => {
  const text = sought.value.toLowerCase();
  const regions = text ? layout.value?.regions : null;
  return regions?.map(({ name }, id) => id > untraced && name.toLowerCase().includes(text)) ?? null;
});

sought.subscribe(() => {
  found.value = null;
});

async function step(direction: "next" | "previous"): Promise<void> {
  const name = sought.value;
  if (!name) return;
  const last = found.value?.call;
  const chosen = selection.value;
  const onLast = last && chosen?.lane === last.lane && chosen.at === last.start;
  const { from, until } = wholeRange.value;
  const start = onLast ? { at: last.start, rank: last.rank, thread: last.thread } : { at: direction === "next" ? from : until };
  const answer = await get<Found>("find", { name, direction, ...start });
  if (name !== sought.value) return;
  found.value = answer;
  if (answer.call) visit(answer.call, answer.call.region);
}

let searching = Promise.resolve();

/** Steps wait for each other, so that three quick presses go three calls on. */
export function findCall(direction: "next" | "previous"): void {
  searching = searching.then(() => step(direction)).catch(complain);
}
