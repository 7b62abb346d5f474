"""Features of packet loss."""

import math

from ccpipe._jit.accelerate import Record, inlined
from ccpipe.control.learned.features.delay import queue_scale
from ccpipe.control.learned.step import log_ratio


@inlined
def _loss_scale(lost: float, acked: float) -> float:
    return math.log1p(100 * lost / (lost + acked + 1e-9)) / 2


@inlined
def loss_share(step: Record) -> float:
    return _loss_scale(step.lost, step.acked)


@inlined
def loss_recent(step: Record) -> float:
    return _loss_scale(step.recent_lost, step.recent_acked)


@inlined
def loss_long(step: Record) -> float:
    return _loss_scale(step.long_lost, step.long_acked)


@inlined
def usual_loss(step: Record) -> float:
    return _loss_scale(step.ceiling.usual_loss, 1 - step.ceiling.usual_loss)


@inlined
def ceiling_use(step: Record) -> float:
    """Over 0 once the window would send faster than the ceiling allows."""
    if step.ceiling_rate == 0:
        return -1.0
    return max(2 * log_ratio(step.window / step.mean_rtt_us, step.ceiling_rate), -1.0)


@inlined
def since_loss(step: Record) -> float:
    return math.log1p(min(step.steps_since_loss, 100.0)) / 2 - 1


@inlined
def queue_at_loss(step: Record) -> float:
    return queue_scale(step.queue_at_loss)


@inlined
def window_to_loss(step: Record) -> float:
    if step.window_at_loss == 0:
        return 0.0
    return math.asinh(8 * log_ratio(step.window, step.window_at_loss)) / 2
