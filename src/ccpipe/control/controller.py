"""One flow's congestion controller: the transport reports events, and reads the window and pacer.

Time is an argument, in microseconds that never go back. Sizes are as the transport counts them.
A packet may leave when `has_room` and `pacer.next_us` has come.

For an ACK, a transport calls `on_packet_acked` for each packet that it covers, then
`on_rtt_sample`, then `on_packet_lost` for each loss that it shows and `on_loss` for all of them,
and last `on_ack`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ccpipe._base.ecn import ECT_0, NOT_ECT
from ccpipe._jit.accelerate import Record, compiled, deferred, inlined, record_type
from ccpipe.control import catalogue, delivery, pacer
from ccpipe.control.learned import handlers as learned
from ccpipe.control.learned.mvfst import events
from ccpipe.control.plugged import schemes as plugged
from ccpipe.control.schemes import cubic
from ccpipe.control.signals import (
    NEVER_US,
    SIGNALS,
    WINDOW,
    initial_window_bytes,
    min_window_bytes,
    update_rtt,
)
from ccpipe.control.spec import Choice

_MODULES = {name: catalogue.module(name) for name in catalogue.NATIVE}
_FIRST_PLUGGED = len(_MODULES)
KINDS = (*catalogue.NATIVE, *catalogue.PLUGGED)
POLICY = KINDS.index("policy")
ORACLE = KINDS.index("oracle")
_CUBIC = KINDS.index("cubic")

CONTROLLER = record_type(
    kind="i8",
    teacher="i8",  # its kind + 1, or 0 with none
    ecn="i8",  # the codepoint of its packets
    # Whether the scheme or its teacher has these handlers. Others pay nothing for them.
    hears_sent="?",
    hears_acked="?",
    teacher_window=WINDOW,
    window=WINDOW,
    pacer=pacer.PACER,
    signals=SIGNALS,
    delivery=delivery.DELIVERY,
    **{name: module.STATE for name, module in _MODULES.items()},
    # The state of any other scheme. Only a policy has a teacher, so a flow never needs two.
    plugged=record_type(room=("i8", catalogue.room_bytes() // 8)),
)


def state_of(controller: Record, key: str) -> Record:
    """A scheme's own part of a CONTROLLER, for Python to read or write."""
    if key in _MODULES:
        return controller[key]
    return np.frombuffer(controller["plugged"]["room"], catalogue.module(key).STATE, count=1)[0]


def configure(
    controller: Record, choice: Choice, packet_bytes: int, paced: bool, seed: int = 0
) -> None:
    """Sets up a zeroed CONTROLLER, ready for `start`. `seed` sets the scheme's random draws."""
    module = catalogue.module(choice.name)
    controller["kind"] = KINDS.index(choice.name)
    controller["teacher"] = KINDS.index(choice.teacher.name) + 1 if choice.teacher else 0
    controller["ecn"] = getattr(module, "ECN", NOT_ECT)
    if choice.actions and choice.actions.rules.back_off:  # only then does a policy answer marks
        controller["ecn"] = ECT_0
    controller["signals"]["packet_bytes"] = packet_bytes
    controller["signals"]["tcp"]["is_used"] = not paced
    controller["signals"]["random"]["state"] = seed % 2**64
    controller["pacer"]["paces_every_scheme"] = paced or getattr(module, "ALWAYS_PACED", False)
    for each in filter(None, (choice, choice.teacher)):
        module, state = catalogue.ready(each.name), state_of(controller, each.name)
        controller["hears_sent"] |= hasattr(module, "on_sent")
        controller["hears_acked"] |= hasattr(module, "on_packet_acked")
        for field, value in (*getattr(module, "PARAMETERS", {}).items(), *each.parameters):
            state[field] = value
        if own := getattr(module, "configure", None):
            own(state, each)


def _dispatch(handler_name: str) -> Callable[..., Any]:
    """A function that calls this handler of the `chosen` kind of scheme, if it has one."""
    hook = plugged.HOOKS.index(handler_name)
    of_cubic, of_policy, of_fixed, of_oracle = (
        getattr(module, handler_name, plugged.ignore) for module in _MODULES.values()
    )

    def call(controller: Record, chosen: int, window: Record) -> None:
        signals = controller.signals
        if chosen == _CUBIC:
            of_cubic(controller.cubic, window, signals)
        elif chosen == POLICY:
            of_policy(controller.policy, window, signals)
        elif chosen >= _FIRST_PLUGGED:
            # Numba would compile `call` anew for each constant hook.
            number = chosen - _FIRST_PLUGGED
            plugged.call(number, np.int64(hook), controller.plugged, window, signals)
        elif chosen == ORACLE:
            of_oracle(controller.oracle, window, signals)
        else:
            of_fixed(controller.fixed, window, signals)

    call.__qualname__ = f"call_{handler_name}"
    return inlined(call)


_on_ack, _on_timer = map(_dispatch, ("on_ack", "on_timer"))


@deferred
def _wake_teacher(controller: Record) -> None:
    """A transport keeps no timer for a teacher, whose own fires at the first event after it."""
    window = controller.teacher_window
    if 0 < window.timer_us <= controller.signals.now_us:
        window.timer_us = 0
        _on_timer(controller, controller.teacher - 1, window)


def _telling_both(handler_name: str) -> Callable[..., Any]:
    """A function that calls this handler of the scheme, and then of its teacher."""
    handler = _dispatch(handler_name)

    def tell(controller: Record) -> None:
        handler(controller, controller.kind, controller.window)
        if controller.teacher:
            _wake_teacher(controller)
            handler(controller, controller.teacher - 1, controller.teacher_window)

    tell.__qualname__ = f"tell_{handler_name}"
    return compiled(tell)


_start, _on_sent, _on_loss, _on_ecn = map(_telling_both, ("start", "on_sent", "on_loss", "on_ecn"))
_on_packet_acked, _on_packet_lost = map(_telling_both, ("on_packet_acked", "on_packet_lost"))
_on_spurious_loss = _telling_both("on_spurious_loss")


@compiled
def start(controller: Record, now_us: int, handshake_rtt_us: float) -> None:
    signals, rtt = controller.signals, controller.signals.rtt
    signals.now_us = now_us
    rtt.latest_us = rtt.adjusted_us = rtt.min_us = rtt.smoothed_us = handshake_rtt_us
    rtt.variance_us = handshake_rtt_us / 2
    controller.window.bytes = initial_window_bytes(signals)
    controller.teacher_window.bytes = controller.window.bytes
    _start(controller)
    pacer.set_rate(controller.pacer, controller.window, signals)


@inlined
def has_room(controller: Record) -> bool:
    signals = controller.signals
    return signals.in_flight_bytes + signals.packet_bytes <= controller.window.bytes


@inlined
def on_sent(controller: Record, now_us: int, size_bytes: int, stamp: Record) -> None:
    """Fills `stamp`, which the transport keeps with the packet."""
    signals = controller.signals
    signals.now_us = now_us
    if controller.hears_sent:
        pacing_rate = controller.window.pacing_rate
        _on_sent(controller)
        if controller.window.pacing_rate != pacing_rate:
            pacer.set_rate(controller.pacer, controller.window, signals)
        if controller.teacher:  # a policy has no use for tags
            controller.window.tag = controller.teacher_window.tag
    delivery.stamp_packet(controller.delivery, signals, stamp, now_us)
    stamp.tag = controller.window.tag
    stamp.size_bytes = size_bytes
    stamp.in_flight_bytes = signals.in_flight_bytes + size_bytes
    signals.in_flight_bytes += size_bytes
    signals.sent_bytes += size_bytes
    pacer.spend(controller.pacer, now_us, size_bytes)


@inlined
def on_idle(controller: Record) -> None:
    """The window had room, but there was nothing to send."""
    signals = controller.signals
    until_bytes = signals.delivered_bytes + signals.in_flight_bytes + 1
    controller.delivery.app_limited_until_bytes = until_bytes


@inlined
def next_timer_us(controller: Record) -> int:
    """When the transport must call `on_timer`. Any event may move it."""
    return controller.window.timer_us if controller.window.timer_us > 0 else NEVER_US


@deferred
def on_timer(controller: Record, now_us: int) -> None:
    controller.signals.now_us = now_us
    controller.window.timer_us = 0
    _on_timer(controller, controller.kind, controller.window)
    if controller.window.timer_us > 0:  # or time would stand still
        controller.window.timer_us = max(controller.window.timer_us, now_us + 1)
    pacer.set_rate(controller.pacer, controller.window, controller.signals)


@inlined
def on_packet_acked(controller: Record, now_us: int, stamp: Record) -> None:
    controller.signals.now_us = now_us
    if controller.hears_acked:
        controller.signals.packet = stamp
        _on_packet_acked(controller)


@compiled
def on_packet_lost(controller: Record, now_us: int, stamp: Record) -> None:
    signals = controller.signals
    signals.now_us = now_us
    signals.packet = stamp
    signals.total_lost_bytes += stamp.size_bytes
    _on_packet_lost(controller)


@deferred
def on_spurious_loss(controller: Record, now_us: int) -> None:
    """Every packet that was declared lost in the last recovery has arrived after all."""
    controller.signals.now_us = now_us
    _on_spurious_loss(controller)
    pacer.set_rate(controller.pacer, controller.window, controller.signals)


@inlined
def on_rtt_sample(controller: Record, rtt_us: float, ack_delay_us: float) -> None:
    update_rtt(controller.signals.rtt, max(rtt_us, 1.0), ack_delay_us)


@compiled
def on_loss(
    controller: Record, now_us: int, lost_bytes: int, newest_sent_us: int, persistent: bool
) -> None:
    signals = controller.signals
    signals.now_us = now_us
    signals.in_flight_bytes -= lost_bytes
    signals.lost_bytes = lost_bytes
    signals.lost_sent_us = newest_sent_us
    signals.persistent_congestion = persistent
    if persistent:  # RFC 9002 §5.2: the path may have changed, and its RTT risen
        signals.rtt.min_us = signals.rtt.latest_us
    _on_loss(controller)
    pacer.set_rate(controller.pacer, controller.window, signals)


@inlined
def on_ack(
    controller: Record, now_us: int, acked_bytes: int, newest: Record, marked_bytes: int
) -> None:
    """`newest` is the stamp of the newest packet that the ACK covers."""
    signals = controller.signals
    signals.now_us = now_us
    signals.acked_bytes = acked_bytes
    signals.prior_in_flight_bytes = signals.in_flight_bytes
    signals.in_flight_bytes -= acked_bytes
    signals.delivered_bytes += acked_bytes
    delivery.sample_rate(controller.delivery, signals, newest)
    signals.packet = newest
    signals.marked_bytes = marked_bytes
    if marked_bytes:
        _on_ecn(controller)
    _on_ack(controller, controller.kind, controller.window)
    if controller.teacher:
        _tell_teacher_of_ack(controller)
    pacer.set_rate(controller.pacer, controller.window, signals)


@deferred
def _tell_teacher_of_ack(controller: Record) -> None:
    _wake_teacher(controller)
    _on_ack(controller, controller.teacher - 1, controller.teacher_window)


@compiled
def on_probe_timeout(controller: Record) -> None:
    events.on_timeout(controller.policy.events)


@compiled
def step_ends(controller: Record, now_us: int) -> bool:
    """Whether a policy's step that is due ends now. If not, `due_us` is put off."""
    state, signals = controller.policy, controller.signals
    is_idle = signals.delivered_bytes < controller.delivery.app_limited_until_bytes
    had_events = state.tally.acks or state.tally.lost_bytes
    has_sent = signals.sent_bytes > state.tally.sent_before_bytes
    if is_idle and not (had_events or has_sent or signals.in_flight_bytes):
        state.due_us = NEVER_US  # an unused connection has no steps, until it sends again
        return False
    return not learned.prolong(state, signals, now_us)


@compiled
def act(controller: Record, factor: float, added_packets: float) -> None:
    """Applies a policy's answer to the window, within the guard's bounds."""
    controller.window.faults += not math.isfinite(factor + added_packets)
    learned.act(controller.policy, controller.window, controller.signals, factor, added_packets)
    pacer.set_rate(controller.pacer, controller.window, controller.signals)


@compiled
def fall_back(controller: Record) -> None:
    """Hands the window, as it stands, to CUBIC."""
    window, signals = controller.window, controller.signals
    controller.kind = _CUBIC
    if not min_window_bytes(signals) <= window.bytes < math.inf:
        window.bytes = min_window_bytes(signals)
    window.pacing_rate = window.timer_us = 0
    cubic.start(controller.cubic, window, signals)
    pacer.set_rate(controller.pacer, window, signals)
