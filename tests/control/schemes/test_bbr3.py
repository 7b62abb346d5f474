"""BBRv3 against the test cases in appendix A of its draft, whose numbers the names carry.

A.19, a spurious timeout, is left out, as the simulator sends probes in place of such timeouts.
"""

import numpy as np
import pytest

from ccpipe.control.schemes.bbr3.model import CRUISE, DOWN, DRAIN, PROBE_RTT, REFILL, STARTUP, UP
from ccpipe.sim.run import simulate

PACKET_BYTES = 1200
# What a QUIC flow can deliver, in bytes a microsecond, for each nominal Mbps.
RATE_PER_MBPS = 1504 / 1500 * 1200 / 1232 / 8


def max_rate(seen):
    return np.maximum(seen.state.cycle_rate, seen.state.last_cycle_rate)


def bdp_bytes(seen):
    return np.minimum(max_rate(seen), seen.state.bounds.short_rate) * seen.state.min_rtt_us


def stay(seen, phase, after=0):
    """The first millisecond of the next stay in a phase, and the first one after it."""
    start = seen.first(seen.state.phase == phase, after)
    return start, seen.first(seen.state.phase != phase, start)


def flood(start, stop):
    return {"cross_traffic": [{"rate_mbps": 200, "start": start, "stop": stop, "mean_off_s": 0}]}


def limit_sender(world, packets):
    world.paths["receive_window_bytes"] = packets * PACKET_BYTES


def test_a1_startup_ends_after_three_flat_rounds_knowing_the_rate(watch, path):
    seen = watch(path(duration=1), "bbr3")
    _, end = stay(seen, STARTUP)
    assert list(np.unique(seen.state.flat_rounds[: end + 1])) == [0, 1, 2, 3]
    assert seen.state.phase[end] == DRAIN and seen.state.filled_pipe[end]
    assert max_rate(seen)[end] == pytest.approx(12 * RATE_PER_MBPS, rel=0.02)


def test_a2_loss_ends_startup_though_the_sender_is_limited(watch, path):
    keys = {"receive_window": 60 * PACKET_BYTES}
    clean = watch(path(100, duration=1, keys=keys), "bbr3")
    seen = watch(path(100, duration=1, keys=keys | flood(0.6, 1), queue_size_packets=60), "bbr3")
    _, end = stay(seen, STARTUP)
    assert not clean.state.filled_pipe.any()
    assert end > 600 and seen.state.limited[end] and seen.state.filled_pipe[end]
    assert seen.state.flat_rounds[end] < 3 and seen.state.bounds.long_bytes[end] < np.inf


def test_a3_drain_paces_at_half_until_the_flight_is_one_bdp(watch, path):
    seen = watch(path(duration=1), "bbr3")
    start, end = stay(seen, DRAIN)
    assert seen.window.pacing_rate[start] == pytest.approx(0.99 * 0.5 * max_rate(seen)[start])
    excess_packets = (seen.signals.in_flight_bytes - bdp_bytes(seen)) / PACKET_BYTES
    assert (excess_packets[start:end] > 0).all() and excess_packets[end] <= 0
    assert seen.state.phase[end] in (DOWN, CRUISE)


@pytest.fixture
def halved_in_drain(watch, path):
    """The rate falls by half, since Drain's pacing would get past the draft's fall of 10%."""
    start, _ = stay(watch(path(duration=1), "bbr3"), DRAIN)
    return watch(path(rate_steps=[{"at": start / 1000, "factor": 0.5}]), "bbr3")


def test_a4_drain_gives_up_after_three_rounds(halved_in_drain):
    seen = halved_in_drain
    start, end = stay(seen, DRAIN)
    assert seen.state.rounds[end] == seen.state.rounds[start] + 4
    assert seen.signals.in_flight_bytes[end] > bdp_bytes(seen)[end]
    assert seen.state.phase[end] == DOWN


def test_a5_up_ends_on_a_plateau(watch, path):
    seen = watch(path(), "bbr3")
    start, end = stay(seen, UP)
    assert seen.window.pacing_rate[start] == pytest.approx(0.99 * 1.25 * max_rate(seen)[start])
    assert seen.state.rounds[end] == seen.state.rounds[start] + 3
    assert (seen.state.phase[end], seen.state.flat_rounds[end]) == (DOWN, 3)
    assert seen.run.metrics.loss_rate == 0


def limit_in_up(world, state):
    if state["phase"] == UP:
        limit_sender(world, 40)


def test_a6_loss_ends_up_though_the_sender_is_limited(watch, path):
    start, _ = stay(watch(path(queue_size_packets=200), "bbr3"), UP)
    keys = flood(start / 1000 + 0.5, start / 1000 + 0.6)
    seen = watch(path(queue_size_packets=200, keys=keys), "bbr3", limit_in_up)
    start, end = stay(seen, UP)
    assert end > start + 500 and seen.state.limited[end] and seen.state.probe_was_too_high[end]
    assert seen.state.phase[end] in (DOWN, CRUISE)
    assert seen.state.bounds.long_bytes[end] == np.inf  # §5.5.10.2: such a flight proves no bound


def test_a7_a_limited_sender_with_no_loss_stays_in_up(watch, path):
    seen = watch(path(), "bbr3", limit_in_up)
    start = seen.first(seen.state.phase == UP)
    assert start < 3500 and (seen.state.phase[start:] == UP).all()


def test_a8_down_ends_once_the_queue_is_gone_and_there_is_headroom(watch, path):
    # On whole milliseconds, each sample shows the flight as the latest ACK saw it.
    seen = watch(path(queue_size_packets=15, burst_ms=1), "bbr3")
    start, end = stay(seen, DOWN, stay(seen, UP)[0])
    assert seen.window.pacing_rate[start] == pytest.approx(0.99 * 0.9 * max_rate(seen)[start])
    room_bytes = 0.85 * seen.state.bounds.long_bytes
    most_bytes = np.minimum(room_bytes, max_rate(seen) * seen.state.min_rtt_us)
    excess_bytes = seen.signals.in_flight_bytes - most_bytes
    assert room_bytes[end] < np.inf and (excess_bytes[start:end] > 0).all()
    assert excess_bytes[end] <= 0 and seen.state.phase[end] == CRUISE


def test_a9_down_that_cannot_drain_goes_straight_to_refill(halved_in_drain):
    seen = halved_in_drain
    start, end = stay(seen, DOWN)
    assert seen.state.phase[end] == REFILL and 2000 <= end - start <= 3000
    assert seen.signals.now_us[end] - seen.state.probe_at_us[end] == pytest.approx(0, abs=3000)


def test_a10_probe_rtt_halves_the_flight_for_200_ms_every_five_seconds(watch, path):
    seen = watch(path(duration=16), "bbr3")
    start, end = stay(seen, PROBE_RTT)
    assert start - seen.state.recent_rtt_at_us[start - 1] / 1000 == pytest.approx(5000, abs=3)
    assert seen.window.bytes[start:end] == pytest.approx(bdp_bytes(seen)[start:end] / 2)
    drained = seen.first(seen.state.probe_rtt_ends_us > 0, start)
    assert 200 <= end - drained < 200 + 42 and seen.state.phase[end] == CRUISE
    assert seen.window.bytes[end] >= 2 * bdp_bytes(seen)[end]
    assert stay(seen, PROBE_RTT, end)[0] - end >= 5000


def test_a12_startup_finds_the_rate_through_aggregated_acks(watch, path):
    seen = watch(path(48, duration=2, keys={"downlink": {"burst_ms": 25}}), "bbr3")
    _, end = stay(seen, STARTUP)
    assert end < 1000 and max_rate(seen)[end] > 0.98 * 48 * RATE_PER_MBPS
    assert seen.state.extra_acked_bytes[end - 1] > 0.5 * 25_000 * 48 * RATE_PER_MBPS
    assert seen.window.bytes[end - 1] > 2 * bdp_bytes(seen)[end - 1]


def test_a13_cruise_keeps_the_link_full_through_aggregated_acks(watch, path):
    seen = watch(path(48, 5, duration=10, burst_ms=20), "bbr3")
    cruising = (seen.state.phase == CRUISE) & (np.arange(10_000) > 2000)
    extra_bytes = seen.state.extra_acked_bytes[cruising]
    assert np.median(extra_bytes) == pytest.approx(20_000 * 48 * RATE_PER_MBPS, rel=0.2)
    added_bytes = (seen.window.bytes - 2 * bdp_bytes(seen))[cruising]
    assert np.median(added_bytes / extra_bytes) == pytest.approx(1)
    assert seen.run.metrics.utilisation > 0.9


@pytest.mark.parametrize("transport", ["quic", "tcp"])
def test_a14_a_bdp_under_one_packet_keeps_a_window_of_four(watch, path, transport):
    seen = watch(path(0.5, 1, duration=8, keys={"transport": transport}), "bbr3")
    cruising = seen.state.phase == CRUISE
    assert seen.window_packets[100:].min() == 4 and seen.run.metrics.utilisation > 0.9
    assert np.median(seen.window.pacing_rate[cruising]) == pytest.approx(0.5 / 8, rel=0.15)


def test_a15_the_long_term_bound_doubles_its_growth_until_a_tenfold_rate_is_found(watch, path):
    steps = [{"at": 1, "factor": 10}]
    seen = watch(path(10, 20, queue_size_packets=20, rate_steps=steps), "bbr3")
    found = seen.first(max_rate(seen) > 0.98 * 100 * RATE_PER_MBPS)
    start = int(np.flatnonzero(seen.state.phase[:found] != UP)[-1]) + 1
    firsts = start + np.unique(seen.state.rounds[start:found], return_index=True)[1]
    growth_packets = np.diff(seen.state.bounds.long_bytes[firsts]) / PACKET_BYTES
    # Later on, the pacing gain is what limits the growth.
    fast = seen.first(growth_packets >= 12)
    assert growth_packets[fast - 2 : fast + 1] == pytest.approx([4, 8, 16], abs=1)
    assert len(firsts) < 25


def test_a16_a_tenth_of_the_rate_is_followed_at_once_and_learnt_in_two_cycles(watch, path):
    steps = [{"at": 1, "factor": 0.1}]
    seen = watch(path(100, 10, duration=8, queue_size_packets=50, rate_steps=steps), "bbr3")
    assert seen.first(seen.state.bounds.short_rate < 1.2 * 10 * RATE_PER_MBPS) < 2000
    learnt = seen.first(max_rate(seen) < 1.05 * 10 * RATE_PER_MBPS, 1000)
    cycles = np.count_nonzero(np.diff(seen.state.last_cycle_rate[1000 : learnt + 1]))
    assert cycles <= 2


def test_a17_it_settles_at_a_policers_rate(watch, path):
    policer = {"rate_mbps": 5, "burst_bytes": 2_000_000}
    seen = watch(path(20, duration=15, policer=policer), "bbr3")
    lost = seen.first(seen.signals.total_lost_bytes > 0)
    assert seen.state.filled_pipe[lost]
    bounds = seen.state.bounds[lost + 500]
    assert bounds.short_rate < 2 * 5 / 8 and bounds.short_bytes < bdp_bytes(seen)[lost]
    delivered_bytes, lost_bytes = (
        count[-1] - count[7000]
        for count in (seen.signals.delivered_bytes, seen.signals.total_lost_bytes)
    )
    assert delivered_bytes / 8e6 == pytest.approx(5 * RATE_PER_MBPS, rel=0.1)
    assert lost_bytes < 0.08 * delivered_bytes


def test_a18_a_probe_that_reordering_ended_is_taken_up_again(watch, path):
    # Each false alarm widens TCP's tolerance, so the delay is one that it never grows to cover.
    keys = {"transport": "tcp"}
    seen = watch(path(2, 40, 30, keys=keys, reorder={"share": 0.01, "delay_ms": 250}), "bbr3")
    interrupted, long_bytes = seen.state.interrupted_phase, seen.state.bounds.long_bytes
    undone = seen.first((interrupted[:-1] == UP) & (interrupted[1:] == -1)) + 1
    assert seen.state.phase[undone] == REFILL
    assert long_bytes[undone] >= seen.state.saved_bounds.long_bytes[undone] > long_bytes[undone - 1]


def test_a7_and_a20_a_limited_sender_stays_in_startup_and_returns_from_probe_rtt(watch, path):
    seen = watch(path(duration=7, keys={"receive_window": 8 * PACKET_BYTES}), "bbr3")
    assert set(seen.state.phase) == {STARTUP, PROBE_RTT}
    assert seen.state.phase[stay(seen, PROBE_RTT)[1]] == STARTUP


def test_a21_loss_in_up_lowers_the_long_term_bound_by_beta_at_most(watch, path):
    start, _ = stay(watch(path(queue_size_packets=30), "bbr3"), UP)
    keys = flood(start / 1000 - 0.01, start / 1000 + 0.01)
    seen = watch(path(queue_size_packets=30, keys=keys), "bbr3")
    start, end = stay(seen, UP)
    long_bytes = seen.state.bounds.long_bytes
    assert 0.7 * bdp_bytes(seen)[end - 1] <= long_bytes[end] < long_bytes[start] < np.inf
    assert seen.state.flat_rounds[end] < 3 and seen.state.probe_was_too_high[end]
    assert seen.state.phase[end] in (DOWN, CRUISE)


def test_a22_a_sender_that_is_limited_in_refill_keeps_its_rate_and_probes(watch, path):
    def meddle(world, state):
        limit_sender(world, 10 if state["phase"] == REFILL else 10_000)

    seen = watch(path(), "bbr3", meddle)
    start, end = stay(seen, REFILL)
    assert seen.state.phase[end] == UP and seen.state.limited[end : end + 40].any()
    assert seen.signals.delivery_rate[end : end + 40].min() < 0.5 * max_rate(seen)[start]
    done = stay(seen, UP)[1]
    assert max_rate(seen)[start:done].min() >= max_rate(seen)[start]
    assert seen.state.phase[done] == DOWN


def test_a_probe_after_one_that_lost_stops_at_the_bound_and_then_goes_again(watch, path):
    seen = watch(path(duration=10, queue_size_packets=15), "bbr3")
    stopped = seen.first(seen.state.probe_was_cautious)
    again = seen.first(seen.state.phase == REFILL, stopped)
    assert seen.state.phase[stopped] == DOWN
    assert seen.state.rounds[again] == seen.state.rounds[stopped] + 1


@pytest.mark.parametrize("transport", ["quic", "tcp"])
@pytest.mark.parametrize(("rate_mbps", "delay"), [(12, 30), (48, 20)])
def test_four_flows_in_half_a_bdp_drop_under_half_of_what_v1s_do(path, transport, rate_mbps, delay):
    keys = {"flows": [{}] * 4, "transport": transport}
    scenario = path(rate_mbps, delay, 30, keys=keys, queue_size_bytes=rate_mbps * delay * 125)
    old, new = (simulate(scenario, scheme).metrics for scheme in ("bbr", "bbr3"))
    assert new.queue_drop_rate < old.queue_drop_rate / 2
    assert new.utilisation > 0.9 and new.jain > 0.9
