// Which rows there are, given what is unfolded.
import { batch, computed } from "@preact/signals";
import type { Layout, Process, Thread } from "../protocol";
import { layout } from "../state/run";
import { chosenLevel, flipped } from "../state/view";

export interface RowPlan {
  kind: "calls" | "heading" | "depth" | "counter" | "epochs";
  label: string;
  note: string;
  indent: number;
  /** -1 for a window's fences. */
  rank: number;
  /** "" for a heading. */
  lane: string;
  /** The threads whose messages and waits go in this row. All but the first lay their MPI calls over it. */
  threads: number[];
  fold?: { key: string; open: boolean };
}

/** Before rows are stretched or squeezed to fit. */
export const usualHeight: Record<RowPlan["kind"], number> = { calls: 24, heading: 22, depth: 17, counter: 34, epochs: 22 };

const mostOverlays = 8;
const mostWindowsOnTop = 4;

type IsOpen = (key: string, level: number) => boolean;
type Numbered = Thread & { id: number };

function depthRows(rank: number, thread: Numbered, indent: number): RowPlan[] {
  return Array.from({ length: thread.depths > 1 ? thread.depths : 0 }, (_, depth) => {
    const lane = `d.${rank}.${thread.id}.${depth}`;
    return { kind: "depth", label: `depth ${depth}`, note: "", indent, rank, lane, threads: [] };
  });
}

function counterRows(rank: number, thread: Numbered, { metrics }: Layout): RowPlan[] {
  return thread.metrics.map((metric) => {
    const { name = "", unit = "" } = metrics[metric] ?? {};
    const note = unit.replace(/^#/, ""); // Score-P's mark for a plain count
    return { kind: "counter", label: name, note, indent: 1, rank, lane: `x.${rank}.${thread.id}.${metric}`, threads: [] };
  });
}

function threadRows(rank: number, thread: Numbered, isOpen: IsOpen): RowPlan[] {
  const key = `${rank}.${thread.id}`;
  const fold = thread.depths > 1 ? { key, open: isOpen(key, 2) } : undefined;
  const label = thread.name || `Thread ${thread.id}`;
  const row: RowPlan = { kind: "calls", label, note: "", indent: 1, rank, lane: `c.${key}`, threads: [thread.id], fold };
  return fold?.open ? [row, ...depthRows(rank, thread, 2)] : [row];
}

function rankRows({ rank, host, state, threads }: Process, all: Layout, windows: number[], isOpen: IsOpen): RowPlan[] {
  const numbered = threads.map((thread, id) => ({ ...thread, id }));
  const working = numbered.filter(({ depths }) => depths > 0);
  const [main, ...others] = working;
  const overlays = others.filter(({ callsMPI }) => callsMPI).slice(0, mostOverlays);
  const hasMore = others.length > 0 || windows.length > 0 || threads.some(({ depths, metrics }) => depths > 1 || metrics.length);
  const row: RowPlan = {
    kind: "calls",
    label: `Rank ${rank}`,
    note: [state === "finished" ? "" : state, host].filter(Boolean).join(" · "),
    indent: 0,
    rank,
    lane: `c.${rank}.${main?.id ?? 0}`,
    threads: [main?.id ?? 0, ...overlays.map(({ id }) => id)],
    fold: hasMore ? { key: String(rank), open: isOpen(String(rank), 1) } : undefined,
  };
  if (!row.fold?.open) return [row];
  const epochs = windows.map((id): RowPlan => {
    return { kind: "epochs", label: `Window ${id}`, note: "epochs", indent: 1, rank, lane: `e.${rank}.${id}`, threads: [] };
  });
  const several = others.length > 0;
  const inside = numbered.flatMap((thread) => [
    ...(several && thread.depths > 0 ? threadRows(rank, thread, isOpen) : depthRows(rank, thread, 1)),
    ...counterRows(rank, thread, all),
  ]);
  return [several ? { ...row, kind: "heading", lane: "", threads: [] } : row, ...inside, ...epochs];
}

function plan(all: Layout, isOpen: IsOpen): RowPlan[] {
  const windowsOf = new Map(all.processes.map(({ rank }) => [rank, [] as number[]]));
  for (const { id, epochRanks } of all.windows) for (const rank of epochRanks) windowsOf.get(rank)?.push(id);
  const ranks = all.processes.flatMap((process) => rankRows(process, all, windowsOf.get(process.rank) ?? [], isOpen));
  const fences = all.windows
    .filter(({ hasFences }) => hasFences)
    .map(({ id, members }): RowPlan => {
      return {
        kind: "epochs",
        label: `Window ${id}`,
        note: `fences of ${members}`,
        indent: 0,
        rank: -1,
        lane: `f.${id}`,
        threads: [],
      };
    });
  return fences.length > mostWindowsOnTop ? [...ranks, ...fences] : [...fences, ...ranks];
}

/** As far as fits a usual screen. It ignores the real one, so that a URL means the same everywhere. */
const fittingLevel = computed(() => {
  const all = layout.value;
  if (!all || all.processes.length > 16) return 0;
  const heightAt = (level: number) =>
    plan(all, (_, needs) => needs <= level).reduce((sum, row) => sum + usualHeight[row.kind], 0);
  return [2, 1].find((level) => heightAt(level) <= 560) ?? (all.processes.length <= 2 ? 1 : 0);
});

export const rowPlans = computed(() => {
  const level = chosenLevel.value ?? fittingLevel.value;
  const except = flipped.value;
  return layout.value ? plan(layout.value, (key, needs) => needs <= level !== except.has(key)) : [];
});

export function flip(key: string): void {
  const keys = new Set(flipped.value);
  if (!keys.delete(key)) keys.add(key);
  batch(() => {
    chosenLevel.value ??= fittingLevel.value;
    flipped.value = keys;
  });
}
