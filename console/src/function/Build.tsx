// The log of a Package's build, whoever started it.

import type { JSX } from "preact";
import { printable } from "../data/format.ts";
import { useRequest } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import type { Package } from "../data/types.ts";
import { LogView } from "../ui/LogView.tsx";
import { Badge, Card } from "../ui/parts.tsx";
import { Await, Problem } from "../ui/states.tsx";
import { useLog } from "./Logs.tsx";

export function Build({ of }: { of: Package }): JSX.Element | null {
  const { build, jobPod, ready, generation } = of;
  if (build === "none" || build === "") return null;
  const isOver = build === "succeeded" || build === "failed";
  const tone = isOver ? (build === "failed" ? "bad" : "good") : "warn";
  return (
    <Card title="Build" tools={<Badge tone={tone}>{build}</Badge>}>
      {isOver ? (
        <Finished key={`${generation} ${ready.status}`} name={of.name} />
      ) : (
        <Running key={jobPod} pod={jobPod} message={ready.message} />
      )}
    </Card>
  );
}

function Running({ pod, message }: { pod: string | null; message: string }): JSX.Element {
  const { api } = useNamespace();
  const { log, failure } = useLog(pod && api(`/api/builds/${pod}`));
  if (failure) return <Problem title="Cannot follow the build" failure={failure} />;
  return log?.lines.length ? (
    <LogView label="Build log" lines={log.lines} />
  ) : (
    <p class="padded muted">
      <span class="spinner" /> {printable(message) || "Waiting for the builder…"}
    </p>
  );
}

function Finished({ name }: { name: string }): JSX.Element {
  const loaded = useRequest<{ status?: { buildlog?: string } }>(useNamespace().api(`/v2/packages/${name}`));
  return (
    <Await what="the build log" loaded={loaded}>
      {({ status }) => (
        <LogView
          label="Build log"
          lines={[{ time: "", pod: "", text: status?.buildlog?.trim() || "It printed nothing." }]}
        />
      )}
    </Await>
  );
}
