import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { chosenColours, resetColour, resetColours, type Scope, scope, untraced } from "../state/colours";
import { layout } from "../state/run";
import { switches } from "../state/view";
import { whole } from "../units";
import { Link, Swatch, toggle } from "./controls";

const scopeNames: Record<Scope, string> = { forThisTrace: "this trace", forAll: "all traces" };
const scopes: Scope[] = ["forThisTrace", "forAll"];
const mostListed = 200;

function Region({ id, name }: { id: number; name: string }): JSX.Element {
  const kept = scopes.find((each) => chosenColours.value[each].has(name));
  return (
    <li>
      <Swatch region={id} />
      <span title={name}>{name}</span>
      {kept && <Link onClick={() => resetColour(name)}>Reset for {scopeNames[kept]}</Link>}
    </li>
  );
}

export function Colours(): JSX.Element {
  const filter = useSignal("");
  const regions = (layout.value?.regions ?? [])
    .map((region, id) => ({ ...region, id }))
    .filter(({ id, name }) => id > untraced && name.toLowerCase().includes(filter.value.toLowerCase()))
    .sort((one, other) => one.kind - other.kind || (one.name < other.name ? -1 : 1));
  return (
    <div class="colours">
      <p>
        <input
          id="colour-filter"
          aria-label="Filter by name"
          placeholder="Filter by name"
          onInput={(event) => {
            filter.value = event.currentTarget.value;
          }}
        />
        <label>
          Keep my choices for{" "}
          <select
            id="colour-scope"
            value={scope.value}
            onChange={(event) => {
              scope.value = scopes[event.currentTarget.selectedIndex] ?? "forThisTrace";
            }}
          >
            {scopes.map((each) => (
              <option key={each} value={each}>
                {scopeNames[each]}
              </option>
            ))}
          </select>
        </label>
      </p>
      <ul>
        {regions.slice(0, mostListed).map(({ id, name }) => (
          <Region key={id} id={id} name={name} />
        ))}
        {regions.length > mostListed && <li class="hint">and {whole(regions.length - mostListed)} more: filter to see them</li>}
      </ul>
      <p>
        <label>
          <input id="grey-all" type="checkbox" checked={switches.grey.value} onChange={() => toggle(switches.grey)} /> Grey all
          but my choices
        </label>
        <span class="spring" />
        {scopes.map((each) => (
          <button
            type="button"
            key={each}
            id={`reset-colours-${each}`}
            class="button"
            disabled={chosenColours.value[each].size === 0}
            onClick={() => resetColours(each)}
          >
            Reset for {scopeNames[each]}
          </button>
        ))}
      </p>
    </div>
  );
}
