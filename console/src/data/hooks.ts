// Ties requests and streams to the life of a component.

import { useEffect, useRef, useState } from "preact/hooks";
import { asFailure, request, stream } from "./api.ts";
import type { Failure, Message } from "./types.ts";

const RECONNECT_MS = 2000;

export function useListener<E extends Event>(target: EventTarget, type: string, listener: (event: E) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const handle = (event: Event) => latest.current(event as E);
    target.addEventListener(type, handle);
    return () => target.removeEventListener(type, handle);
  }, [target, type]);
}

/** A browser opens only six connections to a host, so a hidden tab has to give its own back. */
function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useListener(document, "visibilitychange", () => setIsVisible(!document.hidden));
  return isVisible;
}

/** Runs `work` until `signal` is aborted, with a pause between runs. With no pause it runs once. */
async function repeat(signal: AbortSignal, pauseMs: number | undefined, work: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    await work();
    if (pauseMs === undefined) return;
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

export interface Loaded<T> {
  /** The last good answer, which stays while a later request fails. */
  data?: T;
  failure?: Failure;
  reload: () => void;
}

/** Reads `url`, and with `everyMs` goes on reading it. */
export function useRequest<T>(url: string, everyMs?: number): Loaded<T> {
  const [state, setState] = useState<{ url?: string; data?: T; failure?: Failure }>({});
  const [round, setRound] = useState(0);
  const isPaused = !useIsVisible() && everyMs !== undefined;
  useEffect(() => {
    if (isPaused) return;
    const controller = new AbortController();
    const { signal } = controller;
    repeat(signal, everyMs, async () => {
      try {
        const data = await request<T>(url, { signal });
        if (!signal.aborted) setState({ url, data });
      } catch (error) {
        if (!signal.aborted) setState((old) => ({ ...(old.url === url && old), url, failure: asFailure(error) }));
      }
    });
    return () => controller.abort();
  }, [url, everyMs, round, isPaused]);
  return { ...(state.url === url && state), reload: () => setRound((round) => round + 1) };
}

/** Keeps a stream open. It starts from its beginning each time, which `take` is told with its first batch. */
export function useStream<T>(url: string | null, take: (items: T[], isFirst: boolean) => void): Failure | undefined {
  const [failure, setFailure] = useState<Failure>();
  const latest = useRef(take);
  latest.current = take;
  const isVisible = useIsVisible();
  useEffect(() => {
    setFailure(undefined);
    if (!url || !isVisible) return;
    const controller = new AbortController();
    const { signal } = controller;
    repeat(signal, RECONNECT_MS, async () => {
      let isFirst = true;
      try {
        await stream<T>(url, { signal }, (items) => {
          if (items.length === 0 || signal.aborted) return;
          setFailure(undefined);
          latest.current(items, isFirst);
          isFirst = false;
        });
      } catch (error) {
        if (!signal.aborted) setFailure(asFailure(error));
      }
    });
    return () => controller.abort();
  }, [url, isVisible]);
  return failure;
}

export interface Task {
  state: "idle" | "running" | "done" | "failed";
  messages: Message[];
  failure?: Failure;
  /** Replaces the work that is running. Gives whether it succeeded. */
  start: (work: (command: Command, signal: AbortSignal) => Promise<unknown>) => Promise<boolean>;
  clear: () => void;
}

/** Runs a command of the command line, and adds what it prints to the task's messages. */
export type Command = (url: string, body?: object) => Promise<void>;

/** Something that the user has set off. Leaving the view stops the waiting for it. */
export function useTask(): Task {
  const [view, setView] = useState<Pick<Task, "state" | "messages" | "failure">>({ state: "idle", messages: [] });
  const running = useRef<AbortController>();
  useEffect(() => () => running.current?.abort(), []);

  const start: Task["start"] = async (work) => {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const add = (more: Message[]) => setView((old) => ({ ...old, messages: [...old.messages, ...more] }));
    setView({ state: "running", messages: [] });
    const failure = await work((url, body = {}) => stream(url, { body, signal }, add), signal).then(
      () => undefined,
      asFailure,
    );
    if (signal.aborted) return false;
    setView((old) => ({ ...old, state: failure ? "failed" : "done", failure }));
    return !failure;
  };
  const clear = () => {
    running.current?.abort();
    setView({ state: "idle", messages: [] });
  };
  return { ...view, start, clear };
}
