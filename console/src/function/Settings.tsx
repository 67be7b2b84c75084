// Edits a Function's spec through the REST API, and deletes the function.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { ApiError, request } from "../data/api.ts";
import { useRequest, useTask } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import type { FunctionProps } from "../data/types.ts";
import { Editor, EditorKeys } from "../editor/Editor.tsx";
import { useUnsaved } from "../editor/unsaved.ts";
import { Card, useDialog } from "../ui/parts.tsx";
import { Await, Button, OwnerNotice, Progress } from "../ui/states.tsx";

const CHANGED =
  "Somebody has changed the function since you began to edit it. Copy your edits, and discard them to see theirs.";

interface Stored {
  metadata: { name: string; uid: string; generation: number; resourceVersion: string };
  spec: object;
}

const textOf = (stored: Stored) => JSON.stringify(stored.spec, null, 2);

/** Each write of the status changes the resourceVersion, so it is the generation that tells of another's edit. */
async function replaceSpec(url: string, base: Stored, spec: unknown): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const { name, uid, generation, resourceVersion } = (await request<Stored>(url)).metadata;
    if (uid !== base.metadata.uid || generation !== base.metadata.generation) throw new ApiError(409, CHANGED);
    try {
      return await request(url, { method: "PUT", body: { metadata: { name, resourceVersion }, spec } });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409 && attempt < 5)) throw error;
    }
  }
}

export function Settings({ fn }: FunctionProps): JSX.Element {
  const { api, functionApi, page, objects } = useNamespace();
  const [, navigate] = useLocation();
  const url = api(`/v2/functions/${fn.name}`);
  const loaded = useRequest<Stored>(url);
  const task = useTask();
  const [dialog, ask] = useDialog();
  const [unsaved, setUnsaved] = useUnsaved<{ base: Stored; text: string }>(`spec ${fn.uid}`);
  const [isUnlocked, setIsUnlocked] = useState(!!unsaved);
  const isLocked = !!fn.owner && !isUnlocked;
  // The generation tells that the spec has changed.
  useEffect(loaded.reload, [fn.generation]);

  const save = () =>
    unsaved &&
    task.start(async (run) => {
      await replaceSpec(url, unsaved.base, JSON.parse(unsaved.text));
      setUnsaved((now) => (now === unsaved ? undefined : now));
      await run(functionApi(fn.name, "check"));
    });
  const remove = () =>
    ask({
      title: `Delete ${fn.name}?`,
      verb: "Delete",
      isDangerous: true,
      body: (
        <>
          <p>
            Its versions and aliases go with it. Its Package stays.
            {objects.triggersByFunction().has(fn.name) && " Its triggers stay too, and their calls will fail."}
          </p>
          {fn.owner && <OwnerNotice owner={fn.owner} />}
        </>
      ),
      onConfirm: () => task.start(() => request(url, { method: "DELETE" }).then(() => navigate(page()))),
    });
  const tools = (
    <>
      {unsaved && <Button onClick={() => setUnsaved(() => undefined)}>Discard</Button>}
      <Button class="primary" aria-disabled={!unsaved} onClick={save}>
        Save and check
      </Button>
    </>
  );
  return (
    <>
      {fn.owner && (
        <OwnerNotice owner={fn.owner}>
          {isLocked && <Button onClick={() => setIsUnlocked(true)}>Edit anyway</Button>}
        </OwnerNotice>
      )}
      <Progress
        task={task}
        titles={["Working…", "The function has loaded with these settings", "That did not succeed"]}
      />
      <Card title="The Function’s spec" tools={tools}>
        <Await what="the function" loaded={loaded}>
          {(stored) => (
            <div class="files">
              <Editor
                path="spec.json"
                text={unsaved?.text ?? textOf(stored)}
                isReadOnly={isLocked}
                onChange={(text) =>
                  setUnsaved((old) => (text === textOf(stored) ? undefined : { base: old?.base ?? stored, text }))
                }
                onSave={save}
              />
            </div>
          )}
        </Await>
        <footer>
          <Button class="danger" onClick={remove}>
            Delete function
          </Button>
          <span class="grow" />
          <EditorKeys verb="saves" />
        </footer>
      </Card>
      {dialog}
    </>
  );
}
