"""Every flow may keep a few packets in the queue, and a small flow more for its size than a large.

That is FAST TCP's law (Wei et al., 2006) as a floor, with a backlog that grows as the square root
of the window. So no flow starves while its path has no queue, and flows that see the same queue
come to the same window. A pull of the same form goes on evening them out above the floor.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined
from ccpipe.control.learned import ceiling
from ccpipe.control.learned.calm import has_paused
from ccpipe.control.learned.step import calm_rtt_us, empty_rtt_us, standing_rtt_us

# The floor alone grows a window by at most this factor in a step.
_MAX_GAIN = 1.1
# Inside a site, the hosts' own delays swamp a queue this short.
_SITE_US = 650
# A queue is a rival's if so much of it outlasts a drain, and the RTT follows drains so little.
_RIVAL_RTTS, _RIVAL_RESPONSE = 1.1, 0.3


@inlined
def pull_packets(rule: Record, window: float) -> float:
    return rule.pull * math.sqrt(window) if rule.enabled else 0.0


@inlined
def _meets_rival(step: Record) -> bool:
    """Giving way to such a queue would not shorten it, so the flow grows until it loses."""
    is_lasting = step.calm.rtt_us > _RIVAL_RTTS * empty_rtt_us(step)
    return is_lasting and step.calm.response < _RIVAL_RESPONSE and step.lost == 0


@compiled
def min_packets(step: Record, rules: Record, window: float) -> float:
    """0 for a flow that has no news, or that loses more than chance can explain."""
    rule, calm_us = rules.backlog, calm_rtt_us(step)
    if step.acked == 0 or ceiling.is_to_blame(step, rules.ceiling):
        return 0.0
    band = step.noise.band + (rule.pause_rtts if has_paused(step) else 0.0)
    harmless_us = max(band * calm_us, calm_us / 2 + _SITE_US)
    gain = min(harmless_us / standing_rtt_us(step), _MAX_GAIN)
    backlog = rule.packets * math.sqrt(window)
    floor = gain * window + backlog
    if _meets_rival(step):
        floor = max(floor, window + backlog * min(step.acked / window, 1.0))
    return floor
