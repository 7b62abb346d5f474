"""A ceiling on the sending rate, which holds down the loss that the flow itself causes.

Such loss ends when the flow slows down, and random loss doesn't. So the flow tests:

    CLIMBING   Loss beyond the **usual loss** is a debt (a CUSUM: Page, 1954), until that is large.
    CUTTING    For a round trip, what arrives shows the **full rate** of the path.
    SLOWING    The flow sends at half of that,
    TESTING    and what those packets lose, with no queue to blame, is the new usual loss.

The ceiling then climbs back as CUBIC's window does, but in steps and by ratios: slowly near the
full rate, and ever faster beyond it. If the loss was random, it starts beyond.
"""

import math

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type
from ccpipe.control import pacer
from ccpipe.control.learned.calm import EMPTY_RTTS

# The debt that cuts is so many packets, and the losses that are allowed in the flight and in so
# many packets more, as random loss comes in bursts.
_LEAST_DEBT, _PATIENCE_PACKETS = 2, 60
# A new flow allows for heavy random loss. That fades in each step, so that a false one can't last.
_FIRST_USUAL, _FADE = 0.1, 1 / 64
# Heavier loss is never taken for random, or flows that join a full queue would keep it full.
_MAX_USUAL, _MAX_ALLOWED = 0.22, 0.25
# A test takes at least so many packets, and earlier tests count as at most twice as many.
_TEST_PACKETS = 20
_TEST_SHARE = 0.5
# A larger window shrinks for the test too, since TCP's bursts can overflow a queue at any rate.
_BURST_PACKETS = 16
# The share of the full rate from which the ceiling climbs. It regains the rest in `steps`.
_BETA = 0.87
# It also gains so many packets an RTT in each step, so that small flows gain on large ones.
_ADDED_PACKETS = 0.04
# Loss that goes on behind a queue may be a crowd's own, so only this share of it counts as usual.
_BEHIND_QUEUE = 0.25
# In `steps`: where the climb starts after random loss, and where the ceiling is forgotten.
_HEAD_START, _LIFE = 1.5, 4.5
_RANDOM_SHARE = 0.02
# In place of `margin`, for a usual loss that no test has shown to be random.
_DOUBTFUL_MARGIN = 1.3
# A step with fewer packets says little, so the ceiling climbs less in it.
_TELLING_PACKETS = 8
# A window beyond what the rate needs would only let segments leave in larger bursts.
_WINDOW_RTTS = 1.15
# Smaller differences between RTTs come of the hosts.
_GRAIN_US = 100

CLIMBING, CUTTING, SLOWING, TESTING = range(4)

CEILING = record_type(
    rate="f8",  # this and the next are in bytes a microsecond. It is 0 while there is none
    full_rate="f8",
    steps="f8",  # of the climb
    usual_loss="f8",
    tested_packets="f8",
    is_random="?",  # whether the last test lost packets with no queue
    peak_rtt_us="f8",  # since the cut
    debt="f8",
    owed_since_bytes="i8",  # what had been delivered when the debt last changed
    test_ends_bytes="i8",  # what will have been sent with the test's last packet
    aside_bytes="f8",  # the window from before the test, if that shrank it
    phase="i8",
    since_us="i8",  # this and the rest are of the phase
    ends_bytes="i8",  # it ends once so much has been delivered or lost
    before_bytes="i8",
    lost="f8",
    longest_gap="f8",
    rtt_at_loss_us="f8",
)


@inlined
def start(ceiling: Record) -> None:
    ceiling.usual_loss = _FIRST_USUAL


@inlined
def _allowed_share(ceiling: Record, rule: Record) -> float:
    return (
        rule.margin if ceiling.is_random else _DOUBTFUL_MARGIN
    ) * ceiling.usual_loss + rule.share


@inlined
def is_over(ceiling: Record, rule: Record, lost: float, acked: float) -> bool:
    """Whether this loss is well over what the ceiling allows."""
    return lost > (_allowed_share(ceiling, rule) + 2 * rule.share) * (lost + acked)


@inlined
def _is_too_heavy(step: Record) -> bool:
    return step.long_lost > _MAX_USUAL * (step.long_lost + step.long_acked)


@inlined
def is_to_blame(step: Record, rule: Record) -> bool:
    """Whether the flow seems to cause its loss. While that may be random, a test will tell."""
    ceiling = step.ceiling
    if ceiling.is_random or ceiling.tested_packets == 0:
        return _is_too_heavy(step)
    return _is_too_heavy(step) or is_over(ceiling, rule, step.recent_lost, step.recent_acked)


@inlined
def _acked(since_bytes: int, signals: Record) -> float:
    return (signals.delivered_bytes - since_bytes) / signals.packet_bytes


@inlined
def _begin(ceiling: Record, phase: int, signals: Record) -> None:
    ceiling.phase, ceiling.since_us, ceiling.ends_bytes = phase, signals.now_us, signals.sent_bytes
    ceiling.before_bytes = ceiling.owed_since_bytes = signals.delivered_bytes
    ceiling.lost = ceiling.longest_gap = ceiling.debt = 0.0


@inlined
def _bound_usual(ceiling: Record, signals: Record) -> None:
    """Random loss is at most the whole loss, but for chance."""
    most = ceiling.lost + 3 * math.sqrt(ceiling.lost + 1)
    sent = _acked(ceiling.before_bytes, signals) + ceiling.lost + 1
    ceiling.usual_loss = min(ceiling.usual_loss, most / sent)


@inlined
def on_timeout(ceiling: Record, rule: Record, signals: Record) -> None:
    """The window starts anew, and what the outage lost says nothing of the rate."""
    ceiling.steps, ceiling.aside_bytes = max(ceiling.steps, rule.steps), 0.0
    _begin(ceiling, CLIMBING, signals)


@compiled
def on_loss(step: Record, rule: Record, window: Record, signals: Record) -> None:
    ceiling, lost = step.ceiling, signals.lost_bytes / signals.packet_bytes
    if ceiling.phase == CLIMBING:
        _bound_usual(ceiling, signals)
    ceiling.lost, ceiling.longest_gap = ceiling.lost + lost, max(ceiling.longest_gap, lost)
    weight = lost / max(ceiling.lost, 0.01)
    ceiling.rtt_at_loss_us += (signals.rtt.adjusted_us - ceiling.rtt_at_loss_us) * weight
    if ceiling.phase != CLIMBING:
        return
    allowed = min(_allowed_share(ceiling, rule), _MAX_ALLOWED)
    most_debt = _LEAST_DEBT + allowed * (step.peak_in_flight + _PATIENCE_PACKETS)
    left = max(ceiling.debt - allowed * _acked(ceiling.owed_since_bytes, signals), 0.0)
    # An outage leaves one long gap, which may be reported in two parts, and is never enough.
    ceiling.debt = min(left + (1 - allowed) * lost, ceiling.debt + 0.48 * most_debt)
    ceiling.owed_since_bytes = signals.delivered_bytes
    if ceiling.debt > most_debt:
        if window.slow_start:  # the window has nearly doubled since these packets left
            window.bytes = max(0.6 * window.bytes, 2 * signals.packet_bytes)
            window.slow_start = False
        rtt_us = min(signals.rtt.smoothed_us, step.calm.rtt_us or signals.rtt.min_us)
        rate = window.bytes / min(step.cwnd_gain, 1.0) / rtt_us
        rate = max(rate, step.best_rate * signals.packet_bytes)
        ceiling.full_rate = min(rate, ceiling.rate) if ceiling.rate else rate
        ceiling.rate = ceiling.full_rate / pacer.GAIN
        ceiling.peak_rtt_us = 0.0
        _begin(ceiling, CUTTING, signals)


@inlined
def on_ack(step: Record, rule: Record, window: Record, signals: Record) -> None:
    if step.ceiling.phase != CLIMBING:
        _advance(step, rule, window, signals)


@compiled
def _advance(step: Record, rule: Record, window: Record, signals: Record) -> None:
    ceiling = step.ceiling
    ceiling.peak_rtt_us = max(ceiling.peak_rtt_us, signals.rtt.adjusted_us)
    if ceiling.phase == TESTING and signals.sent_bytes >= ceiling.ends_bytes:
        ceiling.rate = _BETA * ceiling.full_rate
    if signals.sent_bytes - signals.in_flight_bytes < ceiling.ends_bytes:
        return
    if ceiling.phase == CUTTING:
        ceiling.full_rate = _full_rate(step, signals)
        ceiling.rate = _TEST_SHARE * ceiling.full_rate
        ceiling.test_ends_bytes = signals.sent_bytes + _TEST_PACKETS * signals.packet_bytes
        if window.bytes > _BURST_PACKETS * signals.packet_bytes and not ceiling.is_random:
            ceiling.aside_bytes = window.bytes / step.cwnd_gain
            window.bytes *= _TEST_SHARE
        _begin(ceiling, SLOWING, signals)
    elif ceiling.phase == SLOWING:
        _begin(ceiling, TESTING, signals)
        ceiling.ends_bytes = max(ceiling.test_ends_bytes, signals.sent_bytes + signals.packet_bytes)
    else:
        _end_test(step, rule, signals)
        regained = ceiling.aside_bytes * step.cwnd_gain * (1.0 if ceiling.is_random else _BETA)
        window.bytes, ceiling.aside_bytes = max(window.bytes, regained), 0.0
        _begin(ceiling, CLIMBING, signals)
        _climb(ceiling, rule, signals)


@compiled
def _full_rate(step: Record, signals: Record) -> float:
    ceiling, acked = step.ceiling, _acked(step.ceiling.before_bytes, signals)
    arrived = acked * (signals.packet_bytes / (signals.now_us - ceiling.since_us + 1))
    # A pause or an outage also lowers what arrives, so the loss has to bear that figure out.
    spared = acked / (acked + ceiling.lost - ceiling.longest_gap)
    before = min(ceiling.full_rate, step.best_rate * signals.packet_bytes)
    if signals.app_limited:  # its rates say little
        before = max(before, _BETA * _BETA * ceiling.full_rate)
    least = signals.packet_bytes / signals.rtt.smoothed_us / 2
    return max(min(max(arrived, spared * before), ceiling.full_rate), least)


@inlined
def _has_queue(step: Record, signals: Record) -> bool:
    """A flow that joined a full queue has never seen it empty, but its RTTs crowd at their top."""
    rtt_us, peak_us = step.ceiling.rtt_at_loss_us, step.ceiling.peak_rtt_us
    band = max(step.noise.band + step.recent_spread / 2, EMPTY_RTTS)
    has_risen = rtt_us > band * step.calm.least_rtt_us
    return has_risen or rtt_us - signals.rtt.min_us > 2 * max(peak_us - rtt_us, 0.0) + _GRAIN_US


@compiled
def _end_test(step: Record, rule: Record, signals: Record) -> None:
    ceiling = step.ceiling
    sent = max(_acked(ceiling.before_bytes, signals) + ceiling.lost, 1.0)
    share = ceiling.lost / sent
    has_queue = _has_queue(step, signals) or _is_too_heavy(step)
    ceiling.is_random = share > _RANDOM_SHARE and not has_queue
    if has_queue:
        share *= _BEHIND_QUEUE
    ceiling.tested_packets = min(ceiling.tested_packets, 2 * _TEST_PACKETS) + sent
    ceiling.usual_loss += (share - ceiling.usual_loss) * (sent / ceiling.tested_packets)
    ceiling.usual_loss = min(ceiling.usual_loss, _MAX_USUAL)
    ceiling.full_rate /= 1 - ceiling.usual_loss
    ceiling.steps = _HEAD_START * rule.steps if ceiling.is_random else 0.0


@compiled
def _climb(ceiling: Record, rule: Record, signals: Record) -> None:
    beyond = ceiling.steps / rule.steps - 1
    gain = math.exp(-math.log(_BETA) * beyond * beyond * beyond)
    added = _ADDED_PACKETS * ceiling.steps * (signals.packet_bytes / signals.rtt.smoothed_us)
    ceiling.rate = gain * ceiling.full_rate + added if ceiling.steps < _LIFE * rule.steps else 0.0


@compiled
def end_step(step: Record, rule: Record, signals: Record) -> None:
    ceiling = step.ceiling
    if ceiling.phase == CLIMBING and step.acked > 0:
        _bound_usual(ceiling, signals)
        ceiling.usual_loss *= 1 - _FADE
        if ceiling.rate:
            ceiling.steps += min(step.acked / _TELLING_PACKETS, 1.0)
            _climb(ceiling, rule, signals)
    step.ceiling_rate = ceiling.rate / signals.packet_bytes


@inlined
def max_packets(step: Record, signals: Record) -> float:
    if not step.ceiling.rate:
        return math.inf
    rate = max(step.ceiling.rate, step.ceiling.full_rate) * _WINDOW_RTTS
    return rate * (signals.rtt.smoothed_us / signals.packet_bytes) + step.recent_largest_ack


@inlined
def pace(step: Record, window: Record, signals: Record) -> None:
    """Lowers the rate that has been set, or else the pacer's own."""
    if step.ceiling.rate:
        rate = window.pacing_rate or pacer.GAIN * window.bytes / signals.rtt.smoothed_us
        window.pacing_rate = min(rate, step.ceiling.rate * min(step.cwnd_gain, 1.0))
