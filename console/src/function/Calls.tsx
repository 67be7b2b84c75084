// Recent calls of a function or of the namespace, each with its log lines.

import { Fragment, type JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Link } from "wouter-preact";
import { withQuery } from "../data/api.ts";
import { clock, duration, printable, sentences } from "../data/format.ts";
import { useRequest } from "../data/hooks.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import type { Call, FoundLines, FunctionProps, LogLine } from "../data/types.ts";
import { LogView } from "../ui/LogView.tsx";
import { Badge, Card, Filter, Select, Table, Toggle } from "../ui/parts.tsx";
import { Await, Button, Empty } from "../ui/states.tsx";
import { RANGE_OPTIONS } from "./Activity.tsx";

const REFRESH_MS = 4000;
/** The kubelet gets a line a moment after the caller gets the answer. */
const LOG_LAG_MS = 1000;

const idOf = (call: Call) => `${call.atMs}-${call.requestId}`;

export function Calls({ fn }: Partial<FunctionProps>): JSX.Element {
  const { api } = useNamespace();
  const [failed, setFailed] = useParameter("failed");
  const [since, setSince] = useParameter("since", "24h");
  const [requestId, setRequestId] = useParameter("request-id");
  const [open, setOpen] = useParameter("call");
  const url = api("/api/calls", { function: fn?.name, failed, since, "request-id": requestId.trim() });
  // New rows would push away the call that is being read.
  const loaded = useRequest<{ calls: Call[]; hasMore: boolean }>(url, open ? undefined : REFRESH_MS);
  const filter = (set: (value: string) => void) => (value: string) => {
    setOpen("");
    set(value);
  };
  const tools = (
    <>
      {open && <Button onClick={() => setOpen("")}>Resume updates</Button>}
      <Toggle label="Only failed" value={failed} onChange={filter(setFailed)} />
      <Filter label="Request id" value={requestId} onChange={filter(setRequestId)} />
      <Select label="Time range" value={since} onChange={filter(setSince)} options={RANGE_OPTIONS} />
    </>
  );
  const headings = ["Time", ...(fn ? [] : ["Function"]), "Status", "Duration", "Start", "Trigger", "Version", "Cause"];

  const row = (call: Call) => {
    const isOpen = idOf(call) === open;
    return (
      <Fragment key={idOf(call)}>
        <tr class={isOpen ? "open" : undefined}>
          <td>
            <Button class="disclose" aria-expanded={isOpen} onClick={() => setOpen(isOpen ? "" : idOf(call))}>
              {clock(call.atMs)}
            </Button>
          </td>
          {!fn && (
            <td class="name">
              <FunctionLink name={call.function} />
            </td>
          )}
          <td>
            <Badge tone={call.cause ? "bad" : "good"}>{call.status}</Badge>
          </td>
          <td>{duration(call.durationUs / 1000)}</td>
          <td class={call.cold ? undefined : "muted"}>{call.cold ? "cold" : "warm"}</td>
          <td class="name">{call.trigger}</td>
          <td class="muted">{call.version ?? "–"}</td>
          <td class="wide">{printable(call.cause ?? "")}</td>
        </tr>
        {isOpen && (
          <tr class="open">
            <td class="wide" colSpan={headings.length}>
              <Details call={call} />
            </td>
          </tr>
        )}
      </Fragment>
    );
  };
  return (
    <Card title="Recent calls" tools={tools}>
      <Await what="the calls" loaded={loaded}>
        {({ calls, hasMore }) =>
          calls.length > 0 ? (
            <>
              <Table headings={headings}>{calls.map(row)}</Table>
              <footer>
                Failed calls are kept, with a sample of the others.
                {hasMore && " These are the newest; “fissile fn calls” lists more."}
              </footer>
            </>
          ) : (
            <Empty title={failed ? "No failed calls in this time" : "No calls found"}>
              A call shows here a few seconds after it ends. Failed calls are kept, with a sample of the others.{" "}
              {failed || requestId ? "Change the filter to see more." : "A function’s tab Test sends one."}
            </Empty>
          )
        }
      </Await>
    </Card>
  );
}

export function FunctionLink({ name }: { name: string }): JSX.Element {
  const { objects, functionPage } = useNamespace();
  return objects.get("Function", name) ? <Link href={functionPage(name)}>{name}</Link> : <span>{name}</span>;
}

function Details({ call }: { call: Call }): JSX.Element {
  const { page } = useNamespace();
  const alone = withQuery(page("/calls"), { "request-id": call.requestId, call: idOf(call) });
  const facts = { "Request id": call.requestId, Method: call.method, "Trace id": call.traceId };
  return (
    <div class="stack">
      <dl class="facts">
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{printable(value)}</dd>
              </div>
            ),
        )}
        <div>
          <dt>Address</dt>
          <dd>
            <Link href={alone}>This call alone</Link>
          </dd>
        </div>
      </dl>
      <CallLog name={call.function} requestId={call.requestId} />
    </div>
  );
}

/** The lines that one call logged. */
export function CallLog({
  name,
  requestId,
  isFresh,
}: {
  name: string;
  requestId: string;
  isFresh?: boolean;
}): JSX.Element {
  const { functionApi, functionPage } = useNamespace();
  const loaded = useRequest<FoundLines>(functionApi(name, "logs", { "request-id": requestId }));
  const withoutId = (line: LogLine) => ({ ...line, text: line.text.replace(`[${requestId}] `, "") });
  const hasAnswer = loaded.data !== undefined;
  useEffect(() => {
    const timer = isFresh && hasAnswer ? setTimeout(loaded.reload, LOG_LAG_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isFresh, hasAnswer]);
  return (
    <Await what="its log" loaded={loaded}>
      {({ lines, notes }) => (
        <>
          {lines.length > 0 && <LogView label="Log of the call" lines={lines.map(withoutId)} />}
          {notes.length > 0 && (
            <details open={!isFresh}>
              <summary>{lines.length > 0 ? "Some lines may be missing" : "No log line was found"}</summary>
              <p class="muted">{sentences(notes)}</p>
            </details>
          )}
          <div class="row">
            <Link href={functionPage(name, "logs")}>The function’s whole log</Link>
            <span class="grow" />
            <Button onClick={loaded.reload}>Read again</Button>
          </div>
        </>
      )}
    </Await>
  );
}
