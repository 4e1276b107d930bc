// The run, and how much of its index has been built.
import { batch, computed, signal } from "@preact/signals";
import { asRefusal, get, isPassing, type Refusal } from "../api";
import type { Layout, Run } from "../protocol";

export const run = signal<Run | null>(null);
export const layout = signal<Layout | null>(null);
/** Why the server gives no answers just now. */
export const outage = signal<Refusal | null>(null);
/** Something that went wrong once, to show until it is dismissed. */
export const complaint = signal("");
/** Goes up when earlier answers may be out of date. */
export const generation = signal(0);

export const runLength = computed(() => Math.max(layout.value?.duration ?? 1, 1));
export const processes = computed(() => new Map(layout.value?.processes.map((process) => [process.rank, process])));
export const usesMPI = computed(() => layout.value?.processes.some(({ threads }) => threads.some(({ callsMPI }) => callsMPI)));
export const built = computed(() => run.value !== null && isBuilt(run.value));

export const runName = computed(() => nameOf(run.value?.path ?? ""));

/** Score-P calls every archive traces.otf2 and DUMPI gives a date, so the folder says more. */
export function nameOf(path: string): string {
  return path.split("/").findLast((part) => !/^(|traces\.otf2|dumpi-[\d.]+meta)$/.test(part)) ?? path;
}

export function regionName(id: number): string {
  return layout.value?.regions[id]?.name ?? "";
}

export function patternName(id: number): string {
  return layout.value?.waits?.patterns[id] ?? "waiting";
}

export function complain(error: unknown): void {
  complaint.value = asRefusal(error).message;
}

function isBuilt({ stages }: Run): boolean {
  return stages.calls.state === "failed" || Object.values(stages).every(({ state }) => state === "done" || state === "failed");
}

let watching = false;
let doneStages = "";

async function refresh(): Promise<void> {
  const latest = await get<Run>("run");
  const done = Object.values(latest.stages)
    .map(({ state }) => state === "done")
    .join();
  const grown = document.body.dataset.page === "timeline" && latest.stages.calls.state === "done" && done !== doneStages;
  const fresh = grown ? await get<Layout>("layout") : null;
  doneStages = done;
  batch(() => {
    run.value = latest;
    outage.value = null;
    if (!fresh) return;
    layout.value = fresh;
    generation.value++;
  });
}

/** Asks until all is built. Call it again when a request finds the server gone or rebuilding. */
export async function watchRun(): Promise<void> {
  if (watching) return;
  watching = true;
  doneStages = "";
  for (;;) {
    try {
      await refresh();
      if (built.value) break;
    } catch (error) {
      const refusal = asRefusal(error);
      doneStages = "";
      if (refusal.status !== 503) outage.value = refusal;
      if (!isPassing(refusal)) break;
    }
    await new Promise((resume) => setTimeout(resume, outage.value ? 1500 : 200));
  }
  watching = false;
}
