// The colour of each region: the user's for this trace, or else the user's for all traces, or else the palette's.
import { computed, signal } from "@preact/signals";
import { get, put } from "../api";
import { defaultColour, fading, mix, textOn } from "../palette";
import type { Settings } from "../protocol";
import { complain, layout } from "./run";
import { dark, ink } from "./theme";
import { switches } from "./view";

export type Scope = keyof Settings;
/** Maps, since a region may be called `__proto__`. */
type Chosen = Record<Scope, Map<string, string>>;

export const chosenColours = signal<Chosen>({ forThisTrace: new Map(), forAll: new Map() });
/** Where the next choice is kept. */
export const scope = signal<Scope>("forThisTrace");

export const outside = 0;
export const untraced = 1;

export const colours = computed(() => {
  const { forThisTrace, forAll } = chosenColours.value;
  return (layout.value?.regions ?? []).map(({ name, kind }, id) => {
    if (id === outside) return ink.value.outside;
    if (id === untraced) return ink.value.grid;
    const chosen = forThisTrace.get(name) ?? forAll.get(name);
    if (chosen) return chosen;
    if (switches.grey.value) return mix(ink.value.muted, ink.value.surface, 0.55);
    return mix(defaultColour(name, kind), ink.value.surface, fading(name, kind, dark.value));
  });
});

export const textColours = computed(() => colours.value.map((colour, id) => (id > untraced ? textOn(colour) : ink.value.muted)));

async function fetchColours(): Promise<Chosen> {
  const { forThisTrace, forAll } = await get<Settings>("settings");
  return { forThisTrace: new Map(Object.entries(forThisTrace ?? {})), forAll: new Map(Object.entries(forAll ?? {})) };
}

export async function loadColours(): Promise<void> {
  chosenColours.value = await fetchColours();
}

let saving = Promise.resolve();

/** Starts from what is stored, so as to keep what another tab has chosen since. */
function change(edit: (chosen: Chosen) => void): void {
  saving = saving
    .then(async () => {
      const chosen = await fetchColours();
      edit(chosen);
      const settings: Settings = {
        forThisTrace: Object.fromEntries(chosen.forThisTrace),
        forAll: Object.fromEntries(chosen.forAll),
      };
      await put("settings", settings);
      chosenColours.value = chosen;
    })
    .catch(complain);
}

export function chooseColour(name: string, colour: string): void {
  const where = scope.value;
  change((chosen) => {
    chosen.forThisTrace.delete(name);
    chosen[where].set(name, colour);
  });
}

export function resetColour(name: string): void {
  change((chosen) => chosen.forThisTrace.delete(name) || chosen.forAll.delete(name));
}

export function resetColours(where: Scope): void {
  change((chosen) => chosen[where].clear());
}
