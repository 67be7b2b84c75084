// Plots of a function's calls.

import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { percentile, steps, total } from "../data/activity.ts";
import { count, duration } from "../data/format.ts";
import { useRequest } from "../data/hooks.ts";
import { useNamespace, useParameter } from "../data/namespace.ts";
import type { Activity as Answer, FunctionProps, Minute } from "../data/types.ts";
import { COLOURS, Plot, type PlotProps } from "../ui/Plot.tsx";
import { Card, Select } from "../ui/parts.tsx";
import { Await, Empty } from "../ui/states.tsx";

const REFRESH_MS = 5000;
const HOUR = { id: "1h", text: "Last hour", stepMinutes: 1, steps: 60 };
const RANGES = [
  { id: "15m", text: "Last 15 minutes", stepMinutes: 1, steps: 15 },
  HOUR,
  { id: "6h", text: "Last 6 hours", stepMinutes: 5, steps: 72 },
  { id: "24h", text: "Last 24 hours", stepMinutes: 20, steps: 72 },
];

export const RANGE_OPTIONS = RANGES.map(({ id, text }) => [id, text]);

export function Activity({ fn }: FunctionProps): JSX.Element {
  const { functionApi, functionPage } = useNamespace();
  const [since, setSince] = useParameter("since");
  const range = RANGES.find((it) => it.id === since) ?? HOUR;
  const loaded = useRequest<Answer>(functionApi(fn.name, "activity", { since: range.id }), REFRESH_MS);
  const tools = (
    <>
      <span class="muted">A point for each {range.stepMinutes === 1 ? "minute" : `${range.stepMinutes} minutes`}</span>
      <Select label="Time range" value={range.id} onChange={setSince} options={RANGE_OPTIONS} />
    </>
  );
  return (
    <Card title="Activity" tools={tools}>
      <Await what="the activity" loaded={loaded}>
        {({ minutes, latencyBoundsMs }) => {
          const newest = minutes.at(-1);
          return newest ? (
            <Plots
              points={steps(minutes, range.stepMinutes * 60_000, range.steps, Math.max(Date.now(), newest.atMs))}
              boundsMs={latencyBoundsMs}
              failedCalls={functionPage(fn.name, "calls", { failed: 1, since: range.id })}
            />
          ) : (
            <Empty title="No calls in this time">
              Choose a longer time, or <Link href={functionPage(fn.name, "test")}>send a test request</Link>.
            </Empty>
          );
        }}
      </Await>
    </Card>
  );
}

function Plots({ points, boundsMs, failedCalls }: { points: Minute[]; boundsMs: number[]; failedCalls: string }) {
  const sum = total(points);
  const share = (part: number) => `${Number(((100 * part) / (sum.calls || 1)).toPrecision(2))}% of calls`;
  const latency = (share: number) => duration(percentile(sum, boundsMs, share) ?? 0);
  const panel = (
    title: string,
    value: string,
    detail: JSX.Element | string,
    plot: Omit<PlotProps, "summary" | "timesMs">,
  ) => (
    <section aria-label={title}>
      <h3>{title}</h3>
      <p>
        <strong>{value}</strong> <span class="muted">{detail}</span>
      </p>
      <Plot {...plot} summary={`${title} over time: ${value}`} timesMs={points.map((it) => it.atMs)} />
    </section>
  );
  const bars = (label: string, colour: string, key: "calls" | "failures" | "cold") => ({
    shape: "bars" as const,
    format: (value: number) => value.toLocaleString("en", { notation: value < 1e5 ? "standard" : "compact" }),
    series: [{ label, colour, values: points.map((it) => it[key]) }],
  });
  const line = (label: string, colour: string, share: number) => ({
    label,
    colour,
    values: points.map((it) => percentile(it, boundsMs, share)),
  });
  const errors = sum.failures > 0 ? <Link href={failedCalls}>{share(sum.failures)}</Link> : "";
  return (
    <div class="plots">
      {panel("Calls", count(sum.calls), "", bars("Calls", COLOURS.blue, "calls"))}
      {panel("Errors", count(sum.failures), errors, bars("Errors", COLOURS.red, "failures"))}
      {panel("Latency", latency(0.5), `median · ${latency(0.95)} at p95`, {
        shape: "lines",
        format: duration,
        series: [line("Median", COLOURS.blue, 0.5), line("p95", COLOURS.amber, 0.95)],
      })}
      {panel("Cold starts", count(sum.cold), share(sum.cold), bars("Cold starts", COLOURS.teal, "cold"))}
    </div>
  );
}
