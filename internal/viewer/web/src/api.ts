// Requests to the server. All addresses are relative, since it may run behind a path prefix.

export type Parameters = Record<string, string | number | undefined>;

const base = location.pathname.endsWith("/") ? location.pathname : `${location.pathname}/`;
const own = new URLSearchParams(location.search);

/** The status is 0 if the server did not answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function address(path: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries({ token: own.get("token"), run: own.get("run"), ...parameters })) {
    if (value !== undefined && value !== null) query.set(key, String(value));
  }
  return `${location.origin}${base}${path}?${query}`;
}

export async function request(url: string, options: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

export async function get<T>(name: string, parameters: Parameters = {}): Promise<T> {
  return (await request(address(`api/${name}`, parameters))).json();
}

export function put(name: string, value: unknown): Promise<Response> {
  const headers = { "Content-Type": "application/json" };
  return request(address(`api/${name}`), { method: "PUT", headers, body: JSON.stringify(value) });
}

export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(0, "The server's answer was cut short.");
}

/** Whether asking again may help. A proxy gives 502 or 504 for a server that it has lost. */
export function isPassing(refusal: Refusal): boolean {
  return [0, 502, 503, 504].includes(refusal.status);
}
