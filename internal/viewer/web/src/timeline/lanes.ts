// What a lane's name tells. protocol.ts lists them.
import { epochStyles, fenceStyles } from "../palette";
import { processes, regionName } from "../state/run";
import { counted } from "../units";

export function threadOfLane(lane: string): { rank: number; thread: number } | null {
  const [, letter, rank, thread] = /^([cmdwpxe])\.(\d+)\.(\d+)/.exec(lane) ?? [];
  return letter ? { rank: Number(rank), thread: letter === "e" ? 0 : Number(thread) } : null;
}

export function holdsCalls(lane: string): boolean {
  return /^[cmd]\./.test(lane);
}

/** The looks of a lane's ids, if it holds epochs. */
export function epochsOf(lane: string): { name: string; colour: string }[] | null {
  if (lane.startsWith("f.")) return fenceStyles;
  return lane.startsWith("e.") ? epochStyles : null;
}

function nounOf(lane: string): string {
  if (holdsCalls(lane)) return "call";
  return epochsOf(lane) ? "epoch" : "collective";
}

/** The count is of those that begin in the box, so it is 0 where calls only end or resume. */
export function mergedName(lane: string, count: number): string {
  return count > 1 ? `${counted(count, nounOf(lane))} merged` : `Parts of ${nounOf(lane)}s merged`;
}

export function boxName(lane: string, id: number): string {
  return epochsOf(lane)?.[id]?.name ?? regionName(id);
}

export function threadName(rank: number, thread: number): string {
  const threads = processes.value.get(rank)?.threads ?? [];
  return threads.length > 1 ? `rank ${rank}, ${threads[thread]?.name || `thread ${thread}`}` : `rank ${rank}`;
}
