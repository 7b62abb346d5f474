"""What the rules do whatever the network answers. Here it always answers the same.

`rules=1` is the control: release 0.1's rules, which are the guard alone.
"""

import numpy as np
import pytest

from ccpipe._jit.accelerate import entry_point
from ccpipe.control.bridge import Bridge, Feedback
from ccpipe.control.learned import handlers, noise
from ccpipe.control.learned.guard import bounded_window
from ccpipe.control.learned.observation import layout
from ccpipe.errors import InputError
from ccpipe.explanation.record import Recorder
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.sim.run import simulate

# Without today's floor and pull, a constant answer of 1 leaves the window as it is.
RELEASE_0_2 = {"rules": 2, "step": {"rtts": 1, "floor_ms": 20, "ceiling_ms": 1000}}


def record(*run):
    return Recorder(*run).by_decision()


def test_slow_start_is_cubics_and_then_the_network_decides(link, always):
    short = link(50, 20, flows=[{"size_bytes": 150_000}], duration=2)
    ours, cubic = (simulate(short, each).flows[0].completion_ms for each in (always(0.5), "cubic"))
    assert ours == pytest.approx(cubic, rel=0.03)
    series = simulate(link(50, 20, duration=2), always(0.5, **RELEASE_0_2), series_ms=20).series
    bdp_packets = 50e6 * 0.042 / 9600
    windows = series["window_packets"][:35]  # later, probes raise it again
    assert 0.7 < windows.max() / bdp_packets < 2.5
    assert windows[windows.argmax() :].min() < windows.max() / 8


def test_the_calm_rtt_follows_a_longer_path_within_a_period(link, always):
    rising = link(20, 20, duration=8, delay_steps=[{"at": 3, "delay": 40}])
    for rules, expected_ms in ((2, 81), (1, 41)):
        recording = record(rising, always(1, rules=rules, max_window_packets=40), 0, 0)
        later = recording.run.series["time_s"] > 5.5
        assert recording.columns["base_rtt_ms"][later] == pytest.approx(expected_ms, abs=1.5)


def test_flows_that_start_apart_come_to_drain_together_and_find_the_empty_path(link, always):
    # Six windows of 15 packets keep a queue of a third of the RTT.
    crowd = link(15, 20, duration=40, flows=[{"start": 0.37 * number} for number in range(6)])
    scheme = always(1.1, max_window_packets=15)
    drains_s = []
    for slot in (0, 3, 5):
        recording = record(crowd, scheme, 0, slot)
        times_s, columns = recording.run.series["time_s"], recording.columns
        drains_s.append(times_s[(columns["window_packets"] < 14) & (times_s < 39)][-1])
        assert columns["base_rtt_ms"][-1] < 46 < 55 < np.median(columns["rtt_ms"])
    assert np.ptp(drains_s) < 0.12


def test_a_jump_in_the_rtt_brings_a_drain_at_once(link, always):
    jumping = link(20, 100, duration=5, delay_steps=[{"at": 1.5, "delay": 200}])
    recording = record(jumping, always(1, max_window_packets=40), 0, 0)
    assert recording.columns["base_rtt_ms"][-1] == pytest.approx(401, abs=2)


def test_a_drain_that_begins_after_a_stall_does_not_last_as_long_as_it(link, always):
    stalled = link(20, 20, duration=6, outages=[{"start": 1, "stop": 4}])
    series = simulate(stalled, always(1.1, max_window_packets=40), series_ms=100).series
    assert (series["window_packets"][48:] == 40).all()


def test_a_stall_at_the_start_does_not_hold_the_pace_down(link, always):
    stalled = link(12, 20, duration=11, queue_size_packets=100, outages=[{"start": 0, "stop": 10}])
    first_mbps, second_mbps = (
        simulate(stalled, always(1.2, rules=rules), series_ms=500).series["throughput_mbps"][-1]
        for rules in (1, 2)
    )
    assert first_mbps < 2 and second_mbps > 11.5


def test_an_unused_window_is_kept_for_the_next_message(link, always):
    # A loss ends slow start, so that the network's wish to shrink would count.
    requests = [{"app": {"type": "requests", "size_bytes": 1000, "think_s": 0.05}}]
    scenario = link(12, 20, duration=6, flows=requests, loss=0.03)
    first, second = (
        simulate(scenario, always(0.9, rules=rules), series_ms=6000).series["window_packets"][-1]
        for rules in (1, 2)
    )
    assert first < 2.3 and second > 5


@pytest.mark.parametrize("packets", np.linspace(2.01, 2.5, 12).tolist())
def test_a_drain_leaves_two_whole_packets(link, always, packets):
    scheme = always(1.1, max_window_packets=packets, **RELEASE_0_2)
    series = simulate(link(12, 20, duration=8, loss=0.05), scheme, series_ms=20).series
    assert 2 <= series["window_packets"].min() < 2.001


@pytest.mark.parametrize(
    "trouble",
    [{"loss": 0.04}, {"reorder": {"share": 0.08, "delay_ms": 6}}, {"rtt_noise_std": 0.1}],
)
def test_probes_hold_up_a_window_that_the_network_lets_sink(link, always, trouble):
    scenario = link(30, 20, duration=20, queue_size_bdp=1, **trouble)
    first, second = (
        np.mean([simulate(scenario, scheme, seed).metrics.utilisation for seed in range(6)])
        for scheme in (always(0.995, rules=1), always(0.995))
    )
    assert first < 0.1 and second > 0.8


def test_probes_find_a_rate_that_has_risen_and_stop_at_it(link, always):
    steps = [{"at": 0, "factor": 0.05}, {"at": 3, "factor": 1}]
    series = simulate(
        link(100, 20, duration=8, rate_steps=steps), always(1, **RELEASE_0_2), series_ms=500
    ).series
    bdp_packets = 100e6 * 0.042 / 9600
    assert (series["throughput_mbps"][10:] > 90).all()
    assert series["window_packets"][-1] < 1.5 * bdp_packets


@pytest.mark.parametrize("queue_packets", [4, 400])
def test_a_probe_of_a_full_link_is_not_kept(link, always, queue_packets):
    scenario = link(24, 20, duration=40, queue_size_packets=queue_packets)
    series = simulate(scenario, always(1, **RELEASE_0_2), series_ms=20).series
    early, late = (np.median(series["window_packets"][at : at + 200]) for at in (300, 1800))
    assert late == pytest.approx(early, rel=1e-12)  # a gain and its undoing may round


@entry_point
def _bounded(states, window, wanted):
    return bounded_window(states[0].step, states[0].rules, window, wanted)


def bounded(scheme, window, wanted, calm=(0, 0, 0), **summary):
    states = np.zeros(1, handlers.STATE)
    handlers.configure(states[0], scheme.choice)
    states["step"][list(summary)] = tuple(summary.values())
    states["step"]["calm"][["rtt_us", "least_rtt_us", "response"]] = calm
    return _bounded(states, float(window), float(wanted))


@pytest.mark.parametrize(("rules", "quiet_steps", "expected"), [(2, 3, 13), (2, 2, 10), (1, 3, 10)])
def test_the_guard_lets_go_once_heavy_loss_is_over(always, rules, quiet_steps, expected):
    scheme = always(1, rules=rules)
    assert bounded(scheme, 10, 13, steps_since_loss=quiet_steps, recent_lost=1000) == expected


def test_a_flood_cannot_raise_its_own_limit_for_ever(link, always):
    series = simulate(link(12, 20, duration=60), always(2), series_ms=1000).series
    bdp_packets = 12e6 * 0.042 / 9600
    assert series["window_packets"].max() < 32 + 12 * 4 * bdp_packets * 1.1


@entry_point
def heard(noises, rtts_us):
    for rtt_us in rtts_us:
        noise.update(noises[0], rtt_us, True)
    return noises[0].size


def test_only_an_rtt_that_turns_is_noise():
    def size(logs):
        return heard(np.zeros(1, noise.NOISE), 40e3 * np.exp(logs))

    assert size(np.linspace(0, 1, 2000)) == 0
    assert size(np.tile([0, 0.1], 1000)) == pytest.approx(0.1)
    assert size(np.random.default_rng(0).normal(0, 0.1, 2000)) == pytest.approx(0.06, rel=0.25)


def test_cuts_under_jitter_are_refused(link, always):
    scenario = link(20, 5, duration=30, queue_size_packets=400, downlink={"jitter_ms": 30})
    refusing = always(0.98, **RELEASE_0_2)
    rules = refusing.choice.actions.rules.model_copy(update={"futile_cuts": None})
    held, free = (
        simulate(scenario, each).metrics.utilisation
        for each in (refusing, always(0.98, **RELEASE_0_2 | {"rules": rules}))
    )
    assert held > max(0.5, 2 * free)


@pytest.mark.parametrize(
    ("calm_us", "response", "lost", "expected"),
    [(50e3, 0.1, 0, 20), (48e3, 0.1, 0, 18), (50e3, 0.5, 0, 18), (50e3, 0.1, 1, 18)],
)
def test_a_cut_is_refused_where_drains_leave_the_delay(always, calm_us, response, lost, expected):
    assert bounded(always(1, rules=2), 20, 18, (calm_us, 40e3, response), lost=lost) == expected


def test_a_cut_of_the_flows_own_queue_stands(link, always):
    falling = link(20, 20, duration=10, queue_size_bdp=8, rate_steps=[{"at": 3, "factor": 0.25}])
    queue_ms = simulate(falling, always(0.9), series_ms=500).series["queue_ms"]
    assert queue_ms[6] > 40 and np.median(queue_ms[12:]) < 10


def test_a_window_that_sinks_under_a_longer_path_brings_a_drain(link, always):
    # The RTT rises by too little for a jump, and the period is 8 s.
    longer = link(20, 100, duration=6, delay_steps=[{"at": 2.5, "delay": 130}])
    sinking, level = (
        record(longer, always(factor, max_window_packets=300), 0, 0).columns["base_rtt_ms"][-1]
        for factor in (0.9, 1)
    )
    assert (sinking, level) == pytest.approx((261, 201), abs=2)


@pytest.mark.parametrize(("long_lost", "lost", "expected"), [(1, 1, 4), (0.5, 1, 6), (1, 0, 6)])
def test_lasting_loss_shrinks_even_a_small_window(always, long_lost, lost, expected):
    summary = {"long_acked": 4, "long_lost": long_lost, "acked": 3, "lost": lost}
    assert bounded(always(1, rules=2), 5, 6, **summary) == pytest.approx(expected)


def test_a_setting_reaches_the_controller(link, always):
    def least_window(**drain):
        overrides = [f"actions.rules.drain.{key}={value}" for key, value in drain.items()]
        rules = train_settings([*overrides, "actions.rules.slow_start=null"]).actions.rules
        scheme = always(1.1, max_window_packets=40, rules=rules)
        series = simulate(link(50, 20, duration=6), scheme, series_ms=20).series
        return series["window_packets"][50:].min()

    # The window is under the BDP, so there is no queue, and a drain leaves just its gain.
    assert least_window() == pytest.approx(0.8 * 40, rel=0.03)
    assert least_window(cwnd_gain=0.6) == pytest.approx(0.6 * 40, rel=0.03)
    assert least_window(min_period_us=10**7) == 40


@pytest.mark.parametrize("kind", ["", pytest.param("c:", marks=pytest.mark.slow)])
def test_only_earlier_releases_policies_cap_the_first_window(link, release_policy, kind):
    def first_flight(scheme, packets):
        scenario = link(100, 100, duration=0.19, flows=[{"initial_window_packets": packets}])
        return simulate(scenario, f"{kind}{scheme}").metrics.packets

    assert [first_flight("policy", packets) for packets in (4, 46)] == [4, 46]
    assert [first_flight(release_policy, packets) for packets in (4, 46)] == [4, 10]


def test_a_mechanism_that_is_null_is_off(link, always):
    def peak(*names):
        off = [f"actions.rules.{name}=null" for name in ("backlog", *names)]
        rules = train_settings(off).actions.rules
        run = simulate(link(50, 20, duration=3), always(1, rules=rules), series_ms=20)
        return run.series["window_packets"].max()

    assert peak("slow_start", "probe") == pytest.approx(10)
    assert peak("slow_start") > 30
    assert peak("probe") > 100


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("actions.rules.calm=null", "drain: needs calm"),
        ("actions.rules.drain.cwnd_gain=1", "drain.cwnd_gain: should be less than 1"),
        ("actions.rules=3", "rules: should hold keys and values"),
    ],
)
def test_rules_that_cannot_work_are_refused_by_their_key(override, words):
    with pytest.raises(InputError, match=words):
        train_settings([override])


def test_a_flow_whose_timeout_an_outage_has_stretched_is_soon_back(link, always):
    outage = [{"start": 1, "stop": 5}]
    scenario = link(15, 5, duration=8, queue_size_packets=5, outages=outage)
    for seed in range(4):
        series = simulate(scenario, always(1.02), seed, series_ms=500).series
        assert (series["throughput_mbps"][-3:] > 7).all()


def test_a_dead_link_gets_ever_fewer_packets(link, always):
    def sent(duration):
        dead = link(12, 20, duration=duration, outages=[{"start": 0, "stop": 700}])
        return record(dead, always(2), 0, 0).columns["sent_packets"].sum()

    # The first window and the stack's own probes are among them.
    assert sent(6) < sent(60) < sent(6) + 15 < 45


@pytest.mark.parametrize(("rules", "expected_ms"), [(1, [20, 40, 60, 80, 100]), (2, [20, 60, 80])])
def test_a_step_outlasts_a_gap_of_under_two_rtts(always, rules, expected_ms):
    scheme, ends_ms = always(1, **RELEASE_0_2 | {"rules": rules}), []
    bridge, features = Bridge(scheme.choice, 1200), layout(scheme.policy.observation)
    bridge.start(0, 20_000)
    first, _ = (bridge.on_sent(0, 1200) for _ in range(2))
    bridge.on_feedback(20_000, Feedback(acked=[first], rtt_us=20_000))
    while (now_us := bridge.due_us) <= 1000 * expected_ms[-1]:
        if bridge.step_ends(now_us):
            bridge.observe(now_us, features, np.zeros(scheme.policy.observation.size, np.float32))
            ends_ms.append(now_us // 1000)
    assert ends_ms == expected_ms
