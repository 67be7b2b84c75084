"""One line of the results."""

import statistics
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Figure:
    """Samples of one quantity, and of its baselines in the same run."""

    name: str
    unit: str
    samples: list[float]
    baselines: dict[str, list[float]] = field(default_factory=dict)
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


def spread(samples: list[float]) -> tuple[float, float]:
    """From the 10th to the 90th percentile; with under ten samples, from the least to the greatest."""
    if len(samples) < 10:
        return min(samples), max(samples)
    deciles = statistics.quantiles(samples, n=10, method="inclusive")
    return deciles[0], deciles[-1]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
