"""Draws the scenario of an episode. One number, the episode's seed, settles all of it."""

import math
from typing import Any

import numpy as np

from ccpipe.env import wide
from ccpipe.env.settings import Families, Links, within
from ccpipe.scenario.model import Scenario

FAMILIES = tuple(Families.model_fields)
WIDE_FAMILIES = ("wide", "crowd", "rival", "site")
# With those, seeds that differ only in these bits give links that are nearly the same.
_NEIGHBOUR_BITS = 8
# Beside those, the other families keep to these ranges.
_USUAL = {
    "rate_mbps": (0.4, 200),
    "delay_ms": (5, 160),
    "buffer_bdp": (0.08, 6),
    "episode_steps": (150, 420),
}
_MAX_FLOWS = 4
_PACKET_BYTES = 1232
_MAX_DURATION_S = 90


def training_seed(run_seed: int, shard: int, number: int) -> int:
    """Always odd. Validation seeds are even, so the two sets never meet."""
    words = np.random.SeedSequence([run_seed, shard, number]).generate_state(1, np.uint64)
    return int(words[0] >> np.uint64(16)) | 1


def validation_seed(number: int) -> int:
    """The same for every run, so that their validation scores can be compared."""
    return 2**48 + 2 * number


def neighbour(links: Links, seed: int, random: np.random.Generator) -> int:
    """The training seed of a link like this one."""
    if links.jobs or not links.families.has_wide:
        return seed
    return seed >> _NEIGHBOUR_BITS << _NEIGHBOUR_BITS | int(random.integers(2**_NEIGHBOUR_BITS)) | 1


def puts_throughput_first(links: Links, seed: int) -> bool:
    chance = links.throughput_chance
    return chance > 0 and _link_random(links, seed, 0xA13).random() < chance


def families(links: Links) -> tuple[str, ...]:
    """Those that training's episodes belong to. Each job is a family."""
    # A checkpoint has statistics for each, so a family that its run never had must not count.
    absent = ("site",) * (not links.families.site) if links.families.has_wide else WIDE_FAMILIES
    drawn = tuple(name for name in FAMILIES if name not in absent)
    return tuple(dict.fromkeys(job.family for job in links.find_jobs())) or drawn


def most_slots(links: Links) -> int:
    """The most flows that an episode of training or validation can have."""
    drawn = links.most_flows + wide.OTHER_FLOWS if links.families.has_wide else _MAX_FLOWS
    slots = [job.slots for job in links.all_jobs()]
    return max(slots if links.jobs else [*slots, drawn])


def draw_scenario(links: Links, seed: int) -> Scenario:
    if jobs := links.find_jobs(validating=seed % 2 == 0):
        return jobs[seed // 2 % len(jobs)].draw(seed)
    traces = (seed % 2 == 0 and links.validation_traces) or links.training_traces
    random = _link_random(links, seed, 0xD4A3)
    weights = np.cumsum([w if n != "traces" or traces else 0 for n, w in links.families])
    family = FAMILIES[np.searchsorted(weights, random.random() * weights[-1], "right")]
    if family in WIDE_FAMILIES:
        own = np.random.default_rng([seed, 0x0E16])
        return Scenario.model_validate(wide.draw_keys(links, family, random, own))
    if links.families.has_wide:
        usual = {name: within(getattr(links, name), *ends) for name, ends in _USUAL.items()}
        links = links.model_copy(update=usual)
    return Scenario.model_validate(_Draw(links, traces, family, random).keys)


def _link_random(links: Links, seed: int, stream: int) -> np.random.Generator:
    if links.families.has_wide and seed % 2:
        seed = seed >> _NEIGHBOUR_BITS << 1 | 1
    return np.random.default_rng([seed, stream])


class _Draw:
    """Starts from a plain link, which its family's method then changes."""

    def __init__(
        self, links: Links, traces: tuple[str, ...], family: str, random: np.random.Generator
    ) -> None:
        self.links, self.trace_files, self.random = links, traces, random
        self.rate_mbps = self.between(*links.rate_mbps)
        self.delay_ms = round(self.between(*links.delay_ms), 1) or 0.1
        self.buffer_bdp = self.between(*links.buffer_bdp)
        self.steps = self.between(*links.episode_steps)
        self.least_packets = 4
        self.uplink: dict[str, Any] = {}
        self.keys: dict[str, Any] = {"family": family, "uplink": self.uplink}
        getattr(self, family)()
        self.finish()

    def between(self, low: float, high: float) -> float:
        """Log-uniform."""
        return low * (high / low) ** self.random.random()

    def within(self, bounds: tuple[float, float], low: float, high: float) -> float:
        """Between `low` and `high`, as far as the settings' `bounds` allow."""
        return self.between(*within(bounds, low, high))

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    @property
    def duration_s(self) -> float:
        step_s = max(2 * self.delay_ms, 20) / 1000
        return round(min(max(self.steps * step_s, 0.2), _MAX_DURATION_S), 2)

    def moment_s(self) -> float:
        return round(self.duration_s * self.random.uniform(0.1, 0.8), 3)

    def steady(self) -> None:
        links = self.links
        self.random_loss()
        if self.happens(links.aqm_chance):
            self.uplink["queue_type"] = "codel" if self.happens(0.5) else "pie"
        if self.happens(links.step_chance):
            self.rate_steps(int(self.random.integers(1, 4)), 4)
        if self.happens(links.outage_chance):
            self.outages(1, 3)
        if self.happens(links.delay_step_chance):
            self.delay_steps(1, 1.8)

    def poisson(self) -> None:
        self.rate_mbps = self.within(self.links.rate_mbps, 0, 20)
        self.delay_ms = round(self.within(self.links.delay_ms, 12, math.inf), 1)
        self.uplink["delivery"] = "poisson"
        self.least_packets = round(self.between(8, 200))
        self.random_loss()

    def cellular(self) -> None:
        is_harsh = self.links.families.has_wide  # narrow links stay mild
        self.rate_mbps = self.within(self.links.rate_mbps, 0.6 if is_harsh else 1, 60)
        self.delay_ms = round(self.within(self.links.delay_ms, 10, 60), 1)
        self.steps *= 1.5
        self.least_packets = round(self.between(60, 600))
        self.uplink |= {
            "delivery": "poisson",
            "burst_ms": round(self.between(1, 16)) if self.happens(0.4) else 1,
            "fading": {"log_std": self.between(0.3, 1.1), "correlation_ms": self.between(100, 5e3)},
        }
        if self.happens(0.7):
            self.keys["downlink"] = {"rate_mbps": 12}
        if self.happens(3 * self.links.outage_chance):
            self.outages(int(self.random.integers(1, 4)), 2)
        if is_harsh and self.happens(0.4):  # a moving phone stalls often
            self.outages(round(self.duration_s * self.between(0.1, 0.8)) + 1, 0.6)

    def satellite(self) -> None:
        self.rate_mbps = self.within(self.links.rate_mbps, 10, math.inf)
        self.delay_ms = round(self.within(self.links.delay_ms, 12, 60), 1)
        self.uplink["fading"] = {
            "log_std": self.between(0.05, 0.3),
            "correlation_ms": self.between(50, 2000),
        }
        self.uplink["burst_ms"] = round(self.between(1, 6))
        self.buffer_bdp = max(self.buffer_bdp, 0.5)
        self.rate_steps(2, 2)
        self.delay_steps(int(self.random.integers(1, 4)), 1.4)
        self.outages(1, 0.2)
        self.random_loss()

    def policed(self) -> None:
        if self.happens(0.7):
            self.rate_mbps = self.within(self.links.rate_mbps, 4, math.inf)
            self.uplink["queue_size_packets"] = int(self.between(1, 5))
        else:
            burst_bytes = max(self.bdp_bytes() * self.between(0.05, 2), 3 * _PACKET_BYTES)
            self.uplink["policer"] = {"rate_mbps": self.rate_mbps, "burst_bytes": int(burst_bytes)}
            self.rate_mbps *= self.between(1.5, 5)

    def aggregated(self) -> None:
        self.rate_mbps = self.within(self.links.rate_mbps, 2, 60)
        self.delay_ms = round(self.within(self.links.delay_ms, 0, 50), 1)
        self.least_packets = round(self.between(50, 2000))
        burst_ms = round(self.between(8, 250))
        # From one opportunity a burst, which holds back ACKs, to plenty.
        rate_mbps = 12 * round(self.between(1, 40)) / burst_ms
        self.keys["downlink"] = {"rate_mbps": rate_mbps, "burst_ms": burst_ms}

    def sharing(self) -> None:
        self.rate_mbps = self.within(self.links.rate_mbps, 3, math.inf)
        self.delay_ms = round(self.within(self.links.delay_ms, 8, 80), 1)
        self.buffer_bdp = self.within(self.links.buffer_bdp, 0.3, math.inf)
        self.steps *= 1.5
        flows: list[dict[str, Any]] = [{}]
        for _ in range(self.random.integers(1, _MAX_FLOWS)):
            flows.append({"start": round(self.duration_s * self.random.uniform(0, 0.5), 3)})
            if self.happens(0.2):
                flows[-1]["extra_delay"] = round(self.delay_ms * self.random.random(), 1)
        if self.happens(0.3):
            flows[0]["stop"] = round(self.duration_s * self.random.uniform(0.65, 0.9), 3)
        self.keys["flows"] = flows

    def beside_cubic(self) -> None:
        self.rate_mbps = self.within(self.links.rate_mbps, 3, 150)
        self.delay_ms = round(self.within(self.links.delay_ms, 8, 80), 1)
        self.buffer_bdp = self.within(self.links.buffer_bdp, 0.4, 3)
        self.steps *= 2
        flows: list[dict[str, Any]] = [{}, {"scheme": "cubic"}]
        if self.happens(0.5):
            flows[int(self.happens(0.5))]["start"] = round(self.moment_s() / 3, 3)
        if self.happens(0.3):
            flows[1]["stop"] = round(self.duration_s * self.random.uniform(0.5, 0.8), 3)
        self.keys["flows"] = flows

    def traces(self) -> None:
        self.uplink["trace"] = self.trace_files[self.random.integers(len(self.trace_files))]
        self.uplink["trace_scaling_factor"] = self.between(0.7, 1.4)
        self.uplink["queue_size_packets"] = round(self.between(50, 800))
        self.delay_ms = round(self.within(self.links.delay_ms, 8, 60), 1)
        self.keys |= {"trace_offset": "spread", "downlink": {"rate_mbps": 12}}

    def bdp_bytes(self) -> float:
        return self.rate_mbps * 250 * self.delay_ms

    def random_loss(self) -> None:
        if self.happens(self.links.loss_chance):
            self.uplink["loss"] = self.between(0.0005, 0.06)
            if self.happens(0.25):
                self.uplink["loss_burst_packets"] = self.between(1.5, 8)

    def rate_steps(self, count: int, spread: float) -> None:
        most = min(spread, max(self.links.rate_mbps[1] / self.rate_mbps, 1))
        self.uplink["rate_steps"] = [
            {"at": self.moment_s(), "factor": self.between(1 / spread, most)} for _ in range(count)
        ]

    def delay_steps(self, count: int, spread: float) -> None:
        self.keys["delay_steps"] = [
            {"at": self.moment_s(), "delay": self.delay_ms * self.between(1 / spread, spread)}
            for _ in range(count)
        ]

    def outages(self, count: int, longest_s: float) -> None:
        longest_s = min(longest_s, self.duration_s / 3)
        self.uplink["outages"] = [
            {"start": (at := self.moment_s()), "stop": at + self.between(longest_s / 10, longest_s)}
            for _ in range(count)
        ]

    def finish(self) -> None:
        if "trace" not in self.uplink:
            self.uplink["rate_mbps"] = self.rate_mbps
        packets = max(round(self.bdp_bytes() * self.buffer_bdp / _PACKET_BYTES), self.least_packets)
        self.uplink.setdefault("queue_size_packets", packets)
        self.keys |= {"delay": self.delay_ms, "duration": self.duration_s}
        if self.happens(self.links.noise_chance):
            self.keys["rtt_noise_std"] = self.between(0.003, 0.05)
        if self.happens(self.links.late_chance):
            self.keys["decision_delay_ms"] = self.between(0.2, 10)
