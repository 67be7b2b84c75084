// Which triggers lead to which functions.

import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { matches, printable } from "../data/format.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import { TRIGGER_KINDS } from "../data/objects.ts";
import type { Kind, Trigger } from "../data/types.ts";
import { Card, Filter, PagedTable, Status, useTitle } from "../ui/parts.tsx";
import { Empty, Loading, Problem } from "../ui/states.tsx";

const WORDS: Partial<Record<Kind, string>> = {
  HTTPTrigger: "HTTP",
  TimeTrigger: "Timer",
  MessageQueueTrigger: "Queue",
  KubernetesWatchTrigger: "Watch",
};

export function TriggerLabel({ trigger: { kind, name, on, ready } }: { trigger: Trigger }): JSX.Element {
  return (
    <span class={ready.status === "False" ? "trigger bad" : "trigger"} title={`${kind} ${name}`}>
      <span>{WORDS[kind]}</span>
      <code>{printable(on)}</code>
      {ready.status === "False" && <span class="unseen">(not Ready)</span>}
    </span>
  );
}

/** Says which kinds a view leaves out, and why. */
export function Unreadable({ kinds }: { kinds: readonly Kind[] }): JSX.Element | null {
  const { objects } = useNamespace();
  const failed = kinds.filter((kind) => objects.failure(kind));
  const failure = failed[0] && objects.failure(failed[0]);
  return failure ? <Problem title={`Cannot watch ${failed.join(", ")}`} failure={failure} /> : null;
}

export function TriggerTable({ triggers }: { triggers: Trigger[] }): JSX.Element {
  const { objects, functionPage } = useNamespace();
  const row = (trigger: Trigger) => (
    <tr key={trigger.uid}>
      <td class="name">
        <TriggerLabel trigger={trigger} />
      </td>
      <td class="name">
        {trigger.targets.map(({ function: name, pin, weight }) => (
          <div key={name}>
            <span class="muted">→ </span>
            {objects.get("Function", name) ? <Link href={functionPage(name)}>{name}</Link> : name}
            <span class="muted">
              {pin && ` at ${pin}`}
              {weight !== null && ` (weight ${weight})`}
            </span>
          </div>
        ))}
      </td>
      <td class="wide">
        <Status ready={trigger.ready} />
        {trigger.ready.status !== "True" && <pre>{printable(trigger.ready.message)}</pre>}
      </td>
      <td class="name muted">{trigger.name}</td>
    </tr>
  );
  return <PagedTable headings={["On", "Leads to", "Status", "Name"]} items={triggers} row={row} />;
}

export function NoTriggers({ name = "NAME" }: { name?: string }): JSX.Element {
  return (
    <Empty title="No triggers">
      To give a function a URL, run{" "}
      <code>{`fissile route create -n ${useNamespace().name} --function ${name} --url /${name.toLowerCase()}`}</code>
    </Empty>
  );
}

export function Triggers(): JSX.Element {
  const { name, objects } = useNamespace();
  useTitle("Triggers", name);
  const [filter, setFilter] = useParameter("filter");
  const all = objects.triggers();
  const found = all.filter((it) =>
    matches(filter, [it.name, it.on, WORDS[it.kind], ...it.targets.map((target) => target.function)]),
  );
  return (
    <>
      <h1>Triggers</h1>
      <Unreadable kinds={TRIGGER_KINDS} />
      <Card title="What leads where" tools={<Filter label="Filter triggers" value={filter} onChange={setFilter} />}>
        {found.length > 0 ? (
          <TriggerTable triggers={found} />
        ) : all.length > 0 ? (
          <Empty title="No trigger matches">Change the filter. It looks at names, paths, topics and functions.</Empty>
        ) : TRIGGER_KINDS.every((kind) => objects.isKnown(kind)) ? (
          <NoTriggers />
        ) : (
          <Loading what="the triggers" />
        )}
      </Card>
    </>
  );
}
