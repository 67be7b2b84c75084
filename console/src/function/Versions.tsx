// A function's releases, versions and aliases, and going back to one.

import type { JSX } from "preact";
import { printable } from "../data/format.ts";
import { useTask } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import type { Alias, FunctionProps } from "../data/types.ts";
import { Unreadable } from "../namespace/Triggers.tsx";
import { Age, Badge, Card, Status, Table, useDialog } from "../ui/parts.tsx";
import { Button, Empty, OwnerNotice, Progress } from "../ui/states.tsx";

const short = (digest = "") => digest.replace("sha256:", "").slice(0, 12) || "–";

export function Versions({ fn }: FunctionProps): JSX.Element {
  const { objects, functionApi } = useNamespace();
  const task = useTask();
  const [dialog, ask] = useDialog();
  const versions = objects.all("FunctionVersion").filter((it) => it.function === fn.name);
  const aliases = objects.all("FunctionAlias").filter((it) => it.function === fn.name);
  const command = (part: string, body: object) => task.start((run) => run(functionApi(fn.name, part), body));

  const rollBack = (to: string, label: string) => (
    <Button
      aria-label={`Roll back to ${label}`}
      onClick={() =>
        ask({
          title: `Roll ${fn.name} back to ${label}?`,
          verb: "Roll back",
          body: (
            <>
              <p>
                It gets the code and the settings that it had then. Nothing is built, and aliases stay where they are.
              </p>
              {fn.owner && <OwnerNotice owner={fn.owner} />}
            </>
          ),
          onConfirm: () => command("rollback", { to, generation: fn.generation }),
        })
      }
    >
      Roll back
    </Button>
  );
  const rollAliasBack = ({ alias, owner, generation }: Alias) =>
    ask({
      title: `Roll the alias ${alias} back?`,
      verb: "Roll back",
      body: (
        <>
          <p>A split ends. Without one, the alias returns to the version that it led to before.</p>
          {owner && <OwnerNotice owner={owner} />}
        </>
      ),
      onConfirm: () => command("rollback", { alias, generation }),
    });
  const publish = () =>
    ask({
      title: "Publish a version",
      verb: "Publish",
      body: (
        <label class="field">
          What has changed (optional)
          <input name="description" />
          <small>A version keeps the function’s code and settings as they are now.</small>
        </label>
      ),
      onConfirm: (form) => command("publish", { description: form.get("description") }),
    });

  return (
    <>
      <Progress task={task} titles={["Working…", "Done", "That did not succeed"]} />
      <Card title="Releases">
        {fn.releases.length > 0 ? (
          <Table headings={["Release", "Code", "Loaded", ""]}>
            {fn.releases.toReversed().map(({ number, contentHash, loadedAt, revision }) => (
              <tr key={number}>
                <td class="name">Release {number}</td>
                <td>
                  <code>{short(contentHash)}</code>
                </td>
                <td class="wide muted">{loadedAt && <Age at={loadedAt} />}</td>
                <td class="actions">
                  {revision === fn.revision && <Badge tone="good">Serving</Badge>}
                  {(revision !== fn.revision || fn.ready.status !== "True") &&
                    rollBack(`${number}`, `release ${number}`)}
                </td>
              </tr>
            ))}
          </Table>
        ) : (
          <Empty title="No release has loaded yet">
            Call the function. The last ten that have loaded are kept here.
          </Empty>
        )}
      </Card>
      <Unreadable kinds={["FunctionVersion", "FunctionAlias"]} />
      <Card title="Versions" tools={<Button onClick={publish}>Publish a version</Button>}>
        {versions.length > 0 ? (
          <Table headings={["Version", "Status", "Code", "Published", "Description", ""]}>
            {versions.toReversed().map(({ name, ready, digest, createdAt, description }) => (
              <tr key={name}>
                <td class="name">{name}</td>
                <td title={ready.message}>
                  <Status ready={ready} />
                </td>
                <td>
                  <code>{short(digest)}</code>
                </td>
                <td class="muted">
                  <Age at={createdAt} />
                </td>
                <td class="wide">{printable(description ?? "")}</td>
                <td class="actions">{rollBack(name, name)}</td>
              </tr>
            ))}
          </Table>
        ) : (
          <Empty title="No versions">
            Publish one to keep the function as it is now, under a name that triggers can call.
          </Empty>
        )}
      </Card>
      {aliases.length > 0 && (
        <Card title="Aliases">
          <Table headings={["Alias", "Status", "Leads to", ""]}>
            {aliases.map((it) => (
              <tr key={it.name}>
                <td class="name">{it.alias}</td>
                <td title={it.ready.message}>
                  <Status ready={it.ready} />
                </td>
                <td class="wide">
                  {it.shares.map(([name, share]) => (share < 100 ? `${name} (${share}%)` : name)).join(", ")}
                </td>
                <td class="actions">
                  <Button aria-label={`Roll back the alias ${it.alias}`} onClick={() => rollAliasBack(it)}>
                    Roll back
                  </Button>
                </td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
      {dialog}
    </>
  );
}
