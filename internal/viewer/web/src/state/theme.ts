// Light or dark: as the system is, until the user switches.
import { computed, effect, signal } from "@preact/signals";
import { prefer, preference } from "./remembered";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
system.addEventListener("change", () => {
  systemIsDark.value = system.matches;
});

export const dark = computed(() => preference("dark") ?? systemIsDark.value);

/** Switching to the system's theme follows the system again. */
export function switchTheme(): void {
  prefer("dark", dark.value === systemIsDark.value ? !dark.value : null);
}

const inkNames = [
  "surface",
  "text",
  "muted",
  "line",
  "grid",
  "accent",
  "well",
  "outside",
  "arrow",
  "path",
  "danger",
  "warm",
] as const;
export type Ink = Record<(typeof inkNames)[number] | "font", string>;

function readInk(): Ink {
  document.documentElement.dataset.theme = dark.value ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  const long = (colour: string) => colour.trim().replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
  const colours = inkNames.map((name) => [name, long(style.getPropertyValue(`--${name}`))]);
  return { ...Object.fromEntries(colours), font: style.fontFamily };
}

/** The stylesheet's colours, for canvases. */
export const ink = signal(readInk());
effect(() => {
  ink.value = readInk();
});

/** It changes with the browser's zoom, and when the window moves to another screen. */
export const density = signal(1);
function watchDensity(): void {
  density.value = devicePixelRatio;
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", watchDensity, { once: true });
}
watchDensity();
