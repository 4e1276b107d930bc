// The start and end of the range, to read and to type.
import { signal, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { runLength } from "../state/run";
import { lengthOf, range, type Span, setRange } from "../state/view";
import { duration, inUnit, parseTime, timeUnits, type Unit, unitFor } from "../units";

const chosenUnit = signal<Unit | null>(null);

/** An edge that is typed past the other takes the range along. */
function moveEdge(edge: keyof Span, time: number): void {
  const { start, end } = range.value;
  if (edge === "start") setRange({ start: time, end: time < end ? end : time + (end - start) });
  else setRange({ start: time > start ? start : Math.max(time - (end - start), 0), end: Math.min(time, runLength.value) });
}

function Field({ edge, label, unit }: { edge: keyof Span; label: string; unit: Unit }): JSX.Element {
  const typed = useSignal<string | null>(null);
  const commit = () => {
    const time = parseTime(typed.value ?? "", unit);
    if (time === null) return;
    moveEdge(edge, time);
    typed.value = null;
  };
  const text = typed.value ?? inUnit(range.value[edge], unit, lengthOf(range.value) / 1000);
  return (
    <input
      id={`range-${edge}`}
      aria-label={label}
      title={`${label}: a number, or one with a unit, such as 1.5 ms`}
      aria-invalid={Boolean(typed.value) && parseTime(text, unit) === null}
      autocomplete="off"
      style={{ width: `${Math.max(text.length, 6) + 2}ch` }}
      value={text}
      onInput={(event) => {
        typed.value = event.currentTarget.value;
      }}
      onKeyDown={(event) => event.key === "Enter" && commit()}
      onBlur={() => {
        commit();
        typed.value = null;
      }}
    />
  );
}

export function RangeFields(): JSX.Element {
  const unit = chosenUnit.value ?? unitFor(Math.min(runLength.value, 1e9));
  return (
    <span class="range">
      <Field edge="start" label="Start" unit={unit} />
      to
      <Field edge="end" label="End" unit={unit} />
      <select
        id="range-unit"
        aria-label="Unit of start and end"
        value={unit.name}
        onChange={(event) => {
          chosenUnit.value = timeUnits[event.currentTarget.selectedIndex] ?? null;
        }}
      >
        {timeUnits.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <span id="range-length" title="Length of the range">
        {duration(lengthOf(range.value))}
      </span>
    </span>
  );
}
