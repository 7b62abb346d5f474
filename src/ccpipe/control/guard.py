"""Bounds on a policy's window. They hold whatever the network answers, NaN included."""

import math

from ccpipe.accelerate import Record, compiled
from ccpipe.control.signals import MIN_WINDOW_PACKETS
from ccpipe.control.step import calm_rtt_us

MAX_FACTOR = 2.0
HEAVY_LOSS = 0.2
HEAVY_LOSS_PACKETS = 2.0
# Under the second rules, heavy loss is over after so many steps with none.
QUIET_STEPS = 3
# The window is at most FREE_PACKETS plus this many times what the path has been seen to hold.
MAX_BDPS = 12
FREE_PACKETS = 32
MIN_BDP_RTT_US = 25_000
MAX_CALM_RISE = 4
HARMLESS_RTTS = 1.5


@compiled
def bounded_window(step: Record, window: float, factor: float, added: float) -> float:
    """`window` × `factor` + `added`, in packets, as far as is safe."""
    wanted = window * factor + added
    if not math.isfinite(wanted):
        wanted = window / 2
    # The next message may need an unused window, which does no harm unless a queue stands.
    if step.is_unused and step.min_rtt_us < HARMLESS_RTTS * step.calm.least_rtt_us:
        return window
    rtt_us = calm_rtt_us(step)
    if step.calm.rtt_us:  # a flood would raise the calm RTT, and with it its own limit
        rtt_us = min(rtt_us, MAX_CALM_RISE * step.calm.least_rtt_us)
    limit = FREE_PACKETS + MAX_BDPS * step.long_best_rate * max(rtt_us, MIN_BDP_RTT_US)
    limit = min(limit, MAX_FACTOR * window + FREE_PACKETS)
    if step.peak_in_flight < step.window * step.held / 2:  # an unused window has proved nothing
        limit = min(limit, window)
    if step.silence_us > 4 * step.last_rtt_us + 250_000:  # nor has one that nobody answers
        limit = min(limit, window)
    loss = step.recent_lost / (step.recent_lost + step.recent_acked + 1e-9)
    is_over = step.drains and step.steps_since_loss >= QUIET_STEPS
    if loss > HEAVY_LOSS and step.recent_lost > HEAVY_LOSS_PACKETS and not is_over:
        limit = min(limit, window * (step.acked + 1) / (step.acked + step.lost + 1))
    return max(min(wanted, limit), float(MIN_WINDOW_PACKETS))
