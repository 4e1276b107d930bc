// The server's lists of numbers, as objects with times since the run's start.
import type { Heat, View } from "../protocol";
import type { Span } from "../state/view";

/** `count` is -1 for a single item. */
export type Box = Span & { id: number; count: number };
export type Step = Span & { least: number; most: number };

export interface End {
  rank: number;
  thread: number;
  time: number;
}

export interface Arrow {
  sender: End;
  receiver: End;
  count: number;
}

export interface Communicator {
  lane: string;
  name: string;
  members: number[];
  boxes: Box[];
}

export interface Contents {
  boxes: Map<string, Box[]>;
  steps: Map<string, Step[]>;
  arrows: Arrow[];
  communicators: Communicator[];
  hiddenCommunicators: number;
}

function spans<T>(numbers: number[] | undefined, from: number, make: (start: number, end: number, a: number, b: number) => T) {
  const made: T[] = [];
  let end = from;
  for (let i = 0; numbers && i < numbers.length; i += 4) {
    const start = end + (numbers[i] ?? 0);
    end = start + (numbers[i + 1] ?? 0);
    made.push(make(start, end, numbers[i + 2] ?? 0, numbers[i + 3] ?? 0));
  }
  return made;
}

export function arrowFrom(numbers: number[], from: number): Arrow {
  const endAt = (i: number) => ({ rank: numbers[i] ?? 0, thread: numbers[i + 1] ?? 0, time: from + (numbers[i + 2] ?? 0) });
  return { sender: endAt(0), receiver: endAt(3), count: numbers[6] ?? 1 };
}

export function decodeView(view: View, from: number, lanes: string[]): Contents {
  const boxes = (numbers?: number[]) => spans(numbers, from, (start, end, id, count) => ({ start, end, id, count }));
  const steps = (numbers?: number[]) => spans(numbers, from, (start, end, least, most) => ({ start, end, least, most }));
  return {
    boxes: new Map(lanes.map((lane, i) => [lane, boxes(view.boxes[i])])),
    steps: new Map(lanes.map((lane, i) => [lane, steps(view.counters[i])])),
    arrows: Array.from({ length: view.arrows.length / 7 }, (_, i) => arrowFrom(view.arrows.slice(i * 7, i * 7 + 7), from)),
    communicators: view.frames.map((frames) => ({ ...frames, boxes: boxes(frames.boxes) })),
    hiddenCommunicators: view.hiddenCommunicators,
  };
}

export const fullHeat = 200;

/** A share from 0 to 1, or null where nothing was recorded. */
export type HeatCells = (row: number, column: number) => number | null;

export function decodeHeat(heat: Heat): HeatCells {
  const cells = atob(heat.cells);
  return (row, column) => {
    const cell = cells.charCodeAt(row * heat.columns + column);
    return cell <= fullHeat ? cell / fullHeat : null;
  };
}
