import assert from "node:assert/strict";
import { test } from "node:test";
import { percentile, steps, total } from "../../src/data/activity.ts";
import { clashes, type Draft, filesOf, rebased, withChange } from "../../src/data/draft.ts";
import { duration, printable } from "../../src/data/format.ts";
import { Objects } from "../../src/data/objects.ts";
import type { Minute, Source, Summary } from "../../src/data/types.ts";

const minute = (at: number, latency: number[]): Minute => ({
  atMs: at * 60_000,
  calls: 1,
  failures: 0,
  cold: 0,
  latency,
});

test("minutes are summed into steps, and a quiet step is a zero", () => {
  const points = steps([minute(1, [1]), minute(10, [1]), minute(14, [1]), minute(20, [1])], 300_000, 3, 21 * 60_000);
  assert.deepEqual(
    points.map((it) => [it.atMs / 60_000, it.calls]),
    [
      [10, 2],
      [15, 0],
      [20, 1],
    ],
  );
});

test("a percentile is estimated from all minutes together", () => {
  const sum = total([minute(0, [0, 5, 0]), minute(1, [0, 3, 2]), total([])]);
  assert.deepEqual(
    [0.4, 0.8, 0.99].map((share) => percentile(sum, [10, 20], share)),
    [15, 20, 20],
  );
  assert.equal(percentile(total([]), [10, 20], 0.5), null);
});

test("text cannot hide or reorder what stands beside it", () => {
  assert.equal(printable("\x1b[31mred\x1b[0m\t\u202egnp\x07\r\né"), "red\t\\u202egnp\\u0007\né");
  assert.deepEqual([0.4321, 999.7, 61_234].map(duration), ["0.43 ms", "1 s", "61.2 s"]);
});

const source = (files: Record<string, string>): Source => ({
  base: JSON.stringify(files),
  files: Object.entries(files).map(([path, text]) => ({ path, text })),
  isBuilt: false,
  sharedWith: [],
});
const edited = (of: Source, ...changes: [string, string | null][]) =>
  changes.reduce<Draft>((draft, change) => withChange(draft, ...change), { source: of, changes: new Map() });

test("an edit that is undone is no change", () => {
  const draft = edited(source({ a: "1" }), ["a", "2"], ["b", ""], ["a", "1"], ["b", null]);
  assert.equal(draft.changes.size, 0);
});

test("only a file that both have changed, and differently, clashes", () => {
  const draft = edited(
    source({ a: "1", b: "1", c: "1", d: "1", e: "1" }),
    ["a", "2"],
    ["b", "2"],
    ["c", "2"],
    ["e", null],
  );
  const theirs = source({ a: "1", b: "2", c: "3", d: "3", e: "3" });
  assert.deepEqual(clashes(draft, theirs), ["c", "e"]);
  assert.deepEqual(filesOf(rebased(draft, theirs)), source({ a: "2", b: "2", c: "2", d: "3" }).files);
});

test("a new list replaces the old one only when it is whole, and ends a failure", () => {
  const [objects, kind] = [new Objects(), "Function" as const];
  const apply = (name: string) => objects.apply({ kind, type: "applied", object: { name } as Summary });
  const names = () => objects.all(kind).map((it) => it.name);
  objects.apply({ kind, type: "listing" });
  ["f10", "f2", "gone"].forEach(apply);
  assert.equal(objects.isKnown(kind), false);
  objects.apply({ kind, type: "listed" });
  objects.apply({ kind, type: "deleted", name: "gone" });
  objects.apply({ kind, type: "failed", failure: { status: 403, message: "no" } });
  objects.apply({ kind, type: "listing" });
  apply("new");
  assert.deepEqual([names(), objects.failedKinds()], [["f2", "f10"], [kind]]);
  objects.apply({ kind, type: "listed" });
  assert.deepEqual([names(), objects.failedKinds()], [["new"], []]);
});
