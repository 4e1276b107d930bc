import type { JSX } from "preact";
import { bindings } from "./keys";

const gestures = [
  { shown: ["Wheel"], does: "Zoom at the pointer" },
  { shown: ["Drag"], does: "Pan, and scroll the rows" },
  { shown: ["Shift+wheel"], does: "Pan" },
  { shown: ["Alt+wheel"], does: "Scroll the rows, as does the wheel over their names" },
  { shown: ["Click"], does: "Show details; on a row's name, unfold it" },
  { shown: ["Double-click"], does: "Zoom to a call, message or collective" },
  { shown: ["Shift+drag"], does: "Measure, as does a drag on the axis" },
  { shown: ["Drag the overview"], does: "Choose a range, or move it" },
  { shown: ["Back", "Forward"], does: "Undo and redo a step. The URL holds the view." },
];

function List({ title, entries }: { title: string; entries: typeof gestures }): JSX.Element {
  return (
    <div>
      <h4>{title}</h4>
      <dl>
        {entries.flatMap(({ shown, does }) => [
          <dt key={shown[0]}>
            {shown.map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </dt>,
          <dd key={does}>{does}</dd>,
        ])}
      </dl>
    </div>
  );
}

export function Help(): JSX.Element {
  return (
    <div class="help">
      <List title="Keyboard" entries={bindings} />
      <List title="Mouse" entries={gestures} />
    </div>
  );
}
