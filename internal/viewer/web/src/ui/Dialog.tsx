import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { layout } from "../state/run";
import { dialog, opener } from "../state/view";
import { Colours } from "./Colours";
import { IconButton } from "./controls";
import { Help } from "./Help";
import { RecentTraces } from "./RecentTraces";

function Warnings(): JSX.Element {
  return (
    <ul class="cards">
      {layout.value?.warnings.map((warning) => (
        <li key={warning} class="card finding">
          {warning}
        </li>
      ))}
    </ul>
  );
}

const dialogs = {
  help: { title: "Keys and gestures", Body: Help },
  colours: { title: "Colours", Body: Colours },
  recent: { title: "Recent traces", Body: RecentTraces },
  warnings: { title: "Warnings", Body: Warnings },
};

export function Dialog(): JSX.Element | null {
  const element = useRef<HTMLDialogElement>(null);
  const name = dialog.value;
  useLayoutEffect(() => element.current?.showModal(), [name]);
  if (!name) return null;
  const { title, Body } = dialogs[name];
  const close = () => element.current?.close();
  return (
    <dialog
      key={name}
      id={name}
      ref={element}
      aria-label={title}
      onClose={opener(null)}
      onPointerDown={(event) => event.target === element.current && close()}
    >
      <header>
        <h2>{title}</h2>
        <IconButton id="close-dialog" icon="close" label="Close" onClick={close} />
      </header>
      <div class="body">
        <Body />
      </div>
    </dialog>
  );
}
