"""A policy's step: what is tallied while it lasts, and the summary that features read."""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type
from ccpipe.control.filters import EXTREME, windowed_max, windowed_min
from ccpipe.control.learned import calm, ceiling, noise, probe

# These define the features, so they are no settings: to change one, raise those features' versions.
# The best rate spans a little more than BBR's ten rounds. The other spans were chosen by trial.
BEST_RATE_STEPS = 15
LONG_BEST_RATE_STEPS = 100
FLOOR_RTT_STEPS = 60
# The weight of the newest step in the recent averages, as in TCP's smoothed RTT, and in the long.
RECENT = 1 / 8
LONG = 1 / 48
# A step's sums count bytes in these units, to fit fixed point. Powers of two cost no precision.
_RTT_UNIT_BYTES, _RATE_UNIT_BYTES = 2**20, 2**16

TALLY = record_type(
    started_us="i8",
    sent_before_bytes="i8",
    acks="i8",
    acked_bytes="i8",
    lost_bytes="i8",
    rtt_sum="f8",  # this and `rate_sum` are weighted by bytes
    rate_sum="f8",
    min_rtt_us="f8",
    largest_ack_bytes="i8",
    peak_in_flight_bytes="i8",
    last_ack_us="i8",
    last_rtt_us="f8",  # as `stall` judged it
    has_paused="?",
    first_bytes="i8",  # the connection's first window
)
# Sizes are in packets, and rates in packets a microsecond. RTTs carry over a step with no ACK.
STEP = record_type(
    number="i8",
    sent="f8",
    acked="f8",
    lost="f8",
    window="f8",
    in_flight="f8",
    peak_in_flight="f8",
    largest_ack="f8",
    base_rtt_us="f8",  # the least of the connection
    floor_rtt_us="f8",  # the least of the last FLOOR_RTT_STEPS
    mean_rtt_us="f8",
    min_rtt_us="f8",
    last_rtt_us="f8",
    previous_rtt_us="f8",
    silence_us="f8",
    rate="f8",
    best_rate="f8",
    long_best_rate="f8",
    log_change="f8",  # what the last action did to the window
    recent_log_change="f8",
    recent_rate="f8",
    rate_variation="f8",
    recent_largest_ack="f8",
    recent_acked="f8",
    recent_lost="f8",
    long_acked="f8",
    long_lost="f8",
    recent_queue="f8",  # these are queueing delay over the base RTT
    long_queue="f8",
    peak_queue="f8",
    queue_at_loss="f8",
    window_at_loss="f8",
    steps_since_loss="f8",
    steps_since_drained="f8",
    best_rates=EXTREME,
    long_best_rates=EXTREME,
    floor_rtts=EXTREME,
    used_steps="i8",  # the clock of the best rates
    puts_throughput_first="?",
    is_unused="?",
    recent_unused="f8",
    steps_since_pause="f8",  # since the sender last had nothing to send
    recent_excess="f8",  # queueing delay over the calm RTT
    recent_spread="f8",
    noise=noise.NOISE,
    calm=calm.CALM,
    ended_phase="i8",  # the drain's, during the step
    probe=probe.PROBE,
    was_probing="?",  # during the step
    ceiling=ceiling.CEILING,
    ceiling_rate="f8",  # 0 while there is none
    cwnd_gain="f8",  # what the sender may use, over `window`
)


@inlined
def calm_rtt_us(step: Record) -> float:
    return step.calm.rtt_us if step.calm.rtt_us else step.base_rtt_us


@inlined
def calm_or_least_us(step: Record, signals: Record) -> float:
    """As `calm_rtt_us`, but also before the first step has ended."""
    return step.calm.rtt_us if step.calm.rtt_us else signals.rtt.min_us


@inlined
def empty_rtt_us(step: Record) -> float:
    """The longest RTT that shows no queue at all, not even another flow's."""
    band = max(step.noise.band, calm.EMPTY_RTTS)
    return band * step.calm.least_rtt_us if step.calm.rtt_us else math.inf


@inlined
def standing_rtt_us(step: Record) -> float:
    """A standing queue raises the least RTT too, where jitter and bursts raise only the mean."""
    return (step.min_rtt_us + step.mean_rtt_us) / 2


@inlined
def is_window_idle(step: Record) -> bool:
    """Whether the sender used under half of what it might."""
    return step.peak_in_flight < step.window * step.cwnd_gain / 2


@compiled
def begin(tally: Record, rules: Record, step: Record, signals: Record) -> int:
    """Starts a step, and gives the time at which it ends."""
    tally.started_us = signals.now_us
    tally.sent_before_bytes = signals.sent_bytes
    tally.acked_bytes = tally.lost_bytes = tally.largest_ack_bytes = 0
    tally.acks = tally.peak_in_flight_bytes = 0
    tally.rtt_sum = tally.rate_sum = 0.0
    tally.min_rtt_us, tally.has_paused = 1e18, False
    if signals.delivered_bytes == 0:
        tally.last_ack_us = signals.now_us
    return signals.now_us + length_us(rules, step, signals)


@inlined
def length_us(rules: Record, step: Record, signals: Record) -> int:
    rule, floor_us = rules.step, rules.step.floor_ms * 1000
    if rule.floor_packets:
        carrying_us = rule.floor_packets / step.long_best_rate if step.long_best_rate else 1.0
        # In a silence the steps grow again, as no packets pay for them.
        floor_us = min(floor_us, max(carrying_us, step.silence_us, 1.0))
    return int(
        min(max(rule.rtts * calm_or_least_us(step, signals), floor_us), rule.ceiling_ms * 1000)
    )


@inlined
def count_ack(tally: Record, signals: Record, rtt_us: float) -> None:
    tally.acks += 1
    tally.last_rtt_us = rtt_us
    # Linux calls every first flight limited, and a QUIC handshake is too.
    is_past_first = signals.delivered_bytes > tally.first_bytes + signals.packet_bytes
    tally.has_paused |= signals.app_limited and is_past_first
    tally.acked_bytes += signals.acked_bytes
    tally.rtt_sum += rtt_us * (signals.acked_bytes / _RTT_UNIT_BYTES)
    tally.rate_sum += signals.delivery_rate * (signals.acked_bytes / _RATE_UNIT_BYTES)
    tally.min_rtt_us = min(tally.min_rtt_us, rtt_us)
    tally.largest_ack_bytes = max(tally.largest_ack_bytes, signals.acked_bytes)
    tally.peak_in_flight_bytes = max(tally.peak_in_flight_bytes, signals.prior_in_flight_bytes)
    tally.last_ack_us = signals.now_us


@compiled
def summarise(step: Record, tally: Record, rules: Record, window: Record, signals: Record) -> None:
    step.number += 1
    step.sent = _packets(signals, signals.sent_bytes - tally.sent_before_bytes)
    step.acked = _packets(signals, tally.acked_bytes)
    step.lost = _packets(signals, tally.lost_bytes)
    step.window = _packets(signals, window.bytes) / step.cwnd_gain
    step.in_flight = _packets(signals, signals.in_flight_bytes)
    step.peak_in_flight = max(_packets(signals, tally.peak_in_flight_bytes), step.in_flight)
    step.largest_ack = _packets(signals, tally.largest_ack_bytes)
    step.silence_us = signals.now_us - tally.last_ack_us
    step.base_rtt_us = signals.rtt.min_us
    step.previous_rtt_us = step.last_rtt_us if step.number > 1 else step.base_rtt_us
    is_judged = rules.second_look.enabled and tally.last_rtt_us > 0
    step.last_rtt_us = tally.last_rtt_us if is_judged else signals.rtt.adjusted_us
    step.rate = 0
    if step.acked > 0:
        step.mean_rtt_us = tally.rtt_sum / (tally.acked_bytes / _RTT_UNIT_BYTES)
        step.min_rtt_us = tally.min_rtt_us
        step.rate = _packets(signals, tally.rate_sum / (tally.acked_bytes / _RATE_UNIT_BYTES))
    else:
        step.mean_rtt_us = step.min_rtt_us = step.last_rtt_us
    if rules.app_limited.enabled:
        step.is_unused = is_window_idle(step) and signals.app_limited and step.lost == 0
        step.recent_unused += (step.is_unused - step.recent_unused) * RECENT
    step.steps_since_pause = 0 if tally.has_paused else step.steps_since_pause + 1
    step.ended_phase = step.calm.phase
    step.was_probing = step.probe.phase != probe.RESTING
    step.probe.won = 1
    if rules.calm.enabled and step.acked > 0:
        _follow_path(step, rules, window, signals)
    if rules.ceiling.enabled:
        ceiling.end_step(step, rules.ceiling, signals)
    _remember(step)


@inlined
def _packets(signals: Record, size_bytes: float) -> float:
    return size_bytes * (1 / signals.packet_bytes)


@compiled
def _follow_path(step: Record, rules: Record, window: Record, signals: Record) -> None:
    calm.update(step.calm, rules, signals.now_us, step.mean_rtt_us)
    step_us = length_us(rules, step, signals)
    if rules.drain.enabled:
        calm.advance(step, rules, signals.now_us, step_us)
    is_undisturbed = step.ended_phase == calm.STEADY and not step.was_probing
    noise.update(step.noise, step.mean_rtt_us, is_undisturbed)
    if rules.probe.enabled:
        probe.advance(step, rules, signals.now_us, step_us, window.slow_start)
    excess = step.mean_rtt_us / step.calm.rtt_us - 1
    step.recent_excess += (excess - step.recent_excess) * RECENT
    spread = 1 - step.min_rtt_us / step.mean_rtt_us
    step.recent_spread += (spread - step.recent_spread) * RECENT


@compiled
def _remember(step: Record) -> None:
    step.used_steps += not step.is_unused
    number, used = step.number, step.used_steps
    step.best_rate = windowed_max(step.best_rates, used, BEST_RATE_STEPS, step.rate)
    step.long_best_rate = windowed_max(step.long_best_rates, used, LONG_BEST_RATE_STEPS, step.rate)
    step.floor_rtt_us = windowed_min(step.floor_rtts, number, FLOOR_RTT_STEPS, step.min_rtt_us)
    step.recent_rate += (step.rate - step.recent_rate) * RECENT
    if step.recent_rate > 0:
        deviation = min(abs(step.rate / step.recent_rate - 1), 1.0)
        step.rate_variation += (deviation - step.rate_variation) * RECENT
    step.recent_log_change += (step.log_change - step.recent_log_change) * RECENT
    step.recent_largest_ack += (step.largest_ack - step.recent_largest_ack) * RECENT
    step.recent_acked += (step.acked - step.recent_acked) * RECENT
    step.recent_lost += (step.lost - step.recent_lost) * RECENT
    step.long_acked += (step.acked - step.long_acked) * LONG
    step.long_lost += (step.lost - step.long_lost) * LONG
    queue = step.mean_rtt_us / step.base_rtt_us - 1
    step.recent_queue += (queue - step.recent_queue) * RECENT
    step.long_queue += (queue - step.long_queue) * LONG
    step.peak_queue = max(queue, step.peak_queue * (1 - LONG))
    step.steps_since_loss += 1
    if step.lost > 0:
        step.steps_since_loss = 0
        step.queue_at_loss = queue
        step.window_at_loss = step.window
    drained = step.min_rtt_us <= 1.05 * step.base_rtt_us + 1000
    step.steps_since_drained = 0 if drained else step.steps_since_drained + 1


@inlined
def log_ratio(top: float, bottom: float) -> float:
    """ln(top / bottom), held within ±3; 0 if both are 0."""
    return min(max(math.log((top + 1e-12) / (bottom + 1e-12)), -3.0), 3.0)
