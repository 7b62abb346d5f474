"""A candidate link, and what the measured schemes achieve on it in the simulator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccpipe.calibration.measurements import Measurement
from ccpipe.scenario.model import MAX_DELAY_MS, Scenario
from ccpipe.sim.run import simulate
from ccpipe.traces.trace import MAX_RATE_MBPS

MAX_LOSS = 0.3
# Work is counted in packets and not in seconds, so that a fit is the same on every machine.
_SETUP_PACKETS = 40_000
_MATCH_WEIGHT = 0.15
_MATCH_WIDTH = 0.03
_CLEARLY_BETTER = 0.05

# A row for each scheme: throughput in Mbps, and p95 one-way delay in ms.
Figures = NDArray[np.float64]


@dataclass(frozen=True)
class Link:
    rate_mbps: float
    delay_ms: float
    queue_packets: int
    loss: float
    delivery: str

    @classmethod
    def near(
        cls, rate_mbps: float, delay_ms: float, queue_packets: float, loss: float, delivery: str
    ) -> "Link":
        """The closest valid link, with no more digits than a scenario file shows."""
        return cls(
            float(f"{np.clip(rate_mbps, 0.001, MAX_RATE_MBPS):.4g}"),
            round(float(np.clip(delay_ms, 0.1, MAX_DELAY_MS)), 1),
            round(float(np.clip(queue_packets, 1, 1e7))),
            float(f"{min(loss, MAX_LOSS):.2g}"),
            delivery,
        )

    @property
    def is_random(self) -> bool:
        return self.loss > 0 or self.delivery == "poisson"

    def needed(self, seeds: list[int]) -> list[int]:
        """Those of the seeds that it takes to judge this link. Any link has a flow's jitter."""
        return seeds if self.is_random else seeds[:3]


@dataclass(frozen=True)
class Conditions:
    """How the measurements were made."""

    transport: str = "tcp"
    duration_s: float = 30
    # None leaves it open: on each link, LEDBAT then counts in the form that fits better.
    ledbat_slow_start: bool | None = True

    def scenario_keys(self, link: Link) -> dict[str, Any]:
        return {
            "delay": link.delay_ms,
            "duration": self.duration_s,
            "transport": self.transport,
            **({"ledbat_slow_start": False} if self.ledbat_slow_start is False else {}),
            "uplink": {
                "rate_mbps": link.rate_mbps,
                "delivery": link.delivery,
                "queue_size_packets": link.queue_packets,
                "loss": link.loss,
            },
        }


class Trials:
    """Runs the schemes on links, remembers the results, and counts the work done."""

    def __init__(self, measurements: Sequence[Measurement], conditions: Conditions) -> None:
        self.schemes = [one.scheme for one in measurements]
        self.measured = np.array([(one.throughput_mbps, one.p95_delay_ms) for one in measurements])
        self.conditions = conditions
        self.work_packets = 0
        self._is_open = conditions.ledbat_slow_start is None and "ledbat" in self.schemes
        self._known: dict[tuple[Link, int], Figures] = {}

    def figures(self, link: Link, seeds: Sequence[int]) -> Figures:
        """The medians over the seeds, as the measurements are medians over runs."""
        return self._closest(link, seeds)[0]

    def settled(self, link: Link, seeds: Sequence[int]) -> Conditions:
        """The conditions, with nothing left open."""
        return replace(self.conditions, ledbat_slow_start=self._closest(link, seeds)[1])

    def errors(self, link: Link, seeds: Sequence[int]) -> NDArray[np.float64]:
        """Each scheme's replication error."""
        return np.abs(self.figures(link, seeds) / self.measured - 1).mean(axis=1)

    def unexplained(self, link: Link, seeds: Sequence[int]) -> float:
        """The mean error that is left if any figure within the runs' own spread counts as met."""
        runs = np.array([self.figures(link, [seed]) for seed in seeds])
        nearest = np.clip(self.measured, runs.min(axis=0), runs.max(axis=0))
        return float(np.abs(nearest / self.measured - 1).mean())

    def misfit(self, link: Link, seeds: Sequence[int]) -> float:
        """What the search minimises: the replication error, with small errors weighing more.

        Otherwise a lucky draw of one erratic figure outweighs an exact match of a steady one.
        """
        errors = np.abs(self.figures(link, seeds) / self.measured - 1)
        return float(np.mean(errors + _MATCH_WEIGHT * errors / (errors + _MATCH_WIDTH)))

    def tried(self) -> dict[Link, float]:
        """Every link that has been run, with its error on the seeds that it met."""
        seeds: dict[Link, list[int]] = {}
        for link, seed in self._known:
            seeds.setdefault(link, []).append(seed)
        return {link: float(self.errors(link, met).mean()) for link, met in seeds.items()}

    def _closest(self, link: Link, seeds: Sequence[int]) -> tuple[Figures, bool]:
        """The figures, and whether LEDBAT's are those with slow start."""
        figures = np.median([self._run(link, seed) for seed in seeds], axis=0)
        if not self._is_open:
            return figures, self.conditions.ledbat_slow_start is not False
        at = self.schemes.index("ledbat")
        usual, without = np.abs(figures[[at, -1]] / self.measured[at] - 1).sum(axis=1)
        if without < usual - _CLEARLY_BETTER:
            figures[at] = figures[-1]
            return figures[:-1], False
        return figures[:-1], True

    def _run(self, link: Link, seed: int) -> Figures:
        if (link, seed) not in self._known:
            scenario = Scenario.model_validate(self.conditions.scenario_keys(link))
            runs = [simulate(scenario, scheme, seed).metrics for scheme in self.schemes]
            if self._is_open:
                other = scenario.model_copy(update={"ledbat_slow_start": False})
                runs.append(simulate(other, "ledbat", seed).metrics)
            self.work_packets += sum(_SETUP_PACKETS + run.packets for run in runs)
            never_ms = scenario.duration_ms
            rows = [(run.throughput_mbps, run.p95_delay_ms or never_ms) for run in runs]
            self._known[link, seed] = np.array(rows)
        return self._known[link, seed]
