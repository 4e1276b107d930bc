import type { JSX } from "preact";
import { dragging } from "../state/history";
import { layout, patternName, regionName } from "../state/run";
import { heatOf, lengthOf, switches } from "../state/view";
import type { Box } from "../timeline/decode";
import { size } from "../timeline/geometry";
import { type Hit, hovered, pointer } from "../timeline/hit";
import { boxName, holdsCalls, mergedName, threadName, threadOfLane } from "../timeline/lanes";
import { counted, duration, percent, reading } from "../units";

function boxLines(lane: string, box: Box, where: string): string[] {
  const [name, length] = [boxName(lane, box.id), duration(lengthOf(box))];
  // Collectives and epochs overlap, and their boxes are cut to fit: only the details know their length.
  if (box.count < 0 && !holdsCalls(lane)) return [name, where];
  // In a folded row, a box is only the stretch of a call between those inside it.
  const mayBeCut = lane.startsWith("c.") && layout.value?.regions[box.id]?.kind !== 0;
  if (box.count < 0) return [name, `${length}${mayBeCut ? " at a stretch" : ""} · ${where}`];
  const why = holdsCalls(lane) && switches.bytime.value ? "Most time" : "Coloured as";
  return [mergedName(lane, box.count), `${length} · ${where}`, `${why}: ${name}`];
}

function linesOf(hit: Hit): string[] {
  switch (hit.kind) {
    case "box": {
      const owner = threadOfLane(hit.lane);
      const lines = boxLines(hit.lane, hit.box, owner ? threadName(owner.rank, owner.thread) : hit.row.label);
      if (!hit.wait) return lines;
      const length = hit.wait.count < 0 ? ` for ${duration(lengthOf(hit.wait))}` : "";
      return [...lines, `Waits${length}: ${patternName(hit.wait.id)}`];
    }
    case "frame":
      return boxLines(hit.lane, hit.box, hit.communicator.name);
    case "arrow": {
      const { sender, receiver, count } = hit.arrow;
      return [
        count > 1 ? `One of ${counted(count, "message")}` : "Message",
        `${threadName(sender.rank, sender.thread)} → ${threadName(receiver.rank, receiver.thread)}`,
        `${duration(receiver.time - sender.time)} from send to receive`,
      ];
    }
    case "step": {
      const { least, most } = hit.step;
      const value = least === most ? least.toLocaleString("en", { maximumSignificantDigits: 15 }) : "";
      return [hit.row.label, `${value || `${reading(least)} to ${reading(most)}`} ${hit.row.note}`];
    }
    case "tail":
      return [`Never returned from ${regionName(hit.region)}`, "The trace of this thread ends inside the call."];
    case "label":
      return hit.row.kind === "depth" ? [] : [hit.row.label, hit.row.note];
    case "heat":
      return [
        hit.first === hit.last ? `Rank ${hit.first}` : `Ranks ${hit.first} to ${hit.last}`,
        hit.share === null ? "Not recorded" : `About ${percent(hit.share)} ${heatOf.value === "mpi" ? "in MPI" : "waiting"}`,
        "Click or drag to go there",
      ];
  }
}

export function Tooltip(): JSX.Element | null {
  const [hit, at] = [hovered.value, pointer.value];
  const [title, ...lines] = hit ? linesOf(hit) : [];
  if (!title || !at || dragging.value) return null;
  const x = at.x > size.value.width - 300 ? "calc(-100% - 12px)" : "14px";
  const y = at.y > size.value.height - 110 ? "calc(-100% - 10px)" : "16px";
  return (
    <div id="tooltip" role="tooltip" style={{ left: `${at.x}px`, top: `${at.y}px`, transform: `translate(${x}, ${y})` }}>
      <strong>{title}</strong>
      {lines.join("\n")}
    </div>
  );
}
