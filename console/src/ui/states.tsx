// What a view shows in place of its content, or above it.

import type { ComponentChildren, JSX } from "preact";
import { UNREACHABLE } from "../data/api.ts";
import { printable } from "../data/format.ts";
import type { Loaded, Task } from "../data/hooks.ts";
import type { Failure, Readiness } from "../data/types.ts";

export type Tone = "good" | "bad" | "warn" | "plain";

interface NoticeProps {
  tone: Tone;
  title: string;
  children?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Notice({ tone, title, children, actions }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <div class="grow">
        <strong>{title}</strong>
        {children}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Loading({ what }: { what: string }): JSX.Element {
  return (
    <div class="empty loading" role="status">
      <span>
        <span class="spinner" /> Loading {what}…
      </span>
      <div class="late">The cluster is slow to answer. Run “fissile check” to see whether it can be reached.</div>
    </div>
  );
}

function advice({ status, message }: Failure): string | undefined {
  if (status === UNREACHABLE) return "Run “fissile console” again, and open the link that it prints.";
  if (status === 401) return "Open the link that “fissile console” printed. Each run has a new one.";
  if (status === 403 && !message.includes("ask for")) {
    return "The console has the rights of your kubeconfig. Ask an administrator for this one; the role “edit” in the namespace includes it.";
  }
}

/** `title` says what could not be done. */
export function Problem({
  title,
  failure,
  retry,
}: {
  title: string;
  failure: Failure;
  retry?: () => void;
}): JSX.Element {
  const next = advice(failure);
  return (
    <Notice
      tone={failure.status === 403 ? "warn" : "bad"}
      title={failure.status === 403 ? `${title}: you do not have the right` : title}
      actions={retry && <Button onClick={retry}>Try again</Button>}
    >
      <pre>{printable(failure.message)}</pre>
      {next && <p>{next}</p>}
    </Notice>
  );
}

interface AwaitProps<T> {
  what: string;
  loaded: Loaded<T>;
  children: (data: T) => ComponentChildren;
}

export function Await<T>({ what, loaded: { data, failure, reload }, children }: AwaitProps<T>): JSX.Element {
  return (
    <>
      {failure && <Problem title={`Cannot read ${what}`} failure={failure} retry={reload} />}
      {data === undefined ? !failure && <Loading what={what} /> : children(data)}
    </>
  );
}

/** What a task has printed, under the title for its state. */
export function Progress({ task, titles }: { task: Task; titles: [running: string, done: string, failed: string] }) {
  if (task.state === "idle") return null;
  if (task.failure) return <Problem title={titles[2]} failure={task.failure} />;
  const isRunning = task.state === "running";
  const shown = task.messages.filter((it) => it.level !== "progress" || (isRunning && it === task.messages.at(-1)));
  return (
    <Notice
      tone={isRunning ? "plain" : "good"}
      title={isRunning ? titles[0] : titles[1]}
      actions={isRunning ? <span class="spinner" /> : <Button onClick={task.clear}>Dismiss</Button>}
    >
      {shown.map(({ level, text }, index) => (
        <pre key={index} class={level}>
          {printable(level === "warning" ? `Warning: ${text}` : text)}
        </pre>
      ))}
    </Notice>
  );
}

export function NotReady({ ready }: { ready: Readiness }): JSX.Element | null {
  return ready.status === "False" ? (
    <Notice tone="warn" title={`Not Ready: ${ready.reason}`}>
      <pre>{printable(ready.message)}</pre>
    </Notice>
  ) : null;
}

export function OwnerNotice({ owner, children }: { owner: string; children?: ComponentChildren }): JSX.Element {
  return (
    <Notice tone="warn" title={`${printable(owner)} manages this`} actions={children}>
      <p>Its next apply may undo a change that you make here. To make a change last, make it in the files.</p>
    </Notice>
  );
}

export function Button(props: JSX.IntrinsicElements["button"]): JSX.Element {
  return <button type="button" {...props} />;
}
