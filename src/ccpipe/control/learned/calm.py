"""The calm RTT: the least mean RTT of a step, since the flow last drained its own queue.

Means, unlike single samples, keep the delay that jitter and bursts add to every packet. And what
a drain can't remove is not the flow's own queue, so a longer path or a rival can't starve it.

The next drain comes a period after the calmest step. Flows that share a queue all see its deepest
dip, so they come to drain together, and agree on the calm RTT.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type

# These define features, so they are no settings: `response` averages about two drains, and
# `variation` four. A response over 1 is noise, so one sample counts for at most 1.5.
_RESPONSE_WEIGHT, _VARIATION_WEIGHT, _MAX_RESPONSE = 1 / 2, 1 / 4, 1.5
# Enough to take the shortest period that the settings allow to the longest.
_MAX_DOUBLINGS = 24
# For so many steps after it last had nothing to send, a sender counts as one of messages.
_PAUSE_STEPS = 50
# The least calm RTT may be a handshake's, whose small packets pass a little sooner than full ones.
EMPTY_RTTS = 1.04

STEADY, DRAINING, WATCHING = range(3)

CALM = record_type(
    rtt_us="f8",  # 0 until a step has had an ACK
    least_rtt_us="f8",  # of the whole connection
    change="f8",  # the logarithm of what the last drain did to `rtt_us`
    variation="f8",  # the recent size of those changes
    response="f8",  # how far the RTT follows a drain: the flow's share of a queue that outlasts it
    phase="i8",
    cwnd_gain="f8",  # the share of the window that may be used while DRAINING
    since_us="i8",  # of the phase. Its end goes by later RTTs, since the first may be a stall's
    high_steps="i8",
    calmest_us="i8",  # when the least RTT since the last drain began was seen
    before_rtt_us="f8",  # the mean as the drain began, and the least since
    drained_rtt_us="f8",
    uncut_window="f8",  # the largest since the last drain, loss or calm step
)


@compiled
def start(calm: Record, now_us: int, handshake_rtt_us: float) -> None:
    calm.calmest_us = now_us
    calm.before_rtt_us = handshake_rtt_us


@compiled
def update(calm: Record, rules: Record, now_us: int, mean_rtt_us: float) -> None:
    """Takes in the mean RTT of a step that had ACKs."""
    if calm.rtt_us == 0:  # the first packets may have waited out a stall
        max_us = rules.calm.first_rtts * calm.before_rtt_us + rules.calm.first_slack_us
        calm.rtt_us = calm.least_rtt_us = calm.drained_rtt_us = min(mean_rtt_us, max_us)
    if mean_rtt_us < calm.drained_rtt_us:
        calm.drained_rtt_us = mean_rtt_us
        calm.calmest_us = now_us
    calm.rtt_us = min(calm.rtt_us, mean_rtt_us)
    calm.least_rtt_us = min(calm.least_rtt_us, mean_rtt_us)


@inlined
def has_paused(step: Record) -> bool:
    return step.steps_since_pause < _PAUSE_STEPS


@inlined
def round_us(mean_rtt_us: float, step_us: int) -> int:
    """Half a step short of an RTT, since steps end only now and then."""
    return int(max(mean_rtt_us - step_us / 2, step_us / 2))


@compiled
def advance(step: Record, rules: Record, now_us: int, step_us: int) -> None:
    """Begins or ends a drain, as a step that had ACKs ends."""
    calm, drain, mean_rtt_us = step.calm, rules.drain, step.mean_rtt_us
    is_cut_in_vain = _is_cut_in_vain(step, rules)
    past_round_us = now_us - calm.since_us - round_us(mean_rtt_us, step_us)
    if calm.phase == STEADY:
        is_high = mean_rtt_us > drain.high_rtts * max(calm.rtt_us, calm.before_rtt_us)
        calm.high_steps = calm.high_steps + 1 if is_high else 0
        is_due = now_us >= calm.calmest_us + _period_us(drain, step_us)
        if rules.backlog.enabled and has_paused(step):  # the pause has drained its queue
            is_due = False
        if is_due or calm.high_steps >= drain.high_steps or is_cut_in_vain:
            calm.phase, calm.high_steps = DRAINING, 0
            calm.cwnd_gain = max(drain.cwnd_gain * calm.rtt_us / mean_rtt_us, drain.min_cwnd_gain)
            calm.before_rtt_us = calm.drained_rtt_us = mean_rtt_us
            calm.since_us = calm.calmest_us = now_us
    elif calm.phase == DRAINING:
        if past_round_us >= (drain.steps - 1) * step_us:
            calm.phase, calm.since_us = WATCHING, now_us
    elif past_round_us >= 0:
        calm.phase = STEADY
        calm.change = math.log(calm.drained_rtt_us / calm.rtt_us)
        calm.variation += (abs(calm.change) - calm.variation) * _VARIATION_WEIGHT
        response = math.log(calm.drained_rtt_us / calm.before_rtt_us) / math.log(calm.cwnd_gain)
        calm.response += (min(response, _MAX_RESPONSE) - calm.response) * _RESPONSE_WEIGHT
        calm.rtt_us = calm.drained_rtt_us


@compiled
def _period_us(drain: Record, step_us: int) -> int:
    """It grows by doubling, so that the drains of flows with unlike steps stay in phase."""
    period_us = drain.min_period_us
    for _ in range(_MAX_DOUBLINGS):
        if period_us >= drain.min_period_steps * step_us:
            break
        period_us *= 2
    return period_us


@compiled
def _is_cut_in_vain(step: Record, rules: Record) -> bool:
    """Whether cuts have failed to end a queue, which then may be none of the flow's own."""
    calm, drain = step.calm, rules.drain
    is_calm = step.mean_rtt_us < rules.calm.rtts * calm.rtt_us + rules.calm.slack_us
    if calm.phase != STEADY or step.lost > 0 or is_calm:
        calm.uncut_window = step.window
    calm.uncut_window = max(calm.uncut_window, step.window)
    return step.window < drain.cut_share * calm.uncut_window and calm.response < drain.cut_response
