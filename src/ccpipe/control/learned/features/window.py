"""Features of the window and of the policy's own actions."""

import math

from ccpipe._jit.accelerate import Record, inlined
from ccpipe.control.learned.step import log_ratio

_USUAL_PACKETS = 128


@inlined
def tempered(packets: float) -> float:
    """Beyond the usual it grows as a fourth root, so that vast windows look like familiar ones."""
    return min(packets, _USUAL_PACKETS * math.sqrt(math.sqrt(packets / _USUAL_PACKETS)))


@inlined
def tempered_window(step: Record) -> float:
    return math.log(tempered(step.window) / 32)


@inlined
def window(step: Record) -> float:
    return math.log(min(step.window, 2048.0) / 64) / 2


@inlined
def window_use(step: Record) -> float:
    return 2 * min(step.in_flight / step.window, 2.0) - 2


@inlined
def window_to_bdp(step: Record) -> float:
    return math.asinh(4 * log_ratio(step.window, step.best_rate * step.base_rtt_us)) / 2


@inlined
def last_change(step: Record) -> float:
    return math.asinh(16 * step.log_change) / 2


@inlined
def recent_change(step: Record) -> float:
    return math.asinh(32 * step.recent_log_change) / 2


@inlined
def age(step: Record) -> float:
    return math.log(min(step.number, 64)) / 2 - 1


@inlined
def unused(step: Record) -> float:
    """The recent share of steps in which the sender had too little to fill half the window."""
    return 2 * step.recent_unused


@inlined
def since_pause(step: Record) -> float:
    """A sender that has had nothing to send cares for how soon its messages arrive."""
    return 3 - math.log1p(min(step.steps_since_pause, 400.0)) / 2


@inlined
def aim(step: Record) -> float:
    return 1.0 if step.puts_throughput_first else 0.0
