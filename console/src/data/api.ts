// Requests to the command line that serves this page.

import type { Failure, Session } from "./types.ts";

const KEY = "fissile-key";
/** The status of a request that got no answer. */
export const UNREACHABLE = 0;

export class ApiError extends Error implements Failure {
  status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function asFailure(error: unknown): Failure {
  return error instanceof ApiError ? error : { status: 500, message: String(error) };
}

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Leaves out the parameters that have no value. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

export interface Options {
  method?: string;
  body?: unknown;
  signal?: AbortSignal;
  token?: string;
}

function unreachable(): never {
  throw new ApiError(UNREACHABLE, "The command line does not answer.");
}

async function send(url: string, { method, body, signal, token }: Options): Promise<Response> {
  const response = await fetch(url, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: { authorization: `Bearer ${token ?? localStorage.getItem(KEY)}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal,
  }).catch(unreachable);
  if (!response.ok) throw new ApiError(response.status, (await response.text()).trim());
  return response;
}

export async function request<T>(url: string, options: Options = {}): Promise<T> {
  return (await send(url, options)).json();
}

/** Gives `take` each batch of a stream of JSON lines. A line with `error` is the stream's failure. */
export async function stream<T>(url: string, options: Options, take: (items: T[]) => void): Promise<void> {
  const reader = (await send(url, options)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    const items = lines.map((line) => JSON.parse(line));
    const failure: Failure | undefined = items.at(-1)?.error;
    take(failure ? items.slice(0, -1) : items);
    if (failure) throw new ApiError(failure.status, failure.message);
  }
}

/**
 * Trades the token of the link for a key, and takes it out of the address. The key is kept where only this origin
 * can read it. A cookie would also go to every other port of this host.
 */
export async function signIn(): Promise<Session> {
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? undefined;
  if (token) history.replaceState(null, "", location.pathname + location.search);
  const { key, ...session } = await request<Session & { key: string }>("/api/session", { body: {}, token });
  localStorage.setItem(KEY, key);
  return session;
}
