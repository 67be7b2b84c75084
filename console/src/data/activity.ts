// Turns the minutes that had calls into the points of plots.

import type { Minute } from "./types.ts";

export function total(minutes: Minute[], atMs = 0): Minute {
  const sum: Minute = { atMs, calls: 0, failures: 0, cold: 0, latency: [] };
  for (const minute of minutes) {
    sum.calls += minute.calls;
    sum.failures += minute.failures;
    sum.cold += minute.cold;
    for (const [bucket, calls] of minute.latency.entries()) sum.latency[bucket] = calls + (sum.latency[bucket] ?? 0);
  }
  return sum;
}

/** `length` steps that end with the one that holds `nowMs`. A step with no calls is there too. */
export function steps(minutes: Minute[], stepMs: number, length: number, nowMs: number): Minute[] {
  const groups = Map.groupBy(minutes, (minute) => Math.floor(minute.atMs / stepMs));
  const first = Math.floor(nowMs / stepMs) - length + 1;
  return Array.from({ length }, (_, index) => total(groups.get(first + index) ?? [], (first + index) * stepMs));
}

/** Estimated within its bucket, as Prometheus does. Beyond the last bound it is that bound. */
export function percentile({ latency }: Minute, boundsMs: number[], share: number): number | null {
  let rank = share * latency.reduce((sum, calls) => sum + calls, 0);
  for (const [bucket, calls] of latency.entries()) {
    const low = boundsMs[bucket - 1] ?? 0;
    if (calls > 0 && rank <= calls) return low + (((boundsMs[bucket] ?? low) - low) * rank) / calls;
    rank -= calls;
  }
  return null;
}
