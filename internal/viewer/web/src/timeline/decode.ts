// The server's lists of numbers, with times since the run's start.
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
  frames: Lane;
}

export interface Contents {
  boxes: Map<string, Lane>;
  steps: Map<string, Lane>;
  arrows: Arrow[];
  communicators: Communicator[];
  hiddenCommunicators: number;
}

/** A lane, left as the server's numbers: an object for each box of each answer would swell the tab during a long pan. */
export class Lane {
  constructor(
    private readonly numbers: number[] = [],
    private readonly from = 0,
  ) {}

  each(visit: (start: number, end: number, third: number, fourth: number) => void): void {
    const { numbers } = this;
    let end = this.from;
    for (let i = 0; i < numbers.length; i += 4) {
      const start = end + (numbers[i] ?? 0);
      end = start + (numbers[i + 1] ?? 0);
      visit(start, end, numbers[i + 2] ?? 0, numbers[i + 3] ?? 0);
    }
  }

  /** Those that touch a span, and are at least so long. */
  boxes(within: Span, shortest = 0): Box[] {
    const found: Box[] = [];
    this.each((start, end, id, count) => {
      if (end >= within.start && start <= within.end && end - start >= shortest) found.push({ start, end, id, count });
    });
    return found;
  }

  steps(within: Span): Step[] {
    return this.boxes(within).map(({ start, end, id: least, count: most }) => ({ start, end, least, most }));
  }
}

export function arrowFrom(numbers: number[], from: number): Arrow {
  const endAt = (i: number) => ({ rank: numbers[i] ?? 0, thread: numbers[i + 1] ?? 0, time: from + (numbers[i + 2] ?? 0) });
  return { sender: endAt(0), receiver: endAt(3), count: numbers[6] ?? 1 };
}

export function decodeView(view: View, from: number, lanes: string[]): Contents {
  return {
    boxes: new Map(lanes.map((lane, i) => [lane, new Lane(view.boxes[i], from)])),
    steps: new Map(lanes.map((lane, i) => [lane, new Lane(view.counters[i], from)])),
    arrows: Array.from({ length: view.arrows.length / 7 }, (_, i) => arrowFrom(view.arrows.slice(i * 7, i * 7 + 7), from)),
    communicators: view.frames.map((frames) => ({ ...frames, frames: new Lane(frames.boxes, from) })),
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
