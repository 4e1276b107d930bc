import type { JSX } from "preact";
import { layout, usesMPI } from "../state/run";
import { overviewShown, panelsShown, sideShown } from "../state/view";
import { Details } from "./Details";
import { Dialog } from "./Dialog";
import { Findings, OriginSteps } from "./Findings";
import { Header } from "./Header";
import { Overview } from "./Overview";
import { RangePanels } from "./RangePanels";
import { Status } from "./Status";
import { Timeline } from "./Timeline";
import { Toolbar } from "./Toolbar";

function Workspace(): JSX.Element {
  return (
    <>
      <Toolbar />
      <div class="workspace">
        <main>
          <div class="sheet">
            {overviewShown.value && <Overview />}
            <Timeline />
          </div>
          {panelsShown.value && <RangePanels />}
        </main>
        {sideShown.value && (
          <aside>
            {usesMPI.value && <Findings />}
            <OriginSteps />
            <Details />
          </aside>
        )}
      </div>
    </>
  );
}

export function App(): JSX.Element {
  return (
    <>
      <Header />
      {layout.value && <Workspace />}
      <Status />
      <Dialog />
    </>
  );
}
