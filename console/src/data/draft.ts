// Edits that have not been deployed.

import type { Source, SourceFile } from "./types.ts";

export interface Draft {
  /** What the edits started from. */
  source: Source;
  /** A file's new text, or `null` if it is deleted. */
  changes: ReadonlyMap<string, string | null>;
}

/** A change that restores what was there is no change. */
export function withChange({ source, changes }: Draft, path: string, text: string | null): Draft {
  const original = source.files.find((file) => file.path === path);
  const next = new Map(changes).set(path, text);
  if (text === null ? !original : original?.text === text) next.delete(path);
  return { source, changes: next };
}

export function filesOf({ source, changes }: Draft): SourceFile[] {
  const kept = source.files.filter((file) => !changes.has(file.path));
  const written = [...changes].flatMap(([path, text]) => (text === null ? [] : [{ path, text }]));
  return [...kept, ...written].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The edited files that `newer` has changed too, and in another way. */
export function clashes({ source, changes }: Draft, newer: Source): string[] {
  const text = (of: Source, path: string) => of.files.find((file) => file.path === path)?.text;
  const isClash = (path: string) => ![text(source, path), changes.get(path) ?? undefined].includes(text(newer, path));
  return [...changes.keys()].filter(isClash);
}

/** The same edits, made to newer code. */
export function rebased({ changes }: Draft, newer: Source): Draft {
  return [...changes].reduce<Draft>((draft, [path, text]) => withChange(draft, path, text), {
    source: newer,
    changes: new Map(),
  });
}
