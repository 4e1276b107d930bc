// Progress, and what has gone wrong.
import type { JSX } from "preact";
import { isPassing } from "../api";
import type { Run } from "../protocol";
import { complaint, layout, outage, run } from "../state/run";
import { Bar, IconButton } from "./controls";

const stageNames: [keyof Run["stages"], string][] = [
  ["calls", "Indexing calls"],
  ["messages", "Matching messages"],
  ["waits", "Finding waits"],
  ["windows", "Finding one-sided epochs"],
];

function Progress(): JSX.Element {
  return (
    <>
      {stageNames.map(([key, name]) => {
        const stage = run.value?.stages[key];
        // The panels for messages and waits tell of their own failures.
        if (stage?.state === "failed" && (key === "calls" || key === "windows")) {
          return (
            <p key={key} class="failure">
              {name} failed: {stage.error}
            </p>
          );
        }
        return (
          stage?.state === "working" && (
            <p key={key}>
              {name} <Bar share={stage.share} /> {Math.floor(stage.share * 100)}%
            </p>
          )
        );
      })}
    </>
  );
}

export function Status(): JSX.Element {
  const lost = outage.value;
  const dismiss = () => {
    complaint.value = "";
  };
  return (
    <div id="status" role="status" class={layout.value ? "floating" : "alone"}>
      {!lost && <Progress />}
      {lost && (
        <p class="failure">
          {isPassing(lost) ? "The server does not answer. Is rankscope view still running? Trying again…" : lost.message}
        </p>
      )}
      {complaint.value && (
        <p class="failure">
          {complaint.value} <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </p>
      )}
    </div>
  );
}
