import type { JSX } from "preact";
import { kindNames } from "../palette";
import { resetView, unfoldAll } from "../state/navigate";
import { layout, usesMPI } from "../state/run";
import { heatOf, measuring, opener, switches, zoom } from "../state/view";
import { IconButton, IconToggle, toggle } from "./controls";
import { RangeFields } from "./RangeFields";

function Chip({ name, label, ready = true }: { name: keyof typeof switches; label: string; ready?: boolean }): JSX.Element {
  const on = switches[name];
  const disabled = !ready || heatOf.value !== null;
  return (
    <button type="button" id={`show-${name}`} class="chip" aria-pressed={on.value} disabled={disabled} onClick={() => toggle(on)}>
      <span class={`key ${name}`} />
      {label}
    </button>
  );
}

function Filters(): JSX.Element {
  const { regions = [], waits = null } = layout.value ?? {};
  return (
    <span class="group chips">
      {usesMPI.value && <Chip name="mpi" label={kindNames[0]} />}
      {regions.some(({ kind }) => kind === 1) && <Chip name="openmp" label={kindNames[1]} />}
      <Chip name="other" label={kindNames[2]} />
      {usesMPI.value && (
        <>
          <Chip name="messages" label="Messages" />
          <Chip name="collectives" label="Collectives" />
          <Chip name="waits" label="Waits" ready={waits !== null} />
          <Chip name="path" label="Critical path" ready={waits !== null} />
        </>
      )}
    </span>
  );
}

function chooseMode(mode: string): void {
  heatOf.value = mode === "mpi" || mode === "waiting" ? mode : null;
  if (!heatOf.value) switches.bytime.value = mode === "time";
}

function Mode(): JSX.Element {
  return (
    <select
      id="mode"
      aria-label="What the colours show"
      title="What the colours show where calls are merged, or a heat map of all ranks"
      value={heatOf.value ?? (switches.bytime.value ? "time" : "kind")}
      onChange={(event) => chooseMode(event.currentTarget.value)}
    >
      <optgroup label="Colour of merged calls">
        <option value="kind">MPI first</option>
        <option value="time">Dominant time</option>
      </optgroup>
      <optgroup label="All ranks at once" disabled={!usesMPI.value}>
        <option value="mpi">Heat map: MPI</option>
        <option value="waiting" disabled={!layout.value?.waits}>
          Heat map: waiting
        </option>
      </optgroup>
    </select>
  );
}

export function Toolbar(): JSX.Element {
  return (
    <div class="toolbar">
      <span class="group">
        <IconButton id="zoom-out" icon="zoomOut" label="Zoom out" keys="S" onClick={() => zoom(2)} />
        <IconButton id="zoom-in" icon="zoomIn" label="Zoom in" keys="W" onClick={() => zoom(0.5)} />
        <IconButton id="reset" icon="whole" label="Show the whole run" keys="0" onClick={resetView} />
        <IconToggle id="measure" icon="ruler" label="Ruler" keys="R, or Shift and drag" on={measuring} />
      </span>
      <RangeFields />
      <span class="spring" />
      <Filters />
      <span class="group">
        <Mode />
        <IconButton id="show-colours" icon="colours" label="Colours" onClick={opener("colours")} />
        <IconButton id="unfold-all" icon="unfold" label="Unfold all rows" keys="U" onClick={() => unfoldAll(true)} />
        <IconButton id="fold-all" icon="fold" label="Fold all rows" keys="Shift+U" onClick={() => unfoldAll(false)} />
      </span>
    </div>
  );
}
