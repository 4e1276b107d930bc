import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { penFor } from "../draw/canvas";
import { Panel } from "../ui/controls";
import { useDrawing } from "../ui/hooks";
import { clamp, moment } from "../units";
import { colourOf, drawPlot, type Frame, placeText } from "./plot";
import type { Addresses } from "./protocol";
import { addresses, choose, plotted } from "./state";

/** A shorter drag is a click. */
const leastDrag = 4;

function Plot({ plot }: { plot: Addresses }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const frame = useRef<Frame>({ left: 0, top: 0, width: 1, height: 1 });
  const size = useSignal({ width: 0, height: 0 });
  const pointer = useSignal<{ x: number; y: number } | null>(null);
  const dragStart = useSignal<number | null>(null);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) size.value = { width: entry.contentRect.width, height: entry.contentRect.height };
    });
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const drawn = useDrawing(() => {
    const [latest, { width, height }] = [addresses.latest.value?.answer, size.value];
    if (!canvas.current || !latest?.weights.length || height === 0) return;
    frame.current = drawPlot(penFor(canvas.current, width, height), latest, width, height);
  });

  const { left, top, width, height } = frame.current;
  const timeAt = (x: number) => plot.from + ((x - left) / width) * (plot.until - plot.from);
  const track = (event: PointerEvent) => {
    pointer.value = { x: clamp(event.offsetX, left, left + width), y: clamp(event.offsetY, top + 0.01, top + height) };
    return pointer.value.x;
  };
  const press = (event: PointerEvent) => {
    canvas.current?.setPointerCapture(event.pointerId);
    dragStart.value = track(event);
  };
  const release = (event: PointerEvent) => {
    const [first, last] = [dragStart.value, track(event)];
    dragStart.value = null;
    if (first === null || Math.abs(last - first) < leastDrag) return;
    const ends = [Math.min(first, last), Math.max(first, last)];
    choose({ range: ends.map((x) => Math.max(Math.round(timeAt(x)), 0)).join() });
  };
  const leave = () => {
    pointer.value = dragStart.value = null;
  };
  const [at, from] = [pointer.value, dragStart.value];
  return (
    <>
      <div class="canvas" ref={box} data-drawn={drawn.value && size.value.height > 0} data-left={left}>
        <canvas ref={canvas} onPointerDown={press} onPointerMove={track} onPointerUp={release} onPointerLeave={leave} />
        {at && from !== null && <span style={{ left: `${Math.min(from, at.x)}px`, width: `${Math.abs(at.x - from)}px` }} />}
      </div>
      <footer class="hint">
        <output>
          {at
            ? `${placeText(plot, plot.first + (1 - (at.y - top) / height) * plot.length)} at ${moment(timeAt(at.x), (plot.until - plot.from) / width)}`
            : "Drag to choose a time range"}
        </output>
        <span>
          fewer <i class="ramp" style={{ background: `linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(colourOf)})` }} /> more
          samples
        </span>
      </footer>
    </>
  );
}

export function AddressPlot(): JSX.Element {
  const plot = plotted.value ? addresses.latest.value?.answer : undefined;
  return (
    <Panel
      id="addresses"
      title={plot ? `${plot.variable} over time` : "Addresses over time"}
      busy={addresses.waiting.value}
      extra={<small title={plot?.about}>{plot?.about}</small>}
    >
      {plot?.weights.length ? (
        <Plot plot={plot} />
      ) : (
        <p class="hint">{plot ? "It has no sample in this choice." : addresses.refusal.value?.message}</p>
      )}
    </Panel>
  );
}
