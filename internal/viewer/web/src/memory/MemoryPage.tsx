// The page for the samples of memory accesses.
import type { JSX } from "preact";
import { address } from "../api";
import { outage } from "../state/run";
import { Icon, Panel } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Masthead, RecentButton, SummaryLink, ThemeButton } from "../ui/Header";
import { counted, moment } from "../units";
import { AddressPlot } from "./AddressPlot";
import { Source } from "./Source";
import { choose, chosen, memory, range, shown } from "./state";
import { Breakdown, Variables } from "./Tables";

function Filter({ id, text, clear }: { id: string; text: string; clear(): void }): JSX.Element {
  return (
    <button type="button" id={id} class="chip filter" title="Take this choice back" onClick={clear}>
      <span>{text}</span>
      <Icon name="close" />
    </button>
  );
}

function Choices(): JSX.Element {
  const [span, variable] = [range.value, chosen("variable")];
  const time = (at: number) => moment(at, span ? (span.end - span.start) / 100 : 1);
  return (
    <div class="toolbar">
      <label class="range">
        Ranks
        <input
          key={chosen("ranks")}
          id="ranks"
          size={10}
          placeholder="all, or 0-3,7"
          defaultValue={chosen("ranks")}
          onChange={(event) => choose({ ranks: event.currentTarget.value.trim().replace(/^all$/, "") })}
        />
      </label>
      {chosen("ranks") && <Filter id="clear-ranks" text={`ranks ${chosen("ranks")}`} clear={() => choose({ ranks: "" })} />}
      {span && <Filter id="clear-range" text={`${time(span.start)} to ${time(span.end)}`} clear={() => choose({ range: "" })} />}
      {variable && <Filter id="clear-variable" text={variable} clear={() => choose({ variable: "", line: "" })} />}
      <span class="spring" />
      {shown.value && (
        <span id="samples" class="facts">
          Samples: {shown.value.samples}
        </span>
      )}
    </div>
  );
}

function Cards({ texts, kind }: { texts: string[]; kind: string }): JSX.Element {
  return (
    <ul class="cards">
      {texts.map((text) => (
        <li key={text} class={kind}>
          {text}
        </li>
      ))}
    </ul>
  );
}

function Findings(): JSX.Element {
  const { findings = [], warnings = [], method = "" } = shown.value ?? {};
  return (
    <Panel
      id="memory-findings"
      title="Findings"
      extra={warnings.length > 0 && <span class="warning">{counted(warnings.length, "warning")}</span>}
      busy={memory.waiting.value}
    >
      <Cards texts={findings} kind="card finding" />
      {warnings.length > 0 && (
        <details open={warnings.length <= 2}>
          <summary>Warnings</summary>
          <Cards texts={warnings} kind="card" />
        </details>
      )}
      <p class="hint">
        {findings.length === 0 && "No variable, line or rank stands out. "}Sampled by {method}.
      </p>
    </Panel>
  );
}

export function MemoryPage(): JSX.Element {
  const trouble = outage.value ? "The server does not answer. Is rankscope view still running?" : memory.refusal.value?.message;
  return (
    <>
      <header class="top">
        <Masthead />
        <span class="facts">{shown.value ? `${counted(shown.value.ranks, "rank")} · memory` : "memory"}</span>
        <span class="spring" />
        {shown.value?.hasTimeline && (
          <a id="timeline-page" class="button" href={address("")}>
            Timeline
          </a>
        )}
        {shown.value?.hasReport && <SummaryLink />}
        <span class="group">
          <RecentButton />
          <ThemeButton />
        </span>
      </header>
      <Choices />
      {shown.value && (
        <div id="memory">
          <div class="half">
            <Findings />
            <Variables />
            <Breakdown />
          </div>
          <div class="half">
            <AddressPlot />
            <Source />
          </div>
        </div>
      )}
      {(trouble || !shown.value) && (
        <div id="status" role="status" class={shown.value ? "floating" : "alone"} aria-busy={!trouble}>
          <p class={trouble ? "failure" : undefined}>{trouble ?? "Reading the samples…"}</p>
        </div>
      )}
      <Dialog />
    </>
  );
}
