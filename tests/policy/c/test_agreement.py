"""The generated C, held to the Python that it comes from. Both get the same events."""

import collections
import ctypes
import dataclasses
import random
import types

import numpy as np
import pytest

from ccpipe.control.bridge import Bridge, Feedback
from ccpipe.control.learned.features import FEATURES
from ccpipe.control.learned.observation import layout
from ccpipe.control.signals import NEVER_US
from ccpipe.control.spec import policy_choice
from ccpipe.network.runtime.scheme import SHIPPED_POLICY
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.policy.file import load_policy, read_policy

Look = collections.namedtuple(
    "Look",
    "factor added window pacing wait_us decisions overrides phase min_rtt calm_rtt best_rate lost",
)
SLOW_START, STEADY, DRAINING, PROBING = range(4)
UNKNOWN = NEVER = 2**32 - 1
PACKET_BYTES = 1200
# Two seconds before the C's clock wraps.
START_US = 2**32 - 2_000_000
# The features that stay 0 under release 0.1's rules, which a file names 1.
OF_MECHANISMS = {
    *("unused", "excess_recent", "step_spread", "draining", "drain_response"),
    *("calm_rise", "calm_change", "calm_variation"),
}
# A wild policy never settles for long enough to probe, so these have their own test.
OF_PROBES = ("probing", "probe_waste")
# These move only under today's rules, or on a shorter path than these.
OF_TODAY = ("since_pause", "short_path", "rtt_noise", "usual_loss", "ceiling_use")
OTHER_ACTIONS = {
    "step": {"rtts": 0.75, "floor_ms": 5, "ceiling_ms": 100, "min_events": 3},
    "max_window_packets": 40,
}


def shipped_rules():
    return read_policy(SHIPPED_POLICY).metadata["actions"]["rules"]


def look(library):
    figures = (ctypes.c_double * len(Look._fields))()
    library.look(figures)
    return Look(*figures)


def values_of(library, size):
    library.values.restype = ctypes.POINTER(ctypes.c_int32)
    return np.ctypeslib.as_array(library.values(), (size,))


class Pair:
    """Both controllers get each event. Python's takes the C's changes, or they would drift."""

    def __init__(self, library, policy, rtt_us, is_aimed, mark_every=0, counts=True):
        self.mark_every, self.counts = mark_every, counts
        self.c, self.now_us, self.in_flight = library, START_US, 0
        choice = policy_choice(policy.observation, policy.actions)
        choice = dataclasses.replace(choice, puts_throughput_first=is_aimed)
        self.bridge = Bridge(choice, PACKET_BYTES)
        self.layout, self.observed = layout(policy.observation), []
        self.values = np.zeros(policy.observation.size, np.float32)
        self.overrides = self.pauses = self.probes_won = 0
        self.acks_move_it = bool(policy.actions.rules.slow_start)
        self.bridge.start(START_US, rtt_us)
        self.c.start(START_US, PACKET_BYTES, rtt_us)

    def told(self, figure):
        return figure if self.counts else UNKNOWN

    def send(self, number, size):
        self.in_flight += size
        self.c.on_sent(self.now_us, size, self.told(self.in_flight), number)
        return self.bridge.on_sent(self.now_us, size)

    def hear(self, acked, lost, delay_us, persistent):
        rtt_us = self.now_us - acked[-1].sent_us
        stamps = ([each.stamp for each in group] for group in (acked, lost))
        marked = sum(a.size for a in acked if self.mark_every and not a.number % self.mark_every)
        news = Feedback(*stamps, rtt_us, delay_us, marked, persistent)
        self.bridge.on_feedback(self.now_us, news)
        smoothed_us = round(self.bridge.controller["signals"]["rtt"]["smoothed_us"])
        if self.counts:  # the next decision then has the same whole microseconds in both
            self.bridge.controller["signals"]["rtt"]["smoothed_us"] = smoothed_us
        self.c.on_rtt(self.now_us, rtt_us, delay_us, self.told(smoothed_us))
        if lost:
            self.in_flight -= (size := sum(each.size for each in lost))
            self.c.on_loss(self.now_us, size, self.told(self.in_flight), persistent)
        if marked:
            self.c.on_marks(self.now_us, marked)
        self.in_flight -= (size := sum(each.size for each in acked))
        self.c.on_ack(self.now_us, size, self.told(self.in_flight), acked[-1].number)
        if self.acks_move_it:
            self.compare_answers()

    def break_tie(self):
        """A stall's RTTs count as the calm one. Rounding then says if their mean is the least."""
        state = self.bridge.controller["policy"]
        tally, calm = state["tally"], state["step"]["calm"]
        mean_us = tally["rtt_sum"] * 2**20 / max(tally["acked_bytes"], 1)
        if mean_us and abs(mean_us - calm["drained_rtt_us"]) < 1e-6:
            is_least = self.c.is_calmest()
            calm["drained_rtt_us"] = np.nextafter(mean_us, np.inf) if is_least else mean_us

    def round_step_alike(self, seen):
        """Only rounding makes a step whole, such as ¾ of a calm RTT of 31,110⅔ µs, or 1 µs less."""
        state = self.bridge.controller["policy"]
        calm_us = state["step"]["calm"]["rtt_us"]
        length_us = state["rules"]["step"]["rtts"] * calm_us
        if calm_us % 1 and abs(length_us - (seen.wait_us + 1)) < 1e-6:
            state["due_us"] = self.bridge.due_us = self.now_us + int(seen.wait_us)

    def end_step(self):
        bridge, summary = self.bridge, self.bridge.controller["policy"]["step"]
        before = bridge.window_bytes / summary["cwnd_gain"]
        self.c.on_time(self.now_us)
        seen = look(self.c)
        self.break_tie()
        if bridge.step_ends(self.now_us):
            bridge.observe(self.now_us, self.layout, self.values)
            self.observed.append((self.values.copy(), values_of(self.c, len(self.values)) / 2**16))
            bridge.act(seen.factor, seen.added)
            wanted = before * seen.factor + seen.added * PACKET_BYTES
            self.probes_won += summary["probe"]["won"] > 1
            wanted *= max(summary["probe"]["won"], 1)
            if not bridge.controller["window"]["slow_start"]:
                self.overrides += abs(bridge.window_bytes / summary["cwnd_gain"] - wanted) > 1e-3
        self.pauses += bridge.due_us == NEVER_US
        assert seen.decisions == len(self.observed)
        self.round_step_alike(seen)
        assert seen.wait_us == min(bridge.due_us - self.now_us, 2**32 - 1)
        self.compare_answers()

    def compare_answers(self):
        bridge, seen = self.bridge, look(self.c)
        # The C is told the smoothed RTT in whole microseconds, and a ceiling sets the window by it.
        has_ceiling = bridge.controller["policy"]["rules"]["ceiling"]["enabled"]
        rounding = has_ceiling / bridge.controller["signals"]["rtt"]["min_us"]
        assert seen.window == pytest.approx(bridge.window_bytes, rel=1e-4 + rounding, abs=1)
        assert seen.pacing == pytest.approx(1e6 / bridge.us_per_byte, rel=1e-3, abs=1)


def run_path(library, policy, seed, is_aimed, **stack):
    """A toy path, whose rate, loss, delay and sender change now and then."""
    draws = random.Random(seed)
    rtt_us = draws.choice((3_000, 30_000, 150_000, 500_000))
    pair, flight = Pair(library, policy, rtt_us + 2000, is_aimed, **stack), collections.deque()
    number = free_us = change_us = 0
    while len(pair.observed) < 150 and number < 4000:
        pair.now_us = now_us = min(pair.now_us + rtt_us // 8 + 1, pair.bridge.due_us)
        if now_us >= change_us:
            change_us = now_us + draws.randint(4, 20) * max(rtt_us, 20_000)
            service_us = int(rtt_us / draws.uniform(2, 40))
            loss, extra_us = draws.choice((0, 0, 0.02, 0.5)), draws.choice((0, 0, rtt_us))
            supply = draws.random()
            has_data, trickles = (
                supply < 0.75,
                supply < 0.2 and bool(policy.actions.rules.slow_start),
            )
            free_us = max(free_us, now_us) + draws.choice((0, 0, 0, 0, 6 * rtt_us + 300_000))
        arrived = [each for each in flight if each.acked_us <= now_us and not each.is_lost]
        if arrived:
            settled = [flight.popleft() for _ in range(arrived[-1].number - flight[0].number + 1)]
            lost = [each for each in settled if each.is_lost]
            delay_us = draws.randrange(rtt_us // 10)
            pair.hear(arrived, lost, delay_us, bool(lost) and draws.random() < 0.03)
        if now_us >= pair.bridge.due_us:
            pair.end_step()
        while has_data and pair.in_flight + PACKET_BYTES <= pair.bridge.window_bytes:
            if trickles and len(flight) >= 2:
                break
            size = draws.choice((PACKET_BYTES, PACKET_BYTES, draws.randint(40, PACKET_BYTES)))
            free_us = max(free_us, now_us) + service_us
            packet = types.SimpleNamespace(number=number, size=size, sent_us=now_us)
            packet.acked_us = max(free_us + rtt_us + extra_us, flight[-1].acked_us if flight else 0)
            packet.stamp = pair.send(number, size)
            packet.is_lost = draws.random() < loss
            flight.append(packet)
            number += 1
        if flight:  # nothing here would find a loss at the tail
            flight[-1].is_lost = False
        if not has_data or trickles:
            pair.bridge.on_idle()
            library.on_app_limited()
    return pair


@pytest.mark.parametrize(
    "rules, keys, is_aimed, paths",
    [
        (1, {"names": list(FEATURES)[:30]}, False, 8),  # those of release 0.1
        (1, OTHER_ACTIONS, True, 8),
        (2, {}, True, 8),
        pytest.param(2, OTHER_ACTIONS, False, 30, marks=pytest.mark.slow),
    ],
)
def test_features_guard_and_pacing_follow_python(
    random_policy, probe, rules, keys, is_aimed, paths
):
    path = random_policy(rules=rules, **keys)
    policy, library = load_policy(path), probe(path, is_aimed=is_aimed)
    runs = [run_path(library, policy, seed, is_aimed) for seed in range(paths)]
    ours, in_c = np.array([each for run in runs for each in run.observed]).transpose(1, 2, 0)
    observation = policy.observation
    names = (*observation.per_step * observation.history, *observation.latest)
    for name, expected, found in zip(names, ours, in_c, strict=True):
        if name == "aim":
            assert (found == is_aimed).all()
        elif name not in (*OF_PROBES, *OF_TODAY) and (rules == 2 or name not in OF_MECHANISMS):
            assert np.ptp(expected) > 0.3, f"these paths hardly move {name}"
        assert np.abs(found - expected).max() < 1e-3, name
    assert sum(run.pauses for run in runs) > 0
    assert runs[-1].overrides > 0
    assert look(library).overrides == runs[-1].bridge.controller["policy"]["overrides"]
    if not policy.actions.max_window_packets:  # the policy's own largest window is no override
        assert look(library).overrides == runs[-1].overrides


def test_todays_rules_follow_python(random_policy, probe):
    names = [*OF_TODAY, "last_change", "tempered_window", "excess_mean", "excess_last"]
    actions = train_settings([]).actions.model_dump(mode="json")
    path = random_policy(rules=actions["rules"], step=actions["step"], names=names)
    policy, library = load_policy(path), probe(path)
    runs = [run_path(library, policy, seed, False) for seed in range(12)]
    ours, in_c = np.array([each for run in runs for each in run.observed]).transpose(1, 2, 0)
    assert np.abs(ours - in_c).max() < 1e-3
    assert (np.ptp(ours[: len(names)], axis=1) > 0.15).all()


def test_probes_follow_python(random_policy, probe):
    names = [*OF_PROBES, "last_change", "tempered_window"]
    path = random_policy(rules=2, names=names, choices=["*0.9", "0"])
    policy, library = load_policy(path), probe(path)
    runs = [run_path(library, policy, seed, False) for seed in range(8)]
    ours, in_c = np.array([each for run in runs for each in run.observed]).transpose(1, 2, 0)
    assert np.abs(ours - in_c).max() < 1e-3
    assert sum(run.probes_won for run in runs) > 10 and ours[1].max() > 0.8


@pytest.mark.parametrize(
    "changes",
    [
        {"slow_start": None, "probe": None, "nudge": None, "heavy_loss": None},
        {"drain": None, "futile_cuts": None, "app_limited": None, "lasting_loss": None},
        {
            "drain": {"min_period_us": 300_000, "min_period_steps": 7, "cwnd_gain": 0.6},
            "guard": {"max_bdps": 1.5, "free_packets": 3},
            "stall": {"patience_rtts": 1.25, "patience_slack_us": 0},
        },
    ],
)
def test_the_c_has_the_files_own_rules(random_policy, probe, changes):
    rules = shipped_rules()
    rules |= {name: keys and rules[name] | keys for name, keys in changes.items()}
    path = random_policy(rules=rules, names=["draining", "excess_mean", "last_change", "unused"])
    policy, library = load_policy(path), probe(path)
    runs = [run_path(library, policy, seed, False) for seed in range(4)]
    ours, in_c = np.array([each for run in runs for each in run.observed]).transpose(1, 2, 0)
    assert np.abs(ours - in_c).max() < 1e-3
    assert ours[0].any() == bool(rules["drain"])


@pytest.mark.parametrize(
    "back_off, stack", [(None, {"mark_every": 7}), (0.7, {"mark_every": 50, "counts": False})]
)
def test_marks_and_the_cs_own_counts_follow_python(random_policy, probe, back_off, stack):
    rules = shipped_rules() | {"back_off": back_off and {"beta": back_off}}
    path = random_policy(
        rules=rules, names=["loss_share", "window_use", "since_loss", "last_change"]
    )
    policy, library = load_policy(path), probe(path)
    runs = [run_path(library, policy, seed, False, **stack) for seed in range(4)]
    ours, in_c = np.array([each for run in runs for each in run.observed]).transpose(1, 2, 0)
    assert np.abs(ours - in_c).max() < 1e-3
    step, seen = runs[-1].bridge.controller["policy"]["step"], look(library)
    assert seen.calm_rtt == pytest.approx(step["calm"]["rtt_us"], abs=2)
    assert seen.best_rate == pytest.approx(step["best_rate"] * PACKET_BYTES * 1e6, rel=1e-3)


def test_it_starts_with_the_stacks_window_unless_the_policy_caps_it(random_policy, probe):
    for library, most in ((probe(random_policy(rules=2)), 10), (probe(SHIPPED_POLICY), 46)):
        for packets in (1, 4, 46):
            library.start_with(0, PACKET_BYTES, 20_000, packets * PACKET_BYTES)
            library.on_packet_size(1000)
            assert look(library).window == min(packets, most) * 1000
        for phase in (SLOW_START, STEADY):
            library.take_over(0, PACKET_BYTES, 20_000, 500 * PACKET_BYTES, phase == SLOW_START)
            assert (look(library).window, look(library).phase) == (500 * PACKET_BYTES, phase)


def test_with_no_handshake_rtt_it_waits_for_the_first_sample(random_policy, probe):
    library = probe(random_policy(rules=2))
    library.start(0, PACKET_BYTES, UNKNOWN)
    library.on_sent(0, PACKET_BYTES, UNKNOWN, 0)
    library.on_time(3_000_000)
    seen = look(library)
    assert (seen.decisions, seen.wait_us, seen.min_rtt) == (0, NEVER, 0)
    assert seen.pacing == pytest.approx(2 * 10 * PACKET_BYTES / 0.333, abs=1)
    library.on_rtt(3_000_000, 50_000, 0, UNKNOWN)
    library.on_ack(3_000_000, PACKET_BYTES, UNKNOWN, 0)
    seen = look(library)
    assert (seen.wait_us, seen.min_rtt) == (50_000, 50_000)
    assert seen.pacing == pytest.approx(2 * 10 * PACKET_BYTES / 0.05, abs=1)


def test_marks_are_one_loss_a_round_trip_and_end_slow_start(random_policy, probe):
    library = probe(random_policy(rules=2, step={"rtts": 9, "floor_ms": 20, "ceiling_ms": 400}))
    library.start(0, PACKET_BYTES, 20_000)
    lost = []
    for now_us in (1, 2, 20_000, 20_001):
        library.on_marks(now_us, 5 * PACKET_BYTES)
        lost.append(look(library).lost / PACKET_BYTES)
    assert lost == [1, 1, 1, 2] and look(library).phase == STEADY


def test_after_a_back_off_a_greedy_network_gets_cubics_window(random_policy, probe):
    rules = shipped_rules() | {"back_off": {"beta": 0.7}, "drain": None}
    library = probe(random_policy(rules=rules, choices=["*2", "*3"]))
    library.take_over(0, PACKET_BYTES, 100_000, 1000 * PACKET_BYTES, True)
    library.on_marks(0, PACKET_BYTES)
    assert look(library).window == 700 * PACKET_BYTES
    for now_us in range(100_000, 4_000_001, 100_000):
        flight = int(look(library).window)
        library.on_sent(now_us, flight, flight, 0)
        library.on_rtt(now_us, 100_000, 0, 100_000)
        library.on_sampled_ack(now_us, flight, flight, flight, 100_000, False)
        library.on_time(now_us)
        cubic = 1000 + 0.4 * (now_us / 1e6 - 750 ** (1 / 3)) ** 3
        if now_us < 3_200_000:
            assert look(library).window / PACKET_BYTES == pytest.approx(cubic, rel=1e-3)
    assert look(library).window / PACKET_BYTES > 2 * cubic  # the bound lasts 32 round trips


def test_a_delayed_ack_is_flagged_alone_and_its_sample_counts(random_policy, probe):
    library = probe(random_policy(rules=2))
    library.start(0, PACKET_BYTES, 20_000)
    library.on_rtt(0, 20_000, 0, UNKNOWN)
    library.on_delayed_ack()
    library.on_rtt(1, 60_000, 0, UNKNOWN)
    assert library.ack_is_delayed()
    library.on_sampled_ack(1, PACKET_BYTES, 0, PACKET_BYTES, 60_000, True)
    assert not library.ack_is_delayed() and look(library).phase == STEADY


def test_the_guard_counts_a_cut_only_if_it_goes_beyond_the_networks(random_policy, probe):
    library = probe(random_policy(rules=2, choices=["*0.9", "*0.95"]))
    for lost, cuts in ((0, 0), (50, 1)):
        library.take_over(0, PACKET_BYTES, 20_000, 30 * PACKET_BYTES, False)
        library.on_loss(1, lost * PACKET_BYTES, 30 * PACKET_BYTES, False)
        library.on_sampled_ack(1, PACKET_BYTES, 30 * PACKET_BYTES, PACKET_BYTES, 20_000, False)
        library.on_time(20_000)
        assert (look(library).decisions, library.guard_cuts()) == (1, cuts)


def test_losses_may_come_after_their_ack(random_policy, probe):
    library = probe(random_policy(rules=2, names=["loss_share", "window_use", "acked_to_sent"]))

    def observed(*order):
        library.take_over(0, PACKET_BYTES, 20_000, 20 * PACKET_BYTES, False)
        for number in range(20):
            library.on_sent(number, PACKET_BYTES, UNKNOWN, number)
        library.on_rtt(20_000, 19_990, 0, UNKNOWN)
        for tell, packets, last in order:
            tell(20_000, packets * PACKET_BYTES, UNKNOWN, last)
        library.on_time(20_000)
        return [look(library), *values_of(library, 3)]

    loss, ack = (library.on_loss, 2, False), (library.on_ack, 6, 7)
    assert observed(loss, ack) == observed(ack, loss) != observed(ack)


def test_it_takes_a_stacks_own_samples(random_policy, probe):
    library = probe(random_policy(rules=2, choices=["/2", "/4"]))

    def window_after(rtt_us, acked, in_flight, delivered, is_app_limited):
        """Of a flow whose first ACK this is, in packets: at once, and once it has decided."""
        library.start(0, PACKET_BYTES, 20_000)
        library.on_rtt(0, 20_000, 0, 20_000)
        library.on_rtt(1, rtt_us, 0, 20_000)
        sizes = (each * PACKET_BYTES for each in (acked, in_flight, delivered))
        library.on_sampled_ack(1, *sizes, rtt_us, is_app_limited)
        at_once = look(library).window / PACKET_BYTES
        library.on_time(20_000)
        return at_once, look(library).window / PACKET_BYTES

    assert window_after(28_000, 3, 7, 10, False) == (13, 13)  # slow start goes on
    assert window_after(28_000, 3, 2, 10, False) == (10, 10)  # but not with half the window unused
    assert window_after(28_001, 1, 0, 7, True) == (7, 7)
    assert window_after(28_001, 1, 0, 1, True) == (4, 4)
    at_once, later = window_after(28_001, 1, 0, 7, False)
    assert at_once == 7 and 2 <= later <= 3.5


@pytest.mark.parametrize(
    "keys",
    [
        {"dense": [(37, "relu"), (16, "tanh"), (9, "relu")], "scale": 2},
        {"lstm": 5, "bypass": True, "pick": "likeliest"},
        {"lstm": 11},
        pytest.param({"dense": [(1024, "relu")] * 2, "lstm": 64}, marks=pytest.mark.slow),
    ],
)
def test_each_kind_of_network_decides_as_in_floats(random_policy, probe, keys):
    path = random_policy(names=list(FEATURES)[:30], **keys)
    policy, library = load_policy(path), probe(path)
    size, states = policy.observation.size, np.zeros((1, policy.state_size), np.float32)
    values, draws, changes = values_of(library, size), np.random.default_rng(1), []
    for _ in range(40):
        values[:] = draws.normal(0, 2**16, size) * (draws.random(size) < 0.8)
        expected, states = policy.decide(values[None] / 2**16, states)
        library.run_layers()
        changes.append(tuple(expected[0]))
        assert look(library).factor == pytest.approx(expected[0, 0], rel=5e-3)
        assert look(library).added == pytest.approx(expected[0, 1], abs=0.03)  # of −3 to 10
    assert len(set(changes)) > 1
