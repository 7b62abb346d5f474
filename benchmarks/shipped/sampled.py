"""Failures and scores on the audit's sample."""

import functools
import math
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from targets import Row

from ccpipe.audit import REFERENCES, sample
from ccpipe.audit.counts import Counts
from ccpipe.audit.outcomes import Outcome, outcome_of
from ccpipe.audit.trials import run_key
from ccpipe.audit.verdicts import FAILURES, Symptom, failures, judge
from ccpipe.network.runtime.scheme import Scheme
from shipped.subject import spread

MOST_FAILED, FEWER, LEAD, SEEDS_FACTOR = 0.01, 3, 0.3, 1.5
# A link counts half towards the margin at a severity of 1, and hardly at all this far below it.
_SOFT_SEVERITY = 0.5


class Judged(NamedTuple):
    counts: Counts
    margin: float

    def __str__(self) -> str:
        counts = self.counts
        kinds = f"{counts.collapses}, {counts.floods}, {counts.stalls}"
        return f"{counts.failures} of {counts.links:,} ({kinds}); {self.margin:.0f}"


class Sample:
    """`keep` is a file for the runs of schemes that are given by name."""

    def __init__(self, seed: int, links: int, keep: Path | None) -> None:
        self.drawn = [sample.draw(seed, index) for index in range(links)]
        self._keep = keep
        self._known = pickle.loads(keep.read_bytes()) if keep and keep.exists() else {}
        self._own: dict[tuple[str, object], Outcome] = {}

    def outcome(self, scheme: str | Scheme, index: int) -> Outcome:
        known, name = (self._known, scheme) if isinstance(scheme, str) else (self._own, scheme.name)
        link, seed = self.drawn[index]
        if (key := (name, run_key(link, seed))) not in known:
            known[key] = outcome_of(link.scenario, scheme, seed)
        return known[key]

    def _save(self) -> None:
        if self._keep:
            self._keep.write_bytes(pickle.dumps(self._known))

    def _verdict(self, scheme: str | Scheme, index: int) -> tuple[dict[Symptom, str], float]:
        own, asked = self.outcome(scheme, index), {}

        def reference(name: str) -> Outcome:
            return asked.setdefault(name, self.outcome(name, index))

        failed = failures(own, REFERENCES, reference)
        severity = max(judge(symptom, own, asked).severity for symptom in FAILURES)
        return failed, (1 + math.tanh(2 * (severity - 1) / _SOFT_SEVERITY)) / 2

    def judged(self, scheme: str | Scheme, links: int) -> Judged:
        """On the first so many links. References run only where a verdict needs them."""
        verdicts = spread(functools.partial(self._verdict, scheme), range(links))
        self._save()
        return Judged(Counts.of([each for each, _ in verdicts]), sum(soft for _, soft in verdicts))

    def bulk(self, links: int, only_tcp: bool = False) -> list[int]:
        """Those of the first so many links that have one bulk flow."""
        scenarios = [link.scenario for link, _ in self.drawn[:links]]
        return [
            index
            for index, each in enumerate(scenarios)
            if len(each.flows) == 1
            and not (each.flows[0].app or each.arrivals)
            and (each.transport == "tcp" or not only_tcp)
        ]

    def score(self, scheme: str | Scheme, indices: Sequence[int]) -> float:
        outcomes = spread(functools.partial(self.outcome, scheme), indices)
        self._save()
        return fmean(each.score for each in outcomes)


def name_of(scheme: str | Scheme) -> str:
    return scheme if isinstance(scheme, str) else scheme.name


def failed(links: Sample, aims: list[Scheme], rivals: list[str | Scheme]) -> Iterator[Row]:
    count, fewest = len(links.drawn), math.inf
    figure = "failures (collapses, floods, stalls); their smooth count"
    for rival in rivals:
        judged = links.judged(rival, count)
        fewest = min(fewest, judged.counts.failures)
        yield Row(f"{figure}: {name_of(rival)}", str(judged))
    for aim in aims:
        judged = links.judged(aim, count)
        found = judged.counts.failures
        yield Row(f"{figure}: {aim.name}", str(judged), "1%", found <= MOST_FAILED * count)
        yield Row(
            "÷ the fewest of those others", f"{found / fewest:.2f}", "⅓", found * FEWER <= fewest
        )


def scored(links: Sample, count: int, policy: Scheme, rivals: list[str]) -> Iterator[Row]:
    for where, only_tcp, more in (("", False, []), (" on TCP", True, ["linux-bbr"])):
        indices = links.bulk(count, only_tcp)
        scores = {name: links.score(name, indices) for name in (*rivals, *more)}
        own, best = links.score(policy, indices), max(scores.values())
        others = ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
        figure = f"score on {len(indices):,} links with one bulk flow{where} ({others})"
        yield Row(figure, f"{own:.2f}", f"{best + LEAD:.2f}", own >= best + LEAD)


def compared(
    links: Sample, count: int, policy: Scheme, others: Sequence[Scheme], are_seeds: bool
) -> Iterator[Row]:
    """Other seeds have a target, and variants have none."""
    most = SEEDS_FACTOR * links.judged(policy, count).counts.failures
    for scheme in (policy, *others):
        judged, score = links.judged(scheme, count), links.score(scheme, links.bulk(count))
        row = Row(f"failures, and score: {scheme.name}", f"{judged}; {score:.2f}")
        has_target = are_seeds and scheme is not policy
        holds = judged.counts.failures <= most
        yield row._replace(target=f"{most:.0f}", holds=holds) if has_target else row
