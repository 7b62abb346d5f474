"""Features of the RTT against the calm RTT, which follows the path."""

import math

from ccpipe._jit.accelerate import Record, inlined
from ccpipe.control.learned.calm import STEADY
from ccpipe.control.learned.features.delay import queue_scale
from ccpipe.control.learned.features.window import tempered
from ccpipe.control.learned.step import calm_rtt_us, log_ratio


@inlined
def excess_mean(step: Record) -> float:
    return queue_scale(step.mean_rtt_us / calm_rtt_us(step) - 1)


@inlined
def excess_last(step: Record) -> float:
    return math.asinh(8 * log_ratio(step.last_rtt_us, calm_rtt_us(step))) / 2


@inlined
def excess_recent(step: Record) -> float:
    return queue_scale(step.recent_excess)


@inlined
def excess_backlog(step: Record) -> float:
    """The flow's own packets in the queue. Flows with equal backlogs share equally."""
    queued = tempered(step.in_flight) * max(1 - calm_rtt_us(step) / step.mean_rtt_us, 0.0)
    return math.log1p(min(queued, 1000.0)) / 2 - 1


@inlined
def least_backlog(step: Record) -> float:
    """The same by single samples: the step's least RTT against the connection's."""
    queued = tempered(step.in_flight) * max(1 - step.base_rtt_us / step.min_rtt_us, 0.0)
    return math.log1p(min(queued, 1000.0)) / 2 - 1


@inlined
def step_spread(step: Record) -> float:
    """How far a step's RTTs lie above its least, as with jitter, bursts and noise."""
    return queue_scale(step.recent_spread)


@inlined
def calm_rtt(step: Record) -> float:
    return log_ratio(calm_rtt_us(step), 40e3) / 2


@inlined
def short_path(step: Record) -> float:
    """Over 0 under an RTT of 4 ms, near which `calm_rtt` stops falling."""
    return max(log_ratio(2e3, calm_rtt_us(step) / 2), 0.0)


@inlined
def rtt_noise(step: Record) -> float:
    return queue_scale(4 * step.noise.size)


@inlined
def calm_rise(step: Record) -> float:
    """Stays up if the path has grown longer, or another flow keeps a queue."""
    return queue_scale((step.calm.rtt_us + 1) / (step.calm.least_rtt_us + 1) - 1)


@inlined
def calm_change(step: Record) -> float:
    return math.asinh(16 * step.calm.change) / 2


@inlined
def calm_variation(step: Record) -> float:
    """A longer path stays as it is, where a rival's queue comes and goes."""
    return queue_scale(2 * step.calm.variation)


@inlined
def drain_response(step: Record) -> float:
    return 2 * step.calm.response


@inlined
def draining(step: Record) -> float:
    """Whether the step's own figures show a drain."""
    return 0.0 if step.ended_phase == STEADY else 1.0


@inlined
def probing(step: Record) -> float:
    """Whether the step's own figures show a probe."""
    return 1.0 if step.was_probing else 0.0


@inlined
def probe_waste(step: Record) -> float:
    """About 1 if the last probe met a full link, and 0 if the rate followed it."""
    return step.probe.waste


@inlined
def window_to_path(step: Record) -> float:
    return math.asinh(4 * log_ratio(step.window, step.best_rate * calm_rtt_us(step))) / 2
