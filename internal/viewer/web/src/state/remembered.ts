// Switches that the server keeps between visits. The browser's own storage would be lost with each new port.
import { type Signal, signal } from "@preact/signals";
import { get, put } from "../api";
import type { Preferences } from "../protocol";

const stored = signal<Preferences>({});

export async function loadPreferences(): Promise<void> {
  stored.value = await get<Preferences>("preferences");
}

/** Undefined until the user has chosen. */
export function preference(name: keyof Preferences): boolean | undefined {
  return stored.value[name] ?? undefined;
}

let saving: Promise<unknown> = Promise.resolve();

/** Null takes a choice back. One that cannot be stored lasts for this visit. */
export function prefer(name: keyof Preferences, choice: boolean | null): void {
  stored.value = { ...stored.value, [name]: choice };
  saving = saving.then(() => put("preferences", { [name]: choice })).catch(() => {});
}

export type Switch = Pick<Signal<boolean>, "value">;

export function remembered(name: keyof Preferences, initial: boolean): Switch {
  return {
    get value() {
      return preference(name) ?? initial;
    },
    set value(on) {
      prefer(name, on);
    },
  };
}
