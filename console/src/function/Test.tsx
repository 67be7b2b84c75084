// Sends a request to a function, and shows its answer as text.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { stream } from "../data/api.ts";
import { duration, printable } from "../data/format.ts";
import { useTask } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import type { FunctionProps, Message } from "../data/types.ts";
import { Badge, Card, Select, Toggle } from "../ui/parts.tsx";
import { Button, Problem } from "../ui/states.tsx";
import { CallLog } from "./Calls.tsx";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"].map((it) => [it]);
const BLANK = { method: "GET", path: "/", headers: "", body: "", qualifier: "", isAsync: "" };
/** Each function's last request, for as long as the page is open. */
const remembered = new Map<string, typeof BLANK>();

interface Head {
  status: number;
  headers: [string, string][];
  durationMs: number;
}

type Part = { head: Head } | { base64: string } | Message;

interface Answer {
  head?: Head;
  body: string;
  warnings: string[];
}

export function Test({ fn }: FunctionProps): JSX.Element {
  const { objects, functionApi } = useNamespace();
  const task = useTask();
  const [form, setForm] = useState(remembered.get(fn.uid) ?? BLANK);
  const [answer, setAnswer] = useState<Answer>();
  const set = (field: keyof typeof BLANK) => (value: string) => setForm((old) => ({ ...old, [field]: value }));
  const bind = (field: keyof typeof BLANK) => ({
    value: form[field],
    spellcheck: false,
    onInput: (event: { currentTarget: { value: string } }) => set(field)(event.currentTarget.value),
  });

  const hasBody = !["GET", "HEAD"].includes(form.method);
  const send = (event: Event) => {
    event.preventDefault();
    remembered.set(fn.uid, form);
    setAnswer(undefined);
    const decoder = new TextDecoder();
    const answer: Answer = { body: "", warnings: [] };
    const take = (parts: Part[]) => {
      for (const part of parts) {
        if ("head" in part) answer.head = part.head;
        if ("level" in part && part.level === "warning") answer.warnings.push(part.text);
        if ("base64" in part) {
          const bytes = Uint8Array.from(atob(part.base64), (it) => it.charCodeAt(0));
          answer.body += decoder.decode(bytes, { stream: true });
        }
      }
      setAnswer({ ...answer });
    };
    const body = {
      ...form,
      body: hasBody ? form.body : "",
      headers: form.headers.split("\n").filter((it) => it.trim()),
      isAsync: !!form.isAsync,
    };
    task.start((_, signal) => stream(functionApi(fn.name, "test"), { body, signal }, take));
  };

  const qualifiers = [
    ...objects.all("FunctionAlias").flatMap((it) => (it.function === fn.name ? [[it.alias]] : [])),
    ...objects.all("FunctionVersion").flatMap((it) => (it.function === fn.name ? [[it.name]] : [])),
  ];
  const isRunning = task.state === "running";
  return (
    <Card title="Test request">
      <form
        class="stack padded"
        onSubmit={send}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send(event)}
      >
        <div class="row">
          <Select label="Method" value={form.method} onChange={set("method")} options={METHODS} />
          <input class="grow mono" aria-label="Path and query" {...bind("path")} />
          <button type="submit" class="primary">
            Send
          </button>
        </div>
        {hasBody && (
          <label class="field">
            Body
            <textarea rows={4} {...bind("body")} />
          </label>
        )}
        <details>
          <summary>Headers and options</summary>
          <div class="stack">
            <textarea rows={2} aria-label="Headers" placeholder="Content-Type: application/json" {...bind("headers")} />
            <div class="row">
              <Select
                label="Version"
                value={form.qualifier}
                onChange={set("qualifier")}
                options={[["", "The newest code"], ...qualifiers]}
              />
              <Toggle label="Store it, and run it later" value={form.isAsync} onChange={set("isAsync")} />
            </div>
          </div>
        </details>
      </form>
      {(isRunning || answer || task.failure) && (
        <section class="stack padded answer" aria-label="Answer" aria-live="polite">
          {answer && <Response answer={answer} name={task.state === "done" && !form.isAsync ? fn.name : undefined} />}
          {task.failure && <Problem title="The request failed" failure={task.failure} />}
          {isRunning && (
            <div class="row muted">
              <span class="spinner" />
              <span class="grow">Waiting for the answer…</span>
              <Button onClick={task.clear}>Stop</Button>
            </div>
          )}
        </section>
      )}
    </Card>
  );
}

/** With `name`, the call's log is shown too. */
function Response({ answer: { head, body, warnings }, name }: { answer: Answer; name?: string }): JSX.Element {
  const requestId = head?.headers.find(([name]) => name === "x-fission-request-id")?.[1];
  return (
    <>
      {warnings.length > 0 && <pre class="warning">{printable(warnings.join("\n"))}</pre>}
      {head && (
        <>
          <div class="row">
            <Badge tone={head.status < 400 ? "good" : "bad"}>{head.status}</Badge>
            <span class="muted">{duration(head.durationMs)} through the API server</span>
          </div>
          {body && <pre class="boxed">{printable(body)}</pre>}
          <details>
            <summary>Response headers</summary>
            <pre class="boxed">{printable(head.headers.map((it) => it.join(": ")).join("\n"))}</pre>
          </details>
        </>
      )}
      {name && requestId && <CallLog name={name} requestId={requestId} isFresh />}
    </>
  );
}
