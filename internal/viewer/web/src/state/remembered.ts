import { effect, type Signal, signal } from "@preact/signals";

/** A switch that the browser keeps between visits, if it allows storage. */
export function remembered(name: string, initial: boolean): Signal<boolean> {
  const key = `rankscope-${name}`;
  const on = signal(initial);
  try {
    on.value = (localStorage.getItem(key) ?? String(initial)) === "true";
    effect(() => localStorage.setItem(key, String(on.value)));
  } catch {
    // Then it lasts for this visit.
  }
  return on;
}
