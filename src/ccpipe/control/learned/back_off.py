"""The standard answer to congestion: a cut once a round trip, and then no more than CUBIC's window.

An ECN mark always gets it (RFC 3168 §6.1.2, RFC 9002 §7.1), or a network that has met random loss
would shrug marks off. Without `rules.back_off`, a round trip's marks are only one lost packet.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type
from ccpipe.control.signals import NEVER_US, min_window_bytes

# CUBIC's C, in packets a second cubed.
_CUBIC_GAIN = 0.4
# On a short or fast path, CUBIC would take far longer than this to find room that has opened.
_BOUND_RTTS = 32

CURVE = record_type(
    last_us="i8",  # when the last event began
    uncut_packets="f8",  # the window then
    regain_s="f8",  # how long CUBIC takes to come back to that
)


@inlined
def start(curve: Record) -> None:
    curve.last_us = -NEVER_US


@inlined
def is_new(curve: Record, signals: Record) -> bool:
    """Whether the packet left after the last event began."""
    return signals.now_us - curve.last_us >= signals.rtt.latest_us


@compiled
def begin(curve: Record, rule: Record, now_us: int, packets: float) -> None:
    curve.last_us = now_us
    if rule.enabled:
        curve.uncut_packets = packets
        curve.regain_s = math.exp(math.log(packets * ((1 - rule.beta) / _CUBIC_GAIN)) / 3)


@inlined
def cut(window: Record, signals: Record, factor: float) -> None:
    window.bytes = min(window.bytes, max(factor * window.bytes, min_window_bytes(signals)))


@compiled
def max_packets(curve: Record, rule: Record, signals: Record) -> float:
    """The larger of CUBIC's curve and its Reno-friendly window (RFC 9438 §4.2 and §4.3)."""
    if not rule.enabled or curve.uncut_packets == 0:
        return math.inf
    passed_us = signals.now_us - curve.last_us
    beyond_s = passed_us / 1e6 - curve.regain_s
    cubic = curve.uncut_packets + _CUBIC_GAIN * beyond_s * beyond_s * beyond_s
    rounds = passed_us / signals.rtt.smoothed_us
    reno = rule.beta * curve.uncut_packets + 3 * (1 - rule.beta) / (1 + rule.beta) * rounds
    return max(cubic, reno) if rounds < _BOUND_RTTS else math.inf
