"""What today's rules promise of a network that always answers the same.

Each has a control, in which its mechanism is off.
"""

import numpy as np
import pytest

from ccpipe.audit.checks.figures import Case
from ccpipe.audit.checks.results import BY_NAME
from ccpipe.explanation.record import Recorder
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.scenario.model import Scenario
from ccpipe.sim.run import simulate


def with_and_without(always, factor, name, measure):
    return measure(always(factor)), measure(always(factor, without=[name]))


def checked(name, scheme):
    check = BY_NAME[name]
    cases = [Case(Scenario.model_validate(keys), scheme, 0) for keys in check.scenarios.values()]
    return max(map(check.measure, cases))


def test_the_default_actions_have_at_most_fifty_settings():
    actions = train_settings([]).actions
    groups = [actions.step, *(group for _, group in actions.rules if group)]
    assert sum(len(dict(group)) for group in groups) <= 50


@pytest.mark.parametrize("transport", ["quic", "tcp"])
@pytest.mark.parametrize(
    "path",
    [
        {"policer": {"rate_mbps": 20, "burst_bytes": 100_000}, "queue_size_bdp": 2},
        {"queue_size_bdp": 0.25},
    ],
)
def test_a_greedy_network_loses_little_to_a_policer_or_a_short_queue(link, always, path, transport):
    scenario = link(80, 15, duration=20, transport=transport, **path)
    held, free = with_and_without(always, 1.1, "ceiling", lambda s: simulate(scenario, s).metrics)
    assert held.queue_drop_rate < 0.04 and free.queue_drop_rate > 0.3
    assert held.utilisation > 0.8


@pytest.mark.parametrize("transport", ["quic", "tcp"])
@pytest.mark.parametrize("loss", [0.005, 0.03, 0.1])
def test_random_loss_does_not_bring_the_ceiling_down(link, always, loss, transport):
    scenario = link(40, 15, duration=20, transport=transport, queue_size_bdp=2, loss=loss)
    used = [simulate(scenario, always(1), seed).metrics.utilisation for seed in range(3)]
    assert np.mean(used) > 0.8


def test_a_greedy_network_backs_off_fully_while_every_packet_is_marked(always):
    held, free = with_and_without(always, 1.1, "back_off", lambda s: checked("ecn_response", s))
    assert held <= 3 and free > 10


def test_a_network_that_always_cuts_still_fills_an_empty_path(link, always):
    scenario = link(100, 20, duration=10, queue_size_bdp=2)
    held, free = with_and_without(always, 0.9, "backlog", lambda s: simulate(scenario, s).metrics)
    assert held.utilisation > 0.9 and held.p95_queue_ms < 15 and free.utilisation < 0.6


@pytest.mark.parametrize("count", [2, 8])
def test_flows_that_start_apart_come_to_equal_shares(link, always, count):
    flows = [{"start": 5 * number / (count - 1)} for number in range(count)]
    crowd = link(40, 15, duration=30, warmup=15, queue_size_bdp=3, flows=flows)
    metrics = simulate(crowd, always(0.95)).metrics
    assert metrics.jain > 0.97 and metrics.utilisation > 0.95 and metrics.queue_drop_rate < 0.001


def test_slow_start_outlives_a_delayed_ack(always):
    held, free = with_and_without(always, 1, "second_look", lambda s: checked("keep_alive", s))
    assert held < 1.3 and free > 1.8


@pytest.mark.parametrize("stall_s", [0.4, 1.5])
def test_a_needless_timeout_is_undone_whole(link, always, stall_s):
    outages = [{"start": 2.3, "stop": 2.3 + stall_s}]
    path = {"queue_size_packets": 1000, "outages": outages, "transport": "tcp"}
    scenario = link(50, 25, duration=2.8 + stall_s, **path)

    def least_after(scheme):
        series = simulate(scenario, scheme, series_ms=20).series
        return series["window_packets"][series["time_s"] > 2.4 + stall_s].min()

    # Release 0.2's rules are the control. A drain may hold back a part for a moment.
    bdp_packets = 50e6 * 0.05 / 12_000
    assert least_after(always(0.97)) > bdp_packets / 2 > 5 * least_after(always(0.97, rules=2))


@pytest.mark.parametrize(
    ("rate_mbps", "delay_ms", "expected_ms"),
    # 256 packets, the floor, the RTT, and six packets.
    [(2000, 0.05, 1.5), (50, 1, 20), (20, 200, 400), (1.3, 1, 60)],
)
def test_steps_fit_the_path(link, always, rate_mbps, delay_ms, expected_ms):
    scenario = link(rate_mbps, delay_ms, duration=expected_ms / 20, transport="tcp")
    recording = Recorder(scenario, always(0.9), 0, 0).by_decision()
    steps_ms = 1000 * np.diff(recording.run.series["time_s"])
    assert np.median(steps_ms[len(steps_ms) // 2 :]) == pytest.approx(expected_ms, rel=0.25)


def test_only_a_policy_that_answers_marks_asks_for_them_on_quic(link, always):
    scenario = link(20, 15, duration=5, queue_size_bdp=8, queue_type="codel", ecn=True)
    held, free = with_and_without(always, 1.05, "back_off", lambda s: simulate(scenario, s).metrics)
    assert held.mark_rate > 0 == held.queue_drop_rate
    assert free.queue_drop_rate > 0 == free.mark_rate


def test_a_network_that_cuts_at_heavy_random_loss_still_fills_the_path(link, always):
    scenario = link(40, 5, duration=10, queue_size_bdp=2, loss=0.12)
    held, free = with_and_without(always, 0.8, "backlog", lambda s: simulate(scenario, s).metrics)
    assert held.utilisation > 0.7 and free.utilisation < 0.3


def test_flows_that_join_a_full_queue_do_not_take_its_losses_for_random(link, always):
    crowd = link(20, 50, duration=40, queue_size_bdp=1, flows=[{"start": n / 6} for n in range(64)])
    own, cubic = (simulate(crowd, each).metrics.queue_drop_rate for each in (always(0.9), "cubic"))
    assert own < 2 * cubic


def test_a_network_that_always_cuts_keeps_a_share_beside_cubic(link, always):
    scenario = link(20, 10, duration=60, queue_size_bdp=8, flows=[{}, {"scheme": "cubic"}])
    held, free = with_and_without(always, 0.9, "backlog", lambda s: simulate(scenario, s).flows[0])
    assert held.shared_mbps > 3 and free.shared_mbps < 1


def test_the_queue_of_a_first_flight_after_a_pause_is_not_taken_for_a_stalls(link, always):
    messages = [{"size_bytes": 1000}, {"size_bytes": 50_000, "think_s": 1}]
    flows = [{"app": {"type": "sequence", "messages": messages}}]
    recorder = Recorder(
        link(1, 50, duration=3, queue_size_packets=50, flows=flows), always(1), 0, 0
    )
    recording = recorder.by_decision()
    excess = recording.observations[:, train_settings([]).observation.per_step.index("excess_mean")]
    assert excess[recording.run.series["time_s"] > 1][0] > 0.1


def test_a_long_queue_of_its_own_is_dragged_down_unless_throughput_comes_first(link, always):
    scenario = link(50, 20, duration=30, warmup=15, queue_size_bdp=8)
    held, free = (
        simulate(scenario, scheme).metrics
        for scheme in (always(1), always(1).with_throughput_first())
    )
    assert held.utilisation > 0.95 and held.p95_queue_ms < 40 < 100 < free.p95_queue_ms
