import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

const HEIGHT = 150;
// A canvas cannot use the theme's variables, so these colours suit both themes.
export const COLOURS = { blue: "#5b7cfa", red: "#e5534b", teal: "#1fae9d", amber: "#d6922a" };
const AXIS: uPlot.Axis = {
  stroke: "#7d8696",
  font: "11px system-ui, sans-serif",
  grid: { stroke: "#7d869626", width: 1 },
  ticks: { show: false },
};
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
const time = uPlot.fmtDate("{HH}:{mm}");

export interface PlotProps {
  /** What it shows in words, for those who cannot see it. */
  summary: string;
  shape: "bars" | "lines";
  timesMs: number[];
  series: { label: string; colour: string; values: (number | null)[] }[];
  format: (value: number) => string;
}

/** Leaves room for the first bar and the last. */
function withHalfAStep({ data: [times] }: uPlot, first: number, last: number): uPlot.Range.MinMax {
  const half = (last - first) / Math.max(times.length - 1, 1) / 2;
  return [first - half, last + half];
}

function options({ shape, series, format }: PlotProps, width: number): uPlot.Options {
  const isBars = shape === "bars";
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [10, 16, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "activity" } },
    scales: {
      x: { range: withHalfAStep },
      y: { range: (_plot, _least, most) => [0, Math.max(most * 1.1, isBars ? 2 : 1)] },
    },
    axes: [
      { ...AXIS, size: 26, space: 70, grid: { show: false }, values: (_, all) => all.map((it) => time(new Date(it))) },
      { ...AXIS, size: 58, space: 28, ...(isBars && { incrs: WHOLE_STEPS }), values: (_, all) => all.map(format) },
    ],
    series: [
      { label: "At", value: (_, at) => (at === null ? "–" : time(new Date(at))) },
      ...series.map(
        ({ label, colour }): uPlot.Series => ({
          label,
          stroke: colour,
          value: (_, value) => (value === null ? "–" : format(value)),
          ...(isBars
            ? { width: 0, fill: colour, paths: uPlot.paths.bars?.({ size: [0.72] }), points: { show: false } }
            : { width: 1.5, points: { show: true, size: 4, fill: colour } }),
        }),
      ),
    ],
  };
}

export function Plot(props: PlotProps): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const first = useRef(props);
  useEffect(() => {
    const element = host.current as HTMLDivElement;
    const made = new uPlot(options(first.current, element.clientWidth), [[]], element);
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData([props.timesMs, ...props.series.map((it) => it.values)]));
  return <div ref={host} class="plot" role="img" aria-label={props.summary} />;
}
