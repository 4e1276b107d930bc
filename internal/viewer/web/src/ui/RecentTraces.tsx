import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { address, get, request } from "../api";
import type { Recent } from "../protocol";
import { complain, nameOf } from "../state/run";

export function RecentTraces(): JSX.Element | null {
  const traces = useSignal<Recent | null>(null);
  const load = async () => {
    traces.value = await get<Recent>("recent");
  };
  const clear = () => request(address("api/recent"), { method: "DELETE" }).then(load).catch(complain);
  useEffect(() => {
    load().catch(complain);
  }, []);
  if (!traces.value) return null;
  if (traces.value.length === 0) return <p class="hint">Traces that you open are listed here.</p>;
  return (
    <>
      <ul class="cards">
        {traces.value.map(({ id, path, opened }) => (
          <li key={id}>
            <a class="card" href={address("", { run: id })}>
              <strong>{nameOf(path)}</strong>
              <small>
                {path} · {new Date(opened).toLocaleString()}
              </small>
            </a>
          </li>
        ))}
      </ul>
      <button type="button" id="clear-recent" class="button" onClick={clear}>
        Clear the list
      </button>
    </>
  );
}
