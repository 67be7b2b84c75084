// A function's stored log, and then its lines as they come.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { count, matches, sentences } from "../data/format.ts";
import { useStream } from "../data/hooks.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import type { FoundLines, FunctionProps } from "../data/types.ts";
import { LINE_LIMIT, LogView } from "../ui/LogView.tsx";
import { Card, Filter } from "../ui/parts.tsx";
import { Button, Empty, Loading, Problem } from "../ui/states.tsx";

/** A function that logs without end is drawn a few times a second. */
const REDRAW_MS = 200;

/** Keeps the newest lines of a stream. */
export function useLog(url: string | null) {
  const log = useRef<FoundLines>();
  const timer = useRef<number>();
  const [shown, setShown] = useState<FoundLines>();
  const failure = useStream<FoundLines>(url, (batches, isFirst) => {
    const all = isFirst || !log.current ? batches : [log.current, ...batches];
    log.current = { lines: all.flatMap((it) => it.lines).slice(-LINE_LIMIT), notes: all[0]?.notes ?? [] };
    timer.current ??= window.setTimeout(() => {
      timer.current = undefined;
      setShown(log.current);
    }, REDRAW_MS);
  });
  return { log: shown, failure };
}

export function Logs({ fn }: FunctionProps): JSX.Element {
  const { functionApi } = useNamespace();
  const [filter, setFilter] = useParameter("filter");
  const [isPaused, setIsPaused] = useState(false);
  const { log, failure } = useLog(isPaused ? null : functionApi(fn.name, "live-logs"));
  const lines = log?.lines.filter((line) => !filter || matches(filter, [line.text, line.pod])) ?? [];
  const tools = (
    <>
      <Filter label="Filter lines" value={filter} onChange={setFilter} />
      <Button onClick={() => setIsPaused(!isPaused)}>{isPaused ? "Resume" : "Pause"}</Button>
    </>
  );
  return (
    <Card title={isPaused ? "Log, paused" : "Live log"} tools={tools}>
      {failure && <Problem title="Cannot follow the log" failure={failure} />}
      {!log ? (
        !failure && <Loading what="the log" />
      ) : lines.length > 0 ? (
        <>
          <LogView label="Log" lines={lines} isTall />
          <footer>
            {sentences(log.notes)} This view keeps the last {count(LINE_LIMIT)} lines; “fissile fn log” reads further
            back.
          </footer>
        </>
      ) : log.lines.length > 0 ? (
        <Empty title="No line matches">Change the filter, or wait for new lines.</Empty>
      ) : (
        <Empty title="Nothing has been logged">
          <p>{sentences(log.notes)}</p>
          What the function prints shows here as it comes. The tab Test calls it.
        </Empty>
      )}
    </Card>
  );
}
