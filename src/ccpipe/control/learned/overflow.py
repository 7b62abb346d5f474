"""A small window that often loses packets behind a queue backs off as for a mark.

It has too few packets for the ceiling's statistics. It backs off only as far as empties the queue,
so random loss costs it nothing.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined
from ccpipe.control.learned import back_off, ceiling
from ccpipe.control.learned.step import LONG, empty_rtt_us, standing_rtt_us

# A larger window is left to the ceiling, or light random loss beside a rival's queue would hold it.
_SMALL_PACKETS = 60
# So much loss is too much, unless a test has shown it to be random.
_OFTEN_SHARE = 0.02


@inlined
def _is_often(state: Record, signals: Record) -> bool:
    step = state.step
    lost = step.long_lost + LONG * (state.tally.lost_bytes / signals.packet_bytes)
    if lost > _OFTEN_SHARE * (lost + step.long_acked) and not step.ceiling.is_random:
        return True
    return ceiling.is_over(step.ceiling, state.rules.ceiling, step.long_lost, step.long_acked)


@inlined
def _unqueued(state: Record, window: Record, signals: Record) -> float:
    """The share of the window that is not queued. A lost tail shows only once its queue is gone."""
    rtt, rule = signals.rtt, state.rules.slow_start
    share = empty_rtt_us(state.step) / max(rtt.adjusted_us, rtt.smoothed_us, state.step.last_rtt_us)
    if window.slow_start:  # the first calm RTT may hold the first window's own queue
        return min(share, (rule.exit_rtts * rtt.min_us + rule.exit_slack_us) / rtt.smoothed_us)
    return share


@compiled
def on_loss(state: Record, window: Record, signals: Record) -> None:
    step, rule = state.step, state.rules.back_off
    packets = window.bytes / signals.packet_bytes / step.cwnd_gain
    if packets >= _SMALL_PACKETS or not back_off.is_new(state.overflows, signals):
        return
    unqueued = _unqueued(state, window, signals)
    if unqueued < 1 and _is_often(state, signals):
        back_off.begin(state.overflows, rule, signals.now_us, packets)
        back_off.cut(window, signals, max(rule.beta, unqueued))
        window.slow_start = False


@compiled
def max_packets(state: Record, signals: Record) -> float:
    unqueued = empty_rtt_us(state.step) / standing_rtt_us(state.step)
    if unqueued > 1:
        return math.inf
    cubic = back_off.max_packets(state.overflows, state.rules.back_off, signals)
    return max(cubic, unqueued * state.step.window)
