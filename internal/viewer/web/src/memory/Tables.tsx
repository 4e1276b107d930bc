import type { JSX } from "preact";
import { Bar, Panel } from "../ui/controls";
import { percent, whole } from "../units";
import type { Row, Table, TableName } from "./protocol";
import { choose, line, memory, shown, tableName } from "./state";

const titles: Record<TableName, [many: string, one: string]> = {
  variables: ["Variables", "Variable"],
  lines: ["Lines", "Line"],
  functions: ["Functions", "Function"],
  ranks: ["Ranks", "Rank"],
  timers: ["Timers", "Timer"],
  levels: ["Levels", "Served by"],
  indices: ["Indices", "Elements"],
};

interface RowsProps {
  name: TableName;
  table: Table;
  /** The title of the last column, if there is to be one. */
  top: string;
  isChosen?(row: Row): boolean;
  onChoose?(row: Row): void;
}

function Rows({ name, table, top, isChosen, onChoose }: RowsProps): JSX.Element {
  if (table.rows.length === 0) return <p class="hint">No sample of this choice has an address.</p>;
  const most = Math.max(...table.rows.map(({ share }) => share)) || 1;
  return (
    <table class={`shares ${name}`}>
      {table.more > 0 && <caption>and {whole(table.more)} more, which rankscope memory lists</caption>}
      <thead>
        <tr>
          <th>{titles[name][1]}</th>
          <th colSpan={2}>Share</th>
          {table.titles.map((title) => (
            <th key={title}>{title}</th>
          ))}
          {top && <th class="most">{top}</th>}
        </tr>
      </thead>
      <tbody>
        {table.rows.map((row, index) => (
          <tr key={index} class={isChosen?.(row) ? "chosen" : undefined}>
            <td class="what" title={`${row.name}\n${row.below}`}>
              {onChoose ? (
                <button type="button" aria-pressed={isChosen?.(row)} onClick={() => onChoose(row)}>
                  {row.name}
                </button>
              ) : (
                <span>{row.name}</span>
              )}
              {row.below && <small>{row.below}</small>}
            </td>
            <td class="gauge">{row.share > 0 && <Bar share={row.share / most} colour="var(--warm)" />}</td>
            <td class="share">{percent(row.share)}</td>
            {row.figures.map((figure, column) => (
              <td key={column}>{figure}</td>
            ))}
            {top && (
              <td class="most" title={row.top}>
                {row.top}
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Variables(): JSX.Element {
  const table = shown.value?.tables.variables;
  const isChosen = ({ name }: Row) => name === shown.value?.variable;
  const onChoose = (row: Row) => choose({ variable: isChosen(row) ? "" : row.name, line: "" });
  return (
    <Panel id="variables" title="Variables" busy={memory.waiting.value} extra={<small>Click one to see only its samples</small>}>
      {table && <Rows name="variables" table={table} top="Most at" isChosen={isChosen} onChoose={onChoose} />}
    </Panel>
  );
}

const choices: Partial<Record<TableName, Pick<RowsProps, "isChosen" | "onChoose">>> = {
  lines: { isChosen: (row) => row === line.value, onChoose: ({ id }) => choose({ line: String(id) }) },
  ranks: { onChoose: ({ id }) => choose({ ranks: String(id) }) },
};

export function Breakdown(): JSX.Element {
  const [name, variable] = [tableName.value, shown.value?.variable];
  const table = shown.value?.tables[name];
  const tabs = (Object.keys(titles) as TableName[]).filter(
    (each) => each !== "variables" && shown.value?.tables[each]?.rows.length,
  );
  const topOfVariable = name === "lines" || name === "indices" ? "" : "Most at";
  return (
    <Panel
      id="breakdown"
      title={variable ? `Samples on ${variable}` : "All samples"}
      busy={memory.waiting.value}
      extra={
        <span class="group">
          {tabs.map((tab) => (
            <button
              key={tab}
              type="button"
              id={`by-${tab}`}
              class="chip"
              aria-pressed={tab === name}
              onClick={() => choose({ by: tab })}
            >
              {titles[tab][0]}
            </button>
          ))}
        </span>
      }
    >
      {table && <Rows name={name} table={table} top={variable ? topOfVariable : "Most on"} {...choices[name]} />}
    </Panel>
  );
}
