// The pages of `rankscope view`.
//
// state/ holds signals: the run, the user's view, and answers that follow them. timeline/ turns those into rows and places,
// draw/ paints them, and ui/ has the elements round the canvas. All of it is redrawn when a signal that it read changes.
// memory/ has all of the Memory page.
import { effect } from "@preact/signals";
import { render } from "preact";
import { MemoryPage } from "./memory/MemoryPage";
import { loadColours } from "./state/colours";
import { keepHistory } from "./state/history";
import { loadPreferences } from "./state/remembered";
import { complain, generation, runName, watchRun } from "./state/run";
import { App } from "./ui/App";
import { onKey } from "./ui/keys";

const isMemory = document.body.dataset.page === "memory";
if (!isMemory) {
  keepHistory();
  addEventListener("keydown", onKey);
  effect(() => {
    if (generation.value === 1) loadColours().catch(complain);
  });
}
watchRun();
effect(() => {
  if (runName.value) document.title = `${runName.value} · rankscope`;
});
// If they cannot be had, the page itself says what is wrong with the server.
loadPreferences()
  .catch(() => {})
  .then(() => render(isMemory ? <MemoryPage /> : <App />, document.getElementById("app") ?? document.body));
