import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Panel } from "../ui/controls";
import { percent } from "../units";
import type { Annotated } from "./protocol";
import { annotated, line } from "./state";

function Listing({ source }: { source: Annotated }): JSX.Element {
  const chosen = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [row, body] = [chosen.current, chosen.current?.closest(".body")];
    if (row && body) body.scrollTop = row.offsetTop - body.clientHeight / 2;
  }, [source]);
  const most = source.lines.reduce((sofar, { share }) => Math.max(sofar, share), 0);
  return (
    <div class="listing">
      {source.lines.map(({ number, text, share, variable }, index) => (
        <div
          key={number}
          ref={number === source.line ? chosen : undefined}
          class={[number === source.line && "chosen", index > 0 && source.lines[index - 1]?.number !== number - 1 && "after-gap"]
            .filter(Boolean)
            .join(" ")}
          style={{ "--heat": share > 0 ? `${6 + 30 * Math.sqrt(share / most)}%` : "0%" }}
        >
          <b>{share > 0 && percent(share)}</b>
          <i>{number}</i>
          <code>{text}</code>
          {variable && <em title={`Most on ${variable}`}>{variable}</em>}
        </div>
      ))}
    </div>
  );
}

function Contents({ source }: { source: Annotated }): JSX.Element {
  if (!source.file) return <p class="hint">No debug information was found for {line.value?.name}, so it has no source.</p>;
  if (source.missing)
    return (
      <p class="hint">
        {source.file} is not at hand, or has no line {source.line}.
      </p>
    );
  return <Listing source={source} />;
}

export function Source(): JSX.Element {
  const source = line.value && annotated.latest.value?.answer;
  const about = source?.changed ? (
    <small class="failure">It has changed since the run</small>
  ) : (
    <small title={source?.file}>{source?.file.split("/").at(-1)}</small>
  );
  return (
    <Panel id="annotated" title="Source" busy={annotated.waiting.value} extra={about}>
      {source ? <Contents source={source} /> : <p class="hint">{annotated.refusal.value?.message}</p>}
    </Panel>
  );
}
