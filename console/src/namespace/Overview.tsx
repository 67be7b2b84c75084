// A namespace at a glance: what is not Ready and why, and its functions with what leads to them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { count, matches, printable } from "../data/format.ts";
import { type Namespace, useNamespace, useParameter } from "../data/namespace.ts";
import type { FunctionSummary, Summary } from "../data/types.ts";
import { Age, Card, Figure, Filter, PagedTable, Status, Table, Toggle, useTitle } from "../ui/parts.tsx";
import { Button, Empty, Loading, Problem } from "../ui/states.tsx";
import { TriggerLabel, Unreadable } from "./Triggers.tsx";

const TROUBLES_AT_FIRST = 5;
const TRIGGERS_IN_A_ROW = 3;

export function Overview(): JSX.Element {
  const { name, objects, page, failure: broken } = useNamespace();
  useTitle(name);
  const failure = objects.failure("Function");
  const functions = objects.all("Function");
  const troubles = objects.notReady();
  return (
    <>
      <div class="row">
        <h1 class="grow">{name}</h1>
        <Link class="button primary" href={page("/new")}>
          New function
        </Link>
      </div>
      {objects.isListed("Function") ? (
        <>
          <Unreadable kinds={objects.failedKinds().filter((kind) => kind !== "Function")} />
          <dl class="figures">
            <Figure label="Functions" value={count(functions.length)} />
            <Figure label="Triggers" value={count(objects.triggers().length)} />
            <Figure label="Loaded pods" value={count(functions.reduce((sum, it) => sum + it.pods, 0))} />
            <Figure label="Not Ready" value={count(troubles.length)} isBad={troubles.length > 0} />
          </dl>
          {troubles.length > 0 && <Troubles troubles={troubles} />}
          <Functions />
          <Environments />
        </>
      ) : failure ? (
        <Problem title="Cannot list the functions of this namespace" failure={failure} />
      ) : (
        !broken && <Loading what="the namespace" />
      )}
    </>
  );
}

/** The view in which an object's trouble can be looked into. */
function pageOf({ objects, functionPage, page }: Namespace, object: Summary): string | undefined {
  if (object.kind === "Function") return functionPage(object.name);
  if ("function" in object) return functionPage(String(object.function), "versions");
  if ("targets" in object) return page(`/triggers?filter=${encodeURIComponent(object.name)}`);
  const user = object.kind === "Package" && objects.all("Function").find((it) => it.package === object.name);
  return user ? functionPage(user.name, "code") : undefined;
}

function Troubles({ troubles }: { troubles: Summary[] }): JSX.Element {
  const namespace = useNamespace();
  const [shown, setShown] = useState(TROUBLES_AT_FIRST);
  return (
    <Card title="Not Ready">
      <Table headings={["Object", "Reason", "Why"]}>
        {troubles.slice(0, shown).map((object) => {
          const href = pageOf(namespace, object);
          return (
            <tr key={object.uid}>
              <td class="name">
                {href ? <Link href={href}>{object.name}</Link> : object.name}
                <div class="muted">{object.kind}</div>
              </td>
              <td>
                <Status ready={object.ready} />
              </td>
              <td class="wide">
                <pre class="short">
                  {printable(object.ready.message) ||
                    "The operator has not reported on it yet. If that lasts, run “fissile check”."}
                </pre>
              </td>
            </tr>
          );
        })}
      </Table>
      {troubles.length > shown && (
        <footer>
          <span class="grow">{count(troubles.length - shown)} more are not Ready.</span>
          <Button onClick={() => setShown(shown + 50)}>Show more</Button>
        </footer>
      )}
    </Card>
  );
}

function Functions(): JSX.Element {
  const { objects, functionPage, page } = useNamespace();
  const [, navigate] = useLocation();
  const [filter, setFilter] = useParameter("filter");
  const [onlyTroubled, setOnlyTroubled] = useParameter("not-ready");
  const triggers = objects.triggersByFunction();
  const all = objects.all("Function");
  const found = all.filter(
    ({ name, environment, ready }) =>
      !(onlyTroubled && ready.status === "True") &&
      matches(filter, [name, environment, ...(triggers.get(name) ?? []).map((it) => it.on)]),
  );
  const open = () => {
    const best = found.find((it) => it.name === filter.trim()) ?? found[0];
    if (best) navigate(functionPage(best.name));
  };

  const row = ({ name, ready, environment, pods, createdAt }: FunctionSummary) => {
    const its = triggers.get(name) ?? [];
    return (
      <tr key={name}>
        <td class="name">
          <Link href={functionPage(name)}>{name}</Link>
        </td>
        <td>
          <Status ready={ready} />
        </td>
        <td class="wide">
          <div class="row">
            {its.slice(0, TRIGGERS_IN_A_ROW).map((it) => (
              <TriggerLabel key={it.uid} trigger={it} />
            ))}
            {its.length > TRIGGERS_IN_A_ROW && <span class="muted">and {its.length - TRIGGERS_IN_A_ROW} more</span>}
            {its.length === 0 && <span class="muted">None</span>}
          </div>
        </td>
        <td>{environment ?? "Its own image"}</td>
        <td class={pods ? undefined : "muted"}>{pods || "Idle"}</td>
        <td class="muted">
          <Age at={createdAt} />
        </td>
      </tr>
    );
  };
  const tools = all.length > 0 && (
    <>
      <Toggle label="Only those not Ready" value={onlyTroubled} onChange={setOnlyTroubled} />
      <Filter label="Filter functions" value={filter} onChange={setFilter} onEnter={open} />
    </>
  );
  return (
    <Card title="Functions" tools={tools}>
      {found.length > 0 ? (
        <PagedTable
          headings={["Name", "Status", "Triggers", "Environment", "Pods", "Created"]}
          items={found}
          row={row}
        />
      ) : all.length > 0 ? (
        <Empty title="No function matches">Change the filter. It looks at names, environments and triggers.</Empty>
      ) : (
        <Empty title="This namespace has no functions">
          <Link href={page("/new")}>Create one from a template</Link>, or type another namespace in the bar above.
        </Empty>
      )}
    </Card>
  );
}

function Environments(): JSX.Element | null {
  const environments = useNamespace().objects.all("Environment");
  if (environments.length === 0) return null;
  return (
    <Card title="Environments">
      <Table headings={["Name", "Status", "Image", "Warm pods"]}>
        {environments.map(({ name, ready, image, warmPods }) => (
          <tr key={name}>
            <td class="name">{name}</td>
            <td>
              <Status ready={ready} />
            </td>
            <td class="wide">
              <code>{image}</code>
            </td>
            <td>{warmPods}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
