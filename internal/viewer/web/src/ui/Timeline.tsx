// The timeline's element. Its canvases stay in place, while a spacer gives the scroll bar the height of all rows.
import { useComputed, useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Pen, penFor } from "../draw/canvas";
import { drawMarks } from "../draw/marks";
import { drawTimeline } from "../draw/timeline";
import { ramp } from "../palette";
import { atRest, continueGesture, dragging } from "../state/history";
import { built } from "../state/run";
import { item } from "../state/selection";
import { dark } from "../state/theme";
import { heatOf, measuring, switches, wholeRange } from "../state/view";
import { contents, heat, refusal, waiting } from "../timeline/contents";
import { mostScroll, plot, rowBand, scrollTo, scrollTop, size, visibleRows } from "../timeline/geometry";
import { listenForGestures } from "../timeline/gestures";
import { hovered } from "../timeline/hit";
import { flip } from "../timeline/rows";
import { counted } from "../units";
import { useDrawing } from "./hooks";
import { Tooltip } from "./Tooltip";

/** The labels are drawn, so that they are in a saved picture. These buttons lie over them. */
function FoldButtons(): JSX.Element {
  const { left, top, height } = plot.value;
  return (
    <div class="folds" style={{ top: `${top}px`, width: `${left}px`, height: `${height}px` }}>
      {(heatOf.value ? [] : visibleRows.value).map(
        ({ fold, label, ...row }) =>
          fold && (
            <button
              type="button"
              key={fold.key}
              id={`fold-${fold.key.replace(".", "-")}`}
              aria-label={label}
              aria-expanded={fold.open}
              style={{ top: `${rowBand(row).top - top}px`, height: `${row.height}px` }}
              onClick={() => flip(fold.key)}
            />
          ),
      )}
    </div>
  );
}

function Note(): JSX.Element | null {
  if (refusal.value) return <p class="note failure">{refusal.value.message}</p>;
  if (heatOf.value) {
    const stride = heat.value?.stride ?? 1;
    const shades = [0, 0.25, 0.5, 0.75, 1].map((share) => ramp(share, dark.value));
    return (
      <p class="note">
        0% <span class="ramp" style={{ background: `linear-gradient(90deg, ${shades})` }} /> 100%{" "}
        {heatOf.value === "mpi" ? "in MPI" : "waiting"}
        {stride > 1 && `, from one rank in ${stride}`}
      </p>
    );
  }
  const hidden = switches.collectives.value ? contents.value.hiddenCommunicators : 0;
  return hidden > 0 ? <p class="note">The collectives of up to {counted(hidden, "more communicator")} are not drawn</p> : null;
}

function cursor(): string {
  if (measuring.value || heatOf.value) return "crosshair";
  if (dragging.value) return "grabbing";
  return ["box", "arrow", "frame"].includes(hovered.value?.kind ?? "") ? "pointer" : "default";
}

function paint(canvas: HTMLCanvasElement | null, draw: (pen: Pen) => void): void {
  const { width, height } = size.value;
  if (!canvas || width === 0) return;
  draw(penFor(canvas, width, height));
}

export function Timeline(): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const spacer = useRef<HTMLDivElement>(null);
  const picture = useRef<HTMLCanvasElement>(null);
  const marks = useRef<HTMLCanvasElement>(null);
  const drawn = useDrawing(() => paint(picture.current, drawTimeline));
  const marked = useDrawing(() => paint(marks.current, drawMarks));
  const ready = useComputed(() => String(drawn.value && marked.value && atRest.value && !waiting.value && !item.waiting.value));

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element || !marks.current) return;
    listenForGestures(element, marks.current);
    const observer = new ResizeObserver(() => {
      size.value = { width: element.clientWidth, height: element.clientHeight };
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  useSignalEffect(() => {
    if (!frame.current || !spacer.current) return;
    spacer.current.style.height = `${size.value.height + (heatOf.value ? 0 : mostScroll.value)}px`;
    if (Math.abs(frame.current.scrollTop - scrollTop.value) >= 1) frame.current.scrollTop = scrollTop.value;
  });

  useSignalEffect(() => {
    if (marks.current) marks.current.style.cursor = cursor();
  });

  const onScroll = () => {
    const top = frame.current?.scrollTop ?? 0;
    if (heatOf.value || Math.abs(top - scrollTop.value) < 1) return;
    continueGesture();
    scrollTo(top);
  };

  return (
    <div class="stage">
      <section
        id="timeline"
        ref={frame}
        aria-label="Timeline"
        tabIndex={-1}
        data-from={wholeRange.value.from}
        data-until={wholeRange.value.until}
        data-plot-left={plot.value.left}
        data-plot-width={plot.value.width}
        data-built={String(built.value)}
        data-ready={ready}
        onScroll={onScroll}
      >
        <div ref={spacer}>
          <div class="layers">
            <canvas id="timeline-picture" ref={picture} />
            <canvas id="timeline-marks" ref={marks} />
            <FoldButtons />
          </div>
        </div>
      </section>
      <Note />
      <Tooltip />
    </div>
  );
}
