// The heading of a function, and its tabs.

import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { plural, printable } from "../data/format.ts";
import { useNamespace } from "../data/namespace.ts";
import type { FunctionProps } from "../data/types.ts";
import { Badge, Status, Tabs, useTitle } from "../ui/parts.tsx";
import { Empty, Loading, NotReady, Problem } from "../ui/states.tsx";
import { Activity } from "./Activity.tsx";
import { Calls } from "./Calls.tsx";
import { Code } from "./Code.tsx";
import { DeadLetters } from "./DeadLetters.tsx";
import { Logs } from "./Logs.tsx";
import { Runtime } from "./Runtime.tsx";
import { Settings } from "./Settings.tsx";
import { Test } from "./Test.tsx";
import { Versions } from "./Versions.tsx";

function Summary({ fn }: FunctionProps): JSX.Element {
  return (
    <>
      <Activity fn={fn} />
      <Runtime fn={fn} />
    </>
  );
}

const TABS: [path: string, title: string, view: (props: FunctionProps) => JSX.Element][] = [
  ["", "Activity", Summary],
  ["calls", "Calls", Calls],
  ["logs", "Logs", Logs],
  ["code", "Code", Code],
  ["test", "Test", Test],
  ["versions", "Versions", Versions],
  ["dead-letters", "Dead letters", DeadLetters],
  ["settings", "Settings", Settings],
];

export function FunctionPage({ name, tab = "" }: { name: string; tab?: string }): JSX.Element | null {
  const namespace = useNamespace();
  const { objects, page, functionPage } = namespace;
  const [, title = "No such view", View] = TABS.find(([path]) => path === tab) ?? [];
  useTitle(title, name, namespace.name);

  const fn = objects.get("Function", name);
  if (!fn) {
    const failure = objects.failure("Function");
    if (failure) return <Problem title="Cannot read this function" failure={failure} />;
    if (!objects.isListed("Function")) return namespace.failure ? null : <Loading what="the function" />;
    return (
      <Empty title={`Namespace ${namespace.name} has no function ${printable(name)}`}>
        It may have been deleted. Look for it in the <Link href={page()}>overview</Link>.
      </Empty>
    );
  }
  const facts = [fn.environment ?? "its own image", fn.executor, fn.pods ? plural(fn.pods, "pod") : "idle"];
  return (
    <>
      <div class="heading">
        <div class="row">
          <Link class="crumb" href={page()}>
            Functions
          </Link>
          <h1>{name}</h1>
          <Status ready={fn.ready} />
          {fn.owner && <Badge tone="plain">{printable(fn.owner)}</Badge>}
          <span class="muted">{facts.join(" · ")}</span>
        </div>
        <Tabs label="Function" tabs={TABS.map(([path, title]) => [functionPage(name, path), title])} />
      </div>
      {/* The editor says this beside the code, where it does not move the text that is being typed. */}
      {tab !== "code" && <NotReady ready={fn.ready} />}
      {View ? <View key={fn.uid} fn={fn} /> : <Empty title="There is no such view">Choose a tab above.</Empty>}
    </>
  );
}
