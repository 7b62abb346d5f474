"""Finds how far each parameter can move, with the others making up for it, and still fit."""

from dataclasses import astuple, dataclass, replace
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ccpipe.calibration.trial import Link, Trials

# A link fits as well as the best if its error is greater by no more than this.
TOLERANCE = 0.02
_FACTORS = (1.1, 1.25, 2, 4)
_TRADES = (1.25, 1.5, 2, 3, 4)
_PACKET_BYTES = 1500
# A parameter is undetermined if it can move by this factor.
_TOO_FAR = {"rate_mbps": 1.25, "delay_ms": 1.25, "queue_packets": 2, "loss": 4}
_LOSSES = (1e-5, 1e-4, 1e-3, 1e-2)
_NOTABLE_LOSS = 1e-3
_NUDGE = 0.15


@dataclass(frozen=True)
class Ranges:
    """The least and greatest values that were seen to fit. The true ranges may be wider."""

    bounds: dict[str, tuple[float, float]]
    undetermined: list[str]


def find_ranges(trials: Trials, best: Link, seeds: list[int]) -> Ranges:
    def fits(link: Link) -> bool:
        # One seed is enough to rule out a link that is far off.
        is_near = trials.errors(link, seeds[:1]).mean() <= 1.5 * worst_error + 0.05
        return bool(is_near and trials.errors(link, seeds).mean() <= worst_error)

    worst_error = trials.errors(best, seeds).mean() + TOLERANCE
    fitting = [best, *filter(fits, _outliers(trials, worst_error))]
    traded = _traded(best, shortest_ms=trials.measured[:, 1].min())
    fitting += [link for link in traded if trials.unexplained(link, seeds) <= worst_error]
    slopes = _slopes(trials, best, seeds)
    for axis in range(slopes.shape[1]):
        alone = np.eye(4)[axis]
        for sign in (1, -1):
            for factor in _FACTORS:
                moves = (alone, _compensated(slopes, axis))
                links = (_moved(best, move * sign * np.log(factor)) for move in moves)
                if (link := next(filter(fits, links), None)) is None:
                    break
                fitting.append(link)
    for loss in [0.0] if best.loss else _LOSSES:
        if not fits(link := replace(best, loss=loss)):
            break
        fitting.append(link)
    bounds, undetermined = {}, []
    for name, too_far in _TOO_FAR.items():
        values, fitted = [getattr(link, name) for link in fitting], getattr(best, name)
        low, high = bounds[name] = min(values), max(values)
        # The margin allows for the rounding of a link's values.
        is_loose = high >= 0.95 * too_far * fitted or low <= 1.05 * fitted / too_far
        if is_loose and (name != "loss" or high >= _NOTABLE_LOSS):
            undetermined.append(name)
    other = "poisson" if best.delivery == "constant" else "constant"
    if any(link.delivery == other for link in fitting) or fits(replace(best, delivery=other)):
        undetermined.append("delivery")
    return Ranges(bounds, undetermined)


def _outliers(trials: Trials, worst_error: float) -> list[Link]:
    """Of the links that the search met and that seemed to fit, the farthest in each direction.

    A wholly different link, which no small move leads to, may fit just as well.
    """
    seeming = [link for link, error in trials.tried().items() if error <= worst_error]
    ranked = (sorted(seeming, key=attrgetter(name)) for name in _TOO_FAR)
    return list(dict.fromkeys(link for links in ranked for link in links[:2] + links[-2:]))


def _traded(best: Link, shortest_ms: float) -> list[Link]:
    """Links with more delay and less queue, which a scheme that fills the queue can't tell apart.

    Irregular delivery alone can make the others queue, so it is tried in place of the loss.
    """
    packets_per_ms = best.rate_mbps * 125 / _PACKET_BYTES
    links = []
    for delay_ms in (factor * best.delay_ms for factor in _TRADES):
        queue_packets = best.queue_packets - (delay_ms - best.delay_ms) * packets_per_ms
        if delay_ms < shortest_ms and queue_packets >= 1:
            for rest in ((best.loss, best.delivery), (0.0, "poisson")):
                links.append(Link.near(best.rate_mbps, delay_ms, queue_packets, *rest))
    return links


def _moved(link: Link, log_factors: NDArray[np.float64]) -> Link:
    rate_mbps, delay_ms, queue_packets, loss = astuple(link)[:4] * np.exp(log_factors)
    return Link.near(rate_mbps, delay_ms, queue_packets, loss, link.delivery)


def _slopes(trials: Trials, best: Link, seeds: list[int]) -> NDArray[np.float64]:
    """How each figure changes, relative to its measurement, with each parameter's logarithm."""

    def figures(log_factors: NDArray[np.float64]) -> NDArray[np.float64]:
        link = _moved(best, log_factors)
        return (trials.figures(link, seeds) / trials.measured).ravel()

    nudges = np.eye(4)[: 4 if best.loss else 3] * _NUDGE
    return np.array([figures(nudge) - figures(0 * nudge) for nudge in nudges]).T / _NUDGE


def _compensated(slopes: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """A unit move along one axis, with the moves of the others that best undo its effect."""
    others = [other for other in range(slopes.shape[1]) if other != axis]
    # The ridge keeps a parameter with no effect from being sent far away.
    ridged = np.r_[slopes[:, others], 0.03 * np.eye(len(others))]
    move = np.eye(4)[axis]
    move[others] = np.linalg.lstsq(ridged, np.r_[-slopes[:, axis], np.zeros(len(others))])[0]
    return move
