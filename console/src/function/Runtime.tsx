// What leads to a function, the pods that run it, and its Events.

import type { JSX } from "preact";
import { printable } from "../data/format.ts";
import { useRequest } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import { TRIGGER_KINDS } from "../data/objects.ts";
import type { ClusterEvent, FunctionProps, Pod } from "../data/types.ts";
import { NoTriggers, TriggerTable, Unreadable } from "../namespace/Triggers.tsx";
import { Age, Badge, Card, Table } from "../ui/parts.tsx";
import { Await, Empty } from "../ui/states.tsx";

const PODS_REFRESH_MS = 3000;
const EVENTS_REFRESH_MS = 10_000;

export function Runtime({ fn }: FunctionProps): JSX.Element {
  const { objects, functionApi } = useNamespace();
  const triggers = objects.triggersByFunction().get(fn.name);
  const pods = useRequest<Pod[]>(functionApi(fn.name, "pods"), PODS_REFRESH_MS);
  const events = useRequest<ClusterEvent[]>(functionApi(fn.name, "events"), EVENTS_REFRESH_MS);
  return (
    <>
      <Card title="Triggers">
        <Unreadable kinds={TRIGGER_KINDS} />
        {triggers ? <TriggerTable triggers={triggers} /> : <NoTriggers name={fn.name} />}
      </Card>
      <Card title="Pods">
        <Await what="the pods" loaded={pods}>
          {(pods) =>
            pods.length > 0 ? (
              <Table headings={["Name", "Status", "Version", "Restarts", "Node", "Created"]}>{pods.map(podRow)}</Table>
            ) : (
              <Empty title="No pods">The function is idle. Its next call loads it into a pod.</Empty>
            )
          }
        </Await>
      </Card>
      {events.data?.length !== 0 && (
        <Card title="Events">
          <Await what="the Events" loaded={events}>
            {(events) => <Table headings={["When", "Reason", "Message"]}>{events.map(eventRow)}</Table>}
          </Await>
        </Card>
      )}
    </>
  );
}

function podRow({ name, state, isReady, version, restarts, node, createdAt }: Pod): JSX.Element {
  return (
    <tr key={name}>
      <td class="wide">
        <code>{name}</code>
      </td>
      <td>
        <Badge tone={isReady && state === "Running" ? "good" : "warn"}>{state}</Badge>
      </td>
      <td>{version ?? "–"}</td>
      <td>{restarts}</td>
      <td>{node ?? "–"}</td>
      <td class="muted">
        <Age at={createdAt} />
      </td>
    </tr>
  );
}

function eventRow({ uid, at, isWarning, reason, message }: ClusterEvent): JSX.Element {
  return (
    <tr key={uid}>
      <td class="muted">
        <Age at={at} />
      </td>
      <td>
        <Badge tone={isWarning ? "warn" : "plain"}>{printable(reason)}</Badge>
      </td>
      <td class="wide">
        <pre class="short">{printable(message)}</pre>
      </td>
    </tr>
  );
}
