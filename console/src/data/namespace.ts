// The namespace that the page shows, and the addresses within it.

import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { useSearchParams } from "wouter-preact";
import { type Query, withQuery } from "./api.ts";
import { useStream } from "./hooks.ts";
import { Objects } from "./objects.ts";
import type { Change, Failure } from "./types.ts";

/** A burst of changes is drawn once. */
const REDRAW_MS = 100;

export interface Namespace {
  name: string;
  objects: Objects;
  /** Why changes do not arrive. */
  failure?: Failure;
  /** The URL of a request about this namespace. */
  api: (path: string, query?: Query) => string;
  functionApi: (name: string, part: string, query?: Query) => string;
  /** The address of a view. */
  page: (path?: string) => string;
  functionPage: (name: string, tab?: string, query?: Query) => string;
}

export const NamespaceContext = createContext<Namespace | undefined>(undefined);

export function namespacePage(name: string): string {
  return `/namespaces/${encodeURIComponent(name)}`;
}

export function useWatchedNamespace(name: string): Namespace {
  const [objects] = useState(() => new Objects());
  const [, redraw] = useState({});
  const timer = useRef<number>();
  const api = (path: string, query?: Query) => withQuery(path, { namespace: name, ...query });
  const failure = useStream<Change>(api("/api/watch"), (changes) => {
    for (const change of changes) objects.apply(change);
    timer.current ??= window.setTimeout(() => {
      timer.current = undefined;
      redraw({});
    }, REDRAW_MS);
  });
  const functionApi = (fn: string, part: string, query?: Query) => api(`/api/functions/${fn}/${part}`, query);
  const page = (path = "") => namespacePage(name) + path;
  const functionPage = (fn: string, tab?: string, query: Query = {}) =>
    withQuery(page(`/functions/${encodeURIComponent(fn)}${tab ? `/${tab}` : ""}`), query);
  return { name, objects, failure, api, functionApi, page, functionPage };
}

export function useNamespace(): Namespace {
  const namespace = useContext(NamespaceContext);
  if (!namespace) throw new Error("this view is outside a namespace");
  return namespace;
}

/** State that is kept in the address, so that a link or a reload gives the same view. */
export function useParameter(name: string, fallback = ""): [string, (value: string) => void] {
  const [parameters] = useSearchParams();
  const set = (value: string) => {
    const query = Object.fromEntries(new URLSearchParams(location.search));
    history.replaceState(null, "", withQuery(location.pathname, { ...query, [name]: value }));
  };
  return [parameters.get(name) ?? fallback, set];
}
