// What the analysis of waits found, and the answer to "who caused this?".
import type { JSX } from "preact";
import type { Waits } from "../protocol";
import { visitClosely, visitStep } from "../state/navigate";
import { layout, run } from "../state/run";
import { origin } from "../state/selection";
import { duration, percent } from "../units";
import { IconButton, Panel } from "./controls";

/** With this share of waiting and no finding, the user will want to see what there is. */
const muchWaiting = 0.1;

function Causes({ causes }: Pick<Waits, "causes">): JSX.Element {
  return (
    <ol class="cards">
      {causes.map(({ text, important, worst }) => (
        <li key={text}>
          <button
            type="button"
            class={important ? "card finding" : "card"}
            title={worst ? "Go to the worst instance" : undefined}
            disabled={!worst}
            onClick={() => worst && visitClosely(worst)}
          >
            {text}
          </button>
        </li>
      ))}
    </ol>
  );
}

export function Findings(): JSX.Element {
  const waits = layout.value?.waits;
  if (!waits) {
    const stage = run.value?.stages.waits;
    return (
      <Panel id="findings" title="Findings" busy={stage?.state !== "failed"}>
        <p class="hint">{stage?.state === "failed" ? stage.error : "Looking for wait states…"}</p>
      </Panel>
    );
  }
  const [major, minor] = [true, false].map((wanted) => waits.causes.filter(({ important }) => important === wanted));
  return (
    <Panel id="findings" title="Findings">
      <p class="headline">
        <strong>{percent(waits.share)}</strong> of the ranks' time is waiting{" "}
        {waits.waiting > 0 && <span>({duration(waits.waiting)})</span>}
      </p>
      {major?.length ? <Causes causes={major} /> : <p class="hint">No cause of waiting stands out.</p>}
      {minor?.length ? (
        <details id="smaller-causes" open={!major?.length && waits.share >= muchWaiting}>
          <summary>Smaller or doubtful causes ({minor.length})</summary>
          <Causes causes={minor} />
        </details>
      ) : null}
    </Panel>
  );
}

export function OriginSteps(): JSX.Element | null {
  const steps = origin.value;
  if (!steps) return null;
  const close = () => {
    origin.value = null;
  };
  return (
    <Panel
      id="origin"
      title="Who caused this"
      extra={<IconButton id="close-origin" icon="close" label="Close" onClick={close} />}
    >
      {steps.length === 0 && <p class="hint">The trace does not tell.</p>}
      <ol class="cards steps">
        {steps.map((step) => (
          <li key={`${step.lane} ${step.start}`}>
            <button type="button" class="card" onClick={() => visitStep(step)}>
              {step.text}
            </button>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
