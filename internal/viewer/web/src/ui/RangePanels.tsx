// The panels that follow the visible range.
import type { JSX } from "preact";
import type { Summary } from "../protocol";
import { colours, untraced } from "../state/colours";
import { follow } from "../state/follow";
import { layout, regionName, run, usesMPI } from "../state/run";
import { searchText } from "../state/search";
import { panelsShown, wholeRange } from "../state/view";
import { bytes, counted, duration, percent, sizeClass, whole } from "../units";
import { Bar, Panel, Swatch } from "./controls";
import { Matrix, type Traffic } from "./Matrix";

const summary = follow<{ from: number; until: number }, Summary>(
  "summary",
  () => (layout.value && panelsShown.value ? wholeRange.value : null),
  400,
);

const mostFunctions = 100;

function highlight(name: string): void {
  searchText.value = searchText.value === name ? "" : name;
}

function Functions({ functions }: Pick<Summary, "functions">): JSX.Element {
  const total = functions.reduce((sum, { time }) => sum + time, 0) || 1;
  const longest = functions[0]?.time || 1;
  return (
    <table>
      <thead>
        <tr>
          <th>Name</th>
          <th colSpan={2}>Share</th>
          <th title="Summed over ranks and threads, without the regions inside">Own time</th>
          <th title="Those that begin in the range">Calls</th>
        </tr>
      </thead>
      <tbody>
        {functions.slice(0, mostFunctions).map(({ region, calls, time }) => (
          <tr key={region}>
            <td class="name">
              <Swatch region={region} />
              <button
                type="button"
                title={regionName(region)}
                disabled={region <= untraced}
                onClick={() => highlight(regionName(region))}
              >
                {regionName(region)}
              </button>
            </td>
            <td class="wide">
              <Bar share={time / longest} colour={colours.value[region]} />
            </td>
            <td>{percent(time / total)}</td>
            <td>{duration(time)}</td>
            <td>{region > untraced && whole(calls)}</td>
          </tr>
        ))}
      </tbody>
      {functions.length > mostFunctions && <caption>and {whole(functions.length - mostFunctions)} more</caption>}
    </table>
  );
}

function Sizes({ traffic: { sizes, unsized } }: { traffic: Traffic }): JSX.Element {
  const most = Math.max(...sizes.map(({ count }) => count), 1);
  return (
    <table>
      <thead>
        <tr>
          <th>Size</th>
          <th colSpan={2}>Messages</th>
          <th>Total</th>
        </tr>
      </thead>
      <tbody>
        {sizes.map((size) => (
          <tr key={size.least} title={`${whole(size.least)} to ${counted(size.most, "byte")}`}>
            <td>{sizeClass(size)}</td>
            <td class="wide">
              <Bar share={size.count / most} />
            </td>
            <td>{whole(size.count)}</td>
            <td>{bytes(size.bytes)}</td>
          </tr>
        ))}
      </tbody>
      {unsized > 0 && <caption>{counted(unsized, "message")} of unknown size</caption>}
    </table>
  );
}

function NoTraffic(): JSX.Element {
  const stage = run.value?.stages.messages;
  if (stage?.state !== "done") return <p class="hint">{stage?.error || "Matching messages…"}</p>;
  return <p class="hint">{summary.latest.value?.answer.traffic && "No point-to-point messages in this range."}</p>;
}

export function RangePanels(): JSX.Element {
  const { functions = [], traffic } = summary.latest.value?.answer ?? {};
  const busy = summary.waiting.value;
  const sent = traffic?.cells.length ? traffic : null;
  return (
    <div class="range-panels">
      <Panel id="functions" title="Functions in this range" busy={busy}>
        {summary.refusal.value ? <p class="failure">{summary.refusal.value.message}</p> : <Functions functions={functions} />}
      </Panel>
      {usesMPI.value && (
        <>
          <Matrix traffic={sent} busy={busy} otherwise={<NoTraffic />} />
          <Panel id="sizes" title="Message sizes" busy={busy}>
            {sent ? <Sizes traffic={sent} /> : <NoTraffic />}
          </Panel>
        </>
      )}
    </div>
  );
}
