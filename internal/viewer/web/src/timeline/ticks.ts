// The marks of a time axis.
import { lengthOf, type Span } from "../state/view";
import { inUnit, unitFor } from "../units";

export interface Ticks {
  /** Not 0 when the zoom is so deep that whole times would be long: the labels then count from it. */
  offset: number;
  marks: { time: number; label: string }[];
}

/** The least of 1, 2, 5, 10, 20 and so on that is no less than the number. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function ticksFor(span: Span, width: number): Ticks {
  const leastStep = Math.max((lengthOf(span) * 84) / width, 1);
  const coarse = 10 ** Math.ceil(Math.log10(lengthOf(span)));
  const offset = span.end / leastStep > 3000 ? Math.floor(span.start / coarse) * coarse : 0;
  const unit = unitFor(span.end - offset);
  const step = Math.max(Math.round(roundStep(leastStep / unit.size) * unit.size), 1);
  const marks = [];
  for (let time = Math.ceil((span.start - offset) / step) * step; offset + time <= span.end; time += step) {
    marks.push({ time: offset + time, label: `${offset ? "+" : ""}${inUnit(time, unit, step / 10)} ${unit.name}` });
  }
  return { offset, marks };
}
