// What the Memory page asks. Every request may have `ranks`, `from` with `until`, and `variable`. ../protocol.ts has the rest.

export type TableName = "variables" | "lines" | "functions" | "ranks" | "timers" | "levels" | "indices";

/** `api/memory`. With a variable, all tables but `variables` are of its samples alone. */
export interface Memory {
  ranks: number;
  hasTimeline: boolean;
  hasReport: boolean;
  /** In words. */
  method: string;
  samples: string;
  /** The whole name of the chosen one, or "". */
  variable: string;
  findings: string[];
  warnings: string[];
  tables: Partial<Record<TableName, Table>>;
}

export interface Table {
  /** Of the rows' figures. */
  titles: string[];
  rows: Row[];
  /** How many were left out. */
  more: number;
}

export interface Row {
  /** A line's, for `api/annotated`, or a rank. */
  id: number;
  name: string;
  below: string;
  share: number;
  figures: string[];
  /** The variable or line that has most of it. */
  top: string;
}

/** `api/addresses` needs a variable. */
export interface Addresses {
  variable: string;
  about: string;
  from: number;
  until: number;
  /** What the rows cover: in values of the slowest index, which takes the place of # in `pattern`, or if that is "" in bytes. */
  first: number;
  length: number;
  pattern: string;
  columns: number;
  /** Row by row from the lowest addresses; empty if it has no samples. */
  weights: number[];
}

/** `api/annotated?line=ID`: the parts of that line's file that are near samples. */
export interface Annotated {
  file: string;
  line: number;
  missing: boolean;
  changed: boolean;
  lines: { number: number; text: string; share: number; variable: string }[];
}
