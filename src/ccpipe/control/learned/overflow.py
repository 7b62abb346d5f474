"""A small window that often loses packets behind a queue backs off as for a mark.

It has too few packets for the ceiling's statistics. It backs off only as far as empties the queue,
so random loss costs it nothing.
"""

import math

from ccpipe._jit.accelerate import Record, compiled
from ccpipe.control.learned import back_off, ceiling
from ccpipe.control.learned.step import empty_rtt_us, standing_rtt_us

# A larger window is left to the ceiling, or light random loss beside a rival's queue would hold it.
_SMALL_PACKETS = 60


@compiled
def on_loss(state: Record, window: Record, signals: Record) -> None:
    step, rule = state.step, state.rules.back_off
    packets = window.bytes / signals.packet_bytes / step.cwnd_gain
    is_often = ceiling.is_over(step.ceiling, state.rules.ceiling, step.long_lost, step.long_acked)
    unqueued = empty_rtt_us(step) / signals.rtt.adjusted_us
    is_small = packets < _SMALL_PACKETS
    if is_often and is_small and unqueued < 1 and back_off.is_new(state.overflows, signals):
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
