// Edits a function's code, and deploys it with the check.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { request } from "../data/api.ts";
import { clashes, type Draft, rebased, withChange } from "../data/draft.ts";
import { plural, printable } from "../data/format.ts";
import { type Command, useRequest, useTask } from "../data/hooks.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import type { FunctionProps, Source } from "../data/types.ts";
import { useUnsaved } from "../editor/unsaved.ts";
import { Card, useDialog } from "../ui/parts.tsx";
import { Await, Button, Empty, Notice, NotReady, OwnerNotice, Progress } from "../ui/states.tsx";
import { Build } from "./Build.tsx";
import { Files } from "./Files.tsx";
import { Test } from "./Test.tsx";

export function Code({ fn }: FunctionProps): JSX.Element {
  const { objects, functionApi } = useNamespace();
  const loaded = useRequest<Source>(functionApi(fn.name, "code"));
  const its = objects.get("Package", fn.package);
  // These tell that the code may have changed.
  useEffect(loaded.reload, [fn.generation, its?.uid, its?.generation]);
  if (!fn.package) {
    return (
      <Empty title="This function runs an image, and has no code here">
        To give it another image, run <code>{`fissile fn update-container --name ${fn.name} --image IMAGE`}</code>
      </Empty>
    );
  }
  return (
    <>
      <Await what="the code" loaded={loaded}>
        {(source) => <Workbench fn={fn} live={source} reload={loaded.reload} />}
      </Await>
      {loaded.failure && !loaded.data && its && <Build of={its} />}
    </>
  );
}

function Workbench({ fn, live, reload }: FunctionProps & { live: Source; reload: () => void }): JSX.Element {
  const { objects, functionApi } = useNamespace();
  const task = useTask();
  const [dialog, ask] = useDialog();
  const [unsaved, setUnsaved] = useUnsaved<Draft>(`code ${fn.uid}`);
  // What this tab has written, until the next read brings it back.
  const [saved, setSaved] = useState<{ over: Source; source: Source }>();
  const [isSaving, setIsSaving] = useState(false);
  const [isChecking, setIsChecking] = useState(false);
  const [isUnlocked, setIsUnlocked] = useState(!!unsaved);
  const [isNew, setIsNew] = useParameter("check");

  const source = saved?.over === live ? saved.source : live;
  const draft = unsaved ?? { source, changes: new Map() };
  const its = objects.get("Package", fn.package);
  const owner = its?.owner ?? fn.owner;
  const isLocked = !!owner && !isUnlocked;
  const isOutdated = draft.source.base !== source.base && !isSaving;
  const keep = (change: (draft: Draft) => Draft) =>
    setUnsaved((old) => {
      const next = change(old ?? draft);
      return next.changes.size > 0 ? next : undefined;
    });

  const check = (run: Command) => {
    setIsChecking(true);
    return run(functionApi(fn.name, "check"));
  };
  const save = async () => {
    const body = { base: draft.source.base, changes: Object.fromEntries(draft.changes) };
    setIsSaving(true);
    setIsChecking(false);
    try {
      const written = await request<Source>(functionApi(fn.name, "code"), { method: "PUT", body });
      setSaved({ over: live, source: written });
      // What was typed meanwhile stays unsaved.
      setUnsaved((old) => {
        const next = old && rebased(old, written);
        return next?.changes.size ? next : undefined;
      });
    } finally {
      setIsSaving(false);
      reload();
    }
  };
  const deploy = () => {
    if (isSaving || isOutdated) return;
    if (!unsaved) return void task.start(check);
    const start = () => task.start((run) => save().then(() => check(run)));
    if (source.sharedWith.length === 0) return void start();
    const body = <p>The same Package serves {source.sharedWith.join(", ")}. They get this code too.</p>;
    ask({
      title: `Deploy to ${source.sharedWith.length + 1} functions?`,
      verb: "Deploy to all",
      body,
      onConfirm: start,
    });
  };
  const discard = () =>
    ask({
      title: "Discard your edits?",
      verb: "Discard",
      isDangerous: true,
      body: <p>The editor then shows the code that is in the cluster.</p>,
      onConfirm: () => setUnsaved(() => undefined),
    });
  useEffect(() => {
    if (!isNew) return;
    setIsNew("");
    task.start(check);
  });

  const tools = (
    <>
      {unsaved && <span class="muted">{plural(unsaved.changes.size, "file")} changed</span>}
      {unsaved && <Button onClick={discard}>Discard</Button>}
      <Button class={unsaved ? "primary" : undefined} aria-disabled={isSaving || isOutdated} onClick={deploy}>
        {unsaved ? "Deploy" : "Check"}
      </Button>
    </>
  );
  return (
    <>
      {owner && (
        <OwnerNotice owner={owner}>
          {isLocked && <Button onClick={() => setIsUnlocked(true)}>Edit anyway</Button>}
        </OwnerNotice>
      )}
      {isOutdated && (
        <Conflict
          clashing={clashes(draft, source).map((path) => ({
            path,
            text: source.files.find((it) => it.path === path)?.text,
          }))}
          onKeep={() => keep((draft) => rebased(draft, source))}
          onDiscard={discard}
        />
      )}
      <div class="workbench">
        <Card title={source.isBuilt ? "Source" : "Code"} tools={tools}>
          <Files
            draft={draft}
            image={`${objects.get("Environment", fn.environment)?.image} ${fn.environment}`}
            isReadOnly={isLocked}
            onChange={(path, text) => keep((draft) => withChange(draft, path, text))}
            onSave={deploy}
          />
        </Card>
        <div class="stack">
          <Progress
            task={task}
            titles={[
              "Building and loading…",
              "The code has loaded, and serves",
              isChecking ? "The check failed" : "Cannot save your edits",
            ]}
          />
          {task.state === "idle" && <NotReady ready={fn.ready} />}
          {its && <Build of={its} />}
          <Test fn={fn} />
        </div>
      </div>
      {dialog}
    </>
  );
}

interface ConflictProps {
  /** The files that both have changed, as they are in the cluster. */
  clashing: { path: string; text?: string | null }[];
  onKeep: () => void;
  onDiscard: () => void;
}

function Conflict({ clashing, onKeep, onDiscard }: ConflictProps): JSX.Element {
  const actions = (
    <>
      <Button onClick={onDiscard}>Take theirs</Button>
      <Button onClick={onKeep}>
        {clashing.length > 0 ? "Keep my version of these files" : "Add my edits to theirs"}
      </Button>
    </>
  );
  return (
    <Notice tone="bad" title="Somebody has changed this code since you began to edit it" actions={actions}>
      <p>
        Your edits are still below, and have not been deployed.{" "}
        {clashing.length > 0
          ? "Copy what you need from their version first."
          : "They changed other files than you did."}
      </p>
      {clashing.map(({ path, text }) => (
        <details key={path} open={clashing.length === 1}>
          <summary>Their {printable(path) || "code"}</summary>
          <pre class="boxed">{text ?? "They deleted this file, or it is not text."}</pre>
        </details>
      ))}
    </Notice>
  );
}
