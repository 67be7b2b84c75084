import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { clock, printable } from "../data/format.ts";
import type { LogLine } from "../data/types.ts";

/** How many lines a live log keeps. */
export const LINE_LIMIT = 2000;

const rows = new WeakMap<LogLine, JSX.Element>();
let lastKey = 0;

/** The same element each time, which Preact then passes over. */
function row(line: LogLine): JSX.Element {
  const known = rows.get(line);
  if (known) return known;
  const [requestId = ""] = /^\[[\w-]+\] /.exec(line.text) ?? [];
  const element = (
    <div key={++lastKey} class="line">
      {line.time && <time dateTime={line.time}>{clock(line.time)}</time>}
      {line.pod && (
        <span class="pod" title={line.pod}>
          {line.pod.slice(-5)}
        </span>
      )}
      <span class="text">
        <span class="muted">{requestId}</span>
        {printable(line.text.slice(requestId.length))}
      </span>
    </div>
  );
  rows.set(line, element);
  return element;
}

/** It stays at the newest line, unless the user has scrolled up. */
export function LogView({ label, lines, isTall }: { label: string; lines: LogLine[]; isTall?: boolean }): JSX.Element {
  const view = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) view.current?.scrollTo(0, view.current.scrollHeight);
  });
  return (
    <div
      ref={view}
      class={isTall ? "log tall" : "log"}
      role="log"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: it }) => {
        isAtEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 24;
      }}
    >
      {lines.map(row)}
    </div>
  );
}
