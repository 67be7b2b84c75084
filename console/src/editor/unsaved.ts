// Keeps edits while the user looks at other views, and warns before the tab is closed with any.

import { useState } from "preact/hooks";

const kept = new Map<string, unknown>();

addEventListener("beforeunload", (event) => kept.size > 0 && event.preventDefault());

/** Like `useState`, where `undefined` means that nothing is unsaved. */
export function useUnsaved<T>(key: string): [T | undefined, (change: (old?: T) => T | undefined) => void] {
  const [, redraw] = useState({});
  const update = (change: (old?: T) => T | undefined) => {
    const value = change(kept.get(key) as T | undefined);
    if (value === undefined) kept.delete(key);
    else kept.set(key, value);
    redraw({});
  };
  return [kept.get(key) as T | undefined, update];
}
