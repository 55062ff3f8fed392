"""What every study gives: shares of its runs and distributions. Also a table of several studies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import isfinite, nan, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.layout import Page, print_grid, say
from rosenblatt.study.experiment import NO_RUN, Experiment, Tally

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations.

# The figures that are printed: their headings and formats.
FIGURES = {
    "converged_from_opposite_signs": ("converge, from opposite signs", ".1%"),
    "converged_from_same_signs": ("from one sign", ".1%"),
    "median_steps": ("median steps", ",.0f"),
    "median_hidden_weight": ("median |W|", ".3f"),
    "conservation": ("conservation", ".3f"),
    "test_error": ("test error", ".3%"),
    "mean_updates": ("mean updates", ",.1f"),
    "most_updates": ("most updates", ",.0f"),
    "novikoff_bound": ("Novikoff's bound", ",.0f"),
}


@dataclass(frozen=True)
class Share:
    """`count` of `runs`, with Wilson's 95% interval from `low` to `high`.

    >>> print(Share(513, 1000))
    51.3% (48.2–54.4)
    """

    count: int
    runs: int

    @property
    def value(self) -> float:
        return self.count / self.runs if self.runs else nan

    @property
    def low(self) -> float:
        k, n = self.count, self.runs
        return (k + Z * Z / 2 - Z * sqrt(k * (n - k) / n + Z * Z / 4)) / (n + Z * Z) if k else 0.0

    @property
    def high(self) -> float:
        return 1 - Share(self.runs - self.count, self.runs).low

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        """Enough decimals to tell the ends of the interval apart."""
        if not self.runs:
            return "no runs"
        decimals = max(1, int(-np.log10(100 * (self.high - self.low)) + 1.2))
        value, low, high = (f"{100 * x:.{decimals}f}" for x in (self.value, self.low, self.high))
        if self.count in (0, self.runs):
            return f"100% (≥ {low})" if self.count else f"0% (≤ {high})"
        return f"{value}% ({low}–{high})"


@dataclass(frozen=True, eq=False, repr=False)
class Histogram:
    """`counts[i]` things fell in the bin at `values[i]`. The last also holds all larger ones."""

    values: NDArray[np.float64]
    counts: NDArray[np.int64]

    def quantile(self, share: float) -> float:
        """The value that this share of the things do not exceed, or NaN if there are none."""
        if not 0 <= share <= 1:
            raise ValueError(f"A quantile is from 0 to 1, not {share}.")
        so_far = self.counts.cumsum()
        place = so_far.searchsorted(max(share * so_far[-1], 1))
        return float(self.values[place]) if so_far[-1] else nan

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    def __repr__(self) -> str:
        low, high = self.quantile(0.05), self.quantile(0.95)
        return f"<Histogram: median {self.median:g}, 90% from {low:g} to {high:g}>"


@dataclass(frozen=True, eq=False, repr=False)
class Study(ABC):
    """The counted runs of one experiment."""

    settings: Experiment
    _tally: Tally

    @property
    def runs(self) -> int:
        """The runs that were counted."""
        return self._tally.runs

    @property
    def partial(self) -> bool:
        """Whether it was stopped before its last run."""
        return self.runs < self.settings.runs

    @property
    @abstractmethod
    def counts(self) -> dict[str, int]:
        """The runs with each outcome, success first."""

    @property
    def shares(self) -> dict[str, Share]:
        return {outcome: Share(count, self.runs) for outcome, count in self.counts.items()}

    @property
    def examples(self) -> dict[str, int]:
        """The first run with each outcome that occurred, for `replay`."""
        firsts = zip(self.counts, self._tally.examples.tolist(), strict=True)
        return {outcome: run for outcome, run in firsts if run < NO_RUN}

    @property
    def failures(self) -> int:
        return self.runs - next(iter(self.counts.values()))

    @property
    @abstractmethod
    def figures(self) -> dict[str, float]:
        """Its other findings, each as one number."""

    @property
    @abstractmethod
    def cause(self) -> str:
        """A plain sentence on the main cause of failure."""

    @abstractmethod
    def replay(self, run: int) -> Any:
        """Train one run again, keeping its whole course."""

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        shares = {
            outcome: {"share": _finite(share.value), "low": share.low, "high": share.high}
            for outcome, share in self.shares.items()
        }
        return {
            **self.settings.to_dict(),
            "runs": self.runs,
            "partial": self.partial,
            "counts": self.counts,
            "shares": shares,
            **{name: _finite(value) for name, value in self.figures.items()},
            "examples": self.examples,
            "cause": self.cause,
        }

    def _checked(self, run: Any) -> int:
        if not hasattr(run, "__index__") or not 0 <= run < self.settings.runs:
            raise ValueError(f"The runs are numbered 0 to {self.settings.runs - 1:,}, not {run!r}.")
        return int(run)

    def __repr__(self) -> str:
        return repr(Sweep([self]))

    def _repr_html_(self) -> str | None:
        return Sweep([self])._repr_html_()


class Sweep(tuple[Any, ...]):
    """Studies of one kind, side by side."""

    @property
    def varied(self) -> list[str]:
        """The settings that differ among the studies."""
        settings = [study.settings.to_dict() | {"runs": study.settings.runs} for study in self]
        first = settings[0] if self else {}
        return [name for name in first if any(other[name] != first[name] for other in settings)]

    def table(self) -> list[list[str]]:
        """Headings, then a row for each study: its own settings, and its shares."""
        varied = [name for name in self.varied if name != "runs"]
        rows = [[*varied, "runs", *(self[0].counts if self else ())]]
        for study in self:
            settings = study.settings.to_dict()
            runs = f"{study.runs:,}{' (partial)' * study.partial}"
            rows.append(
                [*(shown(settings[n]) for n in varied), runs, *map(str, study.shares.values())]
            )
        return rows

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each study, for CSV or a data frame."""
        records = []
        for study in self:
            record = study.settings.to_dict() | {"runs": study.runs, "partial": study.partial}
            for outcome, share in study.shares.items():
                record[outcome], record[f"{outcome}_share"] = share.count, _finite(share.value)
                record[f"{outcome}_low"], record[f"{outcome}_high"] = share.low, share.high
            records.append(record | {name: _finite(x) for name, x in study.figures.items()})
        return records

    def __repr__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _repr_html_(self) -> str | None:
        return Page(lambda: print_sweep(self)).html() if self else None


def print_sweep(results: Sweep) -> None:
    """The shared settings, the shares, the other findings, and the main cause of failure."""
    fixed = results[0].settings.to_dict().items()
    say(", ".join(f"{name} {shown(value)}" for name, value in fixed if name not in results.varied))
    say("Shares of the runs, with 95% intervals\n", "dim")
    print_grid(*results.table())
    say()
    if len(results) == 1:
        print_grid(["", ""], *_findings(results[0]).items())
    else:
        own = len(results.varied) - ("runs" in results.varied)
        settings = [row[: own or 1] for row in results.table()]
        findings = [
            list(_findings(results[0])),
            *(list(_findings(result).values()) for result in results),
        ]
        print_grid(*(left + right for left, right in zip(settings, findings, strict=True)))
    say()
    worst = max(results, key=lambda result: result.failures / result.runs)
    if len(results) > 1 and worst.failures:
        settings_of = worst.settings.to_dict() | {"runs": worst.runs}
        where = ", ".join(f"{name} {shown(settings_of[name])}" for name in results.varied)
        say(f"Failure is commonest at {where or 'these settings'}:")
    say(worst.cause)


def _findings(result: Study) -> dict[str, str]:
    figures = result.figures
    return {
        heading: format(figures[name], style) if isfinite(figures[name]) else "none"
        for name, (heading, style) in FIGURES.items()
        if name in figures
    }


def shown(setting: Any) -> str:
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None
