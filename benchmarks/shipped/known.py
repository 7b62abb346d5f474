"""Links that shaped the design: the checklist, old faults, and published and recorded links."""

import collections
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from targets import RECORDED, Row

import ccpipe
from ccpipe.audit.checks.catalogue import AT_LEAST, CHECKS, Check
from ccpipe.audit.checks.figures import Case
from ccpipe.network.runtime.scheme import Scheme
from ccpipe.scenario.load import find_set, load_scenarios
from ccpipe.scenario.model import Scenario
from ccpipe.sim.run import simulate
from shipped.subject import spread

SEEDS = range(3)
_REPORT_SEEDS = range(5)
MOST_BEHIND = 0.15
# A fault's file, and the scheme of which the policy should carry half.
_STARVED = {
    "faults/policy-ack-bursts-short-rtt-a": "cubic",
    "faults/policy-delay-rises-a": "cubic",
    "faults/policy-stalled-start-a": "cubic",
    "faults_0.2/policy-loss-and-reorder-a": "bbr",
    "faults_0.2/policy-narrow-ack-path-a": "cubic",
    "faults_0.2/policy-reorder-quic-a": "bbr",
}


def checklist(policy: Scheme) -> Iterator[Row]:
    def worst(check: Check) -> tuple[float, str]:
        sign, figures = 1 if check.bound == AT_LEAST else -1, {}
        for label, keys in check.scenarios.items():
            cases = [Case(Scenario.model_validate(keys), policy, n) for n in range(check.seeds)]
            figures[label] = fmean(map(check.measure, cases))
        label = min(figures, key=lambda label: sign * figures[label])
        return figures[label], label

    missed = 0
    for check, (figure, label) in zip(CHECKS, spread(worst, CHECKS), strict=True):
        if figure < check.threshold if check.bound == AT_LEAST else figure > check.threshold:
            missed += 1
            yield Row(f"{check.name}: {label}", f"{figure:.3g}", f"{check.threshold:g}", False)
    yield Row("checks that hold", str(len(CHECKS) - missed), str(len(CHECKS)), not missed)


def _is_present(path: Path) -> bool:
    if not path.exists():
        print(f"{path} is absent, so its rows are left out", file=sys.stderr)
    return path.exists()


def _mean(scenario: Scenario, scheme: Any, key: str, seeds: range = SEEDS) -> float:
    return fmean(spread(lambda seed: getattr(simulate(scenario, scheme, seed).metrics, key), seeds))


def faults(policy: Scheme) -> Iterator[Row]:
    if not _is_present(RECORDED / "faults_0.2"):
        return

    def load(name: str) -> Scenario:
        return ccpipe.load_scenario(RECORDED / f"{name}.yaml")

    for name, rival in _STARVED.items():
        own, other = (_mean(load(name), each, "throughput_mbps") for each in (policy, rival))
        yield Row(f"{name}: Mbps", f"{own:.2f}", f"half of {rival}'s {other:.2f}", 2 * own >= other)
    policed = load("faults_0.2/policy-policer-a")
    own, other = (_mean(policed, each, "queue_drop_rate") for each in (policy, "bbr"))
    yield Row("policy-policer-a: drops", f"{own:.1%}", f"bbr's {other:.1%}", own <= other)
    own = _mean(load("faults_0.2/policy-short-path-a"), policy, "queue_drop_rate")
    yield Row("policy-short-path-a: drops", f"{own:.2%}", "under 1%", own < 0.01)
    stalled = load("faults_0.2/policy-needless-timeout-a")
    own = min(_kept_window(stalled, policy, seed) for seed in SEEDS)
    figure = "policy-needless-timeout-a: the window after the stall ÷ before"
    yield Row(figure, f"{own:.2f}", "0.8", own >= 0.8)
    bursty = load("faults_0.2/loss-bursts-in-time-a")
    ended = sum(simulate(bursty, policy, n).flows[0].completion_ms is not None for n in range(10))
    yield Row("loss-bursts-in-time-a: seeds that finish", str(ended), "10", ended == 10)


def _kept_window(scenario: Scenario, policy: Scheme, seed: int) -> float:
    """The mean of the half second after the first ACKs, over that of the second before."""
    series, outage = (
        simulate(scenario, policy, seed, series_ms=20).series,
        scenario.uplink.outages[0],
    )
    times_s, windows = series["time_s"], series["window_packets"]
    back_s = (outage.stop or 0) + 3 * scenario.delay / 1000
    before = windows[(outage.start - 1 < times_s) & (times_s < outage.start)].mean()
    return float(windows[(back_s < times_s) & (times_s < back_s + 0.5)].mean() / before)


def published(schemes: Iterable[Scheme]) -> Iterator[Row]:
    scenarios = load_scenarios(find_set("published")).values()
    for scheme in schemes:
        score = fmean(_mean(each, scheme, "score", _REPORT_SEEDS) for each in scenarios)
        yield Row(f"score on {len(scenarios)} published scenarios: {scheme.name}", f"{score:.2f}")


def field(policy: Scheme, rivals: list[str]) -> Iterator[Row]:
    if not _is_present(path := RECORDED / "field" / "field.yaml"):
        return
    families = collections.defaultdict(list)
    for scenario in load_scenarios(path).values():
        families[scenario.family].append(scenario)
    for family, scenarios in families.items():
        own, *others = (
            fmean(_mean(scenario, scheme, "score") for scenario in scenarios)
            for scheme in (policy, *rivals)
        )
        best, name = max(zip(others, rivals, strict=True))
        target = f"within {MOST_BEHIND} of {name}'s {best:.2f}"
        yield Row(f"score on recorded {family}", f"{own:.2f}", target, own >= best - MOST_BEHIND)
