"""What a policy's flow does at each event of its transport, and with the network's answer.

When `due_us` comes and `prolong` doesn't put it off, the transport calls `end_step`, works out the
observation, runs the network, and hands its answer to `act`.
"""

import math
from typing import Any, get_args

import numpy as np

from ccpipe._jit.accelerate import Record, compiled, inlined, record_type
from ccpipe.control.learned import (
    back_off,
    backlog,
    calm,
    ceiling,
    guard,
    noise,
    overflow,
    probe,
    slow_start,
    stall,
    step,
)
from ccpipe.control.learned.mvfst import events
from ccpipe.control.learned.rules import Rules
from ccpipe.control.signals import MIN_WINDOW_PACKETS, NEVER_US
from ccpipe.control.spec import Choice, StepRule

# A step waits so long for so many packets, or a crowd of slow flows would only be deciding.
_LEAST_PACKETS, _THIN_US = 6, 80_000
_NEVER_STEPS = 1000


def _settings_type(annotation: Any) -> np.dtype[Any]:
    """A group of settings, for compiled code. `enabled` is false if the group is null."""
    group, *_ = get_args(annotation) or (annotation,)
    fields = group.model_fields.items()
    kinds = {name: "i8" if field.annotation is int else "f8" for name, field in fields}
    return record_type(enabled="?", **kinds)


RULES = record_type(
    step=_settings_type(StepRule),
    max_window_packets="f8",
    **{name: _settings_type(field.annotation) for name, field in Rules.model_fields.items()},
)
STATE = record_type(
    due_us="i8",
    tally=step.TALLY,
    step=step.STEP,
    rules=RULES,
    nudged_us="f8",  # how long the silence was when it last let a packet out
    heard_us="i8",  # when the last ACK came
    stalled_until_us="i8",  # when the last long silence ended
    marks=back_off.CURVE,
    overflows=back_off.CURVE,
    slow_start=slow_start.SLOW_START,
    factor="f8",  # this and `added_packets` are the network's last answer
    added_packets="f8",
    overruled="f8",  # how far the rules moved that answer, as a logarithm
    overrides="i8",  # the answers that the guard has changed
    guard_cuts="i8",  # the steps in which the rules shrank the window by more than was asked
    events=events.EVENTS,
)


def configure(state: Record, choice: Choice) -> None:
    assert choice.actions
    rules = state["rules"]
    for name, group in (("step", choice.actions.step), *choice.actions.rules):
        if group:
            rules[name] = (True, *(math.inf if value is None else value for _, value in group))
    rules["max_window_packets"] = choice.actions.max_window_packets or math.inf
    state["step"]["puts_throughput_first"] = choice.puts_throughput_first
    if averages := choice.events:
        state["events"]["enabled"] = True
        windows_us = (averages.rate_window_ms * 1000, averages.min_rtt_window_ms * 1000)
        state["events"]["rule"] = (averages.newest_weight, *windows_us)


@compiled
def start(state: Record, window: Record, signals: Record) -> None:
    """The transport has put its own first window into `window`."""
    state.step.cwnd_gain = state.step.probe.won = 1
    state.step.steps_since_pause = _NEVER_STEPS
    state.heard_us, state.stalled_until_us = signals.now_us, -NEVER_US
    noise.start(state.step.noise)
    back_off.start(state.marks)
    back_off.start(state.overflows)
    ceiling.start(state.step.ceiling)
    rule = state.rules.first_window
    if rule.enabled:
        window.bytes = min(window.bytes, rule.max_packets * signals.packet_bytes)
    window.slow_start = state.rules.slow_start.enabled
    state.tally.first_bytes = int(window.bytes)
    on_first_rtt(state, signals)


@inlined
def on_first_rtt(state: Record, signals: Record) -> None:
    """Begins the first step. A stack that had no RTT at the start calls it again once it has."""
    state.due_us = step.begin(state.tally, state.rules, state.step, signals)
    calm.start(state.step.calm, signals.now_us, signals.rtt.min_us)


@inlined
def on_sent(state: Record, window: Record, signals: Record) -> None:
    if state.due_us == NEVER_US:  # the steps go on after a pause
        state.tally.last_ack_us = signals.now_us
        state.due_us = step.begin(state.tally, state.rules, state.step, signals)


@inlined
def pace(state: Record, window: Record, signals: Record) -> None:
    """Sets the rate. With 0, the pacer goes by the smoothed RTT."""
    if state.rules.second_look.enabled and window.slow_start:
        window.pacing_rate = slow_start.pacing_rate(state.step, window, signals)
    else:
        window.pacing_rate = stall.pacing_rate(state.step, state.rules, window, signals)
    if state.rules.ceiling.enabled:
        ceiling.pace(state.step, window, signals)


@compiled
def on_ack(state: Record, window: Record, signals: Record) -> None:
    is_judged = state.rules.second_look.enabled
    rtt_us = stall.judged_rtt_us(state, signals) if is_judged else signals.rtt.adjusted_us
    step.count_ack(state.tally, signals, rtt_us)
    if window.slow_start:
        slow_start.on_ack(state, window, signals)
    if state.rules.ceiling.enabled:
        ceiling.on_ack(state.step, state.rules.ceiling, window, signals)
    pace(state, window, signals)
    if state.events.enabled:
        events.on_ack(state.events, window, signals)


@compiled
def on_loss(state: Record, window: Record, signals: Record) -> None:
    rules = state.rules
    state.tally.lost_bytes += signals.lost_bytes
    if signals.persistent_congestion:
        slow_start.on_timeout(state, window, signals)
        ceiling.on_timeout(state.step.ceiling, rules.ceiling, signals)
    elif rules.ceiling.enabled:
        if state.slow_start.aside_bytes:  # the loss bears out the RTT, which has cut the window
            window.slow_start = False
        if rules.back_off.enabled:
            overflow.on_loss(state, window, signals)
        ceiling.on_loss(state.step, rules.ceiling, window, signals)
    else:
        window.slow_start = False
    pace(state, window, signals)
    if state.events.enabled:
        events.on_loss(state.events, window, signals)


@compiled
def on_spurious_loss(state: Record, window: Record, signals: Record) -> None:
    if state.rules.second_look.enabled:
        slow_start.undo_timeout(state, window)


@compiled
def on_ecn(state: Record, window: Record, signals: Record) -> None:
    if not back_off.is_new(state.marks, signals):
        return
    rule, packets = state.rules.back_off, window.bytes / signals.packet_bytes / state.step.cwnd_gain
    back_off.begin(state.marks, rule, signals.now_us, packets)
    if rule.enabled:
        back_off.cut(window, signals, rule.beta)
        state.step.ceiling.aside_bytes = 0.0  # or a test's end would undo the cut
    state.tally.lost_bytes += signals.packet_bytes
    window.slow_start = False
    pace(state, window, signals)
    if state.events.enabled:
        state.events.lost_bytes += signals.packet_bytes


@compiled
def prolong(state: Record, signals: Record, now_us: int) -> bool:
    """Puts off the end of a step that has had too few events, and says whether it did."""
    tally, rule = state.tally, state.rules.step
    count = tally.acks + (tally.lost_bytes > 0)
    is_thin = rule.floor_packets > 0 and tally.acked_bytes < _LEAST_PACKETS * signals.packet_bytes
    is_thin = is_thin and signals.in_flight_bytes > 0 and now_us - tally.started_us < _THIN_US
    is_early = count == 0 or is_thin
    is_gap = is_early and stall.is_gap(state.step, state.rules, signals, now_us - tally.last_ack_us)
    if count >= rule.min_events and not is_gap:
        return False
    state.due_us = now_us + step.length_us(state.rules, state.step, signals)
    return True


@compiled
def end_step(state: Record, window: Record, signals: Record) -> None:
    step.summarise(state.step, state.tally, state.rules, window, signals)
    state.due_us = step.begin(state.tally, state.rules, state.step, signals)


@compiled
def act(state: Record, window: Record, signals: Record, factor: float, added: float) -> None:
    """Makes the window `factor` times as large and `added` packets more, as far as is safe."""
    state.factor, state.added_packets, state.overruled = factor, added, 0.0
    summary, rules = state.step, state.rules
    before = after = window.bytes / signals.packet_bytes / summary.cwnd_gain
    max_packets = _max_packets(state, signals)
    if not window.slow_start:
        wanted = before * factor + added + backlog.pull_packets(rules.backlog, before)
        after = guard.bounded_window(summary, rules, before, wanted)
        state.overrides += after != wanted
        kept = min(after, max_packets)
        state.guard_cuts += kept < min(wanted, before, rules.max_window_packets)
        if math.isfinite(wanted) and not summary.is_unused:
            state.overruled = abs(math.log(kept / max(wanted, MIN_WINDOW_PACKETS)))
        after = min(after * summary.probe.won, max_packets)
    summary.log_change = math.log(after / before)
    summary.cwnd_gain = 1.0 if window.slow_start else _phase_gain(summary, after, max_packets)
    if stall.nudges(state, signals):
        one_more = min(summary.in_flight + 1.01, rules.max_window_packets)
        summary.cwnd_gain = max(summary.cwnd_gain, one_more / after)
    window.bytes = max(after * summary.cwnd_gain, MIN_WINDOW_PACKETS) * signals.packet_bytes
    pace(state, window, signals)


@compiled
def _max_packets(state: Record, signals: Record) -> float:
    """What marks and losses allow."""
    rules = state.rules
    packets = min(
        rules.max_window_packets, back_off.max_packets(state.marks, rules.back_off, signals)
    )
    if rules.ceiling.enabled:
        if rules.back_off.enabled:
            packets = min(packets, overflow.max_packets(state, signals))
        packets = min(packets, ceiling.max_packets(state.step, signals))
    return max(packets, MIN_WINDOW_PACKETS)


@compiled
def _phase_gain(summary: Record, packets: float, max_packets: float) -> float:
    """How many times a window of `packets` the sender may use."""
    if summary.calm.phase == calm.DRAINING:
        return max(summary.calm.cwnd_gain, MIN_WINDOW_PACKETS / packets)
    if summary.probe.phase == probe.PROBING:
        return min(summary.probe.gain, max_packets / packets)
    return 1.0
