// Default colours, which depend on a name alone. The hues are those of Okabe and Ito, chosen to stay apart for colour-blind
// readers: MPI is warm and strong, OpenMP green, and the rest a quiet blue.
import type { Kind } from "./protocol";

const startOrEnd = /^MPI_(Init|Init_thread|Finalize)$/i;

/** Calls that often stand side by side get colours of their own, since a hash would sometimes give them the same. */
const commonCalls: [RegExp, string][] = [
  [startOrEnd, "#c9a27e"],
  [/^MPI_([bsr]?send|Put)$/i, "#f0a81f"],
  [/^MPI_(I[bsr]?send|Start|Startall|Get)$/i, "#f5cf4a"],
  [/^MPI_(M?recv|M?probe|Win_lock)$/i, "#ee7d2b"],
  [/^MPI_(Im?recv|Im?probe|Test.*|.*accumulate)$/i, "#f9bd8a"],
  [/^MPI_(Sendrecv.*|Win_unlock)$/i, "#e18f12"],
  [/^MPI_(Wait.*|Win_fence)$/i, "#dc5a26"],
  [/^MPI_I?barrier$/i, "#a63d6b"],
  [/^MPI_I?allreduce$/i, "#d6679a"],
  [/^MPI_I?(bcast|scatterv?)$/i, "#eba3c3"],
  [/^MPI_I?(reduce.*|(all)?gatherv?|(ex)?scan)$/i, "#c2505f"],
  [/^MPI_I?(alltoall.?|neighbor.*)$/i, "#b457a0"],
];

export const openMPColour = "#1fa583";

const byKind: Record<Kind, string[]> = {
  0: ["#d9a441", "#c8814a", "#e8b978", "#e39274", "#b9742a", "#dcc063"],
  1: [openMPColour, "#55bfa0", "#0e8a6e", "#86d1b8", "#3aa89e"],
  2: ["#7fb2dd", "#5b93c7", "#a3c8e8", "#8aa0d3", "#6bb6d1", "#4a7fb3", "#a9b6e0", "#93c5d6", "#7590b8"],
};

function hash(name: string): number {
  let sum = 2166136261;
  for (let i = 0; i < name.length; i++) sum = Math.imul(sum ^ name.charCodeAt(i), 16777619);
  return sum >>> 8;
}

export function defaultColour(name: string, kind: Kind): string {
  const common = kind === 0 ? commonCalls.find(([pattern]) => pattern.test(name)) : undefined;
  return common?.[1] ?? byKind[kind][hash(name) % byKind[kind].length] ?? "#888888";
}

/** How far a default colour fades into the ground. Pale blues would outshine MPI on a dark one. */
export function fading(name: string, kind: Kind, dark: boolean): number {
  if (startOrEnd.test(name)) return dark ? 0.55 : 0.4;
  return dark && kind !== 0 ? 0.3 : 0;
}

export const kindNames = ["MPI", "OpenMP", "Other"] as const;

export const fenceStyles = [
  { name: "Fence epoch", colour: "#a3ade0" },
  { name: "Fence epoch with a late rank", colour: "#8271cc" },
];

export const epochStyles = [
  { name: "Access epoch", colour: "#6bb6d1" },
  { name: "Exposure epoch", colour: "#86d1b8" },
  { name: "Shared lock", colour: "#a9b6e0" },
  { name: "Exclusive lock", colour: "#7a68c4" },
];

export function channels(colour: string): number[] {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
}

export function mix(from: string, to: string, share: number): string {
  const target = channels(to);
  const mixed = channels(from).map((value, i) => Math.round(value + ((target[i] ?? 0) - value) * share));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

export function textOn(colour: string): string {
  const [red = 0, green = 0, blue = 0] = channels(colour);
  return red * 0.299 + green * 0.587 + blue * 0.114 > 138 ? "#1a1d24" : "#ffffff";
}

const lightRamp = ["#edf1f6", "#f8d98a", "#f09a3a", "#d1503a", "#7d2456"];
const darkRamp = ["#1f2633", "#5e2a5e", "#c04a48", "#f0922e", "#fbe38e"];

/** The colour of a share from 0 to 1. Lightness alone tells the order. */
export function ramp(share: number, dark: boolean): string {
  const stops = dark ? darkRamp : lightRamp;
  const place = share * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  return mix(stops[below] ?? "", stops[below + 1] ?? "", place - below);
}
