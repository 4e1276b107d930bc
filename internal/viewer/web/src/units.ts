// Numbers in words that fit them.

export interface Unit {
  name: string;
  size: number;
}

const nanosecond: Unit = { name: "ns", size: 1 };

export const timeUnits: Unit[] = [
  nanosecond,
  { name: "µs", size: 1e3 },
  { name: "ms", size: 1e6 },
  { name: "s", size: 1e9 },
  { name: "min", size: 60e9 },
  { name: "h", size: 3600e9 },
];

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** Seconds serve up to ten minutes, and minutes up to ten hours. */
export function unitFor(time: number): Unit {
  return timeUnits.findLast((unit) => Math.abs(time) >= unit.size * (unit.size > 1e9 ? 10 : 1)) ?? nanosecond;
}

function threeDigits(value: number): string {
  return String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

export function duration(time: number): string {
  const unit = unitFor(time * 1.0005); // 999.6 ms is 1 s
  return `${threeDigits(time / unit.size)} ${unit.name}`;
}

/** A time in a unit, with enough decimals to tell apart times that differ by `resolution`. */
export function inUnit(time: number, unit: Unit, resolution: number): string {
  const decimals = clamp(Math.ceil(Math.log10(unit.size / Math.max(resolution, 1)) - 1e-9), 0, 13);
  const text = (time / unit.size).toFixed(decimals);
  return decimals > 0 ? text.replace(/\.?0+$/, "") : text;
}

export function moment(time: number, resolution = 1): string {
  const unit = unitFor(Math.min(time, 1e9));
  return `${inUnit(time, unit, resolution)} ${unit.name}`;
}

/** Reads "1.5", which is in `unit`, or "1.5 ms". */
export function parseTime(text: string, unit: Unit): number | null {
  const [, number, suffix] = /^\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\S*)\s*$/i.exec(text) ?? [];
  const name = suffix?.replace(/^[uμ]s$/, "µs").replace(/^m$/, "min");
  const named = name === "" ? unit : timeUnits.find((each) => each.name === name);
  return named ? Math.round(Number(number) * named.size) : null;
}

/** In powers of 1000, as the other commands write them. */
export function bytes(size: number): string {
  const names = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = clamp(Math.floor(Math.log10(size * 1.0005) / 3), 0, names.length - 1);
  return `${threeDigits(size / 1000 ** power)} ${names[power]}`;
}

/** The sizes from one power of two to the next. */
export function sizeClass({ least, most }: { least: number; most: number }): string {
  if (most < 1024) return least === most ? `${least} B` : `${least} to ${most} B`;
  const power = Math.floor(Math.log2(least) / 10);
  const low = least / 1024 ** power;
  return `${low} to <${2 * low} ${" KMGTPE"[power]}iB`;
}

export function whole(number: number): string {
  return number.toLocaleString("en");
}

export function counted(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${Number((share * 100).toFixed(share < 0.1 || share > 0.99 ? 1 : 0))}%`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

export function reading(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return value.toExponential(2);
  return compact.format(value).replace("K", "k").replace("B", "G");
}
