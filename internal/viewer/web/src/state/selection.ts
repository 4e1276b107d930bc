// What is selected, and what the server knows of it.
import { signal } from "@preact/signals";
import type { Item, Origin, Source } from "../protocol";
import type { Arrow } from "../timeline/decode";
import { follow } from "./follow";
import { layout } from "./run";
import type { Span } from "./view";

export interface Selection {
  lane: string;
  at: number;
  region?: number;
  /** The click was on a box that stands for several items. */
  merged?: Span & { count: number };
  /** The click was on an arrow, and the item is the call that sent it. */
  arrow?: Arrow;
}

export const selection = signal<Selection | null>(null);

export const item = follow<{ lane: string; at: number; region?: number }, Item>(
  "item",
  () => {
    const chosen = selection.value;
    return layout.value && chosen && { lane: chosen.lane, at: chosen.at, region: chosen.region };
  },
  0,
);

export const source = follow<{ site: number }, Source>("source", () => {
  const site = item.current.value?.site ?? -1;
  return site < 0 ? null : { site };
});

/** The last answer to "who caused this?". It outlives the selection, so that its steps can be visited. */
export const origin = signal<Origin | null>(null);

export function selectedSpan(): Span | null {
  const chosen = selection.value;
  if (!chosen?.arrow) return chosen?.merged ?? item.current.value;
  const { sender, receiver } = chosen.arrow;
  return { start: Math.min(sender.time, receiver.time), end: Math.max(sender.time, receiver.time) };
}
