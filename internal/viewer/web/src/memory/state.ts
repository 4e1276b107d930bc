// What the user has chosen, which is kept in the URL's hash, and the answers that follow it.
import { computed, signal } from "@preact/signals";
import type { Parameters } from "../api";
import { follow } from "../state/follow";
import type { Span } from "../state/view";
import type { Addresses, Annotated, Memory, TableName } from "./protocol";

type Field = "variable" | "ranks" | "range" | "line" | "by";

const isShown = document.body.dataset.page === "memory";
const fields = signal(new URLSearchParams(location.hash.slice(1)));
addEventListener("popstate", () => {
  fields.value = new URLSearchParams(location.hash.slice(1));
});

export function chosen(name: Field): string {
  return fields.value.get(name) ?? "";
}

/** "" takes a choice back. */
export function choose(changes: Partial<Record<Field, string>>): void {
  const next = new URLSearchParams(fields.value);
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  if (String(next) === String(fields.value)) return;
  history.pushState(null, "", `${location.href.split("#")[0]}#${next}`);
  fields.value = next;
}

export const range = computed((): Span | null => {
  const [start = 0, end = 0] = chosen("range").split(",").map(Number);
  return Number.isSafeInteger(start) && Number.isSafeInteger(end) && start >= 0 && start < end ? { start, end } : null;
});

function question(variable: string): Parameters {
  return {
    ranks: chosen("ranks") || undefined,
    from: range.value?.start,
    until: range.value?.end,
    variable: variable || undefined,
  };
}

export const memory = follow<Parameters, Memory>("memory", () => (isShown ? question(chosen("variable")) : null));
export const shown = computed(() => memory.latest.value?.answer);

export const tableName = computed((): TableName => {
  const name = chosen("by") as TableName;
  return name !== "variables" && shown.value?.tables[name]?.rows?.length ? name : "lines";
});

/** Until the user chooses, the plot and the source are those with most samples. */
export const plotted = computed(() => shown.value?.variable || shown.value?.tables.variables?.rows[0]?.name);
export const line = computed(() => {
  const rows = shown.value?.tables.lines?.rows ?? [];
  return rows.find(({ id }) => String(id) === chosen("line")) ?? rows[0];
});

export const addresses = follow<Parameters, Addresses>("addresses", () =>
  memory.current.value && plotted.value ? question(plotted.value) : null,
);
export const annotated = follow<Parameters, Annotated>("annotated", () =>
  memory.current.value && line.value ? { ...question(chosen("variable")), line: line.value.id } : null,
);
