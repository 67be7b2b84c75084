// The files of a function's code, beside the editor.

import type { JSX } from "preact";
import { type Draft, filesOf } from "../data/draft.ts";
import { printable } from "../data/format.ts";
import { useParameter } from "../data/namespace.ts";
import { Editor, EditorKeys } from "../editor/Editor.tsx";
import { useDialog } from "../ui/parts.tsx";
import { Button, Empty } from "../ui/states.tsx";

interface Props {
  draft: Draft;
  /** Words that tell the language of a file that has no name. */
  image: string;
  isReadOnly: boolean;
  onChange: (path: string, text: string | null) => void;
  onSave: () => void;
}

function nameOfSingleFile(image: string): string {
  if (image.includes("python")) return "main.py";
  return image.includes("node") ? "index.js" : "code";
}

export function Files({ draft, image, isReadOnly, onChange, onSave }: Props): JSX.Element {
  const [chosen, choose] = useParameter("file");
  const [dialog, ask] = useDialog();
  const files = filesOf(draft);
  const file =
    files.find((it) => it.path === chosen) ?? files.find((it) => /^(main|index)\./.test(it.path)) ?? files[0];
  const isArchive = file?.path !== "";

  const add = () =>
    ask({
      title: "New file",
      verb: "Add",
      body: (
        <label class="field">
          Path
          <input name="path" required pattern="[^\/\\]+(/[^\/\\]+)*" placeholder="lib/helpers.py" />
        </label>
      ),
      onConfirm: (form) => {
        const path = String(form.get("path")).trim();
        if (!files.some((it) => it.path === path)) onChange(path, "");
        choose(path);
      },
    });
  return (
    <>
      <div class="files">
        {isArchive && (
          <nav aria-label="Files">
            {files.map(({ path }) => (
              <Button key={path} title={path} aria-current={path === file?.path} onClick={() => choose(path)}>
                {printable(path)}
                {draft.changes.has(path) && <span title="Changed"> •</span>}
              </Button>
            ))}
          </nav>
        )}
        {typeof file?.text === "string" ? (
          <Editor
            path={file.path || nameOfSingleFile(image)}
            text={file.text}
            isReadOnly={isReadOnly}
            onChange={(text) => onChange(file.path, text)}
            onSave={onSave}
          />
        ) : file ? (
          <Empty title="This file is not text, or is too large to edit here">
            A deploy keeps it as it is. To replace it, use “fissile fn update”.
          </Empty>
        ) : (
          <Empty title="No files">Add one, or discard your edits.</Empty>
        )}
      </div>
      <footer>
        {isArchive && !isReadOnly && <Button onClick={add}>New file</Button>}
        {isArchive && !isReadOnly && file && <Button onClick={() => onChange(file.path, null)}>Delete file</Button>}
        <span class="grow" />
        <EditorKeys verb="deploys" />
      </footer>
      {dialog}
    </>
  );
}
