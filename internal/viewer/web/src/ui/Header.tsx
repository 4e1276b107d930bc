import type { JSX } from "preact";
import { address } from "../api";
import { savePicture } from "../draw/timeline";
import { layout, run, runName } from "../state/run";
import { dark, switchTheme } from "../state/theme";
import { opener, overviewShown, panelsShown, sideShown } from "../state/view";
import { counted, duration } from "../units";
import { IconButton, IconToggle } from "./controls";
import { Search } from "./Search";

export function Masthead(): JSX.Element {
  return (
    <>
      {" "}
      <svg class="logo" viewBox="0 0 20 20" aria-hidden="true">
        <path class="cool" d="M2 4h5M2 10h11M2 16h2" />
        <path class="warm" d="M12 4h6M17.9 10h.1M9 16h9" />
      </svg>
      <span class="brand">rankscope</span>
      <h1 id="run-name" title={[run.value?.path, layout.value?.command].filter(Boolean).join("\n")}>
        {runName.value}
      </h1>
    </>
  );
}

export function SummaryLink(): JSX.Element {
  return (
    <a id="report" class="button" href={address("api/report")} target="_blank" rel="noreferrer">
      Summary
    </a>
  );
}

export function RecentButton(): JSX.Element {
  return <IconButton id="show-recent" icon="recent" label="Recent traces" onClick={opener("recent")} />;
}

export function ThemeButton(): JSX.Element {
  return <IconButton id="switch-theme" icon="theme" label={`${dark.value ? "Light" : "Dark"} theme`} onClick={switchTheme} />;
}

export function Header(): JSX.Element {
  const all = layout.value;
  const facts = all ? [counted(all.ranks, "rank"), duration(all.duration)] : [];
  if (all && all.format !== "rankscope") facts.push(all.format);
  return (
    <header class="top">
      <Masthead />
      <span class="facts">{facts.join(" · ")}</span>
      {all && all.warnings.length > 0 && (
        <button type="button" id="show-warnings" class="warning" onClick={opener("warnings")}>
          {counted(all.warnings.length, "warning")}
        </button>
      )}
      <span class="spring" />
      {all && <Search />}
      {all?.hasMemory && (
        <a id="memory-page" class="button" href={address("", { page: "memory" })}>
          Memory
        </a>
      )}
      <SummaryLink />
      <span class="group">
        <IconToggle id="toggle-overview" icon="top" label="Overview" on={overviewShown} />
        <IconToggle id="toggle-panels" icon="bottom" label="Panels for the range" on={panelsShown} />
        <IconToggle id="toggle-side" icon="side" label="Findings and details" on={sideShown} />
      </span>
      <span class="group">
        <RecentButton />
        <IconButton id="save-png" icon="save" label="Save as PNG" disabled={!all} onClick={savePicture} />
        <ThemeButton />
        <IconButton id="show-help" icon="help" label="Keys and gestures" keys="?" onClick={opener("help")} />
      </span>
    </header>
  );
}
