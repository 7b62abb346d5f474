"""How much a step's mean RTT goes up and down by chance.

A queue fills or empties over several steps, where noise turns at once. So only turns count.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, record_type

# The span is that of the long best rate. A larger turn is a change of path, and not noise.
SPAN_STEPS = 100
MAX_TURN = 0.5
# The band is about two standard deviations wide, and never less than a hundredth.
_LEAST_BAND, _BAND_SIZES = 1.01, 3

NOISE = record_type(
    last_rtt_us="f8",
    move="f8",  # this and `size` are of the RTT's logarithm
    size="f8",  # about 0.6 standard deviations
    band="f8",  # an RTT within this factor of the calm one shows no queue
    steps="i8",
)


@compiled
def start(noise: Record) -> None:
    noise.band = _LEAST_BAND


@compiled
def update(noise: Record, mean_rtt_us: float, is_undisturbed: bool) -> None:
    """Takes in a step that had ACKs. The turns that drains and probes make don't count."""
    move = math.log(mean_rtt_us / noise.last_rtt_us) if noise.last_rtt_us else 0.0
    if is_undisturbed:
        noise.steps = min(noise.steps + 1, SPAN_STEPS)
        turn = min(abs(move), abs(noise.move), MAX_TURN) if move * noise.move < 0 else 0.0
        noise.size += (turn - noise.size) / noise.steps
        noise.band = _LEAST_BAND + _BAND_SIZES * noise.size
    noise.last_rtt_us, noise.move = mean_rtt_us, move
