// Buttons and other small parts.
import type { ComponentChildren, JSX } from "preact";
import { chooseColour, colours, untraced } from "../state/colours";
import type { Switch } from "../state/remembered";
import { regionName } from "../state/run";

/** Strokes on a square of 16. */
const icons = {
  zoomIn: "M3 8h10M8 3v10",
  zoomOut: "M3 8h10",
  whole: "M2 3v10M14 3v10M4.5 8h7M6.5 6l-2 2 2 2M9.5 6l2 2-2 2",
  ruler: "M1.5 5h13v6h-13zM4.7 5v3M8 5v2M11.3 5v3",
  unfold: "M5 5.5l3-3 3 3M5 10.5l3 3 3-3",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3",
  previous: "M10 4L6 8l4 4",
  next: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3",
  colours: "M8 2c2 2.6 4.2 5 4.2 7.6a4.2 4.2 0 01-8.4 0C3.8 7 6 4.6 8 2z",
  save: "M8 2v8M5 7l3 3 3-3M2.5 11v2.5h11V11",
  recent: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.2l2.2 1.3",
  theme: "M13.5 9.5A5.8 5.8 0 016.5 2.5a5.8 5.8 0 107 7z",
  help: "M5.5 5.5a2.5 2.5 0 114 2c-1 .7-1.5 1.2-1.5 2.5M8 13v.1",
  top: "M2 2.5h12v11H2zM2 6h12",
  side: "M2 2.5h12v11H2zM10 2.5v11",
  bottom: "M2 2.5h12v11H2zM2 9.5h12",
};

type IconName = keyof typeof icons;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={icons[name]} />
    </svg>
  );
}

interface IconButtonProps {
  id?: string;
  icon: IconName;
  label: string;
  keys?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, keys, pressed, onClick, ...rest }: IconButtonProps): JSX.Element {
  const title = keys ? `${label} (${keys})` : label;
  return (
    <button
      type="button"
      class="square"
      aria-label={label}
      title={title}
      aria-pressed={pressed}
      onClick={() => onClick()}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}

export function toggle(on: Switch): void {
  on.value = !on.value;
}

export function IconToggle({ on, ...rest }: Omit<IconButtonProps, "onClick"> & { on: Switch }): JSX.Element {
  return <IconButton {...rest} pressed={on.value} onClick={() => toggle(on)} />;
}

/** A region's colour, which a click changes. */
export function Swatch({ region }: { region: number }): JSX.Element {
  const name = regionName(region);
  return (
    <input
      type="color"
      class="swatch"
      aria-label={`Colour of ${name}`}
      title="Choose a colour"
      disabled={region <= untraced}
      value={colours.value[region]}
      onChange={(event) => chooseColour(name, event.currentTarget.value)}
    />
  );
}

export function Link({ onClick, children }: { onClick(): void; children: ComponentChildren }): JSX.Element {
  return (
    <button type="button" class="link" onClick={() => onClick()}>
      {children}
    </button>
  );
}

interface PanelProps {
  id: string;
  title: string;
  /** Beside the title. */
  extra?: ComponentChildren;
  busy?: boolean;
  children: ComponentChildren;
}

export function Panel({ id, title, extra, busy, children }: PanelProps): JSX.Element {
  return (
    <section id={id} class="panel" aria-label={title} aria-busy={busy}>
      <header>
        <h2>{title}</h2>
        {extra}
      </header>
      <div class="body">{children}</div>
    </section>
  );
}

export function Bar({ share, colour }: { share: number; colour?: string }): JSX.Element {
  return (
    <span class="bar">
      <span style={{ width: `${share * 100}%`, background: colour }} />
    </span>
  );
}
