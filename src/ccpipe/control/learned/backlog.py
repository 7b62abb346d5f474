"""Every flow may keep a few packets in the queue, and a small flow more for its size than a large.

That is FAST TCP's law (Wei et al., 2006) as a floor, with a backlog that grows as the square root
of the window. So no flow starves while its path has no queue, and flows that see the same queue
come to the same window. Above the floor, a pull of the same form goes on evening them out, and so
does a drag on flows that keep far more in a queue of their own making.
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
# It is the flow's own, or its kind's, if the RTT follows drains this much.
_OWN_RESPONSE = 0.35
# In each step, the drag takes a share of the backlog beyond so many square roots of the window,
# but so little of the window that the network can make up for it. Drains are sometimes misread,
# and flows under a hard cap then starve beside those that took the queue for a rival's.
_DRAG_SHARE, _DRAG_ROOTS, _MAX_DRAG = 0.25, 0.75, 0.025


@inlined
def pull_packets(rule: Record, window: float) -> float:
    return rule.pull * math.sqrt(window) if rule.enabled else 0.0


@compiled
def drag_packets(step: Record, window: float) -> float:
    if step.puts_throughput_first or has_paused(step) or step.calm.response < _OWN_RESPONSE:
        return 0.0
    harmless_us = (2 * step.noise.band - 1) * step.calm.least_rtt_us
    queued = window * (1 - harmless_us / standing_rtt_us(step))
    excess = max(queued - _DRAG_ROOTS * math.sqrt(window), 0.0)
    return min(_DRAG_SHARE * excess, _MAX_DRAG * window) if step.acked > 0 else 0.0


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
