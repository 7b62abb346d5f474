"""Bounds on a policy's window. They hold whatever the network answers, NaN included."""

import math

from ccpipe._jit.accelerate import Record, compiled
from ccpipe.control.learned import backlog
from ccpipe.control.learned.probe import RESTING
from ccpipe.control.learned.step import calm_rtt_us, is_window_idle
from ccpipe.control.signals import MIN_WINDOW_PACKETS

# Under `rules.ceiling`, a flow that keeps losing more shrinks its window by what it loses.
_FLOOD_SHARE = 0.2


@compiled
def _is_cut_futile(step: Record, rules: Record) -> bool:
    """A network that cuts by a little in each such step would starve within a minute."""
    calm, rule = step.calm, rules.futile_cuts
    band = rule.noises * step.noise.size
    is_noise = step.recent_excess < band and step.mean_rtt_us < (1 + band) ** 2 * calm.rtt_us
    has_risen = calm.rtt_us > rule.foreign_rtts * calm.least_rtt_us + rules.calm.slack_us
    return step.lost == 0 and (is_noise or (has_risen and calm.response < rule.foreign_response))


@compiled
def _is_loss_heavy(step: Record, rule: Record) -> bool:
    loss = step.recent_lost / (step.recent_lost + step.recent_acked + 1e-9)
    is_heavy = loss > rule.share and step.recent_lost > rule.packets
    return rule.enabled and is_heavy and step.steps_since_loss < rule.quiet_steps


@compiled
def _is_loss_lasting(step: Record, rules: Record) -> bool:
    """A flow with few packets cuts its ceiling too seldom to end a flood that way."""
    rule = rules.lasting_loss
    share = rule.share if rule.enabled else _FLOOD_SHARE
    lasting = max(share * (step.long_lost + step.long_acked), rule.packets)
    goes_on = step.lost > share / 2 * (step.lost + step.acked)
    return (rule.enabled or rules.ceiling.enabled) and step.long_lost > lasting and goes_on


@compiled
def bounded_window(step: Record, rules: Record, window: float, wanted: float) -> float:
    """`wanted`, in place of `window`, as far as is safe. Both are in packets."""
    guard, least_rtt_us = rules.guard, step.calm.least_rtt_us
    if not math.isfinite(wanted):
        wanted = window / 2
    if rules.backlog.enabled:
        wanted -= backlog.drag_packets(step, window)
        wanted = max(wanted, backlog.min_packets(step, rules, window))
    is_climbing = step.probe.phase != RESTING and step.probe.follows_win
    if is_climbing or (rules.futile_cuts.enabled and _is_cut_futile(step, rules)):
        wanted = max(wanted, window)
    # The next message may need an unused window, which does no harm unless a queue stands.
    if step.is_unused and step.min_rtt_us < rules.app_limited.harmless_rtts * least_rtt_us:
        return window
    rtt_us = calm_rtt_us(step)
    if step.calm.rtt_us:  # a flood would raise the calm RTT, and with it its own limit
        rtt_us = min(rtt_us, guard.max_calm_rise * least_rtt_us)
    path_packets = guard.max_bdps * step.long_best_rate * max(rtt_us, guard.min_bdp_rtt_us)
    limit = guard.free_packets + min(path_packets, guard.max_gain * window)
    if rules.backlog.enabled:  # behind a queue, several steps pass in one round trip
        limit = min(limit, window + step.acked + 1)
    # An unused window has proved nothing, nor has one that nobody answers.
    is_silent = step.silence_us > guard.silence_rtts * step.last_rtt_us + guard.silence_us
    if is_window_idle(step) or is_silent:
        limit = min(limit, window)
    if _is_loss_heavy(step, rules.heavy_loss) or _is_loss_lasting(step, rules):
        limit = min(limit, window * (step.acked + 1) / (step.acked + step.lost + 1))
    return max(min(wanted, limit), float(MIN_WINDOW_PACKETS))
