// The calls and events that were given up, of a function or of the namespace.

import { Fragment, type JSX } from "preact";
import { clock, printable } from "../data/format.ts";
import { useRequest, useTask } from "../data/hooks.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import type { DeadLetter, FunctionProps } from "../data/types.ts";
import { Badge, Card, PagedTable, useDialog } from "../ui/parts.tsx";
import { Await, Button, Empty, Progress } from "../ui/states.tsx";
import { CallLog, FunctionLink } from "./Calls.tsx";

const REFRESH_MS = 5000;

export function DeadLetters({ fn }: Partial<FunctionProps>): JSX.Element {
  const { api, name: namespace } = useNamespace();
  const task = useTask();
  const [dialog, ask] = useDialog();
  const [open, setOpen] = useParameter("letter");
  const loaded = useRequest<{ messages: DeadLetter[]; nextToken?: string }>(
    api("/api/dead-letters", { function: fn?.name }),
    REFRESH_MS,
  );
  const command = (verb: string, id?: string) =>
    task.start((run) => run(api(`/api/dead-letters/${verb}`), { id, function: fn?.name })).then(loaded.reload);
  const redriveAll = () =>
    ask({
      title: `Redrive all dead letters of ${fn?.name ?? `the namespace ${namespace}`}?`,
      verb: "Redrive all",
      body: <p>Each is tried again under its own id. One that fails again comes back here.</p>,
      onConfirm: () => command("redrive"),
    });
  const purge = (id: string) =>
    ask({
      title: "Delete this dead letter?",
      verb: "Delete",
      isDangerous: true,
      body: <p>It cannot be run afterwards.</p>,
      onConfirm: () => command("purge", id),
    });

  const headings = ["Given up", ...(fn ? [] : ["Function"]), "Source", "Reason", "Attempts", "Cause", ""];
  const row = (letter: DeadLetter) => {
    const isOpen = letter.id === open;
    return (
      <Fragment key={letter.id}>
        <tr class={isOpen ? "open" : undefined}>
          <td>
            <Button class="disclose" aria-expanded={isOpen} onClick={() => setOpen(isOpen ? "" : letter.id)}>
              {clock(letter.diedAt)}
            </Button>
          </td>
          {!fn && (
            <td class="name">{letter.function ? <FunctionLink name={letter.function} /> : `topic ${letter.topic}`}</td>
          )}
          <td class="name">{letter.source}</td>
          <td>
            <Badge tone="bad">{letter.reason}</Badge>
          </td>
          <td>{letter.attempts}</td>
          <td class="wide">{printable(letter.cause)}</td>
          <td class="actions">
            <Button onClick={() => command("redrive", letter.id)}>Redrive</Button>
            <Button onClick={() => purge(letter.id)}>Delete</Button>
          </td>
        </tr>
        {isOpen && (
          <tr class="open">
            <td class="wide" colSpan={headings.length}>
              <Details letter={letter} />
            </td>
          </tr>
        )}
      </Fragment>
    );
  };
  return (
    <>
      <Progress task={task} titles={["Working…", "Done", "That did not succeed"]} />
      <Card
        title="Given up"
        tools={!!loaded.data?.messages.length && <Button onClick={redriveAll}>Redrive all</Button>}
      >
        <Await what="the dead letters" loaded={loaded}>
          {({ messages, nextToken }) =>
            messages.length > 0 ? (
              <>
                <PagedTable headings={headings} items={messages} row={row} />
                {nextToken && <footer>There may be more. “fissile fn dlq list --limit 0” lists all.</footer>}
              </>
            ) : (
              <Empty title="No dead letters">
                There is nothing to do. An asynchronous call or an event that is given up waits here to be run again.
              </Empty>
            )
          }
        </Await>
      </Card>
      {dialog}
    </>
  );
}

function Details({ letter }: { letter: DeadLetter }): JSX.Element {
  const loaded = useRequest<object>(useNamespace().api("/api/dead-letters/show", { id: letter.id }));
  return (
    <div class="stack">
      <Await what="the request" loaded={loaded}>
        {(whole) => <pre class="boxed">{printable(JSON.stringify(whole, null, 2))}</pre>}
      </Await>
      {letter.function && letter.requestId && <CallLog name={letter.function} requestId={letter.requestId} />}
    </div>
  );
}
