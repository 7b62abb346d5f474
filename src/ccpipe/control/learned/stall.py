"""One packet that sat out an outage stretches the stack's smoothed RTT and timeout to seconds.

These rules go by the calm RTT instead, so that the flow is back as soon as the link is.
"""

from ccpipe._jit.accelerate import Record, compiled, inlined
from ccpipe.control import pacer


@inlined
def _calm_or_handshake_us(step: Record) -> float:
    return step.calm.rtt_us if step.calm.rtt_us else step.calm.before_rtt_us


@inlined
def _patience_us(rules: Record, rtt_us: float) -> float:
    """The longest silence that a path of this RTT explains."""
    return rules.stall.patience_rtts * rtt_us + rules.stall.patience_slack_us


@inlined
def judged_rtt_us(state: Record, signals: Record) -> float:
    """An ACK's RTT, or the path's if its packet sat out a stall or the receiver held it back."""
    rtt_us, calm_us = signals.rtt.adjusted_us, _calm_or_handshake_us(state.step)
    # A silence that no packet sat out was the sender's own pause.
    if min(signals.now_us - state.heard_us, rtt_us) > _patience_us(state.rules, calm_us):
        state.stalled_until_us = signals.now_us
    state.heard_us = signals.now_us
    is_odd = signals.ack_is_delayed or signals.now_us - state.stalled_until_us < rtt_us
    return min(rtt_us, calm_us) if is_odd else rtt_us


@inlined
def pacing_rate(step: Record, rules: Record, window: Record, signals: Record) -> float:
    """0 unless the smoothed RTT is stale. The pacer then goes by that RTT."""
    if not rules.stall.enabled:
        return 0.0
    rtt, calm_us = signals.rtt, _calm_or_handshake_us(step)
    max_us = _patience_us(rules, min(rtt.latest_us, calm_us))
    max_us = min(max_us, rules.stall.pacing_rtts * max(rtt.latest_us, calm_us))
    gain = pacer.SLOW_START_GAIN if window.slow_start else pacer.GAIN
    return gain * window.bytes / max_us if rtt.smoothed_us > max_us else 0.0


@compiled
def is_gap(step: Record, rules: Record, signals: Record, silence_us: int) -> bool:
    """Whether a silence is only a gap between ACKs, which says nothing of the path."""
    usual_us = rules.stall.gap_rtts * signals.rtt.latest_us
    patience_us = _patience_us(rules, _calm_or_handshake_us(step))
    return rules.stall.enabled and silence_us < min(usual_us, patience_us)


@compiled
def nudges(state: Record, signals: Record) -> bool:
    """Whether the silence has grown long enough to let one more packet out."""
    step, rules = state.step, state.rules
    if not rules.nudge.enabled:
        return False
    if step.acked > 0:
        state.nudged_us = 0
    first_us = signals.now_us - step.calm.calmest_us  # until an ACK, that is the start
    silence_us = step.silence_us if signals.delivered_bytes else first_us
    patience_us = _patience_us(rules, _calm_or_handshake_us(step))
    if silence_us <= max(state.nudged_us + patience_us, rules.nudge.backoff * state.nudged_us):
        return False
    state.nudged_us = silence_us
    return True
