// The small parts that views are made of.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { age, count } from "../data/format.ts";
import { useListener } from "../data/hooks.ts";
import { useParameter } from "../data/namespace.ts";
import type { Readiness } from "../data/types.ts";
import { Button, type Tone } from "./states.tsx";

const PAGE_SIZE = 50;

type Children = { children?: ComponentChildren };

export function useTitle(...parts: string[]): void {
  const title = [...parts, "Fissile"].join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);
}

export function Card({ title, tools, children }: { title: string; tools?: ComponentChildren } & Children): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="row">{tools}</div>
      </header>
      {children}
    </section>
  );
}

export function Badge({ tone, children }: { tone: Tone } & Children): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Status({ ready: { status, reason } }: { ready: Readiness }): JSX.Element {
  if (status === "True") return <Badge tone="good">Ready</Badge>;
  const isPassing =
    status === "Unknown" || ["Loading", "Queued", "Building", "Downloading", "PackageNotReady"].includes(reason);
  return <Badge tone={isPassing ? "warn" : "bad"}>{reason || "Pending"}</Badge>;
}

export function Figure({ label, value, isBad }: { label: string; value: string; isBad?: boolean }): JSX.Element {
  return (
    <div class="figure">
      <dt>{label}</dt>
      <dd class={isBad ? "error" : undefined}>{value}</dd>
    </div>
  );
}

export function Age({ at }: { at: string }): JSX.Element {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {age(at, now)}
    </time>
  );
}

export function Tabs({ label, tabs }: { label: string; tabs: [href: string, text: string][] }): JSX.Element {
  const [path] = useLocation();
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(([href, text]) => (
        <Link key={href} href={href} aria-current={href === path ? "page" : undefined}>
          {text}
        </Link>
      ))}
    </nav>
  );
}

/** An empty heading is for a column of buttons. */
export function Table({ headings, children }: { headings: string[] } & Children): JSX.Element {
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col">
                {heading || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

interface PagedProps<T> {
  headings: string[];
  items: readonly T[];
  row: (item: T) => JSX.Element;
}

export function PagedTable<T>({ headings, items, row }: PagedProps<T>): JSX.Element {
  const [asked, setPage] = useParameter("page");
  const pages = Math.ceil(items.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Number.parseInt(asked, 10) || 1, pages));
  const [start, end] = [(page - 1) * PAGE_SIZE, Math.min(page * PAGE_SIZE, items.length)];
  const turn = (to: number, text: string) => (
    <Button aria-disabled={to < 1 || to > pages} onClick={() => to >= 1 && to <= pages && setPage(String(to))}>
      {text}
    </Button>
  );
  return (
    <>
      <Table headings={headings}>{items.slice(start, end).map(row)}</Table>
      {pages > 1 && (
        <footer>
          <span class="grow" role="status">{`${count(start + 1)}–${count(end)} of ${count(items.length)}`}</span>
          {turn(page - 1, "Previous")}
          {turn(page + 1, "Next")}
        </footer>
      )}
    </>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** The key `/` leads to it. */
export function Filter({ label, value, onChange, onEnter }: FieldProps & { onEnter?: () => void }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [, setPage] = useParameter("page");
  useListener<KeyboardEvent>(document, "keydown", (event) => {
    const isTyping = (event.composedPath()[0] as Element).closest?.("input, textarea, select, [contenteditable]");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.current?.focus();
  });
  return (
    <span class="filter">
      <input
        ref={input}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={value}
        onInput={(event) => {
          onChange(event.currentTarget.value);
          setPage("");
        }}
        onKeyDown={(event) => event.key === "Enter" && onEnter?.()}
      />
      <kbd>/</kbd>
    </span>
  );
}

export function Select({ label, value, onChange, options }: FieldProps & { options: string[][] }): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text ?? value}
        </option>
      ))}
    </select>
  );
}

export function Toggle({ label, value, onChange }: FieldProps): JSX.Element {
  return (
    <label class="toggle">
      <input type="checkbox" checked={!!value} onChange={(event) => onChange(event.currentTarget.checked ? "1" : "")} />
      {label}
    </label>
  );
}

export interface Question {
  title: string;
  /** The text of the button that goes ahead. */
  verb: string;
  body: ComponentChildren;
  isDangerous?: boolean;
  onConfirm: (form: FormData) => void;
}

/** Gives a dialog to draw, and the function that opens it. */
export function useDialog(): [JSX.Element | null, (question: Question) => void] {
  const [question, ask] = useState<Question>();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    if (question) dialog.current?.showModal();
  }, [question]);
  if (!question) return [null, ask];
  return [
    <dialog key="dialog" ref={dialog} aria-label={question.title} onClose={() => ask(undefined)}>
      <form method="dialog" class="stack" onSubmit={(event) => question.onConfirm(new FormData(event.currentTarget))}>
        <h2>{question.title}</h2>
        {question.body}
        <div class="row end">
          <Button onClick={() => dialog.current?.close()}>Cancel</Button>
          <button type="submit" class={question.isDangerous ? "danger" : "primary"}>
            {question.verb}
          </button>
        </div>
      </form>
    </dialog>,
    ask,
  ];
}
