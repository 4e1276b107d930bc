// Who sends how much to whom.
import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { mix } from "../palette";
import type { Summary } from "../protocol";
import { layout } from "../state/run";
import { ink } from "../state/theme";
import { bytes, counted } from "../units";
import { Panel } from "./controls";

export type Traffic = NonNullable<Summary["traffic"]>;

const chosenMeasure = signal<"bytes" | "count" | null>(null);
const pointedAt = signal<{ from: number; to: number } | null>(null);

function ranksIn(index: number, group: number): string {
  const [first, last] = [index * group, Math.min((index + 1) * group, layout.value?.ranks ?? 1) - 1];
  return first === last ? String(first) : `${first}–${last}`;
}

/** Bytes would mislead where some sizes are unknown. */
function measureOf(traffic: Traffic | null): "bytes" | "count" {
  return chosenMeasure.value ?? (traffic?.unsized ? "count" : "bytes");
}

function Readout({ traffic, most }: { traffic: Traffic; most: number }): JSX.Element {
  const [at, { cells, group, unsized }] = [pointedAt.value, traffic];
  const sum = (known: number) => `${unsized ? "≥ " : ""}${bytes(known)}`;
  if (!at) return <>Most: {measureOf(traffic) === "bytes" ? sum(most) : counted(most, "message")}</>;
  const cell = cells.find(({ from, to }) => from === at.from && to === at.to);
  return (
    <>
      {ranksIn(at.from, group)} → {ranksIn(at.to, group)}: {counted(cell?.count ?? 0, "message")},{" "}
      {cell ? sum(cell.bytes) : bytes(0)}
    </>
  );
}

function Grid({ traffic }: { traffic: Traffic }): JSX.Element {
  const ranks = layout.value?.ranks ?? 1;
  const side = Math.ceil(ranks / traffic.group);
  const measure = measureOf(traffic);
  const most = Math.max(...traffic.cells.map((cell) => cell[measure]), 0);
  const gap = side <= 16 ? 0.04 : 0;
  const point = (event: PointerEvent) => {
    const { left, top, width, height } = (event.currentTarget as Element).getBoundingClientRect();
    const index = (share: number) => Math.min(Math.floor(share * side), side - 1);
    pointedAt.value = { from: index((event.clientY - top) / height), to: index((event.clientX - left) / width) };
  };
  const ends = (name: string) => ["0", name, String(ranks - 1)].map((text, i) => <span key={i}>{text}</span>);
  return (
    <div class="matrix">
      <div class="receivers">{ends("receiver")}</div>
      <div class="senders">{ends("sender")}</div>
      <svg
        viewBox={`0 0 ${side} ${side}`}
        role="img"
        aria-label="Messages from rank to rank"
        onPointerMove={point}
        onPointerLeave={() => {
          pointedAt.value = null;
        }}
      >
        {traffic.cells.map((cell) => (
          <rect
            key={cell.from * side + cell.to}
            x={cell.to + gap}
            y={cell.from + gap}
            width={1 - 2 * gap}
            height={1 - 2 * gap}
            fill={mix(ink.value.well, ink.value.accent, 0.2 + (0.8 * cell[measure]) / (most || 1))}
          />
        ))}
      </svg>
      <output>
        <Readout traffic={traffic} most={most} />
      </output>
    </div>
  );
}

export function Matrix({ traffic, busy, otherwise }: { traffic: Traffic | null; busy: boolean; otherwise: JSX.Element }) {
  const choice = (
    <select
      id="matrix-measure"
      aria-label="What the matrix shows"
      value={measureOf(traffic)}
      onChange={(event) => {
        chosenMeasure.value = event.currentTarget.value === "count" ? "count" : "bytes";
      }}
    >
      <option value="bytes">bytes</option>
      <option value="count">count</option>
    </select>
  );
  return (
    <Panel id="matrix" title="Rank to rank" extra={choice} busy={busy}>
      {traffic ? <Grid traffic={traffic} /> : otherwise}
    </Panel>
  );
}
