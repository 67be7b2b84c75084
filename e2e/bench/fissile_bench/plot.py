"""The results as SVG: a bar for each median and a line for its spread, each figure on a scale of its own."""

import statistics
from html import escape

from fissile_bench.figure import Figure, number, spread
from fissile_bench.report import baselines

WIDTH, LEFT, BARS, LINE = 840, 170, 520, 20


def draw(figures: list[Figure], earlier: dict[str, list[float]]) -> str:
    parts: list[str] = []
    y = 0
    for figure in figures:
        contestants = {"platform": figure.samples} | baselines(figure, earlier)
        scale = BARS / (max(spread(samples)[1] for samples in contestants.values()) or 1)
        y += LINE + 10
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(figure.name)}</text>')
        for name, samples in contestants.items():
            y += LINE
            median = statistics.median(samples)
            low, high = (LEFT + max(0, bound) * scale for bound in spread(samples))
            colour = "#2f6fb3" if name == "platform" else "#aab2bb"
            parts += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LEFT}" y="{y - 12}" width="{max(0, median) * scale:.1f}" height="15" fill="{colour}"/>',
                f'<path d="M{low:.1f} {y - 4.5}H{high:.1f}" stroke="black"/>',
                f'<text x="{high + 6:.1f}" y="{y}">{number(median)} {escape(figure.unit)}</text>',
            ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" font-family="sans-serif" '
        f'font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
