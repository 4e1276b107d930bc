// All that is known of the selection.
import type { ComponentChildren, JSX } from "preact";
import type { Item, Message } from "../protocol";
import { traceOrigin, visit, zoomToSelection } from "../state/navigate";
import { patternName, regionName } from "../state/run";
import { item, selectedSpan, selection, source } from "../state/selection";
import { lengthOf, type Span } from "../state/view";
import type { Arrow } from "../timeline/decode";
import { mergedName, threadName, threadOfLane } from "../timeline/lanes";
import { bytes, counted, duration, moment, whole } from "../units";
import { Link, Panel, Swatch } from "./controls";

function Fact({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Times({ span }: { span: Span }): JSX.Element {
  const resolution = lengthOf(span) / 1000;
  return (
    <>
      <Fact label="Length">{duration(lengthOf(span))}</Fact>
      <Fact label="Time">
        {moment(span.start, resolution)} to {moment(span.end, resolution)}
      </Fact>
    </>
  );
}

function MessageLine({ message }: { message: Message }): JSX.Element {
  const { sent, tag, communicator, peer, partner } = message;
  const size = message.bytes === null ? "Unknown size" : bytes(message.bytes);
  return (
    <li>
      <span title={message.bytes === null ? undefined : counted(message.bytes, "byte")}>{size}</span> {sent ? "to " : "from "}
      {partner ? (
        <Link onClick={() => visit(partner)}>
          {partner.name} on rank {peer}
        </Link>
      ) : (
        `${peer < 0 ? "an unknown rank" : `rank ${peer}`}, unmatched`
      )}
      <small>{[tag < 0 ? "any tag" : `tag ${tag}`, communicator, partner?.where].filter(Boolean).join(" · ")}</small>
    </li>
  );
}

function SourceLines(): JSX.Element | null {
  const file = source.current.value;
  if (!file) return null;
  const indent = Math.min(...file.lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return (
    <>
      <h4 title={file.file}>{file.file.split("/").at(-1)}</h4>
      {file.changed && <p class="hint">This file is newer than the run, so its lines may have moved.</p>}
      <pre id="source">
        {file.lines.map((line, i) => (
          <span key={file.firstLine + i} class={file.firstLine + i === file.line ? "here" : undefined}>
            <i>{file.firstLine + i}</i>
            {line.slice(indent)}
          </span>
        ))}
      </pre>
    </>
  );
}

const mostArrivals = 8;

/** The late ranks matter, so a long list keeps its end. */
function Arrivals({ arrivals }: Pick<Item, "arrivals">): JSX.Element | null {
  const [first] = arrivals;
  if (!first) return null;
  const skipped = Math.max(arrivals.length - mostArrivals, 0);
  return (
    <>
      <h4>{skipped ? "Last to reach the closing fence" : "Order at the closing fence"}</h4>
      <ol id="arrivals" start={skipped + 1}>
        {arrivals.slice(skipped).map(({ rank, time }) => (
          <li key={rank}>
            <Link onClick={() => visit({ lane: `c.${rank}.0`, start: time, end: time })}>Rank {rank}</Link>{" "}
            {time > first.time && `${duration(time - first.time)} after the first`}
          </li>
        ))}
      </ol>
    </>
  );
}

function ItemDetails({ shown }: { shown: Item }): JSX.Element {
  const { wait, messages, callers } = shown;
  const owner = threadOfLane(shown.lane);
  return (
    <>
      <h3 id="item-title">
        {shown.region >= 0 && <Swatch region={shown.region} />}
        {shown.title}
      </h3>
      <dl>
        {owner && <Fact label="On">{threadName(owner.rank, owner.thread)}</Fact>}
        <Times span={shown} />
        {shown.facts.map(({ label, text }, i) => (
          <Fact key={i} label={label}>
            {text}
          </Fact>
        ))}
      </dl>
      {wait && (
        <p class="wait">
          <span>
            Waits {duration(lengthOf(wait))}: {patternName(wait.pattern)}
          </span>
          <button type="button" id="who-caused" class="primary" onClick={() => traceOrigin(wait)}>
            Who caused this?
          </button>
        </p>
      )}
      {messages.length > 0 && <h4>{counted(messages.length + shown.moreMessages, "message")}</h4>}
      <ul id="messages">
        {messages.map((message, i) => (
          <MessageLine key={i} message={message} />
        ))}
        {shown.moreMessages > 0 && <li class="hint">and {whole(shown.moreMessages)} more</li>}
      </ul>
      <Arrivals arrivals={shown.arrivals} />
      <SourceLines />
      {callers.length > 0 && <h4>Called from</h4>}
      <ul id="callers">
        {callers.toReversed().map((caller) => (
          <li key={caller.lane}>
            <Link onClick={() => visit(caller, caller.region)}>{regionName(caller.region)}</Link>
          </li>
        ))}
      </ul>
    </>
  );
}

function ArrowDetails({ arrow: { sender, receiver, count } }: { arrow: Arrow }): JSX.Element {
  return (
    <div class="lead">
      <h3>Message</h3>
      <dl>
        <Fact label="From">{threadName(sender.rank, sender.thread)}</Fact>
        <Fact label="To">{threadName(receiver.rank, receiver.thread)}</Fact>
        <Times span={{ start: sender.time, end: receiver.time }} />
      </dl>
      {count > 1 && <p class="hint">It stands for {counted(count, "message")}. Zoom in to see the others.</p>}
      {item.current.value && <h4>Sent by</h4>}
    </div>
  );
}

function Selected(): JSX.Element {
  const [chosen, shown] = [selection.value, item.current.value];
  if (!chosen) return <p class="hint">Click a call, a message or a collective. Double-click to zoom to it.</p>;
  const { merged, arrow, lane } = chosen;
  return (
    <>
      {merged && (
        <div class="lead">
          <h3>{mergedName(lane, merged.count)}</h3>
          <dl>
            <Times span={merged} />
          </dl>
          {shown && <h4>At the point that you clicked</h4>}
        </div>
      )}
      {arrow && <ArrowDetails arrow={arrow} />}
      {shown && <ItemDetails shown={shown} />}
      {!merged && !arrow && <p class="hint">{item.refusal.value?.message}</p>}
    </>
  );
}

export function Details(): JSX.Element {
  const zoom = selectedSpan() && (
    <button type="button" id="zoom-to-selection" class="link" title="F" onClick={zoomToSelection}>
      Zoom to it
    </button>
  );
  return (
    <Panel id="details" title="Details" extra={zoom} busy={item.waiting.value || source.waiting.value}>
      <Selected />
    </Panel>
  );
}
