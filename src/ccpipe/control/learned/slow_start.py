"""The window doubles in each round trip, until the RTT rises, or a mark or a loss ends it.

One high RTT may be a delayed ACK, or jitter. With `rules.second_look`, it only sets the window
aside, and any low RTT of a packet that was then in flight brings that back.
"""

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type
from ccpipe.control import pacer
from ccpipe.control.learned.step import calm_or_least_us
from ccpipe.control.signals import INITIAL_WINDOW_PACKETS, min_window_bytes

# Of the window. Slow start has at most doubled it since a packet in flight left.
_LEAST_KEPT = 0.4

SLOW_START = record_type(
    aside_bytes="f8",  # the window before the RTT rose; 0 while it is low
    met_bytes="i8",  # the flight that met the queue
    ends_bytes="i8",  # it ends once so much has been delivered or lost
    is_restart="?",  # whether a timeout began it, for a flow that had left it
    recent_lost="f8",  # these two are the step's from before that timeout
    long_lost="f8",
)


@compiled
def on_ack(state: Record, window: Record, signals: Record) -> None:
    own = state.slow_start
    if not _is_high(state, signals):
        window.bytes, own.aside_bytes = max(window.bytes, own.aside_bytes), 0.0
        _grow(state, window, signals)
        return
    is_first = own.aside_bytes == 0
    if is_first:  # the window has grown for an RTT since this packet met the queue
        own.met_bytes = max(signals.packet.in_flight_bytes, 2 * min_window_bytes(signals))
    if is_first and state.rules.second_look.enabled:
        # A smaller flight, after a pause or a timeout, didn't make that queue by itself.
        own.met_bytes = max(own.met_bytes, int(_LEAST_KEPT * window.bytes))
        own.aside_bytes, own.ends_bytes = window.bytes, signals.sent_bytes
        kept_bytes = max(own.met_bytes, INITIAL_WINDOW_PACKETS * signals.packet_bytes)
        window.bytes = min(window.bytes, kept_bytes)
    elif is_first or signals.sent_bytes - signals.in_flight_bytes >= own.ends_bytes:
        window.bytes, window.slow_start = min(window.bytes, own.met_bytes), False


@inlined
def _is_high(state: Record, signals: Record) -> bool:
    rule, look, rtt_us = state.rules.slow_start, state.rules.second_look, state.tally.last_rtt_us
    if not look.enabled:
        return rtt_us > rule.exit_rtts * signals.rtt.min_us + rule.exit_slack_us
    empty_us = calm_or_least_us(state.step, signals)
    rise_us = (rule.exit_rtts - 1) * empty_us + rule.exit_slack_us
    smoothed_us = signals.rtt.smoothed_us
    is_borne_out = smoothed_us > empty_us + look.smoothed_share * rise_us
    return rtt_us > empty_us + rise_us and is_borne_out


@inlined
def _grow(state: Record, window: Record, signals: Record) -> None:
    before_bytes = state.step.peak_in_flight * signals.packet_bytes
    if window.bytes < 2 * max(state.tally.peak_in_flight_bytes, before_bytes):
        max_bytes = state.rules.max_window_packets * signals.packet_bytes * state.step.cwnd_gain
        window.bytes = min(window.bytes + signals.acked_bytes, max_bytes)


@inlined
def pacing_rate(step: Record, window: Record, signals: Record) -> float:
    """One delayed ACK stretches the smoothed RTT for long, so this goes by the path's."""
    rtt_us = min(signals.rtt.smoothed_us, step.noise.band * calm_or_least_us(step, signals))
    return pacer.SLOW_START_GAIN * window.bytes / rtt_us


@inlined
def on_timeout(state: Record, window: Record, signals: Record) -> None:
    """RFC 9002 §7.6.2, whatever the network would say."""
    own = state.slow_start
    if not window.slow_start:
        own.recent_lost, own.long_lost = state.step.recent_lost, state.step.long_lost
    own.is_restart, own.aside_bytes = own.is_restart or not window.slow_start, 0.0
    window.bytes, window.slow_start = min_window_bytes(signals), state.rules.slow_start.enabled
    state.step.cwnd_gain = 1


@inlined
def undo_timeout(state: Record, window: Record) -> None:
    """Nothing was lost after all. The transport puts the window back."""
    own, step = state.slow_start, state.step
    if own.is_restart:
        window.slow_start = own.is_restart = False
        state.tally.lost_bytes, step.cwnd_gain = 0, 1.0
        step.recent_lost = min(step.recent_lost, own.recent_lost)
        step.long_lost = min(step.long_lost, own.long_lost)
