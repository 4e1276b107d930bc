// The keyboard, and the table that its help is made from.
import { continueGesture } from "../state/history";
import { resetView, unfoldAll, zoomToSelection } from "../state/navigate";
import { usesMPI } from "../state/run";
import { findCall, searchText } from "../state/search";
import { origin, selection } from "../state/selection";
import { dialog, heatOf, measuring, opener, pan, ruler, switches, zoom } from "../state/view";
import { mostScroll, plot, scrollTo, scrollTop } from "../timeline/geometry";
import { pointerShare } from "../timeline/hit";
import { toggle } from "./controls";

interface Binding {
  shown: string[];
  does: string;
  /** By `KeyboardEvent.key`. */
  keys: Record<string, () => void>;
}

/** Repeats of these make one entry in the history. */
function held(move: () => void): () => void {
  return () => {
    continueGesture();
    move();
  };
}

const zoomIn = held(() => zoom(0.8, pointerShare()));
const zoomOut = held(() => zoom(1.25, pointerShare()));
const earlier = held(() => pan(-0.08));
const later = held(() => pan(0.08));
const scrollBy = (screens: number) => held(() => scrollTo(scrollTop.value + screens * plot.value.height));

function focusSearch(): void {
  document.querySelector<HTMLInputElement>("#search")?.select();
}

function switchHeat(): void {
  heatOf.value = heatOf.value || !usesMPI.value ? null : "mpi";
}

function clear(): void {
  selection.value = origin.value = ruler.value = null;
  measuring.value = false;
  searchText.value = "";
}

export const bindings: Binding[] = [
  { shown: ["W", "S", "+", "−"], does: "Zoom in, out", keys: { w: zoomIn, s: zoomOut, "+": zoomIn, "=": zoomIn, "-": zoomOut } },
  { shown: ["A", "D", "←", "→"], does: "Pan", keys: { a: earlier, d: later, ArrowLeft: earlier, ArrowRight: later } },
  {
    shown: ["↑", "↓", "PgUp", "PgDn"],
    does: "Scroll the rows",
    keys: { ArrowUp: scrollBy(-0.1), ArrowDown: scrollBy(0.1), PageUp: scrollBy(-0.9), PageDown: scrollBy(0.9) },
  },
  { shown: ["Home", "End"], does: "First, last row", keys: { Home: () => scrollTo(0), End: () => scrollTo(mostScroll.value) } },
  { shown: ["0"], does: "Show the whole run", keys: { 0: resetView } },
  { shown: ["F"], does: "Zoom to the selection, or the ruler", keys: { f: zoomToSelection } },
  { shown: ["/"], does: "Find a call", keys: { "/": focusSearch } },
  { shown: ["N", "Shift+N"], does: "Next, previous match", keys: { n: () => findCall("next"), N: () => findCall("previous") } },
  { shown: ["U", "Shift+U"], does: "Unfold, fold all rows", keys: { u: () => unfoldAll(true), U: () => unfoldAll(false) } },
  { shown: ["R"], does: "Ruler", keys: { r: () => toggle(measuring) } },
  { shown: ["H"], does: "Heat map of all ranks", keys: { h: switchHeat } },
  {
    shown: ["M", "C"],
    does: "Messages, collectives",
    keys: { m: () => toggle(switches.messages), c: () => toggle(switches.collectives) },
  },
  { shown: ["P"], does: "Critical path", keys: { p: () => toggle(switches.path) } },
  { shown: ["Esc"], does: "Clear the selection, ruler and search", keys: { Escape: clear } },
  { shown: ["?"], does: "This help", keys: { "?": opener("help"), F1: opener("help") } },
];

const actions = new Map(bindings.flatMap(({ keys }) => Object.entries(keys)));

function isTakenBy(target: EventTarget | null, key: string): boolean {
  if (target instanceof HTMLSelectElement) return key.length > 1 && key !== "Escape";
  return target instanceof HTMLInputElement && target.type === "text";
}

export function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || dialog.value || isTakenBy(event.target, event.key)) return;
  // Caps Lock is not Shift.
  const key = event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key;
  const act = actions.get(key) ?? actions.get(key.toLowerCase());
  if (!act) return;
  event.preventDefault();
  act();
}
