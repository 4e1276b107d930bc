import type { JSX } from "preact";
import { continueGesture } from "../state/history";
import { findCall, found, matches, searchText } from "../state/search";
import { whole } from "../units";
import { Icon, IconButton } from "./controls";

function outcome(): string {
  if (found.value?.call) return `${whole(found.value.position)} of ${whole(found.value.total)}`;
  return found.value || matches.value?.includes(true) === false ? "none" : "";
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.key === "Enter") findCall(event.shiftKey ? "previous" : "next");
  if (event.key !== "Escape") return;
  searchText.value = "";
  document.getElementById("timeline")?.focus();
}

export function Search(): JSX.Element {
  const idle = matches.value === null;
  return (
    <div class="search">
      <Icon name="search" />
      <input
        id="search"
        aria-label="Find a call by name"
        placeholder="Find a call"
        autocomplete="off"
        spellcheck={false}
        value={searchText.value}
        onInput={(event) => {
          continueGesture();
          searchText.value = event.currentTarget.value;
        }}
        onKeyDown={onKeyDown}
      />
      <output id="search-outcome">{outcome()}</output>
      <IconButton
        id="search-previous"
        icon="previous"
        label="Previous match"
        disabled={idle}
        onClick={() => findCall("previous")}
      />
      <IconButton id="search-next" icon="next" label="Next match" disabled={idle} onClick={() => findCall("next")} />
    </div>
  );
}
