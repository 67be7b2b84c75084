import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { UNREACHABLE } from "../data/api.ts";
import { useListener } from "../data/hooks.ts";
import { Problem } from "../ui/states.tsx";
import type { CodeMirror, Document } from "./codemirror.ts";

interface Props extends Document {
  onChange: (text: string) => void;
  /** For Ctrl+S, wherever the focus is. */
  onSave?: () => void;
}

export function Editor({ path, text, isReadOnly, onChange, onSave }: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<CodeMirror>();
  const [hasFailed, setHasFailed] = useState(false);
  const changed = useRef(onChange);
  changed.current = onChange;

  useEffect(() => {
    import("./codemirror.ts").then(
      ({ mount }) => host.current && setEditor(mount(host.current, (text) => changed.current(text))),
      () => setHasFailed(true),
    );
  }, []);
  useEffect(() => editor?.destroy, [editor]);
  useLayoutEffect(() => editor?.show({ path, text, isReadOnly }), [editor, path, text, isReadOnly]);
  useListener<KeyboardEvent>(document, "keydown", (event) => {
    if (!onSave || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onSave();
  });

  const failure = { status: UNREACHABLE, message: "The command line does not answer." };
  return hasFailed ? <Problem title="Cannot load the editor" failure={failure} /> : <div ref={host} class="editor" />;
}

export function EditorKeys({ verb }: { verb: string }): JSX.Element {
  return (
    <span>
      <kbd>Ctrl S</kbd> {verb} · <kbd>Ctrl F</kbd> finds · <kbd>Esc</kbd> then <kbd>Tab</kbd> leaves the editor
    </span>
  );
}
